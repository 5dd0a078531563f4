"""The default counting against slow loops, planted rules and independent streams."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import binom

from reactorml.errors import InputError
from reactorml.rules.attribution.ranking import mine
from reactorml.rules.events.timeline import Target, Timeline
from reactorml.rules.mining import search, significance
from reactorml.rules.mining.evidence import Counter, wilson_interval
from reactorml.rules.mining.occurrences import Itemsets
from reactorml.rules.mining.outcomes import HIT, MISS, OUTCOMES, base_rate, outcomes
from reactorml.rules.mining.rule import MiningSettings
from reactorml.rules.mining.search import strength
from reactorml.rules.mining.shifts import Blocks


def timeline(actions, events, length, max_lag=100.0):
    """From times by name. Each event's state returns at once, so it is always possible."""
    names, whole = sorted(actions), np.array([[0.0, length]])
    pairs = sorted({(float(t), code) for code, name in enumerate(names) for t in actions[name]})
    times, codes = np.reshape(pairs, (-1, 2)).T
    targets = [
        Target(n, np.unique(t).astype(float), whole, whole, max_lag) for n, t in events.items()
    ]
    return Timeline(["1"], whole, 1.0, names, times, codes.astype(int), targets)


def independent_log(seed, busy):
    """Four controls and three events. If `busy`, all are 10 times likelier in shared phases."""
    random, length = np.random.default_rng(seed), 6000
    rate = np.full(length, 0.008)
    if busy:
        spells = random.uniform(150, 900, 40).astype(int)
        rate = np.repeat(np.resize([0.003, 0.03], 40), spells)[:length]
    streams = [np.flatnonzero(random.random(length) < rate) for _ in range(7)]
    actions, events = zip("abcd", streams, strict=False), zip("xyz", streams[4:], strict=True)
    return timeline(dict(actions), dict(events), length)


def test_outcomes_and_base_rate_equal_a_loop_over_samples():
    random = np.random.default_rng(0)
    state = np.repeat(np.resize([0.0, 1.0], 40), random.integers(1, 15, 40))
    state[90:110] = np.nan
    samples, window = np.arange(len(state), dtype=float), 5
    events = samples[1:][np.diff(state) == 1]

    def spans(mask):
        return np.flatnonzero(np.diff(np.r_[0, mask, 0])).reshape(-1, 2) - [0.0, 1.0]

    possible = spans(state == 0)
    possible[:, 1] += np.isin(possible[:, 1] + 1, events)
    target = Target("e", events, spans(np.isfinite(state)), possible, 100)

    def slow(now):
        for time in range(now, now + window + 1):
            if time >= len(state) or np.isnan(state[time]):
                return "unobserved"
            if time in events:
                return "hit"
        return "miss" if (state[now : now + window + 1] == 0).any() else "impossible"

    expected = [slow(now) for now in range(len(state))]
    found = outcomes(target, samples, window)[0]
    assert OUTCOMES[found].tolist() == expected
    assert len(set(expected)) == 4
    share = np.sum(found == HIT) / np.sum(found <= MISS)
    assert base_rate(target, window, 1.0) == pytest.approx(share)

    log = timeline({"a": samples}, {}, samples[-1])
    blocks = Blocks(log, Itemsets(log, MiningSettings()), window)
    np.testing.assert_array_equal(blocks.outcomes(target)[0], found)


@pytest.mark.parametrize("seed", range(5))
def test_occurrences_equal_a_loop(seed):
    random = np.random.default_rng(seed)
    actions = {name: set(random.integers(0, 300, 50).tolist()) for name in "abc"}
    itemsets = Itemsets(timeline(actions, {}, 300), MiningSettings(max_gap=6, max_length=5))
    times = sorted(set().union(*actions.values()))
    for antecedent in [
        (("a",),),
        (("a",), ("a",), ("b",)),
        (("a", "b"), ("c",)),
        (("c",), ("a", "b")),
    ]:
        expected = []
        for last, time in enumerate(times):
            wanted = list(antecedent)
            for back in range(last, max(last - 5, -1), -1):
                if back < last and (
                    times[back + 1] - times[back] > 6 or len(wanted) == len(antecedent)
                ):
                    break
                if wanted and all(times[back] in actions[name] for name in wanted[-1]):
                    wanted.pop()
            expected += [] if wanted else [time]
        assert itemsets.occurrences(antecedent)[1].tolist() == expected


def test_the_interval_and_the_strength_equal_references():
    assert wilson_interval(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)  # Newcombe 1998
    ratio = binom.logpmf(7, 10, 0.7) - binom.logpmf(7, 10, 0.2)
    assert strength(np.ones(10), np.full(10, 0.2), 7.0) == pytest.approx(ratio, abs=1e-4)
    chance = np.linspace(0.05, 0.6, 10)
    best = minimize_scalar(lambda t: np.log1p(chance * np.expm1(t)).sum() - 7 * t)
    assert strength(np.ones(10), chance, 7.0) == pytest.approx(-best.fun, abs=1e-4)


