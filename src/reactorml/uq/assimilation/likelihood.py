"""From independent standard normals to parameters, predictions and misfits.

The errors of the measured values are jointly normal. Their covariance is the measurements' own,
plus the surrogate's error and any model discrepancy. Those two are functions of the inputs, so
they are correlated between nearby experiments, and repeating one does not average them away.
"""

import logging
from collections.abc import Callable
from functools import cached_property
from types import ModuleType
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import ndtr, ndtri

from reactorml.errors import InputError
from reactorml.networks.forward import Array
from reactorml.priors import Priors
from reactorml.uq.assimilation.errors import Errors
from reactorml.uq.assimilation.experiments import Experiments
from reactorml.uq.model.forward import ForwardModel
from reactorml.uq.model.inputs import ModelPriors, assemble_inputs

logger = logging.getLogger(__name__)

RUNS_AT_ONCE = 2**17
CORRELATION_LENGTH = 0.5
"""In spans of the inputs. The kernel is exponential, which allows for error on all finer scales."""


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
    free : the parameters' positions among the priors' names.
    prior_mean, prior_std : ndarray, shape (d,), exact
    spans : shape (n_inputs,), the width of each input's range, or what stands for it.
    """

    def __init__(self, model: ForwardModel, priors: Priors, experiments: Experiments) -> None:
        self.model, self.priors, self.experiments = model, ModelPriors(model, priors), experiments
        uncertain = self.priors.names
        if overruled := [name for name in uncertain if name in experiments.known]:
            logger.warning(
                "The measurements give %s, so these are known and their priors are not used.",
                ", ".join(overruled),
            )
        self.free = [k for k, name in enumerate(uncertain) if name not in experiments.known]
        self.parameters = [uncertain[k] for k in self.free]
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
        values: dict[str, float | np.ndarray] = {**self.priors.fixed}
        values |= dict.fromkeys(self.parameters, 0.0) | experiments.known
        self._known = assemble_inputs(model, values, count)

        ranges, sizes = np.ptp(self._known, axis=0), np.abs(self._known).max(axis=0)
        self.spans = np.select(
            [model.spans > 0, ranges > 0, sizes > 0], [model.spans, ranges, sizes], 1
        )

        # All points of a curve share their experiment's uncertain inputs.
        first_rows = np.unique(experiments.curves, return_index=True)[1]
        loose = [
            (name, row)
            for name, stds in experiments.known_std.items()
            for row in first_rows[stds[first_rows] > 0]
        ]
        self.unknowns = self.parameters + [f"{n}[{experiments.names[row]}]" for n, row in loose]
        self._loose_mean = np.array([experiments.known[name][row] for name, row in loose])
        self._loose_std = np.array([experiments.known_std[name][row] for name, row in loose])
        self.prior_mean = np.append(self.priors.mean[self.free], self._loose_mean)
        self.prior_std = np.append(self.priors.std[self.free], self._loose_std)

        # Each input of each experiment is one entry of (the unknowns, then the known inputs).
        self._source = len(self.unknowns) + np.arange(self._known.size).reshape(self._known.shape)
        for number, name in enumerate(self.parameters):
            self._source[:, model.inputs.index(name)] = number
        for number, (name, row) in enumerate(loose, start=len(self.parameters)):
            rows = experiments.curves == experiments.curves[row]
            self._source[rows, model.inputs.index(name)] = number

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
        unknowns = xp.concatenate([xp.take(parameters, self.free, axis=1), loose], axis=1)
        known = xp.zeros_like(g[:, :1]) + self._known.ravel()
        x = xp.take(xp.concatenate([unknowns, known], axis=1), self._source.ravel(), axis=1)
        x = xp.reshape(x, (-1, len(self.model.inputs)))
        return Cases(unknowns, x, self.model.means(x, xp))

    def at_measurements(self, values: Array, xp: ModuleType = np) -> Array:
        """The measured entries, shape (n, m), of values in the shape of `Cases.means`."""
        is_measured = self.experiments.is_measured
        rows = xp.reshape(values, (-1, is_measured.size))
        return xp.take(rows, np.flatnonzero(is_measured), axis=1)

    @cached_property
    def model_error_correlation(self) -> np.ndarray:
        """Between measured values, shape (m, m): within an output, by experiments' distance."""
        experiment, output = np.nonzero(self.experiments.is_measured)
        where = (self._known / self.spans)[experiment]
        along_axis = np.ones((len(output), len(output)))
        if getattr(self.model, "axis", None):
            where, steps = where[:, :-1], self._known[experiment, -1]
            for number in np.unique(output):
                own = output == number
                along_axis[np.ix_(own, own)] = self.model.error_correlation(number, steps[own])  # type: ignore[attr-defined]
        apart = np.exp(-cdist(where, where) / CORRELATION_LENGTH)
        return apart * along_axis * (output[:, None] == output)


class Likelihood:
    """A problem, and the errors that part its predictions from its measurements."""

    def __init__(self, problem: Problem, errors: Errors) -> None:
        self.problem, self.errors = problem, errors

    def misfits(self, means: Array, xp: ModuleType = np) -> Array:
        """Residuals, shape (n, k), whose squares sum to minus twice the log likelihood."""
        predicted = self.problem.at_measurements(means, xp)
        return self.errors.residuals(predicted - self.problem.experiments.measured, xp)

    def residuals(
        self, g: Array, xp: ModuleType = np, cdf: Callable = ndtr, inverse_cdf: Callable = ndtri
    ) -> Array:
        """`misfits` at standard normals of shape (n, dimension)."""
        most = max(RUNS_AT_ONCE // len(self.problem.experiments.names), 1)
        if xp is np and len(g) > most:
            starts = range(0, len(g), most)
            return np.concatenate([self.residuals(g[start : start + most]) for start in starts])
        return self.misfits(self.problem.evaluate(g, xp, cdf, inverse_cdf).means, xp)

    def describe(self, g: np.ndarray, cases: Cases | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Log likelihoods, shape (n,), and a row of what a posterior reports for each point.

        A row holds the unknowns, all predictions, whether any is out of domain, and the squared
        distance from both the prior's centre and the measurements. Failed runs have likelihood 0.
        """
        cases = cases or self.problem.evaluate(g)
        squares = np.sum(self.misfits(cases.means) ** 2, axis=1)
        outside = ~self.problem.model.in_domain(cases.x, cases.means).reshape(len(g), -1)
        predictions = cases.means.reshape(len(g), -1)
        strain = squares + np.sum(g * g, axis=1)
        rows = np.column_stack([cases.unknowns, predictions, outside.any(axis=1), strain])
        solved = np.isfinite(rows).all(axis=1)
        return np.where(solved, -0.5 * squares, -np.inf), rows
