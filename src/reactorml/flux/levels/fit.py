"""Learning levels from a table of cycles by positions, with gaps.

The table is turned into patterns over the positions, each of which is a `Trend` over the cycles.
So no matrix is larger than the cycles squared or the positions squared. The gaps take their most
likely values under that model, which gives the same means as leaving them out.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.linalg import qr
from scipy.sparse.linalg import LinearOperator, cg

from reactorml.flux.bands.calibration import FIRST_FORECAST, find_factor
from reactorml.flux.bands.mixture import NORMAL_QUANTILE
from reactorml.flux.layout.covariance import fit_covariance, krige
from reactorml.flux.layout.positions import CoreLayout
from reactorml.flux.levels.model import Levels, Part
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.trend.ensemble import Moments, Trend
from reactorml.flux.trend.kernels import Kernels
from reactorml.flux.trend.timeline import Timeline

SAME = 0.005
"""Wires whose means, sums or peaks agree as closely as this were each normalised alone."""
SCATTER = 0.004
SHARING = 4.0
KEPT_KERNELS = 24
GROSS = 8.0
"""A level this many of its cycle's typical errors off, and over `LEAST_GROSS`, is left out."""
LEAST_GROSS = 0.05
PRIOR_CYCLES = 40.0


def carries_levels(profiles: Profiles) -> np.ndarray:
    """For each cycle, whether its wires differ in size as raw measurements do."""
    values = pd.DataFrame(np.where(profiles.values != 0, profiles.values, np.nan))
    sizes = pd.concat([values.mean(axis=1), values.sum(axis=1), values.max(axis=1)], axis=1)
    sizes = sizes.where(sizes > 0)
    cycles = sizes.groupby(profiles.cycle, sort=False)
    apart = (sizes / cycles.transform("median") - 1).abs()
    return (apart.groupby(profiles.cycle, sort=False).quantile(0.75).min(axis=1) > SAME).to_numpy()


def level_table(shapes: Profiles, assemblies: list[str]) -> np.ndarray:
    """The logarithm of each wire's mean, shape (n_cycles, n_assemblies); NaN if unknown."""
    means, cycle = np.asarray(shapes.means), pd.factorize(shapes.cycle)[0]
    table = np.full((cycle.max() + 1, len(assemblies)), np.nan)
    table[cycle, [assemblies.index(name) for name in shapes.assembly]] = np.log(means)
    scans = Profiles(
        shapes.cycle, shapes.assembly, shapes.state, shapes.z, shapes.values * means[:, None], None
    )
    table[~carries_levels(scans)] = np.nan
    return table


def fit_levels(
    table: np.ndarray, columns: list[int], timeline: Timeline, layout: CoreLayout | None
) -> Levels | None:
    """From a `level_table`; None where too few of its cycles carry levels."""
    carried = np.isfinite(table).any(axis=1)
    if carried.sum() <= FIRST_FORECAST or np.isnan(table).all(axis=0).any():
        return None
    table = table[carried]
    kernels = Kernels.sample(Timeline(states=timeline.states[carried], clock=timeline.clock))
    bases = _bases(table.shape[1], layout)
    filled = _interpolated(table)
    typical = filled.mean(axis=0)
    parts = [_part(basis, kernels, filled - typical) for basis in bases]
    filled = typical + _most_likely(filled - typical, np.isnan(table), parts)
    errors, _ = _errors(table, parts, Trend.leave_one_out)
    table = np.where(_gross(errors) & (np.isfinite(table).sum(axis=0) > 2), np.nan, table)
    filled = typical + _most_likely(filled - typical, np.isnan(table), parts)
    parts = [_part(basis, kernels, filled - typical) for basis in bases]

    errors, _ = _errors(table, parts, Trend.leave_one_out)
    covariance = _error_covariance(errors, layout)
    forecast, size = (each[FIRST_FORECAST:] for each in _errors(table, parts, Trend.roll_forward))
    scores = np.abs(forecast) / np.sqrt(np.outer(size, covariance.diagonal()))
    seen = np.isfinite(scores).sum(axis=1)
    factor = find_factor(lambda factor: np.sum(scores > NORMAL_QUANTILE * factor, axis=1) / seen)
    # What a cycle's other positions leave unexplained, in the cycles that are best predicted.
    alone = np.median(1 / np.linalg.inv(covariance + 1).diagonal())
    noise = alone * np.quantile(np.nanmean(errors**2, axis=1), 0.25)
    oddness = sum(part.trend.oddness for part in parts)
    weights, unexplained = _unmeasured(filled[oddness <= 2 * np.median(oddness)], layout)
    return Levels(
        columns=columns,
        table=table,
        typical=typical,
        parts=[Part(basis=p.basis, trend=p.trend.pruned(KEPT_KERNELS)) for p in parts],
        errors=covariance,
        factor=factor,
        noise=float(noise),
        weights=weights,
        unexplained=unexplained,
    )


