"""The report of `surrogate assimilate`."""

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
from reactorml.reports.page.style import BLUE, GREY, INK, ORANGE, axis, category_axis, translucent
from reactorml.reports.page.wording import count
from reactorml.reports.uq.assimilation_findings import findings, with_spread
from reactorml.uq.assimilation.experiments import Experiments
from reactorml.uq.assimilation.posterior import Posterior

BINS = 40
Z95 = 1.96
MAX_LABELLED_CELLS = 12
DIVERGING = [[0, ORANGE], [0.5, "#ffffff"], [1, "#3f9bd4"]]


def assimilation_report(posterior: Posterior, experiments: Experiments, origin: str) -> str:
    """The HTML page of what the measurements say of the parameters, and how far to trust it."""
    summary = posterior.summary.set_index("name")
    # The most narrowed come first, so that each selector opens on what was learned.
    order = posterior.informed.sort_values("std_ratio", kind="stable")["name"]
    names = list(dict.fromkeys([*order, *summary.index.drop(experiments.predicted_labels)]))
    sections = [
        _parameter_section(posterior, summary.loc[names]),
        _prediction_section(posterior, experiments, summary),
        _correlation_section(posterior),
        _convergence_section(posterior, [*names, *experiments.labels]),
    ]
    title = f"Assimilation of {count(len(experiments.labels), 'measured value')}"
    found = [*findings(posterior, experiments), *map(Finding, posterior.notes)]
    return render_page(title, origin, found, sections)


def _parameter_section(posterior: Posterior, rows: pd.DataFrame) -> Section:
    names = rows.index.tolist()

    def standardised(values: pd.DataFrame) -> np.ndarray:
        return values.sub(rows["prior_mean"], axis=0).div(rows["prior_std"], axis=0).to_numpy()

    before = standardised(_prior_intervals(posterior, rows))
    after = standardised(rows[["mean", "lower", "upper"]])
    layout = {
        "xaxis": axis("distance from the prior mean (prior standard deviations)", zeroline=True),
        "yaxis": category_axis("", names, autorange="reversed"),
        "scattermode": "group",
        "scattergap": 0.5,
    }
    overview = Figure(
        [
            _intervals("prior", names, before, GREY, "x"),
            _intervals("posterior", names, after, BLUE, "x"),
        ],
        layout,
        "Means and 95% intervals. Where the two agree, the measurements said nothing.",
        height=140 + 34 * len(names),
    )
    frame = pd.DataFrame(
        {
            "Parameter": names,
            "Prior": list(map(with_spread, rows["prior_mean"], rows["prior_std"], strict=True)),
            "Posterior": list(map(with_spread, rows["mean"], rows["std"], strict=True)),
            "Spread left (%)": 100 * rows["std"] / rows["prior_std"],
            "Shift (prior standard deviations)": [f"{shift:+z.2f}" for shift in after[:, 0]],
        }
    )
    caption = (
        "Means and standard deviations. A prior's is its true one, which is less than a uniform "
        "prior's half range, and less than the value given for a normal that is cut."
    )
    densities = Choice("Parameter", {name: [_density(posterior, name)] for name in names})
    text = (
        "The parameters belong to this model. Where it leaves out physics, they shift to make up "
        "for that, and may not carry over to another code."
    )
    return Section("Prior and posterior", [text, overview, Table(frame, caption), densities])


def _prior_intervals(posterior: Posterior, rows: pd.DataFrame) -> pd.DataFrame:
    """The prior's mean and 95% interval for each of `rows`."""
    bounds = posterior.prior_samples[rows.index].quantile([0.025, 0.975]).T
    return pd.concat([rows["prior_mean"], bounds], axis=1)


def _intervals(
    label: str, names: list[str], values: np.ndarray, colour: str, along: str
) -> dict[str, Any]:
    """Markers with bars `along` x or y. `values` has the columns middle, lower and upper."""
    middle, lower, upper = values.T
    bars = {"array": upper - middle, "arrayminus": middle - lower, "color": colour, "width": 0}
    return {
        "name": label,
        "mode": "markers",
        "orientation": "h" if along == "x" else "v",
        "marker": {"color": colour, "size": 8},
        along: middle.tolist(),
        "y" if along == "x" else "x": names,
        f"error_{along}": bars | {"type": "data", "symmetric": False},
    }


