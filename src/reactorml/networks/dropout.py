"""The mean and covariance of a network's outputs under dropout, with NumPy alone.

Three things spare most of the passes that plain Monte Carlo needs. The output is linear in the
last hidden layer's mask, which is therefore averaged in closed form. The earlier masks come from
Sobol points, which drop each unit, and each pair of units, very nearly as often as they should.
What is linear in those masks is fitted and replaced by its exact moments, as a control variate.
A pass has one mask for all rows, so a row's answer does not depend on the others.
"""

import math
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from reactorml.networks.forward import Network

LEVELS = 2**16
BLOCK = 2**19
"""Values of one layer that are held at once, few enough to stay in the processor's cache."""
PASSES_PER_UNIT = 8
"""With fewer passes for each masked unit, a linear fit would follow chance."""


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
    network : with at least one hidden layer, all of them ReLU, and a linear last layer.
    dropout : the probability of dropping a hidden unit; the rest are scaled up to make up for it.
    draws : from `mask_draws`, with a column for each unit of all hidden layers but the last.
        A network with one hidden layer needs none, and its answer is exact.
    """
    # The products are small: on a busy machine BLAS threads make them many times slower.
    with _thread_pools().limit(limits=1, user_api="blas"):
        return _moments(network, dropout, x, draws)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def _moments(
    network: Network, dropout: float, x: np.ndarray, draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    *hidden, last = (weight.astype(np.float32) for weight in network.weights)
    biases = [bias.astype(np.float32) for bias in network.biases]
    edges = np.cumsum([0, *(weight.shape[1] for weight in hidden[:-1])])
    passes = len(draws) if edges[-1] else 1
    factors = (draws[:passes, : edges[-1]] >= dropout * LEVELS) / np.float32(1 - dropout)
    masks = np.split(factors, edges[1:], axis=1)[:-1]
    average = np.full((1, passes), 1 / passes, np.float32)
    odds = np.float32(dropout / (1 - dropout))
    fit, shift, gap = _control_variate(factors, odds)
    if masks:
        masks[0] = np.column_stack([masks[0], np.ones(passes, np.float32)])
    floors = [np.zeros((passes, weight.shape[1]), np.float32) for weight in hidden]

    mean = np.empty((len(x), last.shape[1]))
    covariance = np.empty((*mean.shape, last.shape[1]))
    step = max(1, BLOCK // (passes * len(last)))
    for rows in (slice(first, first + step) for first in range(0, len(x), step)):
        # With rows on a leading axis each has products of its own, and so its own rounding.
        units = np.maximum(x[rows, None].astype(np.float32) @ hidden[0] + biases[0], 0)
        for index in range(1, len(hidden)):
            if index == 1:
                # The first layer is the same in every pass, so it folds into the next weights.
                bias = np.tile(biases[1], (len(units), 1, 1))
                units = masks[0] @ np.concatenate([units.mT * hidden[1], bias], axis=1)
            else:
                units = (units * masks[index - 1]) @ hidden[index] + biases[index]
            np.maximum(units, floors[index], out=units)
        outputs = units @ last
        centre = average @ outputs
        outputs -= centre
        slopes = fit @ outputs
        power = odds * (average @ np.square(units, out=units))
        mean[rows] = (centre + shift @ slopes)[:, 0] + network.biases[-1]
        sampled = outputs.mT @ outputs / max(passes - 1, 1) + slopes.mT @ gap @ slopes
        covariance[rows] = sampled + (last.T * power) @ last
    return mean, covariance


def _control_variate(factors: np.ndarray, variance: np.float32) -> tuple[np.ndarray, ...]:
    """The matrix that fits outputs to `factors`, and how far those miss their true moments."""
    passes, units = factors.shape
    factors = factors[:, : units if passes >= PASSES_PER_UNIT * units else 0]
    centre = factors.mean(axis=0, keepdims=True, dtype=float)
    apart = factors - centre
    gram = apart.T @ apart
    fit = np.linalg.pinv(gram, hermitian=True) @ apart.T
    gap = variance * np.eye(len(gram)) - gram / max(passes - 1, 1)
    return tuple(part.astype(np.float32) for part in (fit, 1 - centre, gap))
