"""Estimating and modelling the shape that all wires of a cycle share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reactorml.flux.gp.pooled import LOG_OFFSET, CoreShape, to_shape
from reactorml.flux.modes.modal_fit import Curves, fit_modal_gp
from reactorml.flux.scans.grid import column_means, off_grid, onto_grid
from reactorml.flux.scans.profiles import Profiles

SWEEPS = 4
FOLDS = 12
MAX_SHARE_WITHIN_CYCLES = 0.1
"""A column with more of its variance within cycles describes assemblies, not the whole core."""


@dataclass(frozen=True)
class CoreFit:
    """The core's model, and its values at the training profiles' points, shape (n, m).

    Attributes
    ----------
    measured : the shape that each profile's cycle had, without noise.
    held_out : mean and variance of that shape, by models refitted without the cycle.
    """

    model: CoreShape
    measured: np.ndarray
    held_out: tuple[np.ndarray, np.ndarray]


def core_history(
    shapes: Profiles, states: np.ndarray, grid: np.ndarray
) -> tuple[np.ndarray, np.ndarray, list[int], np.ndarray]:
    """What a model of the core learns from.

    Returns each profile's cycle, numbered from 0; each cycle's state; the columns that describe
    the whole core; and each cycle's shape on the grid, plus `LOG_OFFSET`.
    """
    cycle = pd.factorize(shapes.cycle)[0]
    cycle_states = states[np.unique(cycle, return_index=True)[1]]
    # A bank position that is read anew for each wire drifts a little, and still moves the core.
    cycle_states += pd.DataFrame(states - cycle_states[cycle]).groupby(cycle).mean().to_numpy()
    within = (states - cycle_states[cycle]).var(axis=0)
    columns = np.flatnonzero(within <= MAX_SHARE_WITHIN_CYCLES * states.var(axis=0)).tolist()
    values = onto_grid(shapes.z, shapes.values, grid)
    shared = shared_shapes(values, cycle, pd.factorize(shapes.assembly)[0])
    return cycle, cycle_states, columns, np.maximum(shared, 0.0) + LOG_OFFSET


def fit_core(shapes: Profiles, states: np.ndarray, grid: np.ndarray) -> CoreFit:
    """Fit the core's shape against scaled states, shape (n_profiles, n_columns)."""
    cycle, cycle_states, columns, shared = core_history(shapes, states, grid)

    def fit(cycles: np.ndarray) -> CoreShape:
        weight = shared[cycles].mean(axis=0)
        curves = np.log(shared[cycles]) * weight
        z = np.broadcast_to(grid, curves.shape)
        gp = fit_modal_gp(grid, [Curves(cycle_states[cycles][:, columns], z, curves)], rough=True)
        return CoreShape(columns=columns, weight=weight, gp=gp)

    # The core's error dominates a forecast and rests on few curves, so the closed-form
    # leave-one-out, which keeps the hyperparameters, would flatter it.
    fold = np.arange(len(shared)) % FOLDS
    mean, variance = np.empty((2, *shared.shape))
    for held in (fold == number for number in np.unique(fold)):
        z = np.broadcast_to(grid, shared[held].shape)
        mean[held], variance[held] = fit(~held).predict(cycle_states[held], z)

    model = fit(np.ones(len(shared), dtype=bool))
    table = model.gp.modes.table
    measured = to_shape(model.gp.groups[0].values @ table @ table.T, model.weight)
    measured, mean, variance = (
        off_grid(grid, curves[cycle], shapes.z) for curves in (measured, mean, variance)
    )
    return CoreFit(model, measured, (mean, variance))


def shared_shapes(values: np.ndarray, cycle: np.ndarray, assembly: np.ndarray) -> np.ndarray:
    """Split profiles into a shape a cycle and an offset an assembly, and return the shapes.

    The offsets keep a cycle's shape from depending on which wires it lacks. Profiles that fit
    worse than the median one count for less, so that faults and clusters stay out of it.

    Parameters
    ----------
    values : ndarray, shape (n_profiles, n_nodes), NaN in gaps
    cycle, assembly : ndarray of int, shape (n_profiles,), numbered from 0
    """
    weights = np.ones((len(values), 1))

    def means_by(label: np.ndarray, curves: np.ndarray) -> np.ndarray:
        members = (label == number for number in range(label.max() + 1))
        return np.array([column_means(curves[rows], weights[rows]) for rows in members])

    # Working on departures from the mean shape lets a gap common to a whole cycle interpolate well.
    overall = column_means(values)
    values = values - overall
    offsets = np.zeros((assembly.max() + 1, values.shape[1]))
    for _ in range(SWEEPS):
        shared = means_by(cycle, values - offsets[assembly])
        offsets = means_by(assembly, values - shared[cycle])
        misfit = np.nanmean((values - shared[cycle] - offsets[assembly]) ** 2, axis=1)
        typical = np.median(misfit) + 1e-12
        weights = (typical / np.maximum(misfit, typical))[:, None]
    return overall + shared
