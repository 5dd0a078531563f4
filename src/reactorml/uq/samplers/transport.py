"""A map, fitted to samples, under which a posterior looks like independent standard normals.

Sharp data confine the parameters to a thin sheet, which bounded priors and the model curve. The map
is triangular: a dense whitening, plus a bend for each sharp coordinate that follows the sheet. Its
Jacobian is constant, so densities need no correction, and a poor fit costs only speed.
"""

from dataclasses import dataclass
from functools import cached_property
from types import ModuleType

import numpy as np
from scipy.special import ndtr

from reactorml.networks.forward import Array

MAX_BENDS = 8
MAX_DRIVERS = 8
"""How many coordinates a bend depends on nonlinearly."""
SHARP_STD = 0.6
"""A coordinate may be bent if the others fix it to this share of the prior's spread."""
MAX_LEFT = 0.85
"""A bend is kept if it leaves at most this share of the variance."""

KNOTS = np.array([-2.3, -1.6, -0.8, 0.0, 0.8, 1.6, 2.3])
MIN_SKEW = 0.35
"""A margin is reshaped if one of its quantiles at KNOTS is this far from the normal's."""


@dataclass(frozen=True)
class Bend:
    """The mean of one whitened coordinate, given those before it."""

    coordinate: int
    drivers: np.ndarray  # (d, n_drivers), picks columns
    left: np.ndarray  # (n_drivers, n_pairs), picks the first of each pair
    right: np.ndarray
    weights: np.ndarray  # (n_features,)
    offset: float
    plain: bool  # a parabola, with no terms for bounded priors

    def __call__(self, g: Array, xp: ModuleType = np) -> Array:
        features = _features(g, self.drivers, self.left, self.right, self.plain, xp)
        return xp.matmul(features, self.weights[:, None]) + np.float64(self.offset)


class Transport:
    """Between points g and their standardised form z, both of shape (n, d)."""

    def __init__(self, samples: np.ndarray, turned: bool = False) -> None:
        """If `turned`, the bends are parabolas along the samples' principal axes."""
        d = samples.shape[1]
        self._turn = _sheet_axes(samples) if turned else np.eye(d)
        samples = samples @ self._turn
        self._mean = samples.mean(axis=0)
        centred = samples - self._mean
        covariance = centred.T @ centred / len(samples)
        covariance += np.diag(1e-12 * np.diag(covariance) + 1e-24)
        order = _broadest_first(covariance)
        self._colouring = np.empty((d, d))
        self._colouring[:, order] = np.linalg.cholesky(covariance[np.ix_(order, order)]).T
        self._whitening = np.linalg.inv(self._colouring)
        white = centred @ self._whitening

        self._scales = np.ones(d)
        self._bends: list[Bend] = []
        for k in range(max(1, d - MAX_BENDS), d):
            if self._colouring[k, order[k]] > SHARP_STD:
                continue
            earlier = order[:k]
            influence = np.abs(self._whitening[earlier, k]) * np.sqrt(np.diag(covariance))[earlier]
            drivers = earlier[np.argsort(-influence)[:MAX_DRIVERS]]
            bend, variance = _fit_bend(samples, white[:, k], k, earlier, drivers, turned)
            if variance < MAX_LEFT:
                self._bends.append(bend)
                self._scales[k] = np.sqrt(variance)

    @cached_property
    def log_volume(self) -> float:
        """The log Jacobian of `restore`."""
        return float(np.linalg.slogdet(self._colouring)[1] + np.log(self._scales).sum())

    def standardise(self, g: np.ndarray) -> np.ndarray:
        g = g @ self._turn
        white = (g - self._mean) @ self._whitening
        for bend in self._bends:
            white[:, bend.coordinate] -= bend(g)[:, 0]
        return white / self._scales

    def restore(self, z: Array, xp: ModuleType = np) -> Array:
        g = xp.matmul(z, self._scales[:, None] * self._colouring) + self._mean
        for bend in self._bends:
            g = g + bend(g, xp) * self._colouring[bend.coordinate]
        return xp.matmul(g, self._turn.T)


def fit_transport(samples: np.ndarray) -> Transport:
    """Along the parameters' axes, which suits bounded priors, unless turning is tighter."""
    straight = Transport(samples)
    if samples.shape[1] < 2:
        return straight
    turned = Transport(samples, turned=True)
    return turned if turned.log_volume < straight.log_volume else straight


