"""Moments and a bounded sample of a stream of weighted rows, with weights as logarithms."""

import numpy as np
from scipy.special import logsumexp

MAX_KEPT = 100_000
MAX_KEPT_VALUES = 10_000_000
CHECKPOINT_RATIO = 1.25


def effective_size(log_weights: np.ndarray) -> float:
    """Kish's: the squared sum of the weights over the sum of their squares."""
    return float(np.exp(2 * logsumexp(log_weights) - logsumexp(2 * log_weights)))


def resample(weights: np.ndarray, count: int) -> np.ndarray:
    """`count` row numbers in proportion to `weights`, at even steps of their running sum."""
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, (np.arange(count) + 0.5) / count * cumulative[-1])


class WeightedStream:
    """Takes rows of shape (n, k) a chunk at a time, in constant memory.

    Attributes
    ----------
    count, failed : rows taken, and those of weight zero.
    history : (count, mean, std) at growing counts.
    """

    def __init__(self, centre: np.ndarray, seed: int) -> None:
        """`centre`, shape (k,), lies near the rows, which keeps sums of squares accurate."""
        self.count = self.failed = 0
        self.history: list[tuple[int, np.ndarray, np.ndarray]] = []
        self._centre, self._random = centre, np.random.default_rng(seed)
        self._capacity = min(MAX_KEPT, MAX_KEPT_VALUES // len(centre))
        self._top, self._total, self._squared_total = -np.inf, 0.0, 0.0
        self._moments = np.zeros((2, len(centre)))
        self._kept: list[np.ndarray] = []
        self._threshold = -np.inf

    def add(self, log_weights: np.ndarray, rows: np.ndarray) -> None:
        alive = np.isfinite(log_weights)
        self.count += len(alive)
        self.failed += int(np.sum(~alive))
        if not alive.any():
            return
        log_weights, rows = log_weights[alive], rows[alive]
        top = max(self._top, log_weights.max())
        shrink, weights = np.exp(self._top - top), np.exp(log_weights - top)
        offsets = rows - self._centre
        self._top = top
        self._total = shrink * self._total + weights.sum()
        self._squared_total = shrink**2 * self._squared_total + weights @ weights
        self._moments = shrink * self._moments + [weights @ offsets, weights @ offsets**2]
        if not self.history or self.count >= CHECKPOINT_RATIO * self.history[-1][0]:
            self.history.append((self.count, self.mean, self.std))

        # Priority sampling (Duffield, Lund and Thorup, 2007) keeps an unbiased weighted subset.
        priority = log_weights + self._random.standard_exponential(len(rows))
        chosen = priority > self._threshold
        self._kept.append(np.column_stack([priority[chosen], log_weights[chosen], rows[chosen]]))
        if sum(map(len, self._kept)) > 2 * self._capacity:
            self._prune()

    @property
    def mean(self) -> np.ndarray:
        return self._centre + self._moments[0] / self._total

    @property
    def std(self) -> np.ndarray:
        first, second = self._moments / self._total
        return np.sqrt(np.maximum(second - first**2, 0.0))

    @property
    def log_total(self) -> float:
        """Of the sum of the weights."""
        return float(self._top + np.log(self._total)) if self._total else -np.inf

    @property
    def effective_samples(self) -> float:
        """As `effective_size` gives it."""
        return float(self._total**2 / self._squared_total) if self._total else 0.0

    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights that sum to 1, and their rows: all of them, if there are few enough."""
        self._prune()
        kept = self._kept[0]
        weights = np.exp(np.maximum(kept[:, 1], self._threshold) - self._top)
        return weights / weights.sum(), kept[:, 2:]

    def _prune(self) -> None:
        kept = np.concatenate(self._kept)
        if (surplus := len(kept) - self._capacity) > 0:
            self._threshold = np.partition(kept[:, 0], surplus - 1)[surplus - 1]
            kept = kept[kept[:, 0] > self._threshold]
        self._kept = [kept]
