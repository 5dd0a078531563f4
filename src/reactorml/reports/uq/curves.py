"""The figures of a propagation along a curve's axis."""

from typing import Any

import numpy as np
import pandas as pd

from reactorml.reports.page.content import Block, Figure
from reactorml.reports.page.style import BLUE, PALETTE, VERMILION, axis, colour, translucent
from reactorml.units import label
from reactorml.uq.propagation.monte_carlo import Propagation


def curve_blocks(result: Propagation) -> dict[str, list[Block]]:
    """By output, its band and its Sobol indices; nothing if the outputs are no curves."""
    if result.bands is None:
        return {}
    along = result.bands.columns[1]
    steps = axis(label(along, result.units.get(along)))
    blocks: dict[str, list[Block]] = {}
    for name in result.bands["output"].unique():
        own = result.bands[result.bands["output"] == name]
        line = {"color": VERMILION, "dash": "dash", "width": 1.5}
        limits = [
            {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": y, "y1": y, "line": line}
            for y in result.exceedance.loc[result.exceedance["output"] == name, "limit"].dropna()
        ]
        layout = {
            "xaxis": steps,
            "yaxis": axis(label(name, result.units.get(name))),
            "shapes": limits,
        }
        traces = band_traces("95% of cases", own[along], own[["q50", "q2.5", "q97.5"]], BLUE)
        blocks[name] = [Figure(traces, layout, "The median, and the band at each step.")]
        if result.curve_sobol is not None:
            blocks[name] += _indices(
                result.curve_sobol[result.curve_sobol["output"] == name], along, steps
            )
    return blocks


def band_traces(name: str, steps: Any, values: Any, shade: str) -> list[dict[str, Any]]:
    """A line in its band. `values` has the columns middle, lower and upper."""
    steps, (middle, lower, upper) = np.asarray(steps), np.asarray(values).T
    outline = {"x": np.r_[steps, steps[::-1]].tolist(), "y": np.r_[upper, lower[::-1]].tolist()}
    fill = {"fill": "toself", "fillcolor": translucent(shade, 0.2), "line": {"width": 0}}
    shared = {"name": name, "legendgroup": name, "mode": "lines"}
    line = {"x": steps.tolist(), "y": middle.tolist(), "line": {"color": shade}}
    return [shared | outline | fill | {"showlegend": False}, shared | line]


def _indices(indices: pd.DataFrame, along: str, steps: dict[str, Any]) -> list[Block]:
    shown = indices[indices["significant"]]
    leading = shown.groupby("input")["total"].mean().nlargest(len(PALETTE)).index
    totals = shown.pivot(index=along, columns="input", values="total").reindex(
        indices[along].unique()
    )
    traces = [
        {"name": name, "x": totals.index.tolist(), "y": totals[name].tolist()}
        | {"mode": "lines+markers", "line": {"color": colour(number)}}
        for number, name in enumerate(leading)
    ]
    layout = {"xaxis": steps, "yaxis": axis("Total Sobol index"), "showlegend": True}
    caption = (
        "Each input's share of the variance at that step, with its interactions, where it stands "
        "out from the surrogate's error."
    )
    return [Figure(traces, layout, caption)] if traces else []
