"""The paper's Figures 5 to 9: clustered shapes, and clusters across cycles and assemblies."""

from typing import Any

import numpy as np
import pandas as pd

from reactorml.flux.clustering.groups import OUTLIER, AssemblyClusters
from reactorml.reports.flux.drawing.labels import cluster_colour, cluster_name, z_title
from reactorml.reports.page.content import Figure
from reactorml.reports.page.style import INK, SEQUENTIAL, axis, category_axis, translucent
from reactorml.units import label as with_unit

# The curves are smooth, and more of them than this only fill the page.
MAX_CURVES = 100
MAX_CURVE_POINTS = 100
_SYMBOLS = ("circle", "square", "diamond", "triangle-up", "star", "cross", "triangle-down")


def shapes_figure(
    name: str, found: AssemblyClusters, cycles: np.ndarray, units: dict[str, str]
) -> Figure:
    """An assembly's curves coloured by cluster, with the centres and outliers on top."""
    points = _spread(len(found.grid), MAX_CURVE_POINTS)
    z = found.grid[points].astype(float)
    thin, thick = [], []
    for label in _in_order(found.labels):
        members = np.flatnonzero(found.labels == label)
        colour = cluster_colour(label)
        group = {"x": z, "mode": "lines", "legendgroup": str(label)}
        legend = f"{cluster_name(label)} ({len(members)})"
        for row in members[_spread(len(members), MAX_CURVES)]:
            curve = group | {"y": found.curves[row, points], "text": cycles[row], "name": legend}
            curve |= {"hoverinfo": "text", "showlegend": label == OUTLIER and row == members[0]}
            if label == OUTLIER:
                thick.append(curve | {"line": {"color": colour, "width": 1.2, "dash": "dot"}})
            else:
                thin.append(curve | {"line": {"color": translucent(colour, 0.3), "width": 1}})
        if label != OUTLIER:
            centre = {"y": found.centres[label, points], "line": {"color": colour, "width": 3.5}}
            thick.append(group | centre | {"name": legend, "hoverinfo": "name"})
    caption = (
        f"The profiles of {name} as they were clustered: gaps filled, smoothed, and scaled to "
        "mean 0 and standard deviation 1. Thick lines are the clusters' means. Point at a line "
        "to see its cycle."
    )
    if len(thin) < np.sum(found.labels != OUTLIER):
        caption += f" At most {MAX_CURVES} profiles of a cluster are drawn."
    layout = {"xaxis": axis(z_title(units)), "yaxis": axis("Flux (z-score)"), "showlegend": True}
    return Figure(thin + thick, layout, caption, height=460)


def algorithms_figure(found: AssemblyClusters, cycles: np.ndarray) -> Figure:
    """The cluster that each algorithm gives each cycle."""
    names = ["Affinity propagation", "k-means"]
    labels = np.concatenate([found.affinity_labels, found.kmeans_labels])
    traces = _markers(np.tile(cycles, 2), np.repeat(names, len(cycles)), labels)
    layout = {
        "xaxis": _cycle_axis(cycles),
        "yaxis": category_axis("", names, range=[-0.6, 1.6]),
        "showlegend": True,
    }
    caption = "The cluster of each cycle by the two algorithms. That of k-means is the one used."
    return Figure(traces, layout, caption, height=250)


def state_figure(
    found: AssemblyClusters, cycles: np.ndarray, state: pd.Series, unit: str | None
) -> Figure:
    """One state column over the cycles, coloured by cluster."""
    layout = {"xaxis": _cycle_axis(cycles), "yaxis": axis(with_unit(str(state.name), unit))}
    caption = (
        "Clusters that follow the state lie at different heights, and clusters that follow time "
        "lie side by side. Mixed colours mean neither."
    )
    return Figure(_markers(cycles, state.to_numpy(float), found.labels), layout, caption)


def similarity_figure(pairs: pd.DataFrame, score: str) -> Figure:
    """A matrix of one of the scores of `similarity_between`."""
    names = sorted({*pairs["first"], *pairs["second"]})
    half = pairs.pivot(index="first", columns="second", values=score)
    half = half.reindex(index=names, columns=names)
    trace = {
        "type": "heatmap",
        "x": names,
        "y": names,
        "z": half.fillna(half.T).round(2).to_numpy(float),
        "zmin": 0,
        "zmax": 1,
        "xgap": 1,
        "ygap": 1,
        "colorscale": SEQUENTIAL,
        "colorbar": {"title": {"text": score.upper(), "side": "right"}, "thickness": 14},
        "hoverinfo": "x+y+z",
        "hoverongaps": False,
        "texttemplate": "%{z:.2f}" if len(names) <= 16 else "",
        "textfont": {"color": INK},
    }
    look = {"showgrid": False, "tickfont": {"size": 11}, "dtick": 1}
    side = int(np.clip(45 * len(names), 280, 780))
    layout = {
        "xaxis": category_axis("Assembly", names, **look),
        "yaxis": category_axis("Assembly", names, autorange="reversed", **look),
        "width": side + 170,
        "margin": {"t": 10},
    }
    caption = (
        "How alike two assemblies group the cycles: 1 is the same grouping, which points to a "
        "cause common to the core, and about 0 is chance."
    )
    return Figure([trace], layout, caption, height=side + 70)


def _markers(x: np.ndarray, y: np.ndarray, labels: np.ndarray) -> list[dict[str, Any]]:
    return [
        {
            "x": x[labels == label],
            "y": y[labels == label],
            "name": cluster_name(label),
            "mode": "markers",
            "marker": {
                "color": cluster_colour(label),
                "size": 8,
                "symbol": "x" if label == OUTLIER else _SYMBOLS[label % len(_SYMBOLS)],
            },
        }
        for label in _in_order(labels)
    ]


def _in_order(labels: np.ndarray) -> list[int]:
    return sorted(set(labels.tolist()), key=lambda label: (label == OUTLIER, label))


def _cycle_axis(cycles: np.ndarray) -> dict[str, Any]:
    look = {"showgrid": False, "tickfont": {"size": 11}, "range": [-1, len(cycles)]}
    return category_axis("Cycle, oldest first", cycles.tolist(), nticks=32, **look)


def _spread(length: int, limit: int) -> np.ndarray:
    """At most `limit` evenly spread indices, with the first and the last."""
    return np.linspace(0, length - 1, min(length, limit)).round().astype(int)
