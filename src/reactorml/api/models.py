"""From a model folder or a registry reference to an object that predicts.

Registered models run a copy of this module, so it imports as little as it can.
"""

import atexit
import re
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from pydantic import ValidationError

from reactorml.errors import InputError
from reactorml.files.outputs.model_folder import read_card, read_model
from reactorml.stored import Parameters

if TYPE_CHECKING:
    import pandas as pd

REGISTRY_SCHEME = "models:"


class Predictor(Protocol):
    def predict(self, frame: pd.DataFrame, /) -> pd.DataFrame: ...


@dataclass(frozen=True)
class Kind:
    """How one study's models are trained and loaded, and the libraries that predicting imports."""

    command: str
    build: Callable[[Parameters], Predictor]
    libraries: tuple[str, ...]


def _build_flux(parameters: Parameters) -> Predictor:
    from reactorml.flux.model import FluxModel

    return FluxModel.from_parameters(parameters)


def _build_surrogate(parameters: Parameters) -> Predictor:
    from reactorml.surrogate.model import Surrogate

    return Surrogate.from_parameters(parameters)


def _build_rules(parameters: Parameters) -> Predictor:
    from reactorml.rules.model import RuleSet

    return RuleSet.from_parameters(parameters)


COMMON = ("numpy", "pandas", "pint", "pyarrow", "pydantic", "scipy")
KINDS = {
    "flux": Kind("flux train", _build_flux, (*COMMON, "threadpoolctl")),
    "surrogate": Kind("surrogate train", _build_surrogate, (*COMMON, "joblib", "threadpoolctl")),
    "rules": Kind("rules mine", _build_rules, (*COMMON, "charset-normalizer", "filelock")),
}


def kind_named(name: str) -> Kind:
    if name not in KINDS:
        raise InputError(
            f"This reactorml knows models of kind {', '.join(KINDS)}, not {name!r}. Upgrade it."
        )
    return KINDS[name]


def load_model(reference: str | PathLike[str]) -> Predictor:
    """Return the model in a folder, or at `models:/NAME@ALIAS` or `models:/NAME/VERSION`."""
    folder = resolve_model(reference) if isinstance(reference, str) else Path(reference)
    card, parameters = read_model(folder)
    try:
        return kind_named(card.kind).build(parameters)
    except ValidationError as error:
        raise InputError(
            f"{folder} was written by another release of reactorml. Train it again or, if it is "
            "registered, load it with mlflow.pyfunc, which runs the code that it was made with."
        ) from error


def open_model[Model: Predictor](
    reference: str, expected: type[Model], kind: str
) -> tuple[Path, Model]:
    """Return the folder of a MODEL argument and the model in it, which must be of this `kind`."""
    folder = resolve_model(reference)
    model = load_model(folder)
    if not isinstance(model, expected):
        raise InputError(
            f"{reference} is a {read_card(folder).kind} model. Give one that "
            f"{KINDS[kind].command} made."
        )
    return folder, model


def split_reference(reference: str) -> tuple[str, str | None]:
    """Split `[models:/]NAME[@ALIAS or /VERSION]` into the name and the alias or version."""
    name, *label = re.split("[@/]", reference.removeprefix(REGISTRY_SCHEME).strip("/"), maxsplit=1)
    return name, label[0] if label else None


def resolve_model(reference: str) -> Path:
    """Return the model folder for a path, `models:/NAME@ALIAS` or `models:/NAME/VERSION`.

    A registered model's folder is only to be read, and may last no longer than this process.
    """
    if not reference.startswith(REGISTRY_SCHEME):
        return Path(reference)

    from reactorml.tracking.registry.shortcut import local_version
    from reactorml.tracking.store.location import CHAMPION

    name, label = split_reference(reference)
    if found := local_version(name, label or CHAMPION):
        return found[1]

    from reactorml.tracking.registry.entry import RegistryEntry
    from reactorml.tracking.store.opening import open_store

    entry = RegistryEntry(open_store(create=False), name)
    version = entry.version(label or CHAMPION)
    scratch = tempfile.mkdtemp(prefix="reactorml-")
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    return entry.download_folder(version, Path(scratch))
