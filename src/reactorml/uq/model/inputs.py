"""Putting together a model's inputs from priors, experiments and defaults."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from reactorml.errors import InputError
from reactorml.names import match_heading, match_name, split_heading, suggestion
from reactorml.priors import Priors
from reactorml.units import conversion, convert, heading_unit, is_difference
from reactorml.uq.model.forward import ForwardModel, unit_of

logger = logging.getLogger(__name__)


class ModelPriors:
    """Priors under the model's names for its inputs, and in its units.

    The attributes and methods are those of `Priors`. A label is `fixed` at its code.
    """

    def __init__(self, model: ForwardModel, priors: Priors) -> None:
        given: dict[str, float | str] = {**priors.fixed, **priors.labels}
        values = {
            name: value for name, value in given.items() if not is_constant(model, name, value)
        }
        typed = [*priors.names, *values]
        names = model_names(model, typed, "The priors")
        changes = [
            to_model_unit(model, own, priors.units.get(name) or heading_unit(name), "The priors")
            for name, own in zip(typed, names, strict=True)
        ]
        count = len(priors.names)
        self._priors, self.names = priors, names[:count]
        self._factor, self._offset = np.reshape(changes[:count], (-1, 2)).T
        self.fixed = {
            name: _fixed_value(model, name, value, *change)
            for name, value, change in zip(
                names[count:], values.values(), changes[count:], strict=True
            )
        }
        for name in self.names:
            if name in getattr(model, "choices", {}):
                _fixed_value(model, name, "a distribution", 1, 0)
        self.mean, self.std = priors.mean * self._factor + self._offset, priors.std * self._factor
        self.correlation, self.differentiable = priors.correlation, priors.differentiable

    def from_normal(self, g: Any, *functions: Any) -> Any:
        return self._priors.from_normal(g, *functions) * self._factor + self._offset

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        return self._priors.from_unit(u) * self._factor + self._offset


def own_name(name: str, known: Sequence[str]) -> str | None:
    """The one of `known` that a user's `name` means, though it may have another unit."""
    if found := match_heading(name, known):
        return found
    unit = heading_unit(name)
    found = match_heading(split_heading(name)[0], known)
    # `T (fuel)` is no `T (clad)`.
    return found if found and unit and conversion(unit, heading_unit(found) or unit) else None


def model_names(model: ForwardModel, names: Iterable[str], what: str) -> list[str]:
    """The model's own spelling of each name. `what` says where they stand, such as "The priors"."""
    found: list[str] = []
    for name in names:
        if (own := own_name(name, model.inputs)) is None:
            is_constant(model, name, "a distribution")
            raise InputError(
                f"{what}: '{name}' is not an input of the model.{suggestion(name, model.inputs)} "
                f"Its inputs are {', '.join(model.inputs)}."
            )
        if own in found:
            raise InputError(f"{what}: {own} is given twice. Keep one.")
        found.append(own)
    return found


def to_model_unit(
    model: ForwardModel, name: str, unit: str | None, what: str
) -> tuple[float, float]:
    """The factor and the offset that take the model's input or output `name` from `unit`."""
    wanted = unit_of(model, name)
    if unit and not wanted:
        logger.warning(
            "%s: '%s' is in %s, but the model has no unit for it. The numbers are used as they "
            "are.",
            *(what, name, unit),
        )
    if not (unit and wanted):
        return 1.0, 0.0
    if (found := conversion(unit, wanted, is_difference(name))) is None:
        convert(0.0, unit, wanted, f"{what}: {split_heading(name)[0]}")  # which raises
    assert found is not None
    if found != (1, 0):
        logger.info("%s: converted '%s' from %s to %s.", what, split_heading(name)[0], unit, wanted)
    return found


def is_constant(model: ForwardModel, name: str, value: object) -> bool:
    """Whether all the model's runs had one value of `name`. Any other value is refused."""
    constants = getattr(model, "constants", {})
    if (own := match_heading(name, constants)) is None:
        return False
    if isinstance(value, str) or isinstance(constants[own], str):
        same = match_name(str(value), [str(constants[own])]) is not None
    else:
        same = bool(np.allclose(value, constants[own], rtol=1e-6, atol=0))  # type: ignore[arg-type]
    if not same:
        raise InputError(
            f"All the model's runs had {own} = {constants[own]}, so it knows nothing of other "
            "values. Give that value, leave it out, or train on runs in which it varies."
        )
    return True


def _fixed_value(
    model: ForwardModel, name: str, value: float | str, factor: float, offset: float
) -> float:
    if (labels := getattr(model, "choices", {}).get(name)) is None:
        if isinstance(value, str):
            raise InputError(f"The priors: {name} is '{value}'. Give a number or a distribution.")
        return value * factor + offset
    if (label := match_name(value if isinstance(value, str) else f"{value:g}", labels)) is None:
        raise InputError(f"The priors: {name} is {value}. Give one of {', '.join(labels)}.")
    return float(labels.index(label))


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
