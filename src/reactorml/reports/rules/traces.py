"""A signal around each firing of a rule, aligned on the last action."""

from typing import Any

import numpy as np
import pandas as pd

from reactorml.reports.page.content import Figure
from reactorml.reports.page.style import BLUE, GREY, INK, VERMILION, axis, translucent
from reactorml.rules.log.durations import time_unit
from reactorml.rules.log.series import Log, Series
from reactorml.units import label

MAX_TRACES = 25
MAX_POINTS = 160
MIN_SAMPLES = 15
LOGARITHMIC_RANGE = 50.0
PANELS = (("hit", "The event followed", BLUE), ("miss", "Counter-examples", VERMILION))


def trace_figure(log: Log, signal: str, firings: pd.DataFrame, window: float) -> Figure:
    """Hits on the left and counter-examples on the right, on one scale."""
    is_switch = signal not in log.analogs
    series = log.switches[signal].series if is_switch else log.analogs[signal]
    holds = is_switch or log.change_only
    # By the paper's counting, a run of actions may go on for long before the event ends it.
    latest = np.max(firings["lag"].dropna().to_numpy(), initial=0)
    reach = max(window, MIN_SAMPLES * log.step, 0.6 * latest)
    unit, seconds = time_unit(reach)
    data: list[dict[str, Any]] = []
    layout: dict[str, Any] = {"showlegend": False, "shapes": [], "annotations": []}
    for panel, (outcome, title, colour) in enumerate(PANELS):
        every = firings[firings["outcome"] == outcome]
        spread = np.linspace(0, len(every) - 1, min(len(every), MAX_TRACES)).astype(int)
        pieces = [np.empty((2, 0))]
        for time, batch in zip(*every.iloc[spread][["time", "batch"]].to_numpy().T, strict=True):
            start, end = np.clip([time - reach, time + 2 * reach], *log.bounds[int(batch)])
            times, values = _thinned(*_between(series, start, end, holds))
            pieces += [np.array([(times - time) / seconds, values]), np.full((2, 1), np.nan)]
        x, y = np.concatenate(pieces, axis=1)
        name = "x2" if panel else "x"
        line = {"color": translucent(colour, 0.55), "width": 1.3}
        line["shape"] = "hv" if holds else "linear"
        data.append({"x": x, "y": y, "xaxis": name, "mode": "lines", "line": line, "name": title})
        layout[f"xaxis{name[1:]}"] = axis(
            f"Time since the last action ({unit})",
            domain=[0.52, 1] if panel else [0, 0.48],
            range=[-reach / seconds, 2 * reach / seconds],
        )
        place = {"xref": name, "yref": "paper", "x0": 0, "y0": 0, "y1": 1, "layer": "below"}
        shade = {"type": "rect", "fillcolor": translucent(GREY, 0.15), "line": {"width": 0}}
        layout["shapes"] += [
            {**place, **shade, "x1": window / seconds},
            {**place, "type": "line", "x1": 0, "line": {"color": INK, "width": 1}},
        ]
        shown = f"; {len(spread)} drawn" if len(spread) < len(every) else ""
        layout["annotations"].append(
            {"text": f"{title} ({len(every):,}{shown})", "showarrow": False, "yanchor": "bottom"}
            | {"xref": f"{name} domain", "yref": "paper", "x": 0.5, "y": 1}
        )
    layout["yaxis"] = _value_axis(log, signal, np.concatenate([trace["y"] for trace in data]))
    caption = f"{signal} around each occurrence. The shaded band is the rule's window."
    return Figure(data, layout, caption, height=360)


def _value_axis(log: Log, signal: str, values: np.ndarray) -> dict[str, Any]:
    if signal not in log.analogs:
        positions = log.switches[signal].positions
        return axis(signal, tickvals=list(range(len(positions))), ticktext=positions)
    values, title = values[np.isfinite(values)], label(signal, log.units.get(signal))
    if len(values) and 0 < LOGARITHMIC_RANGE * values.min() < values.max():
        return axis(title, type="log", dtick=1)
    return axis(title)


def _between(
    series: Series, start: float, end: float, holds: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The samples of an interval. If values hold, those in force at its two ends are added."""
    first = np.searchsorted(series.times, start)
    last = np.searchsorted(series.times, end, side="right")
    times, values = series.times[first:last], series.values[first:last]
    if holds and first > 0 and start not in times[:1]:
        times, values = np.r_[start, times], np.r_[series.values[first - 1], values]
    if holds and len(times):
        times, values = np.r_[times, end], np.r_[values, values[-1]]
    return times, values


def _thinned(times: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At most about `MAX_POINTS` samples: each stretch's extremes, so that no peak is lost."""
    if len(times) <= MAX_POINTS:
        return times, values
    width = -(-2 * len(times) // MAX_POINTS)
    stretches = np.pad(values, (0, -len(values) % width), mode="edge").reshape(-1, width)
    starts = width * np.arange(len(stretches))
    kept = np.union1d(starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1))
    return times[kept], values[kept]
