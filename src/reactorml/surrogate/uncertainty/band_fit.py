"""Calibrating a band on out-of-fold errors."""

import math
from dataclasses import dataclass

import numpy as np

from reactorml.surrogate.families.linear import Ridge, clearly_lower
from reactorml.surrogate.scaling.warp import skewed_columns, straightened
from reactorml.surrogate.uncertainty.band import LEVEL, Band, Crowding

PENALTIES = np.logspace(-4, 1, 11)
ROWS_PER_PIECE = 150
MAX_PIECES = 4
OUTLIER = 6.0  # scales, beyond which an error pulls no harder on the fit
CURVE_FLOOR = 0.1  # of the mean error
MIN_RUNS_FOR_RADIUS = 50
CROWDED = 2.5
"""Runs crowd if the farthest twentieth are this many times as far out as the median one."""
INPUT_EMPHASIS = 0.2  # the many single inputs are shrunk harder than the few shared terms


@dataclass(frozen=True)
class _Scale:
    """A linear model of the log scale, and its value for each row when that is left out."""

    intercept: float
    slopes: np.ndarray
    held_out: np.ndarray


def fit_band(
    x: np.ndarray,
    out_of_fold: np.ndarray,
    y: np.ndarray,
    run: np.ndarray | None = None,
    axis: int | None = None,
) -> Band:
    """Fit the scale of `y - out_of_fold` (n_rows,) over `x` (n_rows, n_inputs), and calibrate it.

    The scale is constant unless the prediction, the distance from the centre or single inputs
    clearly improve its leave-one-out likelihood. The width is then a conformal quantile of the
    errors over their leave-one-out scales, which assumes no distribution.

    Rows with the same `run` (n_rows,) are not independent. Where runs have many, the scale follows
    no single input but the `axis`, as it would learn the runs by heart.
    """
    n_rows, n_inputs = x.shape
    n_runs = n_rows if run is None else len(np.unique(run))
    logged = skewed_columns(x)
    x = straightened(x, logged)
    sizes = np.abs(y[y != 0])
    smallest = float(sizes.min()) if len(sizes) else 1.0
    # Exact hits, as on a plateau or a rounded output, would drive the scale to zero.
    errors = np.maximum(np.abs(y - out_of_fold), 1e-12 * np.maximum(np.abs(y), smallest))
    floor = 1e-3 * np.quantile(errors / np.maximum(np.abs(y), smallest), LEVEL)
    # Rows near zero have huge relative errors, which must not set a floor above the real ones.
    ceiling = 0.01 * np.quantile(errors, LEVEL)
    errors = np.maximum(errors, np.minimum(floor * np.maximum(np.abs(y), smallest), ceiling))

    if axis is not None:
        # Just before a predicted onset, the true one may have come already.
        errors = np.maximum(errors, CURVE_FLOOR * np.mean(errors))

    centre, span = (x.min(axis=0) + x.max(axis=0)) / 2, np.ptp(x, axis=0)
    gain = 2 / np.where(span > 0, span, np.inf)
    z = (x - centre) * gain
    size = np.arcsinh(out_of_fold / smallest)
    n_pieces = int(np.clip((n_runs if axis is None else n_rows) // ROWS_PER_PIECE, 1, MAX_PIECES))
    knots = np.quantile(size, np.linspace(0, 1, n_pieces + 1))
    pieces = np.clip(size[:, None], knots[:-1], knots[1:])
    design = np.column_stack([pieces, (z**2).sum(axis=1), z, z**2])

    n_shared = n_pieces + 1
    emphasis = np.where(np.arange(design.shape[1]) < n_shared, 1.0, INPUT_EMPHASIS)
    if n_rows > 2 * n_runs:
        emphasis[n_shared:] = np.tile(np.arange(n_inputs) == axis, 2)
        emphasis[n_pieces] = n_runs >= MIN_RUNS_FOR_RADIUS
    crowding = _crowding(z) if axis is None else None
    distance = crowding.log_distance(z) if crowding else np.zeros(n_rows)
    if crowding:
        # The few far runs would hardly count in the choice of terms below, so this one comes first.
        exponent = _fit_scale(distance[:, None], np.ones(1), errors).slopes[0]
        crowding.exponent = max(float(exponent), 0.0)
        distance *= crowding.exponent
        errors = errors / np.exp(distance)
    best = _fit_scale(design[:, :0], emphasis[:0], errors)
    for n_terms in (n_pieces, n_shared, design.shape[1]):
        scale = _fit_scale(design[:, :n_terms], emphasis[:n_terms], errors)
        if clearly_lower(_losses(errors, scale.held_out), _losses(errors, best.held_out)):
            best = scale

    slopes = np.pad(best.slopes, (0, design.shape[1] - len(best.slopes)))
    fitted = best.intercept + design @ slopes + distance
    scores = errors / np.exp(best.held_out)
    half_width = conformal_quantile(scores, n_runs)
    if crowding:
        # The farthest runs stand for most of the domain, so the band must hold on them alone too.
        far = scores[distance >= np.quantile(distance, 0.75)]
        half_width = max(half_width, conformal_quantile(far, max(len(far) * n_runs // n_rows, 1)))
    return Band(
        centre=centre,
        gain=gain,
        intercept=best.intercept,
        slopes=slopes[n_shared : n_shared + n_inputs],
        curvatures=slopes[n_shared + n_inputs :] + slopes[n_pieces],
        smallest=smallest,
        knots=knots,
        knot_slopes=slopes[:n_pieces],
        log_limits=np.array([fitted.min(), fitted.max()]),
        half_width=half_width,
        # One wild run must not set every row's standard deviation.
        deviation=float(np.sqrt(np.mean(np.minimum(scores, 4 * half_width) ** 2))),
        logged=logged,
        crowding=crowding,
    )


def conformal_quantile(scores: np.ndarray, n_runs: int | None = None) -> float:
    """The bound that a new, exchangeable score stays within at the band's level.

    The k-th smallest of n scores covers k / (n + 1). Below 19 scores none is high enough, and the
    largest is stretched as an exponential tail would be. Scores that come from fewer runs count
    only as `n_runs` in that sum.
    """
    n_scores = n_runs or len(scores)
    if LEVEL * (n_scores + 1) > n_scores:
        return float(scores.max() * math.log(1 - LEVEL) / -math.log(n_scores + 1))
    level = LEVEL * (1 + 1 / n_scores) / (1 + 1 / len(scores))
    return float(np.quantile(scores, level, method="weibull"))


def _crowding(z: np.ndarray) -> Crowding | None:
    centre = np.median(z, axis=0)
    near, usual, far = np.quantile(np.linalg.norm(z - centre, axis=1), [0.25, 0.5, 0.95])
    return Crowding(centre=centre, radius=near) if near and far > CROWDED * usual else None


def _fit_scale(design: np.ndarray, emphasis: np.ndarray, errors: np.ndarray) -> _Scale:
    """Robust Fisher scoring of a Laplace likelihood, from a regression of the log errors."""
    ridge = Ridge(design, emphasis)
    target = np.log(errors)
    fit = ridge.fit(target, PENALTIES)
    for _ in range(6):
        log_scale = fit.intercept + design @ fit.slopes
        target = log_scale + np.minimum(errors / np.exp(log_scale), OUTLIER) - 1
        fit = ridge.fit(target, PENALTIES)
    return _Scale(fit.intercept, fit.slopes, target - fit.errors)


def _losses(errors: np.ndarray, log_scale: np.ndarray) -> np.ndarray:
    """The negative log likelihood that `_fit_scale` minimises, row by row."""
    ratio = errors / np.exp(log_scale)
    return log_scale + np.where(ratio > OUTLIER, OUTLIER * (1 + np.log(ratio / OUTLIER)), ratio)
