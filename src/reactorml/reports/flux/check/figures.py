"""The figures of a check: a verdict for each position, and one wire with its repair."""

from typing import Any

import numpy as np
import pandas as pd

from reactorml.flux.check.diagnosis import WRONG_LEVEL
from reactorml.reports.flux.drawing.core_map import core_map
from reactorml.reports.flux.drawing.traces import band_traces, measured_trace, shape_layout
from reactorml.reports.page.content import Figure
from reactorml.reports.page.style import BLUE, GREEN, GREY, VERMILION, axis, category_axis

PASSED, FAULTY, UNJUDGED, ESTIMATED = "Passed", "Faulty", "No verdict", "Not measured"
# Light enough for dark labels. The marks keep them apart without colour vision.
CELLS = {PASSED: "#bfe0f2", FAULTY: "#f5a36b", UNJUDGED: "#f7f0a0", ESTIMATED: "#e4e7eb"}
MARKS = {PASSED: "", FAULTY: "\N{MULTIPLICATION SIGN} ", UNJUDGED: "? ", ESTIMATED: "\N{EN DASH}"}
_LABELLED = {
    "mode": "markers+text",
    "textposition": "top right",
    "textfont": {"color": VERMILION},
    "cliponaxis": False,
    "showlegend": False,
}


def status(wires: pd.DataFrame) -> pd.Series:
    """Each row of `profiles.csv` as passed, faulty, without a verdict or not measured."""
    cases = [~wires["measured"], wires["ok"].isna(), wires["ok"].fillna(False).astype(bool)]
    return pd.Series(np.select(cases, [ESTIMATED, UNJUDGED, PASSED], FAULTY), wires.index)


def verdict_map(wires: pd.DataFrame) -> Figure:
    """One cycle's wires as a core map or, where their names are no positions, as bars."""
    wires = wires.set_index("assembly")
    kinds = status(wires)
    errors = [f"{error:.1f}" if np.isfinite(error) else "" for error in wires["nrmse"]]
    caption = (
        "Blue wires passed. Orange ones (\N{MULTIPLICATION SIGN}) are faulty, yellow ones (?) have "
        "no verdict, and grey ones were not measured. The number is the NRMSE, in percent, against "
        "the expected shape."
    )
    index, texts = kinds.map(list(CELLS).index), kinds.map(MARKS) + errors
    if maps := core_map(index, "", 0, caption, texts, list(CELLS.values())):
        return maps[0]
    traces = [
        {"type": "bar", "name": kind, "marker": {"color": colour}, "x": list(own.index)}
        | {"y": own["nrmse"].to_numpy(float), "hovertext": list(own["faults"]), "showlegend": True}
        for kind, colour in ((PASSED, BLUE), (FAULTY, VERMILION), (UNJUDGED, GREY))
        if len(own := wires[kinds == kind])
    ]
    layout = {
        "xaxis": category_axis("Wire", list(wires.index), tickfont={"size": 10}),
        "yaxis": axis("NRMSE (%)", hoverformat=".2f"),
        "barmode": "overlay",
    }
    return Figure(traces, layout, "Each wire against its expected shape.", height=340)


def wire_figure(name: str, wire: Any, points: pd.DataFrame, units: dict[str, str]) -> Figure:
    """A row of `profiles.csv` with its `status`, drawn from its rows of `points.csv`."""
    z, measured = (points[column].to_numpy(float) for column in ("z", "measured"))

    def band(columns: list[str], label: str, colour: str) -> list[dict[str, Any]]:
        mean, lower, upper = points[columns].to_numpy(float).T
        return band_traces(z, mean, lower, upper, label, colour)

    traces = band(["expected", "lower", "upper"], "Expected", BLUE)
    if wire.faults:
        traces += band(["repaired", "repaired_lower", "repaired_upper"], "Repaired", GREEN)
        traces[-1]["line"] = {"color": GREEN, "dash": "dash"}  # it often lies on the expected shape
    caption = []
    if wire.measured:
        traces.append(measured_trace(z, measured))
        traces += _fault_marks(points)
    if np.isfinite(wire.nrmse):
        caption.append(f"NRMSE {wire.nrmse:.1f}% against the expected shape.")
    if np.isfinite(wire.shift) and wire.shift:
        caption.append(f"Shifted by {wire.shift:+.3g} in z.")
        traces.append(_shift_mark(points, wire.shift))
    if WRONG_LEVEL in wire.faults:
        caption.append(
            f"Its level reads {wire.measured_level:.3f}, where the other wires suggest "
            f"{wire.level:.3f} ({wire.level_lower:.3f} to {wire.level_upper:.3f})."
        )
    if not wire.in_domain:
        caption.append("The model's training saw no wire, state or heights like these.")
    layout = shape_layout(units) | {
        "title": {
            "text": f"{name}: {wire.faults or wire.status.lower()}",
            "x": 0,
            "xref": "paper",
            "y": 1,
            "pad": {"t": 6},
            "font": {"size": 15},
        },
        "legend": {"traceorder": "normal"},
    }
    return Figure(traces, layout, " ".join(caption), height=380)


def _fault_marks(points: pd.DataFrame) -> list[dict[str, Any]]:
    """A ring on each faulty point, with the fault's name on the first of each run."""
    faults = points["fault"]
    marked, opens = points[faults != ""], faults != faults.shift()
    if marked.empty:
        return []
    return [
        {
            "name": "Fault",
            "x": marked["z"].to_numpy(float),
            "y": marked["measured"].fillna(marked["expected"]).to_numpy(float),
            "text": faults.where(opens, "")[marked.index].tolist(),
            "marker": {
                "symbol": "circle-open",
                "size": 13,
                "color": VERMILION,
                "line": {"width": 2},
            },
        }
        | _LABELLED
    ]


def _shift_mark(points: pd.DataFrame, shift: float) -> dict[str, Any]:
    """A bar from where the wire's steepest part belongs to where it was measured."""
    z, repaired = (points[name].to_numpy(float) for name in ("z", "repaired"))
    margin = max(len(z) // 10, 1)
    slope = np.abs(np.gradient(points["expected"].to_numpy(float)))[margin:-margin]
    at = margin + int(slope.argmax())
    bar = {"x": [z[at], z[at] + shift], "y": [repaired[at]] * 2, "text": ["", "displaced"]}
    look = {"mode": "lines+text", "line": {"color": VERMILION, "width": 4}}
    return {"name": "Shift"} | bar | _LABELLED | look
