"""`surrogate propagate`: from uncertain inputs to the outputs' distributions and their causes."""

import json
import logging
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field

from reactorml.errors import InputError
from reactorml.files.outputs.writing import output_folder, refuse_overwriting, write_json
from reactorml.files.priors import read_priors
from reactorml.files.settings import load_settings
from reactorml.files.tables.io import read_table, write_table
from reactorml.frames import find_column, numbers_in, refuse_rows
from reactorml.reports.uq.propagation import propagation_report
from reactorml.reports.uq.propagation_findings import findings, source_findings
from reactorml.simulators.fuel_rod import FuelRod, RodSettings
from reactorml.surrogate.model import Surrogate
from reactorml.uq.propagation import monte_carlo as propagation
from reactorml.uq.propagation.exceedance import ANY
from reactorml.uq.propagation.monte_carlo import Propagation, PropagationSettings
from reactorml.uq.propagation.sources import InputSources, WeightedSamples
from reactorml.workflows.uq.analysis import analysis_run, open_analysed

logger = logging.getLogger(__name__)

COMMAND = "surrogate propagate"
SAMPLES, METRICS, WEIGHT = "samples.csv", "metrics.json", "weight"
PERCENTILES = np.arange(1, 100)


class PropagateSettings(RodSettings, PropagationSettings):
    """All settings of `surrogate propagate`."""

    seed: int = Field(0, ge=0, lt=2**32, description="Seed of the samples.")


def propagate(
    model: str,
    priors: Path,
    out: Path,
    posterior: Path | None,
    params: str | None,
    assignments: Sequence[str],
    seed: int | None,
) -> None:
    """Write the outputs' distributions, exceedance probabilities and Sobol indices to `out`."""
    settings = load_settings(PropagateSettings, params, assignments, seed=seed)
    analysed = open_analysed(model, settings)
    refuse_overwriting([analysed.folder, priors, posterior], out)
    assimilated = _read_posterior(posterior, analysed.model.inputs) if posterior else None
    sources = InputSources(analysed.model, read_priors(priors), assimilated)
    _check_inputs(sources, priors)
    files = [priors, posterior / SAMPLES] if posterior else [priors]

    with analysis_run(
        COMMAND, analysed, settings=settings, seed=settings.seed, inputs=files
    ) as run:
        result = propagation.propagate(sources, settings, settings.seed)
        inputs = _input_table(sources, result)
        found = [*findings(result, inputs), *source_findings(sources)]
        metrics = _metrics(result)
        with output_folder(out, COMMAND) as staging:
            write_json({**metrics, "origin": analysed.origin}, staging / METRICS)
            for file, table in {**_tables(result), "inputs.csv": inputs}.items():
                write_table(table, staging / file)
            report = propagation_report(result, inputs, found, analysed.origin)
            (staging / "report.html").write_bytes(report.encode())
            run.log_metrics(metrics)
            run.log_outputs(staging)
    for finding in found:
        logger.log(logging.WARNING if finding.worrying else logging.INFO, "%s", finding.text)
    logger.info("Report: %s", out / "report.html")


def _read_posterior(folder: Path, inputs: list[str]) -> WeightedSamples:
    """An assimilation's parameters, without the `NAME[experiment]` columns of its own cases."""
    if not (folder / SAMPLES).is_file():
        raise InputError(
            f"--posterior {folder} has no {SAMPLES}. Give the folder that surrogate assimilate "
            "wrote."
        )
    table = read_table(folder / SAMPLES)
    weights = numbers_in(table, [WEIGHT])[:, 0]
    refuse_rows(table, weights < 0, WEIGHT, "zero or more")
    if not weights.any():
        raise InputError(f"{folder / SAMPLES} has no weight above zero. Assimilate again.")
    weights /= weights.sum()
    names = [
        name
        for name in table.columns
        if name != find_column(table, WEIGHT)
        and (name in inputs or not re.fullmatch(r".+\[.+\]", name))
    ]
    effective = 1 / (weights @ weights)
    if (folder / METRICS).is_file():
        # The weights do not show that a chain's draws depend on each other.
        try:
            stated = json.loads((folder / METRICS).read_bytes()).get("effective_samples")
        except ValueError as error:
            raise InputError(f"{folder / METRICS} is damaged. Assimilate again.") from error
        effective = min(effective, stated or effective)
    values = pd.DataFrame(numbers_in(table, names), columns=names)
    return WeightedSamples(values, weights, effective)


def _check_inputs(sources: InputSources, priors: Path) -> None:
    """Refuse a missing input and, for the rod, a typical case in the wrong units."""
    x = sources.draw(101, np.random.default_rng(0))
    if isinstance(sources.model, FuelRod):
        typical = pd.DataFrame([np.median(x, axis=0)], ["of medians"], sources.model.inputs)
        typical.attrs["source"] = str(priors)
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
