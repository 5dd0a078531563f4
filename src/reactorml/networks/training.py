"""Training dense networks with Adam. The loop itself is in `training_loop`."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from reactorml.networks.forward import Array, Network
from reactorml.networks.training_import import import_tensorflow

Loss = Callable[[Array, Array, ModuleType], Array]
"""(outputs, targets, xp) -> a loss for each value, shape (n_networks, n_rows, any)."""

CHECKS = 50
"""How often, at most, a training looks for new best weights."""


def absolute_error(outputs: Array, targets: Array, xp: ModuleType) -> Array:
    return xp.abs(outputs - targets)


def initial_network(
    sizes: Sequence[int], activations: Sequence[str], rng: np.random.Generator
) -> Network:
    """Glorot's uniform weights and zero biases. `sizes` runs from the inputs to the outputs."""
    return Network(
        weights=[rng.uniform(-1, 1, shape) * np.sqrt(6 / sum(shape)) for shape in pairwise(sizes)],
        biases=[np.zeros(size) for size in sizes[1:]],
        activations=list(activations),
    )


def train_networks(
    networks: Sequence[Network],
    x: np.ndarray,
    y: np.ndarray,
    *,
    steps: int,
    batch_size: int,
    learning_rate: ArrayLike,
    seed: int,
    loss: Loss = absolute_error,
    validation: tuple[np.ndarray, np.ndarray] | None = None,
) -> list[Network]:
    """Train networks of one architecture side by side, each as if it were alone.

    The arithmetic is in single precision, so scale `x` and `y` to about 1. XLA compiles once for
    each architecture, loss, batch size and set of array shapes; other arguments are free to vary.

    Parameters
    ----------
    networks : the starting weights.
    x, y : shapes (n_rows, n_inputs) and (n_rows, n_targets)
        With a leading axis, each network has rows of its own.
    steps : the least number of updates; it is rounded up to equal runs of whole epochs.
    batch_size : an epoch shuffles the rows and leaves out those that fill no batch.
    learning_rate : at the start, one for all or one a network. It falls to 0 along a cosine.
    validation : rows like `x` and `y`; by default `x` and `y` themselves.

    Returns
    -------
    Each network at the check, the start included, where its validation loss was lowest.
    """
    import_tensorflow()
    from reactorml.networks.training_loop import compiled_loop, unpack

    activations = networks[0].activations
    shapes = tuple(weight.shape for weight in networks[0].weights)
    batch_size = min(batch_size, x.shape[-2])
    epochs = math.ceil(steps / (x.shape[-2] // batch_size))
    epochs_per_check = math.ceil(epochs / CHECKS)

    start = [np.concatenate([a.ravel() for a in (*n.weights, *n.biases)]) for n in networks]
    rates = np.broadcast_to(learning_rate, len(networks))[:, None]
    arrays = [np.asarray(a, np.float32) for a in (start, rates, x, y, *(validation or (x, y)))]
    best = compiled_loop(shapes, tuple(activations), loss, batch_size)(
        *arrays,
        np.array(math.ceil(epochs / epochs_per_check), np.int32),
        np.array(epochs_per_check, np.int32),
        np.array(seed, np.int64),
    )
    weights, biases = unpack(best, shapes)
    return [
        Network(
            weights=[np.array(weight[index], float) for weight in weights],
            biases=[np.array(bias[index, 0], float) for bias in biases],
            activations=activations,
        )
        for index in range(len(networks))
    ]
