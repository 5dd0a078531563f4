"""Naming what is wrong with one wire, by the likelihood of each explanation."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from reactorml.flux.check.gross import gross_points
from reactorml.flux.check.settings import CheckSettings
from reactorml.flux.check.spread import Expectation, root
from reactorml.flux.check.wire import MAD_TO_STD, Wire
from reactorml.flux.scans.grid import bracket
from reactorml.flux.scans.medians import median
from reactorml.stored import Fitted

DISPLACED, REVERSED, UNKNOWN = "displaced", "reversed", "unknown shape"
SPIKES, DROPOUTS, MISSING, SUSPECT = "spikes", "dropouts", "missing stretch", "suspect cluster"
WRONG_LEVEL = "wrong level"
SHAPE_FAULTS = frozenset({DISPLACED, REVERSED, UNKNOWN})

MAX_SHIFT = 0.2
SHIFTS = np.linspace(-MAX_SHIFT, MAX_SHIFT, 41)
MIN_POINTS = 5
MAX_BAD_SHARE = 0.15
DROPOUT_SHARE = 0.3
TAIL_CAP = 1.5
WORTH_A_SEARCH = 5.0


class Limits(Fitted):
    """Thresholds. The defaults suit normal errors; a history with heavier tails raises them.

    Attributes
    ----------
    point : a point's error given all the others, in standard deviations.
    gain : twice the log-likelihood that a shift or a reversal must gain.
    misfit : see `Fit.misfit`.
    """

    point: float = 4.3
    gain: float = 12.0
    misfit: float = 3.0

    @classmethod
    def learn(cls, diagnoses: list[Diagnosis]) -> Self:
        """Extrapolate from the bulk of a history, which the faults in it hardly move."""
        floor = cls()
        found = np.array([(d.worst_point, d.gain, d.misfit) for d in diagnoses])
        middle, high = np.maximum(np.quantile(found, [0.5, 0.8], axis=0), 1e-6)
        point, _, misfit = middle * np.minimum(high / middle, 2) ** 3.6
        bulk = np.array([point, 6 * high[1], misfit])
        # Real tails are heavier still. The cap keeps a history's own faults from setting them.
        point, gain, misfit = np.clip(np.quantile(found, 0.995, axis=0), bulk, TAIL_CAP * bulk)
        return cls(
            point=max(floor.point, min(point, bulk[0] ** 2 / floor.point)),
            gain=max(floor.gain, gain),
            misfit=max(floor.misfit, misfit),
        )


class Fit:
    """A wire's points as a free multiple of one expected shape, plus its modes and noise.

    Attributes
    ----------
    z : ndarray, shape (m,), where each point is taken to have been.
    shape, modes, noise : the expectation there.
    used : ndarray of bool, shape (m,)
    scale : the wire's unit. `values` and `error` are divided by it.
    coefficients, covariance : the posterior of the modes.
    """

    def __init__(
        self, wire: Wire, expectation: Expectation, cluster: int, z: np.ndarray, used: np.ndarray
    ) -> None:
        self.z, self.cluster, self.inside = z, cluster, _on_grid(wire.grid, z)
        self.used = used = used & self.inside
        self.shape, self.modes, self.noise = at_heights(wire.grid, expectation, cluster, z)
        unit = wire.values[used].sum() / self.shape[used].sum()
        values = np.where(np.isfinite(wire.values), wire.values / unit, 0.0)
        if wire.noise is not None:
            stated = np.nansum((wire.noise[used] / unit) ** 2) / np.sum(self.noise[used])
            self.noise = self.noise * max(stated, 1.0)
        self.weights = used / self.noise
        self._weighted = self.modes * self.weights[:, None]
        self.covariance = np.linalg.inv(np.eye(self.modes.shape[1]) + self.modes.T @ self._weighted)
        along = self.solve(self.shape)
        factor = float(np.clip(along @ values / (along @ self.shape), 0.5, 2.0))
        self.scale, self.values = unit * factor, values / factor
        self.error = self.values - self.shape
        self.coefficients = self.covariance @ (self.error @ self._weighted)
        self.distance = float(self.error @ self.solve(self.error))

    def solve(self, vector: np.ndarray) -> np.ndarray:
        """The inverse covariance of the used points times a vector, by Woodbury's identity."""
        return self.weights * vector - self._weighted @ (
            self.covariance @ (vector @ self._weighted)
        )

    @cached_property
    def misfit(self) -> float:
        """The squared distance, as a multiple of what a few smooth modes usually add to it."""
        n_modes, count = len(self.coefficients), self.used.sum()
        smooth = self.coefficients @ self.coefficients
        return float(max(smooth / (n_modes + 6), self.distance / count))

    def surprises(self) -> np.ndarray:
        """Each point's error given all other used points, in standard deviations; shape (m,)."""
        leverage = np.sum(self.modes @ self.covariance * self.modes, axis=1)
        variance = self.noise + np.where(self.used, -leverage, leverage)
        surprise = np.abs(self.error - self.modes @ self.coefficients) / np.sqrt(variance)
        return surprise / max(MAD_TO_STD * median(surprise[self.used]) / 1.15, 1.0)

    def shift_test(self) -> tuple[float, float]:
        """The gain of a small further shift, and that shift's standard deviation."""
        slope = np.gradient(self.shape, self.z)
        along, sloped = self.solve(self.shape), self.solve(slope)
        information = slope @ sloped - (slope @ along) ** 2 / (self.shape @ along) + 1e-30
        return (self.error @ sloped) ** 2 / information, information**-0.5


