"""Gaussian processes over cycles, averaged by how well each explains the history.

A few tens of cycles cannot settle which columns matter, and the likeliest single kernel forecasts
badly. So each series of values is predicted by all kernels, weighted by their marginal likelihood.
The size of the scatter has an inverse-gamma prior and is integrated out.

Symbols: s kernels, n cycles, q series.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack
from scipy.special import softmax

from reactorml.flux.trend.kernels import Kernels
from reactorml.stored import Fitted

Moments = tuple[np.ndarray, np.ndarray]

PRIOR_CYCLES = 4.0
"""How many cycles the expected scatter counts for."""
FULL_SAMPLE_CYCLES = 100
"""A longer history keeps only the kernels that its latest cycles favour, to bound the time."""
KEPT_KERNELS = 64
ODD_ROUNDS = 2
ODD = 1.5
"""What a cycle's squared error exceeds this many variances by is taken for its own oddness."""
MAX_USUAL_ODDNESS = 30.0
STATES_PER_BLOCK = 256


@dataclass(frozen=True)
class Solution:
    """What a history gives under each kernel.

    Attributes
    ----------
    whitening : ndarray, shape (s, n, n), the inverse of the covariance's Cholesky factor.
    innovations : ndarray, shape (s, n, q), the whitened values.
    """

    whitening: np.ndarray
    innovations: np.ndarray

    @cached_property
    def pivots(self) -> np.ndarray:
        """Shape (s, n, 1): 1 over each cycle's standard deviation given the earlier ones."""
        return np.diagonal(self.whitening, axis1=1, axis2=2)[..., None]

    @cached_property
    def squares(self) -> np.ndarray:
        return np.sum(self.innovations**2, axis=1, keepdims=True)

    @cached_property
    def log_root(self) -> np.ndarray:
        """Minus half the covariance's log determinant, shape (s, 1, 1)."""
        return np.log(self.pivots).sum(axis=1, keepdims=True)


