"""Surrogates of the built-in rod, by the size of the campaign, against the paper's method."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.harness import table, verdict
from reactorml.priors import Priors
from reactorml.simulators.fuel_rod import OUTPUT, TRAINING_PRIORS, FuelRod, RodSettings
from reactorml.surrogate.families.part import Part, blend
from reactorml.surrogate.runs.table import Runs, prepare_runs
from reactorml.surrogate.study import Study, StudySettings, run_study

FRESH_RUNS, FRESH_SEED = 10_000, 10**6
TIMED_ROWS = 200_000
# Runs: campaigns; then in K the paper's error on OFFBEAT, and the targets of default and network.
SIZES = {100: (10, 30.3, 7.5, None), 1000: (10, 3.14, 0.6, 1.2), 10_000: (3, 1.43, 0.35, 0.5)}
MODELS = ("Default", "Its network alone", "`method=paper`")


def run(folder: Path) -> str:
    rows, targets = [], []
    for relocation in ("continuous", "published"):
        rod = FuelRod(RodSettings(relocation=relocation))
        fresh = _campaign(rod, FRESH_RUNS, FRESH_SEED)
        for size, (campaigns, offbeat, *limits) in SIZES.items():
            campaigns = harness.repeats(campaigns) if relocation == "continuous" else 1
            trained = [_train(_campaign(rod, size, seed), seed) for seed in range(campaigns)]
            errors = np.abs(
                [[blend(parts, fresh.x) - fresh.y[:, 0] for parts in models] for models in trained]
            )
            mae, largest = errors.mean(axis=(0, 2)), errors.max(axis=2).mean(axis=0)
            cells = [f"{a:.3g} ({b:.3g})" for a, b in zip(mae, largest, strict=True)]
            rows.append([relocation, f"{size:,}", str(campaigns), *cells, f"{offbeat}"])
            print(*rows[-1], sep=" | ", file=sys.stderr)
            if relocation == "published":
                continue
            for model, error, limit in zip(MODELS, mae, limits, strict=False):
                if limit:
                    label = f"{model}, {size:,} runs"
                    targets.append((label, f"{error:.3g} K", f"{limit} K", error <= limit))
            ratio, label = mae[2] / mae[0], f"`method=paper` over default, {size:,} runs"
            targets.append((label, f"{ratio:.1f}", "2", ratio >= 2))
            default, network, _ = trained[0]

    x = np.resize(fresh.x, (TIMED_ROWS, fresh.x.shape[1]))
    default_rate, rate = _rows_a_second(default, x), _rows_a_second(network, x)
    targets.append(("The network, rows a second", f"{rate:,.0f}", "1,000,000", rate >= 1e6))
    header = "Relocation", "Runs", "Campaigns", *MODELS, "Paper, on OFFBEAT"
    judged = [(*cells, verdict(met)) for *cells, met in targets]
    return f"""## Surrogates of the fuel rod

Mean absolute error (and largest error) of the centre temperature in K, on {FRESH_RUNS:,} fresh
simulated runs, averaged over seeded campaigns:

{table(header, rows)}

{table(("Measure", "Result", "Target", "Verdict"), judged)}

Each campaign is a random sample of the paper's ranges. All three models are fitted to the same 70%
of it, with no refit; `method=paper` also uses another 15% to pick its topology. The last column is
the paper's own figure for another simulator, so the fair comparison is with `method=paper`.

The rate is that of the mean, without intervals, from the network ensemble of the largest campaign.
The whole default blend predicts {default_rate:,.0f} rows a second.
"""


def _campaign(rod: FuelRod, size: int, seed: int) -> Runs:
    cases = pd.DataFrame(rod.cases(Priors(TRAINING_PRIORS).sample(size, "random", seed)))
    cases.columns = rod.inputs
    cases[OUTPUT] = rod.means(cases.to_numpy())[:, 0]
    return prepare_runs(cases, StudySettings(inputs=rod.inputs, outputs=[OUTPUT]))


def _train(runs: Runs, seed: int) -> list[list[Part]]:
    """The parts of each of MODELS."""

    def study(**options: object) -> Study:
        return run_study(runs, StudySettings(outputs=[OUTPUT], refit=False, **options), seed, None)

    default = study(test=0.3).model.responses[0].parts
    network = [
        part.model_copy(update={"weight": 1.0})
        for part in default
        if part.member.family == "network"
    ]
    if not network:  # it lost its place in the blend
        network = study(test=0.3, candidates=["network"]).model.responses[0].parts
    return [default, network, study(method="paper").model.responses[0].parts]


def _rows_a_second(parts: list[Part], x: np.ndarray) -> float:
    start = time.perf_counter()
    blend(parts, x)
    return len(x) / (time.perf_counter() - start)
