"""The default GP: one for each position's, or cluster's, departure from the core's shape."""

from typing import Literal

import numpy as np

from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.modes.modal import ModalGP
from reactorml.flux.modes.state_kernel import StateScale
from reactorml.flux.regression.regressor import Regressor
from reactorml.flux.scans.grid import off_grid
from reactorml.stored import Fitted

LOG_OFFSET = 0.05
"""Added to a shape before its logarithm is taken, so that a reading of zero stays finite."""


class LogCore(Fitted):
    """The shape that all wires of a cycle share, as the models of release 0.1.0 hold it.

    Tilts multiply a flux shape, so the GP models its logarithm, times the mean shape: that
    product keeps errors in proportion to errors of the shape itself.

    Attributes
    ----------
    columns : the state columns that it depends on: those nearly constant within each cycle.
    weight : ndarray, shape (n_nodes,), the mean shape plus `LOG_OFFSET`.
    """

    columns: list[int]
    weight: np.ndarray
    gp: ModalGP

    def predict(self, states: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mean and variance, shape (k, m), in a new cycle at scaled states."""
        grid = self.gp.modes.grid
        mean, variance = self.gp.solution(0).predict(states[:, self.columns], grid[None])
        shape, variance = shape_moments(mean, variance, self.weight)
        return off_grid(grid, shape, z), off_grid(grid, variance, z)


def to_shape(curves: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Shapes of mean 1 from weighted logarithms, both of shape (k, n_nodes)."""
    logarithm = curves / weight
    shifted = np.exp(logarithm - logarithm.max(axis=1, keepdims=True))
    return shifted * (1 + LOG_OFFSET) / shifted.mean(axis=1, keepdims=True) - LOG_OFFSET


def shape_moments(
    mean: np.ndarray, variance: np.ndarray, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A shape's mean and variance from those of its weighted logarithm, to first order."""
    shape = to_shape(mean, weight)
    return shape, variance * ((shape + LOG_OFFSET) / weight) ** 2


class PooledGP(Regressor):
    """The fitted default method.

    Attributes
    ----------
    core : only in the models of release 0.1.0. Later ones have it in `FluxModel.core`.
    groups : for each assembly, its clusters' groups in `departures`.
    """

    family: Literal["pooled_gp"] = "pooled_gp"
    scale: StateScale
    core: LogCore | None = None
    departures: ModalGP
    groups: list[list[int]]

    @property
    def n_clusters(self) -> list[int]:
        return [len(own) for own in self.groups]

    def mixture(self, assembly: int, states: np.ndarray, z: np.ndarray) -> Mixture:
        """The prediction at states (k, n_columns) and heights (k, m)."""
        states = self.scale(states)
        core = self.core.predict(states, z) if self.core else (0.0, 0.0)
        groups = self.groups[assembly]
        parts = [self.departures.solution(group).predict(states, z) for group in groups]
        return combine(self.departures, groups, parts, z).plus(*core)

    def length_scales(self, names: list[str]) -> dict[str, float]:
        lengths = self.departures.kernel.length_scales * self.scale.spread
        found = {name: float(v) for name, v in zip(names, lengths, strict=True) if v < np.inf}
        return found | {"z": self.departures.modes.length_scale}


def combine(
    departures: ModalGP,
    groups: list[int],
    parts: list[tuple[np.ndarray, np.ndarray]],
    z: np.ndarray,
) -> Mixture:
    """The mixture of each cluster's mean and variance, weighted by the clusters' sizes."""
    members = [departures.groups[group] for group in groups]
    sizes = np.array([len(group.values) for group in members])
    means, variances = np.stack(parts, axis=1)
    noise = [off_grid(departures.modes.grid, group.typical_noise[None], z) for group in members]
    return Mixture(sizes / sizes.sum(), means, variances, np.array(noise))
