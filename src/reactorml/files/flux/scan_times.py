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
from reactorml.times.days import SPREADSHEET_DAYS, settle_order
from reactorml.times.local import SET_ZONE, to_utc
from reactorml.times.settings import TimeSettings
from reactorml.times.stamps import Stamps, as_datetimes, read_stamps
from reactorml.units import conversion, convert, ending_unit, is_familiar, is_time, label

logger = logging.getLogger(__name__)

# Headings of times that are not the scan's, and of how long something took.
_OTHER_TIME = re.compile(
    r"(?i)export|print|creat|modif|updat|calib|load|irradiat|insert|remov|withdr|expos|burn|efp"
    r"|dwell|live|real|dead|count|preset|duration|acq\w* ?time|half|unused"
)
_ELAPSED = re.compile(rf"(?i)elapsed|decay|cooling|delay|^t$|{TIME_HEADING.pattern[4:]}")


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
            if table["date"].dtype.kind in "fiu":
                table["date"] = date_text(table["date"])
            found[number, "date"] = read_stamps(table, "date", settings)
        if "time" in table and (stamps := _read_time(table, settings)):
            found[number, "time"] = stamps
    for (number, name), stamps in found.items():
        if not stamps.dated:
            refuse_cells(tables[number], name, tables[number][name].notna(), "is not a date.")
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
    kinds = {name: kind_of(table, name) for name in others}

    def varies(name: str) -> bool:
        return bool((table[name].groupby(table["cycle"]).nunique() > 1).any())

    if "time" in unsaid and "time" not in table:
        stamps = [name for name in others if kinds[name] in ("timestamp", "clock") and varies(name)]
        times = [n for n in stamps if not _OTHER_TIME.search(n)]
        elapsed = [name for name in others if _is_elapsed(table, name) and varies(name)]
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
    return table


def _is_elapsed(table: pd.DataFrame, name: str) -> bool:
    """Whether a column of numbers is a time, by its heading or its unit."""
    if table[name].dtype.kind not in "fium" or _OTHER_TIME.search(name):
        return False
    unit = units_of(table, [name]).get(name) or ending_unit(name) or ""
    worded = _ELAPSED.search(split_heading(name)[0]) and name != "T"
    return is_time(unit) or bool(worded and not is_familiar(unit))


def _read_time(table: pd.DataFrame, settings: TimeSettings) -> Stamps | None:
    """The column `time` as timestamps or, in place, as hours."""
    values, unit = table["time"], table.attrs["units"].pop("time", "")
    if values.dtype.kind == "m":
        table["time"] = values / pd.Timedelta(hours=1)
    elif _is_numeric(values) and not re.fullmatch(r"(?i)hh\.?mm(\.?ss)?", unit):
        table["time"] = _elapsed_hours(table, unit)
    elif kind_of(table, "time") in ("date", "timestamp") or not _is_clock(table):
        return read_stamps(
            table.rename(columns={"time": label("time", unit)}), label("time", unit), settings
        )
    else:
        days = table["date"].nunique() if "date" in table else 1
        clocks = table[["time"]].assign(time=clock_text(table, "time", days, unit))
        hours = pd.Series(read_stamps(clocks, "time", settings).readings["ymd"] / 3600, table.index)
        _refuse_midnight(table, hours)
        if "date" in table and hours.max() <= 24:
            return read_stamps(
                joined(clocks.assign(date=_dates(table, hours)), "date", "time"), "time", settings
            )
        table["time"] = hours
    table.attrs["units"]["time"] = "h"
    return None


def _is_numeric(values: pd.Series) -> bool:
    """Whether a column is mostly numbers, and not times of day with a leading zero, as 0830 is."""
    if values.dtype.kind in "fiuM":
        return values.dtype.kind != "M"
    cells = text_cells(values)
    padded = values.astype("str").str.fullmatch(r"0\d{3}(\d\d)?").any()
    return (
        not padded
        and np.asarray(is_number(cells)).sum() > np.sum(~np.asarray(is_missing(cells))) / 2
    )


def _is_clock(table: pd.DataFrame) -> bool:
    return kind_of(table, "time") == "clock" or is_number(text_cells(table["time"]))[0].as_py()


def _dates(table: pd.DataFrame, hours: pd.Series) -> pd.Series:
    """Each row's date as text, where one date may stand for a whole cycle."""
    dates = date_text(table["date"]).str.replace(r"[ T]\d\d?:.*", "", regex=True)
    by_cycle = dates.groupby(table["cycle"])
    dates = dates.fillna(by_cycle.transform("first").where(by_cycle.transform("nunique") == 1))
    refuse_cells(table, "date", dates.isna() & hours.notna(), "must give the day of the scan.")
    return dates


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