def planted():
    """`close` brings `peak` after four `pull`s, and seldom after one; `a & b` brings `trip`."""
    random = np.random.default_rng(0)
    close = 1000 * np.arange(1, 41)
    brisk = np.arange(40) % 5 < 3
    pulls = [
        t - 10 * k
        for t, quick in zip(close, brisk, strict=True)
        for k in range(1, 5 if quick else 2)
    ]
    pulls += [t + lag for t in close for lag in (200, 210, 220)]
    both = close[:20] + 400
    actions = {"close": close, "pull": pulls, "idle": random.integers(0, 41000, 300)}
    actions |= {"a": [*both, *(close + 600)], "b": [*both, *(close + 800)]}
    peaks = close[brisk | (np.arange(40) % 20 == 4)] + 4
    return timeline(
        actions, {"peak": peaks, "trip": both, "noise": random.integers(0, 41000, 99)}, 41000
    )


def test_planted_rules_are_found_with_their_evidence_and_nothing_idle():
    rules = {(r.itemsets, r.event): r for r in mine(planted(), MiningSettings()) if r.significant}
    short = rules[(("close",),), "peak"]
    assert (short.support, short.occurrences, short.window, short.median_lag) == (26, 40, 5, 4)
    assert short.lift == pytest.approx(0.65 / (26 * 6 / 40996), rel=0.01)
    longer = rules[(("pull",), ("pull",), ("close",)), "peak"]
    assert (longer.support, longer.confidence, longer.parent) == (24, 1, "close")
    assert rules[(("a", "b"),), "trip"].zero_lag
    assert not any(("idle",) in itemsets or event == "noise" for itemsets, event in rules)


def test_workers_change_nothing_and_the_limit_is_stated():
    assert mine(planted(), MiningSettings(), jobs=1) == mine(planted(), MiningSettings(), jobs=2)
    with pytest.raises(InputError, match="More than 2 rules"):
        mine(planted(), MiningSettings(max_rules=2))


def test_independent_streams_seldom_give_a_significant_rule():
    settings = MiningSettings(permutations=39)
    logs = (independent_log(seed, busy=seed % 2) for seed in range(500))
    alarms = sum(any(rule.significant for rule in mine(log, settings, jobs=1)) for log in logs)
    assert alarms <= 35


@pytest.mark.parametrize("log", [planted, lambda: independent_log(0, True)])
def test_skipping_what_cannot_win_changes_no_record(monkeypatch, log):
    compared = []

    def both_ways(*arguments):
        *common, records, listing = arguments
        exhaustive = records.copy()
        search.search(*common, exhaustive, True)
        found = search.search(*common, records, listing)
        compared.append(np.allclose(records, exhaustive))
        return found

    monkeypatch.setattr(significance, "search", both_ways)
    timeline, settings = log(), MiningSettings(permutations=99, min_confidence=0.2)
    significance.find_candidates(timeline, Itemsets(timeline, settings), settings, 0, 1)
    assert len(compared) > 10
    assert all(compared)


def test_the_compiled_search_equals_the_interpreted_one(monkeypatch):
    logs = [planted(), independent_log(0, True)]
    settings = MiningSettings(permutations=4, alpha=0.2)

    def candidates():
        return [
            significance.find_candidates(log, Itemsets(log, settings), settings, 0, 1)
            for log in logs
        ]

    compiled = candidates()
    for name, function in vars(search).copy().items():
        if hasattr(function, "py_func"):
            monkeypatch.setattr(search, name, function.py_func)
    monkeypatch.setattr(significance, "search", search.search)
    assert any(len(found.antecedent) > 1 for found in compiled[0])
    assert candidates() == compiled


def test_a_return_that_comes_anyway_is_no_rule():
    starts = 300 * np.arange(1, 201)
    log = timeline({"a": starts}, {}, 61000, max_lag=50)
    spells = np.column_stack([starts + 14.0, starts + 22.0])

    log = replace(log, targets=[Target("X:1->0", spells[:, 1], log.bounds, spells, 50)])
    assert 1 < Counter(log, MiningSettings()).count((("a",),), "X:1->0", 25).lift < 1.5
    assert mine(log, MiningSettings()) == []


def test_a_year_in_milliseconds_takes_about_a_byte_a_kept_tick():
    times = 6000.0 * np.arange(1, 5001)
    log = replace(timeline({"a": times}, {"e": times + 1.234}, 3.1e7), step=0.001)
    itemsets = Itemsets(log, MiningSettings())
    tracemalloc.start()
    outcome, chance = Blocks(log, itemsets, 2.0).outcomes(log.targets[0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * len(outcome)
    assert chance.max() == pytest.approx(1 / 6, rel=0.01)
