"""Scaling a model's uncertainty so that its 95% bands hold 95% of unseen points."""

import numpy as np
import pandas as pd

from reactorml.flux.domain import overshoot
from reactorml.flux.mixture import LEVEL, Mixture
from reactorml.flux.profiles import Profiles
from reactorml.stored import Fitted

FULLY_OUTSIDE = 0.1
"""Overshoot, as a share of a column's range, from which the outside factor applies in full."""

FACTOR_RANGE = (0.7, 30.0)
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

    def factor(chosen: np.ndarray) -> float:
        measured = np.where(chosen[:, None], shapes.values, np.nan)
        parts = [measured[shapes.assembly == name] for name in shapes.assemblies]
        return _factor_for_coverage(held_out, parts)

    inside = factor(~extreme)
    outside = max(inside, factor(extreme)) if extreme.any() else inside
    return Calibration(inside=inside, outside=outside)


def _factor_for_coverage(mixtures: list[Mixture], measured: list[np.ndarray]) -> float:
    needed = LEVEL * sum(np.isfinite(values).sum() for values in measured)
    low, high = FACTOR_RANGE
    for _ in range(BISECTIONS):
        middle = np.sqrt(low * high)
        pairs = zip(mixtures, measured, strict=True)
        covered = sum(mixture.widened(middle).covers(values).sum() for mixture, values in pairs)
        low, high = (middle, high) if covered < needed else (low, middle)
    return float(high)
