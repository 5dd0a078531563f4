"""Distributions given as a table. Each one's quantile function is a row of straight pieces."""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from reactorml.priors.distributions import Distribution, Functions

MAX_ENTRIES = 100_000
Numbers = Annotated[list[float], Field(max_length=MAX_ENTRIES)]


class _Pieces(Distribution):
    @abstractmethod
    def _pieces(self) -> tuple[Any, Any, Any]:
        """The weight of each piece, and its first and last value, in rising order."""

    @cached_property
    def _table(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pieces that have weight, with weights that sum to 1."""
        weights, starts, ends = (np.asarray(part, float) for part in self._pieces())
        kept = weights > 0
        return weights[kept] / weights.sum(), starts[kept], ends[kept]

    @property
    def continuous(self) -> bool:
        _, starts, ends = self._table
        return bool((starts[1:] == ends[:-1]).all())

    def moments(self) -> tuple[float, float]:
        shares, starts, ends = self._table
        middles = (starts + ends) / 2
        mean = float(shares @ middles)
        return mean, math.sqrt(shares @ ((middles - mean) ** 2 + (ends - starts) ** 2 / 12))

    def quantile(self, u: Any, functions: Functions) -> Any:
        xp, (shares, starts, ends) = functions.xp, self._table
        below = np.append(0, np.cumsum(shares)[:-1])
        if xp is np:
            piece = np.searchsorted(below[1:], u, side="right")
        else:  # TensorFlow's namespace has no searchsorted
            piece = xp.sum(xp.asarray(u[..., None] >= below[1:], dtype=np.int64), axis=-1)
        start, slope, first = (
            xp.take(column, piece, axis=0) for column in (starts, (ends - starts) / shares, below)
        )
        return start + slope * (u - first)


def _check_weights(weights: list[float], count: int, each: str) -> None:
    if len(weights) != count:
        raise ValueError(f"give {count} weights, one for each {each}, not {len(weights)}")
    if min(weights) < 0 or max(weights) == 0:
        raise ValueError("weights must be zero or more, and not all zero")


class Discrete(_Pieces):
    """One of a few values."""

    values: Numbers = Field(description="The possible values.")
    weights: Numbers | None = Field(None, description="Their chances. By default, equal.")

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.weights is not None and self.values:
            _check_weights(self.weights, len(self.values), "value")
        if len(set(self._table[1])) < 2:
            raise ValueError("give two possible values or more. A fixed one is a plain number")
        return self

    def _pieces(self) -> tuple[Any, Any, Any]:
        order = np.argsort(self.values, kind="stable")
        values = np.take(self.values, order)
        return np.take(self.weights or np.ones(len(order)), order), values, values


class Histogram(_Pieces):
    """Uniform within each bin."""

    edges: Numbers = Field(min_length=2, description="The bins' ends, in rising order.")
    weights: Numbers = Field(description="The chance or count of each bin, not its density.")

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if (np.diff(self.edges) <= 0).any():
            raise ValueError("each of the edges must be above the one before it")
        _check_weights(self.weights, len(self.edges) - 1, "bin between two edges")
        return self

    def _pieces(self) -> tuple[Any, Any, Any]:
        return self.weights, self.edges[:-1], self.edges[1:]


class Samples(_Pieces):
    """Observed values, each in the middle of its share, joined by straight lines (Hazen's rule).

    It has the sample's mean, and goes beyond none of its values.
    """

    values: Numbers = Field(description="Measured values of the parameter.")

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if len(set(self.values)) < 2:
            raise ValueError("give two different values or more. A fixed one is a plain number")
        return self

    def _pieces(self) -> tuple[Any, Any, Any]:
        values = np.sort(self.values)
        weights = np.r_[0.5, np.ones(len(values) - 1), 0.5]
        return weights, np.r_[values[0], values], np.r_[values, values[-1]]
