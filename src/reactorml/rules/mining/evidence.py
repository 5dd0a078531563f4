"""Counting a rule in time."""

from functools import cache

import numpy as np
from scipy.special import rel_entr
from scipy.stats import binomtest

from reactorml.rules.events.timeline import Antecedent, Target, Timeline
from reactorml.rules.mining.occurrences import Itemsets
from reactorml.rules.mining.outcomes import HIT, MISS, base_rate, outcomes
from reactorml.rules.mining.rule import MiningSettings, Rule

WINDOW_SHARES = (0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


def windows(target: Target, step: float) -> list[float]:
    """The windows searched, in seconds: shares of `max_lag`, and at least one sample."""
    return sorted({max(round(share * target.max_lag, 9), step) for share in WINDOW_SHARES})


@cache
def wilson_interval(hits: int, count: int) -> tuple[float, float]:
    """The 95% interval of a share."""
    if not count:
        return 0.0, 1.0
    low, high = binomtest(hits, count).proportion_ci(method="wilson")
    return float(low), float(high)


class Counter:
    """Counts rules on one timeline."""

    def __init__(self, timeline: Timeline, settings: MiningSettings) -> None:
        self.timeline, self.itemsets = timeline, Itemsets(timeline, settings)
        self.targets = {target.name: target for target in timeline.targets}
        self._base_rate = cache(lambda e, w: base_rate(self.targets[e], w, timeline.step))

    def count(self, antecedent: Antecedent, event: str, window: float) -> Rule:
        """The rule with all its evidence but significance."""
        times = self.itemsets.occurrences(antecedent)[1]
        outcome, lags = outcomes(self.targets[event], times, window)
        hit = outcome == HIT
        support, count = int(hit.sum()), int(np.sum(outcome <= MISS))
        confidence, base = support / max(count, 1), self._base_rate(event, window)
        base = float(np.clip(base, 1e-12, 1 - 1e-12))
        divergence = rel_entr(confidence, base) + rel_entr(1 - confidence, 1 - base)
        median_lag = round(float(np.median(lags[hit])), 6) if support else None
        low, high = wilson_interval(support, count)
        return Rule(
            antecedent=[list(itemset) for itemset in antecedent],
            event=event,
            support=support,
            occurrences=count,
            confidence=confidence,
            window=window,
            batches=len(np.unique(self.timeline.batch_of(times[hit]))),
            confidence_low=low,
            confidence_high=high,
            lift=confidence / base,
            median_lag=median_lag,
            zero_lag=median_lag == 0,
            score=count * divergence if confidence > base else 0.0,
        )

    def events_foretold(self, rule: Rule) -> set[int]:
        """The numbers of the target's events that are the rule's hits."""
        target, times = self.targets[rule.event], self.itemsets.occurrences(rule.itemsets)[1]
        hit = outcomes(target, times, rule.window)[0] == HIT
        return set(np.searchsorted(target.times, times[hit]).tolist())
