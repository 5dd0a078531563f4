"""The distribution of a stream of values, in memory that does not grow with their number."""

import numpy as np


class Tally:
    """Exact moments and extremes, and the exact rank of each value of the first batch.

    Quantiles are interpolated between those ranks. They are exact for a single batch, and
    otherwise off in probability by about one over the first batch's size at most.
    """

    def __init__(self) -> None:
        self.count = 0
        self.mean = 0.0
        self.low, self.high = np.inf, -np.inf
        self._squares = 0.0
        self._marks = np.empty(0)
        self._ranks = np.empty((0, 2), dtype=int)  # values below each mark, and up to it

    @property
    def std(self) -> float:
        return float(np.sqrt(self._squares / self.count)) if self.high > self.low else 0.0

    def add(self, values: np.ndarray) -> None:
        """Count a batch of finite values, shape (n,)."""
        if not len(values):
            return
        values = np.sort(values)
        if not self.count:
            self._marks = np.unique(values)
            self._ranks = np.zeros((len(self._marks), 2), dtype=int)
        self._ranks[:, 0] += values.searchsorted(self._marks, "left")
        self._ranks[:, 1] += values.searchsorted(self._marks, "right")
        self.low, self.high = min(self.low, values[0]), max(self.high, values[-1])
        # Merging central moments (Chan et al.) does not cancel when the spread is small.
        shift, share = values.mean() - self.mean, len(values) / (self.count + len(values))
        self._squares += len(values) * values.var() + shift**2 * self.count * share
        self.mean += shift * share
        self.count += len(values)

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """The values below which those shares of the stream lie."""
        values, shares_below = self._steps()
        return np.interp(shares, shares_below, values)

    def cdf(self, values: np.ndarray) -> np.ndarray:
        """The share of the stream that is at or below each value."""
        return np.interp(values, *self._steps())

    def _steps(self) -> tuple[np.ndarray, np.ndarray]:
        values = np.r_[self.low, self._marks.repeat(2), self.high]
        return values, np.r_[0, self._ranks.ravel() / self.count, 1]
