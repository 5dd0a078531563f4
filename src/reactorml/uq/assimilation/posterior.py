"""What an assimilation found."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from reactorml.uq.assimilation.likelihood import Problem
from reactorml.uq.samplers.weighted import WeightedStream

INFORMED_STD_RATIO = 0.9
INFORMED_SHIFT = 0.5


@dataclass(frozen=True)
class Posterior:
    """Its quantities are the parameters, then `INPUT[experiment]`, then `OUTPUT[experiment]`.

    Attributes
    ----------
    summary : `name, prior_mean, prior_std, mean, std, lower, upper` (95%), a row a quantity.
    samples, prior_samples : a column a quantity; the former also has `weight`, summing to 1.
    convergence : `samples, name, mean, std`.
    diagnostics : `effective_samples`, `model_runs`, `failed_runs`; `outside_domain`, a share of
        the posterior; `conflict_p_value`; and for chains, `r_hat`.
    """

    method: str
    parameters: list[str]
    summary: pd.DataFrame
    samples: pd.DataFrame
    prior_samples: pd.DataFrame
    convergence: pd.DataFrame
    diagnostics: dict[str, float]
    notes: list[str]

    @property
    def correlations(self) -> pd.DataFrame:
        """Between the parameters."""
        values = self.samples[self.parameters].to_numpy()
        covariance = np.atleast_2d(np.cov(values.T, aweights=self.samples["weight"]))
        std = np.sqrt(covariance.diagonal())
        return pd.DataFrame(covariance / np.outer(std, std), self.parameters, self.parameters)

    @property
    def informed(self) -> pd.DataFrame:
        """Each parameter's `std_ratio` and `shift`, in true prior standard deviations."""
        rows = self.summary[: len(self.parameters)]
        ratio = rows["std"] / rows["prior_std"]
        shift = (rows["mean"] - rows["prior_mean"]) / rows["prior_std"]
        informed = (ratio < INFORMED_STD_RATIO) | (shift.abs() > INFORMED_SHIFT)
        return rows[["name"]].assign(std_ratio=ratio, shift=shift, informed=informed)


def summarise(
    method: str,
    problem: Problem,
    stream: WeightedStream,
    prior_rows: np.ndarray,
    diagnostics: dict[str, float],
    notes: list[str],
) -> Posterior:
    """From rows as `Likelihood.describe` makes them, of the posterior and of the prior."""
    names = [*problem.unknowns, *problem.experiments.predicted_labels]
    count, unknowns = len(names), len(problem.unknowns)
    weights, rows = stream.sample()
    rows, predicted = rows[:, :count], prior_rows[:, unknowns:count]
    lower, upper = np.quantile(rows, [0.025, 0.975], axis=0, weights=weights, method="inverted_cdf")
    summary = {
        "name": names,
        "prior_mean": np.append(problem.prior_mean, predicted.mean(axis=0)),
        "prior_std": np.append(problem.prior_std, predicted.std(axis=0)),
        "mean": stream.mean[:count],
        "std": stream.std[:count],
        "lower": lower,
        "upper": upper,
    }
    history = [entry for entry in stream.history if entry[0] < stream.count]
    convergence = [
        pd.DataFrame({"samples": seen, "name": names, "mean": mean[:count], "std": std[:count]})
        for seen, mean, std in [*history, (stream.count, stream.mean, stream.std)]
    ]
    # In a linear problem the least strain is chi-squared with a degree of freedom a measurement,
    # and the posterior's mean strain exceeds it by the dimension.
    outside, strain = stream.mean[count:]
    conflict = chdtrc(len(problem.experiments.measured), max(strain - problem.dimension, 0.0))
    checks = {"outside_domain": float(np.clip(outside, 0, 1)), "conflict_p_value": float(conflict)}
    return Posterior(
        method,
        problem.parameters,
        pd.DataFrame(summary),
        pd.DataFrame(rows, columns=names).assign(weight=weights),
        pd.DataFrame(prior_rows[:, :count], columns=names),
        pd.concat(convergence, ignore_index=True),
        diagnostics | checks,
        notes,
    )
