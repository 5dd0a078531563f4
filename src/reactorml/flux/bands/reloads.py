"""Which states lie on fuel that training has seen too little of.

A reload changes every position, and one or two scans of the new core cannot tell what is due to
the loading and what to their state. So they do not show how the core will move.
"""

import numpy as np

from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.scans.state_columns import numbers_fuel
from reactorml.flux.trend.core_fit import cycle_timeline
from reactorml.flux.trend.timeline import RESTART, Timeline
from reactorml.stored import Fitted

SETTLING_CYCLES = 3
"""How many cycles a fuel cycle must have had before its next one is forecast as any other."""
ROUTINE_SHARE = 0.5
"""If this share of a history came so soon after a reload, the usual bands are learnt from such."""
START_OF_LIFE = 0.1
"""The share of the range of burnup within which a fuel cycle's first scans are taken."""


class Reloads(Fitted):
    """The fuel cycles of a history.

    Attributes
    ----------
    columns : the state columns that `timeline` holds.
    number : the column of `timeline` that gives the fuel cycle's number, if there is one.
    """

    columns: list[int]
    timeline: Timeline
    number: int | None

    @classmethod
    def fit(cls, shapes: Profiles) -> Reloads:
        columns, timeline = cycle_timeline(shapes)
        named = zip(shapes.state.columns[columns], timeline.states.T, strict=True)
        numbers = (at for at, (name, values) in enumerate(named) if numbers_fuel(str(name), values))
        return cls(columns=columns, timeline=timeline, number=next(numbers, timeline.numbering))

    def is_fresh(self, states: np.ndarray) -> np.ndarray:
        """Whether each of states (k, n_columns) comes too soon after a reload; shape (k,)."""
        known, asked = self._fuel_cycles(states[:, self.columns])
        labels, sizes = np.unique(known, return_counts=True)
        if np.minimum(sizes[1:], SETTLING_CYCLES).sum() >= ROUTINE_SHARE * len(known):
            return np.zeros(len(states), dtype=bool)
        unsettled = len(labels) > 1 and np.sum(known == known[-1]) < SETTLING_CYCLES
        return ~np.isin(asked, labels) | (unsettled & (asked == known[-1]))

    def first(self, count: int) -> Reloads:
        """As they stood after `count` cycles."""
        return self._with(self.timeline.states[:count])

    def extended(self, state: np.ndarray) -> Reloads:
        """With one more cycle, of this state (n_columns,)."""
        return self._with(np.vstack([self.timeline.states, state[self.columns]]))

    def _with(self, states: np.ndarray) -> Reloads:
        timeline = Timeline(states=states, clock=self.timeline.clock)
        return Reloads(columns=self.columns, timeline=timeline, number=self.number)

    def _fuel_cycles(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A label for the fuel cycle of each training cycle, and of each state."""
        timeline = self.timeline
        if self.number is not None:
            return timeline.states[:, self.number], states[:, self.number]
        ages, asked = timeline.place(states)
        # Burnup only grows, so a new state that is back at the start has new fuel.
        seen, span = timeline.ages, np.ptp(timeline.ages)
        restarted = ages < min(seen.min() + START_OF_LIFE * span, seen[-1] - RESTART * span)
        return timeline.fuel_cycles, np.where(restarted & timeline.nearest(states)[1], -1, asked)
