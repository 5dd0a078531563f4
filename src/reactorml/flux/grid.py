"""Moving between wires' own axial positions and one reference grid."""

import numpy as np


def onto_grid(z: np.ndarray, values: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Interpolate profiles to shape (n_profiles, len(grid)), leaving NaN in their gaps."""
    if z.shape[1] == len(grid) and np.all(z == grid):
        return values
    reach = 0.5 * np.median(np.diff(grid))
    rows = np.empty((len(z), len(grid)))
    for row, positions, measured in zip(rows, z, values, strict=True):
        positions, first = np.unique(positions, return_index=True)
        row[:] = np.interp(grid, positions, measured[first])
        row[(grid < positions[0] - reach) | (grid > positions[-1] + reach)] = np.nan
    return rows


def off_grid(grid: np.ndarray, table: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Interpolate curves of shape (k or 1, len(grid)), each at its own row of `z`, shape (k, m).

    Beyond the grid a curve keeps its end value.
    """
    below, share = bracket(grid, z)
    lower, upper = (np.take_along_axis(table, index, axis=1) for index in (below, below + 1))
    return lower + share * (upper - lower)


def bracket(grid: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The grid node below each z, and how far z lies towards the next one, from 0 to 1."""
    below = np.clip(np.searchsorted(grid, z, side="right") - 1, 0, len(grid) - 2)
    return below, np.clip((z - grid[below]) / np.diff(grid)[below], 0.0, 1.0)


def column_means(values: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """Weighted mean of each column without its NaNs; an empty one is interpolated."""
    weights = np.isfinite(values) * weights
    total = weights.sum(axis=0)
    known = np.flatnonzero(total > 0)
    means = np.nansum(values * weights, axis=0)[known] / total[known]
    return np.interp(np.arange(len(total)), known, means)
