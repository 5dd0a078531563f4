"""From whatever a user gives as the model to what the analyses need."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from reactorml.api.surrogates import load_surrogate
from reactorml.errors import InputError
from reactorml.files.outputs.model_folder import read_card
from reactorml.priors import Priors
from reactorml.simulators.fuel.settings import RodSettings
from reactorml.stored import Origin
from reactorml.uq.model.forward import ForwardModel
from reactorml.uq.model.function import FunctionModel

EXAMPLES = 7


@dataclass(frozen=True)
class AnalysedModel:
    """A model, opened. Only one that was given by a path or a registry's name has a `folder`."""

    model: ForwardModel
    origin: Origin = "simulated"
    folder: Path | None = None
    training_runs: int | None = None


def open_reference(reference: str | os.PathLike[str], settings: RodSettings) -> AnalysedModel:
    """The built-in rod, a model folder or a registered version."""
    folder, model = load_surrogate(os.fspath(reference), settings)
    if folder is None:
        return AnalysedModel(model)
    card = read_card(folder)
    return AnalysedModel(model, card.origin, folder, int(card.metrics.get("runs", 0)) or None)


def open_analysed(
    model: Any,
    settings: RodSettings,
    priors: Priors,
    known: pd.DataFrame | None = None,
    outputs: Sequence[str] = (),
) -> AnalysedModel:
    """Open any kind of model.

    A function is tried on samples of `priors` beside rows of `known`, and an output to which it
    gives no name takes one from `outputs`.
    """
    if isinstance(model, AnalysedModel):
        return model
    if isinstance(model, str | os.PathLike):
        return open_reference(model, settings)
    if given := settings.model_fields_set & RodSettings.model_fields.keys():
        raise InputError(f"'{min(given)}' is a setting of fuel-rod only. Leave it out.")
    model = getattr(model, "best_estimator_", model)
    own = getattr(model, "model_", model)
    if hasattr(own, "means"):
        return AnalysedModel(own)

    examples = priors.sample(EXAMPLES)
    if known is not None and len(known):
        rows = known.iloc[[number % len(known) for number in range(EXAMPLES)]]
        examples = examples.assign(**{str(name): rows[name].to_numpy() for name in rows})
    if callable(model):
        return AnalysedModel(FunctionModel(model, examples, outputs))
    if hasattr(model, "fit") and not hasattr(model, "n_features_in_") and own is model:
        raise InputError(f"This {type(model).__name__} is not fitted. Call its fit method first.")
    raise InputError(
        f"A {type(model).__name__} cannot be analysed. Give a fitted SurrogateRegressor, its "
        "folder, or a function. Any other estimator can stand in a function, as in "
        "`lambda cases: estimator.predict(cases[columns])`, but its error is then left out."
    )
