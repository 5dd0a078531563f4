"""A rule's occurrences as trials, which can be taken with or without those of other rules."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from reactorml.rules.events.timeline import written
from reactorml.rules.mining.evidence import Counter, contrast
from reactorml.rules.mining.outcomes import HIT, MISS, outcomes
from reactorml.rules.mining.rule import Rule
from reactorml.rules.mining.search import strength

REACH = 1.5
"""A rule accounts for events up to this many windows after it, since a few come late."""

NEIGHBOURS = np.linspace(-3, 3, 25)
"""The moments, in windows from an occurrence, that tell the chance of a hit in its phase."""


class Trials:
    """The counted occurrences of a rule.

    Attributes
    ----------
    times, hit, lags, weight : shape (n,). Repeats within a window share one unit of weight.
    actions : the names of all the rule's actions.
    """

    def __init__(self, rule: Rule, counter: Counter) -> None:
        self.rule, self.target, self.name = (
            rule,
            counter.targets[rule.event],
            written(rule.itemsets),
        )
        self.actions = [action for itemset in rule.antecedent for action in itemset]
        self._fired = counter.itemsets.occurrences(rule.itemsets, rule.move_limit)[1]
        outcome, lags = outcomes(self.target, self._fired, rule.window)
        counted = outcome <= MISS
        self.times, self.hit, self.lags = (
            self._fired[counted],
            outcome[counted] == HIT,
            lags[counted],
        )
        before, after = (
            np.searchsorted(self.times, self.times + side * rule.window / 2) for side in (-1, 1)
        )
        self.weight = 1 / np.maximum(after - before, 1)

    @property
    def merit(self) -> float:
        """The rule's score, less what it owes to repeats such as those of a bouncing contact."""
        return float(self.rule.score * self.weight.mean())

    def extends(self, other: Trials) -> bool:
        """Whether this rule has all the other's actions, and more."""
        return len(self.actions) > len(other.actions) and all(
            self.actions.count(action) >= other.actions.count(action) for action in other.actions
        )

    def is_family_of(self, other: Trials) -> bool:
        """Whether one refines the other, and both fire on the same last action."""
        same_end = bool({*self.rule.antecedent[-1]} & {*other.rule.antecedent[-1]})
        return same_end and (self.extends(other) or other.extends(self))

    def covers(self, times: np.ndarray, window: float) -> np.ndarray:
        """Whether this rule could account for an event in the window after each time."""
        since = np.searchsorted(self._fired, times - REACH * self.rule.window)
        return np.append(self._fired, np.inf)[since] <= times + window

    def together(self, other: Trials) -> np.ndarray:
        """Which of these occurrences come with one of the other's."""
        if self.is_family_of(other):
            return np.isin(self.times, other._fired)
        return other.covers(self.times, self.rule.window)

    def shared(self, other: Trials) -> float:
        """The share of the hits that come with the other."""
        return float(self.together(other)[self.hit].mean())

    def needs(self, *others: Trials) -> float:
        """The log likelihood ratio that the event mostly fails to follow without any of them."""
        together = np.any([self.together(other) for other in others], axis=0)
        return contrast(self.hit, self.weight, together)

    def strength_without(self, others: Sequence[Trials], least: np.ndarray | float = 0.0) -> float:
        """The strength of the occurrences that none of `others` covers.

        Each is set against the uncovered moments around it, and a chance of at `least` this.
        """
        moments, outcome = self._around
        free = outcome <= MISS
        for other in others:
            free &= ~other.covers(moments, self.rule.window)
        alone = free[:, len(NEIGHBOURS) // 2]
        chance = (free & (outcome == HIT)).sum(axis=1) / np.maximum(free.sum(axis=1), 1)
        chance = np.maximum(chance, least)
        return strength(self.weight[alone], chance[alone], self.weight[alone & self.hit].sum())

    @cached_property
    def _around(self) -> tuple[np.ndarray, np.ndarray]:
        moments = self.times[:, None] + self.rule.window * NEIGHBOURS
        return moments, outcomes(self.target, moments, self.rule.window)[0]
