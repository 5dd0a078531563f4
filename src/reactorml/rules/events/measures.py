"""The quantity that a state compares with its cut-off, wherever it is known.

A value holds until the next sample. Nothing is computed across a hole or a batch boundary.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reactorml.rules.log.series import Log, Series

Method = Literal["threshold", "differential", "moving_average"]

# Durations that differ by less are equal: 0.1 s steps do not add up exactly.
TIME_TOLERANCE = 1e-6
# In a change-only log, how often a moving average is followed as it catches up with a held value.
POINTS_PER_WINDOW = 64
# A year of sparse changes would need tens of millions of those points, so it gets fewer.
MAX_HELD_POINTS = 4_000_000


@dataclass(frozen=True)
class Steps:
    """A step function, known in stretches that no hole or batch boundary interrupts.

    Attributes
    ----------
    times, values : ndarray, shape (n,)
    until : ndarray, shape (n,), the end of the stretch in which each sample lies.
    """

    times: np.ndarray
    values: np.ndarray
    until: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> Steps:
        return Steps(self.times[chosen], self.values[chosen], self.until[chosen])

    @property
    def first(self) -> np.ndarray:
        """Whether each sample opens its stretch."""
        return np.diff(self.until, prepend=-np.inf) != 0

    @property
    def ends(self) -> np.ndarray:
        """The time up to which each value holds."""
        return np.minimum(np.append(self.times[1:], np.inf), self.until)

    def changes(self) -> Steps:
        """Without the samples that repeat the value before them."""
        return self[self.first | (np.diff(self.values, prepend=0) != 0)]


def known_steps(series: Series, log: Log, held: bool) -> Steps:
    """A series without its holes. If `held`, silence lasts up to a hole or the batch's end."""
    times, known = series.times, ~np.isnan(series.values)
    batch_end = log.bounds[np.searchsorted(log.bounds[:, 0], times, side="right") - 1, 1]
    following = np.append(times[1:], np.inf)
    last = known & ((following > batch_end) | ~np.append(known[1:], False))
    until = times[last]
    if held:
        silence = np.where(following > batch_end, batch_end, following - log.step)
        until = np.maximum(until, silence[last])
    stretch = np.cumsum(last) - last
    return Steps(times[known], series.values[known].astype(float), until[stretch[known]])


def measure(series: Series, log: Log, method: Method, window: float) -> Steps:
    """x(t), its change per second, or x(t) minus its mean over the preceding `window` seconds."""
    steps = known_steps(series, log, held=log.change_only)
    if method == "threshold" or not len(steps.times):
        return steps
    if method == "differential":
        return _differential(steps, _scan_interval(steps, log) if log.change_only else None)
    if log.change_only:
        spacing = _scan_interval(steps, log)
        catching_up = np.minimum(steps.ends - steps.times, window).sum()
        finest = max(window / POINTS_PER_WINDOW, min(catching_up / MAX_HELD_POINTS, window))
        spacing *= np.ceil(finest / spacing)
        steps = _with_held_samples(steps, spacing, int(np.ceil(window / spacing)))
    return _above_mean(steps, window)


def _scan_interval(steps: Steps, log: Log) -> float:
    """The time within which a change in a change-only log took place.

    A clock of milliseconds does not mean that the signal is read so often: there, the signal's
    own shortest intervals tell, up to a second.
    """
    if log.step >= 1 or len(steps.times) < 2:
        return log.step
    return float(np.clip(np.quantile(np.diff(steps.times), 0.05), log.step, 1.0))


def _with_held_samples(steps: Steps, spacing: float, most: int) -> Steps:
    """Repeat each sample up to `most` times, `spacing` apart, while it holds."""
    # Half a spacing's margin, so that jitter in the stamps opens no gap between two changes.
    room = np.minimum(np.append(steps.times[1:], np.inf) - spacing / 2, steps.until)
    counts = 1 + np.clip((room - steps.times + TIME_TOLERANCE) // spacing, 0, most).astype(int)
    source = np.repeat(np.arange(len(counts)), counts)
    repeat = np.arange(len(source)) - (np.cumsum(counts) - counts)[source]
    until = steps.until[source]
    times = np.minimum(steps.times[source] + repeat * spacing, until)
    return Steps(times, steps.values[source], until)


def _differential(steps: Steps, scan: float | None) -> Steps:
    if scan is not None:
        steps = _with_held_samples(steps, scan, 1)
    elapsed = np.diff(steps.times, prepend=-np.inf)
    if scan is not None:
        elapsed = np.minimum(elapsed, scan)
    rates = np.diff(steps.values, prepend=0) / elapsed
    return Steps(steps.times, rates, steps.until)[~steps.first]


def _above_mean(steps: Steps, window: float) -> Steps:
    times, values = steps.times, steps.values
    opened = np.maximum.accumulate(np.where(steps.first, times, -np.inf))
    full = np.flatnonzero(times - opened >= window - TIME_TOLERANCE)
    start = np.maximum(times[full] - window, opened[full])
    oldest = np.searchsorted(times, start, side="right") - 1
    # Extended precision: a window's area is a small difference of two sums over the whole log.
    area = np.append(0, np.cumsum(values * (steps.ends - times), dtype=np.longdouble))
    inside = (area[full] - area[oldest]).astype(float) - values[oldest] * (start - times[oldest])
    return Steps(times[full], values[full] - inside / (times[full] - start), steps.until[full])
