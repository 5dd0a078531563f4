"""The registry's gate on data that grow: how often good and spoilt batches take the alias."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import table
from reactorml.cases import Cases, losses
from reactorml.flux import study as flux
from reactorml.flux.cases import FluxCases
from reactorml.flux.scans.preprocessing import prepare_profiles
from reactorml.rules import study as rules
from reactorml.rules.cases import RuleCases
from reactorml.rules.log.building import build_log
from reactorml.stored import ModelCard, Scorecard
from reactorml.surrogate import study as surrogate
from reactorml.surrogate.cases import SurrogateCases
from reactorml.surrogate.runs.table import prepare_runs
from reactorml.tracking.gate.comparison import pooled
from reactorml.tracking.gate.trial import Trial
from reactorml.tracking.gate.verdict import Verdict, judge

SEEDS = 20
type Spoil = Callable[[pd.DataFrame], pd.DataFrame]


@dataclass(frozen=True)
class Trained:
    cases: Cases
    model: Any
    card: ModelCard


@dataclass(frozen=True)
class Growth:
    """A kind of data: `draw(seed)` gives a first, a new and a fresh batch."""

    draw: Callable[[int], list[pd.DataFrame]]
    read: Callable[[pd.DataFrame], Cases]
    fit: Callable[[Any], tuple[Any, Scorecard]]
    spoils: dict[str, Spoil]

    def train(self, data: pd.DataFrame) -> Trained:
        cases = self.read(data)
        model, scores = self.fit(cases)
        card = ModelCard(**dict(scores), origin="simulated", settings={}, seed=0, data=[])
        return Trained(cases, model, card)

    def outcomes(self, seed: int) -> dict[str, tuple[Verdict, float]]:
        """By kind of new batch, the verdict, and the ratio of the two errors on fresh data."""
        first, new, fresh = self.draw(seed)
        champion, later = self.train(first), self.read(fresh)
        found = {}
        for name, spoil in ({"good": lambda batch: batch} | self.spoils).items():
            rival = self.train(pd.concat([first, spoil(new)], ignore_index=True))
            trial = Trial(champion.card, champion.model, rival.cases)
            after, before = (
                pooled(losses(later.score(one.model, later.sample())).values())
                for one in (rival, champion)
            )
            found[name] = judge(rival.card, champion.card, trial), after / before
        return found


def _runs(seed: int) -> list[pd.DataFrame]:
    """A smooth code, with noise for even seeds."""
    random = np.random.default_rng(seed)
    runs = pd.DataFrame(random.uniform(size=(620, 3)), columns=["a", "b", "c"])
    runs["T"] = 900 + 300 * runs.a * runs.b + 80 * np.sin(5 * runs.c + 2 * runs.a)
    runs["T"] += random.normal(0, 0 if seed % 2 else 2, len(runs))
    return [runs[:100], runs[100:120], runs[120:]]


def _fit_surrogate(cases: SurrogateCases) -> tuple[Any, Scorecard]:
    study = surrogate.run_study(cases.runs, RUN_SETTINGS, 0, 1)
    return study.model, cases.scorecard(study)


def _scans(seed: int) -> list[pd.DataFrame]:
    """Four wires a cycle, whose peak follows the bank."""
    random, height = np.random.default_rng(seed), np.linspace(0, 1, 24)
    cycles = []
    for number, bank in enumerate(random.uniform(50, 70, 25).round(1)):
        shape = 0.2 + np.exp(-(((height - 0.5 - (bank - 60) / 100) / 0.25) ** 2))
        wire = pd.DataFrame({"cycle": f"C{number:02}", "bank": bank, "z": 60 * height})
        wires = [wire.assign(assembly=a, counts=random.poisson(5e3 * shape)) for a in "ABCD"]
        cycles.append(pd.concat(wires, ignore_index=True))
    return [pd.concat(cycles[part]) for part in np.s_[:14, 14:17, 17:]]


def _fit_flux(cases: FluxCases) -> tuple[Any, Scorecard]:
    study = flux.run_study(cases.profiles, SCAN_SETTINGS, 0, 1)
    model = study.training.model
    return model, cases.scorecard(model, study.evaluation, cases.profiles.cycles)


def _log(seed: int) -> list[pd.DataFrame]:
    """Batches in which a pump's start makes the level peak, nine times in ten."""
    random, batches = np.random.default_rng(seed), []
    for number in range(18):
        pump, valve = np.zeros((2, 1500), int)
        level = random.normal(50, 0.3, 1500)
        for start in np.arange(20, 1400, 170) + random.integers(0, 80, 9):
            pump[start : start + 40] = valve[start + random.integers(50, 70) : start + 85] = 1
            level[start + 6 : start + 8] += 10 * (random.random() < 0.9)
        signals = {"Pump": pump, "Valve": valve, "Level": level}
        batches.append(pd.DataFrame({"batch": f"B{number:02}", "time": range(1500), **signals}))
    return [pd.concat(batches[part]) for part in np.s_[:8, 8:11, 11:]]


