"""The levels of an input that keeps to a few values, but not exactly or not in every run."""

import numpy as np

from reactorml.surrogate.scaling.warp import skewed_columns, straightened

MAX_LEVELS = 12
MIN_RUNS_A_LEVEL = 3
ON_LEVELS = 0.8
"""The least share of the runs that lie on the levels."""
SCATTER = 0.02
"""Of the range: neighbouring values that are nearer than this may be one level, as achieved."""
TIGHT = 0.25
"""The most that a level's values may span, as a share of the gap to the next level."""


def rough_levels(values: np.ndarray) -> np.ndarray | None:
    """The levels of values (n_runs,) that scatter about them, or of which a few lie between them.

    Such runs say hardly more of the space between the levels than an exact grid does.
    """
    ordered = np.sort(values)
    scaled = straightened(ordered[:, None], skewed_columns(ordered[:, None]))[:, 0]
    for tolerance in (0.0, SCATTER * np.ptp(scaled)):
        starts = np.flatnonzero(np.diff(scaled, prepend=-np.inf) > tolerance)
        sizes = np.diff(starts, append=len(scaled))
        crowded = sizes >= MIN_RUNS_A_LEVEL
        first, last = starts[crowded], (starts + sizes - 1)[crowded]
        if not 3 <= len(first) <= MAX_LEVELS or sizes[crowded].sum() < ON_LEVELS * len(scaled):
            continue
        widths, gaps = scaled[last] - scaled[first], scaled[first[1:]] - scaled[last[:-1]]
        is_exact = not widths.any() and (first[1:] == last[:-1] + 1).all()
        if is_exact or (np.maximum(widths[1:], widths[:-1]) > TIGHT * gaps).any():
            return None
        return ordered[(first + last) // 2]
    return None


def nearest_level(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For each of `values`, its position among the ascending `levels`."""
    return np.searchsorted((levels[1:] + levels[:-1]) / 2, values)
