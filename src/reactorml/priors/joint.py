"""The joint distribution of a model's parameters: marginals tied by a Gaussian copula."""

import logging
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from reactorml.errors import InputError
from reactorml.priors.distributions import Distribution, Functions
from reactorml.priors.parsing import parse_priors

logger = logging.getLogger(__name__)

SamplingMethod = Literal["random", "lhs", "sobol"]

MAX_VALUES = 50_000_000
# Generators can return exactly 0, whose normal quantile is infinite.
_EDGE = 2.0**-53
# Columns are mapped a block of rows at a time, so that temporaries stay in the cache.
_BLOCK = 8192


class Priors:
    """Parameters' distributions, from a mapping in the PRIORS format.

    Attributes
    ----------
    names : list of str
        The d uncertain parameters, in the order given, which is that of every array's columns.
    fixed : dict
        The parameters given as plain numbers.
    labels : dict
        Those given as a word, such as a material.
    units : dict
        Of the parameters that have the key `unit`.
    differentiable : bool
        Whether `from_normal` has no jumps, as it does for a discrete parameter.
    mean, std : ndarray, shape (d,)
        The true moments, so a truncated normal's `std` is below the one that it was given.
    correlation : ndarray, shape (d, d)
        Of the parameters' normal scores, which for plain normals is that of the parameters.
    correlated : bool
    """

    def __init__(self, entries: Mapping[str, Any]) -> None:
        parameters, self.units, self.correlation = parse_priors(entries)
        self.entries = dict(entries)
        self._columns = list(parameters)
        self.distributions = {k: v for k, v in parameters.items() if isinstance(v, Distribution)}
        self.fixed = {k: v for k, v in parameters.items() if isinstance(v, float)}
        self.labels = {k: v for k, v in parameters.items() if isinstance(v, str)}
        self.names = list(self.distributions)
        self.differentiable = all(one.continuous for one in self.distributions.values())
        moments = [distribution.moments() for distribution in self.distributions.values()]
        self.mean, self.std = np.reshape(moments, (-1, 2)).T
        self.correlated = bool(np.triu(self.correlation, 1).any())
        self._mixing = np.linalg.cholesky(self.correlation).T

    def __repr__(self) -> str:
        return f"Priors({self.entries!r})"

    def uncertain(self) -> Priors:
        """These priors without their fixed parameters."""
        fixed = {*self.fixed, *self.labels}
        kept = {name: own for name, own in self.entries.items() if str(name).strip() not in fixed}
        return Priors(kept) if self.names else self

    def from_normal(
        self,
        g: Any,
        xp: Any = np,
        cdf: Callable[[Any], Any] = ndtr,
        inverse_cdf: Callable[[Any], Any] = ndtri,
    ) -> Any:
        """Parameters, shape (..., d), from independent standard normals of that shape.

        For gradients, pass a namespace with the standard normal cdf and its inverse in it.
        """
        if not self.names:
            return g
        functions = Functions(xp, cdf, inverse_cdf)
        scores = xp.matmul(g, self._mixing) if self.correlated else g
        columns = [
            distribution.from_normal(scores[..., column], functions)
            for column, distribution in enumerate(self.distributions.values())
        ]
        return xp.stack(columns, axis=-1)

    def from_unit(self, u: np.ndarray) -> np.ndarray:
        """Parameters, shape (n, d), from independent uniform values in 0-1 of that shape."""
        return self._by_blocks(u, mix=self.correlated)

    def sample(self, size: int, method: SamplingMethod = "random", seed: int = 0) -> pd.DataFrame:
        """`size` rows with a column a parameter, fixed ones included.

        With `random` and `sobol`, a larger sample from the same seed starts with the smaller one.
        """
        limit = MAX_VALUES // max(len(self._columns), 1)
        if not 1 <= size <= limit:
            raise InputError(f"Cannot draw {size:,} samples. Choose a size from 1 to {limit:,}.")
        u = _unit_design(size, len(self.names), method, np.random.default_rng(seed))
        if method == "lhs" and self.correlated:
            # Mixing would undo the strata, so each column is reordered instead (Iman and Conover).
            scores = ndtri(np.clip(u, _EDGE, 1 - _EDGE)) @ self._mixing
            np.put_along_axis(u, scores.argsort(axis=0), np.sort(u, axis=0), axis=0)
        values = self._by_blocks(u, mix=self.correlated and method != "lhs")
        return self.table(values)

    def table(self, values: np.ndarray) -> pd.DataFrame:
        """Uncertain parameters, shape (n, d), with a column too for each that is fixed."""
        columns = dict(zip(self.names, values.T, strict=True))
        given: dict[str, float | str] = {**self.fixed, **self.labels}
        columns |= {name: np.full(len(values), value) for name, value in given.items()}
        frame = pd.DataFrame({name: columns[name] for name in self._columns}, copy=False)
        frame.attrs = {"units": self.units} if self.units else {}
        return frame

    def _by_blocks(self, u: np.ndarray, mix: bool) -> np.ndarray:
        values = np.empty((len(u), len(self.names)), order="F")
        functions = Functions()
        for start in range(0, len(u), _BLOCK):
            rows = slice(start, start + _BLOCK)
            block = np.clip(u[rows], _EDGE, 1 - _EDGE)
            if mix:
                values[rows] = self.from_normal(ndtri(block))
                continue
            for column, distribution in enumerate(self.distributions.values()):
                values[rows, column] = distribution.quantile(block[:, column], functions)
        return values


def _unit_design(size: int, width: int, method: str, rng: np.random.Generator) -> np.ndarray:
    """Points in the unit cube, shape (size, width)."""
    if method not in get_args(SamplingMethod):
        raise InputError(f"There is no sampling method '{method}'. Choose random, lhs or sobol.")
    if method == "random" or width == 0:
        return rng.random((size, width))

    from scipy.stats import qmc

    if method == "lhs":
        return qmc.LatinHypercube(width, rng=rng).random(size)
    if size & (size - 1):
        logger.info("Sobol points are most even at a power of two: %d.", 1 << size.bit_length())
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The balance properties")
        return qmc.Sobol(width, rng=rng).random(size)
