"""A Gaussian process of one output, with the doubt that is left between its runs.

It has the surrogates' kernel. Everything here is on the output's warped scale, where the doubt is
normal.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from reactorml.surrogate.families.kernel import correlation, squared_distances, tune

BLOCK = 1024


class Kriging:
    """Fitted to x, shape (n_runs, n_inputs), and y, shape (n_runs,).

    Attributes
    ----------
    warp : from the output to the scale of all results.
    inflation : the factor on the kernel's variances that its leave-one-out errors call for.
    noise : the variance of a run about the mean.
    """

    def __init__(self, x: np.ndarray, y: np.ndarray, exact: bool = True) -> None:
        # A smoother kernel, or a readier belief in noise, is too sure of what lies between runs.
        self.kernel = kernel = tune(x, y, ("matern52",), thorough=False, exact=exact)
        self.warp, self._input_warp = kernel.output_warp, kernel.input_warp
        self._runs, target = self.place(x), self.warp(y) - 0.5
        factor = cholesky(kernel.covariance(self._runs)[2], lower=True)
        self._whitening = solve_triangular(factor, np.eye(len(y)), lower=True).T
        self._weights = self._whitening @ (target @ self._whitening)
        precisions = np.sum(self._whitening**2, axis=1)
        # The likeliest kernel of few runs is too sure of itself, which its own misses show.
        self.inflation = max(1.0, float(np.mean(self._weights**2 / precisions)))
        self.noise = self.inflation * kernel.variances[2]

    @property
    def relevance(self) -> np.ndarray:
        """How strongly the mean follows each input, shape (n_inputs,)."""
        steps = 0.1 * np.eye(self._runs.shape[1])
        return np.array(
            [np.abs(self.mean(self._runs + s) - self.mean(self._runs)).mean() for s in steps]
        )

    def unwarp(self, warped: np.ndarray) -> np.ndarray:
        """Undo `warp`, which goes on straight past the runs' range and so rules no value out."""
        inside = np.clip(warped, 0, 1)
        values = self.warp.inverse(inside)
        return values + (warped - inside) * self.warp.span / self.warp.slope(values)

    def place(self, x: np.ndarray) -> np.ndarray:
        """Cases in the kernel's coordinates, which the other methods take."""
        return self._input_warp(x) - 0.5

    def mean(self, u: np.ndarray) -> np.ndarray:
        """Shape (n,)."""
        blocks = np.split(u, range(BLOCK, len(u), BLOCK))
        return 0.5 + np.concatenate([self._prior(b, self._runs) @ self._weights for b in blocks])

    def moments(self, u: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean, and the variance of a run about it, each of shape (n,).

        That includes the noise, which may be a shape too fine for the runs so far to show.
        """
        signal, plane, _ = self.kernel.variances
        mean, variance = np.empty(len(u)), signal + plane * (1 + np.sum(u * u, axis=1))
        floor = 1e-13 * variance
        for rows in (slice(start, start + BLOCK) for start in range(0, len(u), BLOCK)):
            prior = self._prior(u[rows], self._runs)
            mean[rows], white = prior @ self._weights, prior @ self._whitening
            variance[rows] -= np.einsum("ij,ij->i", white, white)
        return mean + 0.5, self.inflation * np.maximum(variance, floor) + self.noise

    def covariance(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Of the mean's errors, shape (n_first, n_second)."""
        left, right = (self._prior(u, self._runs) @ self._whitening for u in (first, second))
        return self.inflation * (self._prior(first, second) - left @ right.T)

    def _prior(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        signal, plane, _ = self.kernel.variances
        scales = self.kernel.length_scales
        squared = squared_distances(first / scales, second / scales)
        smooth = correlation(squared, self.kernel.smoothness)
        return signal * smooth + plane * (1 + first @ second.T)
