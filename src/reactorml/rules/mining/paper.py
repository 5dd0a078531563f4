"""The paper's counting: every frequent pattern of S is a rule, with its confidence from S'."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from reactorml.errors import InputError
from reactorml.progress import track
from reactorml.rules.events.timeline import Timeline
from reactorml.rules.mining.occurrences import Itemsets
from reactorml.rules.mining.outcomes import HIT, MISS
from reactorml.rules.mining.rule import MiningSettings, Rule
from reactorml.rules.mining.segmentation import assign, segment
from reactorml.rules.patterns.prefixspan import (
    MAX_PATTERNS,
    PatternSettings,
    TooManyPatterns,
    frequent_patterns,
)
from reactorml.rules.patterns.support import supports_in

ADVICE = (
    "Use method=default, which leaves out redundant rules; or raise min_support, lower max_length "
    "or max_gap, name fewer controls, or raise max_rules."
)


def paper_rules(
    timeline: Timeline, settings: MiningSettings, jobs: int | None = None
) -> list[Rule]:
    """Every rule that reaches `min_support` and `min_confidence`, event by event.

    The event is left out of the sequences, so each pattern is already an antecedent of actions
    alone: what the paper's filter keeps.
    """
    limit = max(MAX_PATTERNS, settings.max_rules)
    search = PatternSettings(min_support=settings.min_support, max_patterns=limit, jobs=jobs)
    counted, gap = [], settings.gap(timeline.step)
    for target in track(timeline.targets, "Counting rules", len(timeline.targets)):
        ended, others = segment(timeline, target, gap, settings.max_length)
        try:
            patterns = frequent_patterns(ended, search)
        except TooManyPatterns as error:
            raise InputError(
                f"method=paper stopped at {target.name}: over {limit:,} sequences of actions "
                f"precede it at least {settings.min_support} times. {ADVICE}"
            ) from error
        occurrences = patterns.supports + supports_in(patterns, others)
        confident = patterns.supports / occurrences >= settings.least_confidence
        counted.append((target.name, replace(patterns, listed=confident), occurrences[confident]))
        if (total := sum(len(totals) for *_, totals in counted)) > settings.max_rules:
            raise InputError(
                f"method=paper stopped at {target.name} with {total:,} rules, above "
                f"max_rules={settings.max_rules}. {ADVICE}"
            )
    return [
        Rule(
            antecedent=[sorted(timeline.actions[code] for code in itemset) for itemset in pattern],
            event=event,
            support=support,
            occurrences=total,
            confidence=support / total,
            window=gap,
        )
        for event, patterns, totals in counted
        for (pattern, support), total in zip(patterns, totals.tolist(), strict=True)
    ]


def paper_occurrences(
    timeline: Timeline, rules: list[Rule], settings: MiningSettings
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
    """For each rule, the start, time, outcome and lag of what the paper counts.

    That is the last occurrence in each sequence: a hit in S, and a miss in S'.
    """
    itemsets, cut = Itemsets(timeline, settings), {}
    for target in timeline.targets:
        owners, in_s = assign(timeline, target, settings.gap(timeline.step), settings.max_length)
        cut[target.name] = itemsets.within(owners), owners, in_s, np.append(target.times, np.inf)
    for rule in rules:
        within, owners, in_s, events = cut[rule.event]
        start, time = within.occurrences(rule.itemsets)
        places = np.searchsorted(itemsets.times, time)
        last = np.diff(owners[places], append=np.inf) > 0
        start, time = start[last], time[last]
        lag = events[np.searchsorted(events, time)] - time
        yield start, time, np.where(in_s[places[last]], HIT, MISS), lag
