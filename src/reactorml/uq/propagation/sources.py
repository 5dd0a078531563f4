"""Where each input of a propagation comes from: the priors, a posterior or the model."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.priors import Priors
from reactorml.units import conversion
from reactorml.uq.model.discrepancy import Discrepancy
from reactorml.uq.model.forward import ForwardModel, unit_of
from reactorml.uq.model.inputs import ModelPriors, assemble_inputs, model_names, to_model_unit
from reactorml.uq.propagation.curves import MINIMUM, Curves
from reactorml.uq.propagation.outcomes import Outcomes, run_cases

PRIOR, KNOWN, POSTERIOR, DEFAULT, AXIS = "prior", "known", "posterior", "default", "axis"


@dataclass(frozen=True)
class WeightedSamples:
    """Joint samples of assimilated parameters.

    Attributes
    ----------
    values : a column a parameter.
    weights : (n_rows,), summing to 1.
    effective : how many independent samples they are worth.
    units : of the parameters and outputs that had one.
    discrepancy : the code's error against reality that goes with them.
    """

    values: pd.DataFrame
    weights: np.ndarray
    effective: float
    units: dict[str, str] = field(default_factory=dict)
    discrepancy: Discrepancy | None = None


class InputSources:
    """The joint distribution of all of a model's inputs.

    A plain number in the priors comes first, then the posterior, then a distribution in the
    priors, then the model's default.

    Attributes
    ----------
    of : the source of each input, by the model's name for it.
    uncertain : the model's names for `priors.names`.
    replaced : distributions in the priors that give way to the posterior.
    pinned : assimilated parameters that give way to a plain number.
    curves : for a model of curves whose axis the priors leave free.
    outputs : the columns of `run`. Of a curve they are its maximum, and on request its minimum.
    """

    def __init__(
        self, model: ForwardModel, priors: Priors, posterior: WeightedSamples | None = None
    ) -> None:
        self.model, self.priors, self.posterior = model, ModelPriors(model, priors), posterior
        self.uncertain, self._known = self.priors.names, dict(self.priors.fixed)
        self.discrepancy = posterior.discrepancy if posterior else None
        self._assimilated: dict[str, np.ndarray] = {}
        if posterior:
            names = model_names(model, list(posterior.values), "The posterior")
            for name, (typed, values) in zip(names, posterior.values.items(), strict=True):
                unit = posterior.units.get(str(typed))
                factor, offset = to_model_unit(model, name, unit, "The posterior")
                self._assimilated[name] = values.to_numpy() * factor + offset
            self._refuse_another_models_discrepancy(posterior)
        self.replaced = [name for name in self.uncertain if name in self._assimilated]
        self.pinned = [name for name in self._known if name in self._assimilated]
        self.of = (
            dict.fromkeys(model.inputs, DEFAULT)
            | dict.fromkeys(self.uncertain, PRIOR)
            | dict.fromkeys(self._assimilated, POSTERIOR)
            | dict.fromkeys(self._known, KNOWN)
        )
        self._refuse_lost_correlations()
        self.outputs, self._lowest, self.curves = list(model.outputs), list[int](), None
        if (axis := getattr(model, "axis", None)) and self.of[axis] == DEFAULT:
            self.curves = Curves(model, axis, model.steps, self.discrepancy)  # type: ignore[attr-defined]
            self.of[axis], self._known[axis] = AXIS, self.curves.steps[-1]

    def add_minimum(self, output: str) -> int:
        """Let `run` give the minimum of that output's curve too. Returns its column."""
        self._lowest.append(self.model.outputs.index(output))
        self.outputs.append(MINIMUM.format(output))
        return len(self.outputs) - 1

    def model_output(self, name: str) -> int:
        """The position among the model's outputs of the one behind a name in `outputs`."""
        return [*range(len(self.model.outputs)), *self._lowest][self.outputs.index(name)]

    def run(self, x: np.ndarray) -> Outcomes:
        """The model's outcomes at the inputs x, shape (n, n_inputs)."""
        if self.curves:
            return self.curves.extremes(x, self._lowest)
        return run_cases(self.model, x, self.discrepancy)

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Independent samples, shape (n, n_inputs)."""
        u = rng.random((n, len(self.uncertain)))
        if not self.posterior:
            return self.from_unit(u)
        rows = rng.choice(len(self.posterior.weights), n, p=self.posterior.weights)
        assimilated = {name: values[rows] for name, values in self._assimilated.items()}
        return self._assemble(self.priors.from_unit(u), assimilated)

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        """Inputs at the priors' quantiles `u`, shape (n, n_uncertain), without the posterior."""
        return self._assemble(self.priors.from_unit(u), {})

    def from_normal(self, g: np.ndarray) -> np.ndarray:
        """As `from_unit`, from standard normals."""
        return self._assemble(self.priors.from_normal(g), {})

    def _assemble(self, values: np.ndarray, assimilated: dict[str, np.ndarray]) -> np.ndarray:
        drawn = dict(zip(self.uncertain, values.T, strict=True))
        return assemble_inputs(self.model, {**drawn, **assimilated, **self._known}, len(values))

    def _refuse_another_models_discrepancy(self, posterior: WeightedSamples) -> None:
        needed = posterior.discrepancy.names if posterior.discrepancy else []
        for name in needed:
            unit, wanted = posterior.units.get(name), unit_of(self.model, name)
            if name not in (*self.model.inputs, *self.model.outputs) or (
                unit and wanted and conversion(unit, wanted) != (1, 0)
            ):
                raise InputError(
                    f"The posterior's discrepancy was learned with {name} of another model, which "
                    "this one lacks or has in another unit. Assimilate with this model."
                )

    def _refuse_lost_correlations(self) -> None:
        replaced = np.isin(self.uncertain, self.replaced)
        for one, other in np.argwhere(self.priors.correlation * np.outer(replaced, ~replaced)):
            raise InputError(
                f"The priors correlate '{self.uncertain[one]}', which comes from the posterior, "
                f"with '{self.uncertain[other]}', which does not. Assimilate both, or remove "
                "that correlation."
            )
