"""The report of `surrogate propagate`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from reactorml.reports.page.content import (
    Block,
    Choice,
    Figure,
    Finding,
    Section,
    Table,
    render_page,
)
from reactorml.reports.page.style import BLUE, ORANGE, VERMILION, axis, category_axis, translucent
from reactorml.reports.page.wording import count, listing
from reactorml.reports.uq.curves import curve_blocks
from reactorml.reports.uq.numbers import chance, rounded
from reactorml.reports.uq.propagation_findings import has_error, limit_name
from reactorml.units import label as with_unit
from reactorml.uq.propagation.exceedance import ANY
from reactorml.uq.propagation.monte_carlo import Propagation
from reactorml.uq.propagation.tally import Tally

BINS = 60
WIDTHS = {BLUE: 3, ORANGE: 1.2}  # both curves show where they coincide
INPUTS_DRAWN = 20
HEADINGS = {"mean": "Mean", "std": "Std"}


def propagation_report(
    result: Propagation, inputs: pd.DataFrame, findings: Sequence[Finding], origin: str
) -> str:
    """The HTML page of the outputs' distributions, their limits and their sensitivities."""
    outputs = list(result.with_error)
    distributions = _by_output({name: _distribution(result, name) for name in outputs})
    sections = [
        Section("Along the curve", _by_output(curve_blocks(result))),
        Section("Distributions" if result.bands is None else "The curves' maxima", distributions),
        Section("Limits", _limits(result)),
        Section("Tolerance limits", _tolerance(result)),
        Section("Sensitivity", _sensitivity(result)),
        Section("Inputs", [_inputs(inputs, result.units)]),
    ]
    return render_page(f"Uncertainty of {listing(outputs, 2)}", origin, findings, sections)


def _by_output(blocks: dict[str, list[Block]]) -> list[Block]:
    return [Choice("Output", blocks)] if len(blocks) > 1 else next(iter(blocks.values()), [])


def _summary(result: Propagation, name: str) -> Table:
    own = result.summary[result.summary["output"] == name].drop(columns="output")
    rows = {}
    for row in own.to_dict("records"):
        included = row.pop("surrogate_error")
        rows[f"{'With' if included else 'Without'} {result.error_source}"] = {
            HEADINGS.get(str(key), f"{str(key)[1:]}%"): rounded(value, row["std"])
            for key, value in row.items()
        }
    frame = pd.DataFrame(rows).reset_index(names="Statistic")
    caption = f"Moments and quantiles of {count(result.samples - result.failed, 'sample')}."
    alone = frame.iloc[:, :2].set_axis(["Statistic", "Value"], axis=1)
    return Table(frame if has_error(result) else alone, caption)


def _distribution(result: Propagation, name: str) -> list[Block]:
    tally, bare = result.with_error[name], result.without_error[name]
    if not tally.std:
        return [f"{name} is {tally.low:.6g} in every sample."]
    series = [(f"With {result.error_source}", tally, BLUE)]
    if 0 < bare.std != tally.std:
        series.append(("Without it", bare, ORANGE))
    low, high = tally.quantiles(np.array([0.0005, 0.9995]))
    edges = np.linspace(low, high, BINS + 1)
    values = axis(with_unit(name, result.units.get(name)), exponentformat="power")
    margin = 0.1 * (high - low)
    # A distant limit would squeeze the density; the figure of the tails shows it.
    central = {**values, "range": [low - margin, high + margin]}
    layout = {"xaxis": values, "showlegend": len(series) > 1, "shapes": _lines(result, name)}
    density = [_density(edges, *one) for one in series]
    tails = [_tails(*one) for one in series]
    tail_axis = axis("Tail probability", type="log", exponentformat="power")
    marked = " Dashed lines are limits." if layout["shapes"] else ""
    return [
        _summary(result, name),
        Figure(
            density,
            {**layout, "xaxis": central, "yaxis": axis("Density", exponentformat="power")},
            "The central 99.9% of the distribution.",
            height=340,
        ),
        Figure(
            tails,
            {**layout, "yaxis": {**tail_axis, "dtick": 1}},
            "The tails: the probability of a lower value on the left, and of a higher one on the "
            f"right, down to ten samples or 1 in 10,000.{marked}",
            height=340,
        ),
    ]


def _lines(result: Propagation, name: str) -> list[dict[str, Any]]:
    table = result.exceedance
    line = {"color": VERMILION, "dash": "dash", "width": 1.5}
    return [
        {"type": "line", "x0": limit, "x1": limit, "yref": "paper", "y0": 0, "y1": 1, "line": line}
        for limit in table.loc[(table["output"] == name) & (table["side"] != ANY), "limit"]
    ]


