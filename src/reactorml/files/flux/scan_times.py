"""When each wire was scanned, from dates, clock times, timestamps or elapsed hours."""

import numpy as np
import pandas as pd

from reactorml.frames import as_numbers, refuse_cells, text_cells
from reactorml.frames.numbers import is_missing, is_number
from reactorml.times.dates import SPREADSHEET_DAYS, as_times

_CLOCK = r"(?i)^(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?$"


def read_scan_times(table: pd.DataFrame, day_first: bool | None) -> pd.DataFrame:
    """`table` with `date` as datetimes and `time` as datetimes or hours. Empty ones are dropped."""
    table = table.drop(
        columns=[n for n in ("date", "time") if n in table and table[n].isna().all()]
    )
    if "date" in table:
        days = table["date"]
        if days.dtype.kind in "if" and days.dropna().between(*SPREADSHEET_DAYS).all():
            table["date"] = pd.to_datetime(days, unit="D", origin="1899-12-30").dt.round("s")
        table["date"] = as_times(table, "date", day_first)
    if "time" not in table:
        return table
    if table["time"].dtype.kind == "m":
        return table.assign(time=table["time"] / pd.Timedelta(hours=1))
    if table["time"].dtype.kind in "iuf":
        return table.assign(time=_elapsed_hours(table))
    cells = text_cells(table["time"])
    missing = np.asarray(is_missing(cells))
    text = pd.Series(cells.to_pandas().array, table.index)
    if np.asarray(is_number(cells)).sum() > (~missing).sum() / 2:
        return table.assign(time=_elapsed_hours(table))
    if not text.str.match(_CLOCK).any():
        return table.assign(time=as_times(table, "time", day_first))

    hours = _clock_hours(text)
    refuse_cells(table, "time", hours.isna() & ~missing, "is not a clock time. Write it as 14:30.")
    _refuse_midnight(table, hours)
    if "date" not in table:
        return table.assign(time=hours)
    dates = (
        table["date"]
        .groupby(table["cycle"])
        .transform(lambda d: d.fillna(d.min()) if d.nunique() == 1 else d)
    )
    refuse_cells(table, "date", dates.isna() & ~missing, "must give the day of the scan.")
    offsets = pd.to_timedelta((hours * 3.6e6).round(), unit="ms")
    return table.assign(time=dates.dt.normalize() + offsets)


def _elapsed_hours(table: pd.DataFrame) -> pd.Series:
    """Numbers as hours, unless they are the days in which a spreadsheet stores its times."""
    hours = as_numbers(table, "time")
    known = hours.dropna()
    spans = hours.groupby(table["cycle"]).max() - hours.groupby(table["cycle"]).min()
    timestamps = known.between(*SPREADSHEET_DAYS).all() and spans.max() < 2
    clock_times = "date" in table and known.between(0.2, 1, inclusive="left").all()
    if (timestamps or clock_times) and spans.max() > 0:
        why = "may be hours, or a spreadsheet's time that lost its format. Write it as "
        why += "2024-01-31 14:30, or as hours since the cycle's first scan."
        refuse_cells(table, "time", hours.notna(), why)
    return hours


def _refuse_midnight(table: pd.DataFrame, hours: pd.Series) -> None:
    """Refuse a cycle with at most one date whose clock times may belong to two days."""
    for rows in table.groupby("cycle", sort=False).indices.values():
        clock = hours.iloc[rows].dropna()
        if clock.max() >= 24 or ("date" in table and table["date"].iloc[rows].nunique() > 1):
            continue
        # Times that rise steadily down the file are one long day.
        steady = clock.is_monotonic_increasing and clock.diff().max() <= 12
        if clock.max() - clock.min() > 12 and not steady:
            why = "is over 12 h after the cycle's earliest time, so the scans may have run past "
            why += "midnight. Write the times in full, as 2024-01-31 23:30."
            refuse_cells(table, "time", table.index == clock.idxmax(), why)


def _clock_hours(text: pd.Series) -> pd.Series:
    codes, distinct = pd.factorize(text)
    parts = pd.Series(distinct).str.extract(_CLOCK)
    hours, half = parts[0].astype(float), parts[3].str.lower()
    hours = hours.where(half.isna(), hours % 12 + 12 * (half == "p"))
    seconds = parts[2].str.replace(",", ".").astype(float).fillna(0)
    return pd.Series(
        (hours + parts[1].astype(float) / 60 + seconds / 3600).to_numpy()[codes], text.index
    )
