"""Finding rules, and testing them against the best that the same search finds in shifted logs."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from operator import call

import numpy as np

from reactorml.errors import InputError
from reactorml.parallel import thread_pool, worker_count
from reactorml.progress import track
from reactorml.rules.events.timeline import Antecedent, Timeline
from reactorml.rules.mining.evidence import windows
from reactorml.rules.mining.occurrences import Itemsets
from reactorml.rules.mining.rule import MiningSettings
from reactorml.rules.mining.search import STEP_CODES, Actions, Thresholds, list_steps, search
from reactorml.rules.mining.shifts import Blocks

TIE = 1e-3
"""Strengths this close are equal: they are found by bisection."""


@dataclass(frozen=True)
class Candidate:
    """A rule at one window, with its p-value corrected for the whole search."""

    antecedent: Antecedent
    event: str
    window: float
    p_value: float


def find_candidates(
    timeline: Timeline, itemsets: Itemsets, settings: MiningSettings, seed: int, jobs: int | None
) -> list[Candidate]:
    """Every rule that the search reaches, at each window at which it passes the thresholds."""
    if not len(timeline.action_times):
        return []
    codes = timeline.action_codes.astype(np.int64)
    actions = Actions(
        *list_steps(codes, itemsets.starts, itemsets.horizon, len(timeline.actions)),
        itemsets.starts,
        itemsets.horizon,
        itemsets.of_action[itemsets.by_code],
        itemsets.code_starts,
    )
    thresholds = Thresholds(settings.min_support, float(settings.least_confidence))
    numbers = {name: number for number, name in enumerate(timeline.actions)}
    by_window = defaultdict(list)
    for target in timeline.targets:
        # Most alarms of a large journal come too seldom to have a rule.
        if len(target.times) >= settings.min_support:
            for window in windows(target, timeline.step):
                by_window[window].append(target)

    random, found = np.random.default_rng(seed), []
    records = np.zeros(settings.permutations)
    doubtful = settings.doubtful_confidence - 1e-9

    def p_value(strength: float) -> float:
        return (1 + int(np.sum(records >= strength - TIE))) / (1 + len(records))

    workers = min(worker_count(jobs), settings.permutations)
    with thread_pool(workers) as pool:
        for window in track(sorted(by_window), "Searching shifted logs", len(by_window)):
            blocks = Blocks(timeline, itemsets, window)
            shifts = blocks.shifts(settings.permutations, random)
            shares = list(
                zip(*(np.array_split(a, workers) for a in (shifts, records)), strict=True)
            )
            for target in by_window[window]:
                run = partial(search, actions, blocks.placement, *blocks.outcomes(target))
                barred = np.zeros(len(numbers), bool)
                barred[[numbers[name] for name in target.own if name in numbers]] = True
                listed = run(0 * shifts[:1], barred, thresholds, np.zeros(1), True)
                shifted = [partial(run, s, barred, thresholds, own, False) for s, own in shares]
                pool.map(call, shifted)  # each raises its own share of the records
                found += [
                    (_antecedent(path, timeline.actions), target.name, window, strength)
                    for path, strength, confidence in listed
                    # The records only rise, so what is not significant now will never be.
                    if confidence >= doubtful or p_value(strength) <= settings.alpha
                ]
                if len(found) > settings.max_rules:
                    raise InputError(
                        f"More than {settings.max_rules:,} rules pass the thresholds. Raise "
                        "min_support or min_confidence, name fewer states, or raise max_rules."
                    )
    return [Candidate(rule, event, window, p_value(s)) for rule, event, window, s in found]


def _antecedent(path: np.ndarray, names: list[str]) -> Antecedent:
    itemsets = [[names[path[0]]]]
    for code, repeats in (divmod(int(step), STEP_CODES) for step in path[1:]):
        if repeats:
            itemsets = [[names[code]]] * repeats + itemsets
        else:
            itemsets[-1].append(names[code])
    return tuple(tuple(sorted(itemset)) for itemset in itemsets)
