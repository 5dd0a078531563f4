"""Outputs of independent standard normals, each with a limit and the probability of passing it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import stats

_B = np.linspace(-8, 8, 1601)
_WEIGHTS = stats.norm.pdf(_B) / stats.norm.pdf(_B).sum()


class LimitState(NamedTuple):
    """`output` maps points (n, inputs) to (n,)."""

    inputs: int
    output: Callable[[np.ndarray], np.ndarray]
    limit: float
    exact: float


def _bent(curvature: float, limit: float) -> LimitState:
    exact = float(stats.norm.sf(limit - curvature * _B**2) @ _WEIGHTS)
    return LimitState(2, lambda g: g[:, 0] + curvature * g[:, 1] ** 2, limit, exact)


def _wavy(limit: float) -> LimitState:
    exact = float(stats.norm.sf(limit - 0.5 * np.sin(3 * _B)) @ _WEIGHTS)
    return LimitState(3, lambda g: g[:, 0] + 0.5 * np.sin(3 * g[:, 1]), limit, exact)


LIMIT_STATES = {
    "A sum of ten inputs": LimitState(
        10, lambda g: g.sum(axis=1), stats.norm.isf(1e-6) * 10**0.5, 1e-6
    ),
    "A product of four lognormals": LimitState(
        4, lambda g: np.exp(g.sum(axis=1) / 8), np.exp(stats.norm.isf(1e-5) / 4), 1e-5
    ),
    "A parabola": _bent(-0.2, 4.0),
    "Two branches": _bent(0.3, 5.0),
    "Outside a sphere": LimitState(
        3, lambda g: np.sum(g**2, axis=1), stats.chi2.isf(1e-4, 3), 1e-4
    ),
    "A wave": _wavy(2.5),
}
