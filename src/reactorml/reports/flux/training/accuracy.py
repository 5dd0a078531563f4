"""Figures and tables of a model's held-out errors and coverage."""

from typing import Any

import pandas as pd

from reactorml.flux.evaluation import Evaluation
from reactorml.reports.flux.drawing.core_map import core_map
from reactorml.reports.flux.drawing.labels import z_title
from reactorml.reports.page.content import Block, Figure, Section, Table
from reactorml.reports.page.style import BLUE, GREY, INK, ORANGE, axis, category_axis

_WITH_CLUSTERS = {
    "nrmse_blind": "With clusters, blind",
    "nrmse_assigned": "With clusters, assigned",
    "nrmse_unclustered": "Without clusters",
}
_REFERENCES = {
    "nrmse_baseline": "Baseline: mean shape",
    "nrmse_last": "Baseline: last trace",
    "noise_floor": "Noise floor",
}


def split_assemblies(evaluation: Evaluation) -> list[str]:
    """The assemblies that the model predicts with more than one cluster."""
    return sorted(name for name, used in evaluation.clusters_used.items() if used > 1)


def coverage_by(scores: pd.DataFrame, key: str, column: str = "coverage") -> pd.Series:
    """The share of all points inside the band (0 to 1), for each cycle or assembly."""
    inside = (scores[column] * scores["n_points"]).groupby(scores[key], sort=False).sum()
    return inside / scores.groupby(key, sort=False)["n_points"].sum()


def error_section(evaluation: Evaluation) -> Section:
    """NRMSE overall, by assembly (the paper's Figures 4 and 11) and over the core."""
    scores, split = evaluation.scores, split_assemblies(evaluation)
    models = _WITH_CLUSTERS if split else {"nrmse_blind": "Model"}
    errors = scores[[*models, *_REFERENCES]].rename(columns=models | _REFERENCES)
    errors = errors.dropna(axis="columns", how="all")
    summary = pd.DataFrame(
        {
            "NRMSE": errors.columns,
            "Mean (%)": errors.mean(),
            "Median (%)": errors.median(),
            "95th percentile (%)": errors.quantile(0.95),
            "Largest (%)": errors.max(),
        }
    )
    blocks: list[Block] = [
        "A shape is a profile divided by its axial mean. NRMSE is the root mean square of "
        "predicted minus measured shape, in percent of the measured mean. One baseline predicts "
        "each position's mean shape, whatever the reactor's state. The other copies its last trace."
    ]
    if scores["noise_floor"].notna().any():
        blocks.append("The noise floor is the NRMSE that a perfect model would have from noise.")
    else:
        blocks.append(
            "No noise floor is shown: the data hold neither raw counts nor uncertainties."
        )
    if split:
        blocks.append(
            "A profile's cluster is known only once it is measured. Blind is the prediction made "
            "beforehand, a mixture of the clusters. Assigned lets the measured profile pick its "
            "cluster, as when a new scan is checked. Scores without either word are blind."
        )
    blocks.append(Table(summary, "The error over all held-out profiles."))
    top = 1.05 * scores[[*models, "noise_floor"]].max().max()
    blocks.append(
        "Each box spans the quartiles of an assembly's held-out profiles, with the median as a "
        "line and the mean dashed. Dots lie more than 1.5 box heights beyond it."
    )
    blocks += [_box_plot(scores, column, title, split, top) for column, title in models.items()]
    by_assembly = scores.groupby("assembly")["nrmse_blind"].mean()
    blocks += core_map(by_assembly, "NRMSE (%)", 1, "Mean NRMSE of each position.")
    blocks.append(_cycle_table(evaluation))
    return Section("Prediction error", blocks)


