"""Scoring a training on cycles that it never saw."""

import logging
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.scans.grid import column_means, off_grid, onto_grid
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.scans.shapes import to_shapes
from reactorml.flux.training import Training

logger = logging.getLogger(__name__)

PROFILE_MEANS = [
    "nrmse_blind",
    "nrmse_assigned",
    "nrmse_unclustered",
    "nrmse_baseline",
    "noise_floor",
    "crps",
    "baseline_crps",
]
POINT_MEANS = ["coverage", "coverage_assigned"]


@dataclass(frozen=True)
class Evaluation:
    """Held-out results.

    Attributes
    ----------
    scores : DataFrame, a row a profile
        `cycle, assembly, cluster, n_points, in_domain`; NRMSEs and `noise_floor` in percent;
        `crps` and `baseline_crps` in units of the mean shape; coverages from 0 to 1.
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
        """Errors as means over profiles, and coverages as shares of all points."""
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


def score(training: Training, held_out: Profiles) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `scores` and `points` of `Evaluation`, for profiles that the training did not see."""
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
    parts = [
        _score_assembly(training, shapes.select(shapes.assembly == name))
        for name in shapes.assemblies
    ]
    scores, points = zip(*parts, strict=True)
    return pd.concat(scores, ignore_index=True), pd.concat(points, ignore_index=True)


def _score_assembly(training: Training, shapes: Profiles) -> tuple[pd.DataFrame, pd.DataFrame]:
    model, name, measured = training.model, shapes.assemblies[0], shapes.values
    where = (
        model.assemblies.index(name),
        shapes.state[model.state_columns].to_numpy(dtype=float),
        shapes.z,
    )
    blind = model.mixture(*where)
    unclustered = training.unclustered.mixture(*where) if len(blind.probability) > 1 else blind
    cluster = blind.likeliest_cluster(measured)
    assigned = blind.given(cluster)
    history = training.shapes.select(training.shapes.assembly == name)
    baseline = _mean_shape(history, model.grid, shapes.z)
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
        "noise_floor": np.nan if shapes.noise is None else nrmse(measured + shapes.noise, measured),
        "crps": np.nanmean(blind.crps(measured), axis=1),
        "baseline_crps": np.nanmean(baseline.crps(measured), axis=1),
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


def _mean_shape(history: Profiles, grid: np.ndarray, z: np.ndarray) -> Mixture:
    """The trivial model: an assembly's mean shape and spread, whatever the state."""
    values = onto_grid(history.z, history.values, grid)
    mean = column_means(values)
    variance = column_means((values - mean) ** 2) + 1e-12
    mean, variance = (off_grid(grid, curve[None], z)[None] for curve in (mean, variance))
    return Mixture(np.ones(1), mean, variance, np.zeros_like(variance))
