"""Exports whose times or tags are spread over several columns."""

import re

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.frames import as_numbers, refuse_cells
from reactorml.names import name_key
from reactorml.rules.log.columns import PARAMETERS, TIMES, Columns, first_named
from reactorml.rules.log.settings import LogSettings
from reactorml.times.columns import date_text, kind_of

DAY_PARTS = (("year", "yyyy", "yr"), ("month", "mon"), ("day",))
CLOCK_PARTS = (("hour", "hr", "hh"), ("minute", "min"), ("second", "sec", "ss"))
EQUIPMENT = (
    "device", "deviceid", "unit", "asset", "assetid", "equipment", "machine", "machineid",
    "station", "site", "plant", "train", "loop", "line", "element", "host",
)  # fmt: skip
# Rows of several devices take turns at least this often, and in this share of the rows.
MIN_TURNS, MIN_TURN_SHARE = 20, 0.25


def with_one_time(frame: pd.DataFrame, settings: LogSettings) -> pd.DataFrame:
    """The table, with columns such as `Date`, `Hour` and `Minute` joined into one of times."""
    names = list(frame.columns)
    numeric = [name for name, dtype in frame.dtypes.items() if dtype.kind in "fiu"]
    clock = [first_named(numeric, usual) for usual in CLOCK_PARTS]
    if not clock[0]:
        return frame
    day = [name for usual in DAY_PARTS if (name := first_named(numeric, usual))]
    time = first_named(names, (name_key(settings.time),) if settings.time else TIMES)
    if time and kind_of(frame, time) == "date":
        day, dates = [time], date_text(frame[time])
    elif not time and len(day) == 3 and not any(kind_of(frame, name) for name in names):
        year, month, number = (frame[name].round().astype("Int64").astype("str") for name in day)
        time, dates = "Time", year + "-" + month + "-" + number
    else:
        return frame
    if any(kind_of(frame, name) == "clock" for name in names):
        return frame
    seconds = pd.Series(0.0, frame.index)
    for name, size, most in zip(clock, (3600, 60, 1), (24, 60, 60), strict=True):
        if name:
            values = as_numbers(frame, name)
            refuse_cells(
                frame, name, (values < 0) | (values > most), "is off the clock. Correct it."
            )
            seconds += size * values
    # Hours may count from 1 to 24.
    hours = (seconds // 3600).astype("Int64").astype("str")
    rest = pd.to_datetime(seconds.round(6), unit="s").dt.round("us").dt.strftime(":%M:%S.%f")
    joined = frame.drop(columns=[*day, *filter(None, clock)])
    return joined.assign(**{time: dates + " " + hours + rest})


def column_groups(frame: pd.DataFrame) -> list[list[str]]:
    """The columns of tables that stand side by side, each with its own times first.

    Trend viewers export so. An ordinary table is one group.
    """
    names = list(frame.columns)
    worded = [number for number, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"]
    starts = [number for number in worded if _holds_times(frame[names[number]])]
    sizes = np.diff([*starts, len(names)])
    if len(starts) < 2 or starts[0] or sizes.min() < 2:
        return [names]
    headings = {re.sub(r"[\W\d_]", "", names[start]) for start in starts}
    # The time at which something last happened repeats itself.
    onward = all(2 * frame[names[n]].nunique() > frame[names[n]].count() for n in starts)
    if not onward or (len(set(sizes)) > 1 and len(headings) > 1):
        return [names]
    return [names[start : start + size] for start, size in zip(starts, sizes, strict=True)]


def _holds_times(cells: pd.Series) -> bool:
    if not re.search(r"\d:\d\d", str(cells.iloc[0])):
        return False
    return kind_of(cells[:200].to_frame(), str(cells.name)) in ("timestamp", "date")


def refuse_mixed_equipment(
    frame: pd.DataFrame, source: str, columns: Columns, seconds: np.ndarray
) -> None:
    """Refuse rows of several devices that take turns, which would be read as one's switching."""
    keys = [name for name in (columns.batch, columns.tag) if name]
    for name in frame.columns:
        parameter = bool(columns.tag) and name_key(name) in PARAMETERS
        if name in keys or not (parameter or name_key(name) in EQUIPMENT):
            continue
        devices, distinct = pd.factorize(frame[name])
        if not 1 < len(distinct) < len(frame) / 10 or frame[name].dtype.kind == "f":
            continue
        streams = [pd.factorize(frame[key])[0] for key in keys]
        order = np.lexsort([seconds, *streams])
        turns = np.diff(devices[order]) != 0
        for stream in streams:
            turns &= np.diff(stream[order]) == 0
        if turns.sum() >= max(MIN_TURNS, MIN_TURN_SHARE * len(turns)):
            batch = "" if parameter else f", or keep them apart with --set batch={name}"
            raise InputError(
                f"{source}: rows of '{distinct[0]}' and '{distinct[1]}' in the column '{name}' "
                f"take turns, with the same signals. Give each one's signals their own names"
                f"{batch}."
            )
