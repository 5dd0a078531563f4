"""The default surrogate: several families compete for each output, and the best are blended."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.optimize import nnls

from reactorml.errors import InputError
from reactorml.parallel import run_all
from reactorml.settings import Settings
from reactorml.surrogate.families import gp_fit, network_fit
from reactorml.surrogate.families.candidate import (
    Candidate,
    assign_folds,
    cross_validate,
    evenly,
    fit_between,
)
from reactorml.surrogate.families.jumps import Jumps, find_jumps
from reactorml.surrogate.families.linear_fit import fit_linear
from reactorml.surrogate.families.network_fit import Design, Problem
from reactorml.surrogate.families.trees_fit import fit_boosting, fit_forest
from reactorml.surrogate.families.warp import Warp
from reactorml.surrogate.model import Part
from reactorml.tuning import TrialRecord, search

Family = Literal["network", "gp", "linear", "forest", "boosting"]

SEARCHED_OUTPUTS = 4
SEARCHED_FOLDS = 2
MIN_WEIGHT = 0.1
"""A smaller share in a blend costs prediction time and gains next to nothing."""

CURVE_SHARES = (0.125, 0.25, 0.5)
MIN_CURVE_ROWS = 10


class SearchSettings(Settings):
    """What the default method tries."""

    candidates: list[Family] = Field(
        default=list(get_args(Family)), min_length=1, description="The families that compete."
    )
    trials: int = Field(
        default=12, ge=1, le=10_000, description="Network designs that Optuna tries."
    )
    search_seconds: float | None = Field(
        default=None, gt=0, description="Also stop the search after this long; not repeatable."
    )
    folds: int = Field(
        default=5, ge=2, le=50, description="Cross-validation folds, and networks in an ensemble."
    )


@dataclass(frozen=True)
class DefaultFit:
    """The blend for each output, and the evidence for it.

    Attributes
    ----------
    chosen : for each output, its candidates with their weights.
    jumps : for each output, the thresholds that its candidates see as further inputs.
    out_of_fold : ndarray, shape (n_rows, n_outputs)
    leaderboard : `output, candidate, rmse, mae, weight`, cross-validated.
    learning_curve : `output, runs, rmse`, of the heaviest candidate.
    """

    chosen: list[list[tuple[Candidate, float]]]
    jumps: list[Jumps]
    out_of_fold: np.ndarray
    leaderboard: pd.DataFrame
    learning_curve: pd.DataFrame
    trials: list[TrialRecord]

    @property
    def parts(self) -> list[list[Part]]:
        return self._weighted(candidate.part for own in self.chosen for candidate, _ in own)

    def refit(self, x: np.ndarray, y: np.ndarray, jobs: int | None) -> list[list[Part]]:
        """The same choices, trained on more rows."""
        # A new row can lie between a threshold and the true jump, and would spoil a smooth fit.
        found = zip(self.jumps, (find_jumps(x, column) for column in y.T), strict=True)
        moved = replace(self, jumps=[old.moved_to(new) for old, new in found])
        tasks = [
            partial(candidate.refit, jumps(x), column)
            for own, jumps, column in zip(self.chosen, moved.jumps, y.T, strict=True)
            for candidate, _ in own
        ]
        return moved._weighted(run_all(tasks, jobs, "Refitting"))

    def _weighted(self, parts: Iterable[Part]) -> list[list[Part]]:
        remaining = iter(parts)
        return [
            [next(remaining).model_copy(update={"weight": w, "jumps": jumps}) for _, w in own]
            for own, jumps in zip(self.chosen, self.jumps, strict=True)
        ]


def fit_default(
    x: np.ndarray,
    y: np.ndarray,
    names: list[str],
    settings: SearchSettings,
    seed: int,
    jobs: int | None,
    **stored: Any,
) -> DefaultFit:
    """Fit x, shape (n_rows, n_inputs), to the outputs y, shape (n_rows, n_outputs).

    `stored` holds the `storage` and `name` under which the network search keeps its trials.
    """
    fold = assign_folds(x, settings.folds, seed)
    jumps = [find_jumps(x, column) for column in y.T]
    tables = [(own(x), column) for own, column in zip(jumps, y.T, strict=True)]
    # The GP's likelihood also finds the scalings on which an output is simplest, for all to use.
    kernels = run_all([partial(gp_fit.tune, *table) for table in tables], jobs, "Fitting scalings")
    problems = [
        Problem(*table, fold, kernel.input_warp, kernel.output_warp)
        for table, kernel in zip(tables, kernels, strict=True)
    ]
    tasks = [
        partial(_plain_candidate, family, problem, kernel, seed)
        for family in dict.fromkeys(settings.candidates)
        if family != "network"
        for problem, kernel in zip(problems, kernels, strict=True)
    ]
    candidates: list[Candidate] = run_all(tasks, jobs, "Cross-validating")
    trials: list[TrialRecord] = []
    if "network" in settings.candidates:
        trials, designs = _search_networks(problems, settings, seed, jobs=jobs, **stored)
        candidates += _train_networks(problems, designs, seed, jobs)

    chosen, out_of_fold, board = [], np.empty(y.shape), []
    for index, (name, problem) in enumerate(zip(names, problems, strict=True)):
        rivals = candidates[index :: len(names)]
        predicted = np.column_stack([candidate.out_of_fold for candidate in rivals])
        emphasis = network_fit.error_weights(problem.output_warp, problem.y)
        weights = blend_weights((predicted - problem.y[:, None]) * emphasis[:, None])
        chosen.append([(rivals[k], float(weights[k])) for k in np.argsort(-weights) if weights[k]])
        out_of_fold[:, index] = predicted @ weights
        errors = np.column_stack([predicted, out_of_fold[:, index]]) - problem.y[:, None]
        scores = {"rmse": np.sqrt(np.mean(errors**2, axis=0)), "mae": np.abs(errors).mean(axis=0)}
        labels = {"output": name, "candidate": [*(rival.name for rival in rivals), "blend"]}
        board.append(pd.DataFrame(labels | scores | {"weight": [*weights, 1.0]}))
    curves = [
        partial(_learning_curve, name, own[0][0], problem, seed)
        for name, own, problem in zip(names, chosen, problems, strict=True)
    ]
    curve = pd.concat(run_all(curves, jobs, "Drawing learning curves"), ignore_index=True)
    return DefaultFit(
        chosen, jumps, out_of_fold, pd.concat(board, ignore_index=True), curve, trials
    )


def blend_weights(errors: np.ndarray) -> np.ndarray:
    """The shares, summing to 1, that give errors (n_rows, n_candidates) the least squared sum."""
    sizes = np.linalg.norm(errors, axis=0)
    errors, kept = errors / (sizes.min() + 1e-300), np.flatnonzero(sizes <= 100 * sizes.min())
    while True:
        # Any solution of this non-negative problem, rescaled, solves the one on the simplex.
        matrix = np.vstack([errors[:, kept], np.ones(len(kept))])
        shares = nnls(matrix, np.append(np.zeros(len(errors)), 1.0))[0]
        shares /= shares.sum()
        if shares.min() >= MIN_WEIGHT:
            return np.bincount(kept, shares, minlength=len(sizes))
        kept = np.delete(kept, shares.argmin())


def _plain_candidate(
    family: Family, problem: Problem, kernel: gp_fit.Kernel, seed: int
) -> Candidate:
    x, y, fold = problem.x, problem.y, problem.fold
    if family == "gp":
        return gp_fit.gp_candidate(kernel, x, y, fold)
    if family == "linear":
        fit = partial(fit_between, fit_linear, problem.input_warp, problem.output_warp)
    else:
        trees = partial(fit_forest if family == "forest" else fit_boosting, seed=seed)
        fit = partial(fit_between, trees, Warp.spanning(x), problem.output_warp)
    return cross_validate(family, fit, x, y, fold)


def _search_networks(
    problems: list[Problem], settings: SearchSettings, seed: int, **tuning: Any
) -> tuple[list[TrialRecord], list[Design]]:
    """One study for all outputs. Those that it scores take their own best trial."""
    searched = evenly(len(problems), SEARCHED_OUTPUTS).tolist()
    sample = [problems[index].thinned(network_fit.MAX_SEARCH_ROWS) for index in searched]
    trials = search(
        network_fit.suggest,
        partial(network_fit.search_error, sample, seed),
        rungs=SEARCHED_FOLDS,
        trials=settings.trials,
        seconds=settings.search_seconds,
        seed=seed,
        start=network_fit.FIRST_DESIGNS[: settings.trials],
        **tuning,
    )
    complete = [trial for trial in trials if trial.state == "complete"]
    if not complete:
        raise InputError(
            "No network design could be trained on these runs. Raise the setting trials, "
            "or leave network out of the setting candidates."
        )
    scores = np.array([trial.scores for trial in complete])
    best = dict(zip(searched, scores.argmin(axis=0), strict=True))
    overall = scores.mean(axis=1).argmin()
    return trials, [complete[best.get(index, overall)].params for index in range(len(problems))]


def _train_networks(
    problems: list[Problem], designs: list[Design], seed: int, jobs: int | None
) -> list[Candidate]:
    pairs = [(problem.designed(d), d) for problem, d in zip(problems, designs, strict=True)]
    folds = range(problems[0].fold.max() + 1)
    tasks = [partial(network_fit.train_fold, *pair, k, seed) for pair in pairs for k in folds]
    trained = iter(run_all(tasks, jobs, "Training networks"))
    return [
        network_fit.network_candidate(*pair, [next(trained) for _ in folds], seed) for pair in pairs
    ]


def _learning_curve(name: str, leader: Candidate, problem: Problem, seed: int) -> pd.DataFrame:
    """Errors after training on shares of the rows, scored on the rest, and cross-validated."""
    x, y = problem.x, problem.y
    rank = assign_folds(x, len(y), seed)
    points = []
    for seen in (rank < share * rank.max() for share in CURVE_SHARES):
        if seen.sum() >= MIN_CURVE_ROWS:
            points.append((seen.sum(), leader.fit_afresh(x[seen], y[seen])(x[~seen]) - y[~seen]))
    points.append((round(len(y) * (1 - 1 / (problem.fold.max() + 1))), leader.out_of_fold - y))
    rows = [(name, runs, np.sqrt(np.mean(errors**2))) for runs, errors in points]
    return pd.DataFrame(rows, columns=["output", "runs", "rmse"])
