"""`surrogate assimilate`: calibrate a model's parameters against measurements."""

import logging
from pathlib import Path

from reactorml.api.origin import stated_origin
from reactorml.api.results import REPORT
from reactorml.api.uq import assimilation
from reactorml.api.uq.measurements import measurements_table
from reactorml.api.uq.models import open_reference
from reactorml.api.uq.settings import AssimilateSettings
from reactorml.files.outputs.writing import output_folder, refuse_overwriting
from reactorml.files.priors import read_priors
from reactorml.workflows.uq.analysis import analysis_run, subject_of

logger = logging.getLogger(__name__)

COMMAND = "surrogate assimilate"


def assimilate(
    model: str,
    priors: Path,
    measurements: Path,
    out: Path,
    covariance: Path | None,
    settings: AssimilateSettings,
) -> None:
    """Write the posterior, its weighted samples and its report to `out`."""
    inputs = [priors, measurements, *filter(None, [covariance])]
    refuse_overwriting(inputs, out)
    analysed = open_reference(model, settings)
    prior, table = read_priors(priors), measurements_table(measurements)
    origin = settings.origin or stated_origin(table, "measured")

    with analysis_run(
        COMMAND,
        model,
        analysed,
        settings=settings,
        seed=settings.seed,
        inputs=inputs,
        origin=origin,
    ) as run:
        result = assimilation.assimilate(
            analysed, prior, table, covariance=covariance, settings=settings
        )
        with output_folder(out, COMMAND) as staging:
            result.write(staging, subject_of(model, analysed, inputs))
            run.log_metrics(result.metrics)
            run.log_tags({"reactorml.method": result.method})
            run.log_outputs(staging)
    result.log_findings()
    logger.info("Report: %s", out / REPORT)
