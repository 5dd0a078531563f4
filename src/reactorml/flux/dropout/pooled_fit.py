"""Tuning and training the default networks, and cross-validating them on their own cycles."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.dropout.design import Design
from reactorml.flux.dropout.pooled import (
    CoreNetworks,
    ModeNetworks,
    Moments,
    PooledNetworks,
    combine,
    pool,
)
from reactorml.flux.dropout.search import Tuner, by_design
from reactorml.flux.dropout.series import (
    SPACE,
    Series,
    cross_validate,
    deviations,
    validation_error,
)
from reactorml.flux.gp.core_fit import FOLDS as CORE_FOLDS
from reactorml.flux.gp.core_fit import core_history
from reactorml.flux.gp.pooled import to_shape
from reactorml.flux.modes.modal import Modes
from reactorml.flux.modes.modal_fit import Curves, estimate_noise, project
from reactorml.flux.modes.search import find_modes
from reactorml.flux.modes.state_kernel import StateScale
from reactorml.flux.regression.fits import MIN_ASSEMBLIES_TO_POOL, RegressorFit, choose_clusters
from reactorml.flux.scans.grid import column_means, off_grid, onto_grid
from reactorml.flux.scans.profiles import Profiles

FOLDS = 5
CORE_NETWORKS = 2
"""For each design. The core's error dominates a forecast, and an average over starts lowers it."""


def fit_pooled_networks(
    shapes: Profiles,
    grid: np.ndarray,
    clusters: list[list[np.ndarray]],
    keep: list[bool],
    tuner: Tuner,
    draws: np.ndarray,
) -> tuple[RegressorFit, RegressorFit]:
    """Fit with the clusters that help, and with none. `clusters` and `keep` are the GP's."""
    raw_states = shapes.state.to_numpy(dtype=float)
    scale = StateScale.fit(raw_states)
    states = scale(raw_states)
    core, core_held_out, departure = None, None, shapes.values
    if len(clusters) >= MIN_ASSEMBLIES_TO_POOL:
        core, measured, core_held_out = _fit_core(shapes, states, grid, tuner)
        departure = departure - off_grid(grid, measured, shapes.z)

    rows = [np.flatnonzero(shapes.assembly == name) for name in shapes.assemblies]
    modes, wholes, noises = _departures(replace(shapes, values=departure), states, grid, rows)
    # An assembly's first series is all of it. Those of its clusters follow, if it has several.
    series = [
        [whole, *(replace(whole, member=np.isin(own, part)) for part in parts if len(parts) > 1)]
        for whole, own, parts in zip(wholes, rows, clusters, strict=True)
    ]
    tuned_on = {name: own[1:] or own for name, own in zip(shapes.assemblies, series, strict=True)}
    designs = tuner.assemblies(SPACE, validation_error, tuned_on)
    fitted = _fit_groups(series, designs, noises, tuner.seed)

    def choice(
        own: np.ndarray, parts: list[tuple[ModeNetworks, Moments]]
    ) -> tuple[list[ModeNetworks], Mixture]:
        groups, moments = [group for group, _ in parts], [found for _, found in parts]
        shared = (core_held_out[0][own], core_held_out[1][own]) if core_held_out else None
        return groups, combine(modes, groups, moments, shared, shapes.z[own])

    def build(groups: list[list[ModeNetworks]]) -> PooledNetworks:
        return PooledNetworks(scale=scale, core=core, modes=modes, clusters=groups, draws=draws)

    options = [
        [choice(own, option) for option in (parts[:1], parts[1:]) if option]
        for own, parts in zip(rows, fitted, strict=True)
    ]
    return choose_clusters(shapes, options, keep, build)


def _fit_core(
    shapes: Profiles, states: np.ndarray, grid: np.ndarray, tuner: Tuner
) -> tuple[CoreNetworks, np.ndarray, Moments]:
    """The core's networks; and for each profile, on the grid, its cycle's shape and forecast."""
    cycle, cycle_states, columns, shared = core_history(shapes, states, grid)
    weight = shared.mean(axis=0)
    curves = np.log(shared) * weight
    modes = find_modes(grid, [curves])
    values, used = curves @ modes.table, np.isin(np.arange(states.shape[1]), columns)
    series = Series(
        states=cycle_states * used,
        values=values,
        noise=np.zeros_like(values),
        member=np.ones(len(values), dtype=bool),
        fold=np.arange(len(values)) % CORE_FOLDS,
        prior=values.mean(axis=0),
        n_cycles=len(values),
        n_networks=CORE_NETWORKS,
    )
    designs = tuner.core(SPACE, validation_error, [series])
    results = [cross_validate([series], design, tuner.seed + 1)[0] for design in designs]
    held_out = pool([moments for _, moments in results])
    group = ModeNetworks(
        networks=[network for networks, _ in results for network in networks],
        dropout=[design.dropout for design in designs for _ in range(CORE_NETWORKS)],
        deviation=deviations([series], [held_out])[0],
        noise=np.zeros(len(grid)),
        size=len(values),
    )
    core = CoreNetworks(used=used, weight=weight, modes=modes, group=group)
    mean, variance = core.shapes(held_out)
    return core, to_shape(values @ modes.table.T, weight)[cycle], (mean[cycle], variance[cycle])


def _departures(
    departures: Profiles, states: np.ndarray, grid: np.ndarray, rows: list[np.ndarray]
) -> tuple[Modes, list[Series], list[np.ndarray]]:
    """The modes, and each assembly's series and the noise variance of its next measurement."""
    own_profiles = [departures.select(own) for own in rows]
    curves = [
        Curves(states[own], profiles.z, profiles.values, profiles.noise)
        for own, profiles in zip(rows, own_profiles, strict=True)
    ]
    modes, coefficients = project(grid, curves)
    noises = estimate_noise(curves, modes, coefficients, [np.ones(len(own)) for own in rows])
    cycle, prior = pd.factorize(departures.cycle)[0], np.vstack(coefficients).mean(axis=0)
    series = []
    for own, values, (variance, _) in zip(rows, coefficients, noises, strict=True):
        gridded = onto_grid(departures.z[own], variance, grid)
        noise = np.where(np.isnan(gridded), column_means(gridded), gridded) @ modes.table**2
        member = np.ones(len(own), dtype=bool)
        fold = cycle[own] % FOLDS
        series.append(Series(states[own], values, noise, member, fold, prior, cycle.max() + 1))
    return modes, series, [typical for _, typical in noises]


def _fit_groups(
    series: list[list[Series]], designs: list[Design], noises: list[np.ndarray], seed: int
) -> list[list[tuple[ModeNetworks, Moments]]]:
    """For each assembly's series, its networks and their held-out moments."""
    fitted: list[list[tuple[ModeNetworks, Moments]]] = [[] for _ in series]
    for design, owners, group in by_design(designs, series):
        results = cross_validate(group, design, seed)
        spreads = deviations(group, [held_out for _, held_out in results])
        for owner, one, (networks, held_out), spread in zip(
            owners, group, results, spreads, strict=True
        ):
            model = ModeNetworks(
                networks=networks,
                dropout=[design.dropout],
                deviation=spread,
                noise=noises[owner],
                size=int(one.member.sum()),
            )
            fitted[owner].append((model, held_out))
    return fitted
