"""A training: fit a surrogate, score it on runs that it has not seen, and fit it again on all."""

import logging
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import Field

from reactorml.errors import InputError
from reactorml.names import match_heading
from reactorml.surrogate.calibration import (
    Calibration,
    cross_validated_spread,
    expected_rmse,
    gapped_levels,
    gaps_of,
    jump_risk,
)
from reactorml.surrogate.default import DefaultFit, SearchSettings, fit_default
from reactorml.surrogate.evaluation import Evaluation
from reactorml.surrogate.families.part import Part
from reactorml.surrogate.model import Response, Surrogate, TrainingRuns
from reactorml.surrogate.paper.study import PaperFit, PaperSettings, fit_paper
from reactorml.surrogate.runs.folds import Fold, grid_folds, run_folds, sweep_folds
from reactorml.surrogate.runs.split import split_rows
from reactorml.surrogate.runs.table import Runs, TableSettings
from reactorml.surrogate.scaling.blocks import some_rows
from reactorml.surrogate.scaling.limits import Limits, find_limits
from reactorml.surrogate.training import Training
from reactorml.surrogate.uncertainty.domain_fit import fit_domain

logger = logging.getLogger(__name__)

MIN_HELD_OUT = 8
"""Scores on fewer runs than this are mostly chance."""
MIN_PAPER_RUNS = 5
"""Lower, so that the split of the paper's smallest data set, 100 runs, passes."""
PAPER_SELECTION_SHARE = 15 / 85
"""Of the runs that are not held out, the share on which the paper compares its topologies."""
KEPT_ROWS = 5000
MAX_STEPS = 512


class StudySettings(TableSettings, SearchSettings, PaperSettings):
    """What is trained, and how it is scored."""

    method: Literal["default", "paper"] = Field(
        "default", description="A tuned blend of models, or the best of the paper's networks."
    )
    test: float = Field(
        0.15, ge=0, le=0.9, description="Share of the runs to hold out. 0 cross-validates."
    )
    refit: bool = Field(True, description="Train again on all runs after scoring.")
    bounds: dict[str, tuple[float | None, float | None]] = Field(
        {}, description="By output, its least and greatest possible value. By default, as found."
    )


@dataclass(frozen=True)
class Study:
    """The model to keep, the held-out scores of its settings, and how it was chosen.

    Attributes
    ----------
    fit : the default method's search, or the paper's study of each output.
    n_fitted : how many runs the scored model learned from.
    """

    model: Surrogate
    evaluation: Evaluation
    fit: DefaultFit | list[PaperFit]
    n_fitted: int


def run_study(
    runs: Runs, settings: StudySettings, seed: int, jobs: int | None, **tuning: Any
) -> Study:
    """Score `settings` on held-out runs, and train the model to keep.

    `tuning` tells `fit_default` where to store its trials.
    """
    everything = _training(runs, settings)
    fitted, selecting, held = split_runs(runs, settings)
    training, outputs = everything.only(fitted), range(len(runs.outputs))
    fit: DefaultFit | list[PaperFit]
    if settings.method == "paper":
        others = everything.only(selecting)
        fit = [
            fit_paper(training.x, training.y[:, k], others.x, others.y[:, k], seed, settings, jobs)
            for k in outputs
        ]
        parts = _limited([one.part for one in fit], training)
        rows = np.arange(len(others.x))
        calibrations = [Calibration(others, k, rows, parts[k][0](others.x)) for k in outputs]
    else:
        folds = _folds(training, runs, settings, seed)
        fit = fit_default(training, folds, settings, seed, jobs, **tuning)
        parts, calibrations = (
            fit.parts,
            [Calibration.of(fit, training, k, runs.design) for k in outputs],
        )
    model = _assemble(runs, everything, fitted, parts, calibrations)

    unseen = np.full(runs.y.shape, np.nan)
    if isinstance(fit, DefaultFit):
        unseen[np.flatnonzero(fitted)[fit.rows]] = fit.out_of_fold[0]
    if isinstance(fit, DefaultFit) and not held.any():
        evaluation = _cross_validate(runs, model, fit, calibrations)
    else:
        unseen[held] = mean = model.means(runs.x[held])
        spread = model.spreads(runs.x[held], mean)
        evaluation = _evaluation(runs, np.flatnonzero(held), fitted, model, mean, spread)
    if held.any() and settings.refit:
        logger.info("Training again on all %d runs.", runs.count)
        if isinstance(fit, DefaultFit):
            parts = fit.refit(everything, jobs)
        else:
            again = [one.refit(everything.x, y) for one, y in zip(fit, runs.y.T, strict=True)]
            parts = _limited(again, everything)
        model = _assemble(runs, everything, np.ones_like(held), parts, calibrations)
    if not runs.design.levels:
        risks = [jump_risk(response, everything.x) for response in model.responses]
        evaluation = replace(evaluation, jump_risks=np.array(risks).T)
    model = model.model_copy(update={"runs": _kept(runs, unseen)})
    return Study(model, evaluation, fit, len(np.unique(runs.run[fitted])))


