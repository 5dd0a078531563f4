"""The error between the levels of a grid or a sweep, where no run can measure it.

Along one input, the model's values at the levels are joined by many smooth curves: Gaussian
processes of several length scales and smoothnesses, each weighted by how well it explains those
values. The error is the model's distance from their mean, together with their typical spread.
"""

from collections.abc import Callable, Mapping
from itertools import product

import numpy as np

from reactorml.stored import Fitted
from reactorml.surrogate.families.kernel import SMOOTHNESSES, correlation
from reactorml.surrogate.scaling.blocks import some_rows
from reactorml.surrogate.scaling.levels import nearest_level
from reactorml.surrogate.scaling.warp import Warp, even_as_logarithms

PLACES_A_GAP = 8
PROFILES = 16
LENGTH_SCALES = np.geomspace(0.25, 8, 8)  # in ranges of the input
ROUGH_SHARES = {3: 0.5, 4: 0.25}
"""So few levels fit a smooth curve by chance, as those around a central kink fit a parabola.

The variance is then at least this share of what the roughest curves give.
"""

# These errors have longer tails than a normal distribution. Both factors were set on smooth and
# kinked test functions with 3 to 9 levels, those of benchmarks/surrogate_designs.py among them.
HALF_WIDTH = 2.1
"""Of the 95% interval, in standard deviations."""
TYPICAL = 0.6
"""The root mean square error of a typical function, in standard deviations."""


class Gaps(Fitted):
    """For each of `columns`, the error's standard deviation at `places`, in the output's `warp`."""

    warp: Warp
    columns: list[int]
    places: list[np.ndarray]
    stds: list[np.ndarray]

    def std(self, x: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """In the output's unit, (n_rows,). It is zero on the levels."""
        tables = zip(self.columns, self.places, self.stds, strict=True)
        variance = sum(np.interp(x[:, column], at, std) ** 2 for column, at, std in tables)
        return np.sqrt(variance) * self.warp.span / self.warp.slope(mean)


def fit_gaps(
    predict: Callable[[np.ndarray], np.ndarray],
    x: np.ndarray,
    levels: Mapping[int, np.ndarray],
    warp: Warp,
) -> Gaps:
    """The gaps of a model that learnt from the rows x, whose columns take these `levels`."""
    places, stds = [], []
    for column, values in levels.items():
        count = (len(values) - 1) * PLACES_A_GAP + 1
        at = np.interp(np.arange(count) / PLACES_A_GAP, range(len(values)), values)
        # In a sweep, only rows that moved this input lie on its line.
        level = nearest_level(x[:, column], values)
        lines = x[level != np.bincount(level).argmax()]
        probes = np.repeat(lines[some_rows(len(lines), PROFILES)], count, axis=0)
        probes[:, column] = np.resize(at, len(probes))
        profiles = warp(predict(probes)).reshape(-1, count)
        scaled = np.log(at) if even_as_logarithms(values) else at
        std = interpolation_error((scaled - scaled[0]) / np.ptp(scaled), profiles)
        # A range past the ends, the output could be anywhere in its own.
        places.append(np.concatenate([[at[0] - np.ptp(at)], at, [at[-1] + np.ptp(at)]]))
        stds.append(np.pad(std, 1, constant_values=1.0))
    return Gaps(warp=warp, columns=list(levels), places=places, stds=stds)


def interpolation_error(places: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """The likely error (n_places,) of `profiles` (n_profiles, n_places), true only at the levels.

    `places` run from 0 to 1, and every `PLACES_A_GAP`-th is a level.
    """
    profiles = profiles - profiles[:, ::PLACES_A_GAP].mean(axis=1, keepdims=True)
    levels, known = places[::PLACES_A_GAP], profiles[:, ::PLACES_A_GAP]
    count = len(levels)
    evidence, means, log_variances = [], [], []
    for smoothness, scale in product(SMOOTHNESSES, LENGTH_SCALES):
        # Kriging with an unknown mean, whose equation is the last, and an unknown variance.
        across = np.ones((count + 1, len(places)))
        across[:-1] = correlation(((levels[:, None] - places) / scale) ** 2, smoothness)
        system = np.column_stack([across[:, ::PLACES_A_GAP], np.append(np.ones(count), 0)])
        system[range(count), range(count)] += 1e-12
        weights = np.linalg.solve(system, across)
        solved = np.linalg.solve(system, np.pad(known.T, ((0, 1), (0, 0))))[:-1]
        variance = np.maximum(np.sum(solved * known.T, axis=0) / (count - 1), 1e-300)
        evidence.append(-0.5 * (np.linalg.slogdet(system)[1] + (count - 1) * np.log(variance)))
        means.append(known @ weights[:-1])
        unexplained = np.maximum(1 - np.sum(weights * across, axis=0), 1e-30)
        log_variances.append(np.log(variance)[:, None] + np.log(unexplained))

    def average(values: list[np.ndarray], curves: slice = slice(None)) -> np.ndarray:
        belief = np.exp(evidence[curves] - np.max(evidence[curves], axis=0))[..., None]
        return np.sum(belief * values[curves], axis=0) / belief.sum(axis=0)

    spread = np.exp(average(log_variances))
    if share := ROUGH_SHARES.get(count):
        roughest = slice(-len(LENGTH_SCALES), None)
        spread = np.maximum(spread, share * np.exp(average(log_variances, roughest)))
    std = np.sqrt(np.mean((average(means) - profiles) ** 2 + spread, axis=0))
    std[::PLACES_A_GAP] = 0
    # Two levels show no curvature at all.
    return std if count > 2 else np.sin(np.pi * places) * 0.3
