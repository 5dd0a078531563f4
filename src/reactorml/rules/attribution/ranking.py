"""From a timeline to ranked rules, by either method."""

from collections import defaultdict

import numpy as np

from reactorml.rules.attribution.verdicts import Attribution
from reactorml.rules.events.responses import Responses
from reactorml.rules.events.timeline import Antecedent, Target, Timeline, written
from reactorml.rules.mining.evidence import Counter, wilson_interval, windows
from reactorml.rules.mining.outcomes import HIT
from reactorml.rules.mining.paper import paper_occurrences, paper_rules
from reactorml.rules.mining.rule import MiningSettings, Rule
from reactorml.rules.mining.significance import find_candidates

MIN_SCORE = 1.92
"""Below this likelihood ratio a rule is no better than any moment, even tested alone at 5%."""

STAND_IN = 0.9

MIN_LIFT_OF_RETURN = 1.5
"""A brief state or alarm returns to 0 whatever is done, so a rule must clearly hasten that."""


MIN_ODDS_RATIO = 2.0
"""In a long log even a slight rise in risk is significant, and of no use."""


def mine(
    timeline: Timeline,
    settings: MiningSettings,
    seed: int = 0,
    jobs: int | None = None,
    responses: Responses | None = None,
) -> list[Rule]:
    """The findings, likeliest causes first; then the explained rules; then the doubtful ones."""
    counter = Counter(timeline, settings)
    listed = paper_rules(timeline, settings, jobs) if settings.method == "paper" else None
    rules = _non_redundant(_at_best_windows(counter, settings, seed, jobs), counter)
    rules.sort(key=lambda rule: (*_rank(rule), rule.event, rule.itemsets))
    if listed is None:
        return _with_parents(_attributed(rules, counter, responses, settings.alpha))
    tested = {(rule.itemsets, rule.event): rule for rule in rules}
    rules = [
        _with_evidence(rule, counter, tested.get((rule.itemsets, rule.event)), *counted[1:])
        for rule, counted in zip(listed, paper_occurrences(timeline, listed, settings), strict=True)
    ]
    rules.sort(key=lambda rule: (*_rank(rule), rule.event, rule.itemsets))
    return _with_parents(rules)


def _rank(rule: Rule) -> tuple[bool, bool, float]:
    # At zero lag the event may as well have tripped the switch, so known forerunners come first.
    return not rule.significant, rule.zero_lag, -rule.score


def _attributed(
    rules: list[Rule], counter: Counter, responses: Responses | None, alpha: float
) -> list[Rule]:
    """The ranked `rules`, of which those that are explained keep one for each last action."""
    by_event = defaultdict(list)
    for rule in rules:
        if rule.significant:
            by_event[rule.event].append(rule)
    findings = [
        finding
        for own in by_event.values()
        for finding in Attribution(own, counter, responses, alpha).findings()
    ]
    findings.sort(key=lambda finding: (finding[0], -finding[1]))
    # What does not end a brief state is of no interest.
    rules = [rule for rule in rules if not counter.targets[rule.event].is_return]
    listed = {(rule.itemsets[-1], rule.event) for *_, rule in findings}
    explained = []
    for rule in sorted(rules, key=lambda rule: sum(map(len, rule.antecedent))):
        if rule.explained_by and (rule.itemsets[-1], rule.event) not in listed:
            listed.add((rule.itemsets[-1], rule.event))
            explained.append(rule)
    doubtful = [
        rule
        for rule in rules
        if not (rule.significant or rule.explained_by)
        and (rule.itemsets[-1], rule.event) not in listed
    ]
    return [*(rule for *_, rule in findings), *explained, *doubtful]


def _at_best_windows(
    counter: Counter, settings: MiningSettings, seed: int, jobs: int | None
) -> list[Rule]:
    best: dict[tuple[Antecedent, str], Rule] = {}
    for found in find_candidates(counter.timeline, counter.itemsets, settings, seed, jobs):
        target = counter.targets[found.event]
        if any(name in target.own for itemset in found.antecedent for name in itemset):
            continue
        # No confidence is high enough where the state nearly always ends anyway.
        base = counter.base_rate(found.event, found.window)
        if target.is_return and MIN_LIFT_OF_RETURN * base > 1:
            continue
        rule = counter.count(found.antecedent, found.event, found.window)
        rule.p_value, rule.significant = found.p_value, found.p_value <= settings.alpha
        rival = best.get((found.antecedent, found.event))
        if _passes(rule, target, settings) and (rival is None or _merit(rule) > _merit(rival)):
            best[found.antecedent, found.event] = rule
    return list(best.values())


