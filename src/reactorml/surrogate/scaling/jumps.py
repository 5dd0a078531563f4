"""Thresholds in an input at which an output jumps, as where a code switches correlation."""

from collections.abc import Callable
from types import ModuleType

import numpy as np
from pydantic import Field

from reactorml.networks.forward import Array
from reactorml.stored import Fitted
from reactorml.surrogate.scaling.blocks import some_rows

MAX_JUMPS = 2
MIN_ROWS_A_SIDE = 10
MAX_ROWS = 5000
MIN_EXPLAINED = ((20, 0.5), (10, 0.95))
"""By an input's number of values, the share of a smooth fit's residual that a jump must explain.

On few levels the residual has so little freedom that some step always fits it.
"""


class Jumps(Fitted):
    """Adds a 0/1 column for each threshold, so that smooth models need not bridge the jump.

    `gaps` holds, for each threshold, the values of the nearest runs below and above it.
    """

    columns: list[int] = Field(default_factory=list)
    thresholds: list[float] = Field(default_factory=list)
    gaps: list[tuple[float, float]] = Field(default_factory=list)

    def __call__(self, x: Array, xp: ModuleType = np) -> Array:
        if not self.columns:
            return x
        pairs = zip(self.columns, self.thresholds, strict=True)
        sides = [xp.asarray(x[:, column] > limit, dtype=np.float64) for column, limit in pairs]
        return xp.concatenate([x, xp.stack(sides, axis=1)], axis=1)

    def sides(
        self, predict: Callable[[np.ndarray], np.ndarray], x: np.ndarray, mean: np.ndarray
    ) -> np.ndarray:
        """The least and the greatest prediction (2, n_rows), wherever in its gap each jump lies."""
        sides = np.stack([mean, mean])
        for column, (below, above) in zip(self.columns, self.gaps, strict=False):
            rows = np.flatnonzero((x[:, column] > below) & (x[:, column] < above))
            moved, ends = x[rows], []
            for end in (below, above):
                moved[:, column] = end
                ends.append(predict(moved) - mean[rows])
            sides[:, rows] += [
                np.minimum(np.min(ends, axis=0), 0),
                np.maximum(np.max(ends, axis=0), 0),
            ]
        return sides

    def moved_to(self, other: Jumps, x: np.ndarray) -> Jumps:
        """The same columns, each with the nearest threshold that `other` has for it, if any."""
        thresholds = []
        for column, limit in zip(self.columns, self.thresholds, strict=True):
            offered = np.compress(np.equal(other.columns, column), other.thresholds)
            thresholds.append(offered[np.abs(offered - limit).argmin()] if offered.size else limit)
        return Jumps(columns=self.columns, thresholds=thresholds).between(x)

    def between(self, x: np.ndarray) -> Jumps:
        """With the gaps that the rows x leave around the thresholds."""
        gaps = [
            (float(v[v <= limit].max()), float(v[v > limit].min()))
            for v, limit in zip(x.T[self.columns], self.thresholds, strict=True)
        ]
        return self.model_copy(update={"gaps": gaps})


def find_jumps(x: np.ndarray, y: np.ndarray) -> Jumps:
    """The steps that explain most of what a quintic in each input cannot."""
    rows = some_rows(len(y), MAX_ROWS)
    jumps = _steps(x[rows], y[rows]).between(x)
    if len(rows) < len(y) and jumps.columns:
        # The rows that the sample left out place each jump more closely.
        gaps = zip(jumps.columns, jumps.between(x[rows]).gaps, strict=True)
        near = np.any([(x[:, j] > low) & (x[:, j] < high) for j, (low, high) in gaps], axis=0)
        rows = np.union1d(rows, np.flatnonzero(near))
        jumps = _steps(x[rows], y[rows]).between(x)
    return jumps


def _steps(x: np.ndarray, y: np.ndarray) -> Jumps:
    scaled = 2 * (x - x.min(axis=0)) / np.maximum(np.ptp(x, axis=0), 1e-300) - 1
    smooth = np.polynomial.legendre.legvander(scaled, 5).reshape(len(y), -1)
    jumps = Jumps()
    while len(jumps.columns) < MAX_JUMPS and len(y) >= 2 * max(smooth.shape[1], MIN_ROWS_A_SIDE):
        design = np.column_stack([smooth, jumps(x)[:, x.shape[1] :]])
        axes, strength, _ = np.linalg.svd(design, full_matrices=False)
        basis = axes[:, strength > 1e-10 * strength[0]]
        residual = y - basis @ (basis.T @ y)
        if residual @ residual <= 1e-20 * (y @ y):
            break
        gain, limit, column = max((*_best_step(v, basis, residual), j) for j, v in enumerate(x.T))
        n_values = len(np.unique(x[:, column]))
        needed = next((share for least, share in MIN_EXPLAINED if n_values >= least), np.inf)
        if gain < needed * (residual @ residual):
            break
        jumps = Jumps(columns=[*jumps.columns, column], thresholds=[*jumps.thresholds, limit])
    return jumps


def _best_step(values: np.ndarray, basis: np.ndarray, residual: np.ndarray) -> tuple[float, float]:
    """The largest fall in squared residual from adding a step in `values`, and its threshold."""
    order = np.argsort(values)
    ordered, below = values[order], np.arange(1, len(values))
    novelty = below - np.sum(np.cumsum(basis[order], axis=0)[:-1] ** 2, axis=1)
    allowed = (np.minimum(below, len(values) - below) >= MIN_ROWS_A_SIDE) & (np.diff(ordered) > 0)
    gain = np.cumsum(residual[order])[:-1] ** 2 / np.maximum(novelty, 1e-6) * allowed
    best = gain.argmax()
    return float(gain[best]), float(ordered[best : best + 2].mean())
