import itertools
from collections import defaultdict

import numpy as np
import pytest

from reactorml.errors import InputError
from reactorml.rules.patterns.prefixspan import PatternSettings, frequent_patterns
from reactorml.rules.patterns.sequences import Sequences
from reactorml.rules.patterns.support import supports_in


def subsequences(sequence, max_gap=None):
    """Every pattern in one sequence, by choosing itemsets and then a subset of each."""
    subsets = [
        [c for n in range(len(itemset)) for c in itertools.combinations(sorted(itemset), n + 1)]
        for itemset in sequence
    ]
    return {
        pattern
        for n in range(len(sequence))
        for places in itertools.combinations(range(len(sequence)), n + 1)
        if not max_gap or all(b - a <= max_gap for a, b in itertools.pairwise(places))
        for pattern in itertools.product(*(subsets[place] for place in places))
    }


def lies_within(short, long):
    rest = iter(long)
    return all(any(set(itemset) <= set(other) for other in rest) for itemset in short)


def brute_force(database, min_support, max_length=None, max_gap=None, closed=False):
    holders = defaultdict(set)
    for number, sequence in enumerate(database):
        for pattern in subsequences(sequence, max_gap):
            if not max_length or sum(map(len, pattern)) <= max_length:
                holders[pattern].add(number)
    frequent = {pattern: held for pattern, held in holders.items() if len(held) >= min_support}
    return {
        pattern: len(held)
        for pattern, held in frequent.items()
        if not closed
        or not any(
            others == held and longer != pattern and lies_within(pattern, longer)
            for longer, others in frequent.items()
        )
    }


def random_database(rng):
    labels = rng.choice(1000, rng.integers(3, 6), replace=False)
    widest = rng.integers(1, 4)
    return [
        [
            rng.choice(labels, rng.integers(1, widest + 1), replace=False).tolist()
            for _ in range(rng.integers(0, 8 - widest))
        ]
        for _ in range(rng.integers(1, 9))
    ]


def mine(database, **settings):
    return frequent_patterns(Sequences.of(database), PatternSettings(**settings))


@pytest.mark.parametrize("closed", [False, True])
@pytest.mark.parametrize(
    "limits",
    [{}, {"max_gap": 1}, {"max_gap": 2}, {"max_length": 3}, {"max_gap": 3, "max_length": 4}],
    ids=str,
)
def test_patterns_and_supports_equal_brute_force(limits, closed):
    rng = np.random.default_rng(0)
    for _ in range(100):
        database = random_database(rng)
        settings = {"min_support": int(rng.integers(1, 4)), "closed": closed, **limits}
        expected = brute_force(database, **settings)
        assert sorted(mine(database, **settings)) == sorted(expected.items()), database


def test_supports_in_another_database_equal_brute_force():
    rng = np.random.default_rng(1)
    for _ in range(100):
        database = random_database(rng)
        patterns, others = mine(database[:2], min_support=1), database[2:]
        expected = [sum(lies_within(pattern, s) for s in others) for pattern, _ in patterns]
        assert supports_in(patterns, Sequences.of(others)).tolist() == expected


def test_a_gap_is_measured_from_a_later_match_too():
    found = dict(mine([[[1], [3], [1], [2]], [[1], [2]]], min_support=2, max_gap=1))
    assert found[(1,), (2,)] == 2


def test_the_order_does_not_depend_on_the_threads():
    database = np.random.default_rng(2).integers(0, 40, (60, 12, 2)).tolist()
    alone = list(mine(database, min_support=4, jobs=1))
    assert len(alone) > 1000
    assert list(mine(database, min_support=4, jobs=5)) == alone


def test_the_limit_is_exact_and_never_truncates():
    database = [[[item] for item in range(10)]]
    assert len(mine(database, min_support=1, max_patterns=1023)) == 2**10 - 1
    with pytest.raises(InputError, match=r"passed 1,022 patterns.*--min-support"):
        mine(database, min_support=1, max_patterns=1022)


@pytest.mark.parametrize("shape", [(60, 1), (1, 60), (20, 3)])
def test_an_explosion_stops_and_closed_patterns_avoid_it(shape):
    sequence = np.arange(60).reshape(shape).tolist()
    with pytest.raises(InputError, match="--closed"):
        mine([sequence] * 3, min_support=3, max_patterns=10_000)
    closed = mine([sequence] * 3, min_support=3, max_patterns=10_000, closed=True)
    assert list(closed) == [(tuple(map(tuple, sequence)), 3)]