def split_runs(runs: Runs, settings: StudySettings) -> tuple[np.ndarray, ...]:
    """Masks of the rows that fit, that select the paper's topology, and that are held out."""
    rest = 1 - settings.test
    selection = rest * PAPER_SELECTION_SHARE if settings.method == "paper" else 0.0
    part = split_rows(_units(runs), [rest - selection, selection, settings.test])
    masks = tuple(part == number for number in range(3))
    sizes = [len(np.unique(_units(runs)[mask])) for mask in masks]
    if settings.method == "paper" and min(sizes) < MIN_PAPER_RUNS:
        raise InputError(
            f"method=paper needs at least {MIN_PAPER_RUNS} runs each to train, to select a network "
            f"and to score, and test={settings.test:g} gives {sizes[0]}, {sizes[1]} and "
            f"{sizes[2]}. Add runs, change --test, or use the default method."
        )
    if settings.method == "default" and runs.design.levels:
        return part >= 0, masks[1], part < 0
    if settings.method == "default" and settings.test and min(sizes[0], sizes[2]) < MIN_HELD_OUT:
        logger.info(
            "Holding out %d of %d runs leaves too few on one side, so the scores are "
            "cross-validated.",
            sizes[2],
            sum(sizes),
        )
        return part >= 0, masks[1], part < 0
    return masks


def _units(runs: Runs) -> np.ndarray:
    """For each row, the id of all that is held out with it: its run, or its cluster."""
    if not runs.design.many_clusters:
        return runs.groups
    least = pd.Series(runs.run).groupby(runs.design.cluster).transform("min")
    return np.unique(runs.groups)[least.to_numpy()]


def _training(runs: Runs, settings: StudySettings) -> Training:
    given = {match_heading(name, runs.outputs): ends for name, ends in settings.bounds.items()}
    if None in given:
        raise InputError(f"The setting bounds can name only outputs: {', '.join(runs.outputs)}.")
    limits = []
    for name, y in zip(runs.outputs, runs.y.T, strict=True):
        stated = Limits(low=given[name][0], high=given[name][1]) if name in given else None
        if stated and (stated(y) != y).any():
            raise InputError(
                f"'{name}' runs from {y.min():g} to {y.max():g}, beyond the setting bounds. "
                "Correct the one or the other."
            )
        label = f"{name} {runs.units.get(name, '')}"
        limits.append(partial(find_limits, label=label, stated=stated))
    run = np.unique(_units(runs), return_inverse=True)[1]
    axis = len(runs.inputs) - 1 if runs.axis else None
    return Training(runs.outputs, runs.features(runs.x), runs.y, runs.run, run, list(limits), axis)


def _folds(training: Training, runs: Runs, settings: StudySettings, seed: int) -> list[Fold]:
    design = runs.design
    if design.kind == "sweep":
        return sweep_folds(training.x, design.levels, settings.folds)
    return run_folds(training.unit, settings.folds, seed) + grid_folds(training.x, design.levels)


