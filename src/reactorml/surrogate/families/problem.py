"""What competes for an output, and the folds that it is judged on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reactorml.surrogate.families.warp import Warp
from reactorml.surrogate.model import Member, Part

Fit = Callable[[np.ndarray, np.ndarray], Part]
"""Trains on x, shape (n_rows, n_inputs), and y, shape (n_rows,)."""


@dataclass(frozen=True)
class Candidate:
    """One family's model of one output.

    Attributes
    ----------
    part : trained on all the rows.
    out_of_fold : ndarray, shape (n_rows,), each row predicted without its fold.
    refit : trains again, with the same choices, on these rows and more.
    fit_afresh : trains on other rows, without what was learned from these.
    """

    name: str
    part: Part
    out_of_fold: np.ndarray
    refit: Fit
    fit_afresh: Fit


def assign_folds(x: np.ndarray, count: int, seed: int) -> np.ndarray:
    """A fold number for each row. Repeats of one input stay together."""
    group = np.unique(x, axis=0, return_inverse=True)[1].ravel()
    return np.random.default_rng(seed).permutation(group.max() + 1)[group] % count


def cross_validate(
    name: str, fit: Fit, x: np.ndarray, y: np.ndarray, fold: np.ndarray
) -> Candidate:
    """The candidate of a model that is simply trained again for each fold."""
    out_of_fold = np.empty(len(y))
    for held in (fold == number for number in np.unique(fold)):
        out_of_fold[held] = fit(x[~held], y[~held])(x[held])
    return Candidate(name, fit(x, y), out_of_fold, fit, fit)


def fit_between(
    fit: Callable[[np.ndarray, np.ndarray], Member],
    input_warp: Warp,
    output_warp: Warp,
    x: np.ndarray,
    y: np.ndarray,
) -> Part:
    """Train a member on warped data."""
    member = fit(input_warp(x), output_warp(y))
    return Part(input_warp=input_warp, output_warp=output_warp, member=member)


def evenly(count: int, most: int) -> np.ndarray:
    """At most `most` row numbers, spread over `count` rows."""
    return np.linspace(0, count - 1, min(count, most)).astype(int)