class Margins:
    """Piecewise linear maps that make skewed columns of z normal, as near a prior's bound."""

    def __init__(self, samples: np.ndarray) -> None:
        quantiles = np.quantile(samples, ndtr(KNOTS), axis=0).T
        far = 1e6
        self._scores = np.r_[KNOTS[0] - far, KNOTS, KNOTS[-1] + far]
        self._knots = {}
        for column, knots in enumerate(quantiles):
            slopes = np.diff(knots) / np.diff(KNOTS)
            if np.abs(knots - KNOTS).max() > MIN_SKEW and slopes.min() > 0:
                # Past the samples, a tail that is too wide costs less than one that is too narrow.
                below, above = 1.3 * far * slopes[[0, -1]]
                self._knots[column] = np.r_[knots[0] - below, knots, knots[-1] + above]

    def to_scores(self, z: np.ndarray) -> np.ndarray:
        scores = z.copy()
        for column, knots in self._knots.items():
            scores[:, column] = np.interp(z[:, column], knots, self._scores)
        return scores

    def from_scores(self, scores: np.ndarray) -> np.ndarray:
        z = scores.copy()
        for column, knots in self._knots.items():
            z[:, column] = np.interp(scores[:, column], self._scores, knots)
        return z

    def log_volume(self, scores: np.ndarray) -> np.ndarray:
        """The log Jacobian of `from_scores`, shape (n,)."""
        total = np.zeros(len(scores))
        for column, knots in self._knots.items():
            slopes = np.diff(knots) / np.diff(self._scores)
            total += np.log(slopes)[np.searchsorted(KNOTS, scores[:, column])]
        return total


def _sheet_axes(samples: np.ndarray) -> np.ndarray:
    """Principal axes, shape (d, d), with the thinnest tilted to be the axis of a parabola.

    Samples that lie more on one side of a bent sheet tilt its principal axes, and a parabola
    about those would leave the sheet further out. Gauss and Newton's steps undo that.
    """
    centred = samples - samples.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1]
    if (d := len(axes)) > MAX_DRIVERS + 1:
        return axes
    left, right = np.triu_indices(d - 1)
    for _ in range(3):
        height, across = centred @ axes[:, 0], centred @ axes[:, 1:]
        design = np.c_[across[:, left] * across[:, right], across, np.ones(len(across))]
        form = np.zeros((d - 1, d - 1))
        form[left, right] = np.linalg.lstsq(design, height)[0][: len(left)]
        tilts = height[:, None] * (across @ (form + form.T))
        # The ridge holds the directions in which the sheet is flat, where any tilt would do.
        ridge = np.c_[
            np.zeros((d - 1, design.shape[1])), 0.1 * np.linalg.norm(tilts) * np.eye(d - 1) / d
        ]
        both = np.vstack([np.c_[design, tilts], ridge])
        tilt = np.linalg.lstsq(both, np.r_[height, np.zeros(d - 1)])[0][design.shape[1] :]
        axes = np.linalg.qr(np.c_[axes[:, 0] - axes[:, 1:] @ tilt.clip(-0.5, 0.5), axes[:, 1:]])[0]
    return axes


def _broadest_first(covariance: np.ndarray) -> np.ndarray:
    """An order of the coordinates in which each is the best determined by those before it."""
    precision = np.linalg.inv(covariance)
    remaining, order = list(range(len(covariance))), []
    while remaining:
        order.append(remaining.pop(int(np.diag(precision)[remaining].argmax())))
        column = precision[order[-1]]
        precision = precision - np.outer(column, column) / column[order[-1]]
    return np.array(order[::-1])


def _features(
    g: Array, drivers: np.ndarray, left: np.ndarray, right: np.ndarray, plain: bool, xp: ModuleType
) -> Array:
    chosen = xp.matmul(g, drivers)
    if plain:
        return xp.concatenate([g, xp.matmul(chosen, left) * xp.matmul(chosen, right)], axis=1)
    # Close to the normal cdf, in which a parameter with a uniform prior is linear.
    bounded = xp.tanh(0.8 * chosen)
    pairs = xp.matmul(bounded, left) * xp.matmul(bounded, right)
    return xp.concatenate([g, chosen * chosen, bounded, bounded * bounded * bounded, pairs], axis=1)


def _fit_bend(
    g: np.ndarray,
    target: np.ndarray,
    coordinate: int,
    earlier: np.ndarray,
    drivers: np.ndarray,
    plain: bool,
) -> tuple[Bend, float]:
    """A least-squares bend, and the variance that it leaves on new points."""
    d = g.shape[1]
    left, right = (np.eye(len(drivers))[:, side] for side in np.triu_indices(len(drivers)))
    picks = np.eye(d)[:, drivers], left, right
    features = _features(g, *picks, plain, np)
    used = np.r_[earlier, d : features.shape[1]]
    mean, std = features[:, used].mean(axis=0), features[:, used].std(axis=0) + 1e-12
    design = (features[:, used] - mean) / std
    gram = design.T @ design + 1e-7 * len(g) * np.eye(len(used))
    fitted = np.linalg.solve(gram, design.T @ target)
    weights = np.zeros(features.shape[1])
    weights[used] = fitted / std
    # Generalised cross-validation; rejected moves repeat points, which add no information.
    freedom = max(1 - len(used) / len(np.unique(target)), 1e-6)
    variance = np.mean((target - design @ fitted) ** 2) / freedom**2
    return Bend(coordinate, *picks, weights, -mean @ weights[used], plain), max(variance, 1e-12)
