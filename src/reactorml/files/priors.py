"""PRIORS files."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reactorml.errors import InputError
from reactorml.files.settings import read_yaml
from reactorml.priors import Priors


def read_priors(path: Priors | Mapping[str, Any] | str | os.PathLike[str]) -> Priors:
    """The priors in a YAML file, or in a mapping of the same form."""
    if isinstance(path, Priors | Mapping):
        return path if isinstance(path, Priors) else Priors(path)
    entries = read_yaml(Path(path))
    try:
        return Priors(entries)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
