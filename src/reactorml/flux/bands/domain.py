"""Where the training data lie, and how far a request is from them."""

from functools import cached_property

import numpy as np

from reactorml.flux.bands.reloads import Reloads
from reactorml.stored import Fitted

MARGIN = 0.02
"""Share of a column's range by which a state may overshoot it and still count as inside."""

FAR_OUTSIDE = 0.2
"""The share from which a check blames no wire for its shape or its level."""

MIN_ONE_WAY = 0.75
MIN_STEPS = 3
REACH = 2.5
"""A column that nearly always moves one way may go on by this many of its largest steps."""

GAP_FACTOR = 1.5
STATES_PER_BLOCK = 1024


class Domain(Fitted):
    """The distinct states seen in training, shape (n_states, n_columns).

    Its methods take states (k, n_columns), heights (k, m) and the assembly's measured range.

    Attributes
    ----------
    reach : ndarray, shape (2, n_columns)
        How far below and above its range each column may go, as burnup must for the next cycle.
    reloads : the history's fuel cycles.
    """

    states: np.ndarray
    reach: np.ndarray | None = None
    reloads: Reloads | None = None

    @classmethod
    def fit(cls, states: np.ndarray, cycle: np.ndarray, reloads: Reloads) -> Domain:
        """From each profile's state, and its cycle's number in the order of time."""
        in_order = states[np.unique(cycle, return_index=True)[1]]
        steps = np.diff(in_order, axis=0)
        reach = np.zeros((2, states.shape[1]))
        if len(steps) >= MIN_STEPS:
            moves = np.stack([-steps, steps])
            one_way = np.mean(moves > 0, axis=1) >= MIN_ONE_WAY
            further = in_order[-1] + [[-REACH], [REACH]] * moves.max(axis=1)
            beyond = np.stack([states.min(axis=0) - further[0], further[1] - states.max(axis=0)])
            reach = one_way * np.maximum(beyond, 0)
        return cls(states=np.unique(states, axis=0), reach=reach, reloads=reloads)

    def extended(self, states: np.ndarray) -> Domain:
        """With the states of one more cycle, and as much reach as before."""
        return Domain(
            states=np.unique(np.vstack([self.states, states]), axis=0),
            reach=self.reach,
            reloads=self.reloads and self.reloads.extended(np.median(states, axis=0)),
        )

    def is_fresh(self, states: np.ndarray) -> np.ndarray:
        """Whether each state comes too soon after a reload; shape (k,)."""
        return self.reloads.is_fresh(states) if self.reloads else np.zeros(len(states), dtype=bool)

    def beyond(self, states: np.ndarray) -> np.ndarray:
        """The largest share of a column's range by which each state lies outside it; shape (k,).

        Fresh fuel counts as a whole range.
        """
        fresh, states, seen = self.is_fresh(states), self._stepped_back(states), self.states
        outside = np.maximum(seen.min(axis=0) - states, states - seen.max(axis=0))
        return np.maximum(np.max(outside / _span(seen), axis=1, initial=0.0), fresh)

    def overshoot(self, states: np.ndarray, z: np.ndarray, bottom: float, top: float) -> np.ndarray:
        """How far, as a share of the range, each point lies outside it; 0 inside."""
        axial = np.maximum(bottom - z, z - top) / max(top - bottom, 1e-12)
        return np.maximum(self.beyond(states)[:, None], axial)

    def contains(self, states: np.ndarray, z: np.ndarray, bottom: float, top: float) -> np.ndarray:
        """Whether points are in range, and not at a combination of states far from all seen."""
        near = np.ones(len(states), dtype=bool)
        if len(self.states) > 1:
            gaps = self._distance_to_neighbour(self._stepped_back(states), 0)
            near = gaps <= GAP_FACTOR * self._widest_gap
        return (self.overshoot(states, z, bottom, top) <= MARGIN) & near[:, None]

    def _stepped_back(self, states: np.ndarray) -> np.ndarray:
        """States moved towards the range by as much as `reach` allows."""
        if self.reach is None:
            return states
        inside = np.clip(states, self.states.min(axis=0), self.states.max(axis=0))
        return states - np.clip(states - inside, -self.reach[0], self.reach[1])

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


def _span(seen: np.ndarray) -> np.ndarray:
    # In a column that never varied, any change at all is far outside.
    return np.maximum(np.ptp(seen, axis=0), 1e-12)
