"""`reactorml.Priors`, which also opens a file."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from reactorml import priors
from reactorml.files.priors import read_priors


class Priors(priors.Priors):
    """What is known of a model's parameters: a PRIORS file's path, or a mapping in that format.

    A parameter may also be a continuous distribution of `scipy.stats`, and given as a keyword:

        Priors(power=scipy.stats.norm(25, 2), gap={"distribution": "uniform", "low": 0, "high": 1})
    """

    def __init__(
        self, entries: priors.Priors | Mapping[str, Any] | PathLike | str | None = None, **more: Any
    ) -> None:
        if entries is not None and not isinstance(entries, Mapping):
            entries = read_priors(entries).entries
        super().__init__({**(entries or {}), **more})
