"""Where the training data lie, and how far a request is from them."""

from functools import cached_property

import numpy as np

from reactorml.stored import Fitted

MARGIN = 0.02
"""Share of a column's range by which a state may overshoot it and still count as inside."""

GAP_FACTOR = 1.5
STATES_PER_BLOCK = 1024


class Domain(Fitted):
    """The distinct states seen in training, shape (n_states, n_columns).

    Its methods take states (k, n_columns), heights (k, m) and the assembly's measured range.
    """

    states: np.ndarray

    def overshoot(self, states: np.ndarray, z: np.ndarray, bottom: float, top: float) -> np.ndarray:
        """How far, as a share of the range, each point lies outside it; 0 inside."""
        axial = np.maximum(bottom - z, z - top) / max(top - bottom, 1e-12)
        return np.maximum(overshoot(self.states, states)[:, None], axial)

    def contains(self, states: np.ndarray, z: np.ndarray, bottom: float, top: float) -> np.ndarray:
        """Whether points are in range, and not at a combination of states far from all seen."""
        near = np.ones(len(states), dtype=bool)
        if len(self.states) > 1:
            near = self._distance_to_neighbour(states, 0) <= GAP_FACTOR * self._widest_gap
        return (self.overshoot(states, z, bottom, top) <= MARGIN) & near[:, None]

    @cached_property
    def _widest_gap(self) -> float:
        return float(self._distance_to_neighbour(self.states, 1).max())

    def _distance_to_neighbour(self, states: np.ndarray, rank: int) -> np.ndarray:
        span = _span(self.states)
        distances = np.empty(len(states))
        for start in range(0, len(states), STATES_PER_BLOCK):
            block = slice(start, start + STATES_PER_BLOCK)
            apart = np.linalg.norm((states[block, None] - self.states) / span, axis=2)
            distances[block] = np.partition(apart, rank, axis=1)[:, rank]
        return distances


def overshoot(seen: np.ndarray, states: np.ndarray) -> np.ndarray:
    """The largest share of a column's range in `seen` by which each state lies outside it."""
    beyond = np.maximum(seen.min(axis=0) - states, states - seen.max(axis=0))
    return np.max(beyond / _span(seen), axis=1, initial=0.0)


def _span(seen: np.ndarray) -> np.ndarray:
    # In a column that never varied, any change at all is far outside.
    return np.maximum(np.ptp(seen, axis=0), 1e-12)
