"""Flux scans, from long tables or wide sheets, as one checked long table."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pydantic import Field

from reactorml.errors import InputError
from reactorml.files.flux.scan_times import read_scan_times
from reactorml.files.tables.io import read_sheets, read_table
from reactorml.files.tables.layout import SUMMARY
from reactorml.flux.scans.request import MAX_PREDICTED_ROWS
from reactorml.flux.scans.table import MAX_ASSEMBLIES, MAX_VALUES, check_size
from reactorml.frames import as_numbers, find_column, numbers, refuse_cells, source_of, text_cells
from reactorml.names import match_name, name_key, split_heading
from reactorml.settings import Settings

logger = logging.getLogger(__name__)

Column = Literal["cycle", "assembly", "z", "counts", "uncertainty", "date", "time"]
COLUMNS = ("cycle", "assembly", "z", "counts", "uncertainty", "date", "time")
POINT = ["cycle", "assembly", "z"]
_QUANTITY = r"-?[\d.,]+( [A-Za-z/]+| ?%)"


class ScanLayout(Settings):
    """How the user's files name and spell things."""

    columns: dict[Column, str] = Field(
        default={}, description="The files' name for each column, such as {z: Height}."
    )
    day_first: bool | None = Field(
        default=None, description="Whether 01/02/2024 is 1 February, if no other date tells."
    )


def read_scans(
    paths: Sequence[Path], layout: ScanLayout, states: Path | None = None
) -> pd.DataFrame:
    """One row a measured point, with cycles by date, else in file order.

    The columns are `cycle` and `assembly` (text), `z` and `counts` (floats; NaN counts are missing
    points), then those of `uncertainty`, `date` and `time` (datetimes, or hours) that were given,
    then all others, from the scans and from the `states` table.
    """
    if not paths:
        raise InputError("Give at least one file of scans.")
    tables, sources, points = [], [], 0
    for path in map(Path, paths):
        sheets = read_sheets(path, _text_columns(layout), max_rows=MAX_VALUES)
        for name, sheet in sheets.items():
            if len(sheets) > 1 and not _looks_like_scans(sheet, layout):
                logger.warning("%s has no column of positions, and is skipped.", source_of(sheet))
                continue
            untitled = len(sheets) == 1 and re.fullmatch(r"(?i)(sheet|tabelle|feuil) ?1?", name)
            tables.append(_long_table(sheet, path.stem if untitled else name.strip(), layout))
            sources.append(source_of(sheet))
            points += len(tables[-1])
            check_size(points, MAX_VALUES, "points")
    if not tables:
        raise InputError(f"No sheet of {paths[0]} has a column 'z'. Name it: --set columns.z=NAME.")
    scans = _stack(tables, sources)
    for name in ("cycle", "assembly"):
        scans[name] = _one_spelling(scans[name])
    scans = _without_duplicates(scans, sources).reset_index(drop=True)
    if states is not None:
        scans = _join_states(scans, Path(states), layout)
    scans.attrs = {"source": ", ".join(map(str, paths))}
    for mapped in layout.columns:
        _require(scans, mapped, layout)
    order = np.lexsort((pd.factorize(scans["cycle"])[0], _cycle_starts(scans)))
    names = [name for name in COLUMNS if name in scans]
    scans = scans.iloc[order][names + [name for name in scans if name not in names]]
    return scans.reset_index(drop=True)


def read_states(path: Path, layout: ScanLayout) -> pd.DataFrame:
    """The rows to predict: `assembly`, state columns, and optionally `cycle`, `z` and `cluster`.

    The index is the file's row number.
    """
    table = read_table(path, _text_columns(layout), MAX_PREDICTED_ROWS)
    table = _renamed(table, layout, ("cycle", "assembly", "z", "cluster"))
    _require(table, "assembly", layout)
    table["assembly"] = _names(table, "assembly")
    if "z" in table:
        table["z"] = as_numbers(table, "z")
    return table


def _cycle_starts(scans: pd.DataFrame) -> np.ndarray:
    """Each row's cycle's first date or timestamp, or zeros where the file's order holds."""
    for name in ("date", "time"):
        if name in scans and scans[name].dtype.kind == "M":
            starts = scans[name].groupby(scans["cycle"]).transform("min")
            if starts.notna().all():
                return starts.to_numpy()
            if name == "date":
                raise InputError(
                    f"Cycle {scans['cycle'][starts.isna()].iloc[0]} has no date, so the cycles "
                    "cannot be put in order. Give every cycle a date, or none."
                )
    return np.zeros(len(scans))


