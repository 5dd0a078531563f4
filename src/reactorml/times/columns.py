"""Columns that hold dates, times of day or both, and joining a date to its time of day."""

import re
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from reactorml.frames import numbers, refuse_cells, text_cells, units_of
from reactorml.names import split_heading
from reactorml.times.days import SPREADSHEET_DAYS, read_day
from reactorml.times.stamps import split_cells
from reactorml.units import is_familiar

Kind = Literal["date", "clock", "timestamp"]
DATE_HEADING = re.compile(r"(?i)date|datum|fecha|\bday\b|дата|yy")
TIME_HEADING = re.compile(r"(?i)time|zeit|heure|hora|clock|время|hh:?mm")
SAMPLE = 50
_DOTTED = r"^(\d\d?)\.([0-5]\d)\.([0-5]\d)\b"


def kind_of(frame: pd.DataFrame, column: str) -> Kind | None:
    """What a column's first values are, if they are times of some kind."""
    values = frame[column]
    if values.dtype.kind in "fiu":
        if not DATE_HEADING.search(str(column)):
            return None
        dated = values.between(1950_01_01, 2100_00_00) | values.between(*SPREADSHEET_DAYS)
        return "date" if values.count() and (dated | values.isna()).all() else None
    if values.dtype.kind in "bm":
        return None
    if values.dtype.kind == "M" and values[:SAMPLE].dt.minute.any():
        return "timestamp"
    values = values.dropna()
    # The first rows may all be at midnight.
    cells = text_cells(
        values.iloc[np.r_[: min(SAMPLE, len(values)), 0 : len(values) : len(values) // SAMPLE + 1]]
    )
    cells = cells.filter(~np.asarray(numbers.is_missing(cells)))
    if not len(cells) or not re.search(r"\d", cells[0].as_py()):
        return None
    timed = TIME_HEADING.search(str(column)) and not DATE_HEADING.search(str(column))
    if timed and re.match(_DOTTED, cells[0].as_py()):
        return "clock"
    clock, codes, dates, _ = split_cells(pa.array(cells.to_pylist()))
    if np.mean([not dates[code] for code in codes]) > 0.5:
        return "clock"
    if np.array([bool(read_day(date)) for date in dates])[codes].mean() <= 0.5:
        return None
    return "timestamp" if np.nan_to_num(clock).any() else "date"


def date_and_clock(frame: pd.DataFrame, time: str | None = None) -> tuple[str, str] | None:
    """The columns of a table's dates and of their times of day, if it has them apart.

    `time`, if given, must be one of the two.
    """
    if time is not None and kind_of(frame, time) == "timestamp":
        return None
    names = list(frame.columns)
    kinds = {name: kind_of(frame, name) for name in names[:SAMPLE]}
    if time is None and "timestamp" in kinds.values():
        return None
    dates = [name for name in kinds if kinds[name] == "date"]
    clocks = [
        name
        for name in kinds
        if kinds[name] == "clock"
        or (dates and not kinds[name] and _counts_a_day(frame, name, dates[0]))
    ]
    pairs = [(date, clock) for date in dates for clock in clocks if time in (None, date, clock)]
    # A time of day says so in its heading, or stands beside its date. Others are durations.
    ranks = {
        (date, clock): (not TIME_HEADING.search(clock), abs(names.index(clock) - names.index(date)))
        for date, clock in pairs
    }
    pairs = [pair for pair in pairs if pair[1] == time or ranks[pair] <= (True, 1)]
    return min(pairs, key=ranks.__getitem__, default=None)


def _counts_a_day(frame: pd.DataFrame, column: str, date: str) -> bool:
    """Whether numbers under a heading such as `Time` belong to the date beside them."""
    name, unit = split_heading(column)[0], units_of(frame, [column]).get(column)
    if not TIME_HEADING.search(name) or (unit and is_familiar(unit)):
        return False
    values = pd.Series(numbers.read_numbers(frame[column]))
    if is_compact(values):
        return True
    next_day = pd.Series(pd.factorize(frame[date])[0]).diff() > 0
    plain = re.fullmatch(rf"(?i)\W*(log)?\W*(uhr)?({TIME_HEADING.pattern[4:]})", name)
    return bool(
        plain and next_day.any() and (values.diff()[next_day] < 0).all() and values.max() <= 86400
    )


def is_compact(values: pd.Series) -> bool:
    """Whether numbers fit times of day without colons, as 830 for 08:30 or 143000 for 14:30."""
    values = values.dropna()
    fits = (values % 1 == 0) & (values % 100 < 60) & (values % 10_000 < 6000)
    return bool(fits.all() and values.min() >= 0 and 100 <= values.max() <= 240_000)


def clock_text(frame: pd.DataFrame, column: str, days: int = 1, form: str = "") -> pd.Series:
    """Times of day, which span so many `days`, as text with colons.

    `form`, such as `hhmm` or `mm:ss`, is by default the one that the column states as its unit.
    """
    values, form = frame[column], (form or units_of(frame, [column]).get(column, "")).lower()
    if values.dtype.kind == "m":
        values = (pd.Timestamp(0) + values).dt.strftime("%H:%M:%S.%f")
    text = values.astype("str").str.strip()
    text = text.mask(text.str.lower().isin(numbers.MISSING))
    if re.match(r"m+(in)?:s", form):
        seconds = text.str.extract(r"^(\d+):([0-5]\d(?:\.\d+)?)$").astype(float) @ [60, 1]
        refuse_cells(frame, column, text.notna() & seconds.isna(), f"is not written as {form}.")
        return pd.to_datetime(seconds, unit="s").dt.strftime("%H:%M:%S.%f")
    if text.str.contains(":").any():
        return text
    if text.str.match(_DOTTED).any():
        return text.str.replace(_DOTTED, r"\1:\2:\3", regex=True)
    digits = pd.Series(numbers.read_numbers(values), frame.index)
    # Without its leading zeros, 830 is half past eight, or eight and a half minutes past midnight.
    widths = set(text.str.len().dropna()) if text.str.match("0.").any() else set()
    widths = {len(form)} if form in ("hhmm", "hhmmss") else widths
    short = digits.max() <= 2400 and widths != {6}
    if not is_compact(digits) or (short and widths != {4} and days < 2):
        why = (
            "cannot be told as a time of day. Write it as 14:30:00, or put its unit in the heading."
        )
        refuse_cells(frame, column, text.notna(), why)
    refuse_cells(frame, column, text.notna() & digits.isna(), "is not a time of day. Correct it.")
    text = (digits * (100 if short else 1)).astype("Int64").astype("str").str.zfill(6)
    return text.str.replace(r"(..)(..)(..)", r"\1:\2:\3", regex=True)


def date_text(values: pd.Series) -> pd.Series:
    """Dates of any type as text, without a time of midnight."""
    if values.dtype.kind in "fiu" and values.dropna().between(*SPREADSHEET_DAYS).all():
        values = pd.to_datetime(values, unit="D", origin="1899-12-30").dt.round("s")
    midnight = r"(?i)[ T](0?0:00(:00(\.0+)?)?|12:00(:00)? AM)$|\.0$"
    return values.astype("str").str.strip().str.replace(midnight, "", regex=True)


def joined(frame: pd.DataFrame, date: str, clock: str) -> pd.DataFrame:
    """A table whose one column, named `clock`, has each date before its time of day."""
    dates, clocks = date_text(frame[date]), clock_text(frame, clock, frame[date].nunique())
    table = (dates + " " + clocks).to_frame(clock)
    stated = units_of(frame, [date, clock])
    # The date's heading may tell its order, and the time's its zone.
    forms = [form for form in stated.values() if not form.lower().startswith("h")]
    table.attrs = frame.attrs | {"units": {clock: forms[0]} if forms else {}}
    return table
