"""`surrogate campaign`: limit states with exact answers, the paper's Table 5, and a batch's time.

OpenTURNS runs in the peers' environment, so reactorml is imported where it is used.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import harness
from benchmarks.harness import PEER_PYTHON, ROOT, table

SEEDS, LIMIT_SEEDS, CLOSE = 10, 5, 0.05
BUDGETS = (20, 30, 40, 50, 60, 120, 240, 480)
OUR_BUDGETS, PEER_RUNS, PEER_FIRST = (20, 30, 40), 60, 12
PROJECT = ROOT / "projects" / "ifa432"


def four_branches(x: np.ndarray) -> np.ndarray:
    """Waarts's series system with k = 6, for x of shape (n, 2). It fails above 0."""
    along, across = (x[:, 0] + x[:, 1]) / 2**0.5, x[:, 0] - x[:, 1]
    return np.maximum(np.abs(along) - 3 - 0.1 * across**2, np.abs(across) - 6 / 2**0.5)


def run(folder: Path) -> str:
    return f"""## Campaigns

{_four_branch_section(folder)}

{_limit_state_section()}

{_rod_section()}
"""


def _four_branch_section(folder: Path) -> str:
    from scipy.special import ndtr

    exact = 1 - _normal_mean(lambda t: 1 - 2 * ndtr(-3 - 0.2 * t * t), 3)
    seeds = range(harness.repeats(SEEDS))
    ours = [
        [_exceedance(four_branches, 2, runs, seed)[0] for runs in OUR_BUDGETS] for seed in seeds
    ]
    peer = harness.time_contender(openturns, folder, PEER_PYTHON).answer
    contenders = {
        "`surrogate campaign`": ours,
        f"OpenTURNS {harness.release('openturns', PEER_PYTHON)}, AK-MCS": peer,
        "One Latin hypercube": [[_one_shot(runs, seed) for runs in BUDGETS] for seed in seeds],
    }
    rows = []
    for name, found in contenders.items():
        errors = np.abs(np.nan_to_num(found) / exact - 1).T
        cells = [f"{np.sum(own <= CLOSE)} ({np.median(own):.1%})" for own in errors]
        rows.append([name, *cells, *["-"] * (len(BUDGETS) - len(cells))])
    return f"""The four-branch series system fails with probability {exact:.4%}. For each number of
runs, a cell gives how many of {len(seeds)} seeds came within {CLOSE:.0%} of that, and the median
error. Ours is the figure in `exceedance.csv`, with its sampling error. The others' Matern 5/2
models are integrated on a grid, which has none. OpenTURNS starts from {PEER_FIRST} runs and adds
one at a time by the U function; we add two at a time. All first designs span 3.5 standard
deviations.

{table(["Runs", *map(str, BUDGETS)], rows)}"""


def _limit_state_section() -> str:
    from scipy.special import ndtr

    states: dict[str, tuple[int, int, Callable[..., np.ndarray], Callable[..., float]]] = {
        "Parabola": (2, 40, lambda a, b: a - 4.6 - 0.3 * b**2, lambda t: ndtr(-4.6 - 0.3 * t * t)),
        "Wave": (
            *(2, 40),
            lambda a, b: a - 4 - 0.7 * np.sin(2 * b),
            lambda t: ndtr(-4 - 0.7 * np.sin(2 * t)),
        ),
        "Product, two regions": (2, 40, lambda a, b: a * b - 9, lambda t: ndtr(-9 / abs(t))),
        "Two regions and a kink": (
            *(3, 60),
            lambda a, b, c: np.abs(a + b) / 2**0.5 - 4.8 + 0.05 * c**2,
            lambda t: 2 * ndtr(-4.8 + 0.05 * t * t),
        ),
        "Exponential": (
            *(10, 80),
            lambda last, *x: np.exp(0.1 * sum(x) - 0.03 * last**2) - np.exp(1.35),
            lambda t: ndtr(-4.5 - 0.1 * t * t),
        ),
    }
    seeds, rows = range(harness.repeats(LIMIT_SEEDS)), []
    for name, (inputs, budget, margin, given) in states.items():
        exact = _normal_mean(given, 9)
        value, lower, upper, runs = np.transpose(
            [_exceedance(lambda x, f=margin: f(*x.T), inputs, budget, seed) for seed in seeds]
        )
        held = f"{np.sum((lower <= exact) & (exact <= upper))} of {len(seeds)}"
        error, width = np.median(np.abs(value / exact - 1)), np.median((upper - lower) / exact)
        made = f"{np.median(runs):.0f} of {budget}"
        rows.append([name, str(inputs), f"{exact:.1e}", made, f"{error:.1%}", held, f"{width:.0%}"])
    header = ["Limit state", "Inputs", "Exact", "Runs", "Error", "Intervals that hold it", "Width"]
    return f"""Rarer events, with medians over {len(seeds)} seeds. The width of the 95% interval is
a share of the exact value.

{table(header, rows)}"""


