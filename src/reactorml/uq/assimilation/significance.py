"""What the measurements did to the parameters, beyond the error of sampling and the surrogate's."""

import numpy as np
import pandas as pd
from scipy.special import ndtri
from scipy.stats import qmc

from reactorml.uq.assimilation.likelihood import Problem
from reactorml.uq.model.effects import find_effects

INFORMED_STD_RATIO = 0.9
INFORMED_SHIFT = 0.5
STANDARD_ERRORS = 4.0
REFERENCE_SAMPLES = 2**13


def acting(problem: Problem, prior_x: np.ndarray) -> np.ndarray:
    """Which parameters have a real effect on a measured output, or a prior link to one that has."""
    measured = problem.experiments.is_measured.any(axis=0)
    real = find_effects(problem.model, prior_x).real[:, measured].any(axis=1)
    direct = real[[problem.model.inputs.index(name) for name in problem.parameters]]
    return (problem.priors.correlation[np.ix_(problem.free, problem.free)] != 0) @ direct


def informed(
    problem: Problem,
    summary: pd.DataFrame,
    values: np.ndarray,
    weights: np.ndarray,
    effective: float,
) -> pd.DataFrame:
    """Each parameter's `std_ratio` and `shift`, and whether they are both large and beyond chance.

    Chance is judged on normal scores, since a heavy tail makes the moments themselves too noisy.
    """
    rows = summary[: len(problem.parameters)]
    ratio = rows["std"] / rows["prior_std"]
    shift = (rows["mean"] - rows["prior_mean"]) / rows["prior_std"]
    unit = qmc.Sobol(len(problem.priors.names), rng=0).random(REFERENCE_SAMPLES)
    reference = np.sort(problem.priors.from_unit(unit)[:, problem.free], axis=0)
    changes = []
    for prior, own in zip(reference.T, values.T, strict=True):
        before, after = _scores(prior, prior), _scores(prior, own)
        mean = weights @ after
        std = np.sqrt(weights @ (after - mean) ** 2)
        changes.append(max(abs(mean - before.mean()), np.sqrt(2) * (before.std() - std)))
    large = (ratio < INFORMED_STD_RATIO) | (shift.abs() > INFORMED_SHIFT)
    real = np.array(changes) > STANDARD_ERRORS / np.sqrt(effective)
    return rows[["name"]].assign(std_ratio=ratio, shift=shift, informed=large & real)


def correlations(values: np.ndarray, weights: np.ndarray, effective: float) -> np.ndarray:
    """Of the columns of `values`, with 0 for those within their own sampling error."""
    centred = values - weights @ values
    scores = centred / np.sqrt(np.maximum(weights @ centred**2, 1e-300))
    found = (weights * scores.T) @ scores
    # Under independence the error is 1; heavy tails that happen to meet make it more.
    error = np.sqrt(np.maximum((weights * scores.T**2) @ scores**2 - found**2, 1) / effective)
    found[np.abs(found) <= STANDARD_ERRORS * error] = 0
    np.fill_diagonal(found, 1)
    return found


def _scores(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    ranks = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    return ndtri((ranks / 2 + 0.5) / (len(ordered) + 1))
