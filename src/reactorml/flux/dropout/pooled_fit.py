"""Tuning and training the default networks, and cross-validating them on their own cycles."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.dropout.design import Design
from reactorml.flux.dropout.pooled import (
    ModeNetworks,
    Moments,
    PooledNetworks,
    combine,
)
from reactorml.flux.dropout.search import Tuner, by_design
from reactorml.flux.dropout.series import (
    SPACE,
    Series,
    cross_validate,
    deviations,
    validation_error,
)
from reactorml.flux.modes.modal import Modes
from reactorml.flux.modes.modal_fit import Curves, estimate_noise, project
from reactorml.flux.modes.state_kernel import StateScale
from reactorml.flux.regression.fits import Fits, Task, choose_clusters
from reactorml.flux.scans.grid import column_means, onto_grid
from reactorml.flux.scans.profiles import Profiles

FOLDS = 5


def fit_pooled_networks(task: Task, tuner: Tuner, draws: np.ndarray) -> Fits:
    """Fit with the clusters that help, and with none."""
    shapes, grid, clusters = task.curves, task.grid, task.clusters
    raw_states = shapes.state.to_numpy(dtype=float)
    scale = StateScale.fit(raw_states)
    states = scale(raw_states)
    rows = [np.flatnonzero(shapes.assembly == name) for name in shapes.assemblies]
    modes, wholes, noises = _departures(shapes, states, grid, rows)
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
        return groups, combine(modes, groups, moments, shapes.z[own])

    def build(groups: list[list[ModeNetworks]]) -> PooledNetworks:
        return PooledNetworks(scale=scale, modes=modes, clusters=groups, draws=draws)

    options = [
        [choice(own, option) for option in (parts[:1], parts[1:]) if option]
        for own, parts in zip(rows, fitted, strict=True)
    ]
    return choose_clusters(task, options, build)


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
        for owner, one, (network, held_out), spread in zip(
            owners, group, results, spreads, strict=True
        ):
            model = ModeNetworks(
                networks=[network],
                dropout=[design.dropout],
                deviation=spread,
                noise=noises[owner],
                size=int(one.member.sum()),
            )
            fitted[owner].append((model, held_out))
    return fitted
