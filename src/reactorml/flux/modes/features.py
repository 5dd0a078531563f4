"""Kernels as finite feature maps, exact to rounding error."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack, solve_triangular

from reactorml.normal import matern_of_distance

Kernel = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Maps two broadcastable arrays of points, coordinates last, to their covariance."""

RANK_TOLERANCE = 1e-14


def squared_exponential(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """exp(-|first - second|^2 / 2), for points already divided by their length scales."""
    return np.exp(-0.5 * np.sum((first - second) ** 2, axis=-1))


def matern(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The Matern-3/2 kernel, for points already divided by their length scales."""
    return matern_of_distance(np.sqrt(np.sum((first - second) ** 2, axis=-1)))


class Features:
    """A map phi with phi(x) . phi(p) = kernel(x, p) for any x and each of the given points p.

    A smooth kernel's matrix has low numerical rank, so a pivoted Cholesky factorisation stops
    after a few pivots. The points picked as pivots anchor the map.

    Parameters
    ----------
    points : ndarray, shape (n_points, n_dimensions)
    max_rank : the most features to keep. Below the numerical rank the map is approximate.
    tolerance : the share of the kernel's variance that the map may miss.
    """

    def __init__(
        self,
        kernel: Kernel,
        points: np.ndarray,
        max_rank: int | None = None,
        tolerance: float = RANK_TOLERANCE,
    ) -> None:
        matrix = kernel(points[:, None], points[None])
        least = tolerance * matrix.diagonal().max()
        factor, pivots, rank, _ = lapack.dpstrf(matrix, tol=least, lower=True)
        rank = min(rank, max_rank or rank)
        self._kernel = kernel
        self._anchors = points[pivots[:rank] - 1]  # LAPACK counts from 1.
        self._factor = factor[:rank, :rank]

    def __call__(self, points: np.ndarray) -> np.ndarray:
        """Features, shape (n_points, rank), of points of shape (n_points, n_dimensions)."""
        cross = self._kernel(self._anchors[:, None], points[None])
        return solve_triangular(self._factor, cross, lower=True, check_finite=False).T
