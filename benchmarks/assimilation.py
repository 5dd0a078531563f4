"""Assimilation with a network surrogate: Bayesian Monte Carlo, and chains against emcee."""

import pickle
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import harness
from benchmarks.harness import table
from reactorml.priors import Priors
from reactorml.simulators.fuel.inputs import ASSIMILATION_PRIORS
from reactorml.uq.assimilation.calibration import AssimilationSettings, assimilate
from reactorml.uq.assimilation.experiments import read_experiments
from reactorml.uq.assimilation.likelihood import Problem
from reactorml.uq.assimilation.pilot import Pilot
from reactorml.uq.samplers.chains import diagnose

TRAINING_RUNS = 1000
SHARP_EXPERIMENTS, SHARP_ERROR = 50, 0.005
EFFECTIVE_SAMPLES = 10_000
WALKERS, EMCEE_SECONDS = 64, 60
TABLE_4 = {
    "outer_radius": [5.3405e-3, 5.264e-3],
    "gap_width": [0.114e-3, 0.1905e-3],
    "volume_power": [358e6, 368e6],
}
TABLE_4_TEMPERATURES, TABLE_4_ERROR = np.array([1388.4, 1569.6]), 0.05
SAMPLERS = {
    "default": "Default",
    "ensemble": "`--method ensemble`",
    "nuts": "`--method nuts`",
    "emcee": "emcee",
}


def run(folder: Path) -> str:
    _prepare(folder)
    million, _ = _measure(folder, "bmc", 10**6)
    _, large = _measure(folder, "bmc", 10**7)
    rows, rates = [], {}
    answers = {sampler: _measure(folder, sampler, EFFECTIVE_SAMPLES) for sampler in SAMPLERS}
    reference = answers["nuts"][0]
    for sampler, (answer, usage) in answers.items():
        rates[sampler] = answer["effective"] / usage.seconds
        apart = np.max(np.abs(answer["mean"] - reference["mean"]) / reference["std"])
        figures = f"{answer['effective']:,.0f}", f"{usage.seconds:.1f}", f"{rates[sampler]:,.0f}"
        rows.append([SAMPLERS[sampler], *figures, f"{answer['r_hat']:.3f}", f"{apart:.3f}"])

    ratio = rates["default"] / rates["emcee"]
    seconds, megabytes = million["seconds"], large.megabytes
    header = "Sampler", "Effective samples", "Seconds", "A second", "R-hat", "Means off NUTS's"
    return f"""## Assimilation

The model is a network surrogate of {TRAINING_RUNS:,} runs of the built-in rod. For the fuel paper's
two rods, Bayesian Monte Carlo takes {seconds:.1f} s for a million samples, and {megabytes:.0f} MB
for ten million.

A sharper case has {SHARP_EXPERIMENTS} simulated experiments with errors of {SHARP_ERROR:.1%}. Each
sampler is asked for {EFFECTIVE_SAMPLES:,} effective samples of the worst parameter, and is timed as
a whole process. The default draws them {ratio:.1f} times as fast as emcee.

{table(header, rows)}

The last column is in posterior standard deviations. emcee {harness.release("emcee")} runs {WALKERS}
vectorised walkers with differential-evolution moves on the same likelihood, for {EMCEE_SECONDS} s,
and gets its best burn-in.
"""


