"""Levels against the state. All are logarithms here, and a cycle's common factor is free."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from reactorml.flux.bands.mixture import NORMAL_QUANTILE
from reactorml.flux.trend.ensemble import Trend
from reactorml.stored import Fitted

COLUMNS = ["level", "level_lower", "level_upper"]


@dataclass(frozen=True)
class Belief:
    """A normal distribution of one cycle's logarithmic levels, at all positions."""

    mean: np.ndarray
    covariance: np.ndarray

    def draws(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Plausible levels, shape (count, n_positions)."""
        values, vectors = np.linalg.eigh(self.covariance)
        root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
        return np.exp(self.mean + random.standard_normal((count, len(values))) @ root)


def with_interval(mean: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The `COLUMNS`, along a new last axis, from the moments of a logarithm."""
    return np.exp(
        mean[..., None] + np.sqrt(variance)[..., None] * NORMAL_QUANTILE * np.array([0, -1, 1])
    )


class Part(Fitted):
    """Patterns over the measured positions, the columns of `basis`, and how each one changes."""

    basis: np.ndarray
    trend: Trend

    @cached_property
    def shares(self) -> np.ndarray:
        """How much of each position's own variation lies in these patterns."""
        return np.sum(self.basis**2, axis=1)


class Levels(Fitted):
    """The levels of k measured positions, and of u more that follow from them.

    Attributes
    ----------
    columns : the state columns that they depend on.
    table : ndarray, shape (n_cycles, k), the training's levels; NaN where there is none.
    typical : ndarray, shape (k,)
    parts : what is symmetric, and the rest.
    errors : ndarray, shape (k, k), the covariance of a cycle's errors, of mean variance 1.
    factor : on the standard deviation, so that 95% intervals hold 95% of forecasts.
    noise : the variance of a measured level about the true one.
    weights, unexplained : ndarray, shapes (u, k) and (u, u)
        The unmeasured positions as means of the measured, and the covariance that this leaves.
    """

    columns: list[int]
    table: np.ndarray
    typical: np.ndarray
    parts: list[Part]
    errors: np.ndarray
    factor: float
    noise: float
    weights: np.ndarray
    unexplained: np.ndarray

    def predict(self, states: np.ndarray, position: int) -> np.ndarray:
        """The `COLUMNS`, shape (k, 3), of one position in new cycles at states (k, n_columns)."""
        mean, size = self._moments(states)
        mix = self._mixing[position]
        variance = size * (mix @ self.errors @ mix)
        if position < len(self.typical):
            variance += self._unseen(states, [position])[:, 0]
        else:
            variance += self.unexplained.diagonal()[position - len(self.typical)]
            variance += self._unseen(states, range(len(mix))) @ mix**2
        return with_interval(mean @ mix, variance)

    def belief(self, state: np.ndarray) -> Belief:
        """What a new cycle at this state, shape (n_columns,), may read."""
        (mean,), (size,) = self._moments(state[None])
        count, mixing = len(mean), self._mixing
        own = size * self.errors + np.diag(self._unseen(state[None], range(count))[0])
        covariance = mixing @ own @ mixing.T
        covariance[count:, count:] += self.unexplained
        return Belief(mixing @ mean, covariance)

    @cached_property
    def _mixing(self) -> np.ndarray:
        return np.vstack([np.eye(len(self.typical)), self.weights])

    def _moments(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means, with levels of mean 1, and the mean variance at each state."""
        mean, size = self.typical, np.zeros(len(states))
        for part in self.parts:
            found, variance = part.trend.predict(states[:, self.columns])
            mean = mean + found @ part.basis.T
            size += variance.sum(axis=1) / len(self.typical)
        return normalised(mean, len(self.typical)), size * self.factor**2

    def _unseen(self, states: np.ndarray, positions: range | list[int]) -> np.ndarray:
        """The variance, (n_states, n_positions), that comes of the cycles that each one lacks."""
        influences = [part.trend.influence(states[:, self.columns]) for part in self.parts]
        variance = np.zeros((len(states), len(positions)))
        for column, position in enumerate(positions):
            gaps = np.isnan(self.table[:, position])
            precision, influence = 0.0, 0.0
            for part, own in zip(self.parts, influences, strict=True):
                precision += part.shares[position] * part.trend.precision[np.ix_(gaps, gaps)]
                influence += part.shares[position] * own[:, gaps].T
            variance[:, column] = np.sum(influence * np.linalg.solve(precision, influence), axis=0)
        return variance


def normalised(logarithms: np.ndarray, count: int) -> np.ndarray:
    """Shifted so that the levels of the first `count` positions have a mean of 1."""
    return logarithms - logsumexp(logarithms[..., :count], axis=-1, keepdims=True) + np.log(count)
