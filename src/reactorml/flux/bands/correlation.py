"""How a model's errors move together along z, so that whole shapes can be drawn from its bands."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.scans.grid import onto_grid
from reactorml.flux.scans.profiles import Profiles
from reactorml.stored import Fitted

HARMONICS = 24
DRAWS = 400
MAX_PROFILES = 1000
MAX_WEIGHT = 3.0
"""No profile counts for more than one whose errors are this many times the median's."""


class ErrorCorrelation(Fitted):
    """The correlation `modes.T @ modes`, with `modes` of shape (n_modes, n_nodes)."""

    modes: np.ndarray

    @cached_property
    def draws(self) -> np.ndarray:
        """Standard normal errors along the grid, shape (`DRAWS`, n_nodes), the same each time."""
        # A Latin hypercube, turned so that its columns are uncorrelated, steadies the tails.
        levels = np.tile(ndtri((np.arange(DRAWS) + 0.5) / DRAWS), (len(self.modes), 1))
        normal = np.random.default_rng(0).permuted(levels, axis=1).T
        left, _, right = np.linalg.svd(normal, full_matrices=False)
        return np.sqrt(DRAWS) * left @ right @ self.modes


def learn_correlation(
    shapes: Profiles, grid: np.ndarray, predict: Callable[[int, np.ndarray], Mixture]
) -> ErrorCorrelation:
    """Learn from what `predict` gives for an assembly's rows of `shapes`, pooled over assemblies.

    Errors are taken in units of the model's standard deviation and expanded in cosines, which
    keeps draws smooth. The noise's share of their covariance is known, and is subtracted.
    """
    errors, noises = [], []
    stride = -(-len(shapes) // MAX_PROFILES)
    for assembly, name in enumerate(shapes.assemblies):
        # Staggered, so that the assemblies together still sample every cycle.
        rows = np.roll(np.flatnonzero(shapes.assembly == name), assembly)[::stride]
        measured, z = shapes.values[rows], shapes.z[rows]
        mixture = predict(assembly, rows)
        own = mixture.given(mixture.likeliest_cluster(measured))
        variance = own.model_variance[0] + 1e-12
        errors.append(onto_grid(z, (measured - own.mean) / np.sqrt(variance), grid))
        noises.append(onto_grid(z, 0 * measured + own.noise_variance[0] / variance, grid))
    error, noise = np.nan_to_num(np.vstack(errors)), np.nan_to_num(np.vstack(noises))
    size = np.mean(error**2, axis=1, keepdims=True) + 1e-12
    weight = np.minimum(1, MAX_WEIGHT**2 * np.median(size) / size)

    height = (np.arange(len(grid)) + 0.5) / len(grid)
    basis = np.linalg.qr(np.cos(np.pi * np.outer(height, np.arange(HARMONICS))))[0]
    terms = error @ basis
    covariance = (weight * terms).T @ terms - (basis.T * (weight * noise).sum(axis=0)) @ basis
    power, directions = np.linalg.eigh(covariance)
    # Weak modes stay: they hardly change a peak's height, but they move it along a flat top.
    real = (power > 0) | (power == power[-1])
    modes = (basis @ directions[:, real] * np.sqrt(np.abs(power[real]))).T
    return ErrorCorrelation(modes=modes / (np.linalg.norm(modes, axis=0) + 1e-300))
