"""Fitting a GP's length scales, noise, and input and output warps by marginal likelihood.

The covariance of the warped output is

    signal^2 correlation(u, u') + plane^2 (1 + u . u') + noise^2 [u = u'],   u centred on 0.
"""

from copy import copy
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Literal, get_args

import numpy as np
import scipy  # its subpackages load on first use, which predicting never makes

from reactorml.networks.forward import Array
from reactorml.normal import matern_of_distance
from reactorml.surrogate.scaling.blocks import some_rows
from reactorml.surrogate.scaling.levels import rough_levels
from reactorml.surrogate.scaling.warp import Warp, even_as_logarithms, skewed_columns

Smoothness = Literal["squared_exponential", "matern52", "matern32"]
SMOOTHNESSES: tuple[Smoothness, ...] = get_args(Smoothness)

STAGES = ((300, 150), (800, 25))
"""Rows and optimiser steps. The kernel is chosen in the first stage, and polished in the second."""

MAX_ROWS_TO_RESTART = 200
MAX_BRIDGED_LEVELS = 12
PATCHES, PATCH_ROWS = 3, 300
JUDGING_ROWS = 2000
SUSPECT_NOISE = 0.02
"""Noise of this share of the output's spread may be detail that a thin sample did not resolve."""

JITTER = 1e-11
STEP = 1e-5


def squared_distances(first: Array, second: Array, xp: ModuleType = np) -> Array:
    """Between the rows of (n, d) and (m, d): shape (n, m)."""
    squares = xp.sum(first * first, axis=1)[:, None] + xp.sum(second * second, axis=1)
    # The floor keeps the gradient of a square root finite.
    return xp.maximum(squares - xp.matmul(first, 2 * xp.transpose(second)), np.float64(1e-30))


