"""From profiles to a trained model: shapes, clusters, regression and calibration."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from reactorml.errors import InputError
from reactorml.flux.calibration import Calibration, calibrate
from reactorml.flux.clustering import AssemblyClusters, cluster_core
from reactorml.flux.correlation import learn_correlation
from reactorml.flux.domain import Domain
from reactorml.flux.dropout.paper import PaperNetworks
from reactorml.flux.gp.paper_fit import fit_paper_gp
from reactorml.flux.gp.pooled_fit import fit_pooled_gp
from reactorml.flux.grid import common_grid
from reactorml.flux.headings import match_heading
from reactorml.flux.model import FluxModel, Regressor
from reactorml.flux.profiles import Profiles
from reactorml.flux.settings import FluxSettings
from reactorml.flux.shapes import to_shapes

if TYPE_CHECKING:
    from reactorml.flux.dropout.search import Tuning

MIN_CYCLES = 4
MIN_POINTS = 3
CORRELATION_PASSES = 64
PAPER_STATE = "bank_position"


@dataclass(frozen=True)
class Training:
    """A model, its twin without clusters, and the shapes and clusters behind them."""

    model: FluxModel
    unclustered: FluxModel
    shapes: Profiles
    clusters: dict[str, AssemblyClusters]
    tuning: "Tuning | None" = None


def train(
    profiles: Profiles,
    settings: FluxSettings,
    seed: int,
    jobs: int | None,
    tuned: "Tuning | None" = None,
    **search: Any,
) -> Training:
    """Train on all of `profiles`.

    Networks take their designs from `tuned`, an earlier training's `tuning`, or else search for
    them. `search` holds `storage`, `name`, `seconds` and `on_trial` for `tuning.search`.
    """
    _require_enough(profiles)
    bank = match_heading(PAPER_STATE, profiles.state.columns)
    if settings.method == "paper" and settings.state is None and bank:
        profiles = replace(profiles, state=profiles.state[[bank]])
    # The matrices are small: BLAS threads would cost more than they save.
    with threadpool_limits(1):
        shapes = to_shapes(profiles)
        grid = common_grid(shapes.z)
        clusters = cluster_core(shapes, settings, seed)
        rows = [_rows_by_cluster(shapes, name, found) for name, found in clusters.items()]
        keep, tuning = [_fixed_by_hand(settings, name) for name in clusters], None
        if settings.model == "dropout":
            from reactorml.flux.dropout.fit import fit_dropout

            found = fit_dropout(
                shapes, grid, rows, keep, settings, settings.method, seed, tuned, **search
            )
            tuning = found.tuning
            models = [
                _model(
                    shapes,
                    grid,
                    fit.regressor,
                    calibrate(shapes, fit.held_out) if fit.held_out else Calibration(),
                )
                for fit in (found.clustered, found.unclustered)
            ]
        elif settings.method == "paper":
            regressors = fit_paper_gp(shapes, grid, rows, jobs)
            models = [_model(shapes, grid, gp, Calibration()) for gp in regressors]
        else:
            fits = fit_pooled_gp(shapes, grid, rows, keep)
            models = [_model(shapes, grid, fit.gp, calibrate(shapes, fit.held_out)) for fit in fits]
    return Training(models[0], models[1], shapes, clusters, tuning)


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
    shapes: Profiles, grid: np.ndarray, regressor: Regressor, calibration: Calibration
) -> FluxModel:
    measured_z = np.where(np.isnan(shapes.values), np.nan, shapes.z)
    heights = [measured_z[shapes.assembly == name] for name in shapes.assemblies]
    quick = regressor
    if isinstance(regressor, PaperNetworks):
        # Its full passes at every training point would take far longer than the training.
        quick = regressor.model_copy(update={"draws": regressor.draws[:CORRELATION_PASSES]})
    return FluxModel(
        assemblies=shapes.assemblies,
        state_columns=list(shapes.state),
        grid=grid,
        domain=Domain(states=np.unique(shapes.state.to_numpy(dtype=float), axis=0)),
        heights=[[np.nanmin(z), np.nanmax(z)] for z in heights],
        calibration=calibration,
        correlation=learn_correlation(shapes, grid, quick.mixture),
        regressor=regressor,
    )
