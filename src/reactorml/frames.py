"""Taking a model's inputs from a table, with errors that name the cell."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.names import match_name


def column_in(frame: pd.DataFrame, name: str) -> pd.Series:
    """The column of that name, in any letter case."""
    found = match_name(name, frame.columns)
    if found is None:
        raise InputError(
            f"{source_of(frame)} has no column '{name}', which the model needs. "
            f"It has {', '.join(map(str, frame.columns))}."
        )
    return frame[found]


def numbers_in(
    frame: pd.DataFrame, names: Sequence[str], needed: np.ndarray | bool = True
) -> np.ndarray:
    """Columns as floats, shape (n_rows, len(names)), finite in the rows that are `needed`."""
    numbers = np.empty((len(frame), len(names)))
    for index, name in enumerate(names):
        numbers[:, index] = pd.to_numeric(column_in(frame, name), errors="coerce").astype(float)
        refuse_rows(frame, needed & ~np.isfinite(numbers[:, index]), name, "a number")
    return numbers


def refuse_rows(frame: pd.DataFrame, wrong: np.ndarray, name: str, expected: str) -> None:
    """Raise for the first row that is `wrong`, saying what column `name` must be."""
    if wrong.any():
        row = int(wrong.argmax())
        value = column_in(frame, name).iloc[row]
        shown = "blank" if pd.isna(value) else f"'{value}'"
        raise InputError(
            f"{source_of(frame)}, row {frame.index[row]}: {name} is {shown}. It must be {expected}."
        )


def source_of(frame: pd.DataFrame) -> str:
    """What messages call the table: its file, if it was read from one."""
    return frame.attrs.get("source", "The table")
