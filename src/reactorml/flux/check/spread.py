"""How far sound wires lie from their expectation: a few smooth modes, plus noise."""

from dataclasses import dataclass

import numpy as np

from reactorml.flux.check.wire import OFFSET
from reactorml.stored import Fitted

MAX_MODES = 12
PRIOR_PROFILES = 10
"""The weight, in profiles, of the whole core's covariance in each assembly's."""

GROSS = 9.0
MIN_NOISE = 1e-3


@dataclass(frozen=True)
class Expectation:
    """A normal distribution for each cluster of one wire, on the grid.

    Attributes
    ----------
    shapes : ndarray, shape (n_clusters, n)
    modes, noise : ndarray, shapes (n, n_modes) and (n,)
        The covariance is `modes @ modes.T + diag(noise)`, on the scale of `root(shape)`.
    """

    shapes: np.ndarray
    modes: np.ndarray
    noise: np.ndarray

    def roughened(self, factor: float) -> Expectation:
        """With the noise's variance multiplied by `factor`."""
        return Expectation(self.shapes, self.modes, self.noise * factor)


class Spread(Fitted):
    """The covariance of errors, each divided by `root` of its expectation.

    Attributes
    ----------
    modes : ndarray, shape (n, n_modes), orthonormal.
    pooled : ndarray, shape (n_modes,), their variances for a level of 1.
    sums, counts : each assembly's products of coefficients, and how many were added.
    noise, noise_factors : the variance by height, shape (n,), and its factor by assembly.
    """

    modes: np.ndarray
    pooled: np.ndarray
    sums: np.ndarray
    counts: np.ndarray
    noise: np.ndarray
    noise_factors: np.ndarray

    def around(
        self, shapes: np.ndarray, assembly: int, level: float, own: np.ndarray | None = None
    ) -> Expectation:
        """The distribution about `shapes`; without a training wire's `own` coefficients."""
        sums, count = self.sums[assembly], self.counts[assembly]
        if own is not None and own.any():
            sums, count = sums - np.outer(own, own), count - 1
        covariance = (sums + PRIOR_PROFILES * np.diag(self.pooled)) / (count + PRIOR_PROFILES)
        modes = self.modes @ np.linalg.cholesky(level * covariance)
        return Expectation(shapes, modes, self.noise * self.noise_factors[assembly])


def root(shape: np.ndarray) -> np.ndarray:
    """The scale on which counting noise is about even along a wire."""
    return np.sqrt(np.maximum(shape, 0) + OFFSET / 4)


def fit_spread(
    errors: np.ndarray, assembly: np.ndarray, level: np.ndarray, sound: np.ndarray
) -> tuple[Spread, np.ndarray]:
    """Fit to the `sound` ones of errors (n_profiles, n), whose modes' variance goes with `level`.

    Also returns the coefficients that each profile added to its assembly's sums.
    """
    n_points = errors.shape[1]
    power = np.mean(errors**2, axis=1)
    relative = power / np.maximum(level / np.median(level), 1)
    sound = sound & (relative <= GROSS * np.median(relative[sound]))
    weights = 1 / np.maximum(power[sound], 2 * np.median(power[sound]) + 1e-20)
    values, vectors = np.linalg.eigh((errors[sound].T * weights) @ errors[sound] / weights.sum())
    # Noise alone gives eigenvalues up to the Marchenko-Pastur edge.
    edge = (
        np.median(values[-min(n_points, sound.sum()) :])
        * (1.2 + np.sqrt(min(n_points / sound.sum(), 1))) ** 2
    )
    most = max(min(MAX_MODES, n_points // 4, sound.sum() // 5), 1)
    n_modes = int(np.clip(np.sum(values > edge), min(3, most), most))
    modes = vectors[:, ::-1][:, :n_modes]

    coefficients = errors @ modes
    left = (errors - coefficients @ modes.T) ** 2
    free = np.maximum(1 - np.sum(modes**2, axis=1), 0.1) * (1 - n_modes / (sound.sum() + 1))
    noise = np.maximum(np.mean(left[sound], axis=0) / free, MIN_NOISE**2)
    roughness = np.mean(left / free / noise, axis=1)
    counts = np.bincount(assembly, sound)
    noise_factors = np.maximum((np.bincount(assembly, roughness * sound) + 2) / (counts + 2), 0.3)

    coefficients /= np.sqrt(level)[:, None]
    floor = MIN_NOISE**2 / np.median(level)
    size = np.mean(coefficients**2 / (np.mean(coefficients[sound] ** 2, axis=0) + floor), axis=1)
    coefficients *= (sound / np.sqrt(np.maximum(size / 4, 1)))[:, None]
    # Part of each coefficient is noise, which must not count twice.
    total = np.mean(coefficients[sound] ** 2, axis=0) + floor
    real = np.maximum(1 - (noise @ modes**2) * np.mean(1 / level[sound]) / total, 0.1)
    coefficients *= np.sqrt(real)
    sums = np.zeros((len(counts), n_modes, n_modes))
    np.add.at(sums, assembly, coefficients[:, :, None] * coefficients[:, None, :])
    spread = Spread(
        modes=modes,
        pooled=total * real,
        sums=sums,
        counts=counts,
        noise=noise,
        noise_factors=noise_factors,
    )
    return spread, coefficients
