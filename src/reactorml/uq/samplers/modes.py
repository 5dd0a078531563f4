"""Searching the prior, far into its tails, for the posterior's modes.

The cost of a point g is (|g|^2 + |residuals(g)|^2) / 2, so each mode is a least-squares solution.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

from reactorml.uq.samplers.population import Residuals, misfits_at

MIN_STARTS, MAX_STARTS, POINTS_A_STEP = 16, 256, 1024
"""A step costs d + 1 points for each start, so there are fewer starts in more dimensions."""
WIDENINGS = (1.0, 2.0, 3.0, 2.0)
"""The starts take turns with these multiples of the prior's spread."""
FARTHEST = 7.0
MAX_STEPS = 60
BARRIER = 2.0
"""Points lie in separate modes if the log density between them falls by this much."""
NEGLIGIBLE = 1e-4
"""A mode is dropped if both its density and its evidence are below this share of the best."""
MAX_MODES = 64
NEIGHBOURS = 8
_WAY = np.linspace(0, 1, 14)


@dataclass(frozen=True)
class Mode:
    """A local maximum, and Laplace's approximation around it.

    Attributes
    ----------
    g : shape (d,).
    whitening : shape (d, d). `(points - g) @ whitening` is about standard normal near the mode.
    log_evidence : of the likelihood's integral over the prior, near the mode.
    """

    g: np.ndarray
    whitening: np.ndarray
    log_evidence: float

    def is_among(self, points: np.ndarray, residuals: Residuals) -> bool:
        """Whether one of `points`, shape (n, d), is reached from here without a barrier."""
        distances = np.sum(((points - self.g) @ self.whitening) ** 2, axis=1)
        ends = points[np.argsort(distances)[:NEIGHBOURS]]
        way = self.g + _WAY[:, None, None] * (ends - self.g)
        costs = costs_at(residuals, way.reshape(-1, len(self.g))).reshape(len(_WAY), -1)
        highest_end = costs[[0, -1]].max(axis=0)
        return bool(np.any(np.isfinite(highest_end) & (costs.max(axis=0) <= highest_end + BARRIER)))


def costs_at(residuals: Residuals, g: np.ndarray) -> np.ndarray:
    """The negative log density, shape (n,), which is infinite where the model fails."""
    return misfits_at(residuals, g) + np.sum(g * g, axis=1) / 2


def find_modes(residuals: Residuals, d: int, rng: np.random.Generator) -> list[Mode]:
    """The separate modes that matter, the highest first."""
    count = int(np.clip(POINTS_A_STEP // (d + 1), MIN_STARTS, MAX_STARTS))
    scores = ndtri(qmc.LatinHypercube(d, rng=rng).random(count))
    starts = np.clip(scores * np.resize(WIDENINGS, count)[:, None], -FARTHEST, FARTHEST)
    with np.errstate(all="ignore"):
        g, cost, curvature = _descend(residuals, starts)
    if not len(g):
        return []
    values, vectors = np.linalg.eigh(curvature)
    values = np.maximum(values, 1.0)  # the prior's share, which rounding may have lost
    log_evidence = -cost - np.log(values).sum(axis=1) / 2
    merit = np.maximum(log_evidence - log_evidence.max(), cost.min() - cost)
    modes: list[Mode] = []
    for k in np.argsort(cost, kind="stable"):
        if merit[k] < np.log(NEGLIGIBLE) or len(modes) == MAX_MODES:
            continue
        mode = Mode(g[k], vectors[k] * np.sqrt(values[k]), float(log_evidence[k]))
        if any(np.sum(((mode.g - other.g) @ other.whitening) ** 2) < 0.1 for other in modes):
            continue
        if not modes or not mode.is_among(np.array([other.g for other in modes]), residuals):
            modes.append(mode)
    return modes


def overlooked(modes: list[Mode], residuals: Residuals, log_total: float, count: int) -> bool:
    """Whether `count` weighted samples of the prior hold too few points of a mode that matters.

    `log_total` is the log of the sum of their likelihoods.
    """
    if not modes:
        return False
    # What one more sample would weigh at each mode, beside all the others together.
    single = -misfits_at(residuals, np.array([mode.g for mode in modes])) - log_total
    share = np.array([mode.log_evidence for mode in modes]) - log_total + np.log(count)
    # Around a lone mode, the samples' effective size is check enough unless they missed it.
    most = 0.01 if len(modes) > 1 else 100.0
    return bool(np.any((single > np.log(most)) & (share > np.log(1e-3))))


def _descend(residuals: Residuals, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Levenberg and Marquardt's method from all starts at once, so that the model gets batches.

    Returns the ends, their costs and the cost's curvatures there. Differences start wide and
    shrink with the steps, which lets them see a slope in a model made of steps.
    """
    cost = costs_at(residuals, starts)
    g, cost = starts[np.isfinite(cost)], cost[np.isfinite(cost)]
    n, d = g.shape
    curvature, reach, damping = np.empty((n, d, d)), np.full(n, 0.1), np.zeros(n)
    active = np.arange(n)
    for _ in range(MAX_STEPS):
        if not len(active):
            break
        here, width = g[active], reach[active, None, None]
        probes = here[:, None] + width * np.vstack([np.zeros(d), np.eye(d)])
        values = residuals(probes.reshape(-1, d)).reshape(len(here), d + 1, -1)
        slopes = np.nan_to_num((values[:, 1:] - values[:, :1]) / width, posinf=0, neginf=0)
        slopes = slopes.clip(-1e7, 1e7)
        curvature[active] = slopes @ slopes.mT + np.eye(d)
        gradient = np.matvec(slopes, values[:, 0]) + here
        ridge = damping[active, None, None] * np.eye(d) + 1e-13 * curvature[active] * np.eye(d)
        damped = curvature[active] + ridge
        step = -np.linalg.solve(damped, gradient[..., None])[..., 0]
        length = np.linalg.norm(step, axis=1)
        step *= np.minimum(1, 2 / length)[:, None]
        promised = -np.sum(gradient * step, axis=1)
        # A straight step leaves a curved valley, so a second one takes it back to the floor.
        foreseen = values[:, 0] + np.vecmat(step, slopes)
        surprise = np.nan_to_num(residuals(here + step) - foreseen, posinf=0, neginf=0)
        back = -np.linalg.solve(damped, np.matvec(slopes, surprise)[..., None])[..., 0]
        step += np.where(np.linalg.norm(back, axis=1) < length / 2, back.T, 0).T
        tried = costs_at(residuals, here + step)
        better = tried < cost[active]
        g[active[better]] += step[better]
        cost[active[better]] = tried[better]

        settled = ~(promised > 1e-4) & (reach[active] <= 0.01)
        # Enough damping to halve a refused step.
        stronger = 4 * damping[active] + np.nan_to_num(promised / np.sum(step * step, axis=1))
        damping[active] = np.where(better, damping[active] / 10, stronger)
        shorter = np.where(better, np.minimum(length / 20, 0.1), reach[active] / 5)
        reach[active] = np.maximum(shorter, 1e-6)
        active = active[~settled]
    return g, cost, curvature
