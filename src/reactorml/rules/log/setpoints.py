"""Telling a number that someone sets from one that is measured."""

import numpy as np

from reactorml.rules.log.series import Series

MIN_HELD_SAMPLES = 3
MIN_HELD_SECONDS = 60.0
MOST = 0.75
FEW_LEVELS = 10
# A slow instrument renews its reading like clockwork: this often, and within this many samples.
MANY_RENEWALS, RENEWAL_SAMPLES = 100, 30
MIN_STEP = 0.05
"""Of the range. Where only changes are written, nothing else shows that a value was held."""


def may_be_held(values: np.ndarray) -> bool:
    """Whether some rows of a column leave it open that it is a set-point."""
    known = values[~np.isnan(values)]
    return 2 * int(np.count_nonzero(known[1:] != known[:-1])) < len(values) or len(values) < 20


def is_held(series: Series, sampled: bool) -> bool:
    """Whether a signal is held and then moved in steps."""
    if sampled and not may_be_held(series.values):
        return False
    known = ~np.isnan(series.values)
    times, values = series.times[known], series.values[known]
    moved = np.flatnonzero(np.diff(values)) + 1
    if len(moved) < 2:
        return False
    sizes = np.abs(values[moved] - values[moved - 1])
    if sampled or 2 * len(moved) < len(values):
        holds = np.diff(moved)
        usual = np.median(holds)
        renewed = len(holds) > MANY_RENEWALS and usual <= RENEWAL_SAMPLES
        if renewed and np.mean((holds + 1) % usual <= 2) > MOST:
            return False
        long = holds >= MIN_HELD_SAMPLES
        if not sampled:
            long |= np.diff(times[moved]) >= MIN_HELD_SECONDS
    elif np.median(sizes) < MIN_STEP * np.ptp(values):
        return False
    else:
        long = np.diff(times[moved]) >= MIN_HELD_SECONDS
    # A rounded measurement, or one stored by dead band, creeps through its levels in equal steps.
    creeps = np.mean(sizes <= 1.5 * np.quantile(sizes, 0.1)) > 0.6
    return bool(long.mean() >= MOST and (len(np.unique(values)) <= FEW_LEVELS or not creeps))
