"""`propagate`: from uncertain inputs to the outputs' distributions and their causes."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reactorml.api.results import METRICS, Result
from reactorml.api.uq.assimilation import AssimilationResult
from reactorml.api.uq.columns import in_model_terms
from reactorml.api.uq.limit_model import LimitModel
from reactorml.api.uq.models import open_analysed
from reactorml.api.uq.posteriors import read_posterior
from reactorml.api.uq.settings import PropagateSettings, amended
from reactorml.errors import InputError
from reactorml.files.priors import read_priors
from reactorml.files.tables.io import read_table
from reactorml.frames import find_column, numbers_in, source_of
from reactorml.priors import Priors
from reactorml.reports.uq.propagation import propagation_report
from reactorml.reports.uq.propagation_findings import findings, source_findings
from reactorml.simulators.fuel_rod import FuelRod
from reactorml.stored import Origin
from reactorml.surrogate.model import Surrogate
from reactorml.surrogate.runs.fills import fill_values
from reactorml.uq.propagation import monte_carlo
from reactorml.uq.propagation.exceedance import ANY
from reactorml.uq.propagation.monte_carlo import Propagation
from reactorml.uq.propagation.sources import InputSources
from reactorml.uq.propagation.tolerance import CodeRuns, Resemblance

PERCENTILES = np.arange(1, 100)
MAX_RUNS = 1_000_000


class PropagationResult(Result):
    """What `propagate` found.

    Attributes
    ----------
    summary, exceedance, inputs : the tables of the command's files.
    sobol, tolerance, bands, curve_sobol : likewise, or None where there is no such file.
    metrics : the figures of `metrics.json`.
    """

    def __init__(self, propagation: Propagation, sources: InputSources, origin: Origin) -> None:
        self.propagation, self.origin = propagation, origin
        self.summary, self.exceedance = propagation.summary, propagation.exceedance
        self.sobol, self.inputs = propagation.sobol, _input_table(sources, propagation)
        self.tolerance, self.bands = propagation.tolerance, propagation.bands
        self.curve_sobol, self.metrics = propagation.curve_sobol, _metrics(propagation)
        self.findings = [*findings(propagation, self.inputs), *source_findings(sources)]

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return _tables(self.propagation) | {"inputs.csv": self.inputs}

    def _documents(self) -> dict[str, Any]:
        return {METRICS: {**self.metrics, "origin": self.origin}}

    def _page(self) -> str:
        return propagation_report(self.propagation, self.inputs, self.findings, self.origin)


def propagate(
    model: Any,
    priors: Priors | Mapping[str, Any] | str | os.PathLike[str],
    *,
    posterior: AssimilationResult | str | os.PathLike[str] | None = None,
    runs: pd.DataFrame | str | os.PathLike[str] | None = None,
    settings: PropagateSettings | None = None,
    random_state: int | None = None,
    **keywords: Any,
) -> PropagationResult:
    """Carry uncertain inputs through a model, as `surrogate propagate` does.

    Parameters
    ----------
    model : a fitted estimator, a loaded model, a folder, `models:/NAME@champion`, `fuel-rod`, or
        a function whose arguments are named as the inputs.
    posterior : the result of `assimilate`, or its folder, from which its parameters are drawn.
    runs : the code's own runs at random samples of these priors, for Wilks' tolerance limits.
    keywords : the command's settings, such as `limits={"y": 1600}`. They amend `settings`.
    """
    settings = amended(PropagateSettings, settings, keywords, seed=random_state)
    prior = read_priors(priors)
    assimilated = None if posterior is None else read_posterior(posterior)
    known = assimilated.values if assimilated else None
    analysed = open_analysed(model, settings, prior, known, list(settings.limits))
    forward = analysed.model
    if isinstance(forward, Surrogate) and forward.runs and forward.runs.for_limits:
        forward = LimitModel(**dict(forward))
    sources = InputSources(forward, prior, assimilated)
    _check_inputs(sources, str(priors) if isinstance(priors, str | os.PathLike) else "The priors")
    code_runs = None if runs is None else _read_runs(runs, sources)
    found = monte_carlo.propagate(sources, settings, settings.seed, code_runs)
    return PropagationResult(found, sources, analysed.origin)


def _read_runs(given: pd.DataFrame | str | os.PathLike[str], sources: InputSources) -> CodeRuns:
    """Runs that were given for tolerance limits, which are refused if they can give none."""
    table = given if isinstance(given, pd.DataFrame) else read_table(Path(given), max_rows=MAX_RUNS)
    table = in_model_terms(table, sources.model)
    inputs, outputs = (
        [name for name in names if find_column(table, name, required=False)]
        for names in (sources.model.inputs, sources.model.outputs)
    )
    x = pd.DataFrame(numbers_in(table, inputs), columns=inputs)
    outputs = outputs or sources.model.outputs
    y = pd.DataFrame(numbers_in(table, outputs, needed=False), columns=outputs)
    y = y.mask(y.apply(lambda column: fill_values(column.to_numpy(), None)))
    if refusal := Resemblance(x, sources).refusal(len(x)):
        raise InputError(
            f"{source_of(table)} gives no tolerance limits: {refusal}. Draw the runs from these "
            "priors with surrogate sample --method random."
        )
    return CodeRuns(x, y)


def _check_inputs(sources: InputSources, source: str) -> None:
    """Refuse a missing input and, for the rod, a typical case in the wrong units."""
    x = sources.draw(101, np.random.default_rng(0))
    if isinstance(sources.model, FuelRod):
        typical = pd.DataFrame([np.median(x, axis=0)], ["of medians"], sources.model.inputs)
        typical.attrs["source"] = source
        sources.model.cases(typical)


def _input_table(sources: InputSources, result: Propagation) -> pd.DataFrame:
    x = result.inputs
    varies = x.max() > x.min()
    table = pd.DataFrame(
        {
            "source": sources.of,
            "mean": x.mean().where(varies, x.min()),
            "std": x.std().where(varies, 0.0),
        }
    )
    if isinstance(sources.model, Surrogate):
        domain, choices = sources.model.domain, sources.model.choices
        low, high = np.array([domain.low, domain.high])[:, : x.shape[1]]
        for name, labels in choices.items():  # the domain has a 0/1 column for each label
            column = x.columns.get_loc(name)
            low[column], high[column] = 0, len(labels) - 1
            table.loc[name, "source"] += f": {labels[round(x[name].iloc[0])]}"
        outside = ((x < low) | (x > high)).mean()
        table = table.assign(domain_low=low, domain_high=high, outside=outside)
    return table.reset_index(names="input")


def _tables(result: Propagation) -> dict[str, pd.DataFrame]:
    curves = [
        pd.DataFrame(
            {"output": name, "percentile": PERCENTILES, "value": tally.quantiles(PERCENTILES / 100)}
        )
        for name, tally in result.with_error.items()
    ]
    tables = {"summary.csv": result.summary, "plots/percentiles.csv": pd.concat(curves)}
    if len(result.exceedance):
        tables["exceedance.csv"] = result.exceedance
    further = {
        "sobol.csv": result.sobol,
        "tolerance.csv": result.tolerance,
        "bands.csv": result.bands,
        "curve_sobol.csv": result.curve_sobol,
    }
    return tables | {name: table for name, table in further.items() if table is not None}


def _metrics(result: Propagation) -> dict[str, float | None]:
    metrics: dict[str, float | None] = {
        "samples": result.samples,
        "failed_runs": result.failed,
        "outside_domain": result.outside_domain / result.samples,
    }
    for row in result.summary.to_dict("records"):
        output, included = row.pop("output"), row.pop("surrogate_error")
        suffix = "" if included else "_without_error"
        metrics |= {f"{key}{suffix}.{output}": value for key, value in row.items()}
    for row in result.exceedance.to_dict("records"):
        limit = ANY if row["side"] == ANY else f"{row['output']}.{row['side']}"
        metrics[f"exceedance.{limit}"] = row["probability"] if row["probability"] > 0 else None
        metrics[f"exceedance_bound.{limit}"] = row["upper_bound"]
    for row in [] if result.sobol is None else result.sobol.to_dict("records"):
        for kind in ("first", "total"):
            metrics[f"sobol_{kind}.{row['output']}.{row['input']}"] = row[kind]
    for row in [] if result.tolerance is None else result.tolerance.to_dict("records"):
        for side in ("lower", "upper"):
            metrics[f"tolerance.{row['output']}.{side}"] = (
                None if np.isnan(row[side]) else row[side]
            )
    return metrics