def _density(edges: np.ndarray, label: str, tally: Tally, colour: str) -> dict[str, Any]:
    with np.errstate(invalid="ignore"):  # nearly all samples may share one value
        density = np.diff(tally.cdf(edges)) / np.diff(edges)
    return {
        "name": label,
        "x": edges.repeat(2).tolist(),
        "y": np.r_[0, density.repeat(2), 0],
        "mode": "lines",
        "line": {"color": colour, "width": WIDTHS[colour]},
        "fill": "tozeroy",
        "fillcolor": translucent(colour, 0.15),
    }


def _tails(label: str, tally: Tally, colour: str) -> dict[str, Any]:
    shares = np.geomspace(min(max(10 / tally.count, 1e-4), 0.5), 0.5, 60)
    values = tally.quantiles(np.r_[shares, 1 - shares[::-1]]).tolist()
    line = {"mode": "lines", "line": {"color": colour, "width": WIDTHS[colour]}}
    return {"name": label, "x": values, "y": np.r_[shares, shares[::-1]], **line}


def _limits(result: Propagation) -> list[Block]:
    def estimate(probability: float) -> str:
        return "no sample" if np.isnan(probability) else chance(probability)

    rows = [
        {
            "Event": limit_name(row, result),
            "Probability": estimate(row["probability"]),
            "95% interval": f"{chance(row['lower'])} to {chance(row['upper'])}",
            "Upper bound": chance(row["upper_bound"]),
            f"Without {result.error_source}": estimate(row["probability_without_error"]),
        }
        for row in result.exceedance.to_dict("records")
    ]
    if not rows:
        return []
    frame = pd.DataFrame(rows)
    caption = (
        "The interval allows for the finite number of samples and for the model's error. The upper "
        "bound is its upper end when every failed or out-of-domain sample counts as "
        "exceeding."
    )
    return [Table(frame if has_error(result) else frame.iloc[:, :-1], caption)]


def _tolerance(result: Propagation) -> list[Block]:
    if result.tolerance is None:
        return [f"There are no 95/95 limits after Wilks: {result.tolerance_refusal}."]
    rows = [
        {
            "Output": with_unit(name := row["output"], result.units.get(name)),
            "Runs": row["runs"],
            "Order": row["order"],
        }
        | {
            side.title(): rounded(row[side], result.with_error[name].std)
            if pd.notna(row[side])
            else "none"
            for side in ("lower", "upper")
        }
        for row in result.tolerance.to_dict("records")
    ]
    caption = (
        "Wilks' one-sided 95/95 limits, from runs of the code and no surrogate. With 95% "
        "confidence, 95% of cases lie below the upper limit; the same holds above the lower one. "
        "The order is the limit's place from that end of the runs, with failed runs first."
    )
    return [Table(pd.DataFrame(rows), caption)]


def _sensitivity(result: Propagation) -> list[Block]:
    if result.sobol is None:
        return [result.sobol_refusal] if result.sobol_refusal else []
    blocks: dict[str, list[Block]] = {
        str(name): [_indices(own)] if own["total"].any() else [f"No input changes {name}."]
        for name, own in result.sobol.groupby("output", sort=False)
    }
    meaning = (
        "An input's first-order index is the share of the variance that knowing it would remove. "
        "Its total index adds its interactions; near zero, the input can be fixed. The "
        "intervals allow for the surrogate's error, and one that reaches zero shows no effect."
    )
    return [meaning, *_by_output(blocks)] if blocks else []


def _indices(indices: pd.DataFrame) -> Figure:
    shown = indices.head(INPUTS_DRAWN)
    names = shown["input"].tolist()
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": label,
            "y": names,
            "x": shown[kind].to_numpy(),
            "marker": {"color": colour},
            "error_x": {
                "array": (shown[f"{kind}_upper"] - shown[kind]).to_numpy(),
                "arrayminus": (shown[kind] - shown[f"{kind}_lower"]).to_numpy(),
                "thickness": 1,
                "width": 3,
            },
        }
        for kind, label, colour in (("first", "First order", BLUE), ("total", "Total", ORANGE))
    ]
    layout = {"xaxis": axis("Sobol index"), "yaxis": category_axis("", names, autorange="reversed")}
    caption = "With 95% intervals. sobol.csv has the figures for every input."
    return Figure(bars, layout, caption, height=140 + 30 * len(names))


def _inputs(inputs: pd.DataFrame, units: dict[str, str]) -> Table:
    def column(key: str) -> list[str]:
        return [rounded(*pair) for pair in zip(inputs[key], inputs["std"], strict=True)]

    names = [with_unit(name, units.get(name)) for name in inputs["input"]]
    frame = pd.DataFrame({"Input": names, "Source": inputs["source"]})
    frame["Mean"], frame["Std"] = column("mean"), column("std")
    if "outside" in inputs:
        frame["Domain from"], frame["To"] = column("domain_low"), column("domain_high")
        frame["Outside"] = [chance(share) if share else "none" for share in inputs["outside"]]
    return Table(frame, "The inputs as they were sampled.")
