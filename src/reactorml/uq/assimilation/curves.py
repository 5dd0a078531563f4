"""Measured curves: a few points stand for each, and their errors are correlated along it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

POINTS_A_CURVE = 40
MIN_TO_SMOOTH = 5
INDEPENDENT_SHARES = (0.05, 0.8)
"""The range of the share of a stated variance that may be taken as independent between points."""


@dataclass(frozen=True)
class Curve:
    """The points that stand for a curve, and the covariance of their errors.

    Attributes
    ----------
    kept : shape (k,), their positions among those given.
    values, covariance : shapes (k,) and (k, k).
    """

    kept: np.ndarray
    values: np.ndarray
    covariance: np.ndarray


def summarise_curve(
    steps: np.ndarray, values: np.ndarray, stds: np.ndarray, length: float, most: int
) -> Curve:
    """At most `most` points, each from a parabola through its neighbours. All arrays are (n,).

    The stated error is independent from point to point as far as the curve's own scatter shows.
    The rest is correlated by exp(-distance / `length`), in shares of the curve's span.
    """
    order = np.argsort(steps, kind="stable")
    steps, values, stds = steps[order], values[order], stds[order]
    place = (steps - steps[0]) / (np.ptp(steps) or 1.0)
    kept, smoothed = np.arange(len(steps)), values
    if len(steps) > most:
        # Half by the axis and half by the count, so that dense and sparse stretches both show.
        stretch = np.minimum((place + np.linspace(0, 1, len(place))) / 2 * most, most - 1)
        parts = np.split(kept, np.flatnonzero(np.diff(stretch.astype(int))) + 1)
        kept = np.array([part[len(part) // 2] for part in parts])
        smoothed = np.array([_at_middle(place[part], values[part]) for part in parts])
    independent = _independent_share(place, values, stds)
    correlation = np.exp(-np.abs(np.subtract.outer(place[kept], place[kept])) / length)
    correlation = (1 - independent) * correlation + independent * np.eye(len(kept))
    return Curve(order[kept], smoothed, np.outer(stds[kept], stds[kept]) * correlation)


def _at_middle(place: np.ndarray, values: np.ndarray) -> float:
    middle = len(place) // 2
    if len(np.unique(place)) < MIN_TO_SMOOTH:
        return float(values[middle])
    return float(np.polynomial.Polynomial.fit(place, values, 2)(place[middle]))


def _independent_share(place: np.ndarray, values: np.ndarray, stds: np.ndarray) -> float:
    """From each point's distance to the line through its neighbours (Gasser et al. 1986)."""
    if len(place) < MIN_TO_SMOOTH:
        return INDEPENDENT_SHARES[1]
    gaps = place[2:] - place[:-2]
    left = np.divide(place[2:] - place[1:-1], gaps, out=np.full(len(gaps), 0.5), where=gaps > 0)
    off = left * values[:-2] + (1 - left) * values[2:] - values[1:-1]
    scores = np.abs(off) / stds[1:-1] / np.sqrt(1 + left**2 + (1 - left) ** 2)
    # Rather too much than too little, which would make mere noise look like a misfit.
    share = (np.median(scores) / ndtri(0.75)) ** 2 * (1 + 5 / np.sqrt(len(scores)))
    return float(np.clip(share, *INDEPENDENT_SHARES))
