"""Small probabilities by subset simulation (Au and Beck 2001), in standard normal coordinates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

CHAIN_LENGTH = 10
"""Each level keeps one point in this many, and grows a chain from each."""
SMALLEST = 1e-10
ACCEPTANCE = 0.44
Z95 = 1.96


@dataclass(frozen=True)
class RareEvent:
    """A probability with its 95% interval, and the last level's points, shape (n, d).

    If the event was never reached, `probability` and `lower` are 0, and `upper` bounds it.
    """

    probability: float
    lower: float
    upper: float
    points: np.ndarray


def subset_simulation(
    margin: Callable[[np.ndarray], np.ndarray], d: int, size: int, rng: np.random.Generator
) -> RareEvent:
    """The probability that `margin(g) > 0` for standard normal g, from `size` points a level.

    `margin` maps (n, d) to (n,), and NaN does not pass the limit. The variance comes from how
    few first points the last ones descend from (Chan and Lai 2013), which counts the dependence
    within chains and between levels.
    """
    g = rng.standard_normal((size, d))
    values, roots = np.nan_to_num(margin(g), nan=-np.inf), np.arange(size)
    reached, step = 1.0, 0.6
    chains = max(size // CHAIN_LENGTH, 1)
    while True:
        level = min(np.partition(values, -chains - 1)[-chains - 1], 0.0)
        beyond = np.flatnonzero(values > level)
        if not len(beyond):  # a plateau, above which a few points in `size` may still lie
            return RareEvent(0.0, 0.0, min(reached * CHAIN_LENGTH * 3.7 / size, 1.0), g)
        reached *= len(beyond) / len(values)
        shares = np.bincount(roots[beyond]) / len(beyond)
        error = np.exp(Z95 * np.sqrt(np.log1p(max(float(shares @ shares) - 1 / size, 0.0))))
        if level == 0:
            return RareEvent(reached, reached / error, min(reached * error, 1.0), g)
        if reached < 2 * SMALLEST:
            return RareEvent(0.0, 0.0, reached * error, g)

        seeds = np.resize(rng.permutation(beyond), chains)
        points, heights = [g[seeds]], [values[seeds]]
        for _ in range(CHAIN_LENGTH):
            # Crank and Nicolson's step keeps the prior, so only the level can refuse it.
            proposed = np.sqrt(1 - step**2) * points[-1] + step * rng.standard_normal((chains, d))
            height = margin(proposed)
            accepted = height > level
            points.append(np.where(accepted[:, None], proposed, points[-1]))
            heights.append(np.where(accepted, height, heights[-1]))
            step = min(step * np.exp(accepted.mean() - ACCEPTANCE), 1.0)
        g, values = np.concatenate(points[1:]), np.concatenate(heights[1:])
        roots = np.tile(roots[seeds], CHAIN_LENGTH)
