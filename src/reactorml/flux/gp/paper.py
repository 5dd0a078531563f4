"""The paper's GP: z-scored inputs and shapes, and one GP for each assembly and cluster."""

from functools import cached_property
from typing import Literal

import numpy as np

from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.modes.features import RANK_TOLERANCE, Features, squared_exponential
from reactorml.flux.modes.posterior import Posterior
from reactorml.flux.regression.regressor import Regressor
from reactorml.flux.scans.grid import off_grid
from reactorml.stored import Fitted

MAX_AXIAL_ANCHORS = 600
"""With more distinct heights than this, an even grid of as many anchors the axial features."""


class IsotropicGP:
    """The exact GP with kernel amplitude^2 exp(-|x - x'|^2 / (2 length_scale^2)), x = (state, z).

    Parameters
    ----------
    states : ndarray, shape (n, n_columns)
    z, values, noise_variance : ndarray, shape (n, m)
        NaN in `values` marks a missing point.
    tolerance : as for `Features`. The default is exact to rounding error.
    """

    def __init__(
        self,
        states: np.ndarray,
        z: np.ndarray,
        values: np.ndarray,
        noise_variance: np.ndarray,
        length_scale: float,
        amplitude: float,
        tolerance: float = RANK_TOLERANCE,
    ) -> None:
        self._length_scale, self._amplitude = length_scale, amplitude
        heights = np.unique(z)
        if len(heights) > MAX_AXIAL_ANCHORS:
            heights = np.linspace(heights[0], heights[-1], MAX_AXIAL_ANCHORS)
        self._axial_features, self._state_features = (
            Features(squared_exponential, points / length_scale, tolerance=tolerance)
            for points in (heights[:, None], states)
        )
        state = self._state_features(states / length_scale)
        self._training_axial = self._axial(z)
        self._posterior = Posterior(state, self._training_axial, values, noise_variance, amplitude)
        self.log_likelihood = self._posterior.log_likelihood

    def predict(self, states: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mean and variance without noise, at states (k, n_columns) and heights (k, m)."""
        state, axial = self._state_features(states / self._length_scale), self._axial(z)
        mean, variance = self._posterior.at(state).along(axial)
        # Away from the data, part of the prior lies outside the features' span.
        spanned = np.sum(state**2, axis=1)[:, None] * np.sum(axial**2, axis=-1)
        return mean, variance + self._amplitude**2 * np.maximum(1 - spanned, 0.0)

    def leave_one_out(self) -> tuple[np.ndarray, np.ndarray]:
        """As `predict`, for each training profile from all the others."""
        return self._posterior.leave_one_out().along(self._training_axial)

    def _axial(self, z: np.ndarray) -> np.ndarray:
        z = z[0] if np.all(z == z[0]) else z
        return self._axial_features(z.reshape(-1, 1) / self._length_scale).reshape(*z.shape, -1)


class PaperCluster(Fitted):
    """One cluster's data and hyperparameters.

    Attributes
    ----------
    states, z, values, noise_variance : as for `IsotropicGP`, all in z-scores.
    level, contrast : the mean and standard deviation that turn a z-score back into a shape.
    typical_noise : ndarray, shape (n_nodes,), a new shape's noise variance on the grid.
    stretch : how many times the length scale in z the states' is.
    """

    states: np.ndarray
    z: np.ndarray
    values: np.ndarray
    noise_variance: np.ndarray
    length_scale: float
    amplitude: float
    level: float
    contrast: float
    typical_noise: np.ndarray
    stretch: float = 1.0

    @cached_property
    def gp(self) -> IsotropicGP:
        data = self.states / self.stretch, self.z, self.values, self.noise_variance
        return IsotropicGP(*data, self.length_scale, self.amplitude)


class PaperGP(Regressor):
    """The fitted method. `centre` and `spread` z-score the state columns and, last, z."""

    family: Literal["paper_gp"] = "paper_gp"
    grid: np.ndarray
    centre: np.ndarray
    spread: np.ndarray
    clusters: list[list[PaperCluster]]

    @property
    def n_clusters(self) -> list[int]:
        return [len(own) for own in self.clusters]

    def mixture(self, assembly: int, states: np.ndarray, z: np.ndarray) -> Mixture:
        """The prediction at states (k, n_columns) and heights (k, m)."""
        scores, heights = standardise(states, z, self.centre, self.spread)
        parts = []
        for cluster in self.clusters[assembly]:
            mean, variance = cluster.gp.predict(scores / cluster.stretch, heights)
            noise = off_grid(self.grid, cluster.typical_noise[None], z)
            shape = cluster.level + cluster.contrast * mean
            parts.append((shape, cluster.contrast**2 * variance, noise))
        sizes = np.array([len(cluster.values) for cluster in self.clusters[assembly]])
        return Mixture(sizes / sizes.sum(), *np.stack(parts, axis=1))

    def length_scales(self, names: list[str]) -> dict[str, float]:
        """The median length scale of all clusters, in each input's own unit."""
        clusters = [cluster for own in self.clusters for cluster in own]
        lengths = [one.length_scale * np.append([one.stretch] * len(names), 1) for one in clusters]
        median = np.median(lengths, axis=0)
        return dict(zip([*names, "z"], (median * self.spread).tolist(), strict=True))


def standardise(
    states: np.ndarray, z: np.ndarray, centre: np.ndarray, spread: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """States and heights as z-scores."""
    return (states - centre[:-1]) / spread[:-1], (z - centre[-1]) / spread[-1]
