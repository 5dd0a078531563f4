"""A model's outputs at sampled inputs, with all that is known of their error."""

from typing import NamedTuple

import numpy as np

from reactorml.uq.model.discrepancy import Discrepancy
from reactorml.uq.model.forward import ForwardModel, possible_range


class Outcomes(NamedTuple):
    """Arrays of shape (n, n_outputs), with NaN in a run that failed.

    Attributes
    ----------
    means : the model's own prediction.
    centres, stds : of the truth, which allow for the surrogate's error and any discrepancy.
    inside : shape (n,), whether the run finished inside the model's domain.
    bounds : shape (2, n_outputs), the lowest and the highest possible values.
    """

    means: np.ndarray
    centres: np.ndarray
    stds: np.ndarray
    inside: np.ndarray
    bounds: np.ndarray

    @property
    def solved(self) -> np.ndarray:
        return np.isfinite(self.means).all(axis=1)

    def at(self, scores: np.ndarray) -> np.ndarray:
        """The outputs if their errors are so many standard deviations, as far as that can be."""
        return (self.centres + self.stds * scores).clip(*self.bounds)

    def rows(self, chosen: np.ndarray) -> Outcomes:
        return Outcomes(*(part[chosen] for part in self[:-1]), self.bounds)  # type: ignore[call-arg]


def run_cases(model: ForwardModel, x: np.ndarray, discrepancy: Discrepancy | None) -> Outcomes:
    """The outcomes of the inputs x, shape (n, n_inputs)."""
    means = model.means(x)
    solved = np.isfinite(means).all(axis=1)
    means = np.where(solved[:, None], means, np.nan)
    centres, stds, inside = means.copy(), np.zeros_like(means), np.zeros(len(x), dtype=bool)
    if solved.any():
        x, finished = x[solved], means[solved]
        stds[solved], inside[solved] = model.stds(x, finished), model.in_domain(x, finished)
        if discrepancy:
            shift, spread = discrepancy(model, x, finished)
            centres[solved] += shift
            stds[solved] = np.hypot(stds[solved], spread)
    return Outcomes(means, centres, stds, inside, possible_range(model))
