"""The rows that a surrogate learns from, and the scalings that each fold finds in its own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from reactorml.parallel import run_all
from reactorml.surrogate.families.kernel import SMOOTHNESSES, Smoothness, tune
from reactorml.surrogate.families.problem import Problem, Scalings
from reactorml.surrogate.runs.folds import Fold
from reactorml.surrogate.scaling.jumps import Jumps, find_jumps
from reactorml.surrogate.scaling.limits import Limits
from reactorml.surrogate.scaling.warp import skewed_columns

MAX_ROWS_TO_RETUNE = 500
"""On a larger table, folds share a kernel that was tuned on none of their rows."""


@dataclass(frozen=True)
class Training:
    """Rows for all outputs.

    Attributes
    ----------
    x, y : (n_rows, n_features) and (n_rows, n_outputs).
    run, unit : (n_rows,), a number shared by the rows of a run, and by those that are held out
        together.
    limits : for each output, finds its limits from some of its values.
    axis : for curves, the column of x that they run along.
    """

    names: list[str]
    x: np.ndarray
    y: np.ndarray
    run: np.ndarray
    unit: np.ndarray
    limits: list[Callable[[np.ndarray], Limits]]
    axis: int | None = None

    def only(self, rows: np.ndarray) -> Training:
        return replace(
            self, x=self.x[rows], y=self.y[rows], run=self.run[rows], unit=self.unit[rows]
        )

    def problem(self, output: int, scalings: Scalings, seed: int) -> Problem:
        return Problem(self.x, self.y[:, output], self.run, scalings, self.axis, seed)

    def scalings(
        self,
        output: int,
        rows: np.ndarray | slice = slice(None),
        smoothnesses: tuple[Smoothness, ...] = SMOOTHNESSES,
    ) -> Scalings:
        """Learnt from `rows` alone. A GP's likelihood finds those that make the output simplest."""
        x, y = self.x[rows], self.y[rows, output]
        jumps = self._jumps(output, rows)
        kernel = tune(jumps(x), y, smoothnesses, thorough=self.axis is None)
        if self.axis is not None:
            # A few steps of each curve place the bends poorly, and a skewed input asks for this.
            kernel = kernel.logarithmic_in(skewed_columns(x))
        return Scalings(jumps, kernel, self.limits[output](y))

    def adapted(self, output: int, scalings: Scalings, rows: np.ndarray) -> Scalings:
        """Scalings from fewer rows, with the same kernel, made to hold for all of `rows`."""
        # A new row can lie between a threshold and the true jump, and would spoil a smooth fit.
        jumps = scalings.jumps.moved_to(self._jumps(output, rows), self.x[rows])
        y = self.y[rows, output]
        return Scalings(jumps, scalings.kernel.covering(y), self.limits[output](y))

    def _jumps(self, output: int, rows: np.ndarray | slice) -> Jumps:
        x, y = self.x[rows], self.y[rows, output]
        if self.axis is None:
            return find_jumps(x, y)
        # The steps of one curve are no independent evidence of a jump.
        means = (
            pd.DataFrame(np.column_stack([x, y])).groupby(self.run[rows]).mean().to_numpy(copy=True)
        )
        means[:, self.axis] = 0
        return find_jumps(means[:, :-1], means[:, -1])


def learn_scalings(
    training: Training, folds: list[Fold], jobs: int | None
) -> tuple[list[Scalings], list[list[Scalings]]]:
    """For each output, the scalings of all rows, and those of each fold's training rows."""
    outputs = range(len(training.names))
    whole = run_all([partial(training.scalings, k) for k in outputs], jobs, "Fitting scalings")
    n_rows = len(training.x)
    tasks, served = [], []
    for output, own in zip(outputs, whole, strict=True):
        teams = [[number] for number in range(len(folds))]
        if n_rows > MAX_ROWS_TO_RETUNE and not own.jumps.columns:
            shared = [number for number, fold in enumerate(folds) if not fold.of_levels]
            alone = [[number] for number in range(len(folds)) if number not in shared]
            teams = [team for team in (shared[::2], shared[1::2], *alone) if team]
        for team in teams:
            members = [folds[number] for number in team]
            tasks.append(partial(_for_folds, training, output, members))
            served.append([(output, number) for number in team])
    found = {
        key: scalings
        for keys, results in zip(served, run_all(tasks, jobs, "Scaling the folds"), strict=True)
        for key, scalings in zip(keys, results, strict=True)
    }
    return whole, [[found[output, number] for number in range(len(folds))] for output in outputs]


def _for_folds(training: Training, output: int, folds: list[Fold]) -> list[Scalings]:
    n_rows = len(training.x)
    unheld = np.delete(np.arange(n_rows), np.concatenate([fold.held for fold in folds]))
    shared = training.scalings(output, unheld)
    if len(folds) == 1:
        return [shared]
    return [training.adapted(output, shared, fold.others(n_rows)) for fold in folds]