def _text_columns(layout: ScanLayout) -> list[str]:
    return ["cycle", "assembly", *(v for k, v in layout.columns.items() if k in POINT[:2])]


def _their_name(table: pd.DataFrame, name: str, layout: ScanLayout) -> str | None:
    wanted = {str(ours): theirs for ours, theirs in layout.columns.items()}.get(name, name)
    if found := match_name(wanted, table.columns):
        twins = [other for other in table if other != found and name_key(other) == name_key(found)]
        if twins and name not in layout.columns:
            raise InputError(
                f"{source_of(table)}: both '{found}' and '{twins[0]}' could be the column "
                f"'{name}'. Rename one, or choose with --set columns.{name}=NAME."
            )
        return found
    bare = [other for other in table if name_key(split_heading(other)[0]) == name_key(wanted)]
    if len(bare) != 1:
        return None
    in_hours = re.search(r"(?i)[\[(](h|hrs?|hours?)[\])]", bare[0])
    if name == "time" and table[bare[0]].dtype.kind in "iuf" and not in_hours:
        raise InputError(f"{source_of(table)}: convert '{bare[0]}' to hours, and name it 'time'.")
    if name == "uncertainty" and re.search(r"(?i)%|rel", bare[0]):
        raise InputError(
            f"{source_of(table)}: convert '{bare[0]}' to the unit of the counts, and name it "
            "'uncertainty'."
        )
    return bare[0]


def _looks_like_scans(sheet: pd.DataFrame, layout: ScanLayout) -> bool:
    return any(_their_name(sheet, name, layout) for name in ("z", "counts")) or (
        len(sheet) > 10 and sheet.select_dtypes("number").shape[1] == sheet.shape[1]
    )


def _renamed(table: pd.DataFrame, layout: ScanLayout, names: Sequence[str]) -> pd.DataFrame:
    ours = {theirs: name for name in names if (theirs := _their_name(table, name, layout))}
    # A column of the user's that merely has one of our names must make way for the mapped one.
    displaced = {name: f"{name} (unused)" for name in ours.values() if name not in ours}
    return table.rename(columns=displaced | ours)


def _require(table: pd.DataFrame, name: Column, layout: ScanLayout) -> None:
    if name not in table:
        try:
            find_column(table, layout.columns.get(name, name))
        except InputError as error:
            raise InputError(
                f"{error} Name the right one with --set columns.{name}=NAME."
            ) from None


def _names(table: pd.DataFrame, column: str) -> pd.Series:
    names = table[column].str.strip()
    refuse_cells(table, column, names.fillna("") == "", f"must name the {column}. Fill it in.")
    return names


def _one_spelling(names: pd.Series) -> pd.Series:
    """Names with one key, all as most of their rows spell them."""
    spellings = names.value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    usual = {_key(name): name for name in reversed(spellings)}
    meant = {name: usual[_key(name)] for name in spellings}
    if others := [name for name in meant if name.casefold() != meant[name].casefold()]:
        pairs = ", ".join(f"'{name}' as '{meant[name]}'" for name in others[:10])
        logger.warning("Several spellings of one %s are read alike: %s.", names.name, pairs)
    return names if len(usual) == len(spellings) else names.map(meant)


def _key(name: str) -> str:
    """What B3, b-3 and B03 share."""
    return re.sub(r"(?<=[^\W\d])0+(?=\d)", "", name_key(name))


def _keys(names: pd.Series) -> pd.Series:
    return names.map({name: _key(name) for name in names.unique()})


def _long_table(sheet: pd.DataFrame, cycle: str, layout: ScanLayout) -> pd.DataFrame:
    table = _renamed(sheet, layout, COLUMNS)
    _require(table, "z", layout)
    table["z"] = as_numbers(table, "z")
    refuse_cells(table, "z", table["z"].isna(), "must give the axial position. Fill it in.")
    is_long = any(name in table or name in layout.columns for name in ("assembly", "counts"))
    if "cycle" in table:
        table["cycle"] = _names(table, "cycle")
    else:
        if "cycle" in layout.columns:
            _require(table, "cycle", layout)
        table["cycle"] = cycle
    table = read_scan_times(table, layout.day_first)
    if not is_long:
        return _melted(table, layout)
    _require(table, "assembly", layout)
    _require(table, "counts", layout)
    table["assembly"] = _names(table, "assembly")
    table["counts"] = as_numbers(table, "counts")
    if "uncertainty" in table:
        table["uncertainty"] = as_numbers(table, "uncertainty")
    return _checked_states(table)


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
    if (again := _keys(pd.Series(wires)).duplicated(keep=False)).any():
        twins = " and ".join(f"'{wire}'" for wire in np.array(wires)[again][:2])
        raise InputError(f"{source_of(table)}: the columns {twins} name one wire. Keep one.")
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
        if counts.notna().any():
            parts.append(table[shared].assign(assembly=wire, counts=counts))
    if not parts:
        raise InputError(f"{source_of(table)} has no counts. Fill it in, or remove it.")
    return pd.concat(parts)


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


