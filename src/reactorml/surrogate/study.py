"""A training: fit a surrogate, score it on runs that it has not seen, and fit it again on all."""

import logging
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import Field

from reactorml.errors import InputError
from reactorml.surrogate.default import DefaultFit, SearchSettings, fit_default
from reactorml.surrogate.evaluation import Evaluation
from reactorml.surrogate.model import Part, Response, Surrogate
from reactorml.surrogate.paper.study import PaperFit, PaperSettings, fit_paper
from reactorml.surrogate.runs.split import split_rows
from reactorml.surrogate.runs.table import Runs, TableSettings
from reactorml.surrogate.uncertainty.band import Band
from reactorml.surrogate.uncertainty.band_fit import fit_band
from reactorml.surrogate.uncertainty.domain_fit import fit_domain

logger = logging.getLogger(__name__)

MIN_HELD_OUT = 8
"""Scores on fewer runs than this are mostly chance."""
MIN_PAPER_RUNS = 5
"""Lower, so that the split of the paper's smallest data set, 100 runs, passes."""
PAPER_SELECTION_SHARE = 15 / 85
"""Of the runs that are not held out, the share on which the paper compares its topologies."""
BAND_FOLDS = 5


class StudySettings(TableSettings, SearchSettings, PaperSettings):
    """What is trained, and how it is scored."""

    method: Literal["default", "paper"] = Field(
        "default", description="A tuned blend of models, or the best of the paper's networks."
    )
    test: float = Field(
        0.15, ge=0, le=0.9, description="Share of the runs to hold out. 0 cross-validates."
    )
    refit: bool = Field(True, description="Train again on all runs after scoring.")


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
    fitted, selecting, held = split_runs(runs.ids, settings)
    x, y = runs.x[fitted], runs.y[fitted]
    fit: DefaultFit | list[PaperFit]
    if settings.method == "paper":
        x_select, y_select = runs.x[selecting], runs.y[selecting]
        fit = [
            fit_paper(x, values, x_select, others, seed, settings, jobs)
            for values, others in zip(y.T, y_select.T, strict=True)
        ]
        parts = [[one.part] for one in fit]
        predicted = np.column_stack([one.part(x_select) for one in fit])
        bands = _bands(x_select, predicted, y_select)
    else:
        fit = fit_default(x, y, runs.outputs, settings, seed, jobs, **tuning)
        parts, bands = fit.parts, _bands(x, fit.out_of_fold, y)
    model = _assemble(runs, fitted, parts, bands)

    if isinstance(fit, DefaultFit) and not held.any():
        return Study(model, _cross_validate(runs, model, fit.out_of_fold), fit, len(x))
    mean = model.means(runs.x[held])
    spread = _spread(bands, runs.x[held], mean)
    evaluation = _evaluation(runs, held, fitted, model, mean, spread)
    if settings.refit:
        logger.info("Training again on all %d runs.", len(runs.x))
        if isinstance(fit, DefaultFit):
            parts = fit.refit(runs.x, runs.y, jobs)
        else:
            parts = [[one.refit(runs.x, values)] for one, values in zip(fit, runs.y.T, strict=True)]
        model = _assemble(runs, np.ones_like(held), parts, bands)
    return Study(model, evaluation, fit, len(x))


def split_runs(ids: np.ndarray, settings: StudySettings) -> tuple[np.ndarray, ...]:
    """Masks of the runs that fit, that select the paper's topology, and that are held out."""
    rest = 1 - settings.test
    selection = rest * PAPER_SELECTION_SHARE if settings.method == "paper" else 0.0
    part = split_rows(ids, [rest - selection, selection, settings.test])
    masks = tuple(part == number for number in range(3))
    sizes = [int(mask.sum()) for mask in masks]
    if settings.method == "paper" and min(sizes) < MIN_PAPER_RUNS:
        raise InputError(
            f"method=paper needs at least {MIN_PAPER_RUNS} runs each to train, to select a network "
            f"and to score, and test={settings.test:g} gives {sizes[0]}, {sizes[1]} and "
            f"{sizes[2]}. Add runs, change --test, or use the default method."
        )
    if settings.method == "default" and settings.test and min(sizes[0], sizes[2]) < MIN_HELD_OUT:
        logger.info(
            "Holding out %d of %d runs leaves too few on one side, so the scores are "
            "cross-validated.",
            sizes[2],
            len(ids),
        )
        return part >= 0, masks[1], part < 0
    return masks


def _bands(x: np.ndarray, predicted: np.ndarray, y: np.ndarray) -> list[Band]:
    return [fit_band(x, mean, values) for mean, values in zip(predicted.T, y.T, strict=True)]


def _spread(bands: list[Band], x: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The std, lower and upper limit around `mean`: shape (3, n_runs, n_outputs)."""
    pairs = zip(bands, mean.T, strict=True)
    return np.stack([[band.std(x, m), *band.interval(x, m)] for band, m in pairs], axis=-1)


def _assemble(
    runs: Runs, seen: np.ndarray, parts: list[list[Part]], bands: list[Band]
) -> Surrogate:
    responses = [
        Response(name=name, parts=own, band=band)
        for name, own, band in zip(runs.outputs, parts, bands, strict=True)
    ]
    at_failures = np.column_stack([response.mean(runs.failed_x) for response in responses])
    domain = fit_domain(runs.x[seen], runs.y[seen], runs.failed_x, at_failures)
    return Surrogate(inputs=runs.inputs, responses=responses, domain=domain)


def _cross_validate(runs: Runs, model: Surrogate, out_of_fold: np.ndarray) -> Evaluation:
    """Score out-of-fold predictions, each in a band that was calibrated without its own error."""
    fold = np.argsort(np.argsort(runs.ids, kind="stable")) % BAND_FOLDS
    spread = np.empty((3, *runs.y.shape))
    for rows in (fold == number for number in range(BAND_FOLDS)):
        bands = _bands(runs.x[~rows], out_of_fold[~rows], runs.y[~rows])
        spread[:, rows] = _spread(bands, runs.x[rows], out_of_fold[rows])
    every = np.ones(len(runs.x), bool)
    return _evaluation(runs, every, every, model, out_of_fold, spread)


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
        ids=np.asarray(runs.ids)[scored],
        actual=runs.y[scored],
        mean=mean,
        std=std,
        lower=lower,
        upper=upper,
        in_domain=model.domain.contains(runs.x[scored], mean),
        training_mean=runs.y[fitted].mean(axis=0),
        training_std=runs.y[fitted].std(axis=0),
        cross_validated=bool(scored.all()),
    )
