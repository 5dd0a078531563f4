"""PRIORS files."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from reactorml.errors import InputError
from reactorml.files.settings import read_yaml
from reactorml.priors import Priors


def read_priors(source: Priors | Mapping[str, Any] | PathLike | str) -> Priors:
    """The priors in a YAML file, or in a mapping of that format."""
    if isinstance(source, Priors):
        return source
    if not isinstance(source, str | PathLike):
        return Priors(source)
    entries = read_yaml(Path(source))
    try:
        return Priors(entries)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
