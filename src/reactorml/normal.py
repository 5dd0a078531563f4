"""Closed forms of normal distributions and processes that several studies use."""

from types import ModuleType
from typing import Any

import numpy as np
import scipy  # its subpackages load on first use, which predicting never makes


def mean_absolute(mean: np.ndarray | float, std: np.ndarray) -> np.ndarray:
    """E|X| for a normal X, whose `std` may be 0."""
    size, std = np.broadcast_arrays(np.abs(mean), std)
    z = np.divide(size, std, out=np.full(size.shape, np.inf), where=std > 0)
    return size * scipy.special.erf(z / np.sqrt(2)) + std * np.sqrt(2 / np.pi) * np.exp(-(z**2) / 2)


def normal_crps(mean: np.ndarray, std: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The continuous ranked probability score of a normal forecast, in the values' unit."""
    return mean_absolute(values - mean, std) - std / np.sqrt(np.pi)


def matern_of_distance(distance: Any, xp: ModuleType = np) -> Any:
    """The Matern-3/2 kernel at distances in length scales. `xp` is their array library."""
    scaled = 3**0.5 * distance
    return (1 + scaled) * xp.exp(-scaled)
