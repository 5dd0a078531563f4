"""Flux scans, from long tables or wide sheets, as one checked long table."""

import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pydantic import Field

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
from reactorml.files.flux.scan_times import read_scan_times
from reactorml.files.tables.folders import table_files
from reactorml.files.tables.io import EmptyTableError, read_sheets, read_table, stored_frame
from reactorml.files.tables.layout import SUMMARY
from reactorml.flux.scans.request import MAX_PREDICTED_ROWS
from reactorml.flux.scans.table import MAX_ASSEMBLIES, MAX_VALUES, check_size
from reactorml.frames import as_numbers, numbers, refuse_cells, source_of, text_cells, units_of
from reactorml.frames.columns import no_column
from reactorml.names import matching_headings, name_key, natural_key
from reactorml.settings import validated
from reactorml.times.settings import TimeSettings
from reactorml.units import convert, ending_unit, is_familiar

logger = logging.getLogger(__name__)

Column = Literal["cycle", "assembly", "z", "counts", "uncertainty", "date", "time"]
COLUMNS = ("cycle", "assembly", "z", "counts", "uncertainty", "date", "time")
type Table = str | os.PathLike[str] | pd.DataFrame
type Tables = Table | Sequence[Table]
_ONE = (str, os.PathLike, pd.DataFrame)
SETTLED = "read as scans"
_SIGMAS = re.compile(
    r"(?i)[\s,]*([1-9](?:\.\d+)?)?[\s-]*(\u03c3|sigma|std|s\.?d\b\.?|abs\w*\.?)[\s,]*"
)
_RELATIVE = re.compile(r"(?i)%|(?P<percent>percent|pct)|rel|fraction")
_QUANTITY = r"-?[\d.,]+( [A-Za-z/]+| ?%)"


class ScanLayout(TimeSettings):
    """How the user's files name and spell things."""

    columns: dict[Column, str | None] = Field(
        default={},
        description="The files' name for each column, such as {z: Height}; null for none.",
    )
    cycle_order: Literal["names", "given"] = Field(
        default="names",
        description="Whether cycles without dates go by the numbers in their names, or as given.",
    )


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
    if isinstance(scans, pd.DataFrame) and scans.attrs.get(SETTLED) and not (layout or settings):
        # What an earlier reading was told must not be guessed anew.
        unused = dict.fromkeys(name for name in ("date", "time") if name not in scans)
        settings = {"columns": unused, "cycle_order": "given"}
    layout = _layout(layout, settings)
    given = list(scans) if isinstance(scans, Iterable) and not isinstance(scans, _ONE) else [scans]
    if not given or not all(isinstance(item, _ONE) for item in given):
        raise InputError("Give at least one file of scans, a folder of them, or a DataFrame.")
    sheets = list(_scan_sheets(given, states, layout))
    tables = [_with_cycles(sheet, cycle, layout) for cycle, sheet in sheets]
    state_table = [] if states is None else [_state_table(states, layout)]
    timed = any("time" in table for table in tables + state_table)
    tables = read_scan_times(tables + state_table, layout, _unsaid(layout, timed))
    state_table = [tables.pop() for _ in state_table]
    points = 0
    for number, table in enumerate(tables):
        tables[number] = _long_table(table, layout)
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
        table = join_states(table, _checked_states(state_table[0]))
    for mapped, theirs in layout.columns.items():
        if theirs:
            _require(table, mapped, layout)
    names = [name for name in COLUMNS if name in table]
    rows = chronological_rows(table, layout.cycle_order == "names")
    table = table.iloc[rows][names + [name for name in table if name not in names]]
    table.attrs[SETTLED] = True
    return table.reset_index(drop=True)


def read_states(path: Path, layout: ScanLayout | None = None, **settings: Any) -> pd.DataFrame:
    """The rows to predict: `assembly`, state columns, and optionally `cycle`, `z` and `cluster`.

    The index is the file's row number.
    """
    layout = _layout(layout, settings)
    table = read_table(path, _text_columns(layout), MAX_PREDICTED_ROWS)
    table = _renamed(table, layout, ("cycle", "assembly", "z", "cluster"))
    _require(table, "assembly", layout)
    table["assembly"] = _names(table, "assembly")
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
        return read_sheets(Path(table), _text_columns(layout), max_rows=MAX_VALUES)
    if table.empty:
        raise InputError("The scans have no rows. Give a row for each measured point.")
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"The table has two columns named '{twice}'. Rename or remove one.")
    keep = set(map(name_key, _text_columns(layout)))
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