def extended(levels: Levels, state: np.ndarray, row: np.ndarray) -> Levels:
    """With one more cycle, whose `row` of the table may have gaps. The calibration stays."""
    if np.isnan(row).all():
        return levels
    table = np.vstack([levels.table, row])
    known = sum(part.trend.values @ part.basis.T for part in levels.parts)
    newest = levels.belief(state).mean[: len(row)] - levels.typical
    error = row - levels.typical - newest
    values = np.vstack([known, newest + np.nan_to_num(error - np.nanmean(error))])
    parts = [
        _part(part.basis, part.trend.kernels.followed_by(state[levels.columns]), values)
        for part in levels.parts
    ]
    return levels.model_copy(update={"table": table, "parts": parts})


def _bases(count: int, layout: CoreLayout | None) -> list[np.ndarray]:
    """Orthonormal patterns of mean zero: those that partners share, and the rest."""
    centring = np.eye(count) - 1 / count
    if layout is None:
        return [_near_to_positions(centring)]
    shared = layout.class_means(count)
    bases = [_near_to_positions(part) for part in (shared - 1 / count, np.eye(count) - shared)]
    return [basis for basis in bases if basis.size]


def _near_to_positions(projection: np.ndarray) -> np.ndarray:
    """A basis of a projection's range whose patterns each lie mostly at one position or class."""
    basis, triangle, _ = qr(projection, pivoting=True)
    return basis[:, np.abs(triangle.diagonal()) > 1e-8]


def _part(basis: np.ndarray, kernels: Kernels, values: np.ndarray) -> Part:
    scatter = np.full(basis.shape[1], SCATTER**2)
    return Part(basis=basis, trend=Trend.fit(kernels, values @ basis, scatter, SHARING))


def _interpolated(table: np.ndarray) -> np.ndarray:
    """Rows of mean zero, with a first guess in each gap from the cycles before and after it."""
    common = np.nanmean(table, axis=1, keepdims=True)
    for _ in range(5):
        common = np.nanmean(table - np.nanmean(table - common, axis=0), axis=1, keepdims=True)
    filled = pd.DataFrame(table - common).interpolate(limit_direction="both").to_numpy()
    return filled - filled.mean(axis=1, keepdims=True)


def _most_likely(values: np.ndarray, gaps: np.ndarray, parts: list[Part]) -> np.ndarray:
    """The values with those in the gaps that the parts find most likely, by conjugate gradients."""

    def pull(table: np.ndarray) -> np.ndarray:
        return np.sum([p.trend.precision @ table @ p.basis @ p.basis.T for p in parts], 0)[gaps]

    def spread(entries: np.ndarray) -> np.ndarray:
        table = np.zeros(values.shape)
        table[gaps] = entries
        return table

    if not (count := int(gaps.sum())):
        return values
    operator = LinearOperator((count, count), lambda entries: pull(spread(entries)), dtype=float)
    return values + spread(cg(operator, -pull(values), rtol=1e-6, maxiter=500)[0])


def _errors(
    table: np.ndarray, parts: list[Part], predict: Callable[[Trend], Moments]
) -> tuple[np.ndarray, np.ndarray]:
    """Each measured level's error, and each cycle's mean variance."""
    errors, size = np.zeros(table.shape), np.zeros(len(table))
    for part in parts:
        mean, variance = predict(part.trend)
        errors += (part.trend.values - mean) @ part.basis.T
        size += variance.sum(axis=1) / table.shape[1]
    return np.where(np.isnan(table), np.nan, errors), size


def _gross(errors: np.ndarray) -> np.ndarray:
    apart = np.abs(errors - np.nanmedian(errors, axis=1, keepdims=True))
    usual = np.nanmedian(apart, axis=1, keepdims=True) / 0.6745
    return apart > np.maximum(GROSS * usual, LEAST_GROSS)


def _error_covariance(errors: np.ndarray, layout: CoreLayout | None) -> np.ndarray:
    """The errors' own covariance, shrunk towards what the layout explains of it."""
    count, seen = errors.shape[1], np.isfinite(errors)
    scaled = np.nan_to_num(errors / np.sqrt(np.nanmean(errors**2, axis=1, keepdims=True) + 1e-20))
    prior = np.eye(count) if layout is None else fit_covariance(layout, scaled)[:count, :count]
    centring = np.eye(count) - 1 / count
    prior = centring @ prior @ centring
    prior /= prior.diagonal().mean()
    total = np.sqrt(seen.sum(axis=0) + PRIOR_CYCLES)
    covariance = (scaled.T @ scaled + PRIOR_CYCLES * prior) / np.outer(total, total)
    return covariance / covariance.diagonal().mean()


def _unmeasured(filled: np.ndarray, layout: CoreLayout | None) -> tuple[np.ndarray, np.ndarray]:
    """`Levels.weights` and `Levels.unexplained`."""
    count = filled.shape[1]
    if layout is None or len(layout.names) == count:
        return np.empty((0, count)), np.empty((0, 0))
    covariance = fit_covariance(layout, filled)
    targets = range(count, len(layout.names))
    weights = np.array([krige(covariance, np.arange(count), target)[0] for target in targets])
    difference = np.hstack([-weights, np.eye(len(weights))])
    return weights, difference @ covariance @ difference.T
