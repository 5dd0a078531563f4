"""Counting a rule in time."""

from functools import cache

import numpy as np
from scipy.special import ndtri, rel_entr

from reactorml.rules.events.timeline import Antecedent, Target, Timeline
from reactorml.rules.mining.occurrences import Itemsets
from reactorml.rules.mining.outcomes import HIT, MISS, base_rate, outcomes
from reactorml.rules.mining.rule import MiningSettings, Rule

WINDOW_SHARES = (0.02, 0.05, 0.1, 0.2, 0.5, 0.7, 1.0)
MIN_SIZE_CONTRAST = 5.0
"""The best of all cuts passes this log likelihood ratio by chance about once in fifty."""


def windows(target: Target, step: float) -> list[float]:
    """The windows searched, in seconds: shares of `max_lag`, and at least one sample."""
    return sorted({max(round(share * target.max_lag, 9), step) for share in WINDOW_SHARES})


def wilson_interval(hits: int, count: int) -> tuple[float, float]:
    """The 95% interval of a share. SciPy's takes milliseconds, and each candidate needs one."""
    z = ndtri(0.975)
    centre = hits + z**2 / 2
    half = z * np.sqrt(hits * (count - hits) / max(count, 1) + z**2 / 4)
    low, high = np.clip(np.array([centre - half, centre + half]) / (count + z**2), 0, 1)
    return float(low), float(high)


def contrast(hit: np.ndarray, weight: np.ndarray, chosen: np.ndarray) -> float:
    """The log likelihood ratio that the chosen trials hit more often than the rest.

    It is 0 unless they do so at least twice as often.
    """
    counts = np.array([weight[chosen].sum(), weight[~chosen].sum()])
    hits = np.array([weight[chosen & hit].sum(), weight[~chosen & hit].sum()])
    return float(_contrasts(hits, counts))


def _contrasts(hits: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """`contrast` from hits and counts, shape (2, ...): of the chosen, and of the rest."""
    shares = np.clip(hits / np.maximum(counts, 1e-12), 0, 1)
    pooled = np.clip(hits.sum(axis=0) / np.maximum(counts.sum(axis=0), 1e-12), 1e-12, 1 - 1e-12)
    ratios = (counts * (rel_entr(shares, pooled) + rel_entr(1 - shares, 1 - pooled))).sum(axis=0)
    return np.where(shares[0] >= 2 * shares[1], ratios, 0.0)


def move_limit(sizes: np.ndarray, hit: np.ndarray, min_support: int) -> float:
    """The size above which a set-point's moves are the ones that hit; 0 if size does not tell."""
    order = np.argsort(-sizes)
    sizes, hits = sizes[order], np.cumsum(hit[order])
    cuts = np.flatnonzero((sizes[:-1] - sizes[1:] > 1e-9 * sizes[:1]) & (hits[:-1] >= min_support))
    if not len(cuts):
        return 0.0
    above, counts = hits[cuts], cuts + 1
    gains = _contrasts(np.array([above, hits[-1] - above]), np.array([counts, len(hit) - counts]))
    best = cuts[gains.argmax()]
    return float(sizes[best] + sizes[best + 1]) / 2 if gains.max() > MIN_SIZE_CONTRAST else 0.0


class Counter:
    """Counts rules on one timeline."""

    def __init__(self, timeline: Timeline, settings: MiningSettings) -> None:
        self.timeline, self.itemsets = timeline, Itemsets(timeline, settings)
        self._min_support = settings.min_support
        self.targets = {target.name: target for target in timeline.targets}
        self.base_rate = cache(lambda e, w: base_rate(self.targets[e], w, timeline.step))

    def count(self, antecedent: Antecedent, event: str, window: float) -> Rule:
        """The rule with all its evidence but significance."""
        times = self.itemsets.occurrences(antecedent)[1]
        outcome, lags = outcomes(self.targets[event], times, window)
        limit, sizes = 0.0, np.zeros(len(times))
        if len(antecedent[-1]) == 1 and len(times):
            sizes = self.itemsets.sizes(antecedent[-1][0], times)
        if sizes.any():
            counted = outcome <= MISS
            limit = move_limit(sizes[counted], outcome[counted] == HIT, self._min_support)
            times, outcome, lags, sizes = (a[sizes > limit] for a in (times, outcome, lags, sizes))
        hit = outcome == HIT
        support, count = int(hit.sum()), int(np.sum(outcome <= MISS))
        confidence, base = support / max(count, 1), self.base_rate(event, window)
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
            base_rate=base,
            move_limit=limit,
            min_move=float(f"{sizes[hit].min():.9g}") if sizes[hit].any() else None,
            lift=confidence / base,
            median_lag=median_lag,
            zero_lag=median_lag == 0,
            score=count * divergence if confidence > base else 0.0,
        )

    def events_foretold(self, rule: Rule) -> set[int]:
        """The numbers of the target's events that are the rule's hits."""
        target = self.targets[rule.event]
        times = self.itemsets.occurrences(rule.itemsets, rule.move_limit)[1]
        hit = outcomes(target, times, rule.window)[0] == HIT
        return set(np.searchsorted(target.times, times[hit]).tolist())
