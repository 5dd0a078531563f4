"""The default method's covariance between reactor states."""

import numpy as np

from reactorml.flux.modes.features import matern, squared_exponential
from reactorml.stored import Fitted

N_QUANTILES = 64
RANK_SMOOTHING = 0.1
"""Width of the logistic step at each quantile, in standard deviations of the column."""


class StateScale(Fitted):
    """Maps each state column to the mean of its z-score and its smoothed, standardised rank.

    Plants measure most often where shapes change fastest, as at the start of a fuel cycle.
    Ranks stretch those regions; z-scores keep distances meaningful outside the data.

    Attributes
    ----------
    quantiles : ndarray, shape (N_QUANTILES, n_columns)
    """

    quantiles: np.ndarray

    @classmethod
    def fit(cls, states: np.ndarray) -> StateScale:
        levels = (np.arange(N_QUANTILES) + 0.5) / N_QUANTILES
        return cls(quantiles=np.quantile(states, levels, axis=0).reshape(N_QUANTILES, -1))

    @property
    def spread(self) -> np.ndarray:
        """Each column's standard deviation; infinite for a constant one, which then drops out."""
        return np.where(np.ptp(self.quantiles, axis=0) > 0, self.quantiles.std(axis=0), np.inf)

    def __call__(self, states: np.ndarray) -> np.ndarray:
        offsets = (states[:, None] - self.quantiles) / self.spread
        rank = np.tanh(offsets / (2 * RANK_SMOOTHING)).mean(axis=1) * np.sqrt(3)
        return (offsets.mean(axis=1) + rank) / 2


class StateKernel(Fitted):
    """A unit-variance kernel with a length scale per column.

    Attributes
    ----------
    length_scales : ndarray, shape (n_columns,), in the units of `StateScale`
    rough : Matern-3/2 if true, else the squared exponential, whose low rank is cheaper to solve.
    """

    length_scales: np.ndarray
    rough: bool

    def __call__(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        kernel = matern if self.rough else squared_exponential
        return kernel(first / self.length_scales, second / self.length_scales)

    def gradient(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Derivatives by the logarithm of each length scale, along a new last axis."""
        apart = ((first - second) / self.length_scales) ** 2
        total = apart.sum(axis=-1, keepdims=True)
        return apart * (3 * np.exp(-np.sqrt(3 * total)) if self.rough else np.exp(-total / 2))
