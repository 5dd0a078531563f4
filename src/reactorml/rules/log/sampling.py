"""From rows in any order to a series: repeats, conflicts, and silence or holes."""

from functools import cached_property

import numpy as np

from reactorml.rules.log.series import Series
from reactorml.rules.log.values import BAD

# One lost sample is not yet a hole: a clock that is rounded to the second skips one too.
HOLE_STEPS = 2.5


class Sampling:
    """The times at which one signal, or all those of a wide table, were written.

    Attributes
    ----------
    times : ascending and unique, on the axis whose batches have `bounds`.
    step : their median interval.
    regular : whether they follow a schedule.
    """

    def __init__(self, row_times: np.ndarray, bounds: np.ndarray) -> None:
        self.bounds = bounds
        onward = np.diff(row_times)
        self._order = None
        if (onward < 0).any():
            rows = np.arange(len(row_times))[:: -1 if np.sign(onward).sum() < 0 else 1]
            self._order = rows[np.argsort(row_times[rows], kind="stable")]
        ordered = row_times if self._order is None else row_times[self._order]
        self._firsts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
        self.times = ordered[self._firsts]
        self.repeats = len(row_times) - len(self.times)

        self._batch = np.searchsorted(bounds[:, 0], self.times, side="right") - 1
        steps = np.diff(self.times)[np.diff(self._batch) == 0]
        self.step = float(np.median(steps)) if len(steps) else 1.0
        usual = np.abs(steps - self.step) <= self.step / 4
        # A schedule may have a slower rate for a while.
        usual[1:] |= np.abs(np.diff(steps)) <= steps[1:] / 20
        self.regular = len(steps) > 1 and bool(usual.mean() >= 0.75)

    def merged(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One value for each time, the times at which rows disagree, and which are settled.

        Of rows that follow each other in the file, the latest stands. Others give a bad value.
        """
        values = values if self._order is None else values[self._order]
        if not self.repeats:
            return values, self.times[:0], np.zeros(0, bool)
        bad = values == BAD
        known = np.where(bad, np.nan, values)
        low, high = (f.reduceat(known, self._firsts) for f in (np.fmin, np.fmax))
        conflicts = low < high
        low[conflicts | (np.isnan(low) & np.logical_or.reduceat(bad, self._firsts))] = BAD
        lasts = np.append(self._firsts[1:], len(values)) - 1
        settled = conflicts & ~np.isnan(known[lasts])
        if self._order is not None:
            settled &= (
                np.abs(self._order[lasts] - self._order[self._firsts]) == lasts - self._firsts
            )
        low[settled] = known[lasts[settled]]
        return low, self.times[conflicts], settled[conflicts]

    def with_holes(self, values: np.ndarray) -> Series:
        """A series with a hole wherever scheduled samples are missing."""
        places, times = self._holes
        if not len(places):
            return Series(self.times, values)
        return Series(times, np.insert(values.astype(float), places, np.nan))

    @cached_property
    def _holes(self) -> tuple[np.ndarray, np.ndarray]:
        ends = self.bounds[self._batch, 1]
        waits = np.minimum(np.append(self.times[1:], np.inf), ends) - self.times
        long = np.flatnonzero(waits > HOLE_STEPS * self.step)
        if len(long):
            nearby = waits[(long[:, None] + np.arange(-4, 5)).clip(0, len(waits) - 1)]
            nearby[:, 4] = self.step
            edge = (long == 0) | (long == len(waits) - 1)
            long = long[edge | (waits[long] > HOLE_STEPS * np.sort(nearby)[:, 5])]
        starts = (self.times[long] + self.step).round(6)
        return long + 1, np.insert(self.times, long + 1, starts)


def changes(series: Series, bounds: np.ndarray) -> Series:
    """The samples that differ from the one before, and the first in each batch."""
    values = series.values
    differs = np.ones(len(values), bool)
    differs[1:] = values[1:] != values[:-1]
    if values.dtype.kind == "f":
        missing = np.isnan(values)
        differs[1:] &= ~(missing[1:] & missing[:-1])
    firsts = np.searchsorted(series.times, bounds[:, 0])
    differs[firsts[firsts < len(values)]] = True
    return Series(series.times[differs], values[differs].astype(float))


def mostly_repeats(values: np.ndarray) -> bool:
    """Whether most samples only repeat the one before, as a sampled switch's do."""
    return 2 * int(np.count_nonzero(values[1:] == values[:-1])) >= len(values) - 1


def resolution(times: np.ndarray) -> float:
    """The coarsest usual tick of a clock on which all `times` lie."""
    ticks = int(np.gcd.reduce((np.diff(times) * 1e6).round().astype(np.int64)))
    usual = (60_000_000, 1_000_000, 100_000, 10_000, 1000, 100, 10, 1)
    return next(tick for tick in usual if ticks % tick == 0) / 1e6 if ticks else 1.0
