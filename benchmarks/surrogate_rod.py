"""Surrogates of the built-in rod, by the size of the campaign, against the paper's method."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.harness import ROOT, median_seconds, table
from reactorml import propagate
from reactorml.priors import Priors
from reactorml.simulators.fuel_rod import OUTPUT, TRAINING_PRIORS, FuelRod
from reactorml.surrogate.model import Surrogate
from reactorml.surrogate.runs.table import Runs, prepare_runs
from reactorml.surrogate.study import StudySettings, run_study

FRESH_RUNS, FRESH_SEED = 10_000, 10**6
TIMED_ROWS = 1_000_000
# Runs: campaigns, and the paper's error on OFFBEAT in K.
SIZES = {100: (10, 30.3), 1000: (10, 3.14), 10_000: (3, 1.43)}
PRIORS = ROOT / "projects" / "ifa432" / "propagation-priors.yaml"


def run(folder: Path) -> str:
    rod, rows = FuelRod(), []
    fresh = _campaign(rod, FRESH_RUNS, FRESH_SEED)
    cases = pd.DataFrame(np.resize(fresh.x, (TIMED_ROWS, len(rod.inputs))), columns=rod.inputs)
    for size, (campaigns, offbeat) in SIZES.items():
        seeds = range(harness.repeats(campaigns))
        trained = [_train(_campaign(rod, size, seed), seed) for seed in seeds]
        errors = np.abs([[model.means(fresh.x) - fresh.y for model in both] for both in trained])
        mae, largest = errors.mean(axis=(0, 2, 3)), errors.max(axis=(2, 3)).mean(axis=0)
        cells = [f"{a:.3g} ({b:.3g})" for a, b in zip(mae, largest, strict=True)]
        default = min((both[0] for both in trained), key=lambda model: _rate(model, cases))
        speed = f"{_rate(default, cases):,.0f}", f"{_propagating(default):.2g}"
        rows.append([f"{size:,}", str(len(seeds)), *cells, f"{offbeat}", *speed])
        print(*rows[-1], sep=" | ", file=sys.stderr)

    header = "Runs", "Campaigns", "Default", "`method=paper`", "Paper, on OFFBEAT"
    return f"""## Surrogates of the fuel rod

The errors are the mean (and the largest) of the centre temperature in K, on {FRESH_RUNS:,} fresh
simulated runs. Both methods are fitted to the same 70% of each random campaign. The paper's own
figure is for another simulator.

{table((*header, "Rows a second", "`propagate` (s)"), rows)}

The speeds are those of the slowest default model, with intervals and domain. The same `propagate`
takes {_propagating(rod):.2g} s through the rod itself.
"""


def _campaign(rod: FuelRod, size: int, seed: int) -> Runs:
    cases = pd.DataFrame(rod.cases(Priors(TRAINING_PRIORS).sample(size, "random", seed)))
    cases.columns = rod.inputs
    cases[OUTPUT] = rod.means(cases.to_numpy())[:, 0]
    return prepare_runs(cases, StudySettings(inputs=rod.inputs, outputs=[OUTPUT]))


def _train(runs: Runs, seed: int) -> list[Surrogate]:
    """The default model, and the paper's."""
    return [
        run_study(runs, StudySettings(outputs=[OUTPUT], refit=False, **options), seed, None).model
        for options in ({"test": 0.3}, {"method": "paper"})
    ]


def _rate(model: Surrogate, cases: pd.DataFrame) -> float:
    return len(cases) / median_seconds(lambda: model.predict(cases))


def _propagating(model: Surrogate | FuelRod) -> float:
    return median_seconds(lambda: propagate(model, PRIORS))
