"""`surrogate campaign`: choose and make the runs of a code, and register their surrogate."""

import logging
from pathlib import Path

from pydantic import Field

from reactorml.api.campaign import campaign as run_campaign
from reactorml.api.campaign.result import RUNS
from reactorml.api.campaign.settings import CampaignSettings
from reactorml.api.results import REPORT
from reactorml.errors import InputError
from reactorml.files.outputs.model_folder import write_model
from reactorml.files.outputs.writing import output_folder, refuse_overwriting
from reactorml.reports.page.content import Subject
from reactorml.surrogate.cases import SurrogateCases
from reactorml.workflows.shared.recording import recorded_run
from reactorml.workflows.shared.training import TrainingSettings, data_files, model_card

logger = logging.getLogger(__name__)

COMMAND = "surrogate campaign"


class RecordedCampaignSettings(CampaignSettings, TrainingSettings):
    """All settings of `surrogate campaign`."""

    name: str = Field("campaign", description="The model's name in the registry.")


def campaign(
    priors: Path,
    out: Path,
    settings: RecordedCampaignSettings,
    measurements: Path | None = None,
    covariance: Path | None = None,
    start: Path | None = None,
) -> None:
    """Write the runs, their model, the answer and its report to `out`."""
    inputs = [path for path in (priors, measurements, covariance, start) if path]
    refuse_overwriting([*inputs, *settings.templates, *settings.depends], out)
    if settings.cases.resolve().is_relative_to(out.resolve()):
        raise InputError(f"--out {out} holds the folder of cases. Choose another with --cases.")
    origin = settings.origin or "simulated"
    own = settings.model_dump(include=set(CampaignSettings.model_fields), exclude_unset=True)
    with recorded_run(COMMAND, settings, inputs, origin) as run:
        result = run_campaign(
            settings.command,
            priors,
            measurements=measurements,
            covariance=covariance,
            start=start,
            settings=CampaignSettings.model_validate(own),
        )
        result.origin = origin
        with output_folder(out, COMMAND) as staging:
            result.write(staging, Subject(inputs, settings.name))
            run.log_metrics(result.metrics)
            if model := result.model:
                run.score_champion(SurrogateCases(model.runs_), settings.name)
                card = model_card(model.scorecard(), settings, data_files([staging / RUNS]), origin)
                write_model(staging / "model", card, model.model_.to_parameters())
                run.log_metrics(card.metrics)
            run.log_outputs(staging)
            if result.model and settings.registers:
                run.register(staging / "model", settings.name)
        if result.problem:
            raise InputError(f"{result.problem} The runs are in {out / RUNS}.")
        result.log_findings()
    logger.info("Report: %s", out / REPORT)
