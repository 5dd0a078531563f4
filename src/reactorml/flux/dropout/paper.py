"""The paper's networks: from z-scored bank position and height to a z-scored count."""

from typing import Literal, Self

import numpy as np

from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.gp.paper import standardise
from reactorml.flux.regression.regressor import Regressor
from reactorml.networks.dropout import dropout_moments
from reactorml.networks.forward import Network
from reactorml.stored import Fitted

MIN_VARIANCE = 1e-12
ROUGH_PASSES = 64


class PointNetwork(Fitted):
    """One cluster's network, scaled to give shapes, and the number of profiles behind it.

    Attributes
    ----------
    test_error : RMS error, in z-scores, on the points that neither trained nor validated it.
    """

    network: Network
    dropout: float
    size: int
    test_error: float


class PaperNetworks(Regressor):
    """The fitted method. `centre` and `spread` z-score the state columns and, last, z."""

    family: Literal["paper_dropout"] = "paper_dropout"
    centre: np.ndarray
    spread: np.ndarray
    clusters: list[list[PointNetwork]]
    draws: np.ndarray

    @property
    def n_clusters(self) -> list[int]:
        return [len(own) for own in self.clusters]

    def mixture(self, assembly: int, states: np.ndarray, z: np.ndarray) -> Mixture:
        """The prediction at states (k, n_columns) and heights (k, m). It has no noise term."""
        x, own = point_inputs(states, z, self.centre, self.spread), self.clusters[assembly]
        found = [dropout_moments(one.network, one.dropout, x, self.draws) for one in own]
        means, variances = (np.reshape(part, (-1, *z.shape)) for part in zip(*found, strict=True))
        sizes = np.array([one.size for one in own])
        return Mixture(sizes / sizes.sum(), means, variances + MIN_VARIANCE, np.zeros_like(means))

    def rough_copy(self) -> Self:
        return self.model_copy(update={"draws": self.draws[:ROUGH_PASSES]})


def point_inputs(
    states: np.ndarray, z: np.ndarray, centre: np.ndarray, spread: np.ndarray
) -> np.ndarray:
    """A row of z-scores for each point, shape (k * m, n_columns + 1)."""
    states, z = standardise(states, z, centre, spread)
    return np.column_stack([np.repeat(states, z.shape[1], axis=0), z.ravel()])
