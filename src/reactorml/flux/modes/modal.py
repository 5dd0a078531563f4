"""A GP over curves whose axial kernel is a sum of modes learned from the data.

For curves i and j of one group, with modes b_k(z), the covariance is

    sum_k b_k(z) b_k(z') [offset_k + signal_k kernel(state_i, state_j) + (i = j) deviation_ik]

plus independent noise at each point.
"""

from functools import cached_property

import numpy as np

from reactorml.flux.modes.features import Features
from reactorml.flux.modes.posterior import Coefficients, Posterior
from reactorml.flux.modes.state_kernel import StateKernel
from reactorml.flux.scans.grid import bracket
from reactorml.stored import Fitted

MAX_WEIGHTS = 3000
"""Past this many weights a group drops its weakest state features, to bound time and memory."""


class Modes(Fitted):
    """Axial basis functions, linear between the nodes of a grid.

    Attributes
    ----------
    grid : ndarray, shape (n_nodes,)
    table : ndarray, shape (n_nodes, n_modes), with orthonormal columns
    length_scale : of the GP in z that smoothed them, in the unit of z.
    """

    grid: np.ndarray
    table: np.ndarray
    length_scale: float

    def __call__(self, z: np.ndarray) -> np.ndarray:
        """Values at z of shape (k, m): shape (k, m, n_modes), or (m, n_modes) if rows are equal."""
        below, share = bracket(self.grid, z[0] if np.all(z == z[0]) else z)
        return self.table[below] + share[..., None] * (self.table[below + 1] - self.table[below])


class Group(Fitted):
    """Curves that one GP explains, with its variances.

    Attributes
    ----------
    states : ndarray, shape (n, n_columns), scaled
    z : ndarray, shape (n, m), or (1, m) for a shared grid
    values, noise_variance : ndarray, shape (n, m)
    offset, signal, deviation : ndarray, shape (n_modes,), variances
    oddness : ndarray, shape (n,)
        Multiplies each curve's deviation variance, so that an odd curve has little say.
    typical_noise : ndarray, shape (n_nodes,), the noise variance to expect of a new curve.
    """

    states: np.ndarray
    z: np.ndarray
    values: np.ndarray
    noise_variance: np.ndarray
    offset: np.ndarray
    signal: np.ndarray
    deviation: np.ndarray
    oddness: np.ndarray
    typical_noise: np.ndarray


class GroupSolution:
    """A group's exact posterior."""

    def __init__(self, group: Group, modes: Modes, kernel: StateKernel) -> None:
        self._group, self._modes = group, modes
        self._features = Features(kernel, group.states, MAX_WEIGHTS // len(group.signal))
        features = self._with_constant(self._features(group.states))
        variances = np.vstack([group.offset, np.tile(group.signal, (features.shape[1] - 1, 1))])
        self.posterior = Posterior(
            features,
            modes(group.z),
            group.values,
            group.noise_variance,
            np.sqrt(variances),
            np.outer(group.oddness, group.deviation),
        )

    def predict(self, states: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mean and variance, shape (k, m), of new curves without their noise."""
        beliefs = self.posterior.at(self._with_constant(self._features(states)))
        return self._new_curves(beliefs, states, z)

    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        """As `predict`, for each training curve from all the others."""
        return self._new_curves(self.posterior.leave_one_out(), self._group.states, self._group.z)

    def _new_curves(
        self, beliefs: Coefficients, states: np.ndarray, z: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        axial = self._modes(z)
        mean, variance = beliefs.along(axial)
        # Away from the training states, part of the prior lies outside the features' span.
        unseen = 1 - np.sum(self._features(states) ** 2, axis=1)
        own = np.outer(np.maximum(unseen, 0.0), self._group.signal) + self._group.deviation
        return mean, variance + (axial**2 @ own[:, :, None])[:, :, 0]

    @staticmethod
    def _with_constant(features: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones(len(features)), features])


class ModalGP(Fitted):
    """Groups of curves that share their modes and their state kernel."""

    modes: Modes
    kernel: StateKernel
    groups: list[Group]

    @cached_property
    def _solutions(self) -> dict[int, GroupSolution]:
        return {}

    def solution(self, group: int) -> GroupSolution:
        if group not in self._solutions:
            self._solutions[group] = GroupSolution(self.groups[group], self.modes, self.kernel)
        return self._solutions[group]
