"""The paper's counting: every frequent pattern of S is a rule, with its confidence from S'."""

from dataclasses import replace

from reactorml.errors import InputError
from reactorml.progress import track
from reactorml.rules.events.timeline import Timeline
from reactorml.rules.mining.rule import MiningSettings, Rule
from reactorml.rules.mining.segmentation import segment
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
    counted = []
    for target in track(timeline.targets, "Counting rules", len(timeline.targets)):
        ended, others = segment(timeline, target, settings.max_gap, settings.max_length)
        try:
            patterns = frequent_patterns(ended, search)
        except TooManyPatterns as error:
            raise InputError(
                f"method=paper stopped at {target.name}: over {limit:,} sequences of actions "
                f"precede it at least {settings.min_support} times. {ADVICE}"
            ) from error
        occurrences = patterns.supports + supports_in(patterns, others)
        confident = patterns.supports / occurrences >= settings.min_confidence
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
            window=settings.max_gap,
        )
        for event, patterns, totals in counted
        for (pattern, support), total in zip(patterns, totals.tolist(), strict=True)
    ]
