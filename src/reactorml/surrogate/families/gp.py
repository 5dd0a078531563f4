"""The posterior mean of a Gaussian process: exact on a small table, and sparse on a large one."""

from types import ModuleType
from typing import Literal

import numpy as np
import scipy

from reactorml.networks.forward import Array
from reactorml.surrogate.families.kernel import (
    JITTER,
    Kernel,
    Smoothness,
    correlation,
    invert,
    squared_distances,
)
from reactorml.surrogate.families.part import Member, Part
from reactorml.surrogate.families.problem import Problem, Trained
from reactorml.surrogate.scaling.blocks import in_blocks, some_rows

EXACT_ROWS = 3200
SPARSE_COST = 1.2e10
"""The rows times the square of the centres, which is what a sparse fit costs."""
MAX_ROWS = 20_000
BLOCK_ROWS = 512


class GaussianProcess(Member):
    """A plane plus a weighted sum of kernels at the training rows.

    Attributes
    ----------
    length_scales, slopes : ndarray, shape (n_inputs,)
    centres : ndarray, shape (n_rows, n_inputs), the rows less 0.5, over the length scales
    weights : ndarray, shape (n_rows,)
    """

    family: Literal["gp"] = "gp"
    smoothness: Smoothness
    length_scales: np.ndarray
    centres: np.ndarray
    weights: np.ndarray
    slopes: np.ndarray
    intercept: float

    @property
    def width(self) -> int:
        return len(self.centres)

    def __call__(self, u: Array, xp: ModuleType = np) -> Array:
        squared = squared_distances((u - 0.5) / self.length_scales, self.centres, xp)
        smooth = xp.matmul(correlation(squared, self.smoothness, xp), self.weights[:, None])[:, 0]
        return smooth + xp.sum((u - 0.5) * self.slopes, axis=1) + self.intercept


def fit_gp(problem: Problem) -> Trained:
    part = solve(problem.kernel, problem.features, problem.y)
    return Trained(problem.part(part.member, part.input_warp, part.output_warp))


def solve(kernel: Kernel, x: np.ndarray, y: np.ndarray) -> Part:
    """The posterior mean, for x (n_rows, n_inputs) and y (n_rows,)."""
    rows = some_rows(len(y), MAX_ROWS)
    u, target = kernel.input_warp(x[rows]) - 0.5, kernel.output_warp(y[rows]) - 0.5
    if len(u) > EXACT_ROWS:
        u, weights = _sparse_weights(kernel, u, target)
    else:
        factor = scipy.linalg.cho_factor(kernel.covariance(u)[2].T, overwrite_a=True)
        weights = scipy.linalg.cho_solve(factor, target)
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


def left_out_errors(kernel: Kernel, x: np.ndarray, y: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Each row's prediction without its `fold` (n_rows,), minus its value, from one inverse."""
    target = kernel.output_warp(y) - 0.5
    inverse, weights, _ = invert(kernel.covariance(kernel.input_warp(x) - 0.5)[2], target)
    for held in (np.flatnonzero(fold == number) for number in np.unique(fold)):
        target[held] -= np.linalg.solve(inverse[np.ix_(held, held)], weights[held])
    return kernel.output_warp.inverse(target + 0.5) - y


def _sparse_weights(
    kernel: Kernel, u: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Centres, and weights on them that are fitted to all rows (the subset of regressors).

    A pivoted Cholesky factorisation takes as the next centre the row that the others explain least.
    """
    signal, plane, noise = kernel.variances
    scales, jitter = kernel.length_scales, JITTER * (signal + plane)

    def covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        def some(rows: np.ndarray) -> np.ndarray:
            squared = squared_distances(rows / scales, scaled)
            return signal * correlation(squared, kernel.smoothness) + plane * (1 + rows @ second.T)

        scaled = second / scales
        return in_blocks(some, len(second), first)

    most = int(np.sqrt(SPARSE_COST / len(u)))
    offered = u[some_rows(len(u), most * 4 // 3)]
    factor, order, rank, _ = scipy.linalg.lapack.dpstrf(
        covariance(offered, offered).T, tol=max(0.01 * noise, jitter), lower=True, overwrite_a=True
    )
    rank = min(rank, most)
    centres, factor = offered[order[:rank] - 1], np.asfortranarray(factor[:rank, :rank])
    gram, pull = np.zeros((rank, rank)), np.zeros(rank)
    for start in range(0, len(u), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        white = scipy.linalg.solve_triangular(
            factor, covariance(u[block], centres).T, lower=True, check_finite=False
        )
        gram += white @ white.T
        pull += white @ target[block]
    # What the centres cannot represent acts as further noise.
    missed = signal + plane * (1 + np.mean(np.sum(u * u, axis=1))) - np.trace(gram) / len(u)
    gram[np.diag_indices(rank)] += noise + jitter + max(missed, 0.0)
    solved = scipy.linalg.cho_solve(scipy.linalg.cho_factor(gram), pull)
    return centres, scipy.linalg.solve_triangular(factor, solved, lower=True, trans="T")
