"""From profiles to a trained model: shapes, clusters, regression and calibration."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.flux.bands.calibration import Calibration, calibrate
from reactorml.flux.bands.correlation import learn_correlation
from reactorml.flux.bands.domain import Domain
from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.bands.reloads import Reloads
from reactorml.flux.check.learning import learn_inspector
from reactorml.flux.check.screening import screen
from reactorml.flux.clustering.groups import AssemblyClusters, cluster_assembly, cluster_core
from reactorml.flux.families import DEFAULT_FAMILY, FAMILIES
from reactorml.flux.gp.pooled_fit import fit_pooled_gp
from reactorml.flux.layout.neighbours import Borrowing, fit_borrowings
from reactorml.flux.layout.positions import CoreLayout
from reactorml.flux.layout.symmetry import SymmetryTest, examine_symmetry
from reactorml.flux.levels.fit import fit_levels, level_table
from reactorml.flux.levels.model import Levels
from reactorml.flux.model import FluxModel
from reactorml.flux.regression.fits import RegressorFit, Task
from reactorml.flux.scans.grid import common_grid
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.scans.shapes import to_shapes
from reactorml.flux.settings import FluxSettings
from reactorml.flux.trend.core_fit import CoreFit, cycle_timeline, fit_core
from reactorml.flux.trend.ensemble import Moments
from reactorml.names import match_heading
from reactorml.parallel import one_blas_thread

MIN_CYCLES = 4
MIN_POINTS = 3
STATES_FOR_NEIGHBOURS = 12
PAPER_STATE = "bank_position"
SET_ASIDE = ["cycle", "assembly", "faults"]


@dataclass(frozen=True)
class Training:
    """A model, its twin without clusters, and the shapes and clusters behind them.

    `set_aside` lists the faulty scans that were left out; `shapes` and `clusters` lack them.
    `validation` is each shape's blind CRPS as predicted without its cycle; empty for the paper.
    """

    model: FluxModel
    unclustered: FluxModel
    shapes: Profiles
    clusters: dict[str, AssemblyClusters]
    tuning: Any = None
    set_aside: pd.DataFrame = field(default_factory=partial(pd.DataFrame, columns=SET_ASIDE))
    validation: np.ndarray = field(default_factory=partial(np.empty, 0))
    symmetry: SymmetryTest | None = None


def train(
    profiles: Profiles,
    settings: FluxSettings,
    seed: int,
    jobs: int | None,
    tuned: Any = None,
    layout: CoreLayout | None = None,
    **search: Any,
) -> Training:
    """Train on all of `profiles`.

    A family that searches for its designs takes them from `tuned`, an earlier training's `tuning`,
    if that is given. `search` holds `storage`, `name` and `seconds` for `tuning.search`.
    """
    family = settings.model
    return train_families(profiles, settings, {family: tuned}, seed, jobs, layout, **search)[family]


def train_families(
    profiles: Profiles,
    settings: FluxSettings,
    families: Mapping[str, Any],
    seed: int,
    jobs: int | None,
    layout: CoreLayout | None = None,
    to_keep: bool = True,
    **search: Any,
) -> dict[str, Training]:
    """As `train`, for each of `families` with its `tuned`, on one screening and one clustering.

    Models that are only to be scored, and not `to_keep`, do not learn to check scans.
    """
    _require_enough(profiles)
    if layout:
        layout.starting_with(profiles.assemblies)
    elif settings.symmetry != "none":
        raise InputError("A symmetry needs the core's layout. Give one with --layout.")
    bank = match_heading(PAPER_STATE, profiles.state.columns)
    paper = settings.method == "paper"
    if paper and settings.state is None and bank:
        profiles = replace(profiles, state=profiles.state[[bank]])
    # The matrices are small: BLAS threads would cost more than they save.
    with one_blas_thread():
        shapes = to_shapes(profiles)
        grid = common_grid(shapes.z)
        clusters = cluster_core(shapes, settings, seed)
        keep = [_fixed_by_hand(settings, name) for name in clusters]

        def task_on(core: CoreFit | None) -> Task:
            curves, error = shapes, None
            if core:
                curves = replace(shapes, values=shapes.values - core.measured)
                error = core.held_out[0] - core.measured, core.held_out[1]
            rows = _rows(shapes, clusters)
            return Task(curves, grid, rows, keep, error, settings, seed, jobs, search=search)

        core, screening, set_aside = None, None, pd.DataFrame(columns=SET_ASIDE)
        if not paper if settings.screen is None else settings.screen:
            core = fit_core(shapes, grid)
            fits = fit_pooled_gp(task_on(core))
            held_out = _with_core(shapes, fits.clustered, core.held_out if core else None)
            screening = fits, learn_inspector(shapes, grid, held_out, jobs)
            set_aside = screen(shapes, screening[1])
        if len(set_aside):
            sound = ~np.isin(np.arange(len(shapes)), set_aside.index)
            for name in set_aside["assembly"].unique():
                own = shapes.assembly == name
                clusters[name] = _recluster(
                    shapes.select(own), clusters[name], sound[own], settings, seed
                )
            shapes, core, screening = shapes.select(sound), None, None
        set_aside = set_aside.reset_index(drop=True)
        core = None if paper else core or fit_core(shapes, grid)
        layout, levels, symmetry = _across_core(shapes, layout, settings)

        trainings = {}
        for family, tuned in families.items():
            if screening and family == DEFAULT_FAMILY and not paper:
                fits, history = screening
            else:
                fits, history = FAMILIES[family].fit(replace(task_on(core), tuned=tuned)), None
            model = _model(shapes, grid, core, fits.clustered)
            split = max(model.regressor.n_clusters) > 1
            unclustered = _model(shapes, grid, core, fits.whole) if split else model
            held_out = _with_core(shapes, fits.clustered, core.held_out if core else None)
            if to_keep:
                history = history or learn_inspector(
                    shapes, grid, held_out or _in_sample(model, shapes), jobs
                )
                model.inspector = history.inspector
            model.layout, model.levels = layout, levels
            if layout:
                model.borrowings = _borrowings(model, layout, shapes)
            model.preprocessing = settings.model_dump(include={"signal", "half_life"})
            crps = _validation(model, shapes, held_out)
            trainings[family] = Training(
                model, unclustered, shapes, clusters, fits.tuning, set_aside, crps, symmetry
            )
    return trainings


def _across_core(
    shapes: Profiles, layout: CoreLayout | None, settings: FluxSettings
) -> tuple[CoreLayout | None, Levels | None, SymmetryTest | None]:
    """The layout with its symmetry, if the scans bear that out; the levels; and the test."""
    table, symmetry = level_table(shapes, shapes.assemblies), None
    if layout:
        layout = layout.starting_with(shapes.assemblies)
        if settings.symmetry != "none":
            known = table if np.isfinite(table).any() else None
            symmetry = examine_symmetry(layout, settings.symmetry, shapes, known)
            layout = layout.with_moves(symmetry.moves if symmetry.holds else "none")
    if settings.method == "paper":
        return layout, None, symmetry
    return layout, fit_levels(table, *cycle_timeline(shapes), layout), symmetry


def _borrowings(model: FluxModel, layout: CoreLayout, shapes: Profiles) -> dict[str, Borrowing]:
    rows = np.linspace(0, len(shapes) - 1, STATES_FOR_NEIGHBOURS).astype(int)
    states, z = shapes.state.to_numpy(dtype=float)[rows], np.tile(model.grid, (len(rows), 1))
    quick = model.regressor.rough_copy()
    curves = [quick.mixture(number, states, z).mean for number in range(len(model.assemblies))]
    scans = np.unique(shapes.assembly, return_counts=True)[1]
    return fit_borrowings(layout, np.array(curves), scans)


def _with_core(shapes: Profiles, fit: RegressorFit, core: Moments | None) -> list[Mixture]:
    """Each assembly's held-out departures, with a prediction of the core's shape added."""
    if core is None:
        return fit.held_out
    rows = [shapes.assembly == name for name in shapes.assemblies]
    return [
        mixture.plus(core[0][own], core[1][own])
        for mixture, own in zip(fit.held_out, rows, strict=False)
    ]


def _recluster(
    shapes: Profiles, found: AssemblyClusters, sound: np.ndarray, settings: FluxSettings, seed: int
) -> AssemblyClusters:
    """The clusters of an assembly's sound profiles.

    Faults may have hidden a split, so it looks again. But a split that was found stands: with
    fewer profiles, the same groups may just fail the tests.
    """
    again = cluster_assembly(shapes.select(sound), settings, seed)
    all_remain = np.isin(np.arange(found.n_clusters), found.labels[sound]).all()
    if again.n_clusters >= found.n_clusters or not all_remain:
        return again
    return replace(
        found,
        kmeans_labels=found.kmeans_labels[sound],
        affinity_labels=found.affinity_labels[sound],
        curves=found.curves[sound],
    )


def _validation(model: FluxModel, shapes: Profiles, held_out: list[Mixture]) -> np.ndarray:
    scores = [
        mixture.widened(model.calibration.inside).crps(shapes.values[shapes.assembly == name])
        for name, mixture in zip(shapes.assemblies, held_out, strict=False)
    ]
    return np.nanmean(np.vstack(scores), axis=1) if scores else np.empty(0)


def _rows(shapes: Profiles, clusters: dict[str, AssemblyClusters]) -> list[list[np.ndarray]]:
    return [_rows_by_cluster(shapes, name, found) for name, found in clusters.items()]


def _in_sample(model: FluxModel, shapes: Profiles) -> list[Mixture]:
    states = shapes.state.to_numpy(dtype=float)
    rows = [shapes.assembly == name for name in shapes.assemblies]
    return [model.mixture(number, states[own], shapes.z[own]) for number, own in enumerate(rows)]


def _require_enough(profiles: Profiles) -> None:
    if len(profiles.cycles) < MIN_CYCLES:
        raise InputError(
            f"Too few cycles: training needs {MIN_CYCLES} besides those held out, and has "
            f"{len(profiles.cycles)}. Add cycles, or hold out fewer with --test."
        )
    if (points := profiles.z.shape[1]) < MIN_POINTS:
        raise InputError(f"A profile needs {MIN_POINTS} heights, and z has {points}. Check z.")


def _rows_by_cluster(shapes: Profiles, assembly: str, found: AssemblyClusters) -> list[np.ndarray]:
    rows = np.flatnonzero(shapes.assembly == assembly)
    return [rows[found.labels == cluster] for cluster in range(found.n_clusters)]


def _fixed_by_hand(settings: FluxSettings, assembly: str) -> bool:
    return any(
        assembly in choice if isinstance(choice, dict) else choice is not None
        for choice in (settings.clusters, settings.preference)
    )


def _model(
    shapes: Profiles, grid: np.ndarray, core: CoreFit | None, fit: RegressorFit
) -> FluxModel:
    measured_z = np.where(np.isnan(shapes.values), np.nan, shapes.z)
    heights = [measured_z[shapes.assembly == name] for name in shapes.assemblies]
    forecasts = _with_core(shapes, fit, core.forecast if core else None)
    held_out = _with_core(shapes, fit, core.held_out if core else None)
    quick = fit.regressor.rough_copy()
    states, reloads = shapes.state.to_numpy(dtype=float), Reloads.fit(shapes)

    def predicted(assembly: int, rows: np.ndarray) -> Mixture:
        if not held_out:
            return quick.mixture(assembly, states[rows], shapes.z[rows])
        own = np.flatnonzero(shapes.assembly == shapes.assemblies[assembly])
        return held_out[assembly].select(np.searchsorted(own, rows))

    return FluxModel(
        assemblies=shapes.assemblies,
        state_columns=list(shapes.state),
        grid=grid,
        domain=Domain.fit(states, pd.factorize(shapes.cycle)[0], reloads),
        heights=[[np.nanmin(z), np.nanmax(z)] for z in heights],
        calibration=calibrate(shapes, forecasts, reloads) if forecasts else Calibration(),
        correlation=learn_correlation(shapes, grid, predicted),
        regressor=fit.regressor,
        core=core.model if core else None,
        floor=0.0,
        units=shapes.units,
    )
