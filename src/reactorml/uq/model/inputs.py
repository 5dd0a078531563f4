"""Putting together a model's inputs from priors, experiments and defaults."""

from collections.abc import Iterable, Mapping

import numpy as np

from reactorml.errors import InputError
from reactorml.names import match_name, suggestion
from reactorml.uq.model.forward import ForwardModel


def model_names(model: ForwardModel, names: Iterable[str], what: str) -> list[str]:
    """The model's own spelling of each name. `what` says where they stand, such as "The priors"."""
    found: list[str] = []
    for name in names:
        if (own := match_name(name, model.inputs)) is None:
            raise InputError(
                f"{what}: '{name}' is not an input of the model.{suggestion(name, model.inputs)} "
                f"Its inputs are {', '.join(model.inputs)}."
            )
        if own in found:
            raise InputError(f"{what}: {own} is given twice. Keep one.")
        found.append(own)
    return found


def assemble_inputs(
    model: ForwardModel, values: Mapping[str, float | np.ndarray], n: int
) -> np.ndarray:
    """Shape (n, n_inputs), from numbers or arrays (n,) under the model's own names."""
    values = {**model.defaults, **values}
    if missing := [name for name in model.inputs if name not in values]:
        raise InputError(
            f"The model needs a value for {', '.join(missing)}. "
            "Give each a distribution or a number in the priors."
        )
    x = np.empty((n, len(model.inputs)))
    for column, name in enumerate(model.inputs):
        x[:, column] = values[name]
    return x
