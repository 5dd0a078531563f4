"""When each wire was scanned, from dates, clock times, timestamps or elapsed hours."""

import logging
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.frames import as_numbers, refuse_cells, source_of, text_cells, units_of
from reactorml.frames.numbers import is_missing, is_number
from reactorml.names import split_heading
from reactorml.times.columns import TIME_HEADING, clock_text, date_text, is_compact, joined, kind_of
from reactorml.times.days import DAY, SPREADSHEET_DAYS, settle_order
from reactorml.times.local import SET_ZONE, to_utc
from reactorml.times.settings import TimeSettings
from reactorml.times.stamps import Stamps, as_datetimes, read_stamps
from reactorml.units import conversion, convert, ending_unit, is_familiar, is_time

logger = logging.getLogger(__name__)

# Headings of times that are not the scan's, and of how long something took.
_OTHER_TIME = re.compile(
    r"(?i)export|print|creat|modif|updat|calib|load|irradiat|insert|remov|withdr|expos|burn|efp"
    r"|dwell|live|real|dead|count|preset|duration|acq\w* ?time|half|unused"
)
_TIME_WORDS = re.compile(rf"{TIME_HEADING.pattern}|elapsed|decay|cooling|delay|^t$|ed.at$|when")


def read_scan_times(
    tables: list[pd.DataFrame], settings: TimeSettings, unsaid: Collection[str]
) -> list[pd.DataFrame]:
    """The tables with `date` as datetimes and `time` as datetimes or hours, if they have values.

    Those of the two that are `unsaid` are looked for under other headings too.
    """
    found: dict[tuple[int, str], Stamps] = {}
    tables = [_with_headings(table, unsaid) for table in tables]
    for number, table in enumerate(tables):
        if "date" in table:
            found[number, "date"] = read_stamps(table, "date", settings)
        if "time" in table and (stamps := _read_time(table, found.get((number, "date")), settings)):
            found[number, "time"] = stamps
    for (number, name), stamps in found.items():
        if not stamps.dated:
            refuse_cells(tables[number], name, tables[number][name].notna(), "is not a date.")
    if "time" in unsaid and not any("time" in table for table in tables):
        logger.info("The scans have no times, so they are not corrected for decay.")
    if not found:
        return tables

    # One file's 13/02/2024 tells how to read another's 01/02/2024.
    example = next((s.example for s in found.values() if len(s.readings) > 1 and s.example), "")
    (order,) = settle_order([stamps.readings for stamps in found.values()], example)
    for (number, name), stamps in found.items():
        table, seconds = tables[number], stamps.readings[order]
        if name == "time" and settings.timezone and not stamps.zoned:
            known = ~np.isnan(seconds)
            cycles = pd.factorize(table["cycle"])[0][known]
            seconds = seconds.copy()
            seconds[known] = to_utc(seconds[known], cycles, settings.timezone, source_of(table))
        table[name] = as_datetimes(seconds)
        table.attrs["units"].pop(name, None)
        if name == "time" and (settings.timezone or stamps.zoned):
            table.attrs["units"][name] = "UTC"
    if not settings.timezone:
        _refuse_mixed_zones(
            [(tables[n], s.zoned) for (n, name), s in found.items() if name == "time"]
        )
    return tables


def _refuse_mixed_zones(tables: list[tuple[pd.DataFrame, bool]]) -> None:
    zoned, local = (
        {
            cycle
            for table, has_zone in tables
            if has_zone == wanted
            for cycle in table["cycle"].unique()
        }
        for wanted in (True, False)
    )
    if both := zoned & local:
        raise InputError(f"Only some times of cycle {min(both)} state their zone. {SET_ZONE}")


