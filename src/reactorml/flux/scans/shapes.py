"""Shapes: profiles divided by their mean over the full height, measured or not."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.flux.scans.grid import common_grid, onto_grid, point_widths
from reactorml.flux.scans.profiles import Profiles

# Ways in which an assembly's shape may vary when a gap is filled from its other profiles.
MAX_MODES = 4
ROUNDS_PER_MODE = 3
# With fewer profiles than this, a stretch that all of them lack is a gap, not the assembly's end.
MIN_PROFILES_FOR_HEIGHT = 3
STRAY_HEIGHT = 1.5


def to_shapes(profiles: Profiles, reference: Profiles | None = None) -> Profiles:
    """Divide the values and noise of each profile by its mean over the full height.

    Missing points are estimated from the same assembly's profiles in `reference` (by default,
    `profiles`), or from the whole core's where those are lacking. They stay NaN in the result.
    The reference may be in any unit, and on another grid.
    """
    reference = profiles if reference is None else reference
    grid = common_grid(reference.z)
    known = onto_grid(reference.z, reference.values, grid)
    values = known if reference is profiles else onto_grid(profiles.z, profiles.values, grid)
    _require_signal(profiles, values, grid)
    core_height = _height(known)
    core = None
    means = np.empty(len(profiles))
    for assembly in profiles.assemblies:
        rows = profiles.assembly == assembly
        own = known[reference.assembly == assembly]
        if len(own) >= MIN_PROFILES_FOR_HEIGHT or np.isfinite(own).any(axis=0)[core_height].all():
            family = _ShapeFamily.learn(own, grid)
        else:
            family = core = core or _ShapeFamily.learn(known, grid)
        means[rows] = family.mean(family.fill(values[rows]))
    noise = None if profiles.noise is None else profiles.noise / means[:, None]
    return replace(profiles, values=profiles.values / means[:, None], noise=noise, means=means)


def stray_cycles(profiles: Profiles) -> list[str]:
    """The cycles whose heights are so unlike the median cycle's that their unit may differ."""
    heights = np.where(np.isfinite(profiles.values), np.abs(profiles.z), 0).max(axis=1)
    tops = pd.Series(heights).groupby(profiles.cycle, sort=False).max()
    usual = tops.median()
    return tops.index[(tops > STRAY_HEIGHT * usual) | (tops < usual / STRAY_HEIGHT)].tolist()


def z_scores(values: np.ndarray) -> np.ndarray:
    """Each row less its mean, over its standard deviation. NaN stays; a flat row gives zeros."""
    mean = np.nanmean(values, axis=-1, keepdims=True)
    spread = np.nanstd(values, axis=-1, keepdims=True)
    return (values - mean) / np.where(spread > 1e-12 * np.abs(mean), spread, np.inf)


def complete(profiles: Profiles) -> tuple[np.ndarray, np.ndarray]:
    """One assembly's profiles on one grid, each gap filled as the other profiles suggest.

    Returns the grid (n_points,), and the values (n_profiles, n_points).
    """
    grid = common_grid(profiles.z)
    values = onto_grid(profiles.z, profiles.values, grid)
    family = _ShapeFamily.learn(values, grid)
    return grid[family.height], family.fill(values)


def _require_signal(profiles: Profiles, values: np.ndarray, grid: np.ndarray) -> None:
    empty = np.nansum(values, axis=1) <= 0
    if empty.any():
        row = empty.argmax()
        raise InputError(
            f"Cycle {profiles.cycle[row]}, assembly {profiles.assembly[row]} has no signal between "
            f"z = {grid[0]:g} and {grid[-1]:g}. Check the unit of z, or remove the wire."
        )


def _height(values: np.ndarray) -> slice:
    """The stretch of the grid that these wires span; a stray point or wire does not extend it."""
    coverage = np.isfinite(values).sum(axis=0)
    covered = np.flatnonzero(coverage >= 0.1 * coverage.max())
    return slice(covered[0], covered[-1] + 1)


@dataclass(frozen=True)
class _ShapeFamily:
    """Profiles as a free multiple of a mean shape plus Gaussian modes (probabilistic PCA)."""

    height: slice
    weights: np.ndarray  # (n_points,): each point's share of the height
    basis: np.ndarray  # (1 + n_modes, n_points): the mean shape, then the modes
    penalty: np.ndarray  # (1 + n_modes,): noise variance over each coefficient's prior variance

    @classmethod
    def learn(cls, values: np.ndarray, grid: np.ndarray) -> _ShapeFamily:
        height = _height(values)
        z, inside = grid[height], values[:, height]
        widths = point_widths(z)
        weights = widths / widths.sum()
        usable = np.nansum(inside, axis=1) > 0
        values, inside = values[usable], inside[usable]
        measured, signal = np.isfinite(inside), np.nan_to_num(inside)
        seen = measured.any(axis=0)
        # Scales and the mean shape depend on each other where points are missing.
        shape = np.ones(len(z))
        for _ in range(5):
            scaled = signal * ((measured @ shape) / signal.sum(axis=1))[:, None]
            shape = np.interp(z, z[seen], scaled.sum(axis=0)[seen] / measured.sum(axis=0)[seen])
            shape /= shape @ weights
        family = cls(height, weights, shape[None], np.zeros(1))
        n_modes = min(MAX_MODES, (min(inside.shape) - 1) // 2)
        if n_modes < 1:
            return family
        modes = np.cos(np.pi * np.outer(np.arange(1, 2 * n_modes + 1), np.cumsum(weights)))
        # Modes join one by one: with all at once, one of them learns the first guess at a gap
        # and then keeps it there.
        for count in np.repeat(np.arange(1, n_modes + 1), ROUNDS_PER_MODE):
            filled = family.fill(values)
            shapes = filled / family.mean(filled)[:, None]
            shape = shapes.mean(axis=0)
            power, modes = _refine_modes(shapes - shape, modes)
            power = power[:count]
            rest = max(np.sum((shapes - shape) ** 2) - power.sum(), 0)
            noise = rest / ((len(shapes) - 1 - count) * (len(z) - count)) + 1e-10
            penalty = noise * len(shapes) / np.maximum(power, 1e-20)
            family = cls(height, weights, np.vstack([shape, modes[:count]]), np.append(0, penalty))
        return family

    def fill(self, values: np.ndarray) -> np.ndarray:
        """Rows on the whole grid, cut to the height, with their expected values in the gaps."""
        values = values[:, self.height]
        measured = np.isfinite(values)
        size = len(self.basis)
        products = (self.basis[:, None] * self.basis).reshape(size * size, -1)
        normal = (measured @ products.T).reshape(-1, size, size) + np.diag(self.penalty + 1e-12)
        coefficients = np.linalg.solve(normal, (np.nan_to_num(values) @ self.basis.T)[..., None])
        return np.where(measured, values, np.maximum(coefficients[..., 0] @ self.basis, 0))

    def mean(self, filled: np.ndarray) -> np.ndarray:
        return filled @ self.weights


def _refine_modes(deviations: np.ndarray, modes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One step of subspace iteration: squared singular values, falling, and right vectors."""
    span = np.linalg.qr(deviations @ modes.T)[0]
    _, singular, modes = np.linalg.svd(span.T @ deviations, full_matrices=False)
    return singular**2, modes
