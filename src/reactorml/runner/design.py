"""From the rows of a table to cases, with every check that can be made before one runs."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.files.tables.io import read_table
from reactorml.frames import text_cells
from reactorml.frames.numbers import is_number
from reactorml.names import listed
from reactorml.runner.cases import Case, make_case
from reactorml.runner.command import Command
from reactorml.runner.placeholders import Placeholder, Value
from reactorml.runner.settings import CodeSettings
from reactorml.runner.templates import Templates
from reactorml.surrogate.runs.columns import Columns
from reactorml.surrogate.runs.table import MAX_RUNS

logger = logging.getLogger(__name__)

_KEYWORD = r"[0-9]*[A-Za-z_][\w./-]*"
NEGLIGIBLE = 0.01
"""Two formats of one column may differ by this share of its range, as a case's title might."""


def read_design(path: Path) -> pd.DataFrame:
    """A table of cases, in which a label such as 007 stays as it was typed."""
    frame = read_table(path, max_rows=MAX_RUNS)
    for name, cells in read_table(path, text=list(frame.columns)).items():
        if cells.astype("str").str.fullmatch(r"0\d+").any():
            frame[name] = cells
    return frame


class Design(NamedTuple):
    """Cases, checked and ready to run.

    Attributes
    ----------
    frame : the table, with the values that the code receives.
    rows : the case of each row. Rows that give the code the same input share one.
    files : what the results depend on, which no output may replace.
    """

    frame: pd.DataFrame
    rows: list[Case]
    files: list[Path]

    @property
    def cases(self) -> list[Case]:
        """Each case once."""
        return list({case.folder: case for case in self.rows}.values())


def used_columns(settings: CodeSettings, columns: Sequence[str]) -> list[str]:
    """Those of `columns` that the command or a template has a placeholder for."""
    templates = Templates(settings.templates, settings.verbatim, columns)
    placeholders = Command(settings, templates, columns).placeholders + templates.placeholders
    return list(dict.fromkeys(placeholder.column for placeholder in placeholders))


def make_design(frame: pd.DataFrame, settings: CodeSettings, carry: Sequence[str] = ()) -> Design:
    """The cases of a table's rows. The columns to `carry` need no placeholder."""
    for folder in [*settings.templates, *settings.depends]:
        if settings.cases.resolve().is_relative_to(folder.resolve()):
            raise InputError(
                f"{folder} holds the folder of cases, {settings.cases}. Move the code's files to "
                "a folder of their own, or choose another place with --cases."
            )
    table = Columns(frame)
    for name in settings.readings:
        if name in table.names:
            raise InputError(
                f"{table.source} already has a column '{name}'. Rename it or the output."
            )

    templates = Templates(settings.templates, settings.verbatim, table.names)
    command = Command(settings, templates, table.names)
    placeholders = command.placeholders + templates.placeholders
    used = list(dict.fromkeys(placeholder.column for placeholder in placeholders))
    _check_unused(table, [*used, *table.find_all(list(carry))])
    if not used:
        raise InputError("Neither --command nor a template has a {column} placeholder. Add them.")
    for name in used:
        numeric = frame[name].dtype.kind == "f"
        bad = ~np.isfinite(table.numbers.get(name, np.nan)) if numeric else frame[name].isna()
        table.refuse(name, np.asarray(bad), "is no usable input. Fill it in, or delete the row.")
        _refuse_broken_numbers(table, name)

    given = {
        name: (
            frame[name] if frame[name].dtype.kind in "fiu" else frame[name].astype("str")
        ).tolist()
        for name in used
    }
    received = {name: _received(name, given[name], placeholders) for name in used}
    frame = frame.copy()
    for name in used:
        if received[name] != given[name]:
            frame[name] = received[name]
    cases = [
        make_case(row, rounded, command.fill(row), templates, settings)
        for row, rounded in zip(_rows(given), _rows(received), strict=True)
    ]
    files = [*settings.templates, *settings.depends, *map(Path, command.files)]
    return Design(frame, cases, files)


def _rows(columns: dict[str, list[Value]]) -> list[dict[str, Value]]:
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _received(name: str, values: list[Value], placeholders: list[Placeholder]) -> list[Value]:
    """A column as its placeholders' formats round it. They must agree, or one would be untrue."""
    own = list({p.format: p for p in placeholders if p.column == name}.values())
    versions = [[placeholder.received({name: value}) for value in values] for placeholder in own]
    if not values or isinstance(values[0], str):
        return max(versions, key=lambda version: len("".join(map(str, version))))
    exact = np.array(values, float)
    lost = np.abs(np.array(versions, float) - exact).max(axis=1)
    best, worst = versions[lost.argmin()], versions[lost.argmax()]
    apart = np.abs(np.array(best, float) - np.array(worst, float))
    if apart.max() > NEGLIGIBLE * (np.ptp(exact) or np.abs(exact).max()):
        row = apart.argmax()
        raise InputError(
            f"The code would receive {name} = {best[row]} ({own[lost.argmin()].place}) and "
            f"{worst[row]} ({own[lost.argmax()].place}, format '{own[lost.argmax()].format}') in "
            "one case. Give both places the same format, or that one more digits."
        )
    return best


def _refuse_broken_numbers(table: Columns, name: str) -> None:
    """Among numbers, a code may take a keyword such as `auto`, but not #DIV/0! or (1.5)."""
    if table.frame[name].dtype != "str":
        return
    cells = table.frame[name]
    numbers = np.asarray(is_number(text_cells(cells)))
    if numbers.mean() >= 0.5:
        keywords = cells.str.fullmatch(_KEYWORD) & ~cells.str.fullmatch(r"(?i)inf(inity)?|nan")
        why = "is neither a number, as other rows are, nor a keyword. Correct it."
        table.refuse(name, ~numbers & ~keywords.to_numpy(), why)


def _check_unused(table: Columns, accounted: list[str]) -> None:
    unused = [name for name in table.names if name not in accounted]
    inputs = [
        name
        for name in unused
        if name in table.numbers and table.frame[name].nunique() > 1 and not table.is_id(name)
    ]
    if inputs:
        raise InputError(
            f"Neither --command nor a template uses {listed(inputs)}, so the results could not "
            f"depend on it. Add {{{inputs[0]}}} where it belongs or, to keep it in the table "
            f"only, --set carry={','.join(inputs)}."
        )
    if unused:
        logger.warning("The code does not receive these columns: %s.", listed(unused))
