"""A plant log: analog signals and switches, whatever the form of the export.

All times are seconds on one axis, along which the batches lie end to end without overlap.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Series:
    """One signal's samples. Signals may share an array, so none is ever changed in place.

    Attributes
    ----------
    times : ndarray, shape (n,), ascending and unique [s]
    values : ndarray, shape (n,)
        NaN starts a hole that lasts to the next sample. Before its first sample in a batch, a
        signal is unknown.
    """

    times: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Switch:
    """A digital signal: its changes, and a sample at the start of each batch.

    The series' values index `positions`. Off and on, however spelt, are "0" and "1".
    `spellings` gives the position of each word that the file writes.
    """

    series: Series
    positions: list[str]
    spellings: dict[str, str] = field(default_factory=dict)

    def number(self, position: str) -> int:
        """The index of a position, given by its name or by the file's word; -1 if it has none."""
        name = position if position in self.positions else self.spellings.get(position)
        return self.positions.index(name) if name in self.positions else -1


@dataclass(frozen=True)
class Clock:
    """How a file writes time: as numbers of `unit` seconds, or as dates in a `timezone`.

    Dates are held as seconds since 1970. `date_format` is strftime's, for the day alone.
    """

    unit: float = 1.0
    date_format: str | None = None
    timezone: str | None = None

    def written(self, seconds: np.ndarray | Sequence[float]) -> list[str]:
        """Times as text, to the microsecond."""
        seconds = np.asarray(seconds, float)
        if self.date_format is None:
            return [np.format_float_positional(t, 6, trim="-") for t in seconds / self.unit]
        dates = pd.to_datetime((seconds * 1e6).round(), unit="us")
        if self.timezone:
            dates = dates.tz_localize("UTC").tz_convert(self.timezone)
        text = dates.strftime(f"{self.date_format} %H:%M:%S.%f%z").fillna("")
        return text.str.replace(r"\.0{6}|(\.\d{3})000", r"\1", regex=True).str.strip().tolist()


@dataclass(frozen=True)
class Log:
    """The signals of one or more batches.

    Attributes
    ----------
    batches : their names, in order.
    bounds : ndarray, shape (n_batches, 2), the first and last time of each.
    step : the usual time between samples or, for a change-only log, its clock's resolution.
    change_only : whether a value holds until the next one, however long the silence.
    notes : what was guessed, dropped or repaired in reading.
    offsets : ndarray, shape (n_batches,), what to add to a time to get the file's own.
    clock : how the file writes its times.
    setpoints : the changes of the numbers that operators set. One may be an analog signal too.
    alarms : the switches that a journal shows to be alarms.
    journal : whether some file is a journal, which has no row for a tag that stood still.
    units : of the signals that state one.
    """

    batches: list[str]
    bounds: np.ndarray
    step: float
    change_only: bool
    analogs: dict[str, Series]
    switches: dict[str, Switch]
    notes: list[str] = field(default_factory=list)
    offsets: np.ndarray | None = None
    clock: Clock = field(default_factory=Clock)
    setpoints: dict[str, Series] = field(default_factory=dict)
    alarms: list[str] = field(default_factory=list)
    journal: bool = False
    units: dict[str, str] = field(default_factory=dict)

    def own_times(self, times: np.ndarray | Sequence[float]) -> np.ndarray:
        """Times on the axis as seconds on the file's own clock."""
        times = np.atleast_1d(np.asarray(times, float))
        if self.offsets is None:
            return times
        batch = np.searchsorted(self.bounds[:, 0], times, side="right") - 1
        return times + self.offsets[batch.clip(0)]

    def stamp(self, times: np.ndarray | Sequence[float]) -> list[str]:
        """Times on the axis as the user's file has them."""
        return self.clock.written(self.own_times(times))

    def select(self, batch_numbers: np.ndarray | Sequence[int]) -> Log:
        """These batches only, at their places on the axis."""
        numbers = np.unique(np.asarray(batch_numbers, int))
        return self._within(numbers, self.bounds[numbers])

    def split(self, time: float) -> tuple[Log, Log]:
        """The log up to `time`, and from it on. A batch that spans it is cut in two."""
        before = np.flatnonzero(self.bounds[:, 0] < time)
        after = np.flatnonzero((self.bounds[:, 1] > time) | (self.bounds[:, 0] >= time))
        return (
            self._within(before, np.minimum(self.bounds[before], time)),
            self._within(after, np.maximum(self.bounds[after], time)),
        )

    def _within(self, numbers: np.ndarray, bounds: np.ndarray) -> Log:
        cut = cutter(bounds, floors=self.bounds[numbers, 0])
        return replace(
            self,
            batches=[self.batches[number] for number in numbers],
            bounds=bounds,
            analogs={name: cut(series, self.change_only) for name, series in self.analogs.items()},
            switches={
                name: replace(switch, series=cut(switch.series, True))
                for name, switch in self.switches.items()
            },
            setpoints={name: cut(series, True) for name, series in self.setpoints.items()},
            offsets=None if self.offsets is None else self.offsets[numbers],
        )


def cutter(
    bounds: np.ndarray, floors: np.ndarray, shifts: np.ndarray | None = None
) -> Callable[[Series, bool], Series]:
    """A function that keeps a series' samples within the closed intervals `bounds`, (k, 2).

    If its second argument is true, values hold: each interval starts with the last sample since
    its time in `floors`, or else with a hole. Each interval's `shifts` is added to its times.
    """
    moves = np.zeros(len(bounds)) if shifts is None else shifts
    # Keyed by identity, so that signals which shared their times still do.
    plans: dict[tuple[int, bool], tuple[np.ndarray, np.ndarray, np.ndarray]] = {}

    def plan(times: np.ndarray, holds: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        first = np.searchsorted(times, bounds[:, 0], side="right" if holds else "left") - holds
        counts = np.searchsorted(times, bounds[:, 1], side="right") - first
        starts = counts.cumsum() - counts
        rows = np.arange(counts.sum()) + np.repeat(first - starts, counts)
        kept = np.append(times, -np.inf)[rows]
        if holds:
            rows[starts[kept[starts] < floors]] = -1
            kept[starts] = bounds[:, 0]
        kept += np.repeat(moves, counts)
        return times, rows, kept if shifts is None else kept.round(6)

    def cut(series: Series, holds: bool) -> Series:
        key = id(series.times), holds
        if key not in plans:
            plans[key] = plan(series.times, holds)
        _, rows, times = plans[key]
        return Series(times, np.append(series.values, np.nan)[rows])

    return cut
