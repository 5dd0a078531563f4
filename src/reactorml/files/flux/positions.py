"""A core's layout: a table of `assembly`, `x` and `y`."""

from pathlib import Path

import pandas as pd

from reactorml.errors import InputError
from reactorml.files.flux.scans import Table
from reactorml.files.tables.io import read_table
from reactorml.flux.layout.positions import MAX_POSITIONS, CoreLayout
from reactorml.frames import column_in, find_column, in_units, numbers_in, refuse_rows, units_of
from reactorml.names import name_key


def read_layout(layout: Table) -> CoreLayout:
    """The positions in a file or a DataFrame, with x and y in any unit of length."""
    if not isinstance(layout, pd.DataFrame):
        layout = read_table(Path(layout), ["assembly"], MAX_POSITIONS)
    if len(layout) > MAX_POSITIONS:
        raise InputError(
            f"The layout has {len(layout):,} rows, above the limit of {MAX_POSITIONS:,}."
        )
    heading, across = (find_column(layout, name) for name in ("assembly", "x"))
    names = column_in(layout, "assembly").astype("string").str.strip().fillna("")
    refuse_rows(layout, (names == "").to_numpy(bool), heading, "a name")
    refuse_rows(layout, names.map(name_key).duplicated().to_numpy(), heading, "a new name")
    if unit := units_of(layout, [across]).get(across):
        layout = (
            in_units(layout, ["y"], {"y": unit})
            if units_of(layout, [find_column(layout, "y")])
            else layout
        )
    return CoreLayout.from_coordinates(names.tolist(), numbers_in(layout, ["x", "y"]))
