"""One scan beside the shapes that the state alone predicts for it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reactorml.flux.scans.medians import median

OFFSET = 0.1
"""Added to shapes before they are divided, so that a wire's dim ends do not dominate a ratio."""

MAD_TO_STD = 1.4826
WINDOW = 5
JUMP = 5.0
END_SLACK = 0.2
DEAD = 0.02
LIT = 0.15


@dataclass(frozen=True)
class Wire:
    """A scan, in any unit, within its assembly's height.

    Attributes
    ----------
    z, values, noise : ndarray, shape (m,); `values` is NaN in gaps, and `noise` may be None.
    grid : ndarray, shape (n,)
    prior : ndarray, shape (n_clusters, n), each cluster's shape as predicted from the state.
    probability : ndarray, shape (n_clusters,)
    """

    assembly: int
    z: np.ndarray
    values: np.ndarray
    noise: np.ndarray | None
    grid: np.ndarray
    prior: np.ndarray
    probability: np.ndarray

    @cached_property
    def plausible(self) -> np.ndarray:
        """The points, shape (m,), that are neither missing, dead nor far from their neighbours."""
        from scipy.ndimage import median_filter

        shape = np.interp(self.z, self.grid, self.probability @ self.prior)
        keep = np.isfinite(self.values)
        values = self.values * shape[keep].sum() / self.values[keep].sum()
        alive = keep & ((values > DEAD * shape) | (shape < LIT))
        keep = alive if alive.sum() >= WINDOW else keep
        difference = (values - shape)[keep]
        jump = difference - median_filter(difference, WINDOW, mode="mirror")
        root = np.sqrt(shape[keep] + OFFSET)
        # Steps tell the noise; the jumps do not, since many of them are exactly zero.
        usual = MAD_TO_STD * median(np.abs(np.diff(difference)) / root[1:])
        allowed = JUMP * usual * root + 0.02
        # A sound wire may bend sharply at its ends, where there is no other side to compare with.
        allowed[: WINDOW // 2] += END_SLACK
        allowed[-(WINDOW // 2) :] += END_SLACK
        keep[keep] = np.abs(jump) <= allowed
        return keep

    def departure(self, shapes: np.ndarray) -> tuple[int, np.ndarray]:
        """The closest of `shapes` (k, n), and the wire's relative departure from it, on the grid.

        Clusters are told apart after a tilt is removed, since the whole core may share one.
        """
        z, values = self.z[self.plausible], self.values[self.plausible]
        at_wire = np.array([np.interp(z, self.grid, shape) for shape in shapes])
        scaled = values * at_wire.sum(axis=1, keepdims=True) / values.sum()
        cluster = 0
        if len(shapes) > 1:
            height = (z - z[0]) / np.ptp(self.grid)
            tilts = np.linalg.qr(np.vander(height, 3) * at_wire.mean(axis=0)[:, None])[0]
            left = scaled - at_wire
            cluster = int(np.argmin(np.sum((left - left @ tilts @ tilts.T) ** 2, axis=1)))
        ratio = (scaled[cluster] - at_wire[cluster]) / (at_wire[cluster] + OFFSET)
        # Beyond the last point, its own noise would be repeated all along the gap.
        few = max(len(z) // 30, 1)
        return cluster, np.interp(self.grid, z, ratio, ratio[:few].mean(), ratio[-few:].mean())

    def expected(self, departure: np.ndarray) -> np.ndarray:
        """Each cluster's shape, (n_clusters, n), given a relative departure from `prior`."""
        shapes = np.maximum(self.prior + (self.prior + OFFSET) * departure, 1e-6)
        return shapes * self.prior.mean(axis=1, keepdims=True) / shapes.mean(axis=1, keepdims=True)
