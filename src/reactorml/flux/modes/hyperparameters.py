"""Fitting a modal GP's length scales and variances by restricted maximum likelihood.

Here each curve is reduced to its mode coefficients, which makes the modes independent GPs over
the state. One eigendecomposition a group then serves all its modes.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from reactorml.flux.modes.state_kernel import StateKernel

ROUNDS = 3
VARIANCE_UPDATES = 4
CURVES_PER_BLOCK = 100
"""A longer history is cut into interleaved blocks, so that time grows linearly with it."""

BLOCKS_FOR_LENGTH_SCALES = 20
TAIL_DEGREES = 3.0
"""Degrees of freedom of the Student-t distribution of whole-curve deviations."""

POOLING = 4.0
"""How many observations a variance's pooled estimate counts for beside its own."""

# Log-normal priors, as (median, standard deviation of the logarithm). Tens of cycles cannot
# settle several length scales alone.
LENGTH_SCALE_PRIOR = (3.0, 1.0)
RESCALING_PRIOR = (1.0, 2.0)


@dataclass(frozen=True)
class Hyperparameters:
    """What `fit_hyperparameters` finds.

    Attributes
    ----------
    signal, scatter : ndarray, shape (n_groups, n_modes)
        Variance that follows the state, and that does not (deviation and noise together).
    oddness : list of ndarray, each of shape (n_curves,), the factor on each curve's scatter.
    """

    kernel: StateKernel
    signal: np.ndarray
    scatter: np.ndarray
    oddness: list[np.ndarray]


