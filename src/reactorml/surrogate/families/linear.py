"""A linear or quadratic response surface: ridge regression, tuned by leave-one-out error."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from reactorml.surrogate.families.part import Member
from reactorml.surrogate.families.problem import Problem, Trained

PENALTIES = np.logspace(-10, 2, 25)  # per row, on columns of unit variance
MAX_TERMS = 600
MAX_DESIGN_CELLS = 20_000_000


class Linear(Member):
    """`intercept + v @ slopes + v @ curvature @ v`, where v is the inputs minus `centre`."""

    family: Literal["linear"] = "linear"
    centre: np.ndarray
    intercept: float
    slopes: np.ndarray
    curvature: np.ndarray | None = None

    def __call__(self, u: Any, xp: Any = np) -> Any:
        """Predict (n_rows,) from the inputs `u`, (n_rows, n_inputs)."""
        v = u - self.centre
        value = xp.dot(v, self.slopes) + self.intercept
        if self.curvature is None:
            return value
        return value + xp.sum(xp.dot(v, self.curvature) * v, axis=1)


def fit_surface(problem: Problem) -> Trained:
    return problem.fitted_by(fit_linear)


@dataclass(frozen=True)
class RidgeFit:
    """Coefficients in the columns' own units, and each row's error when it is left out."""

    intercept: float
    slopes: np.ndarray
    penalty: float
    errors: np.ndarray


class Ridge:
    """A design (n_rows, n_terms), decomposed once for any target and penalty.

    Columns are standardised, then multiplied by `emphasis`: less of it means more penalty.
    """

    def __init__(self, design: np.ndarray, emphasis: np.ndarray | float = 1.0) -> None:
        self.centre = design.mean(axis=0)
        self.gain = emphasis / np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), np.inf)
        scaled = (design - self.centre) * self.gain
        variances, self.axes = np.linalg.eigh(scaled.T @ scaled)
        self.variances = np.maximum(variances, 0)
        self.scores = scaled @ self.axes

    def fit(self, target: np.ndarray, penalties: np.ndarray = PENALTIES) -> RidgeFit:
        """Fit with that one of `penalties` which has the least leave-one-out squared error."""
        n_rows, mean = len(target), target.mean()
        inverse = 1 / (self.variances[:, None] + n_rows * penalties)
        weights = inverse * (self.scores.T @ (target - mean))[:, None]
        leverage = 1 / n_rows + self.scores**2 @ inverse
        errors = (target[:, None] - mean - self.scores @ weights) / np.maximum(1 - leverage, 1e-12)
        best = np.argmin((errors**2).sum(axis=0))
        slopes = self.gain * (self.axes @ weights[:, best])
        intercept = float(mean - self.centre @ slopes)
        return RidgeFit(intercept, slopes, float(penalties[best]), errors[:, best].copy())


def clearly_lower(losses: np.ndarray, others: np.ndarray) -> bool:
    """Whether held-out `losses` beat `others` on the same rows by over one standard error."""
    gain = others - losses
    return bool(gain.mean() > gain.std() / np.sqrt(len(gain)))


def fit_linear(u: np.ndarray, t: np.ndarray) -> Linear:
    """Fit `t` (n_rows,) on `u` (n_rows, n_inputs), adding squares and products if they validate."""
    return fit_linear_with_errors(u, t)[0]


def fit_linear_with_errors(u: np.ndarray, t: np.ndarray) -> tuple[Linear, np.ndarray]:
    """`fit_linear`, and its leave-one-out errors (n_rows,)."""
    n_rows, n_inputs = u.shape
    centre = u.mean(axis=0)
    v = u - centre
    best, curvature = Ridge(v).fit(t), None
    for first, second in (np.diag_indices(n_inputs), np.triu_indices(n_inputs)):
        n_terms = n_inputs + len(first)
        if n_terms > min(MAX_TERMS, n_rows / 1.5, MAX_DESIGN_CELLS / n_rows):
            break
        fit = Ridge(np.hstack([v, v[:, first] * v[:, second]])).fit(t)
        if clearly_lower(fit.errors**2, best.errors**2):
            best, curvature = fit, np.zeros((n_inputs, n_inputs))
            curvature[first, second] = fit.slopes[n_inputs:]
    slopes = best.slopes[:n_inputs]
    model = Linear(centre=centre, intercept=best.intercept, slopes=slopes, curvature=curvature)
    return model, best.errors
