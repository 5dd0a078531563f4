"""From a file to a surrogate's cases."""

from pathlib import Path

import pandas as pd

from reactorml.files.tables.io import read_table
from reactorml.frames import as_numbers, find_column
from reactorml.names import match_name

# Columns that name the cases, and so go to the predictions as written: 1E3 is not 1000.
LABELS = ("case", "experiment", "id", "label", "name", "rod", "run", "sample")


def read_cases(path: Path, numeric: list[str], max_rows: int) -> pd.DataFrame:
    """A table in which those of the `numeric` columns that it has are numbers."""
    labels = [name for name in LABELS if not match_name(name, numeric)]
    table = read_table(path, labels, max_rows)
    for name in numeric:
        if column := find_column(table, name, required=False):
            table[column] = as_numbers(table, column)
    return table