def _stack(tables: list[pd.DataFrame], sources: list[str]) -> pd.DataFrame:
    """All tables as one, indexed by (table number, row)."""
    spelling: dict[str, str] = {}
    for number, table in enumerate(tables):
        tables[number] = table.rename(columns={n: spelling.get(name_key(n), n) for n in table})
        spelling = {name_key(name): name for name in table} | spelling
    for name in dict.fromkeys(name for table in tables for name in table):
        kinds = {
            source: table[name].dtype.kind.replace("i", "f")
            for source, table in zip(sources, tables, strict=True)
            if name in table and table[name].notna().any()
        }
        if len(set(kinds.values())) > 1 and "f" in kinds.values():
            numeric = next(source for source, kind in kinds.items() if kind == "f")
            other = next(source for source, kind in kinds.items() if kind != "f")
            raise InputError(
                f"Column '{name}' holds numbers in {numeric} but not in {other}. Make them agree."
            )
        if kinds and (lacking := [source for source in sources if source not in kinds]):
            logger.warning(
                "%s has no values of '%s', unlike %s.", lacking[0], name, next(iter(kinds))
            )
    return pd.concat(tables, keys=range(len(tables)))


def _without_duplicates(scans: pd.DataFrame, sources: list[str]) -> pd.DataFrame:
    def place(position: int) -> str:
        table, row = scans.index[position]
        return f"{sources[table]}, row {row}"

    if not scans.duplicated(POINT).any():
        return scans
    if (copies := scans.duplicated().to_numpy()).any():
        logger.warning(
            "%d rows repeat earlier ones exactly and are dropped, starting with %s.",
            copies.sum(),
            place(copies.argmax()),
        )
        scans = scans[~copies]
    if (again := scans.duplicated(POINT).to_numpy()).any():
        point = scans[POINT].iloc[again.argmax()]
        first = (scans[POINT] == point).all(axis=1).to_numpy().argmax()
        raise InputError(
            f"{place(first)} and {place(again.argmax())} differ, but both are cycle "
            f"{point['cycle']}, assembly {point['assembly']}, z = {point['z']:g}. Remove one. If "
            "they are different cycles, name the column that says so: --set columns.cycle=NAME."
        )
    return scans


def _join_states(scans: pd.DataFrame, path: Path, layout: ScanLayout) -> pd.DataFrame:
    # The states may be a sheet of the workbook that holds the scans.
    sheets = read_sheets(path, _text_columns(layout)).values()
    found = [
        s for s in sheets if _their_name(s, "cycle", layout) and not _their_name(s, "z", layout)
    ]
    table = found[0] if len(found) == 1 else read_table(path, _text_columns(layout))
    table = _renamed(table, layout, ("cycle", "assembly", "date", "time"))
    _require(table, "cycle", layout)
    keys = [name for name in ("cycle", "assembly") if name in table]
    for key in keys:
        table[key] = _keys(_names(table, key))
    table = _checked_states(read_scan_times(table.drop_duplicates(), layout.day_first))
    why = f"has an earlier row with other values. Keep one row for each {' and '.join(keys)}."
    refuse_cells(table, keys[-1], table.duplicated(keys), why)

    wanted = pd.MultiIndex.from_arrays([_keys(scans[key]) for key in keys])
    rows = pd.MultiIndex.from_frame(table[keys]).get_indexer(wanted)
    if (rows < 0).any():
        lacking = scans.iloc[(rows < 0).argmax()]
        raise InputError(
            f"{path} has no row for {', '.join(f'{key} {lacking[key]}' for key in keys)}. Add one. "
            "Scans without a cycle column take the name of their sheet or file."
        )
    states = table.drop(columns=keys).iloc[rows].reset_index(drop=True)
    for name in states:
        if (twin := find_column(scans, name, required=False)) is None:
            scans[name] = states[name]
        elif not ((scans[twin] == states[name]) | states[name].isna()).all():
            raise InputError(f"{path} and the scans give different values of '{name}'. Keep one.")
    return scans
