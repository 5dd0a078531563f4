"""Folds that ask of a model what its users will: a new run, or a value between a grid's levels."""

from dataclasses import dataclass

import numpy as np

from reactorml.surrogate.scaling.levels import nearest_level

MOST_LEVEL_FOLDS = 12


@dataclass(frozen=True)
class Fold:
    """The row numbers `held` (n_held,) out, and for each the input whose level was left out.

    `columns` is -1 throughout where whole runs are held out at random.
    """

    held: np.ndarray
    columns: np.ndarray

    @property
    def of_levels(self) -> bool:
        return bool(self.columns[0] >= 0)

    def others(self, n_rows: int) -> np.ndarray:
        return np.delete(np.arange(n_rows), self.held)


def shuffled_runs(run: np.ndarray, seed: int) -> np.ndarray:
    """Each row's place (n_rows,) in a random order of the runs."""
    number = np.unique(run, return_inverse=True)[1]
    return np.random.default_rng(seed).permutation(number.max() + 1)[number]


def run_folds(run: np.ndarray, count: int, seed: int) -> list[Fold]:
    """Folds of whole runs, which hold each row once."""
    number = shuffled_runs(run, seed) % count
    held = (np.flatnonzero(number == k) for k in np.unique(number))
    return [Fold(rows, np.full(len(rows), -1)) for rows in held]


def grid_folds(x: np.ndarray, levels: dict[int, np.ndarray]) -> list[Fold]:
    """Each inner level of each input is left out once, and never beside its neighbour."""
    turns = 3 if 3 * len(levels) <= MOST_LEVEL_FOLDS else 2
    folds = []
    for column, values in levels.items():
        level = nearest_level(x[:, column], values)
        for turn in range(min(turns, len(values) - 2)):
            rows = np.flatnonzero(np.isin(level, range(1 + turn, len(values) - 1, turns)))
            folds.append(Fold(rows, np.full(len(rows), column)))
    return folds


def sweep_folds(x: np.ndarray, levels: dict[int, np.ndarray], count: int) -> list[Fold]:
    """Each step away from the base case is left out once, in all the inputs' sweeps together."""
    turn, columns, dealt = np.full(len(x), -1), np.full(len(x), -1), 0
    for column, values in levels.items():
        counts = np.bincount(np.searchsorted(values, x[:, column]))
        moved = counts <= 0.4 * len(x)
        # The ends are left out only where a sweep has nothing else, as low, base and high.
        steps = values[1:-1][moved[1:-1]] if moved[1:-1].any() else values[moved]
        for value in steps:
            rows = x[:, column] == value
            turn[rows], columns[rows], dealt = dealt % count, column, dealt + 1
    held = (np.flatnonzero(turn == k) for k in np.unique(turn[turn >= 0]))
    return [Fold(rows, columns[rows]) for rows in held]
