"""Fitting a modal GP to groups of curves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reactorml.flux.modes.hyperparameters import fit_hyperparameters
from reactorml.flux.modes.modal import Group, ModalGP, Modes
from reactorml.flux.modes.search import find_modes
from reactorml.flux.scans.grid import column_means, off_grid, onto_grid

MIN_NOISE_VARIANCE = 1e-8
MIN_DEVIATION_SHARE = 0.05
"""The least part of a mode's scatter that is taken for deviation rather than noise."""

STATED_NOISE_RATIO = 2.0


@dataclass(frozen=True)
class Curves:
    """One group's data: scaled states (n, n_columns); z, values and their noise (n, m)."""

    states: np.ndarray
    z: np.ndarray
    values: np.ndarray
    noise: np.ndarray | None = None


def fit_modal_gp(grid: np.ndarray, groups: list[Curves], rough: bool) -> ModalGP:
    """Learn the modes, kernel, variances and noise. Gaps are filled for this search only."""
    modes, coefficients = project(grid, groups)
    fitted = fit_hyperparameters([curves.states for curves in groups], coefficients, rough)

    noises = estimate_noise(groups, modes, coefficients, fitted.oddness)
    offsets = np.array([found.mean(axis=0) for found in coefficients]) ** 2
    solved = []
    for index, curves in enumerate(groups):
        noise_variance, typical = noises[index]
        scatter = fitted.scatter[index]
        solved.append(
            Group(
                states=curves.states,
                z=curves.z[:1] if np.all(curves.z == curves.z[0]) else curves.z,
                values=curves.values,
                noise_variance=noise_variance,
                offset=np.maximum(offsets[index], offsets.mean(axis=0)) + fitted.signal[index],
                signal=fitted.signal[index],
                deviation=np.maximum(
                    scatter - typical @ modes.table**2, MIN_DEVIATION_SHARE * scatter
                ),
                oddness=fitted.oddness[index],
                typical_noise=typical,
            )
        )
    return ModalGP(modes=modes, kernel=fitted.kernel, groups=solved)


def project(grid: np.ndarray, groups: list[Curves]) -> tuple[Modes, list[np.ndarray]]:
    """The groups' modes, and each group's coefficients (n, n_modes), with its gaps filled."""
    gridded = [onto_grid(curves.z, curves.values, grid) for curves in groups]
    filled = [np.where(np.isnan(values), column_means(values), values) for values in gridded]
    modes = find_modes(grid, filled)
    coefficients = [values @ modes.table for values in filled]
    return modes, coefficients


def estimate_noise(
    groups: list[Curves],
    modes: Modes,
    coefficients: list[np.ndarray],
    oddness: Sequence[np.ndarray],
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each group's noise variance at its points, and on the grid for a new curve."""
    grid = modes.grid
    leftovers = [
        _leftover(curves, modes, found) for curves, found in zip(groups, coefficients, strict=True)
    ]
    pooled_noise = column_means(
        np.vstack(
            [
                onto_grid(curves.z, leftover, grid) / np.maximum(odd, 1.0)[:, None]
                for curves, leftover, odd in zip(groups, leftovers, oddness, strict=True)
            ]
        )
    )
    return [
        _noise(curves, leftover, grid, pooled_noise)
        for curves, leftover in zip(groups, leftovers, strict=True)
    ]


def _leftover(curves: Curves, modes: Modes, coefficients: np.ndarray) -> np.ndarray:
    """Squares of what the modes leave unexplained, scaled to estimate the noise variance."""
    n_nodes, n_modes = modes.table.shape
    explained = off_grid(modes.grid, coefficients @ modes.table.T, curves.z)
    return (curves.values - explained) ** 2 * n_nodes / (n_nodes - n_modes)


def _noise(
    curves: Curves, leftover: np.ndarray, grid: np.ndarray, pooled: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Noise variance at each point, and on the grid for a new curve.

    It is an axial pattern times a level for each curve. Both come from the stated noise where
    there is any, raised if the curves are rougher than it says, and else from the leftovers.
    """
    if curves.noise is None:
        stated, pattern = leftover, pooled
    else:
        stated = np.where(np.isnan(curves.values), np.nan, curves.noise**2)
        stated *= max(1.0, np.nanmean(leftover) / max(np.nanmean(stated), MIN_NOISE_VARIANCE))
        pattern = column_means(onto_grid(curves.z, stated, grid))
    pattern = np.maximum(pattern, max(MIN_NOISE_VARIANCE, 0.01 * np.median(pattern)))
    along = off_grid(grid, pattern[None], curves.z)
    level = np.nanmean(stated / along, axis=1)
    level = np.maximum(level, 0.25 * np.median(level))
    variance = level[:, None] * along
    if curves.noise is not None:
        # Weighting counts by their own square root favours those that fell low, and biases the
        # fit. A stated noise far above the pattern is the user's knowledge, and stands.
        variance = np.where(stated > STATED_NOISE_RATIO * variance, stated, variance)
    typical = pattern * (np.median(level) if curves.noise is None else level.mean())
    return np.maximum(variance, MIN_NOISE_VARIANCE), np.maximum(typical, MIN_NOISE_VARIANCE)
