"""Taking columns from a table: by name, as numbers, and in the units that are wanted."""

from reactorml.frames.columns import (
    as_numbers,
    column_in,
    find_column,
    numbers_in,
    refuse_cells,
    refuse_rows,
    source_of,
)
from reactorml.frames.conversion import in_units, units_of
from reactorml.frames.numbers import text_cells

__all__ = [
    "as_numbers",
    "column_in",
    "find_column",
    "in_units",
    "numbers_in",
    "refuse_cells",
    "refuse_rows",
    "source_of",
    "text_cells",
    "units_of",
]
