"""Whether the rules name the planted cause, stay quiet without one, and warn in time."""

import logging
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import repeats, table
from reactorml.api.rules.watching import watch_rules
from reactorml.errors import InputError
from reactorml.rules.estimator import RuleMiner
from reactorml.rules.events.timeline import written
from reactorml.rules.log.building import build_log
from reactorml.rules.study import StudySettings, run_study
from reactorml.simulators.plants import KINDS, simulate_plant
from reactorml.simulators.startup.logs import STARTUP_STATES, StartupSettings, simulate_startups

# The tests use the seeds below this one.
FIRST_SEED = 1000
PAPER = {"method": "paper", "max_length": 6}
THRESHOLDS = (3, 5, 7, 9, 11), (0.6, 0.7, 0.8, 0.9, 1.0)


def run(folder: Path) -> str:
    logging.disable(logging.WARNING)
    parts = ["## Rules against a known truth", causes(), chance(), startups(folder)]
    logging.disable(logging.NOTSET)
    return "\n\n".join(parts)


def causes() -> str:
    count = repeats(20)
    scores = {
        kind: np.mean([_judge(kind, FIRST_SEED + n) for n in range(count)], axis=0)
        for kind in KINDS
    }
    scores["all"] = np.mean(list(scores.values()), axis=0)
    rows = [
        [kind, f"{own[0]:.0%}", f"{own[1]:.2f}", f"{own[2]:.0%}", f"{own[3]:,.1f}"]
        for kind, own in scores.items()
    ]
    header = ["Plant", "Cause first", "Other significant rules", "Paper: first", "Paper: others"]
    return (
        f"Each row is {count} simulated plants of `simulators/plants.py`, mined with no setting "
        "but the event and, for the daily cycle, `max_gap: 24 h`. A rule names the cause if it "
        "ends in it, and any rule but the bare cause counts as another. The paper's counting "
        "has `max_length: 6`, and its first rule is the surest, then the most frequent.\n\n"
        + table(header, rows)
    )


def _judge(kind: str, seed: int) -> list[float]:
    plant, scores = simulate_plant(kind, seed), []
    # The paper has no test, so its run needs no more than the fewest shifts.
    for settings in ({}, PAPER | {"permutations": 19}):
        try:
            rules = RuleMiner(**plant.settings, **settings).fit(plant.table).model_.rules
        except InputError:  # the paper's list is too long
            rules = []
        rules = [r for r in rules if r.event == "Event:0->1" and (r.significant or settings)]
        if settings:
            rules.sort(key=lambda rule: (-rule.confidence, -rule.support))
        scores.append(bool(rules) and rules[0].antecedent[-1][0] in plant.causes)
        scores.append(sum(written(rule.itemsets) not in plant.causes for rule in rules))
    return scores


def chance() -> str:
    count = repeats(500)
    miner = RuleMiner(alarms=["alarm_1", "alarm_2"])
    wrong = sum(miner.fit(_unrelated(seed)).rules_["significant"].any() for seed in range(count))
    return (
        f"Of {count} logs in which three switches, a set-point and two alarms are unrelated, half "
        f"of them with shared busy phases, {wrong} give a significant rule at `alpha: 0.05`."
    )


def _unrelated(seed: int) -> pd.DataFrame:
    random, length = np.random.default_rng(seed), 6000
    rate = np.full(length, 0.008)
    if seed % 2:
        rate = np.repeat(np.resize([0.003, 0.03], 40), random.integers(150, 900, 40))[:length]
    moves = (random.random((6, length)) < rate).cumsum(axis=1)
    names = ["pump", "valve", "fan", "alarm_1", "alarm_2"]
    columns = dict(zip(names, moves % 2, strict=False))
    demand = random.uniform(0, 100, length).round(1)[moves[-1]]
    return pd.DataFrame({"time": np.arange(length), **columns, "demand": demand})


def startups(folder: Path) -> str:
    frames = list(simulate_startups(StartupSettings()))
    settings = StudySettings(time="time", batch="batch", states=STARTUP_STATES, refit=False)
    log = build_log({"log": pd.concat(frames)}, settings, analogs=settings.signals)
    ours = run_study(log, settings, 0, None)
    paper = run_study(log, settings.model_copy(update=PAPER), 0, None).held_out
    rows = []
    for events, ending in (("A state begins", "0->1"), ("It begins or ends", "")):
        own = _totals(ours.held_out, ending)
        totals = [_totals(_within(paper, *limits), ending) for limits in product(*THRESHOLDS)]
        strict = max((each for each in totals if each[1] <= own[1]), default=(0, 0, own[2]))
        for name, (foretold, false, count) in (
            ("Default", own),
            ("Paper", totals[0]),
            ("Paper, at no more false warnings", strict),
        ):
            rows.append([events, name, f"{foretold} of {count}", str(false)])
    return (
        "The next table is for the four held-out start-ups of the bundled project. To match the "
        "false warnings, the paper gets the `min_support` and `min_confidence` that do best "
        "there.\n\n"
        f"{table(['Event', 'Counting', 'Foretold', 'False warnings'], rows)}\n\n"
        f"{_watching(ours.model, frames[-1], folder)}"
    )


def _within(matches, support, confidence):
    rules = [
        rule.model_copy(
            update={"significant": rule.support >= support and rule.confidence >= confidence}
        )
        for rule in matches.rules
    ]
    return replace(matches, rules=rules)


def _totals(matches, ending):
    counts = matches.counts()
    total = counts[counts["event"].str.endswith(ending)].sum(numeric_only=True)
    return total["foretold"], total["warnings"] - total["borne_out"], total["events"]


def _watching(model, frame, folder):
    path, state, costs, sizes = folder / "live.csv", folder / "state.json", [], []
    frame[:0].to_csv(path, index=False)
    for start in range(0, len(frame) - 4000, 4000):
        for rows in (frame[start : start + 3999], frame[start + 3999 : start + 4000]):
            rows.to_csv(path, mode="a", header=False, index=False)
            before = time.process_time()
            list(watch_rules(model, path, state=state, once=True))
        costs.append(time.process_time() - before)
        sizes.append(state.stat().st_size / 1e6)
    return (
        f"With those rules, `watch` takes at most {max(costs):.2f} s of processor time to restart "
        f"and answer a row of {frame.shape[1]} columns. The rows that it keeps take "
        f"{sizes[0]:.1f} MB after 4,000 rows, and {sizes[-1]:.1f} MB after {4000 * len(sizes):,}."
    )
