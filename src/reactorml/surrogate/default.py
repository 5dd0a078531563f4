"""The default surrogate: several families compete for each output, and the best are blended."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, field_validator
from scipy.optimize import nnls

from reactorml.errors import InputError
from reactorml.parallel import run_all
from reactorml.settings import Settings
from reactorml.surrogate.advice import learning_curve
from reactorml.surrogate.distilling import MAX_OUTPUTS, MIN_ROWS, Student, distil
from reactorml.surrogate.families.part import Part
from reactorml.surrogate.families.problem import Problem, Scalings, Trained
from reactorml.surrogate.families.table import FAMILIES
from reactorml.surrogate.runs.folds import Fold
from reactorml.surrogate.search import SEARCHED_FOLDS, search_networks, searched_outputs
from reactorml.surrogate.training import Training, learn_scalings
from reactorml.tuning import TrialRecord

MIN_WEIGHT = 0.1
"""A smaller share in a blend costs prediction time and gains next to nothing."""

HOPELESS = 4.0
"""A family with this many times the best one's error on the first fold is given no other."""
MIN_ROWS_TO_JUDGE = 50
LARGE_TABLE = 3000
NEARLY_BEST = np.array([[1.3], [1.1]])
"""On a large table, the slow families go if a fast one is this near in RMSE and in mean error.

A fold has a single network, and the final ensemble gains about as much again.
"""