def _text_columns(layout: ScanLayout) -> list[str]:
    return ["cycle", "assembly", *(v for k, v in layout.columns.items() if v and k in POINT[:2])]


def _their_name(table: pd.DataFrame, name: str, layout: ScanLayout) -> str | None:
    wanted = {str(ours): theirs for ours, theirs in layout.columns.items()}.get(name, name)
    if wanted is None:
        return None
    found = matching_headings(wanted, table.columns)
    if found and name not in layout.columns:
        found += [h for h in table if h not in found and name_key(h) == name_key(found[0])]
    if len(found) > 1:
        raise InputError(
            f"{source_of(table)}: both '{found[0]}' and '{found[1]}' could be the column "
            f"'{name}'. Rename one, or choose with --set columns.{name}=NAME."
        )
    return found[0] if found else None


def _looks_like_scans(sheet: pd.DataFrame, layout: ScanLayout) -> bool:
    return any(_their_name(sheet, name, layout) for name in ("z", "counts")) or (
        len(sheet) > 10 and sheet.select_dtypes("number").shape[1] == sheet.shape[1]
    )


def _renamed(table: pd.DataFrame, layout: ScanLayout, names: Sequence[str]) -> pd.DataFrame:
    """`table` with our names for its columns, and the units that their headings had."""
    ours = {theirs: name for name in names if (theirs := _their_name(table, name, layout))}
    # A column of the user's that merely has one of our names must make way for the mapped one.
    taken = [*ours.values(), *(name for name, theirs in layout.columns.items() if not theirs)]
    displaced = {name: f"{name} (unused)" for name in taken if name not in ours}
    units = {
        h: unit for h, name in ours.items() if name in ("z", "time") and (unit := ending_unit(h))
    }
    units |= units_of(table)
    table = table.rename(columns=displaced | ours)
    table.attrs["units"] = {(displaced | ours).get(name, name): u for name, u in units.items()}
    return table


def _require(table: pd.DataFrame, name: Column, layout: ScanLayout) -> None:
    if name not in table:
        error = no_column(table, layout.columns.get(name) or name)
        raise InputError(f"{error} Name the right one with --set columns.{name}=NAME.")


def _names(table: pd.DataFrame, column: str) -> pd.Series:
    names = table[column].str.strip()
    refuse_cells(table, column, names.fillna("") == "", f"must name the {column}. Fill it in.")
    return names


def _with_cycles(sheet: pd.DataFrame, cycle: str, layout: ScanLayout) -> pd.DataFrame:
    table = _renamed(sheet, layout, COLUMNS)
    _require(table, "z", layout)
    table["z"] = as_numbers(table, "z")
    refuse_cells(table, "z", table["z"].isna(), "must give the axial position. Fill it in.")
    if layout.columns.get("cycle"):
        _require(table, "cycle", layout)
    table["cycle"] = _names(table, "cycle") if "cycle" in table else cycle
    return table


def _long_table(table: pd.DataFrame, layout: ScanLayout) -> pd.DataFrame:
    if not any(name in table or layout.columns.get(name) for name in ("assembly", "counts")):
        return _melted(table, layout)
    _require(table, "assembly", layout)
    _require(table, "counts", layout)
    table["assembly"] = _names(table, "assembly")
    table["counts"] = as_numbers(table, "counts")
    if "uncertainty" in table:
        table["uncertainty"] = _standard_deviations(table)
    return _checked_states(table)


def _standard_deviations(table: pd.DataFrame) -> pd.Series:
    """The column `uncertainty` in the unit of the counts, which `table` then has for both."""
    values, units = as_numbers(table, "uncertainty"), table.attrs["units"]
    unit = units.pop("uncertainty", "")
    if sigmas := _SIGMAS.search(unit):
        values, unit = values / float(sigmas[1] or 1), _SIGMAS.sub("", unit)
    if unit != units.get("counts") and (relative := _RELATIVE.search(unit)):
        logger.info("%s: 'uncertainty' is taken as a share of the counts.", source_of(table))
        return values * table["counts"].abs() / (100 if "%" in unit or relative["percent"] else 1)
    if unit and "counts" in units:
        name = f"{source_of(table)}: 'uncertainty'"
        values[:] = convert(values, unit, units["counts"], name, difference=True)
    return values


