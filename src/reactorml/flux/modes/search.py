"""Finding the axial modes in which a set of curves varies."""

import numpy as np

from reactorml.flux.modes.features import matern
from reactorml.flux.modes.modal import Modes

MIN_MODES = 8
MAX_MODES = 24


def find_modes(grid: np.ndarray, groups: list[np.ndarray]) -> Modes:
    """The smoothed principal components that stand above the noise.

    Parameters
    ----------
    groups : list of ndarray, each of shape (n_curves, len(grid)), without gaps

    Returns
    -------
    Modes that span the groups' means and their variation, ordered by variance within groups.
    """
    curves = np.vstack(groups)
    short, long = sorted(curves.shape)
    power, vectors = np.linalg.eigh(curves.T @ curves)
    power, vectors = np.maximum(power[::-1][:short], 1e-30), vectors[:, ::-1]

    # White noise has a Marchenko-Pastur spectrum. Its median gives its level and its upper edge.
    aspect = short / long
    noise_power = np.median(power) / (1 - aspect / 3)
    above_noise = int(np.sum(power > noise_power * (1 + np.sqrt(aspect)) ** 2))
    count = min(max(above_noise, MIN_MODES), MAX_MODES, short, len(grid) - 1)

    # With hardly more curves or points than modes, the median is signal and tells no noise level.
    noise = noise_power / long if short > 2 * count else power[-1] / long
    smooth, length_scale = _smooth(grid, vectors[:, :count], noise / power[:count])
    span = np.linalg.qr(smooth)[0]
    within = np.vstack([group - group.mean(axis=0) for group in groups]) @ span
    rotation = np.linalg.eigh(within.T @ within)[1][:, ::-1]
    return Modes(grid=grid, table=span @ rotation, length_scale=length_scale)


def _smooth(grid: np.ndarray, vectors: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, float]:
    """Denoise unit vectors with a Matern-3/2 GP in z, whose length scale is the likeliest.

    `noise`, shape (n_vectors,), is the variance of each vector's elements' error.
    """
    amplitudes = np.logspace(-2, 3, 11)[:, None, None] / len(grid)
    candidates = []
    for length_scale in np.geomspace(np.median(np.diff(grid)), np.ptp(grid), 7):
        scaled = grid[:, None] / length_scale
        spectrum, axes = np.linalg.eigh(matern(scaled[:, None], scaled[None]))
        rotated = axes.T @ vectors
        signal = amplitudes * np.maximum(spectrum, 1e-14)[:, None]
        cost = np.sum(rotated**2 / (signal + noise) + np.log(signal + noise), axis=1)
        best = signal[cost.argmin(axis=0), :, 0].T
        smooth = axes @ (rotated * best / (best + noise))
        candidates.append((cost.min(axis=0).sum(), smooth, float(length_scale)))
    return min(candidates, key=lambda candidate: candidate[0])[1:]
