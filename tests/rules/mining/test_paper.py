import re
from pathlib import Path

import numpy as np
import pytest

from reactorml.errors import InputError
from reactorml.rules.events.timeline import Target, Timeline, written
from reactorml.rules.mining.paper import paper_rules
from reactorml.rules.mining.rule import MiningSettings
from reactorml.rules.mining.segmentation import segment

PAGE = Path(__file__).parents[3] / "docs" / "rule-counting.md"


def timeline_of(entries, bounds):
    """From (name, time) pairs, in which `peak` is the event."""
    names = sorted({name for name, _ in entries} - {"peak"})
    actions = sorted({(time, names.index(name)) for name, time in entries if name != "peak"})
    times, codes = np.array(actions, float).reshape(-1, 2).T
    peaks = np.unique([float(time) for name, time in entries if name == "peak"])
    bounds = np.array(bounds, float)
    target = Target("peak", peaks, bounds, bounds, 10.0)
    batches = [str(number) for number in range(len(bounds))]
    return Timeline(batches, bounds, 1.0, names, times, codes.astype(int), [target])


def segments(timeline, max_gap, max_length):
    """S and S' as written sequences."""
    return [
        [
            written(
                [timeline.actions[code] for code in part.labels[part.items[part.itemsets == n]]]
                for n in np.flatnonzero(part.owners == owner)
            )
            for owner in np.unique(part.owners)
        ]
        for part in segment(timeline, timeline.targets[0], max_gap, max_length)
    ]


def documented(heading):
    rows = PAGE.read_text().split(f"\n| {heading}")[1].split("\n\n")[0].splitlines()[2:]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in rows]


def test_the_documented_example():
    runs = documented("Run")
    entries = [(n, int(time)) for run in runs for n, time in re.findall(r"(\w+) (\d+)", run[0])]
    timeline = timeline_of(entries, [[0, 130]])
    assert segments(timeline, 10, 3) == [
        [sequence for run in runs for sequence in re.findall("`(.*?)`", run[column])]
        for column in (2, 3)
    ]

    settings = {"max_gap": 10, "max_length": 3, "min_support": 2}
    kept = paper_rules(timeline, MiningSettings(**settings, min_confidence=0.6))
    assert [(rule.event, rule.window) for rule in kept] == [("peak", 10)]
    assert sorted(documented("Antecedent")) == sorted(
        [
            f"`{written(rule.itemsets)}`",
            str(rule.support),
            str(rule.occurrences - rule.support),
            f"{rule.confidence:.2f}",
            "yes" if rule in kept else "no",
        ]
        for rule in paper_rules(timeline, MiningSettings(**settings, min_confidence=0))
    )


def one_pass(entries, max_gap, max_length):
    """Segment second by second, in batches of 40 s."""
    ended, others, run, last = [], [], [], 0
    for time in range(121):
        if time % 40 == 0 or time - last > max_gap:
            others += [run[n : n + max_length] for n in range(0, len(run), max_length)]
            run = []
        names = {name for name, at in entries if at == time}
        if names - {"peak"}:
            run, last = [*run, sorted(names - {"peak"})], time
        if "peak" in names and run:
            ended.append(run[-max_length:])
            rest, run = run[:-max_length], []
            others += [rest[n : n + max_length] for n in range(0, len(rest), max_length)]
    return [[written(sequence) for sequence in part] for part in (ended, others)]


def test_segmentation_equals_a_slow_pass():
    rng = np.random.default_rng(0)
    for size in range(150):
        names = rng.choice(["a", "b", "c", "peak"], size).tolist()
        entries = list(zip(names, rng.integers(0, 120, size).tolist(), strict=True))
        limits = rng.integers(1, 8, 2).tolist()
        timeline = timeline_of(entries, [[0, 39], [40, 79], [80, 119]])
        assert segments(timeline, *limits) == one_pass(entries, *limits)


def habit(length):
    """The same actions before each of three events."""
    names = [*(f"a{n}" for n in range(length)), "peak"]
    entries = [(name, start + n) for start in (0, 200, 400) for n, name in enumerate(names)]
    return timeline_of(entries, [[0, 500]])


def test_all_rules_are_listed_or_none():
    assert len(paper_rules(habit(6), MiningSettings(max_rules=63))) == 2**6 - 1
    with pytest.raises(InputError, match=r"63 rules, above max_rules=62.*method=default"):
        paper_rules(habit(6), MiningSettings(max_rules=62))


def test_a_billion_patterns_stop_with_advice():
    with pytest.raises(InputError, match=r"peak: over 2,000,000.*method=default"):
        paper_rules(habit(30), MiningSettings())


@pytest.mark.parametrize("entries", [[], [("peak", 1)], [("rod", 1)]])
def test_no_actions_or_no_events_give_no_rules(entries):
    assert paper_rules(timeline_of(entries, [[0, 9]]), MiningSettings(min_support=1)) == []