def correlation(squared: Array, smoothness: Smoothness, xp: ModuleType = np) -> Array:
    """The kernel at squared distances in length scales."""
    if smoothness == "squared_exponential":
        return xp.exp(-0.5 * squared)
    if smoothness == "matern32":
        return matern_of_distance(xp.sqrt(squared), xp)
    distance = xp.sqrt(5 * squared)
    return (1 + distance + squared * (5 / 3)) * xp.exp(-distance)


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

    def logarithmic_in(self, columns: list[int]) -> Kernel:
        """The same kernel on the logarithms of some inputs."""
        values = self.values.copy()
        values[len(self.inputs.low) :][columns] = self.inputs.logarithmic_bend[columns]
        return replace(self, values=values)

    def covering(self, y: np.ndarray) -> Kernel:
        """The same kernel, with the output's warp stretched over any values beyond its range."""
        warp, values = self.output_warp.covering(y), self.values.copy()
        values[-4] = warp.bend
        return replace(self, values=values, output=warp.bent(0.0))

    def covariance(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Squared distances, correlations and the whole covariance, for centred rows (n, d)."""
        signal, plane, noise = self.variances
        squared = squared_distances(u / self.length_scales, u / self.length_scales)
        smooth = correlation(squared, self.smoothness)
        matrix = signal * smooth + plane * (1 + u @ u.T)
        matrix[np.diag_indices(len(u))] += noise + JITTER * (signal + plane)
        return squared, smooth, matrix


def tune(
    x: np.ndarray,
    y: np.ndarray,
    smoothnesses: tuple[Smoothness, ...] = SMOOTHNESSES,
    *,
    thorough: bool = True,
    exact: bool = False,
) -> Kernel:
    """The likeliest hyperparameters. Unless `thorough`, the first stage's rows decide them.

    If the values are thought `exact`, it takes strong evidence to put a wiggle down to noise.
    """
    inputs, output = Warp.spanning(x), Warp.spanning(y)
    prior = _Prior(inputs, output)
    prior.spare_tails(x)
    prior.bridge_levels(x, inputs)
    if exact:
        prior.start[-1], prior.mean[-1], prior.std[-1] = -8.0, -8.0, 1.5
    rows, steps = some_rows(len(y), STAGES[0][0]), STAGES[0][1]
    starts = [Kernel(smoothnesses[0], prior.start, inputs, output)]
    if thorough and len(y) <= MAX_ROWS_TO_RESTART:
        # About one search in ten ends with bends that stand in for wrong length scales.
        starts.append(_optimise(starts[0], prior.with_fixed_bends(), x, y, [rows], steps // 3)[1])
    first = [_optimise(start, prior, x, y, [rows], steps) for start in starts]
    found = [min(first, key=lambda pair: pair[0])]
    for smoothness in smoothnesses[1:]:
        start = replace(found[-1][1], smoothness=smoothness)
        found.append(_optimise(start, prior, x, y, [rows], steps // 5))
    kernel = min(found, key=lambda pair: pair[0])[1]
    if len(y) == len(rows) or not thorough:
        return kernel
    # More rows can show a roughness that the first stage's did not.
    rows = some_rows(len(y), STAGES[1][0])
    kernel = min((pair[1] for pair in found), key=lambda rival: _cost(rival, x[rows], y[rows]))
    kernel = _optimise(kernel, prior, x, y, [rows], STAGES[1][1])[1]
    noisy = np.sqrt(kernel.variances[2]) > SUSPECT_NOISE * kernel.output_warp(y).std()
    # A patch is hardly denser than the whole unless there are several of them to an input.
    if noisy and len(y) >= PATCH_ROWS * max(2, 1.3 ** x.shape[1]):
        rows = some_rows(len(y), JUDGING_ROWS)
        rivals = kernel, _tune_on_patches(kernel, prior, x, y)
        kernel = min(rivals, key=lambda rival: _cost(rival, x[rows], y[rows]))
    return kernel


def _tune_on_patches(coarse: Kernel, prior: _Prior, x: np.ndarray, y: np.ndarray) -> Kernel:
    """Start again from short scales, on patches of neighbours, in which ripples are resolved."""
    u = coarse.inputs(x)
    centres = u[some_rows(len(u), PATCHES)]
    patches = np.argsort(squared_distances(centres, u), axis=1, kind="stable")[:, :PATCH_ROWS]
    start = np.concatenate([np.full(u.shape[1], -1.5), np.zeros(u.shape[1] + 1), [-1.5, -1.5, -4]])
    fine = replace(coarse, smoothness="squared_exponential", values=start)
    return _optimise(fine, prior, x, y, list(patches), 2 * STAGES[1][1])[1]


def _cost(kernel: Kernel, x: np.ndarray, y: np.ndarray) -> float:
    """`negative_log_likelihood` without its gradient."""
    factor = np.linalg.cholesky(kernel.covariance(kernel.input_warp(x) - 0.5)[2])
    white = scipy.linalg.solve_triangular(factor, kernel.output_warp(y) - 0.5, lower=True)
    volume = np.log(factor.diagonal()).sum() - np.log(kernel.output_warp.slope(y)).sum()
    return float(0.5 * white @ white + volume)


def invert(matrix: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The inverse, the solution for `target`, and half the log determinant."""
    factor, failed = scipy.linalg.lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The covariance is not positive definite.")
    weights = scipy.linalg.cho_solve((factor, True), target, check_finite=False)
    half_log_determinant = float(np.log(factor.diagonal()).sum())
    lower = scipy.linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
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

    def with_fixed_bends(self) -> _Prior:
        fixed, bends = copy(self), slice((len(self.start) - 4) // 2, -3)
        fixed.bounds = list(self.bounds)
        values = np.clip(self.start[bends], *np.transpose(self.bounds[bends]))
        fixed.bounds[bends] = [(value, value) for value in values]
        return fixed

    def spare_tails(self, x: np.ndarray) -> None:
        """A skewed input is not bent so as to stretch its tail, where few runs could check that."""
        for place in x.shape[1] + np.array(skewed_columns(x), int):
            self.bounds[place] = (0.0, self.bounds[place][1])

    def bridge_levels(self, x: np.ndarray, inputs: Warp) -> None:
        """Keep the GP smooth between the levels of a grid, where the likelihood cannot see.

        It would otherwise bend levels onto each other, or treat them as unrelated.
        """
        for column, values in enumerate(x.T):
            levels, counts = np.unique(values, return_counts=True)
            if (rough := rough_levels(values)) is not None:
                levels = rough
            elif not (3 <= len(levels) <= MAX_BRIDGED_LEVELS and np.median(counts) > 1):
                continue
            bend = float(inputs.logarithmic_bend[column]) if even_as_logarithms(levels) else 0.0
            self.bounds[column] = (np.log(1.5 / (len(levels) - 1)), self.bounds[column][1])
            self.bounds[x.shape[1] + column] = (bend, bend)


def _optimise(
    kernel: Kernel,
    prior: _Prior,
    x: np.ndarray,
    y: np.ndarray,
    samples: list[np.ndarray],
    steps: int,
) -> tuple[float, Kernel]:
    """Maximise the posterior, taking each of the `samples` of rows to be independent."""
    count = sum(map(len, samples))
    # Bends change the fit far faster than length scales do; L-BFGS starts better on equal terms.
    unit = np.ones(len(kernel.values))
    unit[x.shape[1] : -3] = 0.2

    def with_values(values: np.ndarray) -> Kernel:
        return Kernel(kernel.smoothness, values * unit, kernel.inputs, kernel.output)

    def objective(values: np.ndarray) -> tuple[float, np.ndarray]:
        each = [negative_log_likelihood(with_values(values), x[r], y[r]) for r in samples]
        cost, gradient = map(sum, zip(*each, strict=True))
        surprise = (values * unit - prior.mean) / prior.std
        cost, gradient = cost + 0.5 * surprise @ surprise, gradient + surprise / prior.std
        return cost / count, gradient * unit / count

    result = scipy.optimize.minimize(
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
    inverse, weights, half_log_determinant = invert(matrix, target)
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