def _with_headings(table: pd.DataFrame, unsaid: Collection[str]) -> pd.DataFrame:
    """`table` with `date` and `time`, if it has values of them under any heading."""
    table = table.drop(
        columns=[n for n in ("date", "time") if n in table and table[n].isna().all()]
    )
    others = [name for name in table if name not in ("cycle", "assembly", "z", "counts", "time")]
    if "date" in table and table["date"].dtype.kind in "fiu":
        table["date"] = date_text(table["date"])
    kinds = {name: kind_of(table, name) for name in others}

    def varies(name: str) -> bool:
        return bool((table[name].groupby(table["cycle"]).nunique() > 1).any())

    if "time" in unsaid and "time" not in table:
        stamps = [name for name in others if kinds[name] in ("timestamp", "clock") and varies(name)]
        times = [n for n in stamps if not _OTHER_TIME.search(n)]
        elapsed = [n for n in others if not kinds[n] and _may_be_time(table, n) and varies(n)]
        if len(times) > 1 or (not times and (stamps or elapsed)):
            name = (times or elapsed or stamps)[0]
            raise InputError(
                f"{source_of(table)}: '{name}' may hold the times of the scans, which the decay "
                f"correction needs. If it does, add --set 'columns.time={name}'. If no column "
                "does, add --set columns.time=null."
            )
        if times:
            logger.info("%s: '%s' is taken for the times of the scans.", source_of(table), times[0])
            table = table.assign(time=table[times[0]])
            table.attrs["units"] = units_of(table) | {"time": units_of(table).get(times[0], "")}
            table = table if times[0] == "date" else table.drop(columns=times[0])
    if "date" in unsaid and "date" not in table:
        dates = [n for n in others if n in table and kinds[n] in ("date", "timestamp")]
        dates = [n for n in dates if not _OTHER_TIME.search(n) and table[n].nunique() > 0]
        if len(dates) == 1 and (table[dates[0]].groupby(table["cycle"]).count() > 0).all():
            logger.info("%s: '%s' is taken for the dates of the scans.", source_of(table), dates[0])
            table = table.rename(columns={dates[0]: "date"})
            return _with_headings(table, [name for name in unsaid if name != "date"])
    return table


def _may_be_time(table: pd.DataFrame, name: str) -> bool:
    """Whether a column is a time by its unit, its heading, or values like a spreadsheet's days."""
    if _OTHER_TIME.search(name):
        return False
    unit = units_of(table, [name]).get(name) or ending_unit(name) or ""
    if is_familiar(unit):
        return is_time(unit)
    if table[name].dtype.kind == "f" and table[name].min() > SPREADSHEET_DAYS[0]:
        days = table[name].groupby(table["cycle"])
        if table[name].max() < SPREADSHEET_DAYS[1] and (days.max() - days.min()).max() < 2:
            return True
    return name != "T" and bool(_TIME_WORDS.search(split_heading(name)[0]))


def _read_time(table: pd.DataFrame, dates: Stamps | None, settings: TimeSettings) -> Stamps | None:
    """The column `time` as timestamps or, in place, as hours."""
    values, unit = table["time"], table.attrs["units"].get("time", "")
    kind = kind_of(table, "time")
    if values.dtype.kind == "m":
        table["time"] = values / pd.Timedelta(hours=1)
    elif kind != "clock" and (kind or not _is_numeric(values)):
        return read_stamps(table, "time", settings)
    elif kind or _is_compact_clock(values, unit, dates is not None):
        if stamps := _read_clock(table, unit, dates, settings):
            return stamps
    else:
        table["time"] = _elapsed_hours(table, unit)
    table.attrs["units"]["time"] = "h"
    return None


def _is_numeric(values: pd.Series) -> bool:
    if values.dtype.kind in "fiuM":
        return values.dtype.kind != "M"
    cells = text_cells(values)
    return np.asarray(is_number(cells)).sum() > np.sum(~np.asarray(is_missing(cells))) / 2


