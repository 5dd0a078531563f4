"""What becomes of a target in the window after a given time."""

import numpy as np

from reactorml.rules.events.timeline import Target
from reactorml.rules.log.sampling import HOLE_STEPS

HIT, MISS, IMPOSSIBLE, UNOBSERVED, PENDING = range(5)
OUTCOMES = np.array(["hit", "miss", "impossible", "unobserved", "pending"])

ROUNDING = 1e-6
"""Seconds by which a lag or pause may exceed its limit: differences of timestamps are not exact."""


def outcomes(target: Target, times: np.ndarray, window: float) -> tuple[np.ndarray, np.ndarray]:
    """The outcome at each time, and the lag to the next event. One at that very time counts."""
    end = times + window
    following = np.append(target.times, np.inf)[np.searchsorted(target.times, times)]
    seen_from, seen_until = _next_interval(target.observed, times)
    seen_until = np.where(seen_from <= times, seen_until, -np.inf)
    outcome = np.select(
        [
            following <= np.minimum(end + ROUNDING, seen_until),
            seen_until < end - ROUNDING,
            _next_interval(target.possible, times)[0] > end,
        ],
        [HIT, UNOBSERVED, IMPOSSIBLE],
        MISS,
    )
    return outcome.astype(np.int8), following - times


def still_open(target: Target, times: np.ndarray, end: float, step: float) -> np.ndarray:
    """Whether the target is known from each time up to `end`, the last of the log."""
    start, until = target.observed[-1] if len(target.observed) else (np.inf, -np.inf)
    return (times >= start) & (end - until <= HOLE_STEPS * step)


def turning_points(target: Target, window: float) -> np.ndarray:
    """The ascending times at which the outcome may change."""
    edges = np.concatenate([target.times, target.observed.ravel(), target.possible.ravel()])
    return np.unique(np.concatenate([edges, edges - window]))


def base_rate(target: Target, window: float, step: float) -> float:
    """The share of time from which the event follows, of the time from which it could."""
    # Counting whole samples, as actions do: an event's own sample lies in its window.
    edges = turning_points(target, window)
    edges = np.unique(np.concatenate([edges, edges + step]))
    outcome, lengths = outcomes(target, edges[:-1], window)[0], np.diff(edges)
    return float(lengths[outcome == HIT].sum() / max(lengths[outcome <= MISS].sum(), step))


def _next_interval(intervals: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Start and end of the first interval that is not over by each time; infinite if none."""
    index = np.searchsorted(intervals[:, 1], times)
    return np.append(intervals[:, 0], np.inf)[index], np.append(intervals[:, 1], np.inf)[index]
