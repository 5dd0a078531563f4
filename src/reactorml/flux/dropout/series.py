"""Training and cross-validating networks from the state to the coefficients of axial modes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType

import numpy as np
from scipy.spatial import KDTree

from reactorml.flux.dropout.design import MASKED_UNITS, Design, Schedule, rescaled
from reactorml.flux.dropout.pooled import Moments
from reactorml.flux.dropout.search import RUNGS, Space
from reactorml.flux.modes.modal_fit import MIN_DEVIATION_SHARE
from reactorml.flux.modes.search import MAX_MODES
from reactorml.networks.dropout import dropout_moments, mask_draws
from reactorml.networks.forward import Array, Network

DEGREES_OF_FREEDOM = 4.0
ROWS = 96
"""Rows are repeated up to a multiple of this, so that folds and clusters share a compilation."""
VALIDATION_PASSES = 64
ODD = 4.0
"""A curve whose squared error is over this many medians counts as if it were just that."""
TINY = 1e-12

SPACE = Space(
    first=[
        Design(depth=2, width=32, dropout=0.05, weight_decay=1.0, learning_rate=0.01),
        Design(depth=1, width=32, dropout=0.05, weight_decay=0.3, learning_rate=0.02),
        Design(depth=2, width=32, dropout=0.02, weight_decay=3.0, learning_rate=0.02),
        Design(depth=2, width=32, dropout=0.15, weight_decay=0.3, learning_rate=0.01),
    ],
    weight_decay=(1e-2, 10.0),
)


def negative_log_likelihood(outputs: Array, targets: Array, xp: ModuleType) -> Array:
    """Student's t, whose tails let an odd cycle be. Targets: values, scales, the row's weight."""
    from tensorflow_probability.python.distributions.student_t import StudentT

    values, scales, weight = targets[..., :MAX_MODES], targets[..., MAX_MODES:-1], targets[..., -1:]
    likelihood = StudentT(DEGREES_OF_FREEDOM, loc=outputs, scale=scales)
    return -weight * xp.sum(likelihood.log_prob(values), axis=-1, keepdims=True)


SCHEDULE = Schedule(negative_log_likelihood, stack=12, steps=400, batch_size=24, checks=1)


@dataclass(frozen=True)
class Series:
    """An assembly's curves, of which `member` marks those of one cluster.

    Attributes
    ----------
    states : ndarray, shape (n, n_columns), scaled
    values, noise : ndarray, shape (n, n_modes), coefficients and their noise variance
    fold : ndarray of int, shape (n,), the same for all curves of a cycle
    prior : ndarray, shape (n_modes,), what to predict if a fold leaves no curve to learn from.
    n_cycles : in the whole training, and so the most curves of any series.
    """

    states: np.ndarray
    values: np.ndarray
    noise: np.ndarray
    member: np.ndarray
    fold: np.ndarray
    prior: np.ndarray
    n_cycles: int


Task = tuple[Series, int | None]
"""A series, and the fold to leave out of it."""


def train_series(tasks: Sequence[Task], design: Design, seed: int) -> list[Network]:
    """Each task's network."""
    prepared = [_prepare(series, fold) for series, fold in tasks]
    trained = SCHEDULE.train(design, [own[:2] for own in prepared], MAX_MODES, seed)
    return [rescaled(network, *own[2:]) for network, own in zip(trained, prepared, strict=True)]


def validation_error(group: list[Series], design: Design, rung: int, seed: int) -> float:
    """The distance of held-out curves from their prediction, on a sample of the folds.

    It is a geometric mean, or else the one cycle that no design predicts would pick the design.
    """
    tasks = [
        (series, int(fold)) for series in group for fold in np.unique(series.fold[series.member])
    ]
    order = np.random.default_rng(seed).permutation(len(tasks))
    tasks = [tasks[index] for index in np.resize(order, max(len(order), RUNGS))[rung::RUNGS]]
    tasks = tasks[: SCHEDULE.stack]
    draws = mask_draws(VALIDATION_PASSES, MASKED_UNITS, seed)
    errors = []
    for (series, fold), network in zip(tasks, train_series(tasks, design, seed), strict=True):
        held = series.member & (series.fold == fold)
        mean, _ = dropout_moments(network, design.dropout, series.states[held], draws)
        errors.append(np.linalg.norm(mean - series.values[held], axis=1))
    return float(np.exp(np.log(np.concatenate(errors) + TINY).mean()))


