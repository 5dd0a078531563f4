"""Scoring a training on cycles that it never saw."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from reactorml.errors import InputError
from reactorml.flux.bands.baselines import Baselines
from reactorml.flux.model import FluxModel
from reactorml.flux.scans.grid import column_means, onto_grid
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.scans.shapes import to_shapes
from reactorml.flux.training import Training

logger = logging.getLogger(__name__)

PROFILE_MEANS = [
    "nrmse_blind",
    "nrmse_assigned",
    "nrmse_unclustered",
    "nrmse_baseline",
    "nrmse_last",
    "noise_floor",
    "crps",
    "baseline_crps",
]
POINT_MEANS = ["coverage", "coverage_assigned", "width"]


@dataclass(frozen=True)
class Evaluation:
    """Held-out results.

    Attributes
    ----------
    scores : DataFrame, a row a profile
        `cycle, assembly, cluster, n_points, in_domain`; NRMSEs and `noise_floor` in percent;
        CRPSs and the blind band's `width` in units of the mean shape; coverages from 0 to 1.
        `baseline_crps` is that of the mean shape or of the last trace, whichever is better overall.
    points : DataFrame, a row a measured point
        `cycle, assembly, z, measured`, and the blind and assigned `mean, lower, upper`.
    clusters_used : how many clusters the model kept for each assembly.
    length_scales : by input, in its own unit.
    """

    scores: pd.DataFrame
    points: pd.DataFrame
    cross_validated: bool
    state_columns: list[str]
    clusters_used: dict[str, int]
    length_scales: dict[str, float]

    @property
    def test_cycles(self) -> list[str]:
        return list(self.scores["cycle"].unique())

    @property
    def metrics(self) -> dict[str, float]:
        """Errors as means over profiles, and coverages and the width over all points."""
        scores = self.scores
        errors = {name: float(scores[name].mean()) for name in PROFILE_MEANS}
        weights = scores["n_points"]
        return errors | {n: float(np.average(scores[n], weights=weights)) for n in POINT_MEANS}


def nrmse(predicted: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """RMS error over each profile's measured points, in percent of their mean; shape (k,)."""
    error = np.sqrt(np.nanmean((predicted - measured) ** 2, axis=1))
    return 100 * error / np.nanmean(measured, axis=1)


def band_width(points: pd.DataFrame) -> pd.Series:
    """The width of the blind 95% band at each of `Evaluation.points`, in percent of the mean."""
    return 100 * (points["upper"] - points["lower"])


def agreement(first: Evaluation, second: Evaluation) -> pd.Series:
    """The NRMSE between two models' blind predictions of the same points, by cycle and assembly."""
    points = first.points.assign(squared=(first.points["mean"] - second.points["mean"]) ** 2)
    means = points.groupby(["cycle", "assembly"], sort=False)[["squared", "measured"]].mean()
    return 100 * np.sqrt(means["squared"]) / means["measured"]


