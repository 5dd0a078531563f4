"""`rules match`: where a rule set fires in new logs, and whether its events follow."""

import logging
from functools import partial
from pathlib import Path

from reactorml.api.models import REGISTRY_SCHEME, open_model, split_reference
from reactorml.api.rules.results import MatchedRules
from reactorml.files.outputs.model_folder import model_hash, read_card
from reactorml.files.outputs.writing import output_folder, refuse_overwriting
from reactorml.files.rules.logs import read_log
from reactorml.reports.page.content import Subject
from reactorml.reports.rules.sentences import scores_in_words, warning_in_words
from reactorml.rules.cases import RuleCases
from reactorml.rules.log.building import LogSettings
from reactorml.rules.model import RuleSet
from reactorml.tracking.registry.checksums import HASH_TAG
from reactorml.workflows.rules.inputs import input_files, log_origin
from reactorml.workflows.shared.recording import recorded_run
from reactorml.workflows.shared.training import OriginSettings

logger = logging.getLogger(__name__)

COMMAND = "rules match"


class MatchSettings(LogSettings, OriginSettings):
    """How the new logs are read. What is not given is as it was for the mining."""


def match(model: str, logs: list[Path], out: Path, settings: MatchSettings) -> None:
    """Apply a model folder or a registered rule set to `logs`, and write the outcome to `out`."""
    folder, rule_set = open_model(model, RuleSet, "rules")
    settings = MatchSettings(
        **dict(rule_set.log_settings) | settings.model_dump(exclude_unset=True)
    )
    if settings.batch is None and read_card(folder).settings["batch"]:
        logger.warning(
            "The rules were mined by a table of batches. Give one with --set batch=FILE."
        )
    inputs = input_files(logs, settings)
    refuse_overwriting([folder, *inputs], out)
    log = rule_set.read(partial(read_log, logs, analogs=rule_set.events.signals), settings)
    origin = settings.origin or log_origin(inputs)
    experiment = split_reference(model)[0] if model.startswith(REGISTRY_SCHEME) else "rules"
    with recorded_run(
        COMMAND, settings=settings, seed=0, inputs=inputs, origin=origin, experiment=experiment
    ) as run:
        run.log_tags({"reactorml.analysed": model, HASH_TAG: model_hash(folder)})
        run.score_versions(RuleCases(log), folder)
        matches = rule_set.match(log)
        scores = matches.scores()
        with output_folder(out, COMMAND) as staging:
            result = MatchedRules(matches, origin, rule_set.mining.method)
            result.write(staging, Subject(inputs, model))
            run.log_metrics(scores)
            run.log_outputs(staging)
    for number, time in matches.pending():
        logger.warning("Pending. %s", warning_in_words(matches, matches.rules[number], time))
    logger.info(
        "The significant rules %s. Report: %s", scores_in_words(scores), out / "report.html"
    )
