"""Savitzky-Golay smoothing. It serves clustering only: models are fitted to unsmoothed values."""

import numpy as np


def savitzky_golay(values: np.ndarray, window: int, order: int) -> np.ndarray:
    """Smooth evenly spaced, complete rows by a moving least-squares polynomial.

    `window` is an odd number of points, and shrinks to fit short rows. Near each end the
    polynomial of the outermost window is used. This is SciPy's filter, without the second that
    importing `scipy.signal` takes.
    """
    n_points = values.shape[-1]
    window = min(window, n_points - 1 + n_points % 2)
    if window <= order + 1:
        return values
    basis = np.linalg.qr(np.vander(np.linspace(-1, 1, window), order + 1))[0]
    fit, half = basis @ basis.T, window // 2
    middle = np.lib.stride_tricks.sliding_window_view(values, window, axis=-1) @ fit[half]
    start, end = values[..., :window] @ fit[:, :half], values[..., -window:] @ fit[:, -half:]
    return np.concatenate([start, middle, end], axis=-1)
