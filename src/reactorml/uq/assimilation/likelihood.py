"""From independent standard normals to parameters, predictions and misfits.

The errors of the measured values are jointly normal. Their covariance is the measurements' own,
plus the surrogate's error and any model discrepancy. Those two are functions of the inputs, so
they are correlated between nearby experiments, and repeating one does not average them away.
"""

import logging
from collections.abc import Callable
from types import ModuleType
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular
from scipy.spatial.distance import cdist
from scipy.special import ndtr, ndtri

from reactorml.errors import InputError
from reactorml.networks.forward import Array
from reactorml.priors import Priors
from reactorml.uq.assimilation.experiments import Experiments
from reactorml.uq.model.forward import ForwardModel
from reactorml.uq.model.inputs import assemble_inputs, model_names

logger = logging.getLogger(__name__)

CORRELATION_LENGTH = 0.5
"""In spans of the inputs. The kernel is exponential, which allows for error on all finer scales."""

BEST_FITTING_SHARE = 0.05


class Cases(NamedTuple):
    """The model at n points.

    Attributes
    ----------
    unknowns : shape (n, d)
    x, means : shapes (n * n_experiments, n_inputs) and (n * n_experiments, n_outputs)
    """

    unknowns: Array
    x: Array
    means: Array


class Problem:
    """A model, its priors and its experiments.

    The d unknowns are the uncertain parameters, then each uncertain input of each experiment.

    Attributes
    ----------
    parameters, unknowns : their names.
    prior_mean, prior_std : ndarray, shape (d,), exact
    """

    def __init__(self, model: ForwardModel, priors: Priors, experiments: Experiments) -> None:
        self.model, self.priors, self.experiments = model, priors, experiments
        names = model_names(model, [*priors.names, *priors.fixed], "The priors")
        uncertain, fixed = names[: len(priors.names)], names[len(priors.names) :]
        if overruled := [name for name in uncertain if name in experiments.known]:
            logger.warning(
                "The measurements give %s, so these are known and their priors are not used.",
                ", ".join(overruled),
            )
        self._free = [k for k, name in enumerate(uncertain) if name not in experiments.known]
        self.parameters = [uncertain[k] for k in self._free]
        if not self.parameters:
            raise InputError(
                "No parameter is left to adjust: an input with a column in the measurements is "
                "known. Remove the columns of those to calibrate, and give each a distribution "
                "in the priors."
            )
        if "weight" in self.parameters:
            raise InputError(
                "A parameter cannot be called 'weight', which is the samples' own column. "
                "Rename that input in the runs and the priors, and train again."
            )
        count = len(experiments.names)
        values: dict[str, float | np.ndarray] = dict(zip(fixed, priors.fixed.values(), strict=True))
        values |= dict.fromkeys(self.parameters, 0.0) | experiments.known
        self._known = assemble_inputs(model, values, count)

        loose = [
            (name, row)
            for name, stds in experiments.known_std.items()
            for row in np.flatnonzero(stds)
        ]
        self.unknowns = self.parameters + [f"{n}[{experiments.names[row]}]" for n, row in loose]
        self._loose_mean = np.array([experiments.known[name][row] for name, row in loose])
        self._loose_std = np.array([experiments.known_std[name][row] for name, row in loose])
        self.prior_mean = np.append(priors.mean[self._free], self._loose_mean)
        self.prior_std = np.append(priors.std[self._free], self._loose_std)

        # Each input of each experiment is one entry of (the unknowns, then the known inputs).
        self._source = len(self.unknowns) + np.arange(self._known.size).reshape(self._known.shape)
        for number, name in enumerate(self.parameters):
            self._source[:, model.inputs.index(name)] = number
        for number, (name, row) in enumerate(loose, start=len(self.parameters)):
            self._source[row, model.inputs.index(name)] = number

    @property
    def dimension(self) -> int:
        """How many standard normals a point has."""
        return len(self.priors.names) + len(self._loose_mean)

    def evaluate(
        self, g: Array, xp: ModuleType = np, cdf: Callable = ndtr, inverse_cdf: Callable = ndtri
    ) -> Cases:
        """Run every experiment at standard normals of shape (n, dimension)."""
        drawn = len(self.priors.names)
        parameters = self.priors.from_normal(g[:, :drawn], xp, cdf, inverse_cdf)
        loose = g[:, drawn:] * self._loose_std + self._loose_mean
        unknowns = xp.concatenate([xp.take(parameters, self._free, axis=1), loose], axis=1)
        known = xp.zeros_like(g[:, :1]) + self._known.ravel()
        x = xp.take(xp.concatenate([unknowns, known], axis=1), self._source.ravel(), axis=1)
        x = xp.reshape(x, (-1, len(self.model.inputs)))
        return Cases(unknowns, x, self.model.means(x, xp))

    def at_measurements(self, values: Array, xp: ModuleType = np) -> Array:
        """The measured entries, shape (n, m), of values in the shape of `Cases.means`."""
        is_measured = self.experiments.is_measured
        rows = xp.reshape(values, (-1, is_measured.size))
        return xp.take(rows, np.flatnonzero(is_measured), axis=1)

    def model_error_correlation(self) -> np.ndarray:
        """Between measured values, shape (m, m): within an output, by experiments' distance."""
        experiment, output = np.nonzero(self.experiments.is_measured)
        where = (self._known / np.where(self.model.spans > 0, self.model.spans, 1.0))[experiment]
        return np.exp(-cdist(where, where) / CORRELATION_LENGTH) * (output[:, None] == output)

    def surrogate_std(self, prior: Cases) -> np.ndarray:
        """The surrogate's error at each measurement, shape (m,), among the best-fitting cases."""
        misfit = (self.at_measurements(prior.means) - self.experiments.measured) ** 2
        cost = np.sum(misfit / self.experiments.std**2, axis=1)
        best = cost <= np.nanquantile(cost, BEST_FITTING_SHARE)
        stds = self.at_measurements(self.model.stds(prior.x, prior.means))
        return np.sqrt(np.mean(stds[best] ** 2, axis=0))