class SearchSettings(Settings):
    """What the default method tries."""

    candidates: list[str] | None = Field(
        default=None,
        min_length=1,
        description=f"The families that compete: {', '.join(FAMILIES)}. By default, all that suit.",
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

    @field_validator("candidates")
    @classmethod
    def _known_families(cls, names: list[str] | None) -> list[str] | None:
        if unknown := [name for name in names or () if name not in FAMILIES]:
            raise ValueError(f"has no family '{unknown[0]}'; choose from {', '.join(FAMILIES)}")
        return names

    def families(self, curves: bool) -> list[str]:
        """The families that compete, in the table's order."""
        if self.candidates is None:
            return [
                n for n, family in FAMILIES.items() if (family.curves if curves else family.scalars)
            ]
        names = [n for n in FAMILIES if n in self.candidates and (curves or FAMILIES[n].scalars)]
        if not names:
            raise InputError(
                f"The family {self.candidates[0]} learns curves, and this table has none. Name "
                "their axis with the setting axis, or choose other candidates."
            )
        return names


@dataclass
class Candidate:
    """One family's model of one output.

    Attributes
    ----------
    predicted : for each fold so far, (3, n_held): the prediction, and the least and greatest that
        it could be where a jump's place is in doubt.
    trained : the models of an ensemble's folds; in the end, those of all rows.
    on_levels : the models of the folds that leave out levels, by the fold's number.
    """

    family: str
    output: int
    design: dict[str, Any] = field(default_factory=dict)
    predicted: list[np.ndarray] = field(default_factory=list)
    trained: list[Trained] = field(default_factory=list)
    on_levels: dict[int, Part] = field(default_factory=dict)
    weight: float = 0.0

    @property
    def part(self) -> Part:
        parts, ensemble = [one.part for one in self.trained], FAMILIES[self.family].ensemble
        part = ensemble.average(parts) if ensemble else parts[0]
        return part.model_copy(update={"weight": self.weight})


@dataclass(frozen=True)
class DefaultFit:
    """The blend for each output, and the evidence for it.

    Attributes
    ----------
    chosen : for each output, its candidates, the heaviest first.
    out_of_fold : (3, n_held, n_outputs), as `Candidate.predicted`, for the folds one after another.
    errors : (n_held, n_outputs), of those predictions; 0 where a jump's place is in doubt.
    leaderboard : `output, candidate, rmse, mae, weight, folds`, cross-validated.
    learning_curve : `output, runs, rmse`, of the heaviest candidate.
    students : by output, the network that stands in for a slow blend.
    """

    chosen: list[list[Candidate]]
    scalings: list[Scalings]
    folds: list[Fold]
    out_of_fold: np.ndarray
    errors: np.ndarray
    leaderboard: pd.DataFrame
    learning_curve: pd.DataFrame
    trials: list[TrialRecord]
    seed: int
    students: dict[int, Student] = field(default_factory=dict)

    @property
    def parts(self) -> list[list[Part]]:
        return [
            [self.students[output].part] if output in self.students else [c.part for c in own]
            for output, own in enumerate(self.chosen)
        ]

    @property
    def rows(self) -> np.ndarray:
        """The row that each of `out_of_fold`'s predictions is for."""
        return np.concatenate([fold.held for fold in self.folds])

    @property
    def of_levels(self) -> np.ndarray:
        """Which of those predictions were made without the row's level."""
        return np.concatenate([fold.columns for fold in self.folds]) >= 0

    def fold_parts(self, output: int, number: int) -> list[Part]:
        """The blend, as it was on a fold that leaves out levels."""
        own = self.chosen[output]
        return [one.on_levels[number].model_copy(update={"weight": one.weight}) for one in own]

    def refit(self, training: Training, jobs: int | None) -> list[list[Part]]:
        """The same families, designs and weights, trained on more rows."""
        outputs = range(len(self.chosen))
        found = run_all([partial(training.scalings, output) for output in outputs], jobs)
        problems = [training.problem(output, found[output], self.seed) for output in outputs]
        again = replace(self, chosen=_finish(self.chosen, problems, jobs, "Refitting"))
        return again.distilled(list(self.students), problems, jobs).parts

    def distilled(
        self, outputs: list[int], problems: list[Problem], jobs: int | None
    ) -> DefaultFit:
        """With a student for each of these outputs whose blend a network can follow."""
        tasks = [
            partial(
                distil,
                [candidate.part for candidate in self.chosen[output]],
                problems[output],
                self.errors[:, output],
                self.students.get(output),
            )
            for output in outputs
        ]
        found = zip(outputs, run_all(tasks, jobs, "Making the model fast"), strict=True)
        return replace(self, students={output: student for output, student in found if student})


def fit_default(
    training: Training,
    folds: list[Fold],
    settings: SearchSettings,
    seed: int,
    jobs: int | None,
    **stored: Any,
) -> DefaultFit:
    """Let the families compete on `folds`, and train each output's blend on all rows.

    `stored` holds the `storage` and `name` under which the network search keeps its trials.
    """
    families = settings.families(curves=training.axis is not None)
    whole, by_fold = learn_scalings(training, folds, jobs)
    problems = [training.problem(output, own, seed) for output, own in enumerate(whole)]

    def posed(output: int, number: int) -> Problem:
        return training.problem(output, by_fold[output][number], seed + number)

    rivals = [[Candidate(family, output) for family in families] for output in range(len(whole))]
    trials: list[TrialRecord] = []
    if "network" in families:
        # The last folds are those that leave out levels, if any do.
        last = list(enumerate(folds))[-SEARCHED_FOLDS:]
        rounds = {
            output: [_split(posed(output, number), fold) for number, fold in last]
            for output in searched_outputs(len(whole))
        }
        tuning = stored | {"jobs": jobs, "seconds": settings.search_seconds}
        trials, designs = search_networks(rounds, len(whole), settings.trials, seed, **tuning)
        for own, design in zip(rivals, designs, strict=True):
            own[families.index("network")].design = design

    def cross_validate(candidates: list[Candidate], numbers: range) -> None:
        pairs = [(candidate, number) for candidate in candidates for number in numbers]
        tasks = [
            partial(
                _try_fold, one.family, replace(posed(one.output, k), design=one.design), folds[k]
            )
            for one, k in pairs
        ]
        results = run_all(tasks, jobs, "Cross-validating")
        for (candidate, number), (predicted, trained) in zip(pairs, results, strict=True):
            candidate.predicted.append(predicted)
            if trained and FAMILIES[candidate.family].ensemble and number < settings.folds:
                candidate.trained.append(trained)
            if trained and folds[number].of_levels:
                candidate.on_levels[number] = trained.part

    cross_validate([candidate for own in rivals for candidate in own], range(1))
    hopeful = [_hopeful(own, p, folds[0]) for own, p in zip(rivals, problems, strict=True)]
    cross_validate([candidate for own in hopeful for candidate in own], range(1, len(folds)))

    blends = [_blend(own, p, folds) for own, p in zip(hopeful, problems, strict=True)]
    chosen = [sorted((c for c in own if c.weight), key=lambda c: -c.weight) for own in hopeful]
    boards = [
        _leaderboard(*each, folds)
        for each in zip(training.names, rivals, blends, problems, strict=True)
    ]
    leaders = [
        partial(
            learning_curve,
            training,
            k,
            one.family,
            one.design,
            folds,
            by_fold[k],
            one.predicted,
            seed,
        )
        for k, (one, *_) in enumerate(chosen)
    ]
    mean, least, greatest = out_of_fold = np.stack(blends, axis=-1)
    actual = training.y[np.concatenate([fold.held for fold in folds])]
    fit = DefaultFit(
        chosen=_finish(chosen, problems, jobs, "Training on all runs"),
        scalings=whole,
        folds=folds,
        out_of_fold=out_of_fold,
        errors=np.where(greatest > least, 0.0, mean - actual),
        leaderboard=pd.concat(boards, ignore_index=True),
        learning_curve=pd.concat(
            run_all(leaders, jobs, "Drawing learning curves"), ignore_index=True
        ),
        trials=trials,
        seed=seed,
    )
    slow = [k for k, own in enumerate(chosen) if any(map(_is_slow, own))]
    scattered = training.axis is None and not folds[-1].of_levels
    wanted = settings.candidates is None and scattered and len(training.x) >= MIN_ROWS
    return fit.distilled(slow, problems, jobs) if wanted and 0 < len(slow) <= MAX_OUTPUTS else fit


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


def _is_slow(candidate: Candidate) -> bool:
    family = FAMILIES[candidate.family]
    return not family.fast or family.ensemble is not None


def _split(problem: Problem, fold: Fold) -> tuple[Problem, Problem]:
    return problem.only(fold.others(len(problem.y))), problem.only(fold.held)


def _try_fold(family: str, problem: Problem, fold: Fold) -> tuple[np.ndarray, Trained | None]:
    """`Candidate.predicted` for one fold, and its model if that will be wanted."""
    seen, held = _split(problem, fold)
    trained = FAMILIES[family].fit(seen)
    mean = trained.part(held.x)
    predicted = np.vstack([mean, trained.part.jumps.sides(trained.part, held.x, mean)])
    return predicted, trained if FAMILIES[family].ensemble or fold.of_levels else None


def _misses(candidates: list[Candidate], problem: Problem, rows: np.ndarray) -> np.ndarray:
    """Weighted errors (n_held, n_candidates). On which side of a jump a row falls is no skill."""
    mean, least, greatest = np.stack([np.hstack(one.predicted) for one in candidates], axis=-1)
    misses = (mean - problem.y[rows, None]) * problem.emphasis()[rows, None]
    return np.where((greatest > least).any(axis=1, keepdims=True), 0.0, misses)


def _hopeful(candidates: list[Candidate], problem: Problem, first: Fold) -> list[Candidate]:
    if len(first.held) < MIN_ROWS_TO_JUDGE:
        return candidates
    misses = np.abs(_misses(candidates, problem, first.held))
    # One wild run decides the squares, and a few decide nothing of the sum: both must agree.
    sizes = np.array([np.linalg.norm(misses, axis=0), misses.sum(axis=0)])
    least = sizes.min(axis=1, keepdims=True)
    kept = (sizes <= HOPELESS * least).any(axis=0)
    fast = np.array([FAMILIES[candidate.family].fast for candidate in candidates])
    large = len(problem.y) > LARGE_TABLE and problem.axis is None
    if large and (sizes <= NEARLY_BEST * least).all(axis=0)[fast].any():
        kept &= fast
    return [candidate for candidate, keep in zip(candidates, kept, strict=True) if keep]


def _blend(candidates: list[Candidate], problem: Problem, folds: list[Fold]) -> np.ndarray:
    """Set the candidates' weights, and return the blend's predictions (3, n_held)."""
    misses = _misses(candidates, problem, np.concatenate([fold.held for fold in folds]))
    # Leaving out levels gives far larger errors than leaving out runs, and must not drown those.
    of_levels = np.concatenate([fold.columns for fold in folds]) >= 0
    for rows in (of_levels, ~of_levels):
        misses[rows] /= np.linalg.norm(misses[rows], axis=0).min() + 1e-12 * np.ptp(problem.y) or 1
    # The few left-out steps of a sweep can choose a family, but cannot weigh several.
    best = np.eye(len(candidates))[np.linalg.norm(misses, axis=0).argmin()]
    weights = best if of_levels.all() else blend_weights(misses)
    for candidate, weight in zip(candidates, weights, strict=True):
        candidate.weight = float(weight)
    return np.sum([one.weight * np.hstack(one.predicted) for one in candidates], axis=0)


def _leaderboard(
    name: str, rivals: list[Candidate], blended: np.ndarray, problem: Problem, folds: list[Fold]
) -> pd.DataFrame:
    actual = problem.y[np.concatenate([fold.held for fold in folds])]
    entries = [(c.family, np.hstack(c.predicted)[0], c.weight, len(c.predicted)) for c in rivals]
    rows = []
    for label, mean, weight, count in [*entries, ("blend", blended[0], 1.0, len(folds))]:
        errors = np.abs(mean - actual[: len(mean)])
        rows.append((name, label, np.sqrt(np.mean(errors**2)), errors.mean(), weight, count))
    return pd.DataFrame(rows, columns=["output", "candidate", "rmse", "mae", "weight", "folds"])


def _finish(
    chosen: list[list[Candidate]], problems: list[Problem], jobs: int | None, label: str
) -> list[list[Candidate]]:
    """The candidates, trained on all the rows of their problems."""

    def tasks(candidate: Candidate) -> list[partial[Trained]]:
        family = FAMILIES[candidate.family]
        problem = replace(problems[candidate.output], design=candidate.design)
        if family.ensemble is None:
            return [partial(family.fit, problem)]
        return [
            partial(family.ensemble.polish, one, replace(problem, seed=problem.seed + number))
            for number, one in enumerate(candidate.trained)
        ]

    done = iter(run_all([task for own in chosen for c in own for task in tasks(c)], jobs, label))
    return [[replace(c, trained=[next(done) for _ in tasks(c)]) for c in own] for own in chosen]
