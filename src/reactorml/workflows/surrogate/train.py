"""`surrogate train`: score a surrogate on held-out runs, refit it, report and register."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from reactorml.api.origin import stated_origin
from reactorml.files.outputs.model_folder import write_model
from reactorml.files.outputs.writing import output_folder, refuse_overwriting, write_json
from reactorml.files.tables.io import read_table, write_table
from reactorml.reports.page.content import Subject
from reactorml.reports.surrogate.design import design_sentence
from reactorml.reports.surrogate.training import coverage_sentence, headline, training_report
from reactorml.runner.scheduler import on_scheduler
from reactorml.surrogate.cases import SurrogateCases
from reactorml.surrogate.default import DefaultFit, SearchSettings
from reactorml.surrogate.paper.study import SCORES
from reactorml.surrogate.runs.reshape import join_curves
from reactorml.surrogate.runs.table import MAX_RUNS, prepare_runs
from reactorml.surrogate.study import Study, run_study
from reactorml.workflows.shared.recording import Child, recorded_run
from reactorml.workflows.shared.training import data_files, model_card
from reactorml.workflows.shared.tuning_storage import (
    search_key,
    stored_search,
    trial_children,
)
from reactorml.workflows.surrogate.train_settings import TrainSettings

logger = logging.getLogger(__name__)

COMMAND = "surrogate train"
PERCENTILES = np.arange(0, 101, 2)


def train(table: Path, out: Path, settings: TrainSettings, curves: Path | None = None) -> None:
    """Train on the runs in `table`, and write the model, its scores and its report to `out`.

    `curves` is a second table, with a row for each step of each run.
    """
    files = [table] if curves is None else [table, curves]
    refuse_overwriting(files, out)
    frame = read_table(table, max_rows=MAX_RUNS)
    origin = settings.origin or stated_origin(frame, "simulated")
    if curves is not None:
        frame = join_curves(frame, read_table(curves, max_rows=MAX_RUNS), settings.group)
    runs = prepare_runs(frame, settings)
    logger.info("Read %d %s runs. %s", runs.count, origin, design_sentence(runs))

    relevant = {"test", "bounds", *SearchSettings.model_fields} - {"trials", "search_seconds"}
    described = settings.model_dump_json(include=relevant), settings.seed, runs.outputs
    key = search_key(
        (described, "".join([*runs.ids, *runs.groups]), runs.axis), [runs.x, runs.y], "surrogate"
    )
    tuning = stored_search(settings.storage, key)
    with (
        on_scheduler(settings.scheduler, settings.jobs),
        recorded_run(COMMAND, settings, files, origin) as run,
    ):
        cases = SurrogateCases(runs)
        run.score_champion(cases, settings.name)
        study = run_study(runs, settings, settings.seed, settings.jobs, **tuning)
        evaluation = study.evaluation
        data = data_files([table]) + data_files(files[1:], "--curves")
        card = model_card(cases.scorecard(study), settings, data, origin)
        counts = {name: int(count) for name, count in card.metrics.items() if name.endswith("runs")}
        metrics, by_output = evaluation.metrics | card.metrics | counts, evaluation.by_output
        with output_folder(out, COMMAND) as staging:
            write_model(staging / "model", card, study.model.to_parameters())
            written = {**metrics, "origin": origin, "outputs": by_output.to_dict("index")}
            write_json(written, staging / "metrics.json")
            for file, content in _tables(study).items():
                write_table(content, staging / file)
            report = Subject(files, settings.name).named_in(training_report(study, runs, origin))
            (staging / "report.html").write_bytes(report.encode())

            run.log_metrics(card.metrics)
            if len(by_output) > 1:
                scores = by_output.stack().dropna()
                run.log_metrics({f"{kind}.{output}": v for (output, kind), v in scores.items()})
            run.log_children(_children(study))
            run.log_outputs(staging)
            if settings.registers:
                run.register(staging / "model", settings.name)
        logger.info(
            "%s %s Report: %s",
            headline(evaluation, runs.units),
            coverage_sentence(evaluation, runs.units),
            out / "report.html",
        )


def _tables(study: Study) -> dict[str, pd.DataFrame]:
    """The tables to write, by file name."""
    evaluation, fit = study.evaluation, study.fit

    def stacked(frames: list[pd.DataFrame]) -> pd.DataFrame:
        return pd.concat(frames, keys=evaluation.outputs, names=["output"]).reset_index("output")

    errors = np.percentile(np.abs(evaluation.errors), PERCENTILES, axis=0).T
    ranked = [pd.DataFrame({"percentile": PERCENTILES, "absolute_error": own}) for own in errors]
    tables = {"scores.csv": evaluation.to_frame(), "plots/errors.csv": stacked(ranked)}
    if isinstance(fit, DefaultFit):
        curve, tables["leaderboard.csv"] = fit.learning_curve, fit.leaderboard
    else:
        curve = stacked([one.table3 for one in fit])
        tables["topologies.csv"] = stacked([one.table2 for one in fit])
    return tables | {"plots/learning_curve.csv": curve}


def _children(study: Study) -> list[Child]:
    if isinstance(study.fit, DefaultFit):
        return trial_children(study.fit.trials)
    return [
        Child(
            f"{output}: {row['topology']}",
            {"output": output, "topology": row["topology"], "parameters": row["parameters"]},
            {score: row[score] for score in SCORES},
        )
        for output, fit in zip(study.evaluation.outputs, study.fit, strict=True)
        for row in fit.table2.to_dict("records")
    ]