def _limited(parts: list[Part], training: Training) -> list[list[Part]]:
    own = zip(parts, training.limits, training.y.T, strict=True)
    return [[part.model_copy(update={"limits": find(y)})] for part, find, y in own]


def _assemble(
    runs: Runs,
    everything: Training,
    seen: np.ndarray,
    parts: list[list[Part]],
    calibrations: list[Calibration],
) -> Surrogate:
    training, design, failed = everything.only(seen), runs.design, runs.features(runs.failed_x)
    levels = gapped_levels(training, design)
    responses = [
        Response(
            name=name,
            parts=own,
            band=band.scaled(calibration.gain(len(training.x))),
            gaps=gaps_of(own, training.x, y, levels),
            error_length=calibration.error_length(band),
        )
        for name, own, calibration, y in zip(
            runs.outputs, parts, calibrations, training.y.T, strict=True
        )
        for band in [calibration.band()]
    ]
    domain = fit_domain(
        training.x,
        training.y,
        failed,
        np.column_stack([response.mean(failed) for response in responses]),
        run=training.unit,
        exact=[*design.levels, *([] if training.axis is None else [training.axis])],
        cluster=None if design.cluster is None or design.many_clusters else design.cluster[seen],
        swept=design.levels if design.kind == "sweep" else (),
    )
    return Surrogate(
        inputs=runs.inputs,
        responses=responses,
        domain=domain,
        units=runs.units,
        choices=runs.choices,
        constants=runs.constants,
        steps=_steps(runs.x[seen, -1], runs.run[seen]) if runs.axis else None,
    )


def _steps(places: np.ndarray, run: np.ndarray) -> np.ndarray:
    """The steps of the runs or, if each has its own, as many as the longest has, spread alike."""
    steps, longest = np.unique(places), int(np.bincount(run).max())
    if len(steps) <= min(2 * longest, MAX_STEPS):
        return steps
    return np.unique(np.quantile(places, np.linspace(0, 1, min(longest, MAX_STEPS))))


def _kept(runs: Runs, unseen: np.ndarray) -> TrainingRuns:
    rows = some_rows(len(runs.x), KEPT_ROWS) if runs.axis else slice(KEPT_ROWS)
    return TrainingRuns(
        x=runs.x[rows],
        y=runs.y[rows],
        held_out=unseen[rows],
        failed_x=runs.failed_x[:KEPT_ROWS],
        count=runs.count,
        failed=runs.failed_count,
    )


def _cross_validate(
    runs: Runs, model: Surrogate, fit: DefaultFit, calibrations: list[Calibration]
) -> Evaluation:
    """Score the out-of-fold predictions: of levels, where the design has them."""
    design = runs.design
    scored = fit.of_levels == bool(design.levels)
    spread = np.stack([cross_validated_spread(fit, own, design) for own in calibrations], axis=-1)
    every, mean = np.ones(len(runs.x), bool), fit.out_of_fold[0, scored]
    evaluation = _evaluation(runs, fit.rows[scored], every, model, mean, spread[:, scored])
    expected = [
        expected_rmse(calibration, response.parts, response.gaps, design)
        for calibration, response in zip(calibrations, model.responses, strict=True)
        if design.levels and response.gaps
    ]
    return replace(evaluation, expected_rmse=np.array(expected) if expected else None)


def _evaluation(
    runs: Runs,
    scored: np.ndarray,
    fitted: np.ndarray,
    model: Surrogate,
    mean: np.ndarray,
    spread: np.ndarray,
) -> Evaluation:
    std, lower, upper = spread
    return Evaluation(
        outputs=runs.outputs,
        ids=runs.groups[scored],
        actual=runs.y[scored],
        mean=mean,
        std=std,
        lower=lower,
        upper=upper,
        in_domain=model.in_domain(runs.x[scored], mean),
        training_mean=runs.y[fitted].mean(axis=0),
        training_std=runs.y[fitted].std(axis=0),
        cross_validated=bool(fitted.all()),
        steps=runs.x[scored, -1] if runs.axis else None,
    )