def _density(posterior: Posterior, name: str) -> Figure:
    traces = []
    for label, samples, colour in (
        ("prior", posterior.prior_samples, GREY),
        ("posterior", posterior.samples, BLUE),
    ):
        values, weights = samples[name].to_numpy(), samples.get("weight")
        # Each has bins of its own, since a posterior may be far narrower than its prior.
        ends = np.quantile(values, [0.0005, 0.9995], weights=weights, method="inverted_cdf")
        density, edges = np.histogram(values, BINS, tuple(ends), weights=weights, density=True)
        outline = {"x": edges.repeat(2).tolist(), "y": np.pad(density.repeat(2), 1)}
        style = {
            "line": {"color": colour},
            "fill": "tozeroy",
            "fillcolor": translucent(colour, 0.2),
        }
        traces.append({"name": label, "mode": "lines"} | outline | style)
    return Figure(traces, {"xaxis": axis(name), "yaxis": axis("density")}, height=320)


def _prediction_section(
    posterior: Posterior, experiments: Experiments, summary: pd.DataFrame
) -> Section:
    rows = summary.loc[experiments.labels].assign(value=experiments.measured, noise=experiments.std)
    figures: dict[str, list[Block]] = {}
    for output in experiments.outputs:
        names = [name for name in experiments.names if f"{output}[{name}]" in rows.index]
        if not names:
            continue
        own = rows.loc[[f"{output}[{name}]" for name in names]]
        measured = own[["value"]].to_numpy() + np.outer(own["noise"], [0, -Z95, Z95])
        before = _prior_intervals(posterior, own).to_numpy()
        after = own[["mean", "lower", "upper"]].to_numpy()
        # Plotly starts the axis of grouped markers at zero, as it does for bars.
        every = np.vstack([before, after, measured])
        margin = 0.05 * np.ptp(every)
        values = axis(output, range=[every.min() - margin, every.max() + margin])
        traces = [
            _intervals("prior", names, before, GREY, "y"),
            _intervals("posterior", names, after, BLUE, "y"),
            _intervals("measured", names, measured, INK, "y"),
        ]
        layout = {"xaxis": category_axis("experiment", names), "yaxis": values}
        caption = "Means and 95% intervals. The predicted ones leave out the measurements' error."
        figures[output] = [
            Figure(traces, layout | {"scattermode": "group", "scattergap": 0.6}, caption)
        ]
    frame = pd.DataFrame(
        {
            "Value": rows.index,
            "Measured": list(map(with_spread, rows["value"], rows["noise"], strict=True)),
            "Prior": list(map(with_spread, rows["prior_mean"], rows["prior_std"], strict=True)),
            "Posterior": list(map(with_spread, rows["mean"], rows["std"], strict=True)),
            "Misfit": ((rows["mean"] - rows["value"]) / rows["noise"]).map("{:+z.2f}".format),
        }
    )
    caption = "The misfit is posterior minus measured, in the measurement's standard deviations."
    shown = [Choice("Output", figures)] if len(figures) > 1 else next(iter(figures.values()))
    return Section("Predictions and measurements", [*shown, Table(frame, caption)])


def _correlation_section(posterior: Posterior) -> Section:
    names = posterior.correlations.columns.tolist()
    if len(names) < 2:
        return Section("Correlations", [])
    cells = {"x": names, "y": names, "z": posterior.correlations.round(2).to_numpy() + 0.0}
    trace = {"type": "heatmap", "zmin": -1, "zmax": 1, "colorscale": DIVERGING} | cells
    if len(names) <= MAX_LABELLED_CELLS:
        trace["texttemplate"] = "%{z:.2f}"
    layout = {
        "xaxis": category_axis("", names),
        "yaxis": category_axis("", names, autorange="reversed"),
    }
    caption = (
        "Posterior correlations. Correlated parameters can stand in for each other, so predict "
        "from the joint samples (surrogate propagate --posterior), not from their separate spreads."
    )
    return Section("Correlations", [Figure([trace], layout, caption, 200 + 30 * len(names))])


def _convergence_section(posterior: Posterior, order: list[str]) -> Section:
    curves = dict(list(posterior.convergence.groupby("name")))

    def figures(name: str) -> list[Block]:
        curve = curves[name]
        line = {"x": curve["samples"].tolist(), "mode": "lines+markers"}
        return [
            Figure(
                [line | {"y": curve[column].tolist()}],
                {"xaxis": axis("samples", type="log"), "yaxis": axis(title)},
                height=260,
            )
            for column, title in (("mean", "posterior mean"), ("std", "standard deviation"))
        ]

    text = "The posterior as estimated from the first samples. Both curves should end flat."
    choice = Choice("Quantity", {name: figures(name) for name in order if name in curves})
    return Section("Convergence", [text, choice])
