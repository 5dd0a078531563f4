"""Local times as UTC, across the changes of daylight saving."""

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.times.stamps import as_datetimes, epoch_seconds

SET_ZONE = (
    "Name the plant's zone, as in --set timezone=Europe/Berlin, or UTC if its clock never changes."
)
_HOUR = 3600.0
_JITTER = 60.0


def to_utc(local: np.ndarray, streams: np.ndarray, zone: str, source: str) -> np.ndarray:
    """Local times in UTC. The file's order, within each of `streams`, tells a repeated hour."""
    dates = pd.Series(as_datetimes(local))
    early, late = (
        epoch_seconds(dates.dt.tz_localize(zone, np.full(len(dates), summer), nonexistent="NaT"))
        for summer in (True, False)
    )
    if (skipped := np.isnan(early)).any():
        raise InputError(
            f"{source}: {_written(local[skipped][0])} does not exist in {zone}, where the clocks "
            "went forward. Check the setting timezone."
        )
    early, late = np.minimum(early, late), np.maximum(early, late)
    twice = np.flatnonzero(early != late)
    days = local[twice] // 86400
    for rows in (twice[days == day] for day in np.unique(days)):
        rows = rows[::-1] if local[0] > local[-1] else rows
        second = _second_pass(local[rows], streams[rows])
        before, after = local.min() < local[rows].min(), local.max() > local[rows].max()
        if second is None and before != after and not len(_steps_back(local[rows])):
            second = np.full(len(rows), after)
        if second is None:
            raise InputError(
                f"{source}: {_written(local[rows[0]])} came twice in {zone}, where the clocks "
                "went back, and the order of the rows does not tell which is meant. Export the "
                "times in UTC, or with each time's offset."
            )
        early[rows[second]] = late[rows[second]]
    return early


def refuse_repeated_hour(local: np.ndarray, streams: np.ndarray, source: str) -> None:
    """Without a zone, refuse times that start an hour again on a night when clocks go back."""
    rows = np.flatnonzero(may_repeat(local))
    hours = local[rows] // _HOUR
    for hour in np.unique(hours):
        inside = rows[hours == hour][:: -1 if local[0] > local[-1] else 1]
        for stream in np.unique(streams[inside]):
            if len(_steps_back(local[inside[streams[inside] == stream]])) == 1:
                raise repeated_hour(source, hour * _HOUR)


def may_repeat(local: np.ndarray) -> np.ndarray:
    """Which times lie in the small hours of a Sunday on which some country's clocks go back."""
    days = np.floor(local / 86400)
    clock = local - 86400 * days
    found = (clock >= _HOUR) & (clock < 4 * _HOUR)
    found[found] = days[found] % 7 == 3
    dates = pd.to_datetime(local[found], unit="s")
    last_of_october = (dates.month == 10) & (dates.day >= 25)
    found[found] = last_of_october | (dates.month.isin([4, 11]) & (dates.day <= 7))
    return found


def repeated_hour(source: str, time: float) -> InputError:
    """The error for local times that come twice."""
    return InputError(
        f"{source}: the hour from {_written(time // _HOUR * _HOUR)} comes twice, as when daylight "
        f"saving ends. {SET_ZONE}"
    )


def _second_pass(local: np.ndarray, streams: np.ndarray) -> np.ndarray | None:
    """Which rows follow the one step back in time, of the whole file or else of each stream."""
    for groups in (np.zeros(len(local)), streams):
        second = np.zeros(len(local), bool)
        for rows in (np.flatnonzero(groups == group) for group in np.unique(groups)):
            back = _steps_back(local[rows])
            if len(back) != 1:
                break
            # A file sorted by tag also steps back, from one tag to the next.
            if np.array_equal(np.flatnonzero(np.diff(streams[rows])), back):
                break
            second[rows[back[0] + 1 :]] = True
        else:
            return second
    return None


def _steps_back(local: np.ndarray) -> np.ndarray:
    """The rows after which the clock goes back, unless they are merely a little out of order."""
    steps, sorted_steps = np.diff(local), np.diff(np.sort(local))
    evenly = len(steps) > 2 and np.ptp(sorted_steps) < 1
    return np.flatnonzero(steps < -(max(_JITTER, sorted_steps[0] + 1) if evenly else _JITTER))


def _written(time: float) -> str:
    return str(as_datetimes(np.array([time]))[0])
