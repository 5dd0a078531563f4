"""The outputs of many cases as one table, and why the other cases have none."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from reactorml.frames import units_of
from reactorml.frames.numbers import read_number
from reactorml.names import match_heading
from reactorml.runner.cases import Case
from reactorml.runner.design import Design
from reactorml.runner.results import Printed, UnreadableError, read_outputs
from reactorml.runner.settings import CodeSettings
from reactorml.surrogate.runs.fills import fill_values
from reactorml.units import conversion, is_difference, is_familiar, stated_unit

logger = logging.getLogger(__name__)

type Results = dict[Path, dict[str, float] | str]
"""By a case's folder: its outputs, or why it has none. A case that has not ended is absent."""

_NOTHING_FOUND = (
    "no outputs found: print a JSON object, `name = value` lines or a one-row table, or say "
    "where they are with --results or the setting `read`"
)


def waiting_cases(
    cases: Sequence[Case], columns: Sequence[str], settings: CodeSettings, since: int = 0
) -> list[Case]:
    """The cases that have not ended, and those from `since` on that the settings try again."""
    results = _collect(cases, columns, settings)[0] if settings.retry_failed else {}
    for case in cases[since:]:
        allowed = (case.outcome or {}).get("timeout", math.inf)
        if isinstance(results.get(case.folder), str) or allowed < (settings.timeout or math.inf):
            case.forget()
    return [case for case in cases if case.outcome is None]


def tabulate(design: Design, settings: CodeSettings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows that have ended, with their outputs; and `row, reason, log` of those that failed.

    A pending case with empty outputs would be taken for a failed run, so it has no row.
    """
    results, units = _collect(design.cases, list(design.frame), settings)
    ended, outputs, failures = [], {}, []
    for row, case in zip(design.frame.index, design.rows, strict=True):
        if (result := results.get(case.folder)) is None:
            continue
        ended.append(row)
        if isinstance(result, str):
            failures.append((row, result, str(settings.cases / case.folder.name / case.log.name)))
        else:
            outputs[row] = result
    runs = design.frame.loc[ended].join(pd.DataFrame.from_dict(outputs, orient="index"))
    runs.attrs = design.frame.attrs | {"units": units_of(design.frame) | units}
    return runs, pd.DataFrame(failures, columns=["row", "reason", "log"])


def first_failure(failures: pd.DataFrame) -> str:
    """The first of `tabulate`'s failures, the end of its log, and what to do."""
    row, reason, log = failures.iloc[0]
    lines = Path(log).read_text(errors="replace").splitlines() if Path(log).exists() else []
    ending = "".join(f"\n  {line[:300]}" for line in lines[-8:])
    return (
        f"Row {row}: {reason}. Its log is {log}{ending}\nCorrect the cause and run again, with "
        "--retry-failed if it lay outside the command, its files and how outputs are read."
    )


def _collect(
    cases: Sequence[Case], columns: Sequence[str], settings: CodeSettings
) -> tuple[Results, dict[str, str]]:
    """The results, and the outputs' units. No output is named as one of the table's `columns`."""
    results: Results = {}
    finished: list[tuple[Case, dict[str, Printed]]] = []
    for case in cases:
        if (outcome := case.outcome) is not None:
            results[case.folder] = outcome["failure"]
            try:
                if not outcome["failure"]:
                    finished.append((case, read_outputs(case, settings, columns)))
            except UnreadableError as error:
                results[case.folder] = str(error)
    names = _output_names(finished, columns)
    table = np.array(
        [[own[n].value if n in own else math.nan for n in names] for _, own in finished]
    ).reshape(len(finished), len(names))
    fills = np.zeros(table.shape, bool)
    units: dict[str, str] = {}
    for column, name in enumerate(names):
        fills[:, column] = fill_values(table[:, column], settings.fill_values)
        printed = [own[name].unit if name in own else None for _, own in finished]
        table[:, column], unit = _in_one_unit(name, table[:, column], printed)
        units |= {name: unit} if unit else {}
    for (case, own), row, filled in zip(finished, table, fills, strict=True):
        if filled.any():
            name = names[filled.argmax()]
            results[case.folder] = (
                f"'{name}' is {own[name].value:g}, which codes write for no value "
                "(if it is a result, list your code's own with the setting fill_values)"
            )
        elif np.isnan(row).any():
            results[case.folder] = _why_missing(names[np.isnan(row).argmax()], own)
        else:
            results[case.folder] = dict(zip(names, row.tolist(), strict=True)) or _NOTHING_FOUND
    return results, units


def _in_one_unit(
    name: str, values: np.ndarray, printed: list[str | None]
) -> tuple[np.ndarray, str | None]:
    """An output's values in the first unit that it has, or NaN if they do not convert to it."""
    units = [stated_unit(text or "") for text in printed]
    familiar = [unit for unit in dict.fromkeys(units) if unit and is_familiar(unit)]
    values = values.copy()
    for unit in familiar[1:]:
        factor, offset = conversion(unit, familiar[0], is_difference(name)) or (math.nan, 0)
        rows = np.array([own == unit for own in units])
        values[rows] = values[rows] * factor + offset
    return values, next(iter(familiar), None)


def _why_missing(name: str, own: dict[str, Printed]) -> str:
    if name in own and not math.isnan(own[name].value):
        return f"'{name}' is in {own[name].unit}, which does not convert to the other cases' unit"
    return (
        f"no finite number for '{name}', which other cases give "
        "(if it is no output, name the outputs with --outputs)"
    )


def _output_names(
    finished: list[tuple[Case, dict[str, Printed]]], columns: Sequence[str]
) -> list[str]:
    found = {n: None for _, own in finished for n, v in own.items() if not math.isnan(v.value)}
    names = [name for name in found if name not in columns and not _echoed(name, finished)]
    # A remark that one case prints must not make failures of all the others.
    mentions = {name: sum(name in own for _, own in finished) for name in names}
    if rare := [name for name in names if 2 * mentions[name] < max(mentions.values())]:
        logger.warning("Left out, as few cases give them: %s. See --outputs.", ", ".join(rare))
    return [name for name in names if name not in rare]


def _echoed(name: str, finished: list[tuple[Case, dict[str, Printed]]]) -> bool:
    """Whether `name` is an input in another spelling. The output T is not the input t."""
    column = match_heading(name, finished[0][0].received)
    return column is not None and all(
        math.isclose(read_number(case.received[column]), own[name].value, rel_tol=1e-2)
        for case, own in finished
        if name in own
    )