def cross_validate(group: list[Series], design: Design, seed: int) -> list[tuple[Network, Moments]]:
    """Each series' network, and the moments at all its curves by networks without their fold."""
    tasks = [
        (series, fold) for series in group for fold in [None, *np.unique(series.fold).tolist()]
    ]
    trained = iter(train_series(tasks, design, seed))
    draws = mask_draws(VALIDATION_PASSES, MASKED_UNITS, seed)
    results = []
    for series in group:
        final = next(trained)
        n_curves, n_modes = series.values.shape
        mean, covariance = np.empty((n_curves, n_modes)), np.empty((n_curves, n_modes, n_modes))
        for held in (series.fold == fold for fold in np.unique(series.fold)):
            found = dropout_moments(next(trained), design.dropout, series.states[held], draws)
            mean[held], covariance[held] = found
        results.append((final, (mean, covariance)))
    return results


def deviations(group: list[Series], held_out: list[Moments]) -> list[np.ndarray]:
    """Each series' held-out variance, by mode, beyond that of its noise and of dropout."""
    squares, explained = [], []
    for series, (mean, covariance) in zip(group, held_out, strict=True):
        own = (series.values - mean)[series.member] ** 2
        misfit = own.sum(axis=1, keepdims=True) + TINY
        squares.append(own * np.minimum(1.0, ODD * np.median(misfit) / misfit))
        known = series.noise + np.diagonal(covariance, axis1=1, axis2=2)
        explained.append(known[series.member].mean(axis=0))
    # One curve of the typical size joins each series, for the sake of those with very few.
    typical = np.vstack(squares).mean(axis=0)
    scatters = [np.vstack([own, typical]).mean(axis=0) + TINY for own in squares]
    return [
        np.maximum(scatter - known, MIN_DEVIATION_SHARE * scatter)
        for scatter, known in zip(scatters, explained, strict=True)
    ]


def _prepare(series: Series, fold: int | None) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Inputs and targets for the likelihood, and the centre and unit of the values in them."""
    rows = series.member & (series.fold != fold)
    states, values, noise = series.states[rows], series.values[rows], series.noise[rows]
    if not rows.any():
        states, values, noise = series.states[:1], series.prior[None], series.noise[:1]
    centre = values.mean(axis=0)
    # One unit for all modes leaves the weak ones small, and weight decay then keeps them so.
    unit = math.sqrt(values.var(axis=0).max() + TINY)
    variance = noise + np.maximum(_scatter(states, values) - noise.mean(axis=0), TINY)
    scales = np.sqrt(np.maximum(variance, variance.mean())) / unit

    n_curves, n_modes = values.shape
    repeated = np.arange(ROWS * math.ceil(max(series.n_cycles, n_curves) / ROWS)) % n_curves
    weight = len(repeated) / n_curves / np.bincount(repeated)
    padding = (0, 0), (0, MAX_MODES - n_modes)
    targets = np.column_stack(
        [
            np.pad((values - centre) / unit, padding),
            np.pad(scales, padding, constant_values=1.0),
            weight,
        ]
    )
    return states[repeated], targets[repeated], centre, unit


def _scatter(states: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each mode's variance at a fixed state, from curves that are neighbours in state."""
    if len(values) < 2 or not states.shape[1]:
        return values.var(axis=0)
    first, second = KDTree(states).query(states, k=2)[1].T
    neighbour = np.where(first == np.arange(len(states)), second, first)
    # The median square of a difference of two standard normals is 0.91.
    return np.median((values - values[neighbour]) ** 2, axis=0) / 0.91
