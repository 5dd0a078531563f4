"""`flux train`: score a model on held-out cycles, refit it, report and register."""

import logging
from pathlib import Path

import pandas as pd

from reactorml.files.flux.positions import read_layout
from reactorml.files.flux.scans import scan_files
from reactorml.files.outputs.model_folder import write_model
from reactorml.files.outputs.writing import output_folder, refuse_overwriting, write_json
from reactorml.files.tables.io import write_table
from reactorml.flux.cases import FluxCases
from reactorml.flux.evaluation import agreement, band_width
from reactorml.flux.study import Study, run_study
from reactorml.reports.flux.drawing.labels import FAMILY_NAMES
from reactorml.reports.flux.training.page import study_report
from reactorml.reports.flux.training.whole_core import core_findings
from reactorml.reports.page.content import Subject
from reactorml.runner.scheduler import on_scheduler
from reactorml.workflows.flux.inputs import read_profiles
from reactorml.workflows.flux.train_settings import TrainSettings
from reactorml.workflows.shared.recording import Child, recorded_run
from reactorml.workflows.shared.training import data_files, model_card
from reactorml.workflows.shared.tuning_storage import (
    search_key,
    stored_search,
    trial_children,
)

logger = logging.getLogger(__name__)

COMMAND = "flux train"
FOLDERS = ("model", "runner_up")
PLOTTED = {
    "nrmse_blind": "blind",
    "nrmse_assigned": "assigned",
    "nrmse_unclustered": "unclustered",
    "noise_floor": "noise_floor",
}


def train(
    data: list[Path],
    out: Path,
    settings: TrainSettings,
    states: Path | None = None,
    layout: Path | None = None,
) -> None:
    """Train on the scans in `data`, and write the model, its scores and its report to `out`."""
    data = scan_files(data, states)
    data = [path for path in data if not layout or path.resolve() != layout.resolve()]
    beside = {option: path for option, path in (("--states", states), ("--layout", layout)) if path}
    inputs = [*data, *beside.values()]
    refuse_overwriting(inputs, out)
    positions = read_layout(layout) if layout else None
    profiles, origin = read_profiles(data, states, settings)
    files = data_files(data) + [data_files([path], option)[0] for option, path in beside.items()]
    key = search_key(settings.seed, [profiles.values], "flux/dropout")
    search = stored_search(settings.storage, key)
    with (
        on_scheduler(settings.scheduler, settings.jobs),
        recorded_run(COMMAND, settings, inputs, origin) as run,
    ):
        cases = FluxCases(profiles)
        run.score_champion(cases, settings.name)
        study = run_study(profiles, settings, settings.seed, settings.jobs, positions, **search)
        training, evaluation = study.training, study.evaluation
        metrics = evaluation.metrics | {"set_aside": len(training.set_aside)} | _comparison(study)
        by_assembly = evaluation.scores.groupby("assembly")[[*PLOTTED, "coverage"]].mean()
        with output_folder(out, COMMAND) as staging:
            written = {**metrics, "origin": origin, "model": study.family}
            write_json(written, staging / "metrics.json")
            write_table(training.set_aside, staging / "set_aside.csv")
            write_table(evaluation.scores, staging / "scores.csv")
            plotted = by_assembly[list(PLOTTED)].rename(columns=PLOTTED).reset_index()
            write_table(plotted, staging / "plots" / "nrmse.csv")
            report = study_report(study, origin, settings.method)
            named = Subject(inputs, settings.name).named_in(report)
            (staging / "report.html").write_bytes(named.encode())

            run.log_metrics(pd.Series(metrics).dropna().to_dict())
            by_cycle = evaluation.scores.groupby("cycle", sort=False)["nrmse_blind"].mean()
            run.log_series("nrmse_blind_by_cycle", by_cycle.tolist())
            run.log_children(_children(by_assembly, evaluation.clusters_used))
            for group, trials in study.trials.items():
                run.log_children(trial_children(trials, f"{group}: "))
            run.log_outputs(staging)
            for folder, one in zip(FOLDERS, study.ranked, strict=False):
                scorecard = cases.scorecard(
                    one.training.model, one.evaluation, one.training.shapes.cycles
                )
                own = settings.model_copy(update={"model": one.family})
                card = model_card(scorecard, own, files, origin)
                write_model(staging / folder, card, one.training.model.to_parameters())
                if settings.registers:
                    run.register(staging / folder, settings.name, challenges=one is study)
        if study.runner_up:
            logger.info(
                "The %s validated better than the %s, which you find in %s.",
                *(FAMILY_NAMES[one.family] for one in study.ranked),
                out / FOLDERS[1],
            )
        for finding in core_findings(study, settings.method):
            logger.log(logging.WARNING if finding.worrying else logging.INFO, "%s", finding.text)
        if len(training.set_aside):
            logger.info("Faulty scans set aside: %d. See set_aside.csv.", len(training.set_aside))
        logger.info(
            "Held-out NRMSE: %.2f%% blind, %.2f%% assigned (each position's mean shape: %.2f%%; "
            "its last trace: %.2f%%). The 95%% bands cover %.1f%%, and are %.2f wide. Report: %s",
            metrics["nrmse_blind"],
            metrics["nrmse_assigned"],
            metrics["nrmse_baseline"],
            metrics["nrmse_last"],
            100 * metrics["coverage"],
            metrics["width"],
            out / "report.html",
        )


def _comparison(study: Study) -> dict[str, float]:
    """Each family's scores under its own name, and the NRMSE between their predictions."""
    if study.runner_up is None:
        return {}
    metrics = {"agreement_nrmse": agreement(study.evaluation, study.runner_up.evaluation).mean()}
    for one in study.ranked:
        own = {"validation_crps": one.validation_crps, **one.evaluation.metrics}
        own["band_width"] = band_width(one.evaluation.points).mean()
        metrics |= {f"{one.family}.{name}": value for name, value in own.items()}
    return metrics


def _children(by_assembly: pd.DataFrame, clusters: dict[str, int]) -> list[Child]:
    return [
        Child(name, {"clusters": clusters[name]}, scores.dropna().to_dict())
        for name, scores in by_assembly.iterrows()
    ]
