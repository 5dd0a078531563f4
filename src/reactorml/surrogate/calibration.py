"""From a fit's held-out errors to its intervals, and to cross-validated scores of them."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from reactorml.surrogate.default import DefaultFit
from reactorml.surrogate.families.gp import left_out_errors
from reactorml.surrogate.families.part import Part, blend
from reactorml.surrogate.model import Response
from reactorml.surrogate.runs.design import Design
from reactorml.surrogate.runs.folds import shuffled_runs
from reactorml.surrogate.scaling.blocks import some_rows
from reactorml.surrogate.scaling.levels import nearest_level
from reactorml.surrogate.scaling.warp import Warp
from reactorml.surrogate.training import Training
from reactorml.surrogate.uncertainty.band import Band
from reactorml.surrogate.uncertainty.band_fit import fit_band
from reactorml.surrogate.uncertainty.gaps import TYPICAL, Gaps, fit_gaps
from reactorml.surrogate.uncertainty.spread import spread

BAND_FOLDS = 5
MAX_RATE = 3.5
LEAST_FACTOR = 0.25
MAX_ROWS_FOR_RATE = 1000
MAD = 0.6745
"""The median size of a standard normal error."""
NEIGHBOURS = 10
PROBES = 2000
MAX_GAPPED_STEPS = 64


@dataclass(frozen=True)
class Calibration:
    """One output's predictions of `rows` (n_held,) by models that had not seen them.

    Those models learnt from `n_seen` rows, and their error falls as that to the power `-rate`,
    but for the share `noise` of it.
    """

    training: Training
    output: int
    rows: np.ndarray
    predicted: np.ndarray
    n_seen: int = 1
    rate: float = 0.0
    noise: float = 0.0

    @classmethod
    def of(cls, fit: DefaultFit, training: Training, output: int, design: Design) -> Calibration:
        """The errors on new runs at known levels, and clear of any jump."""
        mean, least, greatest = fit.out_of_fold[..., output]
        y, kernel = training.y[:, output], fit.scalings[output].kernel
        noise = np.sqrt(kernel.variances[2]) * kernel.output.span / kernel.output_warp.slope(y)
        if not design.complete:
            kept = ~fit.of_levels & (least == greatest)
            seen = len(training.x) - len(fit.folds[0].held)
            rate, rows = _learning_rate(fit, training, output), fit.rows[kept]
            typical = np.median(np.abs(mean[kept] - y[rows])) / MAD + 1e-300
            share = min(np.median(noise[rows]) / typical, 1.0)
            return cls(training, output, rows, mean[kept], seen, rate, share)
        # On the levels, every case was run. What remains to be measured is noise: the model's
        # residuals, which are enlarged as far as it has fitted the noise.
        residuals = blend(fit.parts[output], training.x) - y
        factor = max(1.0, np.linalg.norm(noise) / (np.linalg.norm(residuals) or np.inf))
        return cls(training, output, np.arange(len(y)), y + factor * residuals)

    @property
    def errors(self) -> np.ndarray:
        return self.predicted - self.training.y[self.rows, self.output]

    def gain(self, n_rows: int) -> float:
        """The factor on these errors for a model that has learnt from `n_rows`."""
        fall = max((self.n_seen / n_rows) ** self.rate, LEAST_FACTOR)
        return float(np.sqrt(self.noise**2 + (1 - self.noise**2) * fall**2))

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


def _learning_rate(fit: DefaultFit, training: Training, output: int) -> float:
    """How fast the blend's error falls with the number of rows, near the number that it has.

    The learning curve's last step shows it, but is halved, as a floor may be near. A GP can prove
    a higher rate, by leaving out one run in place of a fold.
    """
    curve = fit.learning_curve[fit.learning_curve["output"] == training.names[output]].tail(2)
    steps = np.diff(np.log(curve[["runs", "rmse"]].to_numpy(float) + 1e-300), axis=0)
    rate = float(np.clip(-0.5 * steps[0, 1] / steps[0, 0], 0, MAX_RATE / 2)) if len(steps) else 0.0
    share = sum(one.weight for one in fit.chosen[output] if one.family == "gp")
    if not share or len(training.x) > MAX_ROWS_FOR_RATE:
        return rate
    scalings, folds = fit.scalings[output], [f.held for f in fit.folds if not f.of_levels]
    number = np.empty(len(training.x), int)
    for k, held in enumerate(folds):
        number[held] = k
    x, y = scalings.jumps(training.x), training.y[:, output]
    # Square roots keep the few largest errors from deciding.
    by_fold, by_run = (
        np.mean(np.abs(left_out_errors(scalings.kernel, x, y, own)) ** 0.5) ** 2 + 1e-300
        for own in (number, training.unit)
    )
    own_rate = np.log(by_run / by_fold) / np.log(1 - 1 / len(folds))
    return share * float(np.clip(own_rate, rate, MAX_RATE)) + (1 - share) * rate


def gaps_of(
    parts: list[Part], x: np.ndarray, y: np.ndarray, levels: dict[int, np.ndarray]
) -> Gaps | None:
    """The error between the levels that the rows (x, y) have, for a model that learnt from them."""
    present = {j: own[np.unique(nearest_level(x[:, j], own))] for j, own in levels.items()}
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
    return float(
        np.sqrt(np.mean((calibration.gain(len(x)) * calibration.errors) ** 2) + np.mean(std**2))
    )


def jump_risk(response: Response, x: np.ndarray) -> tuple[float, float]:
    """The share of cases like the rows x that lie in the gap around a jump, and the jump's size."""
    jumps, shares, sizes = response.parts[0].jumps, [], []
    for column, (below, above) in zip(jumps.columns, jumps.gaps, strict=True):
        ordered = np.sort(x[:, column])
        place = np.searchsorted(ordered, above)
        near = ordered[max(place - NEIGHBOURS, 0) : place + NEIGHBOURS]
        shares.append((above - below) / np.ptp(near) * (len(near) - 1) / len(x))
        probes = x[some_rows(len(x), PROBES)]
        probes[:, column] = (below + above) / 2
        sizes.append(
            np.ptp(jumps.sides(response.mean, probes, response.mean(probes)), axis=0).mean()
        )
    return (sum(shares), float(np.average(sizes, weights=shares))) if shares else (0.0, 0.0)
