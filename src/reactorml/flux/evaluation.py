"""Scoring a training on cycles that it never saw."""

import logging
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.flux.bands.baselines import Baselines
from reactorml.flux.bands.mixture import NORMAL_QUANTILE
from reactorml.flux.levels.fit import extended, level_table
from reactorml.flux.levels.model import Levels
from reactorml.flux.model import FluxModel
from reactorml.flux.scans.grid import column_means, onto_grid
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.scans.shapes import to_shapes
from reactorml.flux.training import Training
from reactorml.parallel import one_blas_thread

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
    "mean_shape_crps",
]
LEVEL_SCORES = ("level_error", "level_coverage", "level_width")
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
        With levels, `level_error` and `level_width` in percent, and `level_coverage`.
    points : DataFrame, a row a measured point
        `cycle, assembly, z, measured`, and the blind and assigned `mean, lower, upper`.
    clusters_used : how many clusters the model kept for each assembly.
    length_scales : by input, in its own unit.
    units : of z and the state columns, where they are known.
    """

    scores: pd.DataFrame
    points: pd.DataFrame
    cross_validated: bool
    state_columns: list[str]
    clusters_used: dict[str, int]
    length_scales: dict[str, float]
    units: dict[str, str] = field(default_factory=dict)

    @property
    def test_cycles(self) -> list[str]:
        return list(self.scores["cycle"].unique())

    @property
    def metrics(self) -> dict[str, float]:
        """Errors as means over profiles, and coverages and the width over all points."""
        scores = self.scores
        errors = {name: float(scores[name].mean()) for name in PROFILE_MEANS}
        weights = scores["n_points"]
        if "level_error" in scores:
            errors |= scores[list(LEVEL_SCORES)].mean().to_dict()
            errors["level_error"] = float(np.sqrt((scores["level_error"] ** 2).mean()))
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
    model, parts, levels = training.model, [], []
    with one_blas_thread():
        for number, batch in enumerate(shapes.select(rows) for rows in batches):
            twin = training.unclustered.model_copy(update={"core": model.core})
            own = [batch.select(batch.assembly == name) for name in batch.assemblies]
            parts += [_score_assembly(model, twin, baselines, one) for one in own]
            if model.levels and len(batch):
                levels += _score_levels(model, model.levels, batch)
            if 0 < number < len(later):
                model = _after(model, batch)
                baselines.add(batch)
    scores, points = (pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True))
    if levels:
        scores = scores.merge(pd.concat(levels), how="left", on=["cycle", "assembly"])
    return with_baseline(scores), points


def _score_levels(model: FluxModel, levels: Levels, shapes: Profiles) -> list[pd.DataFrame]:
    """For each cycle, its wires' levels against the prediction, both relative to their mean."""
    tables, states = [], shapes.state[model.state_columns].groupby(shapes.cycle).median()
    for cycle, row in zip(shapes.cycles, level_table(shapes, model.assemblies), strict=True):
        if (seen := np.flatnonzero(np.isfinite(row))).size < 2:
            continue
        belief = levels.belief(states.loc[cycle].to_numpy(dtype=float))
        error = belief.mean[seen] - row[seen]
        error -= np.median(error)
        reach = NORMAL_QUANTILE * np.sqrt(belief.covariance.diagonal()[seen])
        columns = 100 * np.expm1(error), np.abs(error) <= reach, 200 * np.sinh(reach)
        table = pd.DataFrame(np.transpose(columns), columns=list(LEVEL_SCORES))
        tables.append(table.assign(cycle=cycle, assembly=np.take(model.assemblies, seen)))
    return tables


def with_baseline(scores: pd.DataFrame) -> pd.DataFrame:
    """Scores with `baseline_crps`: that of whichever trivial model does better on them."""
    better = scores[["mean_shape_crps", "last_trace_crps"]].mean().idxmin()
    return scores.assign(baseline_crps=scores[better])


def _after(model: FluxModel, cycle: Profiles) -> FluxModel:
    """The model once the core's shape and the levels know one more cycle. The departures stay."""
    states = cycle.state[model.state_columns].to_numpy(dtype=float)
    if model.levels:
        levels = extended(model.levels, states.mean(axis=0), *level_table(cycle, model.assemblies))
        model = model.model_copy(update={"levels": levels})
    if model.core is None:
        return model
    departures = np.empty(cycle.values.shape)
    for row, name in enumerate(cycle.assembly):
        state, z = states[[row]], cycle.z[[row]]
        own = model.departure(model.assemblies.index(name), state, z)
        cluster = own.plus(*model.core.predict(state, z)).likeliest_cluster(cycle.values[[row]])
        departures[row] = own.given(cluster).mean[0]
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
    points |= {"mean": blind.mean, "lower": lower, "upper": upper, "assigned_mean": assigned.mean}
    points["assigned_lower"], points["assigned_upper"] = assigned.interval()
    labels = {"cycle": np.repeat(shapes.cycle, n_points), "assembly": name}
    columns = {column: values[present] for column, values in points.items()}
    return pd.DataFrame(scores), pd.DataFrame(labels | columns)
