"""The parts of every figure of a shape against height."""

from typing import Any

import numpy as np

from reactorml.reports.flux.drawing.labels import SHAPE_TITLE, z_title
from reactorml.reports.page.style import INK, axis, translucent


def shape_layout(units: dict[str, str]) -> dict[str, Any]:
    """The axes of a shape against height."""
    return {
        "xaxis": axis(z_title(units), hoverformat=".4~g"),
        "yaxis": axis(SHAPE_TITLE, hoverformat=".3f"),
        "legend": {"traceorder": "normal"},
    }


def measured_trace(z: np.ndarray, values: np.ndarray) -> dict[str, Any]:
    marker = {"color": INK, "size": 4}
    return {"name": "Measured", "x": z, "y": values, "mode": "markers", "marker": marker}


def band_traces(
    z: np.ndarray, mean: np.ndarray, lower: np.ndarray, upper: np.ndarray, name: str, colour: str
) -> list[dict[str, Any]]:
    """A line inside its shaded 95% band."""
    line = {"x": z, "mode": "lines", "legendgroup": name, "line": {"color": colour}}
    edge = line | {"line": {"color": colour, "width": 0}, "showlegend": False, "name": "Band"}
    return [
        edge | {"y": lower},
        edge | {"y": upper, "fill": "tonexty", "fillcolor": translucent(colour, 0.22)},
        line | {"y": mean, "name": f"{name} and 95% band"},
    ]
