"""From a fit's held-out errors to its intervals, and to cross-validated scores of them."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from reactorml.surrogate.default import DefaultFit
from reactorml.surrogate.families.blocks import some_rows
from reactorml.surrogate.families.part import Part, blend
from reactorml.surrogate.families.warp import Warp
from reactorml.surrogate.runs.design import Design
from reactorml.surrogate.runs.folds import shuffled_runs
from reactorml.surrogate.training import Training
from reactorml.surrogate.uncertainty.band import Band
from reactorml.surrogate.uncertainty.band_fit import fit_band
from reactorml.surrogate.uncertainty.gaps import TYPICAL, Gaps, fit_gaps
from reactorml.surrogate.uncertainty.spread import spread

BAND_FOLDS = 5
PROBES = 2000
MAX_GAPPED_STEPS = 64


@dataclass(frozen=True)
class Calibration:
    """One output's predictions of `rows` (n_held,) by models that had not seen them."""

    training: Training
    output: int
    rows: np.ndarray
    predicted: np.ndarray

    @classmethod
    def of(cls, fit: DefaultFit, training: Training, output: int) -> Calibration:
        """The errors on new runs at known levels, and clear of any jump."""
        mean, least, greatest = fit.out_of_fold[..., output]
        if (kept := ~fit.of_levels & (least == greatest)).any():
            return cls(training, output, fit.rows[kept], mean[kept])
        # Leaving a run out of a sweep leaves out its level. What remains to be measured is noise:
        # the model's residuals, which are enlarged as far as it has fitted the noise.
        y, kernel = training.y[:, output], fit.scalings[output].kernel
        residuals = blend(fit.parts[output], training.x) - y
        noise = np.sqrt(kernel.variances[2]) * kernel.output.span / kernel.output_warp.slope(y)
        factor = max(1.0, np.linalg.norm(noise) / (np.linalg.norm(residuals) or np.inf))
        return cls(training, output, np.arange(len(y)), y + factor * residuals)

    @property
    def errors(self) -> np.ndarray:
        return self.predicted - self.training.y[self.rows, self.output]

    def band(self, without: np.ndarray | None = None) -> Band:
        """The band, if need be without the errors of the rows `without`."""
        kept = ~np.isin(self.rows, [] if without is None else without)
        seen = self.training.only(self.rows[kept])
        return fit_band(seen.x, self.predicted[kept], seen.y[:, self.output], seen.unit, seen.axis)

    def error_length(self, band: Band) -> float | None:
        """The length at which exp(-distance / length) gives a curve's mean error its variance."""
        if (axis := self.training.axis) is None:
            return None
        seen = self.training.only(self.rows)
        scores = pd.Series(self.errors / band.std(seen.x, self.predicted))
        shared = np.mean(scores.groupby(seen.run).transform("mean") ** 2) / np.mean(scores**2)
        steps = seen.x[some_rows(len(seen.x), 300), axis]
        lengths = np.ptp(seen.x[:, axis]) * np.geomspace(1e-3, 100, 60)
        distances = np.abs(steps - steps[:, None])
        expected = [np.exp(-distances / length).mean() for length in lengths]
        return float(np.interp(np.nan_to_num(shared), expected, lengths))


def gaps_of(
    parts: list[Part], x: np.ndarray, y: np.ndarray, levels: dict[int, np.ndarray]
) -> Gaps | None:
    """The error between the levels that the rows (x, y) have, for a model that learnt from them."""
    present = {column: np.unique(x[:, column]) for column in levels}
    if not (present := {column: own for column, own in present.items() if len(own) > 1}):
        return None
    warp = parts[0].output_warp
    return fit_gaps(partial(blend, parts), x, present, warp if warp.bend else Warp.spanning(y))


def gapped_levels(training: Training, design: Design) -> dict[int, np.ndarray]:
    """The design's levels, and the steps of curves if the runs share a few."""
    if training.axis is not None:
        steps = np.unique(training.x[:, training.axis])
        if 3 <= len(steps) <= MAX_GAPPED_STEPS:
            return design.levels | {training.axis: steps}
    return design.levels


def cross_validated_spread(fit: DefaultFit, calibration: Calibration, design: Design) -> np.ndarray:
    """The std and bounds (3, n_held) of each fold's predictions, made without their own errors."""
    training, output, rows = calibration.training, calibration.output, fit.rows
    outlook, gap_std = fit.out_of_fold[..., output], np.zeros(len(rows))
    ends = np.cumsum([len(fold.held) for fold in fit.folds])
    for number, (fold, end) in enumerate(zip(fit.folds, ends, strict=True)):
        own = slice(end - len(fold.held), end)
        if fold.of_levels:
            seen = training.only(fold.others(len(training.x)))
            if gaps := gaps_of(
                fit.fold_parts(output, number), seen.x, seen.y[:, output], design.levels
            ):
                gap_std[own] = gaps.std(training.x[fold.held], outlook[0, own])
    turn = shuffled_runs(training.unit, fit.seed + 1) % BAND_FOLDS
    result, limits = np.empty(outlook.shape), fit.scalings[output].limits
    for number in np.unique(turn[rows]):
        own_rows, band = turn[rows] == number, calibration.band(np.flatnonzero(turn == number))
        x = training.x[rows[own_rows]]
        result[:, own_rows] = spread(band, x, outlook[:, own_rows], gap_std[own_rows], limits)
    return result


def expected_rmse(calibration: Calibration, parts: list[Part], gaps: Gaps, design: Design) -> float:
    """The error to expect anywhere between the levels; in a sweep, along its lines."""
    random, x = np.random.default_rng(0), calibration.training.x
    probes = x[random.integers(len(x), size=PROBES)]
    moved = random.choice(list(design.levels), PROBES)
    for column, levels in design.levels.items():
        between = np.interp(random.random(PROBES), np.linspace(0, 1, len(levels)), levels)
        if design.kind == "sweep":
            between = np.where(moved == column, between, pd.Series(x[:, column]).mode()[0])
        probes[:, column] = between
    std = TYPICAL * gaps.std(probes, blend(parts, probes))
    return float(np.sqrt(np.mean(calibration.errors**2) + np.mean(std**2)))
