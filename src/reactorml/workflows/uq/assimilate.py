"""`surrogate assimilate`: calibrate a model's parameters against measurements."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from pydantic import Field

from reactorml.api.uq.measurements import read_measurements
from reactorml.files.outputs.model_folder import read_card
from reactorml.files.outputs.writing import output_folder, refuse_overwriting, write_json
from reactorml.files.priors import read_priors
from reactorml.files.settings import load_settings
from reactorml.files.tables.io import write_table
from reactorml.reports.uq.assimilation import assimilation_report
from reactorml.reports.uq.assimilation_findings import findings
from reactorml.settings import RunSettings
from reactorml.simulators.fuel_rod import RodSettings
from reactorml.stored import Origin
from reactorml.uq.assimilation import calibration as assimilation
from reactorml.uq.assimilation.posterior import Posterior
from reactorml.workflows.shared.training import stated_origin
from reactorml.workflows.uq.analysis import analysis_run, open_analysed

logger = logging.getLogger(__name__)

COMMAND = "surrogate assimilate"


class AssimilateSettings(assimilation.AssimilationSettings, RodSettings, RunSettings):
    """All settings of `surrogate assimilate`."""

    origin: Origin | None = Field(
        None,
        description="What the measurements are. By default what their origin column says, "
        "else measured.",
    )


def assimilate(
    model: str,
    priors: Path,
    measurements: Path,
    out: Path,
    method: str | None,
    covariance: Path | None,
    params: str | None,
    assignments: Sequence[str],
    seed: int | None,
    jobs: int | None,
) -> None:
    """Write the posterior, its weighted samples and its report to `out`."""
    options = {"method": method, "seed": seed, "jobs": jobs}
    settings = load_settings(AssimilateSettings, params, assignments, **options)
    inputs = [priors, measurements, *filter(None, [covariance])]
    refuse_overwriting(inputs, out)
    analysed = open_analysed(model, settings)
    prior = read_priors(priors)
    table, experiments = read_measurements(measurements, covariance, analysed.model)
    origin = settings.origin or stated_origin(table, "measured")

    with analysis_run(
        COMMAND, analysed, settings=settings, seed=settings.seed, inputs=inputs, origin=origin
    ) as run:
        posterior = assimilation.assimilate(
            analysed.model, prior, experiments, settings, settings.seed, settings.jobs
        )
        found = findings(posterior, experiments)
        figures = dict(posterior.diagnostics)
        if analysed.folder and (runs := read_card(analysed.folder).metrics.get("runs")):
            figures["training_runs"] = int(runs)
        moments = posterior.summary.set_index("name")[["mean", "std"]]
        with output_folder(out, COMMAND) as staging:
            described = {"method": posterior.method, "origin": origin}
            written = figures | described | {"posterior": moments.to_dict("index")}
            write_json(written, staging / "metrics.json")
            for file, content in _tables(posterior).items():
                write_table(content, staging / file)
            report = assimilation_report(posterior, experiments, origin)
            (staging / "report.html").write_bytes(report.encode())

            named = {f"{kind}.{name}": value for (name, kind), value in moments.stack().items()}
            run.log_metrics(figures | named)
            run.log_tags({"reactorml.method": posterior.method})
            run.log_outputs(staging)
    for finding in found:
        logger.log(logging.WARNING if finding.worrying else logging.INFO, "%s", finding.text)
    logger.info("Report: %s", out / "report.html")


def _tables(posterior: Posterior) -> dict[str, pd.DataFrame]:
    """The tables to write, by file name."""
    correlations = posterior.correlations.rename_axis("parameter").reset_index()
    return {
        "posterior.csv": posterior.summary,
        "samples.csv": posterior.samples,
        "informed.csv": posterior.informed,
        "correlations.csv": correlations,
        "plots/convergence.csv": posterior.convergence,
    }
