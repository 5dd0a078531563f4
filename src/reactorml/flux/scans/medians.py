"""Medians of finite values by sorting, which is several times quicker than `numpy.median`."""

import numpy as np


def median(values: np.ndarray) -> np.ndarray:
    """The median along the last axis."""
    ordered, count = np.sort(values), values.shape[-1]
    return (ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2


def median_of_others(values: np.ndarray) -> np.ndarray:
    """For each row of (k, n), the median of all other rows."""
    ordered, rank = np.sort(values, axis=0), values.argsort(axis=0).argsort(axis=0)
    middles = (len(values) - 2) // 2, (len(values) - 1) // 2
    return np.mean([np.where(rank <= at, ordered[at + 1], ordered[at]) for at in middles], axis=0)