def _melted(table: pd.DataFrame, layout: ScanLayout) -> pd.DataFrame:
    if "uncertainty" in table:
        raise InputError(
            f"{source_of(table)} has a column a wire, so 'uncertainty' belongs to none of them. "
            "Remove it, or use the columns assembly, z, counts and uncertainty."
        )
    shared = [name for name in table if name in COLUMNS]
    wires = [name for name in table if name not in COLUMNS]
    check_size(len(wires), MAX_ASSEMBLIES, "columns of wires")
    check_size(len(wires) * len(table), MAX_VALUES, "points")
    remarks = [wire for wire in wires if _mostly_text(table[wire])]
    # Beside text, one column of numbers or a repeated z is a long table with other names.
    if not wires or (
        remarks and (len(wires) < len(remarks) + 2 or table.duplicated(["cycle", "z"]).any())
    ):
        _require(table, "assembly", layout)
    if (again := name_keys(pd.Series(wires)).duplicated(keep=False)).any():
        twins = " and ".join(f"'{wire}'" for wire in np.array(wires)[again][:2])
        raise InputError(f"{source_of(table)}: the columns {twins} name one wire. Keep one.")
    # A bracket after a wire's name may be a remark, so only units that we know count.
    stated = {wire: unit for wire, unit in units_of(table, wires).items() if is_familiar(unit)}
    unit = next(iter(stated.values()), None)
    parts = []
    for wire in wires:
        if SUMMARY.fullmatch(wire) or wire in remarks:
            logger.warning("%s: column '%s' is no wire, and is skipped.", source_of(table), wire)
            continue
        counts = as_numbers(table, wire)
        if wire.startswith("unnamed "):
            refuse_cells(table, wire, counts.notna(), "is under no wire's name. Add the name.")
        if (
            counts.any()
            and (counts.groupby(table["cycle"]).nunique() <= 1).all()
            and counts.count() > 2
        ):
            raise InputError(
                f"{source_of(table)}: column '{wire}' is the same at every z, so it is not a wire. "
                "Move it to the table given with --states, or remove it."
            )
        if unit and wire in stated:
            counts[:] = convert(counts, stated[wire], unit, f"{source_of(table)}: '{wire}'")
        if counts.notna().any():
            parts.append(table[shared].assign(assembly=wire, counts=counts))
    if not parts:
        raise InputError(f"{source_of(table)} has no counts. Fill it in, or remove it.")
    melted = pd.concat(parts)
    melted.attrs = table.attrs | {
        "units": units_of(table, shared) | ({"counts": unit} if unit else {})
    }
    return melted


def _mostly_text(values: pd.Series) -> bool:
    if values.dtype.kind in "iuf":
        return False
    cells = text_cells(values)
    present = cells.filter(pc.invert(numbers.is_missing(cells)))
    return values.dtype.kind in "bM" or (pc.mean(numbers.is_number(present)).as_py() or 0) < 0.5


def _checked_states(table: pd.DataFrame) -> pd.DataFrame:
    """Refuse stray text in a column of numbers, which would silently stop being a state."""
    for name in table.columns.difference(COLUMNS, sort=False):
        if table[name].dtype.kind not in "iuf" and not _mostly_text(table[name]):
            table[name] = as_numbers(table, name)
        elif table[name].dtype == "str" and table[name].str.fullmatch(_QUANTITY).mean() > 0.5:
            logger.warning(
                "%s: column '%s' is text, such as '%s'. To use it as a state, remove the units.",
                source_of(table),
                name,
                table[name].dropna().iloc[0],
            )
    return table


def _state_table(states: Table, layout: ScanLayout) -> pd.DataFrame:
    # The states may be a sheet of the workbook that holds the scans.
    found = list(_sheets(states, layout).values())
    if len(found) > 1:
        found = [
            s for s in found if _their_name(s, "cycle", layout) and not _their_name(s, "z", layout)
        ]
    if len(found) != 1 and not isinstance(states, pd.DataFrame):
        found = [read_table(Path(states), _text_columns(layout))]
    table = _renamed(found[0], layout, ("cycle", "assembly", "date", "time"))
    _require(table, "cycle", layout)
    for key in table.columns.intersection(POINT[:2]):
        table[key] = name_keys(_names(table, key))
    return table.drop_duplicates()
