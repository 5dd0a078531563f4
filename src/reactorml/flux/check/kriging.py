"""What a cycle's other wires say about each wire's departure from the state's prediction.

Departures are split into bands of axial wavelength. In each, they are a part that the whole core
shares plus parts that correlate from assembly to assembly.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from reactorml.flux.scans.medians import median

BAND_EDGES = (0, 12)
PRIOR_WIRES = 4
"""The weight, in wires, of the assumption that a cycle scatters as much as any other."""

TRUSTED_MISFIT = 6.0
ROUNDS = 2
IGNORED = 1e9
TINY = 1e-12


@dataclass(frozen=True)
class Hint:
    """For each of k assemblies, what the other wires tell.

    Attributes
    ----------
    departure : ndarray, shape (k, n)
    variance : ndarray, shape (k,), of its longest waves.
    roughness : ndarray, shape (k,), the factor, 1 or more, on the variance of the shorter waves.
    """

    departure: np.ndarray
    variance: np.ndarray
    roughness: np.ndarray


@dataclass(frozen=True)
class Kriging:
    """Covariances of departures.

    Attributes
    ----------
    weight : ndarray, shape (n,), by which departures are multiplied: about the mean shape.
    core : ndarray, shape (n_bands,), the variance that all wires share.
    between : ndarray, shape (n_bands, n_assemblies, n_assemblies), the rest.
    """

    weight: np.ndarray
    core: np.ndarray
    between: np.ndarray

    def hint(
        self, measured: np.ndarray, departures: np.ndarray, wanted: np.ndarray, doubt: float = 1.0
    ) -> Hint:
        """Predict the assemblies `wanted` (k,) from `departures` (N, n) of those `measured` (N,).

        Each prediction has a robust fit of its own, which never sees the wanted assembly's wire.
        `doubt` multiplies the core's variance, for a state that the model knows badly.
        """
        waves = departures * self.weight @ cosines(len(self.weight))
        own = self.between[0][wanted, wanted]
        predicted = np.zeros((len(wanted), len(self.weight)))
        variance, scatter = own + doubt * self.core[0], np.ones(len(wanted))
        roughness = np.ones(len(wanted))
        is_other = wanted[:, None] != measured
        n_others = is_other.sum(axis=1)
        for count in np.unique(n_others[n_others > 0]):
            rows = np.flatnonzero(n_others == count)
            others = np.nonzero(is_other[rows])[1].reshape(len(rows), count)
            names = measured[others]
            pairs = names[:, :, None], names[:, None, :]
            for number, band in enumerate(bands(len(self.weight))):
                seen, between = waves[:, band][others], self.between[number]
                core = np.full(len(rows), doubt * self.core[number])
                shared, usual = median(seen.swapaxes(1, 2)), np.diag(between)[names]
                if count >= 3:
                    noise = median(np.diag(between)) * 3 / count
                    core = np.maximum(core, np.mean(shared**2, axis=1) - noise)
                matrix = between[pairs] + core[:, None, None]
                if number == 0:
                    distrust, scatter[rows] = _distrust(matrix, usual, seen, shared)
                else:
                    rough, roughness[rows] = _distrust(matrix, usual, seen, shared)
                    distrust = np.maximum(distrust, rough)
                link = between[wanted[rows, None], names] + core[:, None]
                system = _plus_diagonal(matrix, distrust * usual)
                weights = np.linalg.solve(system, link[..., None])[..., 0]
                predicted[rows, band] = (weights[:, None] @ seen)[:, 0]
                if number == 0:
                    variance[rows] = own[rows] + core - np.sum(weights * link, axis=1)
        departure = predicted @ cosines(len(self.weight)).T / self.weight
        return Hint(departure, np.maximum(variance, TINY) * scatter, np.maximum(roughness, 1))


def _distrust(
    matrix: np.ndarray, usual: np.ndarray, seen: np.ndarray, shared: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Variance to add to each wire (k, N), as a multiple of its usual one, and the scatter (k,)."""
    count = seen.shape[1]

    def judge(misfit: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        # With one or two wires, a misfit is as likely a fault as an odd cycle.
        power = max(count - 2, 0) / (count - 2 + PRIOR_WIRES)
        scatter = np.maximum(median(misfit), TINY) ** power
        excess = np.maximum(misfit / (TRUSTED_MISFIT * scatter[:, None]), 1)
        return np.minimum(excess**3 - 1, IGNORED), scatter

    distrust = np.zeros(usual.shape)
    if count >= 3:
        distrust, _ = judge(_mean_square(seen - shared[:, None]) / usual)
    for _ in range(ROUNDS):
        precision = np.linalg.inv(_plus_diagonal(matrix, distrust * usual))
        pivots = np.diagonal(precision, axis1=1, axis2=2)
        left_out = _mean_square(precision @ seen) / pivots**2
        variance = np.maximum(1 / pivots - distrust * usual, 1e-3 * usual)
        before, (distrust, scatter) = distrust, judge(left_out / variance)
        if np.array_equal(before, distrust):
            break
    return distrust, scatter


@cache
def cosines(n_points: int) -> np.ndarray:
    """Orthonormal waves as columns, the longest first."""
    waves = np.cos(np.pi * np.outer(np.arange(n_points) + 0.5, np.arange(n_points)) / n_points)
    return waves / np.linalg.norm(waves, axis=0)


def bands(n_points: int) -> list[slice]:
    """The long waves, and the short ones."""
    edges = [edge for edge in BAND_EDGES if edge < n_points]
    return [slice(*pair) for pair in pairwise([*edges, n_points])]


def _mean_square(waves: np.ndarray) -> np.ndarray:
    return np.vecdot(waves, waves) / waves.shape[-1]


def _plus_diagonal(matrices: np.ndarray, entries: np.ndarray) -> np.ndarray:
    total, along = matrices.copy(), np.arange(entries.shape[-1])
    total[:, along, along] += entries
    return total