def _fit_rules(cases: RuleCases) -> tuple[Any, Scorecard]:
    study = rules.run_study(cases.log, LOG_SETTINGS, 0, 1)
    return study.model, cases.scorecard(study.model, study.mined, study.held_out, study.metrics())


def _changed(column: str, change: Callable[[pd.Series], Any], rows: int | None = None) -> Spoil:
    def spoil(batch: pd.DataFrame) -> pd.DataFrame:
        hit = np.arange(len(batch)) < (rows or len(batch))
        return batch.assign(**{column: np.where(hit, change(batch[column]), batch[column])})

    return spoil


RUN_SETTINGS = surrogate.StudySettings(outputs=["T"], candidates=["gp", "linear"])
SCAN_SETTINGS = flux.StudySettings(signal="corrected")
LOG_SETTINGS = rules.StudySettings(
    time="time", batch="batch", states=[{"signal": "Level", "method": "threshold", "percent": 1}]
)
GROWTHS = {
    "Table of runs": Growth(
        _runs,
        lambda runs: SurrogateCases(prepare_runs(runs, RUN_SETTINGS)),
        _fit_surrogate,
        {
            "in Celsius": _changed("T", lambda T: T - 273.15),
            "15 K high": _changed("T", lambda T: T + 15),
            "an input tenfold": _changed("a", lambda a: 10 * a),
            "one run tenfold": _changed("T", lambda T: 10 * T, rows=1),
        },
    ),
    "Scan history": Growth(
        _scans,
        lambda scans: FluxCases(prepare_profiles(scans, SCAN_SETTINGS)),
        _fit_flux,
        {
            "a cycle in mm": _changed("z", lambda z: 10 * z, rows=96),
            "upside down": _changed("z", lambda z: 60 - z),
            "bank 4 cm off": _changed("bank", lambda bank: bank + 4),
        },
    ),
    "Log": Growth(
        _log,
        lambda log: RuleCases(build_log({"log": log}, LOG_SETTINGS)),
        _fit_rules,
        {
            "a signal tenfold": _changed("Level", lambda level: 10 * level),
            "a switch inverted": _changed("Pump", lambda pump: 1 - pump),
            "a clock 60 s off": _changed("Level", lambda level: np.roll(level, 60)),
        },
    ),
}


def run(folder: Path) -> str:
    logging.disable(logging.WARNING)
    rows = []
    for name, growth in GROWTHS.items():
        found = [growth.outcomes(seed) for seed in range(SEEDS)]
        good = [one.pop("good")[0].promote for one in found]
        spoilt = [outcome for one in found for outcome in one.values()]
        harmful = [verdict.promote for verdict, ratio in spoilt if ratio >= 2]
        worst = max((ratio for verdict, ratio in spoilt if verdict.promote), default=np.nan)
        counts = (f"{sum(taken)} of {len(taken)}" for taken in (good, harmful))
        rows.append([name, *counts, f"{worst:.2f}" if np.isfinite(worst) else "none took it"])
    header = ["Data", "Good batches", "Batches that double the error", "Worst ratio let through"]
    return f"""## The registry's gate

For each of {SEEDS} seeds, a champion learns simulated data and a challenger learns a batch more.
That batch is good, or spoilt in one of several ways, such as another unit or a shifted clock. The
table counts the challengers that take the alias. The ratio is the challenger's error on fresh data
over the champion's.

{table(header, rows)}
"""
