"""The units of a table's columns, and a table in other units."""

import logging
from collections.abc import Iterable, Mapping

import pandas as pd

from reactorml.errors import InputError
from reactorml.frames.columns import as_numbers, find_column, source_of
from reactorml.names import name_key, split_heading
from reactorml.units import conversion, convert, heading_unit, is_difference

logger = logging.getLogger(__name__)


def units_of(frame: pd.DataFrame, columns: Iterable[str] | None = None) -> dict[str, str]:
    """The unit of each of `columns` (by default all) that states one.

    It stands in `frame.attrs["units"]`, where a file's row of units goes, or else in the heading.
    """
    stated = frame.attrs.get("units", {})
    names = frame.columns if columns is None else columns
    return {name: unit for name in names if (unit := stated.get(name) or heading_unit(name))}


def in_units(
    frame: pd.DataFrame,
    names: Iterable[str],
    units: Mapping[str, str],
    spreads: Mapping[str, str] | None = None,
    owner: str = "the model",
) -> pd.DataFrame:
    """`frame` with those of the columns `names` that it has in the units of their `owner`.

    A column that is converted takes its name from `names`, and a message says so. One without a
    unit is taken to be in the owner's. `frame` itself does not change.

    Parameters
    ----------
    units : the unit of each name. A name such as `power (kW/m)` tells its own.
    spreads : the columns of standard deviations, each with the name that it belongs to. They have
        that column's unit unless they state one, and no offset between scales of temperature.
    """
    spreads, names = spreads or {}, list(names)
    columns = _headings(frame, [*names, *(name for name in spreads if name not in names)])
    given = units_of(frame, columns.values())
    converted, renamed, now = {}, {}, {}
    for name, column in columns.items():
        value = spreads.get(name, name)
        unit = given.get(column) or given.get(columns.get(value, column))
        wanted = units.get(value) or heading_unit(value)
        if unit and not wanted and name not in spreads:
            logger.warning(
                "%s gives '%s' in %s, but %s has no unit for it. The numbers are used as they are.",
                *(source_of(frame), name, unit, owner),
            )
        if name in spreads and not wanted:
            wanted = given.get(columns.get(value, column))
        if not (unit and wanted):
            continue
        difference = name in spreads or is_difference(name)
        if (found := conversion(unit, wanted, difference)) is None:
            raise InputError(
                f"{source_of(frame)}: '{split_heading(column)[0]}' is in {unit}, which cannot be "
                f"converted to {wanted}, its unit in {owner}. Give it in {wanted}, or correct the "
                "unit."
            )
        if found != (1, 0):
            converted[column] = convert(as_numbers(frame, column), unit, wanted, "", difference)
            logger.info(
                "%s: converted '%s' from %s to %s%s.",
                *(source_of(frame), split_heading(column)[0], unit, wanted),
                ", as a difference" if found != conversion(unit, wanted) else "",
            )
        if found != (1, 0) or find_column(frame, name, required=False) != column:
            renamed[column], now[name] = name, wanted
    if not renamed:
        return frame
    table = frame.copy(deep=False)
    for column, values in converted.items():
        table[column] = values
    table = table.rename(columns=renamed)
    kept = {
        name: unit for name, unit in frame.attrs.get("units", {}).items() if name not in renamed
    }
    table.attrs = frame.attrs | {"units": kept | now}
    return table


def _headings(frame: pd.DataFrame, names: list[str]) -> dict[str, str]:
    """The frame's heading for each of the `names` that it has, even with another unit in it."""
    found = {name: find_column(frame, name, required=False) for name in names}
    taken = {column for name, column in found.items() if name_key(column) == name_key(name)}
    for name, column in found.items():
        if column in taken and name_key(column) != name_key(name):
            found[name] = None
        elif column is None and (unit := heading_unit(name)):
            bare = name_key(split_heading(name)[0])
            # Above a row of units, a bracket is part of the name: `T (clad)` is no `T (fuel)`.
            alike = [
                other
                for other in frame.columns
                if other not in taken
                and name_key(split_heading(other)[0]) == bare
                and units_of(frame, [other]).get(other) == heading_unit(other)
            ]
            if len(alike) > 1:
                alike = [other for other in alike if conversion(heading_unit(other) or "", unit)]
            found[name] = alike[0] if len(alike) == 1 else None
    return {name: column for name, column in found.items() if column is not None}
