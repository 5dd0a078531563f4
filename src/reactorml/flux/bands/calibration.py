"""Scaling a model's uncertainty so that its 95% bands hold 95% of unseen points."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import ndtr

from reactorml.flux.bands.domain import MARGIN, Domain
from reactorml.flux.bands.mixture import LEVEL, NORMAL_QUANTILE, Mixture
from reactorml.flux.bands.reloads import Reloads
from reactorml.flux.scans.profiles import Profiles
from reactorml.stored import Fitted

FULLY_OUTSIDE = 0.1
"""Overshoot, as a share of a column's range, from which the outside factor applies in full."""

FACTOR_RANGE = (0.3, 10.0)
FIRST_FORECAST = 3
"""The number of cycles that a forecast must rest on to count."""
PRIOR_CYCLES = 3.0
"""The weight, in cycles, of the assumption that the model's own spread is right."""
MAX_SHARE = 0.25
"""No cycle counts for more of the misses that are allowed, or one freak would widen every band."""


class Calibration(Fitted):
    """Factors on the model's standard deviation, inside the training range and well outside."""

    inside: float = 1.0
    outside: float = 1.0

    def factor(self, overshoot: np.ndarray) -> np.ndarray:
        return np.interp(overshoot, [0.0, FULLY_OUTSIDE], [self.inside, self.outside])


def calibrate(shapes: Profiles, forecasts: list[Mixture], reloads: Reloads) -> Calibration:
    """Calibrate on each of `shapes.assemblies`' profiles, as forecast from the earlier cycles.

    The cycles that lay outside the domain of the earlier ones set the outside factor.
    """
    cycle, states = pd.factorize(shapes.cycle)[0], shapes.state.to_numpy(dtype=float)
    numbers = np.arange(cycle.max() + 1)
    counted = numbers >= FIRST_FORECAST
    extreme = np.zeros(len(numbers), dtype=bool)
    first_states = states[np.unique(cycle, return_index=True)[1]]
    for number in numbers[counted]:
        domain = Domain.fit(first_states[:number], numbers[:number], reloads.first(number))
        extreme[number] = domain.beyond(first_states[[number]])[0] > MARGIN
    rows = [shapes.assembly == name for name in shapes.assemblies]
    n_points = np.isfinite(shapes.values).sum(axis=1)

    def missed(factor: float) -> np.ndarray:
        misses = n_points.copy()
        for mixture, own in zip(forecasts, rows, strict=True):
            misses[own] -= mixture.widened(factor).covers(shapes.values[own]).sum(axis=1)
        return np.bincount(cycle, misses) / np.bincount(cycle, n_points)

    inside = find_factor(lambda factor: missed(factor)[counted & ~extreme])
    outside = find_factor(lambda factor: missed(factor)[extreme])
    return Calibration(inside=inside, outside=max(inside, outside))


def find_factor(missed: Callable[[float], np.ndarray]) -> float:
    """The factor on a standard deviation at which cycles miss 5% of their values on average."""
    from scipy.optimize import brentq

    def excess(logarithm: float) -> float:
        factor = np.exp(logarithm)
        shares = missed(factor)
        allowed = (1 - LEVEL) * (len(shares) + PRIOR_CYCLES)
        expected = PRIOR_CYCLES * 2 * ndtr(-NORMAL_QUANTILE * factor)
        return np.minimum(shares, MAX_SHARE * allowed).sum() + expected - allowed

    low, high = np.log(FACTOR_RANGE)
    if excess(high) > 0:
        return FACTOR_RANGE[1]
    return float(np.exp(low if excess(low) < 0 else brentq(excess, low, high, xtol=0.01)))
