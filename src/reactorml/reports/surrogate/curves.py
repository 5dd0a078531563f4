"""Held-out curves beside their predictions and bands."""

import numpy as np
import pandas as pd

from reactorml.reports.page.content import Block, Figure, Section
from reactorml.reports.page.style import BLUE, INK, axis, translucent
from reactorml.reports.surrogate.accuracy import per_output
from reactorml.surrogate.evaluation import Evaluation
from reactorml.surrogate.runs.table import Runs
from reactorml.units import label

MAX_STEPS = 400


def curve_section(evaluation: Evaluation, runs: Runs) -> Section:
    """For each output, the runs that were predicted best, in the middle and worst."""
    if evaluation.steps is None or runs.axis is None:
        return Section("Held-out curves", [])
    steps, along = evaluation.steps, label(runs.axis, runs.units.get(runs.axis))

    def plots(number: int) -> list[Block]:
        name = evaluation.outputs[number]
        squares = pd.Series(evaluation.errors[:, number] ** 2).groupby(evaluation.ids).mean()
        ranked = squares.sort_values(kind="stable") ** 0.5
        figures: list[Block] = []
        for word, rank in (("best", 0), ("median", len(ranked) // 2), ("worst", -1)):
            rows = np.flatnonzero(evaluation.ids == ranked.index[rank])
            rows = rows[np.unique(steps[rows], return_index=True)[1]]
            rows = rows[:: -(-len(rows) // MAX_STEPS)]
            first = runs.frame(np.flatnonzero(runs.groups == ranked.index[rank])[:1]).iloc[0]
            inputs = ", ".join(
                f"{n} = {first[n] if n in runs.choices else format(first[n], '.4g')}"
                for n in runs.inputs[:-1][:8]
            )
            caption = (
                f"The {word} of the {len(ranked)} held-out runs, with a root mean square error of "
                f"{ranked.iloc[rank]:.2g}: {inputs}."
            )
            layout = {"xaxis": axis(along), "yaxis": axis(label(name, runs.units.get(name)))}
            figures.append(
                Figure(_traces(evaluation, steps, rows, number), layout, caption, height=320)
            )
        return figures

    return Section("Held-out curves", per_output(evaluation.outputs, plots))


def _traces(evaluation: Evaluation, steps: np.ndarray, rows: np.ndarray, number: int) -> list[dict]:
    line = {"type": "scatter", "mode": "lines", "x": steps[rows]}
    edge = line | {"line": {"width": 0}, "hoverinfo": "skip"}
    band = {"name": "95% interval", "fill": "tonexty", "fillcolor": translucent(BLUE, 0.25)}
    dots = {"mode": "markers", "marker": {"size": 4, "color": INK}}
    return [
        edge | {"y": evaluation.lower[rows, number], "showlegend": False},
        edge | band | {"y": evaluation.upper[rows, number]},
        line | {"y": evaluation.mean[rows, number], "name": "Predicted", "line": {"color": BLUE}},
        line | dots | {"y": evaluation.actual[rows, number], "name": "The code"},
    ]
