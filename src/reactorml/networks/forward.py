"""A dense network's forward pass, for NumPy and for TensorFlow's NumPy interface alike."""

from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from reactorml.stored import Fitted

Array = Any
"""An array of the namespace `xp` that goes with it."""

Loss = Callable[[Array, Array, ModuleType], Array]
"""(outputs, targets, xp) -> a loss for each value, shape (n_networks, n_rows, any)."""

ACTIVATIONS: dict[str, Callable[[Array, ModuleType], Array]] = {
    "linear": lambda x, xp: x,
    "relu": lambda x, xp: xp.maximum(x, xp.zeros_like(x)),
    "elu": lambda x, xp: xp.where(x > 0, x, xp.expm1(xp.minimum(x, xp.zeros_like(x)))),
    "tanh": lambda x, xp: xp.tanh(x),
    # These two are written so that they cannot overflow.
    "sigmoid": lambda x, xp: 0.5 + 0.5 * xp.tanh(0.5 * x),
    "silu": lambda x, xp: x / (1 + xp.exp(xp.clip(-x, -80.0, 80.0))),
}


def layers(
    weights: Sequence[Array],
    biases: Sequence[Array],
    activations: Sequence[str],
    x: Array,
    xp: ModuleType = np,
    masks: Sequence[Array] = (),
) -> Iterator[tuple[Array, Array]]:
    """Yield each layer's values before and after its activation.

    Parameters
    ----------
    weights, biases : shapes (..., n_in, n_out) and (..., 1, n_out) or (n_out,)
        Leading axes run several networks at once.
    x : shape (..., n_rows, n_inputs)
    masks : factors on the outputs of the first layers, for dropout or to switch units off.
    """
    for index, (weight, bias, name) in enumerate(zip(weights, biases, activations, strict=True)):
        summed = xp.matmul(x, weight) + bias
        x = ACTIVATIONS[name](summed, xp)
        if index < len(masks):
            x = x * masks[index]
        yield summed, x


def forward(
    weights: Sequence[Array],
    biases: Sequence[Array],
    activations: Sequence[str],
    x: Array,
    xp: ModuleType = np,
    masks: Sequence[Array] = (),
) -> Array:
    """The last of `layers`' outputs, shape (..., n_rows, n_outputs)."""
    output = x
    for _, output in layers(weights, biases, activations, x, xp, masks):  # noqa: B007
        pass
    return output


class Network(Fitted):
    """A trained network, with an activation for each layer, the last included."""

    weights: list[np.ndarray]
    biases: list[np.ndarray]
    activations: list[str]

    def __call__(self, x: Array, xp: ModuleType = np, masks: Sequence[Array] = ()) -> Array:
        return forward(self.weights, self.biases, self.activations, x, xp, masks)
