"""The runs that remove the most doubt where it matters (stepwise uncertainty reduction).

A run's effect on a Gaussian process's variance does not depend on its result. So a batch is
chosen a run at a time, each as if those before it had been made (Chevalier et al. 2014).
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from reactorml.uq.campaign.emulator import Emulator

NODES, CANDIDATES = 600, 400
MOST_OUTPUTS = 8
"""Of many outputs, only those that hold the most doubt steer a batch."""


@dataclass(frozen=True)
class Doubt:
    """Where the emulator's error costs the answer something.

    Attributes
    ----------
    x : ndarray, shape (n, n_inputs)
    costs : ndarray, shape (n, n_outputs)
    power : a cost falls as this power of the variance.
    """

    x: np.ndarray
    costs: np.ndarray
    power: float = 1.0


def choose(emulator: Emulator, doubt: Doubt, size: int, rng: np.random.Generator) -> np.ndarray:
    """`size` of the doubt's cases, shape (size, n_inputs), or all that differ and are new."""
    x, cases = np.unique(doubt.x, axis=0, return_inverse=True)
    success = emulator.success(x)
    costs = np.zeros((len(x), doubt.costs.shape[1]))
    np.add.at(costs, cases, doubt.costs)
    costs *= success[:, None]
    shares = costs.sum(axis=1) / (costs.sum() or 1.0) + 1e-12 / len(x)
    shares /= shares.sum()
    nodes, counts = np.unique(rng.choice(len(x), NODES, p=shares), return_counts=True)
    weights = costs[nodes] * (counts / shares[nodes])[:, None]

    made = {row.tobytes() for row in emulator.x}
    fresh = np.flatnonzero([row.tobytes() not in made for row in x])
    # The root spreads the candidates, as the best run often lies beside the doubt.
    merit = np.sqrt(shares[fresh]) * (success[fresh] + 1e-9)
    drawn = np.argsort(rng.standard_exponential(len(fresh)) / merit)
    candidates = fresh[drawn[: max(CANDIDATES, 2 * size)]]

    failed = emulator.x[~emulator.finished][-CANDIDATES:]
    places = np.vstack([x[candidates], failed])
    leading = sorted(emulator.krigings, key=lambda output: -weights[:, output].sum())
    effects = [
        _Effect(emulator, output, x[nodes], places, weights[:, output], doubt.power)
        for output in leading[:MOST_OUTPUTS]
        if weights[:, output].any()
    ]
    # The doubt that a failed run would have removed must not draw another run there.
    for effect, place in product(effects, range(len(candidates), len(places))):
        effect.add(place)
    # A failure teaches next to nothing, and one is likelier at an edge than the classifier thinks.
    allowed = success[candidates] ** 6 + 1e-300
    chosen: list[int] = []
    for _ in range(min(size, len(candidates))):
        gains = sum((effect.gains() for effect in effects), np.full(len(places), 1e-30))
        gains = gains[: len(candidates)] * allowed
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        for effect in effects:
            effect.add(chosen[-1])
    return x[candidates[chosen]]


class _Effect:
    """What a run at each candidate would take from one output's variance at the nodes."""

    def __init__(
        self,
        emulator: Emulator,
        output: int,
        nodes: np.ndarray,
        candidates: np.ndarray,
        weights: np.ndarray,
        power: float,
    ) -> None:
        kriging = emulator.krigings[output]
        u = kriging.place(emulator.varying(np.vstack([candidates, nodes])))
        self._count = len(candidates)
        self._variance = kriging.moments(u)[1]
        self._covariance = kriging.covariance(u, u[: self._count])
        self._weights, self._power = weights / self._variance[self._count :] ** power, power

    def gains(self) -> np.ndarray:
        """The cost that each candidate would save, shape (n_candidates,)."""
        own, before = np.split(self._variance, [self._count])
        explained = self._covariance[self._count :] ** 2 / own
        after = np.maximum(before[:, None] - explained, 0)
        return self._weights @ (before[:, None] ** self._power - after**self._power)

    def add(self, candidate: int) -> None:
        """Count a run at that candidate as made."""
        column = self._covariance[:, candidate] / np.sqrt(self._variance[candidate])
        self._covariance -= np.outer(column, column[: self._count])
        self._variance = np.maximum(self._variance - column**2, 1e-6 * self._variance)
