"""The posterior mean of a Gaussian process as a surrogate."""

from types import ModuleType
from typing import Literal

import numpy as np

from reactorml.networks.forward import Array
from reactorml.stored import Fitted

Smoothness = Literal["squared_exponential", "matern52", "matern32"]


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
        distance = xp.sqrt(3 * squared)
        return (1 + distance) * xp.exp(-distance)
    distance = xp.sqrt(5 * squared)
    return (1 + distance + squared * (5 / 3)) * xp.exp(-distance)


class GaussianProcess(Fitted):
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

    def __call__(self, u: Array, xp: ModuleType = np) -> Array:
        squared = squared_distances((u - 0.5) / self.length_scales, self.centres, xp)
        smooth = xp.matmul(correlation(squared, self.smoothness, xp), self.weights[:, None])[:, 0]
        return smooth + xp.sum((u - 0.5) * self.slopes, axis=1) + self.intercept
