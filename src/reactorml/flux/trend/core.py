"""The shape that all wires of a cycle share, as it follows the state and the fuel's age."""

from functools import cached_property

import numpy as np

from reactorml.flux.scans.grid import off_grid
from reactorml.flux.trend.ensemble import Moments, Trend
from reactorml.stored import Fitted

SHARING = 1.0


class CoreShape(Fitted):
    """A typical shape plus axial modes, whose coefficients are a `Trend`.

    Attributes
    ----------
    columns : the state columns that it depends on: those nearly constant within each cycle.
    grid, typical : ndarray, shape (n_nodes,)
    modes : ndarray, shape (n_modes, n_nodes), orthonormal.
    """

    columns: list[int]
    grid: np.ndarray
    typical: np.ndarray
    modes: np.ndarray
    trend: Trend

    def predict(self, states: np.ndarray, z: np.ndarray) -> Moments:
        """Mean and variance, shape (k, m), in a new cycle at states (k, n_columns)."""
        # The assemblies of one request come one after another with the same states.
        key = states.tobytes()
        if (found := self._latest.get(key)) is None:
            found = self.on_grid(self.trend.predict(states[:, self.columns]))
            self._latest.clear()
            self._latest[key] = found
        mean, variance = found
        return off_grid(self.grid, mean, z), off_grid(self.grid, variance, z)

    def on_grid(self, coefficients: Moments) -> Moments:
        """A shape's mean and variance, (k, n_nodes), from its coefficients'."""
        mean, variance = coefficients
        return self.typical + mean @ self.modes, variance @ self.modes**2

    def extended(self, state: np.ndarray, shape: np.ndarray) -> CoreShape:
        """With one more cycle, of this state (n_columns,) and shape (n_nodes,)."""
        trend = self.trend
        kernels = trend.kernels.followed_by(state[self.columns])
        values = np.vstack([trend.values, self.modes @ (shape - self.typical)])
        trend = Trend.fit(kernels, values, trend.scatter, SHARING).pruned()
        return CoreShape(
            columns=self.columns,
            grid=self.grid,
            typical=self.typical,
            modes=self.modes,
            trend=trend,
        )

    @cached_property
    def _latest(self) -> dict[bytes, Moments]:
        return {}
