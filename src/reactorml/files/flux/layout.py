"""Which of a user's columns are the cycle, the assembly, z and the rest."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd
from pydantic import Field

from reactorml.errors import InputError
from reactorml.files.flux.joining import (
    POINT,
)
from reactorml.frames import refuse_cells, source_of, units_of
from reactorml.frames.columns import no_column
from reactorml.names import matching_headings, name_key, split_heading
from reactorml.times.settings import TimeSettings
from reactorml.units import ending_unit, heading_unit, is_familiar

Column = Literal["cycle", "assembly", "z", "counts", "uncertainty", "date", "time"]
COLUMNS = ("cycle", "assembly", "z", "counts", "uncertainty", "date", "time")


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


def text_columns(layout: ScanLayout) -> list[str]:
    """The headings whose cells are names, and so stay as written."""
    return ["cycle", "assembly", *(v for k, v in layout.columns.items() if v and k in POINT[:2])]


def their_name(table: pd.DataFrame, name: str, layout: ScanLayout) -> str | None:
    """The table's heading for one of our columns, if it has one."""
    wanted = {str(ours): theirs for ours, theirs in layout.columns.items()}.get(name, name)
    if wanted is None:
        return None
    found = matching_headings(wanted, table.columns)
    if not found and is_familiar(heading_unit(wanted) or ""):
        found = matching_headings(split_heading(wanted)[0], table.columns)
    if found and name not in layout.columns:
        found += [h for h in table if h not in found and name_key(h) == name_key(found[0])]
    if len(found) > 1:
        raise InputError(
            f"{source_of(table)}: both '{found[0]}' and '{found[1]}' could be the column "
            f"'{name}'. Rename one, or choose with --set columns.{name}=NAME."
        )
    return found[0] if found else None


def renamed(table: pd.DataFrame, layout: ScanLayout, names: Sequence[str]) -> pd.DataFrame:
    """`table` with our names for its columns, and the units that their headings had."""
    ours = {theirs: name for name in names if (theirs := their_name(table, name, layout))}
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


def require(table: pd.DataFrame, name: Column, layout: ScanLayout) -> None:
    """Refuse a table that lacks a column."""
    if name not in table:
        error = no_column(table, layout.columns.get(name) or name)
        raise InputError(f"{error} Name the right one with --set columns.{name}=NAME.")


def names_in(table: pd.DataFrame, column: str) -> pd.Series:
    """A column of cycles or assemblies, none of which may be blank."""
    names = table[column].str.strip()
    refuse_cells(table, column, names.fillna("") == "", f"must name the {column}. Fill it in.")
    return names