def _box_plot(
    scores: pd.DataFrame, column: str, title: str, split: list[str], top: float
) -> Figure:
    is_split = scores["assembly"].isin(split)
    groups = [
        ("One cluster", BLUE, scores[~is_split]),
        ("Several clusters", ORANGE, scores[is_split]),
    ]
    traces: list[dict[str, Any]] = [
        {
            "type": "box",
            "name": name,
            "showlegend": bool(split),
            "x": rows["assembly"].tolist(),
            "y": rows[column].to_numpy(float),
            "text": rows["cycle"].tolist(),
            "boxmean": True,
            "marker": {"color": colour, "size": 4},
            "line": {"width": 1.2},
        }
        for name, colour, rows in groups
        if len(rows)
    ]
    floor = scores.groupby("assembly")["noise_floor"].mean().dropna()
    if len(floor):
        marker = {"symbol": "triangle-up", "color": INK, "size": 6}
        traces.append(
            {"name": "Noise floor", "x": list(floor.index), "y": floor.to_numpy(float)}
            | {"mode": "markers", "marker": marker, "showlegend": True}
        )
    layout = {
        "title": {"text": title if split else "", "x": 0, "xref": "paper", "font": {"size": 15}},
        "legend": {"x": 1, "xanchor": "right"},
        "xaxis": _assembly_axis(scores),
        "yaxis": axis("NRMSE (%)", range=[0, top], hoverformat=".2f"),
    }
    return Figure(traces, layout, height=320 if split else 400)


def coverage_section(evaluation: Evaluation) -> Section:
    """How often the 95% bands hold the measurements, by assembly, height and cycle."""
    scores, points = evaluation.scores, evaluation.points
    kinds = [("Blind", "coverage", "", {"color": BLUE, "size": 8})]
    if split_assemblies(evaluation):
        marker = {"color": ORANGE, "size": 8, "symbol": "diamond-open"}
        kinds.append(("Assigned", "coverage_assigned", "assigned_", marker))
    slices = pd.cut(points["z"], 20, labels=False)
    heights = points["z"].groupby(slices).mean().to_numpy(float)
    by_assembly, by_height = [], []
    for name, column, prefix, marker in kinds:
        share = 100 * coverage_by(scores, "assembly", column)
        look = {"name": name, "marker": marker, "mode": "markers"}
        by_assembly.append(look | {"x": list(share.index), "y": share.to_numpy(float)})
        inside = points["measured"].between(points[f"{prefix}lower"], points[f"{prefix}upper"])
        share = 100 * inside.groupby(slices).mean()
        by_height.append(look | {"x": heights, "y": share.to_numpy(float), "mode": "lines+markers"})
    nominal = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 95, "y1": 95}
    layout = {
        "yaxis": axis("Coverage (%)", hoverformat=".1f"),
        "shapes": [nominal | {"line": {"color": GREY, "dash": "dash"}}],
    }
    return Section(
        "Coverage",
        [
            Figure(
                by_assembly,
                layout | {"xaxis": _assembly_axis(scores)},
                "Share of held-out points inside the band, against the promised 95% (dashed). A "
                "profile's points tend to miss together, so one can pull its assembly down.",
                height=340,
            ),
            Figure(
                by_height,
                layout | {"xaxis": axis(z_title(evaluation.units))},
                "The same along the height, for all assemblies together.",
                height=320,
            ),
        ],
    )


def _cycle_table(evaluation: Evaluation) -> Table:
    cycles = evaluation.scores.groupby("cycle", sort=False)
    frame = pd.DataFrame(
        {
            "Profiles": cycles.size(),
            "NRMSE (%)": cycles["nrmse_blind"].mean(),
            "Mean shape's (%)": cycles["nrmse_baseline"].mean(),
            "Last trace's (%)": cycles["nrmse_last"].mean(),
            "Coverage (%)": 100 * coverage_by(evaluation.scores, "cycle"),
            "Band width": cycles["width"].mean(),
            "Within the training states": cycles["in_domain"].all(),
        }
    )
    return Table(frame.reset_index(names="Cycle"), "Mean scores of each held-out cycle.")


def _assembly_axis(scores: pd.DataFrame) -> dict[str, Any]:
    names = sorted(set(scores["assembly"]))
    return category_axis(
        "Assembly", names, tickfont={"size": 11}, dtick=1, range=[-0.7, len(names) - 0.3]
    )