def score(
    training: Training, held_out: Profiles, order: list[str] | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `scores` and `points` of `Evaluation`, for profiles that the training did not see.

    Cycles later than the training's are scored in turn, and each then joins the core's history,
    as it would have by the time of the next. `order` lists all cycles, oldest first; by default
    the held-out ones are the latest.
    """
    known = np.isin(held_out.assembly, training.model.assemblies)
    if not known.any():
        raise InputError(
            "The held-out cycles share no assembly with the others, so nothing can be scored. "
            "Check that the assembly column names core positions."
        )
    if not known.all():
        names = ", ".join(held_out.select(~known).assemblies)
        logger.warning("Not scored, since only held-out cycles have them: %s.", names)
    shapes = to_shapes(held_out.select(known), training.shapes)
    order = list(dict.fromkeys(order or training.shapes.cycles + shapes.cycles))
    baselines = Baselines(training.model.grid, order)
    baselines.add(training.shapes)
    later = [c for c in order[order.index(training.shapes.cycles[-1]) + 1 :] if c in shapes.cycles]
    batches = [~np.isin(shapes.cycle, later), *(shapes.cycle == cycle for cycle in later)]
    model, parts = training.model, []
    with threadpool_limits(1):
        for number, batch in enumerate(shapes.select(rows) for rows in batches):
            twin = training.unclustered.model_copy(update={"core": model.core})
            own = [batch.select(batch.assembly == name) for name in batch.assemblies]
            parts += [_score_assembly(model, twin, baselines, one) for one in own]
            if 0 < number < len(later):
                model = _after(model, batch)
                baselines.add(batch)
    scores, points = (pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True))
    return with_baseline(scores), points


def with_baseline(scores: pd.DataFrame) -> pd.DataFrame:
    """Scores with `baseline_crps`: that of whichever trivial model does better on them."""
    better = scores[["mean_shape_crps", "last_trace_crps"]].mean().idxmin()
    return scores.assign(baseline_crps=scores[better])


def _after(model: FluxModel, cycle: Profiles) -> FluxModel:
    """The model once the core's history has one more cycle. Each position's departure stays."""
    if model.core is None:
        return model
    states = cycle.state[model.state_columns].to_numpy(dtype=float)
    departures = np.empty(cycle.values.shape)
    for row, name in enumerate(cycle.assembly):
        where = model.assemblies.index(name), states[[row]], cycle.z[[row]]
        cluster = model.mixture(*where).likeliest_cluster(cycle.values[[row]])
        departures[row] = model.regressor.mixture(*where).given(cluster).mean[0]
    # The median keeps a faulty wire out, since held-out cycles are not screened.
    shared = pd.DataFrame(onto_grid(cycle.z, cycle.values - departures, model.grid)).median()
    shared = model.core.typical + column_means((shared.to_numpy() - model.core.typical)[None])
    core = model.core.extended(states.mean(axis=0), shared)
    return model.model_copy(update={"core": core, "domain": model.domain.extended(states)})


def _score_assembly(
    model: FluxModel, twin: FluxModel, baselines: Baselines, shapes: Profiles
) -> tuple[pd.DataFrame, pd.DataFrame]:
    name, measured = shapes.assemblies[0], shapes.values
    where = (
        model.assemblies.index(name),
        shapes.state[model.state_columns].to_numpy(dtype=float),
        shapes.z,
    )
    blind = model.mixture(*where)
    unclustered = twin.mixture(*where) if len(blind.probability) > 1 else blind
    cluster = blind.likeliest_cluster(measured)
    assigned = blind.given(cluster)
    baseline, last = baselines.mean_shape(name, shapes.z), baselines.last_trace(shapes)
    lower, upper = blind.interval()
    present = np.isfinite(measured)
    n_points = present.sum(axis=1)
    scores = {
        "cycle": shapes.cycle,
        "assembly": name,
        "cluster": cluster,
        "n_points": n_points,
        "nrmse_blind": nrmse(blind.mean, measured),
        "nrmse_assigned": nrmse(assigned.mean, measured),
        "nrmse_unclustered": nrmse(unclustered.mean, measured),
        "nrmse_baseline": nrmse(baseline.mean, measured),
        "nrmse_last": nrmse(last.mean, measured),
        "noise_floor": np.nan if shapes.noise is None else nrmse(measured + shapes.noise, measured),
        "crps": np.nanmean(blind.crps(measured), axis=1),
        "mean_shape_crps": np.nanmean(baseline.crps(measured), axis=1),
        "last_trace_crps": np.nanmean(last.crps(measured), axis=1),
        "width": np.sum((upper - lower) * present, axis=1) / n_points,
        "coverage": blind.covers(measured).sum(axis=1) / n_points,
        "coverage_assigned": assigned.covers(measured).sum(axis=1) / n_points,
        "in_domain": (model.in_domain(*where) | ~present).all(axis=1),
    }
    points = {"z": shapes.z, "measured": measured}
    for prefix, mixture in (("", blind), ("assigned_", assigned)):
        lower, upper = mixture.interval()
        points |= {f"{prefix}mean": mixture.mean, f"{prefix}lower": lower, f"{prefix}upper": upper}
    labels = {"cycle": np.repeat(shapes.cycle, n_points), "assembly": name}
    columns = {column: values[present] for column, values in points.items()}
    return pd.DataFrame(scores), pd.DataFrame(labels | columns)
