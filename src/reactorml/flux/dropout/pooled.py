"""The default networks: from the state to the axial modes of each position's departure."""

from typing import Literal

import numpy as np

from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.gp.pooled import shape_moments
from reactorml.flux.modes.modal import Modes
from reactorml.flux.modes.state_kernel import StateScale
from reactorml.flux.regression.regressor import Regressor
from reactorml.flux.scans.grid import off_grid
from reactorml.networks.dropout import dropout_moments
from reactorml.networks.forward import Network
from reactorml.stored import Fitted

Moments = tuple[np.ndarray, np.ndarray]


def pool(found: list[Moments]) -> Moments:
    """Mean (k, n_modes) and covariance (k, n_modes, n_modes) of several networks' passes."""
    means, covariances = map(np.array, zip(*found, strict=True))
    apart = means - means.mean(axis=0)
    return means.mean(axis=0), np.mean(covariances + apart[..., None] * apart[:, :, None], axis=0)


class ModeNetworks(Fitted):
    """Networks that predict one group of curves' coefficients.

    Attributes
    ----------
    dropout : each network's probability of dropping a unit.
    deviation : ndarray, shape (n_modes,)
        The variance from cycle to cycle that neither dropout nor noise accounts for.
    noise : ndarray, shape (n_nodes,), the noise variance of a new measurement.
    size : the number of curves behind them.
    """

    networks: list[Network]
    dropout: list[float]
    deviation: np.ndarray
    noise: np.ndarray
    size: int

    def moments(self, states: np.ndarray, draws: np.ndarray) -> Moments:
        members = zip(self.networks, self.dropout, strict=True)
        return pool([dropout_moments(*member, states, draws) for member in members])

    def curves(self, moments: Moments, modes: Modes) -> Moments:
        """Mean and variance on the grid, shape (k, n_nodes), from the coefficients' moments."""
        mean, covariance = moments
        spread = modes.table @ (covariance + np.diag(self.deviation))
        return (mean[:, None] @ modes.table.T)[:, 0], np.sum(spread * modes.table, axis=2)


class CoreNetworks(Fitted):
    """The shape that all wires of a cycle share, as the models of release 0.1.0 hold it.

    Attributes
    ----------
    used : ndarray of bool, shape (n_columns,), the state columns that describe the whole core.
    """

    used: np.ndarray
    weight: np.ndarray
    modes: Modes
    group: ModeNetworks

    def shapes(self, moments: Moments) -> Moments:
        """Mean and variance of the shape on the grid."""
        return shape_moments(*self.group.curves(moments, self.modes), self.weight)


class PooledNetworks(Regressor):
    """The fitted default method.

    Attributes
    ----------
    core : only in the models of release 0.1.0. Later ones have it in `FluxModel.core`.
    modes, clusters : of the departures from the core's shape, for each assembly's clusters.
    draws : decide the masks; see `mask_draws`.
    """

    family: Literal["pooled_dropout"] = "pooled_dropout"
    scale: StateScale
    core: CoreNetworks | None = None
    modes: Modes
    clusters: list[list[ModeNetworks]]
    draws: np.ndarray

    @property
    def n_clusters(self) -> list[int]:
        return [len(own) for own in self.clusters]

    def mixture(self, assembly: int, states: np.ndarray, z: np.ndarray) -> Mixture:
        """The prediction at states (k, n_columns) and heights (k, m)."""
        states, groups = self.scale(states), self.clusters[assembly]
        moments = [group.moments(states, self.draws) for group in groups]
        mixture = combine(self.modes, groups, moments, z)
        if self.core is None:
            return mixture
        core = self.core.shapes(self.core.group.moments(states * self.core.used, self.draws))
        return mixture.plus(*(off_grid(self.modes.grid, part, z) for part in core))


def combine(
    modes: Modes,
    groups: list[ModeNetworks],
    moments: list[Moments],
    z: np.ndarray,
) -> Mixture:
    """The mixture of each cluster's curves, weighted by the clusters' sizes."""
    parts = []
    for group, own in zip(groups, moments, strict=True):
        mean, variance = group.curves(own, modes)
        parts.append([off_grid(modes.grid, a, z) for a in (mean, variance, group.noise[None])])
    sizes = np.array([group.size for group in groups])
    return Mixture(sizes / sizes.sum(), *np.stack(parts, axis=1))
