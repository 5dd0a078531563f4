"""Flux scans, from files, folders or DataFrames, as one checked long table."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from reactorml.errors import InputError
from reactorml.files.flux.cycle_order import chronological_rows
from reactorml.files.flux.joining import (
    POINT,
    join_states,
    name_keys,
    one_spelling,
    stack,
    without_duplicates,
)
from reactorml.files.flux.layout import (
    COLUMNS,
    ScanLayout,
    names_in,
    renamed,
    require,
    text_columns,
    their_name,
)
from reactorml.files.flux.points import checked_states, long_table, with_cycles
from reactorml.files.flux.scan_times import read_scan_times
from reactorml.files.tables.folders import table_files
from reactorml.files.tables.io import EmptyTableError, read_sheets, read_table, stored_frame
from reactorml.flux.scans.request import MAX_PREDICTED_ROWS
from reactorml.flux.scans.table import MAX_VALUES, check_size
from reactorml.frames import as_numbers, source_of
from reactorml.names import name_key, natural_key
from reactorml.settings import validated

logger = logging.getLogger(__name__)
type Table = str | os.PathLike[str] | pd.DataFrame
type Tables = Table | Sequence[Table]
_ONE = (str, os.PathLike, pd.DataFrame)


def read_scans(
    scans: Tables, layout: ScanLayout | None = None, states: Table | None = None, **settings: Any
) -> pd.DataFrame:
    """Read flux scans as one table, with a row a measured point and the oldest cycle first.

    Parameters
    ----------
    scans : a file, a folder or a DataFrame, or several.
    layout, settings : a `ScanLayout`, or its fields as keywords, such as `columns={"z": "Height"}`.
    states : a table with a row a cycle, or a row a cycle and assembly.

    Returns
    -------
    DataFrame
        `cycle` and `assembly` (text), `z` and `counts` (floats; NaN counts are missing points),
        then those of `uncertainty`, `date` and `time` (datetimes, or hours) that were given, then
        all others. Each column is in the first unit given for it, which `attrs["units"]` names.
    """
    layout = _layout(layout, settings)
    if isinstance(scans, pd.DataFrame) and (told := scans.attrs.get("told")):
        # The table has our headings already.
        mapped = {a: b for a, b in layout.columns.items() if a not in scans or not b or b in scans}
        given_too = layout.model_dump(include={"cycle_order"}, exclude_defaults=True)
        layout = _layout(layout, told | given_too | {"columns": told["columns"] | mapped})
    given = list(scans) if isinstance(scans, Iterable) and not isinstance(scans, _ONE) else [scans]
    if not given or not all(isinstance(item, _ONE) for item in given):
        raise InputError("Give at least one file of scans, a folder of them, or a DataFrame.")
    sheets = list(_scan_sheets(given, states, layout))
    tables = [with_cycles(sheet, cycle, layout) for cycle, sheet in sheets]
    state_table = [] if states is None else [_state_table(states, layout)]
    timed = any("time" in table for table in tables + state_table)
    unsaid = _unsaid(layout, timed)
    tables = read_scan_times(tables + state_table, layout, unsaid)
    state_table = [tables.pop() for _ in state_table]
    points = 0
    for number, table in enumerate(tables):
        tables[number] = long_table(table, layout)
        points += len(tables[number])
        check_size(points, MAX_VALUES, "points")

    sources = list(map(source_of, tables))
    table, units = stack(tables)
    for name in ("cycle", "assembly"):
        table[name] = one_spelling(table[name])
    table = without_duplicates(table, sources).reset_index(drop=True)
    source = ", ".join(
        "The table" if isinstance(item, pd.DataFrame) else str(item) for item in given
    )
    table.attrs = {"source": source, "units": units}
    if state_table:
        table = join_states(table, checked_states(state_table[0]))
    for role, theirs in layout.columns.items():
        if theirs:
            require(table, role, layout)
    names = [name for name in COLUMNS if name in table]
    rows = chronological_rows(table, layout.cycle_order == "names")
    table = table.iloc[rows][names + [name for name in table if name not in names]]
    # Whoever reads the result again, as an estimator does, must not ask what is already answered.
    unused = [name for name in ("date", "time") if name not in (*table, *unsaid)]
    table.attrs["told"] = {"columns": dict.fromkeys(unused), "cycle_order": layout.cycle_order}
    return table.reset_index(drop=True)


def read_states(states: Table, layout: ScanLayout | None = None, **settings: Any) -> pd.DataFrame:
    """The rows to predict: `assembly`, state columns, and optionally `cycle`, `z` and `cluster`.

    The index of a file's table is its row number.
    """
    layout = _layout(layout, settings)
    names = ("cycle", "assembly", "z", "cluster")
    if isinstance(states, pd.DataFrame):
        return renamed(states, layout, names)
    table = renamed(
        read_table(Path(states), text_columns(layout), MAX_PREDICTED_ROWS), layout, names
    )
    require(table, "assembly", layout)
    table["assembly"] = names_in(table, "assembly")
    if "z" in table:
        table["z"] = as_numbers(table, "z")
    return table


def scan_files(data: Sequence[Path], beside: Path | None) -> list[Path]:
    """The files, each once. A folder stands for its tables by name, except the table `beside`."""
    # A shell's * sorts cycle10 before cycle9.
    if list(map(str, data)) == sorted(map(str, data)):
        data = sorted(data, key=natural_key)
    files = table_files(data)
    return [f for f in files if f in data or not beside or f.resolve() != beside.resolve()]


def _layout(layout: ScanLayout | None, settings: dict[str, Any]) -> ScanLayout:
    if layout and not settings:
        return layout
    before = layout.model_dump(include=set(ScanLayout.model_fields)) if layout else {}
    return validated(ScanLayout, before | settings)


def _unsaid(layout: ScanLayout, timed: bool) -> list[str]:
    """Which of `date` and `time` may stand under a heading that no setting names."""
    # The settings of a command also say whether the decay is still to be corrected.
    needed = not timed and getattr(layout, "signal", None) != "corrected"
    return [name for name in ("date", "time")[: 1 + needed] if name not in layout.columns]


def _sheets(table: Table, layout: ScanLayout) -> dict[str, pd.DataFrame]:
    if not isinstance(table, pd.DataFrame):
        return read_sheets(Path(table), text_columns(layout), max_rows=MAX_VALUES)
    if table.empty:
        raise InputError("The scans have no rows. Give a row for each measured point.")
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"The table has two columns named '{twice}'. Rename or remove one.")
    keep = set(map(name_key, text_columns(layout)))
    return {"": stored_frame(table, keep, source_of(table), 0)}


def _scan_sheets(
    given: list[Table], states: Table | None, layout: ScanLayout
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each table of scans, with the name that its cycle has unless a column gives one."""
    frames = [item for item in given if isinstance(item, pd.DataFrame)]
    paths = [Path(item) for item in given if not isinstance(item, pd.DataFrame)]
    files = scan_files(paths, Path(states) if isinstance(states, str | os.PathLike) else None)
    # Years or cores may each have a folder, with the same file names in it.
    alike = len({file.stem for file in files}) < len({file.with_suffix("") for file in files})
    root = os.path.commonpath([file.absolute() for file in files]) if alike else ""
    found = bool(frames)
    for file in files:
        try:
            sheets = _sheets(file, layout)
        except EmptyTableError:
            if len(files) == 1:
                raise
            logger.warning("%s has no rows, and is skipped.", file)
            continue
        for name, sheet in sheets.items():
            if len(sheets) > 1 and not _looks_like_scans(sheet, layout):
                logger.warning("%s has no column of positions, and is skipped.", source_of(sheet))
                continue
            if len(sheets) == 1 and re.fullmatch(r"(?i)(sheet|tabelle|feuil) ?1?", name):
                name = file.stem
            if alike and name == file.stem:
                name = file.absolute().relative_to(root).with_suffix("").as_posix()
            found = True
            yield name.strip(), sheet
    for number, frame in enumerate(frames, start=1):
        yield str(number), _sheets(frame, layout)[""]
    if not found:
        raise InputError(f"No table in {given[0]} has a column 'z'. Name it: --set columns.z=NAME.")


def _looks_like_scans(sheet: pd.DataFrame, layout: ScanLayout) -> bool:
    return any(their_name(sheet, name, layout) for name in ("z", "counts")) or (
        len(sheet) > 10 and sheet.select_dtypes("number").shape[1] == sheet.shape[1]
    )


def _state_table(states: Table, layout: ScanLayout) -> pd.DataFrame:
    # The states may be a sheet of the workbook that holds the scans.
    found = list(_sheets(states, layout).values())
    if len(found) > 1:
        found = [
            s for s in found if their_name(s, "cycle", layout) and not their_name(s, "z", layout)
        ]
    if len(found) != 1 and not isinstance(states, pd.DataFrame):
        found = [read_table(Path(states), text_columns(layout))]
    table = renamed(found[0], layout, ("cycle", "assembly", "date", "time"))
    require(table, "cycle", layout)
    for key in table.columns.intersection(POINT[:2]):
        table[key] = name_keys(names_in(table, key))
    return table.drop_duplicates()
