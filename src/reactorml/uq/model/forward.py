"""What the analyses need of a model. A surrogate and the built-in rod both have it."""

from types import ModuleType
from typing import Protocol

import numpy as np

from reactorml.networks.forward import Array
from reactorml.units import heading_unit


class ForwardModel(Protocol):
    """x has shape (n_rows, n_inputs), and `means` (n_rows, n_outputs)."""

    @property
    def inputs(self) -> list[str]: ...

    @property
    def outputs(self) -> list[str]: ...

    @property
    def defaults(self) -> dict[str, float]:
        """Values of the inputs that need not be given."""

    @property
    def spans(self) -> np.ndarray:
        """The width of each input's range, shape (n_inputs,)."""

    @property
    def differentiable(self) -> bool:
        """Whether `means` has useful gradients under TensorFlow's namespace."""

    def means(self, x: Array, xp: ModuleType = np) -> Array:
        """The outputs; NaN where a case has no solution."""

    def stds(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        """The standard deviation of the model's own error, in the shape of `means`."""

    def in_domain(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Whether the model can be believed, shape (n_rows,)."""


def unit_of(model: ForwardModel, name: str) -> str | None:
    """The unit of an input or an output, if the model or the name tells it."""
    return getattr(model, "units", {}).get(name) or heading_unit(name)


def known_units(model: ForwardModel) -> dict[str, str]:
    """`unit_of` each input and output that has one."""
    return {n: unit for n in (*model.inputs, *model.outputs) if (unit := unit_of(model, n))}


def possible_range(model: ForwardModel) -> np.ndarray:
    """The lowest and the highest value that each output can take, shape (2, n_outputs)."""
    bounds = np.outer([-np.inf, np.inf], np.ones(len(model.outputs)))
    for column, response in enumerate(getattr(model, "responses", [])):
        limits = response.parts[0].limits
        for side, bound in enumerate((limits.low, limits.high)):
            if bound is not None:
                bounds[side, column] = bound
    return bounds
