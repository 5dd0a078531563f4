"""Finding the jumps and kinks between a code's regimes, and a response surface within each.

Codes switch correlations at thresholds. Smooth models blur such a jump, and plain trees spend
their rows on the slopes to either side of it.
"""

import numpy as np

from reactorml.surrogate.linear import Linear
from reactorml.surrogate.linear_fit import clearly_lower, fit_linear_with_errors
from reactorml.surrogate.trees import Regimes

MAX_LEVELS = 3
MAX_ROWS = 4_000
REMAINING_ERROR = 0.7  # the most squared error that a worthwhile cut leaves


def fit_regimes(u: np.ndarray, t: np.ndarray) -> Regimes | Linear:
    """Cut `u` (n_rows, n_inputs) along its axes while leave-one-out errors of `t` fall by much."""
    rows = np.random.default_rng(0).permutation(len(t))[:MAX_ROWS]
    return _divide(u[rows], t[rows], *fit_linear_with_errors(u[rows], t[rows]), MAX_LEVELS)


def _divide(
    u: np.ndarray, t: np.ndarray, whole: Linear, errors: np.ndarray, levels: int
) -> Regimes | Linear:
    fewest = 2 * u.shape[1] + 6
    if not levels or len(t) < 2 * fewest or np.mean(errors**2) < 1e-14 * t.var():
        return whole
    feature, threshold = _best_step(u, t, fewest)
    above = u[:, feature] > threshold
    if min(above.sum(), (~above).sum()) < fewest:
        return whole
    sides = [
        (u[rows], t[rows], *fit_linear_with_errors(u[rows], t[rows])) for rows in (~above, above)
    ]
    divided = np.empty(len(t))
    divided[~above], divided[above] = sides[0][3], sides[1][3]
    if not clearly_lower(divided**2, REMAINING_ERROR * errors**2):
        return whole
    low, high = (_divide(*side, levels - 1) for side in sides)
    return Regimes(feature=feature, threshold=threshold, below=low, above=high)


def _best_step(u: np.ndarray, t: np.ndarray, fewest: int) -> tuple[int, float]:
    """The input and threshold at which a step, fitted with a plane, removes most squared error."""
    n_rows = len(t)
    basis = np.linalg.qr(np.column_stack([np.ones(n_rows), u]))[0]
    residual = t - basis @ (basis.T @ t)
    count = np.arange(1, n_rows)
    allowed = np.minimum(count, n_rows - count) >= fewest
    best = (0.0, 0, np.inf)
    for feature, values in enumerate(u.T):
        order = np.argsort(values)
        ordered = values[order]
        # The squared length of the part of each step that the plane cannot imitate.
        novelty = count - (np.cumsum(basis[order], axis=0)[:-1] ** 2).sum(axis=1)
        gain = np.cumsum(residual[order])[:-1] ** 2 / np.maximum(novelty, 1e-6)
        gain *= allowed & (np.diff(ordered) > 0)
        if gain[place := gain.argmax()] > best[0]:
            best = (gain[place], feature, float(ordered[place : place + 2].mean()))
    return best[1:]
