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
from reactorml.reports.page.wording import count, quantity
from reactorml.reports.uq.assimilation_findings import ALIKE, findings
from reactorml.reports.uq.curves import band_traces
from reactorml.reports.uq.numbers import with_spread
from reactorml.units import label as with_unit
from reactorml.uq.assimilation.experiments import Experiments
from reactorml.uq.assimilation.posterior import Posterior

BINS = 40
Z95 = 1.96
MAX_LABELLED_CELLS = 12
COMPARED = (
    "Means and 95% intervals. The calibrated model's show only the doubt about the parameters. "
    "Those predicted without the measurement hold every error, and should cover 19 in 20."
)
DIVERGING = [[0, ORANGE], [0.5, "#ffffff"], [1, "#3f9bd4"]]


def assimilation_report(posterior: Posterior, experiments: Experiments, origin: str) -> str:
    """The HTML page of what the measurements say of the parameters, and how far to trust it."""
    summary = posterior.summary.set_index("name")
    # The most narrowed come first, so that each selector opens on what was learned.
    order = posterior.informed.sort_values("std_ratio", kind="stable")["name"]
    names = list(dict.fromkeys([*order, *summary.index.drop(experiments.predicted_labels)]))
    sections = [
        _prediction_section(posterior, experiments, summary),
        _parameter_section(posterior, summary.loc[names], experiments.units),
        _correlation_section(posterior),
        _convergence_section(posterior, [*names, *experiments.labels]),
    ]
    title = f"Assimilation of {count(len(experiments.labels), 'measured value')}"
    found = [*findings(posterior, experiments), *map(Finding, posterior.notes)]
    return render_page(title, origin, found, sections)


def _parameter_section(posterior: Posterior, rows: pd.DataFrame, units: dict[str, str]) -> Section:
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
            "Parameter": [with_unit(name, units.get(name)) for name in names],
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
    densities = Choice(
        "Parameter", {name: [_density(posterior, name, units.get(name))] for name in names}
    )
    text = (
        "The parameters belong to this model. Where it leaves out physics, they shift to make up "
        "for that, and may not carry over to another code."
    )
    blocks: list[Block] = [text, overview, Table(frame, caption), densities]
    if posterior.modes is not None:
        blocks.append(Table(posterior.modes, "Each mode's share of the posterior, and its means."))
    return Section("Prior and posterior", blocks)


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


def _density(posterior: Posterior, name: str, unit: str | None) -> Figure:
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
    return Figure(
        traces, {"xaxis": axis(with_unit(name, unit)), "yaxis": axis("density")}, height=320
    )


def _prediction_section(
    posterior: Posterior, experiments: Experiments, summary: pd.DataFrame
) -> Section:
    experiment, output = np.nonzero(experiments.is_measured)
    held_out = posterior.validation.set_index("name")[["mean", "lower", "upper"]]
    rows = summary.loc[experiments.labels].join(held_out.add_suffix("_without"))
    rows = rows.assign(value=experiments.measured, noise=experiments.std, experiment=experiment)
    rows["output"] = np.array(experiments.outputs)[output]
    figures: dict[str, list[Block]] = {}
    if len(experiments.names) == 1 and rows["noise"].max() <= ALIKE * rows["noise"].min():
        shared = {experiments.units.get(name) for name in rows["output"]}
        if len(shared) == 1:
            title = with_unit("value", shared.pop())
            figures["all"] = [_comparison(rows, "output", rows["output"].tolist(), title)]
    for name, own in [] if figures else rows.groupby("output", sort=False):
        title = with_unit(str(name), experiments.units.get(str(name)))
        if experiments.axis:
            figures[str(name)] = _curves(own, experiments, title)
        else:
            names = [experiments.names[row] for row in own["experiment"]]
            figures[str(name)] = [_comparison(own, "experiment", names, title)]

    rows = rows.loc[posterior.misfits["name"]]
    units = [experiments.units.get(name) for name in rows["output"]]
    frame = pd.DataFrame(
        {
            "Value": [
                quantity(name, u and f"({u})") for name, u in zip(rows.index, units, strict=True)
            ],
            "Measured": list(map(with_spread, rows["value"], rows["noise"], strict=True)),
            "Prior": list(map(with_spread, rows["prior_mean"], rows["prior_std"], strict=True)),
            "Posterior": list(map(with_spread, rows["mean"], rows["std"], strict=True)),
            "Misfit": list(map("{:+z.2f}".format, posterior.misfits["misfit"])),
            "Covered without itself": rows["value"].between(
                rows["lower_without"], rows["upper_without"]
            ),
        }
    )
    caption = (
        "The worst first. The misfit is posterior minus measured, in the measurement's standard "
        "deviations."
    )
    shown = [Choice("Output", figures)] if len(figures) > 1 else next(iter(figures.values()))
    blocks: list[Block] = [*shown, Table(frame, caption)]
    if posterior.discrepancies is not None:
        sizes = posterior.discrepancies.assign(share=100 * posterior.discrepancies["share"])
        sizes["output"] = [with_unit(name, experiments.units.get(name)) for name in sizes["output"]]
        sizes.columns = ["Output", "Standard deviation", "Share of the measured values (%)"]
        blocks.append(Table(sizes, "The code's discrepancy: its learned error against reality."))
    return Section("Predictions and measurements", blocks)


def _series(rows: pd.DataFrame) -> list[tuple[str, np.ndarray, str]]:
    """The name, the middle and bounds, and the colour of what is compared at each measurement."""
    held_out = rows[["mean_without", "lower_without", "upper_without"]]
    measured = rows[["value"]].to_numpy() + np.outer(rows["noise"], [0, -Z95, Z95])
    return [
        ("calibrated model", rows[["mean", "lower", "upper"]].to_numpy(), BLUE),
        ("predicted without itself", held_out.to_numpy(), ORANGE),
        ("measured", measured, INK),
    ]


def _comparison(rows: pd.DataFrame, kind: str, names: list[str], title: str) -> Figure:
    series = _series(rows)
    # Plotly starts the axis of grouped markers at zero, as it does for bars.
    every = np.vstack([values for _, values, _ in series])
    margin = 0.05 * np.ptp(every)
    layout = {
        "xaxis": category_axis(kind, names),
        "yaxis": axis(title, range=[every.min() - margin, every.max() + margin]),
        "scattermode": "group",
        "scattergap": 0.6,
    }
    traces = [_intervals(name, names, values, colour, "y") for name, values, colour in series]
    return Figure(traces, layout, COMPARED)


def _curves(rows: pd.DataFrame, experiments: Experiments, title: str) -> list[Block]:
    along = str(experiments.axis)
    layout = {"xaxis": axis(with_unit(along, experiments.units.get(along))), "yaxis": axis(title)}
    rows = rows.assign(step=experiments.known[along][rows["experiment"]]).sort_values("step")
    figures: dict[str, list[Block]] = {}
    for _, own in rows.groupby(experiments.curves[rows["experiment"]]):
        traces = [
            t
            for name, values, shade in _series(own)
            for t in band_traces(name, own["step"], values, shade)
        ]
        name = experiments.names[own["experiment"].iloc[0]].rpartition(" at ")[0]
        figures[name] = [Figure(traces, layout, COMPARED)]
    return [Choice("Curve", figures)] if len(figures) > 1 else next(iter(figures.values()))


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
        "Posterior correlations, with 0 where chance or the surrogate's error could explain one. "
        "Correlated parameters can stand in for each other, so predict "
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
