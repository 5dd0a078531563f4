"""How often outputs pass their limits, and how far a finite sample can be believed about it."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator
from scipy.special import betaincinv

from reactorml.errors import InputError
from reactorml.names import match_name, suggestion
from reactorml.settings import Settings

ANY = "any"
TAIL = 0.025


class Limit(Settings):
    """The range that an output should stay in."""

    lower: float | None = Field(None, description="Values below it exceed the limit.")
    upper: float | None = Field(None, description="Values above it exceed the limit.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lower is None and self.upper is None:
            raise ValueError("give upper, lower or both")
        if self.lower is not None and self.upper is not None and self.lower >= self.upper:
            raise ValueError(f"lower ({self.lower:g}) must be below upper ({self.upper:g})")
        return self


def share_interval(share: np.ndarray, n: float) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's 95% interval for shares of `n` independent samples."""
    hits, misses = share * n, (1 - share) * n
    lower = np.where(hits > 0, betaincinv(hits, misses + 1, TAIL), 0.0)
    return lower, np.where(misses > 0, betaincinv(hits + 1, misses, 1 - TAIL), 1.0)


class Exceedances:
    """Counts of the samples beyond each limit and, if there are several, beyond any of them."""

    def __init__(self, outputs: Sequence[str], limits: Mapping[str, float | Limit]) -> None:
        rows = []
        for typed, given in limits.items():
            if (name := match_name(typed, outputs)) is None:
                raise InputError(
                    f"limits: the model has no output '{typed}'.{suggestion(typed, outputs)} "
                    f"Its outputs are {', '.join(outputs)}."
                )
            limit = given if isinstance(given, Limit) else Limit(lower=None, upper=given)
            rows += [(name, side, value) for side, value in limit if value is not None]
        if len({row[:2] for row in rows}) < len(rows):
            raise InputError("limits: an output is named twice, in two spellings. Keep one.")
        self._columns = [outputs.index(name) for name, _, _ in rows]
        self._signs = np.array([1 if side == "upper" else -1 for _, side, _ in rows])
        self._values = np.array([value for _, _, value in rows])
        self._rows = [*rows, (ANY, ANY, np.nan)] if len(rows) > 1 else rows
        self._counts = np.zeros((3, len(self._rows)), dtype=int)

    def add(self, means: np.ndarray, with_error: np.ndarray, inside: np.ndarray) -> None:
        """Count finished samples: outputs (n, n_outputs), and whether each is in the domain."""
        beyond = self._beyond(with_error)
        counted = (beyond, self._beyond(means), beyond | ~inside[:, None])
        self._counts += np.array([flags.sum(axis=0) for flags in counted])

    def to_frame(self, finished: int, failed: int, source_size: float = np.inf) -> pd.DataFrame:
        """A row a limit. A probability that no sample supports is NaN, and has only its bounds.

        Samples that are redrawn from a set worth `source_size` carry its sampling error too.
        """
        exceeding, without_error, doubtful = self._counts
        total = finished + failed

        def interval(count: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
            return share_interval(count / n, 1 / (1 / n + 1 / source_size))

        def estimate(count: np.ndarray) -> np.ndarray:
            return np.where(count > 0, count / finished, np.nan)

        lower, upper = interval(exceeding, finished)
        return pd.DataFrame(self._rows, columns=["output", "side", "limit"]).assign(
            exceeding=exceeding,
            probability=estimate(exceeding),
            lower=lower,
            upper=upper,
            upper_bound=interval(doubtful + failed, total)[1],
            probability_without_error=estimate(without_error),
        )

    def _beyond(self, values: np.ndarray) -> np.ndarray:
        beyond = (values[:, self._columns] - self._values) * self._signs > 0
        return np.c_[beyond, beyond.any(axis=1)] if len(self._columns) > 1 else beyond
