"""One long table or wide sheet of scans, as a row a measured point."""

import logging
import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from reactorml.errors import InputError
from reactorml.files.flux.joining import (
    name_keys,
)
from reactorml.files.flux.layout import (
    COLUMNS,
    ScanLayout,
    names_in,
    renamed,
    require,
)
from reactorml.files.tables.layout import SUMMARY
from reactorml.flux.scans.table import MAX_ASSEMBLIES, MAX_VALUES, check_size
from reactorml.frames import as_numbers, numbers, refuse_cells, source_of, text_cells, units_of
from reactorml.units import convert, is_familiar

logger = logging.getLogger(__name__)
_SIGMAS = re.compile(
    r"(?i)[\s,]*([1-9](?:\.\d+)?)?[\s-]*(\u03c3|sigma|std|s\.?d\b\.?|abs\w*\.?)[\s,]*"
)
_RELATIVE = re.compile(r"(?i)%|(?P<percent>percent|pct)|rel|fraction")
_QUANTITY = r"-?[\d.,]+( [A-Za-z/]+| ?%)"


def with_cycles(sheet: pd.DataFrame, cycle: str, layout: ScanLayout) -> pd.DataFrame:
    """A sheet under our headings, whose cycle is `cycle` unless it has that column."""
    table = renamed(sheet, layout, COLUMNS)
    require(table, "z", layout)
    table["z"] = as_numbers(table, "z")
    refuse_cells(table, "z", table["z"].isna(), "must give the axial position. Fill it in.")
    if layout.columns.get("cycle"):
        require(table, "cycle", layout)
    table["cycle"] = names_in(table, "cycle") if "cycle" in table else cycle
    return table


def long_table(table: pd.DataFrame, layout: ScanLayout) -> pd.DataFrame:
    """A long or wide table as a row a point."""
    if not any(name in table or layout.columns.get(name) for name in ("assembly", "counts")):
        return _melted(table, layout)
    require(table, "assembly", layout)
    require(table, "counts", layout)
    table["assembly"] = names_in(table, "assembly")
    table["counts"] = as_numbers(table, "counts")
    if "uncertainty" in table:
        table["uncertainty"] = _standard_deviations(table)
    return checked_states(table)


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
        require(table, "assembly", layout)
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


def checked_states(table: pd.DataFrame) -> pd.DataFrame:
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