def _merit(rule: Rule) -> tuple[bool, float]:
    # Every window was in the corrected search, so a rule may take any at which it is significant.
    return rule.significant, rule.score


def _passes(rule: Rule, target: Target, settings: MiningSettings) -> bool:
    confidence, base = rule.confidence, rule.base_rate or 0
    if rule.support < settings.min_support or confidence < settings.least_confidence:
        return False
    if target.is_return and confidence < MIN_LIFT_OF_RETURN * base:
        return False
    if rule.significant:
        return confidence * (1 - base) >= MIN_ODDS_RATIO * base * (1 - confidence)
    return confidence >= settings.doubtful_confidence and rule.score > MIN_SCORE


def _non_redundant(rules: list[Rule], counter: Counter) -> list[Rule]:
    """Drop a longer rule if one of its sub-rules is as sure and explains as much.

    The search has compared each rule with its own ending only. An earlier action may be the real
    forerunner, with the last one merely following it.
    """

    def is_outdone(rule: Rule) -> bool:
        lags = windows(counter.targets[rule.event], counter.timeline.step)
        for shorter in _without_one_action(rule.itemsets):
            for other in (counter.count(shorter, rule.event, window) for window in lags):
                if other.confidence >= rule.confidence and other.score >= rule.score:
                    return True
        return False

    return _without_stand_ins([rule for rule in rules if not is_outdone(rule)], counter)


def _without_stand_ins(rules: list[Rule], counter: Counter) -> list[Rule]:
    """Drop a rule that only picks out events which a shorter, stronger one already foretells.

    Eleven withdrawals of one group before another's may stand in for the second leaving its limit.
    A rule that refines a listed one stays: it says when that one is surer.
    """
    kept: dict[str, list[tuple[Rule, set[int]]]] = defaultdict(list)
    for rule in sorted(_with_parents(rules), key=_rank):
        own, size = counter.events_foretold(rule), sum(map(len, rule.antecedent))
        if rule.parent or not any(
            sum(map(len, other.antecedent)) < size and len(own & theirs) >= STAND_IN * len(own)
            for other, theirs in kept[rule.event]
        ):
            kept[rule.event].append((rule, own))
    return [rule for listed in kept.values() for rule, _ in listed]


def _without_one_action(antecedent: Antecedent) -> list[Antecedent]:
    """The distinct non-empty antecedents that lack one of its actions."""
    shorter = []
    for index, itemset in enumerate(antecedent):
        for name in itemset:
            rest = tuple(other for other in itemset if other != name)
            shorter.append(
                (*antecedent[:index], *([rest] if rest else []), *antecedent[index + 1 :])
            )
    return [one for one in dict.fromkeys(shorter) if one]


def _with_evidence(
    rule: Rule,
    counter: Counter,
    tested: Rule | None,
    times: np.ndarray,
    outcome: np.ndarray,
    lags: np.ndarray,
) -> Rule:
    """What the paper counts, at `times`, beside the lift and the test from counting in time."""
    low, high = wilson_interval(rule.support, rule.occurrences)
    lag = round(float(np.median(lags[outcome == HIT])), 6)
    batches = len(np.unique(counter.timeline.batch_of(times[outcome == HIT])))
    counts = rule.model_dump(
        include={"support", "occurrences", "confidence", "move_limit", "min_move"}
    )
    counts |= {"confidence_low": low, "confidence_high": high, "batches": batches}
    counts |= {"median_lag": lag, "zero_lag": lag == 0}
    if tested:
        counts |= {"p_value": tested.p_value, "significant": tested.significant}
    return counter.count(rule.itemsets, rule.event, rule.window).model_copy(update=counts)


def _with_parents(rules: list[Rule]) -> list[Rule]:
    """Give each rule the longest listed rule of its event that it ends with."""
    listed = defaultdict(set)
    for rule in rules:
        if not rule.explained_by:
            listed[rule.event].add(rule.itemsets)
    for rule in rules:
        itemsets = rule.itemsets
        endings = [itemsets[start:] for start in range(1, len(itemsets))]
        endings += [((name,),) for name in itemsets[-1]]
        parent = next((e for e in endings if e != itemsets and e in listed[rule.event]), None)
        rule.parent = written(parent) if parent else None
    return rules
