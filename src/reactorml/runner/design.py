"""From the rows of a table to cases, with every check that can be made before one runs."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.files.outputs.writing import refuse_overwriting
from reactorml.files.tables.io import read_table
from reactorml.frames import text_cells
from reactorml.frames.numbers import is_number
from reactorml.names import listed
from reactorml.runner.cases import Case, make_case
from reactorml.runner.command import Command
from reactorml.runner.settings import EvaluateSettings
from reactorml.runner.templates import Templates
from reactorml.surrogate.runs.columns import Columns
from reactorml.surrogate.runs.table import MAX_RUNS

logger = logging.getLogger(__name__)

_KEYWORD = r"[0-9]*[A-Za-z_][\w./-]*"


def read_design(
    path: Path, settings: EvaluateSettings, out: Path
) -> tuple[pd.DataFrame, list[Case]]:
    """The table, and the case of each row. Rows that give the code the same input share one."""
    for folder in [*settings.templates, *settings.depends]:
        if settings.cases.resolve().is_relative_to(folder.resolve()):
            raise InputError(
                f"{folder} holds the folder of cases, {settings.cases}. Move the code's files to "
                "a folder of their own, or choose another place with --cases."
            )
    frame = read_table(path, max_rows=MAX_RUNS)
    # A label such as 007 reaches the code as it was typed.
    for name, cells in read_table(path, text=list(frame.columns)).items():
        if cells.astype("str").str.fullmatch(r"0\d+").any():
            frame[name] = cells
    table = Columns(frame)
    for name in settings.readings:
        if name in table.names:
            raise InputError(f"{path} already has a column '{name}'. Rename it or the output.")

    templates = Templates(settings.templates, settings.verbatim, table.names)
    command = Command(settings, templates, table.names)
    used = list(dict.fromkeys(p.column for p in command.placeholders + templates.placeholders))
    _check_unused(table, [*used, *table.find_all(settings.carry)])
    if not used:
        raise InputError("Neither --command nor a template has a {column} placeholder. Add them.")
    for name in used:
        numeric = frame[name].dtype.kind == "f"
        bad = ~np.isfinite(table.numbers.get(name, np.nan)) if numeric else frame[name].isna()
        table.refuse(name, np.asarray(bad), "is no usable input. Fill it in, or delete the row.")
        _refuse_broken_numbers(table, name)

    columns = [
        (frame[name] if frame[name].dtype.kind in "fiu" else frame[name].astype("str")).tolist()
        for name in used
    ]
    rows = [dict(zip(used, row, strict=True)) for row in zip(*columns, strict=True)]
    cases = [make_case(row, command.fill(row), templates, settings) for row in rows]
    refuse_overwriting([path, *settings.templates, *settings.depends, *command.files], out)
    return frame, cases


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
