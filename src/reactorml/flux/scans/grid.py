"""Moving between wires' own axial positions and one reference grid."""

import numpy as np

GAP_STEPS = 2.5
"""Neighbours further apart than this many of a wire's steps have a gap between them."""


def common_grid(z: np.ndarray) -> np.ndarray:
    """The grid that all rows of `z` share, or else an even one over their whole range."""
    return z[0] if np.all(z == z[0]) else np.linspace(z.min(), z.max(), z.shape[1])


def point_widths(z: np.ndarray) -> np.ndarray:
    """The stretch of the height that each point stands for: half-way to its neighbours."""
    return np.gradient(z) if len(z) > 1 else np.ones(1)


def height_mean(z: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The mean over the height of curves (..., m)."""
    widths = point_widths(z)
    return values @ widths / widths.sum()


def onto_grid(z: np.ndarray, values: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Profiles (n, m) interpolated to (n, len(grid)), NaN wherever the wire was not measured."""
    if z.shape[1] == len(grid) and np.all(z == grid):
        return values
    measured = np.isfinite(values)
    z, values, sizes = z[measured], values[measured], measured.sum(axis=1)
    last = np.cumsum(sizes)[:, None] - 1
    first = last - sizes[:, None] + 1
    inside = np.clip(grid, z[first], z[last])
    # Laid end to end, all wires are searched in one call.
    offsets = np.arange(len(sizes)) * (2 * np.ptp(z) + 1)
    left = np.searchsorted(z + np.repeat(offsets, sizes), inside + offsets[:, None], "right") - 1
    right = np.minimum(left + 1, last)
    width = z[right] - z[left]
    fraction = (inside - z[left]) / np.where(width > 0, width, 1)
    step = (z[last] - z[first]) / np.maximum(sizes[:, None] - 1, 1)
    nearest = np.minimum(np.abs(grid - z[left]), np.abs(grid - z[right]))
    supported = (nearest <= step / 2) | ((grid == inside) & (width <= GAP_STEPS * step))
    return np.where(supported, values[left] + fraction * (values[right] - values[left]), np.nan)


def off_grid(grid: np.ndarray, table: np.ndarray, z: np.ndarray) -> np.ndarray:
    """Interpolate curves of shape (k or 1, len(grid)), each at its own row of `z`, shape (k, m).

    Beyond the grid a curve keeps its end value.
    """
    if z.shape[1] == len(grid) and np.all(z == grid):
        return table + np.zeros(z.shape)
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
