"""Curves as a mean and a few principal modes, with a Gaussian process for each mode's size."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Literal

import numpy as np
import scipy

from reactorml.networks.forward import Array
from reactorml.surrogate.families.gp import left_out_errors, solve
from reactorml.surrogate.families.kernel import SMOOTHNESSES, tune
from reactorml.surrogate.families.part import Member, Part
from reactorml.surrogate.families.problem import Problem, Trained
from reactorml.surrogate.scaling.blocks import some_rows
from reactorml.surrogate.scaling.warp import Warp

MAX_MODES = 16
MAX_RUNS = 2500
MAX_KNOTS = 1024
JUDGING_RUNS = 500
NEGLIGIBLE = 0.02
"""Modes are added until those left hold this share of the error that the others make."""


class Modes(Member):
    """`shapes[0]` plus each score times its shape, read off at the axis' value.

    Attributes
    ----------
    axis : the column of the inputs that is the axis. The scores see the other columns.
    knots, shapes : (n_knots,) places on the axis, and (1 + n_modes, n_knots).
    landmark : predicts where a curve has the feature that the shapes have at `anchor`.
    """

    family: Literal["modes"] = "modes"
    axis: int
    knots: np.ndarray
    shapes: np.ndarray
    scores: list[Part]
    landmark: Part | None = None
    anchor: float = 0.0

    def __call__(self, u: Array, xp: ModuleType = np) -> Array:
        place = u[:, self.axis]
        cases = xp.concatenate([u[:, : self.axis], u[:, self.axis + 1 :]], axis=1)
        if xp is np:
            # The steps of one curve share their scores.
            new = np.append(True, (cases[1:] != cases[:-1]).any(axis=1))[: len(cases)]
            cases, case = cases[new], np.cumsum(new) - 1

        def by_row(part: Part) -> Array:
            return part(cases)[case] if xp is np else part(cases, xp)

        if self.landmark is not None:
            place = stretched(place, by_row(self.landmark), self.anchor, self.knots, xp)
        read = _interpolation(place, self.knots, xp)
        pairs = zip(self.scores, self.shapes[1:], strict=True)
        return sum((by_row(score) * read(shape) for score, shape in pairs), read(self.shapes[0]))


def stretched(
    place: Array, old: Array, new: Array, knots: np.ndarray, xp: ModuleType = np
) -> Array:
    """Places on an axis that is stretched to bring `old` to `new`, while its ends stay."""
    end = xp.where(place < old, knots[0], knots[-1])
    return end + (place - end) * (new - end) / (old - end)


def _interpolation(place: Array, knots: np.ndarray, xp: ModuleType) -> Callable[[Array], Array]:
    """Reads values at the knots off at each place, linearly; past the ends they stay level."""
    if xp is np:
        left = np.searchsorted(knots[1:-1], place)
    else:
        left = xp.sum(xp.asarray(place[:, None] > knots[1:-1], dtype=np.int32), axis=1)
    share = xp.clip((place - xp.take(knots, left)) / xp.take(np.diff(knots), left), 0.0, 1.0)
    return lambda values: xp.take(values, left) + share * xp.take(np.diff(values), left)


@dataclass(frozen=True)
class Curves:
    """A problem's rows, run by run: `cases` (n_runs, n_inputs), and each run's steps and values."""

    cases: np.ndarray
    steps: list[np.ndarray]
    values: list[np.ndarray]

    @classmethod
    def of(cls, problem: Problem) -> Curves:
        assert problem.axis is not None
        place = problem.x[:, problem.axis]
        order = np.lexsort([place, problem.run])
        runs = np.split(order, np.flatnonzero(np.diff(problem.run[order])) + 1)
        runs = [runs[k] for k in some_rows(len(runs), MAX_RUNS)]
        # A step that a run has twice, as at a restart, counts once.
        runs = [rows[np.unique(place[rows], return_index=True)[1]] for rows in runs]
        cases = np.delete(problem.features[[rows[0] for rows in runs]], problem.axis, axis=1)
        return cls(cases, [place[rows] for rows in runs], [problem.y[rows] for rows in runs])

    @property
    def knots(self) -> np.ndarray:
        """The steps of all runs, with more between them while there is room."""
        steps = np.unique(np.concatenate(self.steps))
        if len(steps) > MAX_KNOTS:
            return np.quantile(steps, np.linspace(0, 1, MAX_KNOTS))
        parts = min(MAX_KNOTS // len(steps), 16)
        return np.interp(np.arange((len(steps) - 1) * parts + 1) / parts, range(len(steps)), steps)

    def at(self, places: np.ndarray) -> np.ndarray:
        """(n_runs, n_places), at places (n_places,) or each run's own. Ends go on straight."""
        places = np.broadcast_to(places, (len(self.steps), places.shape[-1]))
        table = np.empty(places.shape)
        for row, wanted, steps, values in zip(table, places, self.steps, self.values, strict=True):
            if len(steps) < 3:
                row[:] = np.interp(wanted, steps, values)
                continue
            curve = scipy.interpolate.Akima1DInterpolator(steps, values, method="makima")
            inside = np.clip(wanted, steps[0], steps[-1])
            row[:] = curve(inside) + curve(inside, 1) * (wanted - inside)
        return table


def fit_modes(problem: Problem) -> Trained:
    curves = Curves.of(problem)
    knots = curves.knots
    return Trained(modes_part(problem, curves.cases, knots, curves.at(knots)))


def modes_part(
    problem: Problem,
    cases: np.ndarray,
    knots: np.ndarray,
    table: np.ndarray,
    landmark: Part | None = None,
    anchor: float = 0.0,
) -> Part:
    """The model of curves `table` (n_runs, n_knots), which belong to `cases` (n_runs, n_inputs)."""
    assert problem.axis is not None
    mean = table.mean(axis=0)
    left, strengths, shapes = np.linalg.svd(table - mean, full_matrices=False)
    remaining = np.cumsum(strengths[::-1] ** 2)[::-1] / len(table)
    judged = some_rows(len(table), JUDGING_RUNS)
    scores: list[Part] = []
    error, smoothnesses = 1e-12 * remaining[0], SMOOTHNESSES
    while len(scores) < min(MAX_MODES, len(strengths)):
        if remaining[len(scores)] <= NEGLIGIBLE * error:
            break
        score = left[:, len(scores)] * strengths[len(scores)]
        kernel = tune(cases, score, smoothnesses, thorough=not scores)
        error += np.mean(left_out_errors(kernel, cases[judged], score[judged], judged) ** 2)
        scores.append(solve(kernel, cases, score))
        smoothnesses = (kernel.smoothness,)
    member = Modes(
        axis=problem.axis,
        knots=knots,
        shapes=np.vstack([mean, shapes[: len(scores)]]),
        scores=scores,
        landmark=landmark,
        anchor=anchor,
    )
    return problem.part(member, Warp.none(), Warp.none())
