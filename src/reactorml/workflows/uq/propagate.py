"""`surrogate propagate`: from uncertain inputs to the outputs' distributions and their causes."""

import logging
from pathlib import Path

from reactorml.api.results import REPORT
from reactorml.api.uq import propagation
from reactorml.api.uq.assimilation import SAMPLES
from reactorml.api.uq.models import open_reference
from reactorml.api.uq.settings import PropagateSettings
from reactorml.files.outputs.writing import output_folder, refuse_overwriting
from reactorml.workflows.uq.analysis import analysis_run, subject_of

logger = logging.getLogger(__name__)

COMMAND = "surrogate propagate"


def propagate(
    model: str,
    priors: Path,
    out: Path,
    posterior: Path | None,
    runs: Path | None,
    settings: PropagateSettings,
) -> None:
    """Write the outputs' distributions, exceedance probabilities and Sobol indices to `out`."""
    analysed = open_reference(model, settings)
    refuse_overwriting([analysed.folder, priors, posterior, runs], out)
    files = [priors, *filter(None, [posterior and posterior / SAMPLES, runs])]

    with analysis_run(
        COMMAND, model, analysed, settings=settings, seed=settings.seed, inputs=files
    ) as run:
        result = propagation.propagate(
            analysed, priors, posterior=posterior, runs=runs, settings=settings
        )
        with output_folder(out, COMMAND) as staging:
            result.write(staging, subject_of(model, analysed, files))
            run.log_metrics(result.metrics)
            run.log_outputs(staging)
    result.log_findings()
    logger.info("Report: %s", out / REPORT)
