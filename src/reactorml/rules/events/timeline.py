"""A plant log reduced to events: the form in which rules are mined and matched.

All times are seconds on one axis, along which the batches lie end to end without overlap.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

BRIEF = 0.25
"""A state that holds for less than this share of the time is brief."""

Antecedent = tuple[tuple[str, ...], ...]
"""Itemsets in order of time, each the sorted names of simultaneous actions."""


@dataclass(frozen=True)
class Target:
    """One change of a state or an alarm, such as `Peak:0->1`: what a rule may foretell.

    Attributes
    ----------
    times : ndarray, shape (n_events,), ascending
    observed : ndarray, shape (k, 2)
        Ascending, disjoint, closed intervals in which the state is known. None spans two batches.
    possible : ndarray, shape (k, 2)
        The parts of those in which the state has the value that the event leaves. One that ends
        in the event ends at its time.
    max_lag : the longest window searched.
    own : the actions that are changes of the same signal, and so cannot foretell it.
    to_rest : whether an alarm goes from a brief position to its usual one, whatever their names.
    """

    name: str
    times: np.ndarray
    observed: np.ndarray
    possible: np.ndarray
    max_lag: float
    own: frozenset[str] = frozenset()
    to_rest: bool = False

    @cached_property
    def is_return(self) -> bool:
        """Whether it ends a brief state or alarm, which comes whatever is done."""
        possible, observed = (np.diff(spans).sum() for spans in (self.possible, self.observed))
        # Some alarms are 1 when all is well.
        return self.to_rest or (self.name.endswith(":1->0") and possible < (1 - BRIEF) * observed)


@dataclass(frozen=True)
class Timeline:
    """Operators' actions and the events that may follow them.

    Attributes
    ----------
    batches : their names, in order.
    bounds : ndarray, shape (n_batches, 2), the first and last time of each.
    step : the usual time between samples or, for a change-only log, its clock's resolution.
    actions : the names of the control events, such as `Pump_2:0->1`.
    action_times, action_codes : ndarray, shape (n_occurrences,)
        Each occurrence's time, and its number in `actions`; sorted by time, then by number.
    action_sizes : ndarray, shape (n_occurrences,), how far each moved a set-point; 0 for a switch.
    offsets : ndarray, shape (n_batches,), what to add to a time to get the log's own.
    """

    batches: list[str]
    bounds: np.ndarray
    step: float
    actions: list[str]
    action_times: np.ndarray
    action_codes: np.ndarray
    targets: list[Target]
    action_sizes: np.ndarray | None = None
    offsets: np.ndarray | None = None

    def batch_of(self, times: np.ndarray) -> np.ndarray:
        """The number of the batch in which each time lies."""
        return np.searchsorted(self.bounds[:, 0], times, side="right") - 1


def written(antecedent: Antecedent) -> str:
    """As in rules.csv: `A:0->1 ; B:0->1 & C:1->0`."""
    return " ; ".join(" & ".join(itemset) for itemset in antecedent)
