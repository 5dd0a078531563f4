"""Where each input of a propagation comes from: the priors, a posterior or the model."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.priors import Priors
from reactorml.uq.model.forward import ForwardModel
from reactorml.uq.model.inputs import assemble_inputs, model_names

PRIOR, KNOWN, POSTERIOR, DEFAULT = "prior", "known", "posterior", "default"


@dataclass(frozen=True)
class WeightedSamples:
    """Joint samples of assimilated parameters.

    Attributes
    ----------
    values : a column a parameter.
    weights : (n_rows,), summing to 1.
    effective : how many independent samples they are worth.
    """

    values: pd.DataFrame
    weights: np.ndarray
    effective: float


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
    """

    def __init__(
        self, model: ForwardModel, priors: Priors, posterior: WeightedSamples | None = None
    ) -> None:
        self.model, self.priors, self.posterior = model, priors, posterior
        names = model_names(model, [*priors.names, *priors.fixed], "The priors")
        self.uncertain = names[: len(priors.names)]
        self._known = dict(zip(names[len(priors.names) :], priors.fixed.values(), strict=True))
        self._assimilated: dict[str, np.ndarray] = {}
        if posterior:
            names = model_names(model, list(posterior.values), "The posterior")
            self._assimilated = dict(zip(names, posterior.values.to_numpy().T, strict=True))
        self.replaced = [name for name in self.uncertain if name in self._assimilated]
        self.pinned = [name for name in self._known if name in self._assimilated]
        self.of = (
            dict.fromkeys(model.inputs, DEFAULT)
            | dict.fromkeys(self.uncertain, PRIOR)
            | dict.fromkeys(self._assimilated, POSTERIOR)
            | dict.fromkeys(self._known, KNOWN)
        )
        self._refuse_lost_correlations()

    def draw(self, n: int, rng: np.random.Generator) -> np.ndarray:
        """Independent samples, shape (n, n_inputs)."""
        u = rng.random((n, len(self.uncertain)))
        if not self.posterior:
            return self.from_unit(u)
        rows = rng.choice(len(self.posterior.weights), n, p=self.posterior.weights)
        return self._assemble(u, {name: all_[rows] for name, all_ in self._assimilated.items()})

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        """Inputs at the priors' quantiles `u`, shape (n, n_uncertain), without the posterior."""
        return self._assemble(u, {})

    def _assemble(self, u: np.ndarray, assimilated: dict[str, np.ndarray]) -> np.ndarray:
        drawn = dict(zip(self.uncertain, self.priors.from_unit(u).T, strict=True))
        return assemble_inputs(self.model, {**drawn, **assimilated, **self._known}, len(u))

    def _refuse_lost_correlations(self) -> None:
        replaced = np.isin(self.uncertain, self.replaced)
        for one, other in np.argwhere(self.priors.correlation * np.outer(replaced, ~replaced)):
            raise InputError(
                f"The priors correlate '{self.uncertain[one]}', which comes from the posterior, "
                f"with '{self.uncertain[other]}', which does not. Assimilate both, or remove "
                "that correlation."
            )
