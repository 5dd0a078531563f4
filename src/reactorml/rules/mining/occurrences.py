"""Where antecedents occur in a timeline, and what followed."""

from functools import reduce

import numpy as np
import pandas as pd

from reactorml.rules.events.timeline import Antecedent, Timeline
from reactorml.rules.mining.outcomes import HIT, OUTCOMES, ROUNDING, outcomes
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
        opens_run = np.diff(self.times, prepend=-np.inf) > settings.max_gap + ROUNDING
        opens_run |= np.diff(timeline.batch_of(self.times), prepend=-1) != 0
        run_start = np.maximum.accumulate(np.where(opens_run, number, 0))
        self.horizon = np.maximum(run_start, number - settings.max_length + 1)
        self.by_code = np.argsort(timeline.action_codes, kind="stable")
        codes = np.arange(len(timeline.actions) + 1)
        self.code_starts = np.searchsorted(timeline.action_codes[self.by_code], codes)
        holding = np.split(self.of_action[self.by_code], self.code_starts[1:-1])
        self._holding = dict(zip(timeline.actions, holding, strict=False))

    def occurrences(self, antecedent: Antecedent) -> tuple[np.ndarray, np.ndarray]:
        """The times of each occurrence's first and last action."""
        first = last = self._with_all(antecedent[-1])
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
        start, time = itemsets.occurrences(rule.itemsets)
        outcome, lag = outcomes(targets[rule.event], time, rule.window)
        columns = {"time": time, "start": start, "batch": timeline.batch_of(time)}
        columns |= {"outcome": OUTCOMES[outcome], "lag": np.where(outcome == HIT, lag, np.nan)}
        tables.append(pd.DataFrame(columns))
    return tables
