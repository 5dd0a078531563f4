"""Placing a state in the reactor's life: how old the fuel is, and in which fuel cycle."""

import numpy as np

from reactorml.flux.scans.state_columns import CLOCK_WORDS
from reactorml.stored import Fitted

MIN_RISING_SHARE = 0.85
"""A column of another name must rise in this share of the steps to serve as the clock."""
MIN_STEPS = 6
SAME_STATE = 0.01
RESTART = 0.5
"""A clock that falls by this share of its range has started again, on new fuel."""


class Timeline(Fitted):
    """The training cycles in their order.

    Attributes
    ----------
    states : ndarray, shape (n_cycles, n_columns)
    clock : the column that grows from cycle to cycle, such as burnup. Without one, cycles are
        counted, and every request is taken for the next cycle.
    """

    states: np.ndarray
    clock: int | None

    @classmethod
    def fit(cls, states: np.ndarray, names: list[str]) -> Timeline:
        rising = np.mean(np.diff(states, axis=0) > 0, axis=0)
        named = np.array([bool(CLOCK_WORDS.search(str(name))) for name in names], dtype=bool)
        unnamed = (rising >= MIN_RISING_SHARE) & (len(states) > MIN_STEPS)
        merit = np.where(named & (rising > 0.5), 1 + rising, unnamed * rising)
        return cls(states=states, clock=int(merit.argmax()) if merit.any() else None)

    @property
    def ages(self) -> np.ndarray:
        if self.clock is None:
            return np.arange(len(self.states), dtype=float)
        return self.states[:, self.clock]

    @property
    def fuel_cycles(self) -> np.ndarray:
        """For each training cycle, how often the clock has started again."""
        ages = self.ages
        return np.cumsum(np.diff(ages, prepend=ages[0]) < -RESTART * np.ptp(ages))

    @property
    def numbering(self) -> int | None:
        """The column that changes at each reload and at no other time, if there is one."""
        reloads = np.diff(self.fuel_cycles) != 0
        found = np.all((np.diff(self.states, axis=0) != 0) == reloads[:, None], axis=0)
        return int(found.argmax()) if reloads.any() and found.any() else None

    def place(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The age and the fuel cycle, shape (k,), of states. An unseen fuel cycle is -1."""
        known = self.fuel_cycles
        if self.clock is None:
            return np.full(len(states), float(len(known))), np.full(len(states), known[-1])
        ages = states[:, self.clock]
        if (column := self.numbering) is not None:
            same = states[:, None, column] == self.states[:, column]
            return ages, np.where(same.any(axis=1), known[same.argmax(axis=1)], -1)
        # No column numbers the fuel cycles. A new state at a later age goes on from the last
        # cycle, and any other belongs with the cycle that it is most like.
        nearest, is_new = self.nearest(states)
        return ages, np.where(is_new & (ages > self.ages[-1]), known[-1], known[nearest])

    def nearest(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The training cycle most like each state, and whether the state differs from it."""
        span = np.maximum(np.ptp(self.states, axis=0), 1e-12)
        apart = np.linalg.norm((states[:, None] - self.states) / span, axis=2)
        return apart.argmin(axis=1), apart.min(axis=1) > SAME_STATE
