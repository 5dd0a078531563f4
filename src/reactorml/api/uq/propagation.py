"""`propagate`: from uncertain inputs to the outputs' distributions and their causes."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from reactorml.api.results import METRICS, Result
from reactorml.api.uq.assimilation import AssimilationResult
from reactorml.api.uq.models import open_analysed
from reactorml.api.uq.posteriors import read_posterior
from reactorml.api.uq.settings import PropagateSettings, amended
from reactorml.files.priors import read_priors
from reactorml.priors import Priors
from reactorml.reports.uq.propagation import propagation_report
from reactorml.reports.uq.propagation_findings import findings, source_findings
from reactorml.simulators.fuel_rod import FuelRod
from reactorml.stored import Origin
from reactorml.surrogate.model import Surrogate
from reactorml.uq.propagation import monte_carlo
from reactorml.uq.propagation.exceedance import ANY
from reactorml.uq.propagation.monte_carlo import Propagation
from reactorml.uq.propagation.sources import InputSources

PERCENTILES = np.arange(1, 100)


class PropagationResult(Result):
    """What `propagate` found.

    Attributes
    ----------
    summary, exceedance, sobol, inputs : the tables of the command's files. `sobol` is None where
        the indices are not defined.
    metrics : the figures of `metrics.json`.
    """

    def __init__(self, propagation: Propagation, sources: InputSources, origin: Origin) -> None:
        self.propagation, self.origin = propagation, origin
        self.summary, self.exceedance = propagation.summary, propagation.exceedance
        self.sobol, self.inputs = propagation.sobol, _input_table(sources, propagation)
        self.metrics = _metrics(propagation)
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
    keywords : the command's settings, such as `limits={"y": 1600}`. They amend `settings`.
    """
    settings = amended(PropagateSettings, settings, keywords, seed=random_state)
    prior = read_priors(priors)
    assimilated = None if posterior is None else read_posterior(posterior)
    known = assimilated.values if assimilated else None
    analysed = open_analysed(model, settings, prior, known, list(settings.limits))
    sources = InputSources(analysed.model, prior, assimilated)
    _check_inputs(sources, str(priors) if isinstance(priors, str | os.PathLike) else "The priors")
    found = monte_carlo.propagate(sources, settings, settings.seed)
    return PropagationResult(found, sources, analysed.origin)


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
        low, high = sources.model.domain.low, sources.model.domain.high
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
    if result.sobol is not None:
        tables["sobol.csv"] = result.sobol
    return tables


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
        metrics[f"exceedance.{limit}"] = row["probability"] if row["exceeding"] else None
        metrics[f"exceedance_bound.{limit}"] = row["upper_bound"]
    for row in [] if result.sobol is None else result.sobol.to_dict("records"):
        for kind in ("first", "total"):
            metrics[f"sobol_{kind}.{row['output']}.{row['input']}"] = row[kind]
    return metrics