class Trend(Fitted):
    """Series over the cycles of a timeline. Means and variances are those of a new cycle.

    Attributes
    ----------
    values : ndarray, shape (n, q), each series about zero.
    scatter : ndarray, shape (q,), the variance that each is expected to leave unpredicted.
    sharing : the weight, beside a series' own evidence for a kernel, of the typical series'.
    oddness : ndarray, shape (n,), the factor on each cycle's scatter.
    """

    kernels: Kernels
    values: np.ndarray
    scatter: np.ndarray
    sharing: float
    oddness: np.ndarray

    @classmethod
    def fit(
        cls, kernels: Kernels, values: np.ndarray, scatter: np.ndarray, sharing: float
    ) -> Trend:
        """Find the odd cycles, so that they have little say."""
        count = len(values)
        oddness = np.ones(count)
        trend = cls(
            kernels=kernels, values=values, scatter=scatter, sharing=sharing, oddness=oddness
        )
        if count > FULL_SAMPLE_CYCLES:
            latest = slice(-FULL_SAMPLE_CYCLES, None)
            recent = trend.amended(values=values[latest], oddness=trend.oddness[latest])
            affordable = len(kernels) * (FULL_SAMPLE_CYCLES / count) ** 2
            trend = trend.amended(kernels=recent.pruned(max(int(affordable), 1)).kernels)
        for _ in range(ODD_ROUNDS):
            trend = trend.amended(oddness=trend._found_oddness())
        return trend

    def pruned(self, count: int = KEPT_KERNELS) -> Trend:
        """With only the kernels of most weight, which predict nearly the same in less time."""
        order = np.argsort(-self.weights @ self._importance, kind="stable")
        return self.amended(kernels=self.kernels.select(np.sort(order[:count])))

    def amended(self, **changes: object) -> Trend:
        """A copy with other fields and, unlike `model_copy`'s, nothing solved."""
        return Trend(**{name: getattr(self, name) for name in Trend.model_fields} | changes)

    def predict(self, states: np.ndarray) -> Moments:
        """Mean and variance, shape (k, q), at states (k, n_columns)."""
        solution, found = self.solution, np.empty((2, len(states), self.values.shape[1]))
        for start in range(0, len(states), STATES_PER_BLOCK):
            block = slice(start, start + STATES_PER_BLOCK)
            points = self.kernels.points(states[block])
            cross = self._whitened_cross(points)
            left = (
                self.kernels.between(points, points)
                + self._usual_oddness
                - np.sum(cross**2, axis=2)
            )
            found[:, block] = self._average(
                cross @ solution.innovations,
                left[..., None],
                solution.squares,
                solution.log_root,
                len(self.values),
            )
        return found[0], found[1]

    def leave_one_out(self) -> Moments:
        """Mean and variance, shape (n, q), of each cycle from all the others."""
        errors, variance, squares, log_root, count = self._left_out()
        return self._average(self.values - errors, variance, squares, log_root, count)

    def roll_forward(self) -> Moments:
        """Mean and variance, shape (n, q), of each cycle from those before it."""
        innovations, pivots = self.solution.innovations, self.solution.pivots
        return self._average(
            self.values - innovations / pivots,
            pivots**-2 - self.oddness[:, None] + self._usual_oddness,
            np.cumsum(innovations**2, axis=1) - innovations**2,
            np.cumsum(np.log(pivots), axis=1) - np.log(pivots),
            np.arange(len(self.values))[:, None],
        )

    @cached_property
    def solution(self) -> Solution:
        covariance = self.kernels.among_latest(len(self.values)) + np.diag(self.oddness)
        whitening = np.linalg.cholesky(covariance)
        for factor in whitening:
            factor[:] = lapack.dtrtri(factor, lower=True)[0]
        return Solution(whitening, whitening @ self.values)

    @cached_property
    def weights(self) -> np.ndarray:
        """Each kernel's weight for each series, shape (s, q)."""
        solution = self.solution
        return self._posterior(solution.squares, solution.log_root, len(self.values))[0][:, 0]

    @cached_property
    def precision(self) -> np.ndarray:
        """The inverse covariance of a typical series, shape (n, n)."""
        solution = self.solution
        weights, scale = self._posterior(solution.squares, solution.log_root, len(self.values))
        roots = np.sqrt(weights.mean(axis=2, keepdims=True) / scale.mean(axis=2, keepdims=True))
        stacked = (roots * solution.whitening).reshape(-1, len(self.values))
        return stacked.T @ stacked

    def influence(self, states: np.ndarray) -> np.ndarray:
        """The weight, shape (k, n), of each cycle's value in a typical series' prediction."""
        blocks = np.array_split(states, len(states) // STATES_PER_BLOCK + 1)
        crosses = (self._whitened_cross(self.kernels.points(block)) for block in blocks)
        weights = self.weights.mean(axis=1)
        return np.vstack([np.tensordot(weights, c @ self.solution.whitening, 1) for c in crosses])

    @property
    def _usual_oddness(self) -> float:
        """What to expect of a new cycle, short of a freak."""
        return float(np.minimum(self.oddness, MAX_USUAL_ODDNESS).mean())

    @property
    def _importance(self) -> np.ndarray:
        return self.scatter**0.25 / np.sum(self.scatter**0.25)

    def _whitened_cross(self, points: np.ndarray) -> np.ndarray:
        cross = self.kernels.between(points[:, None], self.kernels.cycles)
        return cross @ self.solution.whitening.transpose(0, 2, 1)

    def _left_out(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
        """Each cycle's error without it, and then the arguments of `_average` after the means."""
        solution = self.solution
        precision = np.sum(solution.whitening**2, axis=1)[..., None]
        errors = solution.whitening.transpose(0, 2, 1) @ solution.innovations / precision
        return (
            errors,
            1 / precision - self.oddness[:, None] + self._usual_oddness,
            np.maximum(solution.squares - errors**2 * precision, 0),
            solution.log_root - np.log(precision) / 2,
            len(self.values) - 1,
        )

    def _found_oddness(self) -> np.ndarray:
        errors, variance, *_ = self._left_out()
        variance = variance - self._usual_oddness + 1
        solution = self.solution
        weights, scale = self._posterior(solution.squares, solution.log_root, len(self.values))
        excess = np.sum(weights * (errors**2 / scale - ODD * variance), axis=0) @ self._importance
        return 1 + np.maximum(excess, 0)

    def _posterior(
        self, squares: np.ndarray, log_root: np.ndarray, count: np.ndarray | int
    ) -> Moments:
        """The kernels' weights, and the scatter's variance under each, after `count` cycles."""
        # The unknown constant uses up one cycle.
        degrees, total = PRIOR_CYCLES + count - 1, PRIOR_CYCLES * self.scatter + squares
        evidence = log_root - degrees / 2 * np.log(total)
        evidence += self.sharing * (evidence @ self._importance)[..., None]
        return softmax(evidence, axis=0), total / degrees

    def _average(
        self,
        means: np.ndarray,
        variances: np.ndarray,
        squares: np.ndarray,
        log_root: np.ndarray,
        count: np.ndarray | int,
    ) -> Moments:
        weights, scale = self._posterior(squares, log_root, count)
        mean = np.sum(weights * means, axis=0)
        return mean, np.sum(weights * (scale * variances + (means - mean) ** 2), axis=0)
