"""Finding a table's columns and reading them as numbers, with errors that name the cell."""

from collections.abc import Sequence
from typing import Literal, overload

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.frames import numbers
from reactorml.names import listed, matching_headings, suggestion


def source_of(frame: pd.DataFrame) -> str:
    """What messages call the table: its file, if it was read from one."""
    return frame.attrs.get("source", "The table")


@overload
def find_column(frame: pd.DataFrame, name: str, required: Literal[True] = True) -> str: ...
@overload
def find_column(frame: pd.DataFrame, name: str, required: bool) -> str | None: ...
def find_column(frame: pd.DataFrame, name: str, required: bool = True) -> str | None:
    """The frame's heading for `name`, in any letter case, and with or without a unit."""
    matches = matching_headings(name, frame.columns)
    if len(matches) > 1:
        raise InputError(
            f"{source_of(frame)}: both '{matches[0]}' and '{matches[1]}' could be the column "
            f"'{name}'. Rename one."
        )
    if matches or not required:
        return matches[0] if matches else None
    raise no_column(frame, name)


def no_column(frame: pd.DataFrame, name: str) -> InputError:
    """The error for a column that a table lacks."""
    return InputError(
        f"{source_of(frame)} has no column '{name}'.{suggestion(name, frame.columns)} "
        f"Its columns are: {listed(list(map(str, frame.columns)))}."
    )


def column_in(frame: pd.DataFrame, name: str) -> pd.Series:
    """The column that `find_column` finds."""
    return frame[find_column(frame, name)]


def numbers_in(
    frame: pd.DataFrame, names: Sequence[str], needed: np.ndarray | bool = True
) -> np.ndarray:
    """Columns as floats, shape (n_rows, len(names)), finite in the rows that are `needed`."""
    values = np.empty((len(frame), len(names)), order="F")  # as it is filled
    columns = [find_column(frame, name) for name in names]
    for index, (name, column) in enumerate(zip(names, columns, strict=True)):
        # One column `T` cannot be both `T (fuel)` and `T (clad)`.
        if column != name and columns.count(column) > list(names).count(name):
            raise no_column(frame, name)
        values[:, index] = numbers.read_numbers(frame[column])
        refuse_rows(frame, needed & ~np.isfinite(values[:, index]), name, "a number")
    return values


def refuse_rows(frame: pd.DataFrame, wrong: np.ndarray, name: str, expected: str) -> None:
    """Raise for the first row that is `wrong`, saying what column `name` must be."""
    if wrong.any():
        row = int(wrong.argmax())
        value = column_in(frame, name).iloc[row]
        shown = "blank" if pd.isna(value) else f"'{value}'"
        raise InputError(
            f"{source_of(frame)}, row {frame.index[row]}: {name} is {shown}. It must be {expected}."
        )


def refuse_cells(frame: pd.DataFrame, column: str, bad: np.ndarray | pd.Series, why: str) -> None:
    """Raise an InputError that names the first of the `bad` cells, if there is one."""
    rows = np.flatnonzero(bad)
    if len(rows):
        value = frame[column].iloc[rows[0]]
        shown = "the empty cell" if pd.isna(value) else f"'{str(value)[:80]}'"
        more = f" The same holds for {len(rows) - 1} more of its rows." if len(rows) > 1 else ""
        place = f"{source_of(frame)}, row {frame.index[rows[0]]}, column '{column}'"
        raise InputError(f"{place}: {shown} {why}{more}")


def as_numbers(frame: pd.DataFrame, column: str) -> pd.Series:
    """A column as finite floats, NaN where a value is missing."""
    column = find_column(frame, column)
    values = frame[column]
    if not pd.api.types.is_numeric_dtype(values):
        cells = numbers.text_cells(values)
        missing = np.asarray(numbers.is_missing(cells))
        fits = {m: np.asarray(numbers.is_number(cells, m)) | missing for m in numbers.PATTERNS}
        why = "is not a number. Correct it, or leave the cell empty if there is no value."
        refuse_cells(frame, column, ~(fits["."] | fits[","]), why)
        mark = max(fits, key=lambda mark: fits[mark].sum())
        why = f"does not have the decimal mark '{mark}' of the other rows. Use one throughout."
        refuse_cells(frame, column, ~fits[mark], why)
        if fits["."].all() and fits[","].all():
            refuse_cells(frame, column, np.asarray(numbers.has_mark(cells)), numbers.AMBIGUOUS)
        values = pd.Series(np.asarray(numbers.parse_numbers(cells, mark)), frame.index, name=column)
    values = values.astype(float)
    refuse_cells(frame, column, np.isinf(values), "is not finite. Correct it, or empty the cell.")
    return values
