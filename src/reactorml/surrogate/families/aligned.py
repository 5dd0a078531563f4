"""Modes on an axis that is stretched, run by run, to bring an onset or a peak to one place.

A feature that moves with the inputs needs many plain modes, and only a few once it is aligned.
"""

import numpy as np

from reactorml.surrogate.families.gp import solve
from reactorml.surrogate.families.kernel import tune
from reactorml.surrogate.families.modes import Curves, modes_part, stretched
from reactorml.surrogate.families.problem import Problem, Trained
from reactorml.surrogate.scaling.limits import Limits

LANDMARKS = (0.02, 0.5)
"""Shares of a curve's whole rise and fall: its onset, and its middle, where a front or peak is."""
MARGIN = 0.01
JUDGED_MODES = 3


def fit_aligned(problem: Problem) -> Trained:
    curves = Curves.of(problem)
    knots = curves.knots
    plain, margin = curves.at(knots), MARGIN * np.ptp(knots)
    inside = Limits(low=knots[0] + margin, high=knots[-1] - margin)

    def aligned_at(share: float) -> tuple[np.ndarray, float, np.ndarray]:
        places = inside(landmarks(knots, plain, share))
        anchor = float(np.median(places))
        return places, anchor, curves.at(stretched(knots, anchor, places[:, None], knots))

    def beyond_few_modes(table: np.ndarray) -> float:
        strengths = np.linalg.svd(table - table.mean(axis=0), compute_uv=False)
        return float(np.sum(strengths[JUDGED_MODES:] ** 2))

    places, anchor, table = min(map(aligned_at, LANDMARKS), key=lambda a: beyond_few_modes(a[2]))
    landmark = solve(tune(curves.cases, places), curves.cases, places)
    landmark = landmark.model_copy(update={"limits": inside})
    return Trained(modes_part(problem, curves.cases, knots, table, landmark, anchor))


def landmarks(knots: np.ndarray, table: np.ndarray, share: float) -> np.ndarray:
    """Where each curve of `table` (n_runs, n_knots) has made `share` of its rise and fall."""
    travelled = np.cumsum(np.abs(np.diff(table, axis=1, prepend=table[:, :1])), axis=1)
    return np.array([np.interp(share * own[-1], own, knots) for own in travelled])
