"""From a timeline to ranked rules, by either method."""

from collections import defaultdict

from reactorml.rules.events.timeline import Antecedent, Timeline, written
from reactorml.rules.mining.evidence import Counter, wilson_interval, windows
from reactorml.rules.mining.paper import paper_rules
from reactorml.rules.mining.rule import MiningSettings, Rule
from reactorml.rules.mining.significance import find_candidates

MIN_SCORE = 1.92
"""Below this likelihood ratio a rule is no better than any moment, even tested alone at 5%."""

STAND_IN = 0.9

MIN_LIFT_OF_RETURN = 1.5
"""A brief state or alarm returns to 0 whatever is done, so a rule must clearly hasten that."""


def mine(
    timeline: Timeline, settings: MiningSettings, seed: int = 0, jobs: int | None = None
) -> list[Rule]:
    """The rules that pass the thresholds: significant ones first, then by likelihood ratio."""
    counter = Counter(timeline, settings)
    listed = paper_rules(timeline, settings, jobs) if settings.method == "paper" else None
    rules = _non_redundant(_at_best_windows(counter, settings, seed, jobs), counter)
    if listed is not None:
        tested = {(rule.itemsets, rule.event): rule for rule in rules}
        rules = [_with_evidence(r, counter, tested.get((r.itemsets, r.event))) for r in listed]
    rules.sort(key=lambda rule: (*_rank(rule), rule.event, rule.itemsets))
    return _with_parents(rules)


def _rank(rule: Rule) -> tuple[bool, bool, float]:
    # At zero lag the event may as well have tripped the switch, so known forerunners come first.
    return not rule.significant, rule.zero_lag, -rule.score


def _at_best_windows(
    counter: Counter, settings: MiningSettings, seed: int, jobs: int | None
) -> list[Rule]:
    best: dict[tuple[Antecedent, str], Rule] = {}
    for found in find_candidates(counter.timeline, counter.itemsets, settings, seed, jobs):
        rule = counter.count(found.antecedent, found.event, found.window)
        rule.p_value, rule.significant = found.p_value, found.p_value <= settings.alpha
        rival = best.get((found.antecedent, found.event))
        if _passes(rule, settings) and (rival is None or _merit(rule) > _merit(rival)):
            best[found.antecedent, found.event] = rule
    return list(best.values())


def _merit(rule: Rule) -> tuple[bool, float]:
    # Every window was in the corrected search, so a rule may take any at which it is significant.
    return rule.significant, rule.score


def _passes(rule: Rule, settings: MiningSettings) -> bool:
    enough = rule.support >= settings.min_support and rule.confidence >= settings.min_confidence
    trivial = rule.event.endswith(":1->0") and (rule.lift or 0) < MIN_LIFT_OF_RETURN
    return enough and not trivial and (rule.significant or rule.score > MIN_SCORE)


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


def _with_evidence(rule: Rule, counter: Counter, tested: Rule | None) -> Rule:
    """The paper's support and confidence, beside the evidence from counting in time."""
    low, high = wilson_interval(rule.support, rule.occurrences)
    counts = rule.model_dump(include={"support", "occurrences", "confidence"})
    counts |= {"confidence_low": low, "confidence_high": high}
    if tested:
        counts |= {"p_value": tested.p_value, "significant": tested.significant}
    return counter.count(rule.itemsets, rule.event, rule.window).model_copy(update=counts)


def _with_parents(rules: list[Rule]) -> list[Rule]:
    """Give each rule the longest listed rule of its event that it ends with."""
    listed = defaultdict(set)
    for rule in rules:
        listed[rule.event].add(rule.itemsets)
    for rule in rules:
        itemsets = rule.itemsets
        endings = [itemsets[start:] for start in range(1, len(itemsets))]
        endings += [((name,),) for name in itemsets[-1]]
        parent = next((e for e in endings if e != itemsets and e in listed[rule.event]), None)
        rule.parent = written(parent) if parent else None
    return rules
