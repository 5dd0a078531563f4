"""Predictions as mixtures of normals, one component a cluster."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from reactorml.normal import mean_absolute

LEVEL = 0.95
TAILS = ((1 - LEVEL) / 2, (1 + LEVEL) / 2)
NORMAL_QUANTILE = 1.96
"""Standard deviations from the mean of a normal to either end of its interval."""
BISECTIONS = 30


@dataclass(frozen=True)
class Mixture:
    """What a new measurement of k profiles of m points may read.

    Attributes
    ----------
    probability : ndarray, shape (n_clusters,)
    means, model_variance, noise_variance : ndarray, shape (n_clusters, k, m)
        Each cluster's shape, the uncertainty of the true shape, and the measurement's noise.
    floor : what no end of an interval falls below.
    """

    probability: np.ndarray
    means: np.ndarray
    model_variance: np.ndarray
    noise_variance: np.ndarray
    floor: float | None = None

    @property
    def variances(self) -> np.ndarray:
        return self.model_variance + self.noise_variance

    @property
    def mean(self) -> np.ndarray:
        return self._average(self.means)

    @property
    def noise(self) -> np.ndarray:
        """The variance of the measurement's noise."""
        return self._average(self.noise_variance)

    @property
    def std(self) -> np.ndarray:
        return np.sqrt(self._average(self.variances + (self.means - self.mean) ** 2))

    def widened(self, factor: np.ndarray | float) -> Mixture:
        """With the model's standard deviation multiplied by `factor`; the noise stays."""
        return replace(self, model_variance=self.model_variance * np.square(factor))

    def plus(self, mean: np.ndarray | float, variance: np.ndarray | float) -> Mixture:
        """With an independent normal, of shape (k, m), added to every cluster's shape."""
        return replace(self, means=self.means + mean, model_variance=self.model_variance + variance)

    def above(self, floor: float | None) -> Mixture:
        """With no shape or bound below `floor`."""
        return replace(self, means=np.clip(self.means, floor, None), floor=floor)

    def select(self, rows: np.ndarray) -> Mixture:
        """For some of the k profiles."""
        parts = self.means[:, rows], self.model_variance[:, rows], self.noise_variance[:, rows]
        return Mixture(self.probability, *parts, self.floor)

    def given(self, cluster: np.ndarray) -> Mixture:
        """The single normal that is left when each profile's cluster, shape (k,), is known."""
        pick = (cluster[None], np.arange(len(cluster))[None])
        parts = self.means[pick], self.model_variance[pick], self.noise_variance[pick]
        return Mixture(np.ones(1), *parts, self.floor)

    def likeliest_cluster(self, measured: np.ndarray) -> np.ndarray:
        """The cluster, shape (k,), that each measured profile lies closest to."""
        distance = (measured - self.means) ** 2 / self._average(self.variances)
        return np.argmin(np.nansum(distance, axis=2), axis=0)

    def cdf(self, values: np.ndarray) -> np.ndarray:
        return self._average(ndtr((values - self.means) / np.sqrt(self.variances)))

    def covers(self, values: np.ndarray) -> np.ndarray:
        """Whether each value lies inside `interval`; False where it is NaN."""
        rank = self.cdf(values)
        possible = True if self.floor is None else values >= self.floor
        return (rank >= TAILS[0]) & (rank <= TAILS[1]) & possible

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        """The central 95% interval."""
        return self._quantile(TAILS[0]), self._quantile(TAILS[1])

    def crps(self, values: np.ndarray) -> np.ndarray:
        """Continuous ranked probability score: E|X - value| - E|X - X'| / 2, in closed form."""
        means, variances = self.means, self.variances
        spread = mean_absolute(means[:, None] - means, np.sqrt(variances[:, None] + variances))
        error = mean_absolute(values - means, np.sqrt(variances))
        return self._average(error) - 0.5 * self._average(self._average(spread))

    def _quantile(self, level: float) -> np.ndarray:
        # The components' own quantiles bracket the mixture's.
        own = self.means + ndtri(level) * np.sqrt(self.variances)
        low, high = own.min(axis=0), own.max(axis=0)
        for _ in range(BISECTIONS if len(own) > 1 else 0):
            middle = (low + high) / 2
            below = self.cdf(middle) < level
            low, high = np.where(below, middle, low), np.where(below, high, middle)
        return np.clip((low + high) / 2, self.floor, None)

    def _average(self, per_cluster: np.ndarray) -> np.ndarray:
        return np.einsum("c,c...->...", self.probability, per_cluster)
