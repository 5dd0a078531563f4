"""Where antecedents occur in a timeline, and what followed."""

from copy import copy
from functools import reduce

import numpy as np
import pandas as pd

from reactorml.rules.events.timeline import Antecedent, Timeline
from reactorml.rules.mining.outcomes import (
    HIT,
    OUTCOMES,
    PENDING,
    ROUNDING,
    UNOBSERVED,
    outcomes,
    still_open,
)
from reactorml.rules.mining.rule import MiningSettings, Rule


class Itemsets:
    """A timeline's actions, grouped by time.

    An antecedent occurs at an itemset that holds its last one, if the others precede that in
    order, within one run of actions and its last `max_length` itemsets.

    Attributes
    ----------
    times : ndarray, shape (n_itemsets,)
    starts : ndarray, shape (n_itemsets + 1,), where each begins among the timeline's actions.
    of_action : ndarray, shape (n_actions,), each action's itemset.
    horizon : ndarray, shape (n_itemsets,), the earliest itemset that each looks back to.
    by_code : ndarray, shape (n_actions,), the actions' numbers sorted by code, then time.
    code_starts : ndarray, shape (n_codes + 1,), where each code begins in `by_code`.
    """

    def __init__(self, timeline: Timeline, settings: MiningSettings) -> None:
        self.times, starts, self.of_action = np.unique(
            timeline.action_times, return_index=True, return_inverse=True
        )
        self.starts = np.append(starts, len(timeline.action_times))
        number = np.arange(len(self.times))
        opens_run = np.diff(self.times, prepend=-np.inf) > settings.gap(timeline.step) + ROUNDING
        opens_run |= np.diff(timeline.batch_of(self.times), prepend=-1) != 0
        run_start = np.maximum.accumulate(np.where(opens_run, number, 0))
        self.horizon = np.maximum(run_start, number - settings.max_length + 1)
        self.by_code = np.argsort(timeline.action_codes, kind="stable")
        codes = np.arange(len(timeline.actions) + 1)
        self.code_starts = np.searchsorted(timeline.action_codes[self.by_code], codes)
        holding = np.split(self.of_action[self.by_code], self.code_starts[1:-1])
        self._holding = dict(zip(timeline.actions, holding, strict=False))
        sizes = (
            np.zeros(len(self.by_code)) if timeline.action_sizes is None else timeline.action_sizes
        )
        by_action = np.split(sizes[self.by_code], self.code_starts[1:-1])
        self._sizes = dict(zip(timeline.actions, by_action, strict=False))

    def within(self, sequences: np.ndarray) -> Itemsets:
        """The same, with each looking back over its own sequence. `sequences` numbers them."""
        other = copy(self)
        other.horizon = np.searchsorted(sequences, sequences)
        return other

    def sizes(self, action: str, times: np.ndarray) -> np.ndarray:
        """How far an action moved its set-point at these times of its own."""
        own = np.searchsorted(self.times[self._holding[action]], times)
        return self._sizes[action][own]

    def occurrences(
        self, antecedent: Antecedent, move_limit: float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """The times of each occurrence's first and last action, whose move passes the limit."""
        last = self._with_all(antecedent[-1])
        if move_limit and len(last):
            last = last[self.sizes(antecedent[-1][0], self.times[last]) > move_limit]
        first = last
        for itemset in reversed(antecedent[:-1]):
            candidates = np.append(-1, self._with_all(itemset))
            first = candidates[np.searchsorted(candidates, first) - 1]
            found = first >= self.horizon[last]
            first, last = first[found], last[found]
        return self.times[first], self.times[last]

    def _with_all(self, itemset: tuple[str, ...]) -> np.ndarray:
        nowhere = np.empty(0, dtype=int)
        return reduce(np.intersect1d, (self._holding.get(name, nowhere) for name in itemset))


def firings(timeline: Timeline, rules: list[Rule], settings: MiningSettings) -> list[pd.DataFrame]:
    """For each rule, a row an occurrence: `time`, `start`, `batch`, `outcome` and a hit's `lag`."""
    itemsets = Itemsets(timeline, settings)
    targets = {target.name: target for target in timeline.targets}
    tables = []
    for rule in rules:
        target = targets[rule.event]
        start, time = itemsets.occurrences(rule.itemsets, rule.move_limit)
        outcome, lag = outcomes(target, time, rule.window)
        is_open = still_open(target, time, timeline.bounds[-1, 1], timeline.step)
        outcome[is_open & (outcome == UNOBSERVED)] = PENDING
        tables.append(firing_table(timeline, start, time, outcome, lag))
    return tables


def firing_table(
    timeline: Timeline, start: np.ndarray, time: np.ndarray, outcome: np.ndarray, lag: np.ndarray
) -> pd.DataFrame:
    """One rule's table, as `firings` gives it."""
    columns = {"time": time, "start": start, "batch": timeline.batch_of(time)}
    columns |= {"outcome": OUTCOMES[outcome], "lag": np.where(outcome == HIT, lag, np.nan)}
    return pd.DataFrame(columns)
