"""Second-order training of small regression networks.

Levenberg-Marquardt steps minimise squared error plus weight decay. The decay of each input's
weights, and of each later layer, follows MacKay's evidence rule (Neural Computation 4, 1992),
so that inputs which do not matter are switched off without a validation set.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.linalg import blas, lapack

from reactorml.networks.forward import Network, layers

ROWS_PER_BLOCK = 1024
STEPS_PER_DECAY_UPDATE = 6
FIRST_DECAY = 1e-2
"""A larger start fits less noise, but costs accuracy on a code's runs, which have none."""

MAX_DAMPING = 1e8
OUTLYING = 5.0
"""Past this many median residuals, an error counts by its size and not by its square."""

ROUNDING = 2e-7
"""Relative error of a single-precision Gram matrix, which is twice as quick to form."""


def _silu_slope(summed: np.ndarray, _: np.ndarray) -> np.ndarray:
    gate = 0.5 + 0.5 * np.tanh(0.5 * summed)
    return gate * (1 + summed * (1 - gate))


SLOPES = {"tanh": lambda _, output: 1 - output * output, "silu": _silu_slope}


@dataclass(frozen=True)
class Learner:
    """A single-output network beside a linear term, and the state of its training.

    Attributes
    ----------
    sizes : the number of inputs, then each hidden layer's width, then 1.
    values : ndarray, shape (n_parameters,)
        The linear term's slopes, then each layer's weights and biases.
    decay : ndarray, shape (n_parameters,)
    decay_factor : multiplies the decay that the evidence suggests.
    """

    sizes: tuple[int, ...]
    activation: str
    values: np.ndarray
    decay: np.ndarray
    decay_factor: float

    @classmethod
    def new(
        cls, sizes: tuple[int, ...], activation: str, decay_factor: float, seed: int
    ) -> Learner:
        """Small random weights, for standardised inputs and target."""
        random = np.random.default_rng(seed)
        values = [np.zeros(sizes[0])]
        for n_in, n_out in pairwise(sizes):
            values += [
                random.normal(0, 0.6 / np.sqrt(n_in), n_in * n_out),
                random.normal(0, 0.5, n_out),
            ]
        flat = np.concatenate(values)
        return cls(sizes, activation, flat, np.full(len(flat), FIRST_DECAY), decay_factor)

    @property
    def slopes(self) -> np.ndarray:
        return self.values[: self.sizes[0]]

    @property
    def network(self) -> Network:
        weights, biases, start = [], [], self.sizes[0]
        for n_in, n_out in pairwise(self.sizes):
            layer = self.values[start : start + (n_in + 1) * n_out].reshape(n_in + 1, n_out)
            weights.append(layer[:-1])
            biases.append(layer[-1])
            start += layer.size
        activations = [self.activation] * (len(weights) - 1) + ["linear"]
        return Network.model_construct(weights=weights, biases=biases, activations=activations)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.network(x)[:, 0] + x @ self.slopes

    def jacobian(self, x: np.ndarray) -> np.ndarray:
        """Derivatives of the output by `values`: single precision, shape (n_parameters, n_rows)."""
        network = replace(self, values=self.values.astype(np.float32)).network
        x = x.astype(np.float32)
        passes = list(layers(network.weights, network.biases, network.activations, x))
        jacobian = np.empty((len(self.values), len(x)), dtype=np.float32)
        jacobian[: x.shape[1]] = x.T
        end, back = len(jacobian), np.ones((1, len(x)), dtype=np.float32)
        for index in reversed(range(len(passes))):
            entering = np.ascontiguousarray((passes[index - 1][1] if index else x).T)
            start = end - (len(entering) + 1) * len(back)
            block = jacobian[start:end].reshape(-1, *back.shape)
            np.multiply(entering[:, None], back, out=block[:-1])
            block[-1], end = back, start
            if index:
                back = (network.weights[index] @ back) * SLOPES[self.activation](
                    *passes[index - 1]
                ).T
        return jacobian


def n_parameters(sizes: tuple[int, ...]) -> int:
    return sizes[0] + sum((n_in + 1) * n_out for n_in, n_out in pairwise(sizes))