class Likelihood:
    """A problem's misfits, for a model error of standard deviation `model_std`, shape (m,)."""

    def __init__(self, problem: Problem, model_std: np.ndarray) -> None:
        self.problem = problem
        shared = np.outer(model_std, model_std) * problem.model_error_correlation()
        factor = np.linalg.cholesky(problem.experiments.covariance + shared)
        self._whitening = solve_triangular(factor, np.eye(len(factor)), lower=True).T

    def misfits(self, means: Array, xp: ModuleType = np) -> Array:
        """Residuals, shape (n, m), that are independent standard normals at the truth."""
        errors = self.problem.at_measurements(means, xp) - self.problem.experiments.measured
        return xp.matmul(errors, self._whitening)

    def residuals(
        self, g: Array, xp: ModuleType = np, cdf: Callable = ndtr, inverse_cdf: Callable = ndtri
    ) -> Array:
        """`misfits` at standard normals of shape (n, dimension)."""
        return self.misfits(self.problem.evaluate(g, xp, cdf, inverse_cdf).means, xp)

    def describe(self, g: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Log likelihoods, shape (n,), and a row of what a posterior reports for each point.

        A row holds the unknowns, all predictions, whether any is out of domain, and the squared
        distance from both the prior's centre and the measurements. Failed runs have likelihood 0.
        """
        cases = self.problem.evaluate(g)
        squares = np.sum(self.misfits(cases.means) ** 2, axis=1)
        outside = ~self.problem.model.in_domain(cases.x, cases.means).reshape(len(g), -1)
        predictions = cases.means.reshape(len(g), -1)
        strain = squares + np.sum(g * g, axis=1)
        rows = np.column_stack([cases.unknowns, predictions, outside.any(axis=1), strain])
        solved = np.isfinite(rows).all(axis=1)
        return np.where(solved, -0.5 * squares, -np.inf), rows