def _prepare(folder: Path) -> None:
    """Save the surrogate and both tables of measurements."""
    # Imported here, because the timed processes import this module.
    from benchmarks.surrogate_rod import _campaign
    from reactorml.simulators.fuel_rod import OUTPUT, FuelRod
    from reactorml.surrogate.study import StudySettings, run_study

    rod = FuelRod()
    settings = StudySettings(outputs=[OUTPUT], candidates=["network"])
    model = run_study(_campaign(rod, TRAINING_RUNS, 0), settings, 0, None).model
    rods = pd.DataFrame(TABLE_4)
    rods[OUTPUT], rods[f"{OUTPUT}_std"] = TABLE_4_TEMPERATURES, TABLE_4_ERROR * TABLE_4_TEMPERATURES

    rng = np.random.default_rng(0)
    sharp = pd.DataFrame(
        {
            "volume_power": rng.uniform(210e6, 390e6, SHARP_EXPERIMENTS),
            "gap_width": rng.uniform(0.09e-3, 0.29e-3, SHARP_EXPERIMENTS),
            "outer_radius": 5.264e-3,
        }
    )
    truth = Priors(ASSIMILATION_PRIORS).sample(1, "random", 1).iloc[0]
    exact = rod.means(sharp.assign(**truth)[rod.inputs].to_numpy())[:, 0]
    sharp[OUTPUT] = exact * (1 + SHARP_ERROR * rng.standard_normal(SHARP_EXPERIMENTS))
    sharp[f"{OUTPUT}_std"] = SHARP_ERROR * exact
    (folder / "case.pickle").write_bytes(pickle.dumps((model, rods, sharp)))


def _measure(folder: Path, sampler: str, count: int) -> tuple[dict, harness.Usage]:
    print(f"Timing {sampler}, {count:,}", file=sys.stderr)
    usage = harness.run_command([harness.PYTHON, "-m", __name__, sampler, count], folder)
    return pickle.loads((folder / "answer.pickle").read_bytes()), usage


def _solve(sampler: str, count: int) -> dict:
    """The timed process's work."""
    model, rods, sharp = pickle.loads(Path("case.pickle").read_bytes())
    priors = Priors(ASSIMILATION_PRIORS)
    experiments = read_experiments(rods if sampler == "bmc" else sharp, model)
    if sampler == "emcee":
        return _emcee(Problem(model, priors, experiments))
    size = {"samples" if sampler == "bmc" else "effective_samples": count}
    settings = AssimilationSettings(method=None if sampler == "default" else sampler, **size)
    start = time.perf_counter()
    posterior = assimilate(model, priors, experiments, settings)
    summary = posterior.summary.set_index("name").loc[posterior.parameters]
    return {
        "seconds": time.perf_counter() - start,
        "effective": posterior.diagnostics["effective_samples"],
        "r_hat": posterior.diagnostics.get("r_hat", np.nan),
        "mean": summary["mean"].to_numpy(),
        "std": summary["std"].to_numpy(),
    }


def _emcee(problem: Problem) -> dict:
    import emcee

    likelihood = Pilot(problem, surrogate_error=True, discrepancy=None).likelihood

    def log_density(g: np.ndarray) -> np.ndarray:
        return -0.5 * (np.sum(g**2, axis=1) + np.sum(likelihood.residuals(g) ** 2, axis=1))

    sampler = emcee.EnsembleSampler(
        WALKERS, problem.dimension, log_density, moves=emcee.moves.DEMove(), vectorize=True
    )
    start = emcee.State(
        np.random.default_rng(0).standard_normal((WALKERS, problem.dimension)),
        random_state=np.random.RandomState(0).get_state(),
    )
    steps, deadline = [], time.perf_counter() + EMCEE_SECONDS
    for state in sampler.sample(start, iterations=None, store=False):
        steps.append(state.coords.copy())
        if time.perf_counter() > deadline:
            break
    # Thinned far below its autocorrelation time, so that the diagnosis costs it little.
    draws = np.array(steps[::10])
    tails = [draws[len(draws) // part :] for part in (30, 10, 3)]
    r_hat, effective, kept = max(((*diagnose(t), t) for t in tails), key=lambda c: c[1].min())
    values = problem.priors.from_normal(kept.reshape(-1, problem.dimension))
    return {"effective": effective.min(), "r_hat": r_hat.max(), "mean": values.mean(axis=0)}


if __name__ == "__main__":
    Path("answer.pickle").write_bytes(pickle.dumps(_solve(sys.argv[1], int(sys.argv[2]))))
