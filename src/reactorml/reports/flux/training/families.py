"""Two families of models side by side: their scores, their band widths and their agreement."""

import numpy as np
import pandas as pd

from reactorml.flux.evaluation import Evaluation, agreement, band_width
from reactorml.flux.study import Study
from reactorml.reports.flux.drawing.labels import FAMILY_NAMES, z_title
from reactorml.reports.flux.drawing.traces import band_traces, measured_trace, shape_layout
from reactorml.reports.flux.training.bands import pick_profiles
from reactorml.reports.page.content import Block, Choice, Figure, Finding, Section, Table
from reactorml.reports.page.style import BLUE, ORANGE, axis, category_axis

# For the better family, and the other.
COLOURS = (BLUE, ORANGE)
MARKERS = ({"color": BLUE, "size": 7}, {"color": ORANGE, "size": 11, "symbol": "diamond-open"})


def family_findings(better: Study, other: Study) -> list[Finding]:
    """Which family won, on what grounds, and how far the two agree."""
    first, second = FAMILY_NAMES[better.family], FAMILY_NAMES[other.family]
    ours, theirs = better.evaluation, other.evaluation
    text = (
        f"Of the two families, this report describes the {first}: validation inside the training "
        f"cycles gave a CRPS of {better.validation_crps:.4f}, against {other.validation_crps:.4f} "
        f"for the {second}. On the held-out cycles, which had no say, their errors are "
        f"{ours.metrics['nrmse_blind']:.2f}% and {theirs.metrics['nrmse_blind']:.2f}%."
    )
    alike = (
        f"Their predictions differ by {agreement(ours, theirs).mean():.2f}% on average. Their 95% "
        f"bands are {band_width(ours.points).mean():.1f}% and "
        f"{band_width(theirs.points).mean():.1f}% of the axial mean wide."
    )
    return [Finding(text), Finding(alike)]


def family_section(better: Study, other: Study) -> Section:
    """Scores, errors by assembly, band widths by height, and a typical profile of each assembly."""
    studies = [better, other]
    apart = agreement(better.evaluation, other.evaluation).groupby("assembly").mean()
    errors, widths = [], []
    for study, marker in zip(studies, MARKERS, strict=True):
        points = study.evaluation.points
        look = {"name": _title(study), "marker": marker}
        error = study.evaluation.scores.groupby("assembly")["nrmse_blind"].mean()
        errors.append(look | {"mode": "markers", "x": list(error.index), "y": error.to_numpy()})
        slices = pd.cut(points["z"], 20, labels=False)
        z, width = (part.groupby(slices).mean() for part in (points["z"], band_width(points)))
        widths.append(look | {"mode": "lines+markers", "x": z.to_numpy(), "y": width.to_numpy()})
    errors.append(
        {"name": "Between the two", "x": list(apart.index), "y": apart.to_numpy()}
        | {"type": "bar", "marker": {"color": "#d9dfe5"}}
    )
    by_assembly = {
        "xaxis": category_axis("Assembly", list(apart.index), tickfont={"size": 11}, dtick=1),
        "yaxis": axis("NRMSE (%)", hoverformat=".2f"),
    }
    by_height = {
        "xaxis": axis(z_title(better.evaluation.units)),
        "yaxis": axis("Band width (%)", rangemode="tozero", hoverformat=".1f"),
    }
    caption = (
        "Each family's blind error, and the same measure between their two predictions. Where the "
        "bar is far below the dots, both miss in the same way."
    )
    return Section(
        "The two families",
        [
            Table(pd.DataFrame(map(_row, studies)), "Only the validation CRPS decides."),
            Figure(errors, by_assembly, caption, height=360),
            Figure(widths, by_height, "Blind 95% bands, in percent of the axial mean.", height=320),
            Choice("Assembly", _typical_profiles(studies)),
        ],
    )


def _title(study: Study) -> str:
    name = FAMILY_NAMES[study.family]
    return name[0].upper() + name[1:]


def _row(study: Study) -> dict[str, object]:
    metrics = study.evaluation.metrics
    return {
        "Family": _title(study),
        "Validation CRPS": study.validation_crps,
        "Held-out CRPS": metrics["crps"],
        "Blind NRMSE (%)": metrics["nrmse_blind"],
        "Assigned NRMSE (%)": metrics["nrmse_assigned"],
        "NRMSE without clusters (%)": metrics["nrmse_unclustered"],
        "Coverage (%)": 100 * metrics["coverage"],
        "Band width (%)": band_width(study.evaluation.points).mean(),
    }


def _typical_profiles(studies: list[Study]) -> dict[str, list[Block]]:
    first: Evaluation = studies[0].evaluation
    rows_of = first.points.groupby(["assembly", "cycle"], sort=False).indices
    options: dict[str, list[Block]] = {}
    for assembly, scores in first.scores.groupby("assembly"):
        cycle = pick_profiles(scores, 2)["cycle"].iloc[0]
        rows = rows_of[assembly, cycle]
        z, measured = np.transpose(first.points[["z", "measured"]].iloc[rows].to_numpy(float))
        traces = []
        for study, colour in zip(studies, COLOURS, strict=True):
            band = study.evaluation.points.iloc[rows][["mean", "lower", "upper"]].to_numpy(float)
            mean, lower, upper = band.T
            traces += band_traces(z, mean, lower, upper, _title(study), colour)
        caption = f"Both blind predictions for {assembly} in {cycle}, its typical held-out cycle."
        options[assembly] = [
            Figure([*traces, measured_trace(z, measured)], shape_layout(first.units), caption)
        ]
    return options
