"""PRIORS files."""

from pathlib import Path

from reactorml.errors import InputError
from reactorml.files.settings import read_yaml
from reactorml.priors import Priors


def read_priors(path: Path) -> Priors:
    """The priors in a YAML file."""
    entries = read_yaml(path)
    try:
        return Priors(entries)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
