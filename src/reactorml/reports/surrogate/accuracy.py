"""Figures and tables of a surrogate's held-out errors and coverage."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from reactorml.reports.page.content import Block, Choice, Figure, Section, Table
from reactorml.reports.page.style import BLUE, GREY, INK, VERMILION, axis, translucent
from reactorml.surrogate.evaluation import Evaluation
from reactorml.units import label

MAX_POINTS = 2000
"""Points in a scatter plot. More would only slow the page."""
WORST_POINTS = 100
COVERAGE_BINS = 5
RUNS_PER_BIN = 30


def per_output(outputs: Sequence[str], blocks: Callable[[int], list[Block]]) -> list[Block]:
    """The blocks of each output, by its number, under a selector if there are several."""
    if len(outputs) == 1:
        return blocks(0)
    return [Choice("Output", {name: blocks(number) for number, name in enumerate(outputs)})]


def error_section(evaluation: Evaluation, units: dict[str, str]) -> Section:
    """Scores by output, then parity and error plots."""
    scores = evaluation.by_output
    frame = pd.DataFrame(
        {
            "Output": [label(name, units.get(name)) for name in scores.index],
            "Mean absolute error": scores["mae"],
            "Largest error": scores["max_error"],
            "RMSE": scores["rmse"],
            "R\N{SUPERSCRIPT TWO}": scores["r2"].map(format_r2),
            "Inside the 95% interval (%)": 100 * scores["coverage"],
            "Its mean width": (evaluation.upper - evaluation.lower).mean(axis=0),
        }
    )
    caption = "Held-out scores, in each output's own unit."
    if "left_out_rmse" in scores:
        frame["RMSE at a left-out level"] = scores["left_out_rmse"]
        caption += (
            " Leaving out a level doubles the gap that the model must bridge. The first four "
            "figures are scaled down to an estimate for the model with all levels; the other "
            "figures and the plots are as measured."
        )
    blocks: list[Block] = [Table(frame, caption)]
    blocks += per_output(evaluation.outputs, lambda number: _error_plots(evaluation, number, units))
    return Section("Prediction error", blocks)


def format_r2(r2: float) -> str:
    """R2 with enough decimals to show two digits of 1 - R2."""
    if not np.isfinite(r2):
        return "undefined"
    return f"{r2:.{max(2, 1 - int(np.floor(np.log10(max(1 - r2, 1e-9)))))}f}"


def error_histogram(errors: np.ndarray, name: str, caption: str) -> Figure:
    counts, edges = np.histogram(errors, bins=int(np.clip(np.sqrt(len(errors)), 5, 60)))
    bars = {"type": "bar", "x": ((edges[1:] + edges[:-1]) / 2).tolist(), "y": counts.tolist()}
    layout = {
        "xaxis": axis(f"Predicted minus actual {name}"),
        "yaxis": axis("Values"),
        "bargap": 0.05,
    }
    return Figure([bars], layout, caption, height=300)


def shown_rows(errors: np.ndarray) -> np.ndarray:
    """The rows to plot: all, or the worst and an even selection of the others."""
    even = np.linspace(0, len(errors) - 1, min(len(errors), MAX_POINTS - WORST_POINTS)).astype(int)
    return np.union1d(even, np.argsort(-np.abs(errors), kind="stable")[:WORST_POINTS])


def dots(x: np.ndarray, y: np.ndarray, name: str, colour: str = BLUE) -> dict[str, Any]:
    marker = {"size": 5, "color": translucent(colour, 0.6)}
    return {"type": "scatter", "mode": "markers", "name": name, "x": x, "y": y, "marker": marker}


def _error_plots(evaluation: Evaluation, number: int, units: dict[str, str]) -> list[Block]:
    name, errors = evaluation.outputs[number], evaluation.errors[:, number]
    name = label(name, units.get(name))
    rows = shown_rows(errors)
    actual, mean = evaluation.actual[rows, number], evaluation.mean[rows, number]
    inside = evaluation.covered[rows, number]
    low, high = min(actual.min(), mean.min()), max(actual.max(), mean.max())
    scale = "log" if low > 0 and high > 100 * low else "linear"
    diagonal = {
        "type": "scatter",
        "mode": "lines",
        "x": [low, high],
        "y": [low, high],
        "line": {"color": GREY, "width": 1},
        "showlegend": False,
    }

    def by_coverage(x: np.ndarray, y: np.ndarray) -> list[dict[str, Any]]:
        return [
            dots(x[inside], y[inside], "Inside its 95% interval"),
            dots(x[~inside], y[~inside], "Outside", VERMILION),
        ]

    thinned = ""
    if len(rows) < len(errors):
        thinned = f" {len(rows):,} of {len(errors):,} values are shown, the worst among them."
    actual_axis = axis(f"Actual {name}", type=scale)
    return [
        Figure(
            [diagonal, *by_coverage(actual, mean)],
            {"xaxis": actual_axis, "yaxis": axis(f"Predicted {name}", type=scale)},
            f"Parity: a perfect surrogate puts every run on the line.{thinned}",
        ),
        Figure(
            by_coverage(actual, errors[rows]),
            {
                "xaxis": actual_axis,
                "yaxis": axis("Predicted minus actual", zeroline=True, zerolinecolor=GREY),
            },
            "Errors against the output. A trend would bias whatever is computed from the model.",
        ),
        error_histogram(errors, name, "The errors of all held-out runs."),
    ]


def coverage_section(evaluation: Evaluation, units: dict[str, str]) -> Section:
    """Whether the intervals hold for low and high predictions alike."""
    n_bins = min(COVERAGE_BINS, len(set(evaluation.ids)) // RUNS_PER_BIN)

    def plot(number: int) -> list[Block]:
        mean, name = evaluation.mean[:, number], evaluation.outputs[number]
        groups = np.array_split(np.argsort(mean, kind="stable"), n_bins)
        chance = [196 * np.sqrt(0.95 * 0.05 / len(set(evaluation.ids[rows]))) for rows in groups]
        trace = {
            "type": "scatter",
            "mode": "markers",
            "x": [np.median(mean[rows]) for rows in groups],
            "y": [100 * evaluation.covered[rows, number].mean() for rows in groups],
            "error_y": {"array": chance, "color": GREY, "thickness": 1},
            "marker": {"size": 9},
        }
        line = {"color": INK, "dash": "dash", "width": 1}
        target = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 95, "y1": 95}
        layout = {
            "xaxis": axis(f"Predicted {label(name, units.get(name))}"),
            "yaxis": axis("Inside the interval (%)", autorangeoptions={"clipmax": 101}),
            "shapes": [target | {"line": line}],
        }
        caption = (
            f"The held-out runs in {n_bins} equal groups, from low predictions to high. A bar "
            "that reaches the dashed line differs from 95% by no more than chance."
        )
        return [Figure([trace], layout, caption, height=320)]

    blocks = per_output(evaluation.outputs, plot) if n_bins > 1 else []
    return Section("Coverage of the intervals", blocks)
