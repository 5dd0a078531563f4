"""`rules mine`: find rules, score them on held-out batches, report and register."""

import logging
from pathlib import Path

from reactorml.api.rules.results import MinedRules
from reactorml.files.outputs.model_folder import write_model
from reactorml.files.outputs.writing import output_folder, refuse_overwriting
from reactorml.files.rules.logs import batch_file, forget_batch_table, read_log
from reactorml.reports.page.content import Subject
from reactorml.reports.rules.mining import headlines, rules_in_numbers
from reactorml.reports.rules.sentences import scores_in_words
from reactorml.rules.cases import RuleCases
from reactorml.rules.study import Study, run_study
from reactorml.stored import DataFile
from reactorml.workflows.rules.inputs import input_files, log_origin
from reactorml.workflows.rules.mine_settings import MineSettings
from reactorml.workflows.shared.recording import recorded_run
from reactorml.workflows.shared.training import data_files, model_card

logger = logging.getLogger(__name__)

COMMAND = "rules mine"


def mine(logs: list[Path], out: Path, settings: MineSettings) -> None:
    """Mine `logs`, and write the rules, their occurrences, the model and the report to `out`."""
    inputs = input_files(logs, settings)
    refuse_overwriting(inputs, out)
    log = read_log(logs, settings, settings.signals)
    origin = settings.origin or log_origin(inputs)
    with recorded_run(COMMAND, settings, inputs, origin) as run:
        cases = RuleCases(log)
        run.score_champion(cases, settings.name)
        study = run_study(log, settings, settings.seed, settings.jobs)
        forget_batch_table(study.model)
        for note in study.model.events.notes:
            logger.info("%s", note)
        metrics = study.metrics()
        with output_folder(out, COMMAND) as staging:
            scorecard = cases.scorecard(study.model, study.mined, study.held_out, metrics)
            card = model_card(scorecard, settings, _files(inputs, settings), origin)
            write_model(staging / "model", card, study.model.to_parameters())
            MinedRules(study, origin).write(staging, Subject(inputs, settings.name))

            run.log_metrics(card.metrics)
            run.log_outputs(staging)
            if settings.registers:
                run.register(staging / "model", settings.name)
        _announce(study, metrics, out)


def _announce(study: Study, metrics: dict[str, float], out: Path) -> None:
    for sentence in [*headlines(study.mined)[:1], rules_in_numbers(study.mined)]:
        logger.info("%s", sentence)
    if metrics["significant_rules"] and study.held_out:
        logger.info("On held-out data, the significant rules %s.", scores_in_words(metrics))
    logger.info("Report: %s", out / "report.html")


def _files(inputs: list[Path], settings: MineSettings) -> list[DataFile]:
    table = [path for path in inputs if path == batch_file(settings)]
    return data_files(path for path in inputs if path not in table) + data_files(table, "batch")
