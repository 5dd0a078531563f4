"""Finding columns and reading them as numbers or times, with errors that name the cell."""

from typing import Literal, overload

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reactorml.errors import InputError
from reactorml.files.tables import numbers
from reactorml.frames import source_of
from reactorml.names import name_key, suggestion

_MONTH = r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
SHORT_DATE = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b,?"
# A spreadsheet's date that lost its format: days since 1899-12-30, here 1954 to 2119.
SPREADSHEET_DAYS = (20_000, 80_000)
ZONE = r":\d\d(?:\.\d+)?\s*(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$"


def refuse_cells(frame: pd.DataFrame, column: str, bad: np.ndarray | pd.Series, why: str) -> None:
    """Raise an InputError that names the first of the `bad` cells, if there is one."""
    rows = np.flatnonzero(bad)
    if len(rows):
        value = frame[column].iloc[rows[0]]
        shown = "the empty cell" if pd.isna(value) else f"'{str(value)[:80]}'"
        more = f" The same holds for {len(rows) - 1} more of its rows." if len(rows) > 1 else ""
        place = f"{source_of(frame)}, row {frame.index[rows[0]]}, column '{column}'"
        raise InputError(f"{place}: {shown} {why}{more}")


@overload
def find_column(frame: pd.DataFrame, name: str, required: Literal[True] = True) -> str: ...
@overload
def find_column(frame: pd.DataFrame, name: str, required: bool) -> str | None: ...
def find_column(frame: pd.DataFrame, name: str, required: bool = True) -> str | None:
    """The frame's spelling of `name`, ignoring letter case, spaces, underscores and hyphens."""
    if name in frame.columns:
        return name
    matches = [column for column in frame.columns if name_key(column) == name_key(name)]
    if len(matches) > 1:
        raise InputError(
            f"{source_of(frame)}: both '{matches[0]}' and '{matches[1]}' could be the column "
            f"'{name}'. Rename one."
        )
    if matches or not required:
        return matches[0] if matches else None
    listed = ", ".join(map(str, frame.columns[:30])) + (", ..." if frame.shape[1] > 30 else "")
    raise InputError(
        f"{source_of(frame)} has no column '{name}'.{suggestion(name, frame.columns)} "
        f"Its columns are: {listed}."
    )


def text_cells(values: pd.Series) -> pa.Array:
    """A column as stripped text, blank where it is missing."""
    return pc.utf8_trim_whitespace(pa.array(values.astype("str").fillna(""), pa.string()))


def as_numbers(frame: pd.DataFrame, column: str) -> pd.Series:
    """A column as finite floats, NaN where a value is missing."""
    column = find_column(frame, column)
    values = frame[column]
    if not pd.api.types.is_numeric_dtype(values):
        cells = text_cells(values)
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


def as_times(frame: pd.DataFrame, column: str, day_first: bool | None = None) -> pd.Series:
    """A column as datetimes without a zone (UTC if it states zones), NaT where missing.

    01/02/2024 is refused unless `day_first`, or another date in the column, settles its order.
    """
    column = find_column(frame, column)
    values = frame[column]
    if pd.api.types.is_datetime64_any_dtype(values):
        return (values.dt.tz_convert(None) if values.dt.tz else values).dt.as_unit("us")
    if pd.api.types.is_float_dtype(values):
        values = values.astype("str").str.removesuffix(".0")
    cells = text_cells(values)
    codes, distinct = pd.factorize(pc.if_else(numbers.is_missing(cells), "", cells).to_pandas())
    text = pd.Series(distinct, dtype="str").str.replace(r"(:\d\d),(\d+)", r"\1.\2", regex=True)
    text = text.str.replace("[\u00a0\u202f]", " ", regex=True)

    def refuse(bad: pd.Series, why: str) -> None:
        refuse_cells(frame, column, bad.to_numpy()[codes], why)

    if (is_short := text.str.match(SHORT_DATE)).any():
        first, second = (
            text[is_short].str.replace(SHORT_DATE + ".*", part, regex=True).astype(int)
            for part in (r"\1", r"\2")
        )
        if day_first is None and ((first > 12).any() or (second > 12).any()):
            day_first = bool((first > 12).sum() >= (second > 12).sum())
        if day_first is None:
            why = "could be day first or month first. Add --set day_first=true or false."
            # Nobody writes the month first with dots.
            unsure = (first != second) & ~text[is_short].str.match(r"\d+\.")
            refuse(unsure.reindex(text.index, fill_value=False), why)
        order = r"\3-\1-\2" if day_first is False else r"\3-\2-\1"
        text = text.str.replace(SHORT_DATE, order, regex=True)
        for years, century in ((r"^([0-6]\d-)", r"20\1"), (r"^([7-9]\d-)", r"19\1")):
            text = text.mask(is_short, text.str.replace(years, century, regex=True))

    zoned = text.str.contains(ZONE)
    if zoned.any():
        refuse(~zoned & (text != ""), "has no time zone, unlike other rows. Give all or none one.")
    year_first = text.str.match(r"\d{4}[-/.]\d\d?[-/.]\d|\d{8}(?:T|$)")
    times = pd.to_datetime(text.where(year_first), format="ISO8601", errors="coerce", utc=True)
    times = times.dt.as_unit("us")
    # The general parser invents what a cell lacks, so it gets only those with a day and a year.
    worded = text.str.contains(_MONTH) & text.str.match(
        r"[^\d:]*\d+[^\d:]+\d\d+(?:[^\d:]|:\d\d:|$)"
    )
    rest = times.isna() & (worded | (year_first & text.str.contains(r"(?i)[ap]\.?m|UTC|GMT")))
    if rest.any():
        parsed = pd.to_datetime(text[rest], format="mixed", errors="coerce", utc=True)
        times[rest] = parsed.dt.as_unit("us")
    why = "is not a date, or not in the order of the others. Write it as 2024-01-31 14:30."
    refuse(times.isna() & (text != ""), why)
    return pd.Series(times.dt.tz_convert(None).to_numpy()[codes], frame.index, name=column)