@dataclass
class _Block:
    """Some curves of one group. `oddness` is a view of the group's, updated in place."""

    group: int
    states: np.ndarray
    coefficients: np.ndarray
    oddness: np.ndarray

    def diagonalise(self, covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Contrasts, shape (n, n - 1), and their signal variances, shape (n - 1, 1).

        The contrasts are blind to the group's mean, independent, and of unit scatter.
        """
        whitening = self.oddness**-0.5
        mirror = whitening / np.linalg.norm(whitening)
        mirror[0] += 1.0
        reflection = np.eye(len(mirror)) - np.outer(mirror, mirror) / mirror[0]
        contrasts = whitening[:, None] * reflection[:, 1:]
        spectrum, axes = np.linalg.eigh(contrasts.T @ covariance @ contrasts)
        return contrasts @ axes, np.maximum(spectrum, 0.0)[:, None]


def fit_hyperparameters(
    states: list[np.ndarray], coefficients: list[np.ndarray], rough: bool
) -> Hyperparameters:
    """Fit groups with scaled states (n_curves, n_columns) and coefficients (n_curves, n_modes)."""
    oddness = [np.ones(len(group)) for group in states]
    blocks = []
    for group, (where, values) in enumerate(zip(states, coefficients, strict=True)):
        count = -(-len(where) // CURVES_PER_BLOCK)
        for rows in (slice(first, None, count) for first in range(count)):
            blocks.append(_Block(group, where[rows], values[rows], oddness[group][rows]))

    variance = np.vstack([values - values.mean(axis=0) for values in coefficients]).var(axis=0)
    variance = np.maximum(variance, 1e-12)
    # Modes that carry more of the shape have more say in the length scales and in who is odd.
    importance = (variance / variance.max()) ** 0.25
    signal = np.tile(variance, (len(states), 1))
    scatter = 0.1 * signal
    kernel = StateKernel(
        length_scales=np.full(states[0].shape[1], LENGTH_SCALE_PRIOR[0]), rough=rough
    )
    sample = blocks[:: -(-len(blocks) // BLOCKS_FOR_LENGTH_SCALES)]
    for round_ in range(ROUNDS + 1):
        if round_:
            kernel, signal, scatter = _fit_kernel(sample, kernel, signal, scatter, importance)
        for _ in range(VARIANCE_UPDATES):
            signal, scatter = _update(blocks, kernel, signal, scatter, variance, importance)
    return Hyperparameters(kernel, signal, scatter, oddness)


def _fit_kernel(
    blocks: list[_Block],
    start: StateKernel,
    signal: np.ndarray,
    scatter: np.ndarray,
    importance: np.ndarray,
) -> tuple[StateKernel, np.ndarray, np.ndarray]:
    """The likeliest kernel, and the variances rescaled by one factor each to suit it."""
    n_columns = len(start.length_scales)
    median, width = np.array([LENGTH_SCALE_PRIOR] * n_columns + [RESCALING_PRIOR] * 2).T

    def unpack(logs: np.ndarray) -> tuple[StateKernel, np.ndarray, np.ndarray]:
        *scales, signal_factor, scatter_factor = np.exp(logs)
        kernel = StateKernel(length_scales=np.array(scales), rough=start.rough)
        return kernel, signal * signal_factor, scatter * scatter_factor

    def objective(logs: np.ndarray) -> tuple[float, np.ndarray]:
        cost, gradient = _cost(blocks, *unpack(logs), importance)
        surprise = (logs - np.log(median)) / width
        return cost + 0.5 * surprise @ surprise, gradient + surprise / width

    first = np.log([*start.length_scales, 1.0, 1.0])
    bounds = [(-2.5, 6.0)] * n_columns + [(-6.0, 3.0)] * 2
    options = {"maxiter": 25, "ftol": 1e-6}
    return unpack(minimize(objective, first, jac=True, bounds=bounds, options=options).x)


def _cost(
    blocks: list[_Block],
    kernel: StateKernel,
    signal: np.ndarray,
    scatter: np.ndarray,
    importance: np.ndarray,
) -> tuple[float, np.ndarray]:
    """Negative log likelihood, and its gradient in log(length scales, signal, scatter)."""
    cost, gradient = 0.0, np.zeros(len(kernel.length_scales) + 2)
    for block in blocks:
        pairs = block.states[:, None], block.states[None]
        covariance = kernel(*pairs)
        contrasts, spectrum = block.diagonalise(covariance)
        own_signal, own_scatter = signal[block.group], scatter[block.group]
        total = spectrum * own_signal + own_scatter
        data = contrasts.T @ block.coefficients
        cost += 0.5 * np.sum(importance * (data**2 / total + np.log(total)))

        solved = contrasts @ (data / total)
        weight = importance * own_signal
        slope = (contrasts * (weight / total).sum(axis=1)) @ contrasts.T
        slope = 0.5 * (slope - (solved * weight) @ solved.T)
        gradient[:-2] += np.tensordot(slope, kernel.gradient(*pairs), axes=2)
        gradient[-2] += np.sum(slope * covariance)
        gradient[-1] += 0.5 * np.sum(importance * own_scatter * (1 - data**2 / total) / total)
    return cost, gradient


def _update(
    blocks: list[_Block],
    kernel: StateKernel,
    signal: np.ndarray,
    scatter: np.ndarray,
    variance: np.ndarray,
    importance: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """One of MacKay's fixed-point steps for the variances, and one EM step for the oddness."""
    squares, counts = np.zeros((2, 2, *signal.shape))
    for block in blocks:
        contrasts, spectrum = block.diagonalise(kernel(block.states[:, None], block.states[None]))
        own_signal, own_scatter = signal[block.group], scatter[block.group]
        total = spectrum * own_signal + own_scatter
        solved = contrasts.T @ block.coefficients / total
        for part, (own, gain) in enumerate([(own_signal, spectrum), (own_scatter, 1.0)]):
            squares[part, block.group] += own**2 * np.sum(gain * solved**2, axis=0)
            counts[part, block.group] += own * np.sum(gain / total, axis=0)

        odd = block.oddness[:, None]
        # Each deviation's posterior second moment, in units of its mode's scatter.
        moment = odd + odd**2 * own_scatter * (
            (contrasts @ solved) ** 2 - contrasts**2 @ (1 / total)
        )
        block.oddness[:] = (TAIL_DEGREES + moment @ importance) / (TAIL_DEGREES + importance.sum())
    return _pool(squares[0], counts[0], variance), _pool(squares[1], counts[1], variance)


def _pool(squares: np.ndarray, counts: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Variances by group and mode, each drawn towards a mode's level times a group's level."""

    def shrink(squares: np.ndarray, counts: np.ndarray, prior: np.ndarray | float) -> np.ndarray:
        return (squares + POOLING * prior) / (counts + POOLING)

    share = max(np.sum(squares / variance) / max(counts.sum(), 1e-9), 1e-6)
    by_mode = shrink(squares.sum(axis=0), counts.sum(axis=0), share * variance)
    by_group = shrink((squares / by_mode).sum(axis=1), counts.sum(axis=1), 1.0)
    return shrink(squares, counts, np.outer(by_group, by_mode))
