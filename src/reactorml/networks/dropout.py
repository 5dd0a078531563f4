"""The mean and covariance of a network's outputs under dropout, with NumPy alone.

Three things spare most of the passes that plain Monte Carlo needs. The output is linear in the
last hidden layer's mask, which is therefore averaged in closed form. The earlier masks come from
Sobol points, which drop each unit, and each pair of units, very nearly as often as they should.
And a pass has one mask for all rows, so a row's answer does not depend on the others.
"""

import math

import numpy as np

from reactorml.networks.forward import ACTIVATIONS, Network

LEVELS = 2**16
BLOCK = 2**17
"""Values of one layer that are held at once, few enough to stay in the processor's cache."""


def mask_draws(passes: int, units: int, seed: int) -> np.ndarray:
    """Evenly spread integers below `LEVELS`, shape (passes, units), that decide the masks."""
    from scipy.stats import qmc

    points = qmc.Sobol(units, rng=seed).random_base2(math.ceil(math.log2(passes)))
    return (points[:passes] * LEVELS).astype(np.uint16)


def dropout_moments(
    network: Network, dropout: float, x: np.ndarray, draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Mean (n_rows, n_outputs) and covariance (n_rows, n_outputs, n_outputs) over all masks.

    Parameters
    ----------
    network : with at least one hidden layer, and a linear last layer.
    dropout : the probability of dropping a hidden unit; the rest are scaled up to make up for it.
    draws : from `mask_draws`, with a column for each unit of all hidden layers but the last.
        A network with one hidden layer needs none, and its answer is exact.
    """
    *hidden, last = (weight.astype(np.float32) for weight in network.weights)
    biases = [bias.astype(np.float32) for bias in network.biases]
    edges = np.cumsum([0, *(weight.shape[1] for weight in hidden[:-1])])
    factors = (draws[:, : edges[-1]] >= dropout * LEVELS) / np.float32(1 - dropout)
    masks = [np.ascontiguousarray(mask) for mask in np.split(factors, edges[1:], axis=1)[:-1]]
    passes = len(draws) if masks else 1
    average = np.full((1, passes), 1 / passes, np.float32)

    mean = np.empty((len(x), last.shape[1]))
    covariance = np.empty((*mean.shape, last.shape[1]))
    step = max(1, BLOCK // (passes * len(last)))
    for rows in (slice(first, first + step) for first in range(0, len(x), step)):
        # With rows on a leading axis each has products of its own, and so its own rounding.
        units = x[rows, None].astype(np.float32)
        for index, weight in enumerate(hidden):
            summed = (units * masks[index - 1] if index else units) @ weight
            summed += biases[index]
            units = ACTIVATIONS[network.activations[index]](summed, np)
        outputs = units @ last
        centre = average @ outputs
        outputs -= centre
        power = (average @ np.square(units)) * np.float32(dropout / (1 - dropout))
        mean[rows] = centre[:, 0] + network.biases[-1]
        covariance[rows] = outputs.mT @ outputs / max(passes - 1, 1) + (last.T * power) @ last
    return mean, covariance
