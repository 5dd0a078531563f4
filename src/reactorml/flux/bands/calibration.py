"""Scaling a model's uncertainty so that its 95% bands hold 95% of unseen points."""

import numpy as np
import pandas as pd

from reactorml.flux.bands.domain import overshoot
from reactorml.flux.bands.mixture import LEVEL, Mixture
from reactorml.flux.scans.profiles import Profiles
from reactorml.stored import Fitted

FULLY_OUTSIDE = 0.1
"""Overshoot, as a share of a column's range, from which the outside factor applies in full."""

FACTOR_RANGE = (0.3, 30.0)
BISECTIONS = 10
MIN_CYCLES_INSIDE = 5


class Calibration(Fitted):
    """Factors on the model's standard deviation, inside the training range and well outside."""

    inside: float = 1.0
    outside: float = 1.0

    def factor(self, overshoot: np.ndarray) -> np.ndarray:
        return np.interp(overshoot, [0.0, FULLY_OUTSIDE], [self.inside, self.outside])


def calibrate(shapes: Profiles, held_out: list[Mixture]) -> Calibration:
    """Calibrate on each of `shapes.assemblies`' profiles, as predicted without their cycle.

    A cycle that lies outside the range of the others tests extrapolation, whose errors can be
    ten times larger. Those cycles set the outside factor, and the rest the inside one.
    """
    cycle, states = pd.factorize(shapes.cycle)[0], shapes.state.to_numpy(dtype=float)
    extreme = np.zeros(len(shapes), dtype=bool)
    for own in (cycle == number for number in range(cycle.max() + 1)):
        extreme[own] = overshoot(states[~own], states[own]) > 0
    if len(np.unique(cycle[~extreme])) < MIN_CYCLES_INSIDE:
        extreme[:] = False

    rows = [shapes.assembly == name for name in shapes.assemblies]
    n_points = np.isfinite(shapes.values).sum(axis=1)

    def miss_rate(factor: float, chosen: np.ndarray) -> float:
        misses = n_points.copy()
        for mixture, own in zip(held_out, rows, strict=True):
            misses[own] -= mixture.widened(factor).covers(shapes.values[own]).sum(axis=1)
        missed, seen = (np.bincount(cycle, chosen * count) for count in (misses, n_points))
        # A cycle's points miss together, and the next cycle may be worse than all those seen.
        # Counting the worst one twice allows for that, and matters less as cycles accrue.
        worst = missed.argmax()
        return (missed.sum() + missed[worst]) / (seen.sum() + seen[worst])

    def factor(chosen: np.ndarray) -> float:
        low, high = FACTOR_RANGE
        for _ in range(BISECTIONS):
            middle = np.sqrt(low * high)
            low, high = (middle, high) if miss_rate(middle, chosen) > 1 - LEVEL else (low, middle)
        return float(high)

    inside = factor(~extreme)
    outside = max(inside, factor(extreme)) if extreme.any() else inside
    return Calibration(inside=inside, outside=outside)
