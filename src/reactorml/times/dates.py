"""A column of dates and times, however they are spelt."""

import pandas as pd
import pyarrow.compute as pc

from reactorml.frames import find_column, numbers, refuse_cells, text_cells

_MONTH = r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
SHORT_DATE = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b,?"
# A spreadsheet's date that lost its format: days since 1899-12-30, here 1954 to 2119.
SPREADSHEET_DAYS = (20_000, 80_000)
ZONE = r":\d\d(?:\.\d+)?\s*(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$"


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
