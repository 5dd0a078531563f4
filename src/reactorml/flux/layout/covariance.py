"""How alike two positions are: by radius, by distance, and as partners."""

import numpy as np

from reactorml.flux.layout.positions import CoreLayout
from reactorml.normal import matern_of_distance

NEAR, FAR = 1.5, 8.0
"""Length scales, in pitches."""
CONSTANT = 100.0
LEAST = 1e-6
"""The least variance of a term, as a share of the data's."""


def fit_covariance(layout: CoreLayout, samples: np.ndarray) -> np.ndarray:
    """The likeliest covariance of all positions, shape (n, n), apart from a constant.

    `samples`, shape (n_samples, k), are patterns over the layout's first k positions.
    """
    from scipy.optimize import minimize

    terms, count = _terms(layout), samples.shape[1]
    samples = samples - samples.mean(axis=1, keepdims=True)
    size = np.mean(samples**2) + 1e-20
    products, seen = samples.T @ samples / (len(samples) * size), terms[:, :count, :count]

    def cost(logs: np.ndarray) -> tuple[float, np.ndarray]:
        covariance = np.tensordot(np.exp(logs), seen, 1) + CONSTANT
        precision = np.linalg.inv(covariance)
        slope = precision - precision @ products @ precision
        value = np.sum(precision * products) + np.linalg.slogdet(covariance)[1]
        return value, np.exp(logs) * np.tensordot(seen, slope, 2)

    bounds = [(np.log(LEAST), 3.0)] * len(terms)
    logs = minimize(cost, np.full(len(terms), -2.0), jac=True, bounds=bounds).x
    return size * np.tensordot(np.exp(logs), terms, 1)


def krige(covariance: np.ndarray, sources: np.ndarray, target: int) -> tuple[np.ndarray, float]:
    """The weights of `sources`, of sum 1, that best predict a position, and the variance left."""
    count = len(sources)
    system = np.ones((count + 1, count + 1))
    system[:count, :count], system[-1, -1] = covariance[np.ix_(sources, sources)], 0.0
    link = np.append(covariance[sources, target], 1.0)
    solved = np.linalg.solve(system, link)
    return solved[:-1], max(float(covariance[target, target] - solved @ link), 0.0)


def _terms(layout: CoreLayout) -> np.ndarray:
    radius, distances = np.linalg.norm(layout.xy, axis=1), layout.distances
    near_images = matern_of_distance(distances / NEAR).sum(axis=0)
    return np.array(
        [
            matern_of_distance(np.abs(radius[:, None] - radius) / NEAR),
            matern_of_distance(distances[0] / FAR),
            matern_of_distance(distances[0] / NEAR),
            (near_images + near_images.T) / (2 * np.median(near_images.diagonal())),
            layout.classes[:, None] == layout.classes,
            np.eye(len(radius)),
        ]
    )
