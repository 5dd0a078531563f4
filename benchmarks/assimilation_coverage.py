"""How often credible intervals hold a truth that was drawn from the prior."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.assimilation import TABLE_4, TRAINING_RUNS
from benchmarks.harness import table
from benchmarks.surrogate_rod import _campaign
from reactorml.errors import InputError
from reactorml.parallel import run_all
from reactorml.priors import Priors
from reactorml.simulators.fuel_rod import ASSIMILATION_PRIORS, OUTPUT, FuelRod
from reactorml.surrogate.model import Surrogate
from reactorml.surrogate.study import StudySettings, run_study
from reactorml.uq.assimilation.calibration import AssimilationSettings, assimilate
from reactorml.uq.assimilation.experiments import read_experiments

TRUTHS = 200
ERRORS = {"70 K": 70.0, "2 K": 2.0}


def run(folder: Path) -> str:
    settings = StudySettings(outputs=[OUTPUT], candidates=["network"])
    model = run_study(_campaign(FuelRod(), TRAINING_RUNS, 0), settings, 0, None).model
    count, rows = harness.repeats(TRUTHS), []
    for label, error in ERRORS.items():
        held, methods = zip(
            *run_all([partial(_trial, model, error, seed) for seed in range(count)], None),
            strict=True,
        )
        share = pd.DataFrame(held).mean()
        pooled = f"{share.mean():.1%}"
        used = ", ".join(f"{name} {methods.count(name)}" for name in sorted(set(methods)))
        rows.append([label, used, pooled, f"{share.min():.1%}"])
    return f"""## Coverage of credible intervals

Each of {count} truths is drawn from the prior, run through the full rod model on the paper's two
rods, and measured with noise. It is then assimilated with a network surrogate of {TRAINING_RUNS:,}
runs. The table gives how many 95% intervals hold the truth. A refusal counts as a miss.

{table(("Measurement error", "Sampler", "Over all parameters", "Worst parameter"), rows)}
"""


def _trial(model: Surrogate, error: float, seed: int) -> tuple[pd.Series, str]:
    rod, priors = FuelRod(), Priors(ASSIMILATION_PRIORS)
    truth = priors.sample(1, "random", 1000 + seed).iloc[0]
    rods = pd.DataFrame(TABLE_4)
    exact = rod.means(pd.DataFrame({**truth, **TABLE_4})[rod.inputs].to_numpy())[:, 0]
    rods[OUTPUT], rods[f"{OUTPUT}_std"] = np.random.default_rng(seed).normal(exact, error), error
    settings = AssimilationSettings(samples=20_000)
    try:
        posterior = assimilate(model, priors, read_experiments(rods, model), settings, seed, 1)
    except InputError:
        return pd.Series(False, priors.names), "refused"
    found = posterior.summary.set_index("name").loc[posterior.parameters]
    return truth[posterior.parameters].between(found["lower"], found["upper"]), posterior.method
