"""`rules mine`: find rules, score them on held-out batches, report and register."""

import logging
from collections.abc import Sequence
from pathlib import Path

from reactorml.files.outputs.model_folder import write_model
from reactorml.files.outputs.writing import output_folder, refuse_overwriting, write_json
from reactorml.files.rules.logs import batch_file, read_log
from reactorml.files.settings import load_settings
from reactorml.files.tables.io import write_table
from reactorml.reports.page.wording import count
from reactorml.reports.rules.evidence import rule_in_words, scores_in_words
from reactorml.reports.rules.mining import mining_report
from reactorml.rules.cases import RuleCases
from reactorml.rules.mining.rule import rule_table
from reactorml.rules.study import Study, run_study
from reactorml.stored import DataFile
from reactorml.workflows.rules.inputs import input_files, log_origin
from reactorml.workflows.rules.mine_settings import MineSettings
from reactorml.workflows.shared.recording import recorded_run
from reactorml.workflows.shared.training import data_files, model_card

logger = logging.getLogger(__name__)

COMMAND = "rules mine"


def mine(
    logs: list[Path],
    out: Path,
    params: str | None,
    assignments: Sequence[str],
    name: str | None,
    seed: int | None,
    jobs: int | None,
) -> None:
    """Mine `logs`, and write the rules, their occurrences, the model and the report to `out`."""
    settings = load_settings(MineSettings, params, assignments, name=name, seed=seed, jobs=jobs)
    inputs = input_files(logs, settings)
    refuse_overwriting(inputs, out)
    log = read_log(logs, settings, [state.signal for state in settings.states] or None)
    origin = settings.origin or log_origin(inputs)
    with recorded_run(COMMAND, settings, inputs, origin) as run:
        cases = RuleCases(log)
        run.score_champion(cases, settings.name)
        study = run_study(log, settings, settings.seed, settings.jobs)
        if batch_file(settings):  # its times are those of these logs, and of no later ones
            study.model.log_settings = study.model.log_settings.model_copy(update={"batch": None})
        for note in study.model.events.notes:
            logger.info("%s", note)
        metrics = study.metrics()
        with output_folder(out, COMMAND) as staging:
            scorecard = cases.scorecard(study.model, study.mined, study.held_out, metrics)
            card = model_card(scorecard, settings, _files(inputs, settings), origin)
            write_model(staging / "model", card, study.model.to_parameters())
            write_json({**metrics, "origin": origin}, staging / "metrics.json")
            rules = rule_table(study.model.rules)
            write_table(rules.assign(rule=range(1, len(rules) + 1)), staging / "rules.csv")
            write_table(study.mined.occurrences(), staging / "occurrences.csv")
            (staging / "report.html").write_bytes(mining_report(study, origin).encode())

            run.log_metrics(card.metrics)
            run.log_outputs(staging)
            if settings.registers:
                run.register(staging / "model", settings.name)
        _announce(study, metrics, out)


def _announce(study: Study, metrics: dict[str, float], out: Path) -> None:
    rules = study.model.rules
    logger.info(
        "Found %s, %d significant.", count(len(rules), "rule"), metrics["significant_rules"]
    )
    if metrics["significant_rules"]:
        logger.info("Rule 1. %s.", rule_in_words(study.mined, rules[0]))
    if metrics["significant_rules"] and study.held_out:
        logger.info("On held-out data, the significant rules %s.", scores_in_words(metrics))
    logger.info("Report: %s", out / "report.html")


def _files(inputs: list[Path], settings: MineSettings) -> list[DataFile]:
    table = [path for path in inputs if path == batch_file(settings)]
    return data_files(path for path in inputs if path not in table) + data_files(table, "batch")
