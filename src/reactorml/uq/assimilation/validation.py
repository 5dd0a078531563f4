"""Each measurement predicted without itself, or without its experiment."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize.elementwise import find_root
from scipy.special import ndtr, softmax

from reactorml.uq.assimilation.errors import Block, Errors, as_residual, log_mean_exp
from reactorml.uq.assimilation.experiments import Experiments
from reactorml.uq.assimilation.likelihood import Likelihood
from reactorml.uq.model.forward import possible_range
from reactorml.uq.samplers.population import tempered_population
from reactorml.uq.samplers.weighted import effective_size, resample

DRAWS = 2000
MAX_GROUPS, MAX_REFITS, PARTS_OF_A_CURVE = 100, 8, 5
MIN_EFFECTIVE = 500
MIN_KEPT_SHARE = 0.4
"""Reweighting the posterior is trusted while this share of its draws stays effective."""
TAIL = 0.025


class Draws(NamedTuple):
    """Predictions less measurements, shape (n, m), with their `Errors.support`."""

    r: np.ndarray
    support: np.ndarray


class _Conditional:
    """Some of a block's measurements given its others, at each size of discrepancy."""

    def __init__(self, block: Block, left_out: np.ndarray) -> None:
        self.block, rows = block, np.flatnonzero(np.isin(block.index, left_out))
        self.index = block.index[rows]
        # The precision matrix's columns for those left out, shape (n_sizes, m_b, n_left_out).
        columns = block.basis @ (block.precisions.T[:, :, None] * block.basis[rows].T)
        self._precision = columns[:, rows]
        self.covariance = np.linalg.inv(self._precision)
        self._gain = columns @ self.covariance
        log_volume = np.linalg.slogdet(self._precision)[1]
        self._log_height = (log_volume - log_volume[0]) / 2

    def surprise(self, r: np.ndarray) -> np.ndarray:
        """Their prediction less their value, shape (n_sizes, n, n_left_out)."""
        return r[:, self.block.index] @ self._gain

    def others_by_size(self, r: np.ndarray) -> np.ndarray:
        """`Block.by_size` of the block's other measurements."""
        surprise = self.surprise(r)
        own = self._log_height - np.vecdot(surprise @ self._precision, surprise).T / 2
        return self.block.by_size(r) - own


class _Without:
    """The errors of all measurements but those `left_out`."""

    def __init__(self, errors: Errors, left_out: np.ndarray) -> None:
        self._errors = errors
        touched = (block for block in errors.blocks if np.isin(block.index, left_out).any())
        self._parts = [_Conditional(block, left_out) for block in touched]

    def support(self, draws: Draws) -> np.ndarray:
        mixed = self._errors.by_hypothesis
        return draws.support + sum(
            mixed(part.others_by_size(draws.r)) - mixed(part.block.by_size(draws.r))
            for part in self._parts
        )

    def predict(self, draws: Draws, found: np.ndarray, rng: np.random.Generator) -> None:
        """Put into `found` (3, m) the mean and the bounds of those left out, less their values."""
        support, every = self.support(draws), np.arange(len(draws.r))
        for part in self._parts:
            shares = self._errors.size_shares(part.others_by_size(draws.r), support)
            marks = rng.random((len(shares), 1))
            size = np.sum(shares.cumsum(axis=1)[:, :-1] < marks, axis=1)
            means = part.surprise(draws.r)[size, every]
            stds = np.sqrt(np.diagonal(part.covariance, axis1=1, axis2=2))[size]
            found[:, part.index] = means.mean(axis=0), *_mixture_bounds(means.T, stds.T)


def validate(likelihood: Likelihood, prior: np.ndarray, posterior: np.ndarray) -> pd.DataFrame:
    """`name, measured, mean, lower, upper`: a 95% interval that holds every error, the noise too.

    `prior` and `posterior` are equally weighted predictions of the measured values, shape (n, m).
    Either is reweighted where that is sound, and otherwise the calibration is done again.
    """
    problem, errors, rng = likelihood.problem, likelihood.errors, np.random.default_rng(0)
    measured = problem.experiments.measured

    def draws_of(predicted: np.ndarray) -> Draws:
        return Draws(predicted - measured, errors.support(predicted - measured))

    def draws_at(g: np.ndarray) -> Draws:
        return draws_of(problem.at_measurements(problem.evaluate(g).means))

    before, after = draws_of(prior[: 5 * DRAWS]), draws_of(posterior)
    found, refits = np.empty((3, len(measured))), []
    for group in _groups(problem.experiments):
        rest = _Without(errors, group)
        draws, log_weights = before, log_mean_exp(rest.support(before))
        if effective_size(log_weights) < MIN_EFFECTIVE:
            draws = after
            log_weights = log_mean_exp(rest.support(after)) - log_mean_exp(after.support)
            if effective_size(log_weights) < MIN_KEPT_SHARE * len(log_weights):
                refits.append(group)
                continue
        rows = resample(softmax(log_weights), DRAWS)
        rest.predict(Draws(draws.r[rows], draws.support[rows]), found, rng)

    for fold in range(min(len(refits), MAX_REFITS)):
        rest = _Without(errors, np.concatenate(refits[fold::MAX_REFITS]))

        def residuals(g: np.ndarray, rest: _Without = rest) -> np.ndarray:
            return as_residual(log_mean_exp(rest.support(draws_at(g))))

        g = tempered_population(residuals, problem.dimension, rng).g
        rest.predict(draws_at(g), found, rng)

    # A bound that a measurement itself passes is none for measurements.
    output = np.nonzero(problem.experiments.is_measured)[1]
    low, high = possible_range(problem.model)[:, output]
    passed = np.isin(output, output[(measured < low) | (measured > high)])
    found += measured
    mean, lower, upper = np.where(passed, found, found.clip(low, high))
    columns = {"measured": measured, "mean": mean, "lower": lower, "upper": upper}
    return pd.DataFrame({"name": problem.experiments.labels} | columns)


def _groups(experiments: Experiments) -> list[np.ndarray]:
    """The measurements that are left out together."""
    rows = np.nonzero(experiments.is_measured)[0]
    group = np.unique(experiments.curves[rows], return_inverse=True)[1]
    if not group.any():  # the only experiment: stretches of its curve, or else each value
        stretch = rows * PARTS_OF_A_CURVE // len(experiments.names)
        group = stretch if stretch.any() else np.arange(len(rows))
    group %= MAX_GROUPS
    return [np.flatnonzero(group == number) for number in np.unique(group)]


def _mixture_bounds(means: np.ndarray, stds: np.ndarray) -> np.ndarray:
    """The 95% bounds, shape (2, k), of k equal mixtures of normals, given as (k, n)."""

    def excess(value: np.ndarray, row: np.ndarray, share: np.ndarray) -> np.ndarray:
        own = row.astype(int)
        return ndtr((value[..., None] - means[own]) / stds[own]).mean(axis=-1) - share

    bracket = np.min(means - 3 * stds, axis=1), np.max(means + 3 * stds, axis=1)
    arguments = np.arange(len(means)), np.array([[TAIL], [1 - TAIL]])
    return find_root(excess, bracket, args=arguments, tolerances={"fatol": 1e-5}).x
