"""Predicted bands against held-out measurements (the paper's Figure 10)."""

from typing import Any

import numpy as np
import pandas as pd

from reactorml.flux.evaluation import Evaluation
from reactorml.reports.flux.drawing.traces import band_traces, measured_trace, shape_layout
from reactorml.reports.flux.training.accuracy import split_assemblies
from reactorml.reports.page.content import Choice, Figure, Section
from reactorml.reports.page.style import BLUE, ORANGE

# About 2 MB of page. Cross-validation holds out ten times as many points.
MAX_POINTS = 60_000
MAX_CYCLES = 10


def pick_profiles(scores: pd.DataFrame, limit: int) -> pd.DataFrame:
    """Up to `limit` (at least 2) of an assembly's rows of scores, each with a `role`.

    The typical profile (median blind error) comes first, then the worst, then others spread
    evenly from the worst to the best.
    """
    ranked = scores.sort_values("nrmse_blind", ascending=False, kind="stable")
    roles = {(len(ranked) - 1) // 2: "typical", 0: "worst"}
    for rank in np.linspace(len(ranked) - 1, 0, min(limit, len(ranked))).round().astype(int):
        if len(roles) < limit:
            roles.setdefault(int(rank), "")
    order = sorted(roles, key=lambda rank: (roles[rank] != "typical", rank))
    return ranked.iloc[order].assign(role=[roles[rank] for rank in order])


def band_section(evaluation: Evaluation) -> Section:
    """A figure for each assembly and a bounded number of its held-out cycles."""
    scores, points = evaluation.scores, evaluation.points
    split = split_assemblies(evaluation)
    points_per_cycle = scores.groupby("assembly")["n_points"].max().sum()
    limit = int(np.clip(MAX_POINTS // points_per_cycle, 2, MAX_CYCLES))
    rows_of = points.groupby(["assembly", "cycle"], sort=False).indices
    columns = {
        name: points[name].to_numpy(float) for name in points.columns.drop(["assembly", "cycle"])
    }
    options = {}
    for assembly, own in sorted(scores.groupby("assembly"), key=lambda pair: pair[0] not in split):
        figures = {}
        for score in pick_profiles(own, limit).itertuples():
            rows = rows_of[assembly, score.cycle]
            profile = {name: values[rows] for name, values in columns.items()}
            role = f", {score.role}" if score.role else ""
            label = f"{score.cycle} (NRMSE {score.nrmse_blind:.1f}%{role})"
            figures[label] = [_band_figure(profile, score, assembly in split, evaluation.units)]
        options[assembly] = [Choice("Held-out cycle", figures)]
    text = "The 95% band is for a new measurement, so it includes the measurement's noise."
    if scores["assembly"].value_counts().max() > limit:
        text += f" Each assembly shows up to {limit} cycles, its typical and its worst among them."
    return Section("Predictions against measurements", [text, Choice("Assembly", options)])


def _band_figure(
    profile: dict[str, np.ndarray], score: Any, is_split: bool, units: dict[str, str]
) -> Figure:
    traces = _band(profile, "", "Blind prediction" if is_split else "Prediction", BLUE)
    caption = (
        f"{score.assembly} in cycle {score.cycle}: NRMSE {score.nrmse_blind:.1f}%, with "
        f"{score.coverage:.0%} of the points inside the band."
    )
    if is_split:
        traces += _band(profile, "assigned_", "Assigned prediction", ORANGE)
        caption += (
            f" Assigned to cluster {score.cluster}: {score.nrmse_assigned:.1f}%, with "
            f"{score.coverage_assigned:.0%} inside. Without clusters: "
            f"{score.nrmse_unclustered:.1f}%."
        )
    if np.isfinite(score.noise_floor):
        caption += f" Noise floor: {score.noise_floor:.1f}%."
    if not score.in_domain:
        caption += " This cycle's state lies outside those of the training cycles."
    traces.append(measured_trace(profile["z"], profile["measured"]))
    return Figure(traces, shape_layout(units), caption, height=460)


def _band(
    profile: dict[str, np.ndarray], prefix: str, name: str, colour: str
) -> list[dict[str, Any]]:
    mean, lower, upper = (profile[prefix + curve] for curve in ("mean", "lower", "upper"))
    return band_traces(profile["z"], mean, lower, upper, name, colour)