@dataclass(frozen=True)
class Diagnosis:
    """A wire's faults, the fit that explains it best, and the statistics behind the verdict.

    `marks`, shape (m,), names the fault at each point of the wire that has one, and is else "".
    """

    faults: list[str]
    shift: float
    fit: Fit
    worst_point: float
    gain: float
    misfit: float
    marks: np.ndarray

    def beyond_doubt(self, limits: Limits) -> bool:
        """Whether the evidence for a fault of the shape is several times the threshold."""
        if UNKNOWN in self.faults:
            return self.misfit > 5 * limits.misfit
        return self.gain > 2 * limits.gain


def diagnose(
    wire: Wire, expectation: Expectation, limits: Limits, settings: CheckSettings
) -> Diagnosis:
    """Find the wire's position and cluster from its plausible points, and then judge each point."""
    height = np.ptp(wire.grid)
    clusters = range(len(expectation.shapes))
    fits = [Fit(wire, expectation, cluster, wire.z, wire.plausible) for cluster in clusters]
    fit = plain = min(fits, key=lambda f: f.distance - 2 * np.log(wire.probability[f.cluster]))
    faults, shift, gain = [], 0.0, plain.shift_test()[0] / max(plain.misfit, 1)
    tolerated = False
    if gain > WORTH_A_SEARCH or plain.misfit > Limits().misfit / 2:
        moves = [move for other in fits for move in _moves(wire, expectation, other)]
        gains = [_gain(plain, moved) for *_, moved in moves]
        name, size, moved = moves[np.argmax(gains)]
        gain = max(gains)
        least = max(settings.min_shift, 1 / len(wire.grid)) * height
        large = name == REVERSED or abs(size) >= least
        if large and gain > limits.gain and moved.misfit < 2 * limits.misfit:
            faults, shift, fit = [name], size, moved
        elif not large and gain > Limits().gain:
            # A shift too small to report must not come back as spikes or as an unknown shape.
            fit, tolerated = moved, True

    fit, bad, worst = _without_bad_points(wire, expectation, fit, limits.point)
    misfit = fit.misfit
    if tolerated:
        fit = Fit(wire, expectation, fit.cluster, wire.z, np.isfinite(wire.values) & ~bad)
    if misfit > limits.misfit * (2 if faults else 1) or bad.mean() > 2 * MAX_BAD_SHARE:
        faults, shift, fit = [UNKNOWN], 0.0, plain
        bad = np.isfinite(wire.values) & ~wire.plausible & (plain.values < 0.05 * plain.shape)
        bad |= gross_points(wire, plain.shape)
    else:
        bad &= np.abs(fit.error - fit.modes @ fit.coefficients) >= settings.min_spike * fit.shape
    marks = _mark_points(wire, fit, bad, settings)
    faults += [name for name in (SPIKES, DROPOUTS, MISSING) if name in marks]
    return Diagnosis(faults, shift, fit, worst, gain, misfit, marks)


def _mark_points(wire: Wire, fit: Fit, bad: np.ndarray, settings: CheckSettings) -> np.ndarray:
    """The fault at each point: a spike or a dropout where it is `bad`, and long gaps."""
    dead = fit.values < DROPOUT_SHARE * fit.shape
    gaps = _long_gaps(wire, settings.min_gap * np.ptp(wire.grid))
    return np.select([bad & dead, bad, gaps], [DROPOUTS, SPIKES, MISSING], "")