def _is_compact_clock(values: pd.Series, unit: str, dated: bool) -> bool:
    """Whether numbers are times of day: by their unit, as 0830 is, or as 83000 beside a date."""
    if unit:
        return bool(re.fullmatch(r"(?i)hhmm(ss)?", unit))
    if values.dtype.kind in "fiu":
        return dated and values.max() >= 10_000 and is_compact(values)
    return values.astype("str").str.fullmatch(r"0\d{3}(\d\d)?").any()


def _read_clock(
    table: pd.DataFrame, unit: str, dates: Stamps | None, settings: TimeSettings
) -> Stamps | None:
    """Times of day as timestamps or, without `dates`, in place as hours."""
    days = table["date"].nunique() if dates else 1
    written = table[["time"]].assign(time=clock_text(table, "time", days, unit))
    clock = read_stamps(written, "time", settings)
    hours = pd.Series(clock.readings["ymd"] / 3600, table.index)
    _refuse_midnight(table, hours)
    if not dates:
        if clock.zoned:
            refuse_cells(table, "time", hours.notna(), "has a zone, and so needs a date.")
        table["time"] = hours
        return None
    # One date may stand for a whole cycle.
    rows = pd.Series(range(len(table)), table.index).where(table["date"].notna())
    if rows.isna().any():
        alone = table["date"].groupby(table["cycle"]).transform("nunique") == 1
        rows = rows.fillna(rows.groupby(table["cycle"]).transform("first").where(alone))
        refuse_cells(table, "date", rows.isna() & hours.notna(), "must give the day of the scan.")
    own = rows.fillna(0).to_numpy(int)
    if clock.zoned:
        written["date"] = table["date"].to_numpy()[own]
        return read_stamps(joined(written, "date", "time"), "time", settings)
    midnights = {order: times[own] // DAY * DAY for order, times in dates.readings.items()}
    return Stamps(
        {o: day + clock.readings["ymd"] for o, day in midnights.items()}, example=dates.example
    )


def _elapsed_hours(table: pd.DataFrame, unit: str) -> pd.Series:
    """Numbers as hours. Without a `unit` they are hours, unless they look like something else."""
    hours = as_numbers(table, "time")
    if unit:
        hours[:] = convert(hours, unit, "h", f"{source_of(table)}: 'time'")
        if conversion(unit, "h") != (1, 0):
            logger.info("%s: converted 'time' from %s to h.", source_of(table), unit)
        return hours
    known = hours.dropna()
    spans = hours.groupby(table["cycle"]).max() - hours.groupby(table["cycle"]).min()
    timestamps = known.between(*SPREADSHEET_DAYS).all() and spans.max() < 2
    timestamps |= known.min() > 1e8  # seconds since 1970
    clock_times = "date" in table and known.between(0.2, 1, inclusive="left").all()
    if (
        timestamps or clock_times or (is_compact(known) and known.min() >= 100)
    ) and spans.max() > 0:
        why = "may be hours, or a time that lost its format. Write it as 2024-01-31 14:30, or "
        why += "give the unit in the heading, as in 'time (h)'."
        refuse_cells(table, "time", hours.notna(), why)
    return hours


def _refuse_midnight(table: pd.DataFrame, hours: pd.Series) -> None:
    """Refuse a cycle with at most one date whose clock times may belong to two days."""
    cycles = pd.factorize(table["cycle"])[0]
    ranges = hours.groupby(cycles).agg(["min", "max"])
    doubtful = (ranges["max"] - ranges["min"] > 12) & (ranges["max"] < 24)
    if "date" in table and doubtful.any():
        doubtful &= table["date"].groupby(cycles).nunique() < 2
    for cycle in ranges.index[doubtful]:
        clock = hours[cycles == cycle].dropna()
        # Times that rise steadily down the file are one long day.
        if not (clock.is_monotonic_increasing and clock.diff().max() <= 12):
            why = "is over 12 h after the cycle's earliest time, so the scans may have run past "
            why += "midnight. Write the times in full, as 2024-01-31 23:30."
            refuse_cells(table, "time", table.index == clock.idxmax(), why)
