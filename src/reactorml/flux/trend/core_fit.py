"""Estimating and modelling the shape that all wires of a cycle share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reactorml.flux.scans.grid import column_means, off_grid, onto_grid
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.trend.core import SHARING, CoreShape
from reactorml.flux.trend.ensemble import Moments, Trend
from reactorml.flux.trend.kernels import Kernels
from reactorml.flux.trend.timeline import Timeline

MIN_ASSEMBLIES_TO_POOL = 4
"""With fewer, the core's shape would swallow what is particular to each position."""

SWEEPS = 4
MAX_SHARE_WITHIN_CYCLES = 0.1
"""A column with more of its variance within cycles describes assemblies, not the whole core."""

POLYNOMIALS, DETAILS = 12, 4
CYCLES_PER_DETAIL = 8
TILT_SCATTER = 0.006
"""The RMS tilt, as a share of the mean, that a state is expected to leave unpredicted."""
SCATTER_DECAY = 3.0
"""The power of a mode's number with which the expected variance falls."""


@dataclass(frozen=True)
class CoreFit:
    """The core's model, and its values at the training profiles' points, shape (n, m).

    Attributes
    ----------
    measured : the shape that each profile's cycle had, without noise.
    held_out, forecast : mean and variance of that shape, from the other cycles and from the
        earlier ones.
    """

    model: CoreShape
    measured: np.ndarray
    held_out: Moments
    forecast: Moments


def cycle_timeline(shapes: Profiles) -> tuple[list[int], Timeline]:
    """The state columns that describe the whole core, and the cycles in them."""
    cycle, states = pd.factorize(shapes.cycle)[0], shapes.state.to_numpy(dtype=float)
    of_cycle = states[np.unique(cycle, return_index=True)[1]]
    # A bank position that is read anew for each wire drifts a little, and still moves the core.
    of_cycle += pd.DataFrame(states - of_cycle[cycle]).groupby(cycle).mean().to_numpy()
    within = (states - of_cycle[cycle]).var(axis=0)
    columns = np.flatnonzero(within <= MAX_SHARE_WITHIN_CYCLES * states.var(axis=0)).tolist()
    return columns, Timeline.fit(of_cycle[:, columns], list(shapes.state.columns[columns]))


def fit_core(shapes: Profiles, grid: np.ndarray) -> CoreFit | None:
    """The core's shape against the state; None where too few assemblies were measured."""
    if len(shapes.assemblies) < MIN_ASSEMBLIES_TO_POOL:
        return None
    cycle, assembly = (pd.factorize(labels)[0] for labels in (shapes.cycle, shapes.assembly))
    shared = shared_shapes(onto_grid(shapes.z, shapes.values, grid), cycle, assembly)
    typical = shared.mean(axis=0)
    modes = _modes(grid, shared - typical)
    values = (shared - typical) @ modes.T
    scatter = TILT_SCATTER**2 * len(grid) * np.arange(1.0, len(modes) + 1) ** -SCATTER_DECAY
    columns, timeline = cycle_timeline(shapes)
    trend = Trend.fit(Kernels.sample(timeline), values, scatter, SHARING)
    model = CoreShape(
        columns=columns, grid=grid, typical=typical, modes=modes, trend=trend.pruned()
    )

    def at_points(coefficients: Moments) -> Moments:
        mean, variance = (
            off_grid(grid, part[cycle], shapes.z) for part in model.on_grid(coefficients)
        )
        return mean, variance

    measured, _ = at_points((values, 0 * values))
    return CoreFit(
        model, measured, at_points(trend.leave_one_out()), at_points(trend.roll_forward())
    )


def _modes(grid: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Polynomials in z, and then the main patterns in what they leave of the cycles' changes.

    Principal components of few cycles would mix the tilt, which follows the rods, with the
    flattening, which follows burnup. Polynomials keep the two apart.
    """
    height = np.interp(grid, grid[[0, -1]], [-1, 1])
    polynomials = np.polynomial.legendre.legvander(height, min(POLYNOMIALS, len(grid) - 1))
    smooth = np.linalg.qr(polynomials)[0].T
    _, sizes, details = np.linalg.svd(changes - changes @ smooth.T @ smooth, full_matrices=False)
    return np.vstack(
        [smooth[1:], details[sizes > 1e-8][: min(DETAILS, len(changes) // CYCLES_PER_DETAIL)]]
    )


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
