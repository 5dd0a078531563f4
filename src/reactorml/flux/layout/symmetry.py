"""Testing a declared symmetry against the scans, and the tilt between quadrants."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reactorml.flux.layout.positions import KINDS, TOLERANCE, CoreLayout, Symmetry
from reactorml.flux.scans.grid import common_grid, onto_grid
from reactorml.flux.scans.profiles import Profiles

QUADRANTS = {"+x +y": (1, 1), "-x +y": (-1, 1), "-x -y": (-1, -1), "+x -y": (1, -1)}
MAX_LEVEL_GAP = 5.0
MAX_SHAPE_GAP = 0.8
"""Partners' shapes must differ by less than this share of what any two positions' do."""


@dataclass(frozen=True)
class SymmetryTest:
    """How well partners agree. Gaps are RMS differences in percent, in the median cycle.

    Attributes
    ----------
    moves : the kind of the declared symmetry that fits best.
    partnered : how many measured positions have a measured partner.
    level_gap : between partners; NaN where the scans carry no levels.
    shape_gap, any_shape_gap : between partners' mean shapes, and between any two positions'.
    tilts : DataFrame, a row a cycle and a column for each of `QUADRANTS`.
    """

    declared: Symmetry
    moves: str
    partnered: int
    level_gap: float
    shape_gap: float
    any_shape_gap: float
    tilts: pd.DataFrame

    @property
    def holds(self) -> bool:
        """Whether the scans do not contradict the symmetry."""
        if np.isfinite(self.level_gap):
            return self.level_gap <= MAX_LEVEL_GAP
        return not self.shape_gap > MAX_SHAPE_GAP * self.any_shape_gap


def examine_symmetry(
    layout: CoreLayout, declared: Symmetry, shapes: Profiles, levels: np.ndarray | None
) -> SymmetryTest:
    """`levels` are logarithms, shape (n_cycles, n_assemblies); the layout starts with those."""
    gridded = onto_grid(shapes.z, shapes.values, common_grid(shapes.z))
    departures = pd.DataFrame(gridded) - pd.DataFrame(gridded).groupby(shapes.cycle).transform(
        "mean"
    )
    curves = departures.groupby(shapes.assembly).mean().to_numpy().T
    count, tests = curves.shape[1], []
    for moves in KINDS[declared]:
        own = layout.with_moves(moves)
        classes = own.classes[:count]
        tilts = [] if levels is None else [quadrant_ratios(own, row) for row in levels]
        tests.append(
            SymmetryTest(
                declared,
                moves,
                partnered=int(np.sum(np.bincount(classes)[classes] > 1)),
                level_gap=np.nan if levels is None else float(_gaps(levels, classes).median()),
                shape_gap=float(np.sqrt((_gaps(curves, classes) ** 2).mean())),
                any_shape_gap=float(np.sqrt((_gaps(curves, 0 * classes) ** 2).mean())),
                tilts=pd.DataFrame(tilts, shapes.cycles[: len(tilts)], list(QUADRANTS)),
            )
        )
    gaps = [test.shape_gap if levels is None else test.level_gap for test in tests]
    return tests[int(np.argmin(np.nan_to_num(gaps, nan=np.inf)))]


def quadrant_ratios(layout: CoreLayout, levels: np.ndarray) -> np.ndarray:
    """Each quadrant's level over the mean of the four, from the differences between partners.

    `levels` are logarithms at the layout's first positions, NaN where unknown. The ratios are NaN
    if too few partners were measured to tell all four apart.
    """
    seen = np.flatnonzero(np.isfinite(levels))
    sides = np.sign(layout.xy[seen]) * (np.abs(layout.xy[seen]) > TOLERANCE)
    # A position on an axis belongs by half to the quadrant on either side.
    shares = np.prod((1 + sides[:, None] * list(QUADRANTS.values())) / 2, axis=2)
    table = pd.DataFrame(np.column_stack([shares, levels[seen]]))
    within = (table - table.groupby(layout.classes[seen]).transform("mean")).to_numpy()
    effects, _, rank, _ = np.linalg.lstsq(within[:, :-1], within[:, -1], rcond=1e-8)
    return np.exp(effects) / np.exp(effects).mean() if rank == 3 else np.full(4, np.nan)


def _gaps(rows: np.ndarray, classes: np.ndarray) -> pd.Series:
    """For each row, the RMS difference in percent between two values of one class."""
    groups = pd.DataFrame(rows.T).groupby(classes)
    freedom = (groups.count() - 1).clip(lower=0)
    return 100 * np.sqrt(2 * (groups.var() * freedom).sum() / freedom.sum())