def train(
    learner: Learner, x: np.ndarray, y: np.ndarray, steps: int, at_most: np.ndarray | bool = False
) -> Learner:
    """Take up to `steps` steps on standardised x, shape (n_rows, n_inputs), and y, (n_rows,).

    In the rows that are `at_most`, y is an upper bound, and a lower prediction is no error.
    """

    def residual_of(learner: Learner) -> np.ndarray:
        residual = y - learner(x)
        return np.where(at_most & (residual > 0), 0.0, residual)

    groups, damping = _decay_groups(learner.sizes), 1.0
    residual = residual_of(learner)
    for step in range(1, steps + 1):
        active = ~(at_most & (residual == 0))
        if not active.any():
            break
        trust = np.ones(len(y))
        trust[active] = _trust(residual[active])
        gram, pull = _normal_equations(learner, x[active], residual[active], trust[active])
        floor = ROUNDING * gram.diagonal()
        if step % STEPS_PER_DECAY_UPDATE == 0:
            learner = _update_decay(learner, groups, gram, floor, (trust * residual)[active])
        pull -= learner.decay * learner.values
        cost, growth = trust**2 @ residual**2 + learner.decay @ learner.values**2, 2.0
        while damping < MAX_DAMPING:
            factor = _factorise(gram, learner.decay + floor + damping)
            if factor is not None:
                move = lapack.dpotrs(factor, pull, lower=True)[0]
                trial = replace(learner, values=learner.values + move)
                trial_residual = residual_of(trial)
                gain = cost - trust**2 @ trial_residual**2 - trial.decay @ trial.values**2
                if gain > 0:
                    # Nielsen's rule: damp less the better the quadratic model foretold the gain.
                    share = gain / (move @ (pull + (floor + damping) * move))
                    damping *= max(1 / 3, 1 - (2 * share - 1) ** 3)
                    learner, residual = trial, trial_residual
                    break
            damping, growth = damping * growth, growth * 2
        else:
            break
    return learner


def _trust(residual: np.ndarray) -> np.ndarray:
    """Square roots of Huber's weights, so that one glitched run cannot bend the whole surface."""
    size = np.abs(residual)
    limit = OUTLYING * np.median(size) + 1e-12
    return np.sqrt(limit / np.maximum(size, limit))


def _normal_equations(
    learner: Learner, x: np.ndarray, residual: np.ndarray, trust: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The lower triangle of J^T J, and J^T residual, with each row times its trust."""
    count = len(learner.values)
    gram, pull = np.zeros((count, count), order="F"), np.zeros(count)
    for start in range(0, len(x), ROWS_PER_BLOCK):
        block = slice(start, start + ROWS_PER_BLOCK)
        jacobian = learner.jacobian(x[block])
        jacobian *= trust[block].astype(np.float32)
        gram += blas.ssyrk(1.0, jacobian.T, trans=True, lower=True)
        pull += jacobian @ (trust * residual)[block].astype(np.float32)
    return gram, pull


def _factorise(gram: np.ndarray, diagonal: np.ndarray) -> np.ndarray | None:
    matrix = gram.copy(order="F")
    matrix[np.diag_indices(len(matrix))] += diagonal
    factor, failed = lapack.dpotrf(matrix, lower=True, overwrite_a=True)
    return None if failed else factor


def _decay_groups(sizes: tuple[int, ...]) -> np.ndarray:
    """Which parameters share a decay: the slopes, each input's weights, each other array."""
    counts = [sizes[0], *[sizes[1]] * (sizes[0] + 1)]
    for n_in, n_out in pairwise(sizes[1:]):
        counts += [n_in * n_out, n_out]
    return np.repeat(np.arange(len(counts)), counts)


def _update_decay(
    learner: Learner, groups: np.ndarray, gram: np.ndarray, floor: np.ndarray, residual: np.ndarray
) -> Learner:
    factor = _factorise(gram, learner.decay + 10 * floor)
    if factor is None:
        return learner
    root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    # How far the data, and not the decay, settle each parameter: from 0 to 1.
    settled = np.clip(1 - (learner.decay + 10 * floor) * np.einsum("ij,ij->j", root, root), 0, 1)
    noise = residual @ residual / max(len(residual) - settled.sum(), 0.1 * len(residual))
    precision = (np.bincount(groups, settled) + 0.1) / (
        np.bincount(groups, learner.values**2) + 1e-5
    )
    decay = learner.decay_factor * noise * precision[groups]
    # Early residuals are misfit and not noise: a sudden rise in decay would flatten the network.
    return replace(learner, decay=np.clip(decay, 1e-10, 3 * learner.decay))
