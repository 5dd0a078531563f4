"""From a sampler's draws to the tables of a posterior."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from reactorml.uq.assimilation import significance
from reactorml.uq.assimilation.discrepancy import stated_discrepancy
from reactorml.uq.assimilation.likelihood import Likelihood, Problem
from reactorml.uq.assimilation.pilot import Pilot, beyond_chance, conflict_p_value
from reactorml.uq.assimilation.posterior import Posterior
from reactorml.uq.assimilation.validation import DRAWS, validate
from reactorml.uq.samplers.weighted import WeightedStream, resample

LIGHTEST_MODE = 0.001


@dataclass(frozen=True)
class Drawn:
    """A stream of rows as `Likelihood.describe` makes them.

    `modes` has the weight and the draws of g of each, if they were sampled one by one.
    """

    method: str
    stream: WeightedStream
    diagnostics: dict[str, float]
    modes: list[tuple[float, np.ndarray]] | None = None


def summarise(
    pilot: Pilot, drawn: Drawn, prior_rows: np.ndarray, stated: float | None, notes: list[str]
) -> Posterior:
    """`prior_rows` are like the stream's, and `stated` is the setting `discrepancy`."""
    problem, stream = pilot.likelihood.problem, drawn.stream
    names = [*problem.unknowns, *problem.experiments.predicted_labels]
    count, unknowns = len(names), len(problem.unknowns)
    weights, rows = stream.sample()
    rows, parameters = rows[:, :count], rows[:, : len(problem.parameters)]
    summary = _moments(problem, names, stream, weights, rows, prior_rows[:, unknowns:count])

    effective = min(drawn.diagnostics["effective_samples"], 1 / (weights @ weights))
    acting = significance.acting(problem, pilot.prior.x)
    informed = significance.informed(problem, summary, parameters, weights, effective)
    informed["informed"] &= acting
    linked = problem.priors.correlation[np.ix_(problem.free, problem.free)] != 0
    correlations = significance.correlations(parameters, weights, effective)
    correlations[~(np.outer(acting, acting) | linked)] = 0

    even = rows[resample(weights, DRAWS)]
    predicted = problem.at_measurements(even[:, unknowns:])
    before = problem.at_measurements(prior_rows[:, unknowns:count])
    validation = validate(pilot.likelihood, before, predicted)
    outside, strain = stream.mean[count:]
    conflict = conflict_p_value(strain, predicted.shape[1], problem.dimension)
    covered = validation["measured"].between(validation["lower"], validation["upper"])
    checks = {
        "failed_runs": stream.failed,
        "outside_domain": float(np.clip(outside, 0, 1)),
        "validation_coverage": float(covered.mean()),
        "validation_width": float((validation["upper"] - validation["lower"]).mean()),
    } | (pilot.checks if pilot.learned else pilot.checks | {"conflict_p_value": conflict})

    discrepancy = stated_discrepancy(problem, stated) if stated else None
    discrepancies = None
    if learned := pilot.learned:
        sizes = learned.errors.block_sizes(predicted - problem.experiments.measured)
        draws = even[:, : len(problem.parameters)]
        discrepancy = learned.learner.carried(learned.form, sizes, draws, predicted)
        discrepancies = _discrepancies(problem, sizes * np.sqrt(learned.errors.shape.diagonal()))
    return Posterior(
        method=drawn.method,
        parameters=problem.parameters,
        summary=summary,
        samples=pd.DataFrame(rows, columns=names).assign(weight=weights),
        prior_samples=pd.DataFrame(prior_rows[:, :count], columns=names),
        convergence=_convergence(names, stream),
        informed=informed,
        correlations=pd.DataFrame(correlations, problem.parameters, problem.parameters),
        validation=validation,
        misfits=_misfits(pilot.likelihood, stream.mean[unknowns:count]),
        modes=_modes(pilot, drawn, weights, parameters),
        discrepancy=discrepancy,
        discrepancies=discrepancies,
        diagnostics=drawn.diagnostics | checks,
        notes=notes,
    )


def _moments(
    problem: Problem,
    names: list[str],
    stream: WeightedStream,
    weights: np.ndarray,
    rows: np.ndarray,
    before: np.ndarray,
) -> pd.DataFrame:
    lower, upper = np.quantile(rows, [0.025, 0.975], axis=0, weights=weights, method="inverted_cdf")
    columns = {
        "name": names,
        "prior_mean": np.append(problem.prior_mean, before.mean(axis=0)),
        "prior_std": np.append(problem.prior_std, before.std(axis=0)),
        "mean": stream.mean[: len(names)],
        "std": stream.std[: len(names)],
    }
    return pd.DataFrame(columns).assign(lower=lower, upper=upper)


def _convergence(names: list[str], stream: WeightedStream) -> pd.DataFrame:
    count = len(names)
    history = [entry for entry in stream.history if entry[0] < stream.count]
    steps = [
        pd.DataFrame({"samples": seen, "name": names, "mean": mean[:count], "std": std[:count]})
        for seen, mean, std in [*history, (stream.count, stream.mean, stream.std)]
    ]
    return pd.concat(steps, ignore_index=True)


def _misfits(likelihood: Likelihood, means: np.ndarray) -> pd.DataFrame:
    """`beyond_chance` allows for the surrogate's error too, and `misfit` does not."""
    experiments = likelihood.problem.experiments
    predicted = likelihood.problem.at_measurements(means)[0]
    difference = predicted - experiments.measured
    columns = {
        "name": experiments.labels,
        "measured": experiments.measured,
        "std": experiments.std,
        "predicted": predicted,
        "misfit": difference / experiments.std,
        "beyond_chance": beyond_chance(
            difference / np.sqrt(likelihood.errors.covariance.diagonal())
        ),
    }
    return pd.DataFrame(columns).sort_values(
        ["beyond_chance", "misfit"], key=abs, ascending=False, ignore_index=True
    )


def _discrepancies(problem: Problem, stds: np.ndarray) -> pd.DataFrame:
    experiments = problem.experiments
    output = np.array(experiments.outputs)[np.nonzero(experiments.is_measured)[1]]
    squares = pd.DataFrame({"std": stds**2, "value": experiments.measured**2})
    typical = squares.groupby(output, sort=False).mean() ** 0.5
    share = typical["std"] / typical["value"].where(typical["value"] > 0)
    return typical[["std"]].assign(share=share).reset_index(names="output")


def _modes(
    pilot: Pilot, drawn: Drawn, weights: np.ndarray, parameters: np.ndarray
) -> pd.DataFrame | None:
    problem = pilot.likelihood.problem

    def values(g: np.ndarray) -> np.ndarray:
        return problem.priors.from_normal(g[:, : len(problem.priors.names)])[:, problem.free]

    if drawn.modes:
        rows = [[weight, *values(g).mean(axis=0)] for weight, g in drawn.modes]
    elif drawn.method == "bmc" and len(pilot.modes) > 1:
        scale = problem.prior_std[: len(problem.parameters)]
        centres = values(np.array([mode.g for mode in pilot.modes]))
        nearest = cdist(parameters / scale, centres / scale).argmin(axis=1)
        shares = (weights * (nearest == mode) for mode in np.unique(nearest))
        rows = [[own.sum(), *(own @ parameters / own.sum())] for own in shares if own.any()]
    else:
        return None
    table = pd.DataFrame(rows, columns=["weight", *problem.parameters])
    table = table[table["weight"] >= LIGHTEST_MODE].sort_values("weight", ascending=False)
    return table.reset_index(drop=True) if len(table) > 1 else None
