"""Whether more runs would pay: the learning curve, and what it allows for twice the runs."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reactorml.surrogate.families.problem import Scalings
from reactorml.surrogate.families.table import FAMILIES
from reactorml.surrogate.runs.folds import Fold, shuffled_runs
from reactorml.surrogate.training import Training

SHARES = (0.125, 0.25, 0.5)
MIN_RUNS = 10
SCORED_ROWS = 36
MAX_ROWS_TO_RETUNE = 300

EXPONENTS = np.geomspace(0.15, 3, 40)
FLOORS = np.sin(np.linspace(0, np.pi / 2, 41)[:-1])
"""As shares of the present error. Both none and nearly all of it are common."""
SCATTER = 0.07
"""Of the logarithm of an error about the trend, for large tables."""
DRIFT = 0.1
"""How far, in the same terms, the gain of one doubling strays from the trend's."""
RANGE = (0.05, 0.95)


def learning_curve(
    training: Training,
    output: int,
    family: str,
    design: dict[str, Any],
    folds: list[Fold],
    scalings: list[Scalings],
    predicted: list[np.ndarray],
    seed: int,
) -> pd.DataFrame:
    """`output, runs, rmse` after training on shares of the first folds' runs, scored on the folds.

    A random part of a grid says nothing of a finer one, so there the curve is empty.
    """
    y = training.y[:, output]
    misses: dict[float, list[tuple[int, np.ndarray]]] = {}
    enough = 1 + np.searchsorted(np.cumsum([len(fold.held) for fold in folds]), SCORED_ROWS)
    used = [] if folds[-1].of_levels else folds[:enough]
    for number, (fold, own, whole) in enumerate(zip(used, scalings, predicted, strict=False)):
        others = fold.others(len(y))
        rank = shuffled_runs(training.unit[others], seed + number)
        count = rank.max() + 1
        misses.setdefault(1.0, []).append((count, whole[0] - y[fold.held]))
        for share in (share for share in SHARES if share * count >= MIN_RUNS):
            rows = others[rank < share * count]
            if not np.ptp(y[rows]):
                continue
            small = len(rows) <= MAX_ROWS_TO_RETUNE
            found = training.scalings(output, rows, (own.kernel.smoothness,)) if small else own
            problem = replace(training.problem(output, found, seed), design=design).only(rows)
            miss = FAMILIES[family].fit(problem).part(training.x[fold.held]) - y[fold.held]
            misses.setdefault(share, []).append((np.ceil(share * count), miss))
    points = [
        (
            training.names[output],
            int(own[0][0]),
            np.sqrt(np.mean(np.hstack([m for _, m in own]) ** 2)),
        )
        for _, own in sorted(misses.items())
    ]
    return pd.DataFrame(points, columns=["output", "runs", "rmse"])


def gain_from_doubling(curve: pd.DataFrame, noise: float = 0.0) -> tuple[float, float] | None:
    """The share of the error that twice the runs would remove: a range that holds 9 times in 10.

    The `runs, rmse` of one output are taken to follow rmse^2 = floor^2 + (c / runs^exponent)^2. Few
    points cannot tell whether a floor is near, so every floor and exponent counts, by how well it
    fits. The floor is at least the `noise` that is known.
    """
    runs, error = curve["runs"].to_numpy(float), curve["rmse"].to_numpy(float)
    if len(runs) < 2 or not error.all():
        return None
    floors = np.maximum(FLOORS, min(noise / error[-1], FLOORS[-1]))[:, None, None]

    def trend(counts: np.ndarray) -> np.ndarray:
        falling = (counts / runs[-1]) ** (-2 * EXPONENTS[:, None])
        return 0.5 * np.log(floors**2 + (1 - floors**2) * falling)

    # Small samples scatter more, and early points tell less of what is to come.
    scatter = np.hypot(SCATTER, 2 / np.sqrt(runs)) * (runs[-1] / runs) ** 0.25
    misfit = np.log(error) - trend(runs)
    misfit -= np.average(misfit, axis=-1, weights=scatter**-2, keepdims=True)
    cost = 0.5 * np.sum((misfit / scatter) ** 2, axis=-1, keepdims=True)
    strays = np.linspace(-3, 3, 13)
    weights = np.exp(cost.min() - cost - 0.5 * strays**2)
    # The kept model has seen the folds' runs as well, about a quarter more than the last point.
    fall = -np.diff(trend(1.25 * runs[-1] * np.array([1, 2])), axis=-1)
    falls = fall + strays * np.hypot(DRIFT * np.minimum(4 * fall, 1), 0.25 * fall)
    ends = np.quantile(falls, RANGE, weights=weights, method="inverted_cdf")
    low, high = 1 - np.exp(-np.maximum(ends, 0))
    return float(low), float(high)


def known_noise(x: np.ndarray, y: np.ndarray) -> tuple[float, str]:
    """The scatter that no model can remove, as far as the runs prove it, and what proves it."""
    repeats = pd.Series(y).groupby(np.unique(x, axis=0, return_inverse=True)[1].ravel())
    if (spare := len(y) - repeats.ngroups) >= MIN_RUNS:
        deviations = y - repeats.transform("mean").to_numpy()
        return float(np.sqrt(deviations @ deviations / spare)), "repeated runs differ"
    steps = np.diff(np.unique(y))
    multiples = steps / steps.min()
    if np.sum(multiples < 1.5) >= MIN_RUNS and np.allclose(multiples, multiples.round(), 0, 1e-3):
        return float(steps.min() / np.sqrt(12)), "the output is rounded"
    return 0.0, ""
