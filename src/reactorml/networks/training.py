"""Training dense networks with Adam. The loop itself is in `training_loop`."""

import math
from collections.abc import Sequence
from itertools import pairwise
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from reactorml.networks.forward import Array, Loss, Network
from reactorml.networks.training_import import import_tensorflow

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
    checks: int = CHECKS,
    dropout: ArrayLike = 0.0,
    weight_decay: ArrayLike = 0.0,
    width: int | None = None,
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
    checks : how often, at most, to look for new best weights, with no unit dropped.
    dropout : the probability p of dropping a hidden unit, one for all or one a network.
        The units that stay are scaled by 1 / (1 - p).
    weight_decay : adds this times p |weights|^2 + |biases|^2 to the loss of each update.
    width : pads every hidden layer to this many units and masks the padding, so that networks
        of one depth share a stack and a compilation whatever their own widths.

    Returns
    -------
    Each network at the check, the start included, where its validation loss was lowest.
    """
    import_tensorflow()
    from reactorml.networks.training_loop import compiled_loop, unpack

    activations = networks[0].activations
    sizes = [networks[0].weights[0].shape[0], *(len(bias) for bias in networks[0].biases)]
    sizes[1:-1] = [width or size for size in sizes[1:-1]]
    shapes = tuple(pairwise(sizes))
    batch_size = min(batch_size, x.shape[-2])
    epochs = math.ceil(steps / (x.shape[-2] // batch_size))
    epochs_per_check = math.ceil(epochs / checks)

    start = np.array([_packed(network, shapes) for network in networks])
    rates, dropped, decay = (
        np.broadcast_to(a, len(networks))[:, None] for a in (learning_rate, dropout, weight_decay)
    )
    keep = penalty = None
    if width or dropped.any() or decay.any():
        present = np.array([_present_units(network, shapes) for network in networks])
        keep = np.asarray(present * (1 - dropped), np.float32)
        is_weight = np.arange(start.shape[1]) < sum(map(math.prod, shapes))
        penalty = np.asarray(decay * np.where(is_weight, dropped, 1.0), np.float32)
    arrays = [np.asarray(a, np.float32) for a in (start, rates, x, y, *(validation or (x, y)))]
    best = compiled_loop(shapes, tuple(activations), loss, batch_size)(
        *arrays,
        np.array(math.ceil(epochs / epochs_per_check), np.int32),
        np.array(epochs_per_check, np.int32),
        np.array(seed, np.int64),
        keep,
        penalty,
    )
    weights, biases = ([np.array(a, float) for a in part] for part in unpack(best, shapes))
    return [
        Network(
            weights=[
                weight[index, : own.shape[0], : own.shape[1]].copy()
                for weight, own in zip(weights, network.weights, strict=True)
            ],
            biases=[
                bias[index, 0, : len(own)].copy()
                for bias, own in zip(biases, network.biases, strict=True)
            ],
            activations=activations,
        )
        for index, network in enumerate(networks)
    ]


def _packed(network: Network, shapes: Sequence[tuple[int, int]]) -> np.ndarray:
    """All weights, then all biases, each padded with zeros to its layer's (n_in, n_out)."""
    padded = [*map(np.zeros, shapes), *(np.zeros(n_out) for _, n_out in shapes)]
    for room, own in zip(padded, (*network.weights, *network.biases), strict=True):
        room[tuple(map(slice, own.shape))] = own
    return np.concatenate([room.ravel() for room in padded])


def _present_units(network: Network, shapes: Sequence[tuple[int, int]]) -> list[bool]:
    """For each hidden unit of the padded network, whether it is the network's own."""
    hidden = zip(network.biases[:-1], shapes[:-1], strict=True)
    return [unit < len(bias) for bias, (_, n_out) in hidden for unit in range(n_out)]
