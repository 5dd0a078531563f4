"""What tells a real group of curves from a cut continuum, displaced wires or a lone profile."""

from itertools import combinations

import numpy as np

from reactorml.flux.scans.shapes import z_scores

# A wire displaced by up to this share of its length still belongs to its group.
MAX_SHIFT = 0.05
# A cluster with under this share of a pair's profiles may be just a few displaced wires.
FEW = 0.2
# Curves whose z-scores differ by less (RMS) are alike, however precise the measurements are.
ALIKE = 0.25
# Fewer profiles than this for each coefficient, and a fitted trend would absorb the groups.
PROFILES_PER_COEFFICIENT = 8


def squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Squared Euclidean distance from each row of `first` to each row of `second`."""
    norms = np.sum(first**2, axis=1)[:, None] + np.sum(second**2, axis=1)
    return np.maximum(norms - 2 * first @ second.T, 0)


def shifted_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """RMS difference between each pair of rows, z-scored where they overlap at their best shift."""
    n_points = first.shape[1]
    reach = round(MAX_SHIFT * n_points)
    best = np.full((len(first), len(second)), np.inf)
    for shift in np.unique(np.linspace(-reach, reach, 19).round().astype(int)):
        up, down = max(shift, 0), max(-shift, 0)
        moved = z_scores(first[:, up : n_points - down])
        fixed = z_scores(second[:, down : n_points - up])
        best = np.minimum(best, squared_distances(moved, fixed) / moved.shape[1])
    return np.sqrt(best)


def lone_curves(curves: np.ndarray, min_size: int, factor: float) -> np.ndarray:
    """Mask of the z-scored curves that have too few others near them to make a group."""
    lone = np.zeros(len(curves), dtype=bool)
    if len(curves) < 2 * min_size:
        return lone
    distances = np.sqrt(squared_distances(curves, curves) / curves.shape[1])
    # Each curve is its own nearest neighbour.
    reach = np.sort(distances, axis=1)[:, min_size - 1]
    limit = max(factor * np.median(reach), ALIKE)
    suspects = reach > limit
    if suspects.any():
        shifted = shifted_distances(curves[suspects], curves)
        lone[suspects] = np.sort(shifted, axis=1)[:, min_size - 1] > limit
    return lone


def without_trend(curves: np.ndarray, state: np.ndarray) -> np.ndarray | None:
    """The curves less their linear trend with the state; None if there is none to fit."""
    state = state[:, np.ptp(state, axis=0) > 0]
    if not 0 < state.shape[1] <= len(curves) / PROFILES_PER_COEFFICIENT - 1:
        return None
    state = z_scores(state.T).T
    return curves - state @ np.linalg.lstsq(state, curves)[0]


def separation(first: np.ndarray, second: np.ndarray) -> float:
    """Distance between two clusters' centres, in standard deviations along the line between."""
    axis = first.mean(axis=0) - second.mean(axis=0)
    variance = (np.var(first @ axis, ddof=1) + np.var(second @ axis, ddof=1)) / 2
    return float(axis @ axis / np.sqrt(variance + 1e-24))


def continuum_separation(count: int) -> float:
    """A separation that cutting `count` evenly scattered curves in two very rarely reaches.

    The halves of a uniform distribution are sqrt(12) of their standard deviations apart, those of
    a bell-shaped one less. The second term allows for chance gaps in a small sample.
    """
    return float(np.sqrt(12) + 12 / np.sqrt(count))


def are_distinct(curves: np.ndarray, labels: np.ndarray, min_separation: float | None) -> bool:
    """Whether a gap parts every two clusters, and neither is a few shifted copies of the other."""
    groups = [curves[labels == label] for label in np.unique(labels)]
    for first, second in combinations(groups, 2):
        count = len(first) + len(second)
        needed = continuum_separation(count) if min_separation is None else min_separation
        if separation(first, second) < needed:
            return False
        if min(len(first), len(second)) < FEW * count:
            centres = z_scores(np.array([first.mean(axis=0), second.mean(axis=0)]))
            apart = np.sqrt(np.mean((centres[0] - centres[1]) ** 2))
            if shifted_distances(centres[:1], centres[1:]).item() < apart / 2:
                return False
    return True