def _rod_section() -> str:
    import pandas as pd

    import reactorml
    from reactorml.simulators.fuel_rod import OUTPUT, TRAINING_PRIORS, FuelRod

    rod = FuelRod()

    def code(**case: float) -> float:
        return rod.means(np.array([[case[name] for name in rod.inputs]]))[0, 0]

    priors, rods = PROJECT / "assimilation-priors.yaml", PROJECT / "measurements-exact-power.csv"
    published = pd.read_csv(PROJECT / "published-posteriors.csv", index_col=["source", "name"])
    paper = published.loc["Paper: OFFBEAT", "mean"].filter(regex=r"^[^\[]+$")
    results = [
        reactorml.campaign(code, priors, measurements=rods, runs=100, random_state=seed)
        for seed in range(harness.repeats(LIMIT_SEEDS))
    ]
    apart = max((r.summary.set_index("name")["mean"] - paper).abs().max() for r in results)
    made = sorted(len(result.runs) for result in results)

    runs = reactorml.Priors(TRAINING_PRIORS).sample(200, "lhs")
    model = reactorml.SurrogateRegressor(candidates=["gp"]).fit(runs, rod.predict(runs)[[OUTPUT]])
    aims: dict[str, tuple[Any, dict[str, Any]]] = {
        "accuracy": (TRAINING_PRIORS, {}),
        "a limit": (TRAINING_PRIORS, {"limits": {OUTPUT: 2700}}),
        "a posterior": (priors, {"measurements": rods}),
    }
    times = []
    for name, (own, aim) in aims.items():
        start = time.process_time()
        reactorml.suggest(model, own, size=10, **aim)
        times.append(f"{time.process_time() - start:.1f} s for {name}")
    return f"""Calibrating the fuel rod with a budget of 100 runs settles after {made[0]} to
{made[-1]}, over {len(results)} seeds. Every parameter's mean is then within {apart:.3f} of the fuel
paper's Table 5, whose surrogate took 1,000 runs.

Choosing 10 runs from 200 runs of 16 inputs takes, in processor time, {", ".join(times)}."""


def _normal_mean(function: Callable[[float], float], reach: float) -> float:
    """The integral of a function against the standard normal density, within `reach` of 0."""
    from scipy.integrate import quad
    from scipy.stats import norm

    return quad(lambda t: norm.pdf(t) * function(t), -reach, reach, epsabs=0, points=[0])[0]


def _standard_normals(count: int) -> dict[str, Any]:
    return {f"x{k}": {"distribution": "normal", "mean": 0, "std": 1} for k in range(count)}


def _exceedance(
    margin: Callable[[np.ndarray], np.ndarray], inputs: int, runs: int, seed: int
) -> list[float]:
    """A campaign's probability, its interval and how many runs it made."""
    import reactorml

    result = reactorml.campaign(
        lambda **case: margin(np.array([list(case.values())]))[0],
        _standard_normals(inputs),
        limits={"y": 0},
        runs=runs,
        batch=2,
        random_state=seed,
    )
    return [*result.summary.loc[0, ["probability", "lower", "upper"]], len(result.runs)]


def _one_shot(runs: int, seed: int) -> float:
    from reactorml.priors import Priors
    from reactorml.uq.campaign.aims import Exceedance
    from reactorml.uq.campaign.emulator import Emulator

    emulator = Emulator(["x0", "x1"], ["y"])
    aim = Exceedance(emulator, Priors(_standard_normals(2)), {"y": 0})
    x = aim.design(runs, np.random.default_rng(seed))
    emulator.learn(x, four_branches(x)[:, None])
    return _on_grid(emulator.means)


def _on_grid(margin: Callable[[np.ndarray], Any]) -> float:
    """The probability above 0, on a grid whose rows follow none of the system's edges."""
    step, turn = 0.05, np.array([[np.cos(0.3), np.sin(0.3)], [-np.sin(0.3), np.cos(0.3)]])
    x = np.mgrid[-5.5:5.5:step, -5.5:5.5:step].reshape(2, -1).T @ turn
    weights = np.exp(-np.sum(x**2, axis=1) / 2) * step**2 / (2 * np.pi)
    return float(weights @ (np.ravel(margin(x)) > 0))


def openturns(folder: Path) -> Callable[[], list[list[float]]]:
    import openturns as ot
    from openturns import experimental

    ot.Log.Show(ot.Log.NONE)
    function = ot.PythonFunction(2, 1, func_sample=lambda x: four_branches(np.array(x))[:, None])
    output = ot.CompositeRandomVector(function, ot.RandomVector(ot.Normal(2)))

    def fitter(x: Any) -> Any:
        basis = ot.ConstantBasisFactory(2).build()
        fitted = ot.GaussianProcessFitter(x, function(x), ot.MaternModel([1.0] * 2, 2.5), basis)
        fitted.run()
        return fitted

    def probability(x: Any, runs: int) -> float:
        regression = ot.GaussianProcessRegression(fitter(x[:runs]).getResult())
        regression.run()
        return _on_grid(regression.getResult().getMetaModel())

    def learn(seed: int) -> list[float]:
        ot.RandomGenerator.SetSeed(seed)
        box = ot.JointDistribution([ot.Uniform(-3.5, 3.5)] * 2)
        event = ot.ThresholdEvent(output, ot.Greater(), 0.0)
        sampler = ot.ProbabilitySimulationAlgorithm(event, ot.MonteCarloExperiment())
        sampler.setBlockSize(50_000)
        sampler.setMaximumOuterSampling(1)
        learner = experimental.ActiveLearningReliabilityAlgorithm(
            fitter(ot.LHSExperiment(box, PEER_FIRST).generate()),
            sampler,
            experimental.ActiveLearningUFunction(0.0, 2.0),
        )
        learner.setConvergenceCriterion(learner.ACTIVE_LEARNING)
        learner.setSimulationAlgorithmSeed(seed)
        learner.setMaximumIterations(PEER_RUNS - PEER_FIRST)
        learner.run()
        x = learner.getInputDoE()
        return list(map(partial(probability, x), (n for n in BUDGETS if n <= PEER_RUNS)))

    return lambda: [learn(seed) for seed in range(harness.repeats(SEEDS))]