def at_heights(
    grid: np.ndarray, expectation: Expectation, cluster: int, z: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A cluster's shape (m,), modes (m, n_modes) and noise variance (m,) at z."""
    table = np.column_stack([expectation.shapes[cluster], expectation.noise, expectation.modes])
    if not np.array_equal(grid, z):
        below, share = bracket(grid, z)
        table = table[below] + share[:, None] * (table[below + 1] - table[below])
    scale = root(table[:, 0])
    return table[:, 0], table[:, 2:] * scale[:, None], table[:, 1] * scale**2


def _on_grid(grid: np.ndarray, z: np.ndarray) -> np.ndarray:
    slack = 0.25 * (grid[-1] - grid[0]) / len(grid)
    return (z >= grid[0] - slack) & (z <= grid[-1] + slack)


def _gain(plain: Fit, moved: Fit) -> float:
    """A likelihood ratio with the errors' size left free, so that heavy tails do not inflate it."""
    before, after = (fit.distance / fit.used.sum() + 0.05 for fit in (plain, moved))
    return float(moved.used.sum() * np.log(before / after))


def _moves(wire: Wire, expectation: Expectation, fit: Fit) -> list[tuple[str, float, Fit]]:
    """The wire upside down, and at its best shift."""
    grid, shape = wire.grid, expectation.shapes[fit.cluster]
    modes = fit.modes
    products = (modes[:, :, None] * modes[:, None]).reshape(len(modes), -1)

    def best(shifts: np.ndarray, same_points: bool) -> float:
        # A point shifted off the grid has nothing to be compared with.
        z = wire.z - shifts[:, None]
        inside = _on_grid(grid, z)
        weights = fit.weights * (inside & inside.all(axis=0) if same_points else inside)
        pair = np.stack([np.broadcast_to(fit.values, z.shape), np.interp(z, grid, shape)], axis=1)
        weighted = pair * weights[:, None]
        normal = (weights @ products).reshape(len(z), modes.shape[1], -1) + np.eye(modes.shape[1])
        loads = weighted @ modes
        inner = weighted @ pair.transpose(0, 2, 1)
        inner -= loads @ np.linalg.solve(normal, loads.transpose(0, 2, 1))
        distance = inner[:, 0, 0] - inner[:, 0, 1] ** 2 / (inner[:, 1, 1] + 1e-30)
        count = np.count_nonzero(weights, axis=1)
        enough = count >= max(fit.used.sum() / 2, 2)
        return float(shifts[np.argmin(np.where(enough, distance / np.maximum(count, 1), np.inf))])

    coarse = SHIFTS * np.ptp(grid)
    fine = np.linspace(-1, 1, 21) * (coarse[1] - coarse[0])
    shift = best(best(coarse, same_points=False) + fine, same_points=True)
    places = (DISPLACED, shift, wire.z - shift), (REVERSED, 0.0, grid[0] + grid[-1] - wire.z)
    return [
        (name, size, Fit(wire, expectation, fit.cluster, z, wire.plausible))
        for name, size, z in places
    ]


def _without_bad_points(
    wire: Wire, expectation: Expectation, fit: Fit, limit: float
) -> tuple[Fit, np.ndarray, float]:
    """The fit to the sound points, the bad ones, and the largest surprise."""
    measured = np.isfinite(wire.values) & fit.inside
    surprise = fit.surprises() * measured
    worst = float(surprise.max())
    # A point left out as implausible comes back if the expectation explains it.
    used = fit.used | (measured & (surprise <= limit))
    if not np.array_equal(used, fit.used):
        fit = Fit(wire, expectation, fit.cluster, fit.z, used)
        surprise = fit.surprises()
    for _ in range(int(MAX_BAD_SHARE * measured.sum())):
        if np.max(surprise * used) <= limit:
            break
        used = used & (np.arange(len(used)) != np.argmax(surprise * used))
        fit = Fit(wire, expectation, fit.cluster, fit.z, used)
        surprise = fit.surprises()
    return fit, measured & ~used, worst


def _long_gaps(wire: Wire, least: float) -> np.ndarray:
    """The points in runs of three or more missing ones, over a height of at least `least`."""
    missing, gaps = np.isnan(wire.values), np.zeros(len(wire.z), dtype=bool)
    if not np.any(missing[:-2] & missing[1:-1] & missing[2:]):
        return gaps
    edges = np.flatnonzero(np.diff(missing, prepend=False, append=False))
    for first, end in edges.reshape(-1, 2):
        count = end - first
        height = (wire.z[end - 1] - wire.z[first]) * count / max(count - 1, 1)
        gaps[first:end] = count >= 3 and height >= least
    return gaps
