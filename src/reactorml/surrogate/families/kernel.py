"""Fitting a GP's length scales, noise, and input and output warps by marginal likelihood.

The covariance of the warped output is

    signal^2 correlation(u, u') + plane^2 (1 + u . u') + noise^2 [u = u'],   u centred on 0.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve, lapack
from scipy.optimize import minimize

from reactorml.surrogate.families.candidate import Candidate, evenly
from reactorml.surrogate.families.gp import (
    GaussianProcess,
    Smoothness,
    correlation,
    squared_distances,
)
from reactorml.surrogate.families.warp import Warp
from reactorml.surrogate.model import Part

MAX_ROWS = 2500
"""A GP sees no more rows than this: its cost is cubic, and networks win on larger tables."""

STAGES = ((300, 60), (800, 25))
"""Rows and optimiser steps. The kernel is chosen in the first stage, and polished in the second."""

MAX_ROWS_TO_RETUNE = 200
"""Up to here hyperparameters can overfit, so that each fold must find its own."""

SMOOTHNESSES: tuple[Smoothness, ...] = ("squared_exponential", "matern52", "matern32")
JITTER = 1e-11
STEP = 1e-5


@dataclass(frozen=True)
class Kernel:
    """Hyperparameters, and the linear scalings that they refer to.

    Attributes
    ----------
    values : ndarray, shape (2 n_inputs + 4,)
        Log length scales, input bends, the output's bend, and log signal, plane and noise.
    """

    smoothness: Smoothness
    values: np.ndarray
    inputs: Warp
    output: Warp

    @property
    def length_scales(self) -> np.ndarray:
        return np.exp(self.values[: len(self.inputs.low)])

    @property
    def input_warp(self) -> Warp:
        return self.inputs.bent(self.values[len(self.inputs.low) : -4])

    @property
    def output_warp(self) -> Warp:
        return self.output.bent(self.values[-4])

    @property
    def variances(self) -> np.ndarray:
        """Of the signal, the plane and the noise."""
        return np.exp(2 * self.values[-3:])

    def covariance(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Squared distances, correlations and the whole covariance, for centred rows (n, d)."""
        signal, plane, noise = self.variances
        squared = squared_distances(u / self.length_scales, u / self.length_scales)
        smooth = correlation(squared, self.smoothness)
        matrix = signal * smooth + plane * (1 + u @ u.T)
        matrix[np.diag_indices(len(u))] += noise + JITTER * (signal + plane)
        return squared, smooth, matrix


def gp_candidate(kernel: Kernel, x: np.ndarray, y: np.ndarray, fold: np.ndarray) -> Candidate:
    """The GP with these hyperparameters, and its out-of-fold predictions."""
    retune = len(y) <= MAX_ROWS_TO_RETUNE
    fit_afresh = partial(_tune_and_solve, kernel.smoothness) if retune else partial(solve, kernel)
    part, out_of_fold = solve(kernel, x, y), np.empty(len(y))
    if retune:
        for held in (fold == number for number in np.unique(fold)):
            out_of_fold[held] = fit_afresh(x[~held], y[~held])(x[held])
    else:
        rows = evenly(len(y), MAX_ROWS)
        unseen = np.setdiff1d(np.arange(len(y)), rows)
        out_of_fold[unseen] = part(x[unseen])
        out_of_fold[rows] = _leave_folds_out(kernel, x[rows], y[rows], fold[rows])
    return Candidate("gp", part, out_of_fold, partial(solve, kernel), fit_afresh)


def tune(
    x: np.ndarray, y: np.ndarray, smoothnesses: tuple[Smoothness, ...] = SMOOTHNESSES
) -> Kernel:
    """The likeliest hyperparameters."""
    inputs, output = Warp.spanning(x), Warp.spanning(y)
    prior = _Prior(inputs, output)
    rows, steps = evenly(len(y), STAGES[0][0]), STAGES[0][1]
    start, found = prior.start, []
    for smoothness in smoothnesses:
        found.append(
            _optimise(Kernel(smoothness, start, inputs, output), prior, x[rows], y[rows], steps)
        )
        start, steps = found[-1][1].values, STAGES[0][1] // 2
    kernel = min(found, key=lambda pair: pair[0])[1]
    if len(y) > len(rows):
        rows = evenly(len(y), STAGES[1][0])
        kernel = _optimise(kernel, prior, x[rows], y[rows], STAGES[1][1])[1]
    return kernel


def solve(kernel: Kernel, x: np.ndarray, y: np.ndarray) -> Part:
    """The posterior mean."""
    rows = evenly(len(y), MAX_ROWS)
    u, target = kernel.input_warp(x[rows]) - 0.5, kernel.output_warp(y[rows]) - 0.5
    weights = cho_solve(cho_factor(kernel.covariance(u)[2].T, overwrite_a=True), target)
    signal, plane, _ = kernel.variances
    member = GaussianProcess(
        smoothness=kernel.smoothness,
        length_scales=kernel.length_scales,
        centres=u / kernel.length_scales,
        weights=signal * weights,
        slopes=plane * (weights @ u),
        intercept=0.5 + plane * weights.sum(),
    )
    return Part(input_warp=kernel.input_warp, output_warp=kernel.output_warp, member=member)


def _tune_and_solve(smoothness: Smoothness, x: np.ndarray, y: np.ndarray) -> Part:
    return solve(tune(x, y, (smoothness,)), x, y)


