"""`flux train`: score a model on held-out cycles, refit it, report and register."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from pydantic import Field

from reactorml.files.model_folder import write_model
from reactorml.files.outputs import output_folder, refuse_overwriting, write_json
from reactorml.files.settings import load_settings
from reactorml.files.tables import write_table
from reactorml.flux.study import Study, StudySettings, run_study
from reactorml.reports.flux.training import training_report
from reactorml.stored import ModelCard, Origin
from reactorml.workflows.flux.inputs import FluxInputSettings, read_profiles
from reactorml.workflows.recording import Child, recorded_run
from reactorml.workflows.training import TrainingSettings, model_card

logger = logging.getLogger(__name__)

COMMAND = "flux train"
PLOTTED = {
    "nrmse_blind": "blind",
    "nrmse_assigned": "assigned",
    "nrmse_unclustered": "unclustered",
    "noise_floor": "noise_floor",
}


class TrainSettings(StudySettings, FluxInputSettings, TrainingSettings):
    """All settings of `flux train`."""

    name: str = Field("flux", description="The model's name in the registry.")


def train(
    data: list[Path],
    out: Path,
    states: Path | None,
    params: str | None,
    assignments: Sequence[str],
    model: str | None,
    state: str | None,
    test: str | None,
    name: str | None,
    seed: int | None,
    jobs: int | None,
) -> None:
    """Train on the scans in `data`, and write the model, its scores and its report to `out`."""
    options = {"model": model, "state": state, "test": test, "name": name}
    settings = load_settings(TrainSettings, params, assignments, **options, seed=seed, jobs=jobs)
    inputs = [*data, states] if states else list(data)
    refuse_overwriting(inputs, out)
    profiles, origin = read_profiles(data, states, settings)
    with recorded_run(
        COMMAND,
        settings=settings,
        seed=settings.seed,
        inputs=inputs,
        origin=origin,
        experiment=settings.name,
    ) as run:
        study = run_study(profiles, settings, settings.seed, settings.jobs)
        training, evaluation = study.training, study.evaluation
        metrics = evaluation.metrics
        by_assembly = evaluation.scores.groupby("assembly")[[*PLOTTED, "coverage"]].mean()
        with output_folder(out, COMMAND) as staging:
            card = _card(study, settings, origin, inputs)
            write_model(staging / "model", card, training.model.to_parameters())
            write_json({**metrics, "origin": origin}, staging / "metrics.json")
            write_table(evaluation.scores, staging / "scores.csv")
            plotted = by_assembly[list(PLOTTED)].rename(columns=PLOTTED).reset_index()
            write_table(plotted, staging / "plots" / "nrmse.csv")
            report = training_report(
                evaluation, training.shapes, training.clusters, origin, settings.method
            )
            (staging / "report.html").write_bytes(report.encode())

            run.log_metrics(card.metrics)
            by_cycle = evaluation.scores.groupby("cycle", sort=False)["nrmse_blind"].mean()
            run.log_series("nrmse_blind_by_cycle", by_cycle.tolist())
            run.log_children(_children(by_assembly, evaluation.clusters_used))
            run.log_outputs(staging)
            if settings.registers:
                run.register(staging / "model", settings.name)
        logger.info(
            "Held-out NRMSE: %.2f%% blind, %.2f%% assigned (each position's mean shape: %.2f%%). "
            "The 95%% bands cover %.1f%%. Report: %s",
            metrics["nrmse_blind"],
            metrics["nrmse_assigned"],
            metrics["nrmse_baseline"],
            100 * metrics["coverage"],
            out / "report.html",
        )


def _card(study: Study, settings: TrainSettings, origin: Origin, inputs: list[Path]) -> ModelCard:
    scores = study.evaluation.scores
    cases = scores["cycle"] + "/" + scores["assembly"]
    return model_card(
        settings,
        inputs,
        study.evaluation.metrics,
        kind="flux",
        origin=origin,
        inputs=["assembly", *study.training.model.state_columns],
        outputs=["shape"],
        data_units=study.training.shapes.cycles,
        case_scores=dict(zip(cases, scores["crps"], strict=True)),
        case_groups=dict(zip(cases, scores["cycle"], strict=True)),
    )


def _children(by_assembly: pd.DataFrame, clusters: dict[str, int]) -> list[Child]:
    return [
        Child(name, {"clusters": clusters[name]}, scores.dropna().to_dict())
        for name, scores in by_assembly.iterrows()
    ]