def _leave_folds_out(kernel: Kernel, x: np.ndarray, y: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Each fold predicted from the others, from one inverse."""
    target = kernel.output_warp(y) - 0.5
    inverse, weights, _ = _invert(kernel.covariance(kernel.input_warp(x) - 0.5)[2], target)
    for held in (np.flatnonzero(fold == number) for number in np.unique(fold)):
        target[held] -= np.linalg.solve(inverse[np.ix_(held, held)], weights[held])
    return kernel.output_warp.inverse(target + 0.5)


def _invert(matrix: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The inverse, the solution for `target`, and half the log determinant."""
    factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise LinAlgError("The covariance is not positive definite.")
    weights = cho_solve((factor, True), target, check_finite=False)
    half_log_determinant = float(np.log(factor.diagonal()).sum())
    lower = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse = lower + lower.T
    inverse[np.diag_indices(len(target))] /= 2
    return inverse, weights, half_log_determinant


class _Prior:
    """Normal priors on the hyperparameters, with the search's start and bounds."""

    def __init__(self, inputs: Warp, output: Warp) -> None:
        count = len(inputs.low)
        # Physical laws are often near power laws, so halfway to the logarithm is a fair guess.
        bends = np.append(inputs.logarithmic_bend, output.logarithmic_bend)
        self.mean = np.concatenate(
            [np.full(count, 0.5 * np.log(count) + 0.5), bends / 2, [0, 0, -5]]
        )
        self.std = np.concatenate([np.full(count, 1.5), 0.3 + bends / 2, [2, 2, 4]])
        self.std[-4] += 1
        self.start = np.concatenate([self.mean[:-3], [-1, -1, -3]])
        bend_bounds = [(-3.0, max(bend, 5.0)) for bend in bends]
        self.bounds = [(-4.0, 7.0)] * count + bend_bounds + [(-7.0, 4.0), (-7.0, 3.0), (-13.0, 0.0)]


def _optimise(
    kernel: Kernel, prior: _Prior, x: np.ndarray, y: np.ndarray, steps: int
) -> tuple[float, Kernel]:
    # Bends change the fit far faster than length scales do; L-BFGS starts better on equal terms.
    unit = np.ones(len(kernel.values))
    unit[x.shape[1] : -3] = 0.2

    def with_values(values: np.ndarray) -> Kernel:
        return Kernel(kernel.smoothness, values * unit, kernel.inputs, kernel.output)

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        cost, gradient = negative_log_likelihood(with_values(values), x, y)
        surprise = (values * unit - prior.mean) / prior.std
        cost, gradient = cost + 0.5 * surprise @ surprise, gradient + surprise / prior.std
        return cost / len(y), gradient * unit / len(y)

    result = minimize(
        objective,
        kernel.values / unit,
        jac=True,
        bounds=np.array(prior.bounds) / unit[:, None],
        options={"maxfun": steps, "maxcor": 30, "ftol": 1e-6},
    )
    return result.fun, with_values(result.x)


def negative_log_likelihood(
    kernel: Kernel, x: np.ndarray, y: np.ndarray
) -> tuple[float, np.ndarray]:
    """Of y scaled to 0-1, up to a constant, and its gradient in `kernel.values`."""
    input_warp, output_warp = kernel.input_warp, kernel.output_warp
    u, target = input_warp(x) - 0.5, output_warp(y) - 0.5
    squared, smooth, matrix = kernel.covariance(u)
    inverse, weights, half_log_determinant = _invert(matrix, target)
    log_slope = np.log(output_warp.slope(y)).sum()
    cost = 0.5 * target @ weights + half_log_determinant - log_slope

    signal, plane, noise = kernel.variances
    by_matrix = inverse - np.outer(weights, weights)  # Twice the cost's derivative.
    pull = by_matrix * _decay(squared, smooth, kernel.smoothness)
    by_u = signal * (pull @ u - pull.sum(axis=1)[:, None] * u) / kernel.length_scales**2
    by_plane, trace = by_matrix @ u, np.trace(by_matrix)

    # The warps are cheap and act on each number alone, so differences serve for their derivatives.
    moved_inputs = input_warp.bent(input_warp.bend + STEP)
    moved_output = output_warp.bent(output_warp.bend + STEP)
    by_bends = np.sum((by_u + plane * by_plane) * (moved_inputs(x) - 0.5 - u), axis=0)
    by_output_bend = weights @ (moved_output(y) - 0.5 - target)
    by_output_bend -= np.log(moved_output.slope(y)).sum() - log_slope
    by_variances = [
        signal * (np.vdot(by_matrix, smooth) + JITTER * trace),
        plane * (by_matrix.sum() + np.sum(by_plane * u) + JITTER * trace),
        noise * trace,
    ]
    by_scales = -np.sum(by_u * u, axis=0)
    return cost, np.concatenate([by_scales, by_bends / STEP, [by_output_bend / STEP], by_variances])


def _decay(squared: np.ndarray, smooth: np.ndarray, smoothness: Smoothness) -> np.ndarray:
    """Minus twice the correlation's derivative by the squared distance."""
    if smoothness == "squared_exponential":
        return smooth
    if smoothness == "matern32":
        return 3 * smooth / (1 + np.sqrt(3 * squared))
    linear = 1 + np.sqrt(5 * squared)
    return (5 / 3) * smooth * linear / (linear + squared * (5 / 3))
