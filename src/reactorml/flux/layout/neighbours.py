"""The shapes of positions that were seldom or never measured, from those that often were."""

import numpy as np

from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.layout.covariance import fit_covariance, krige
from reactorml.flux.layout.positions import CoreLayout
from reactorml.stored import Fitted

MAX_SOURCES = 12
SELDOM = 0.25
"""A position with under this share of the usual number of scans borrows from the others."""


class Borrowing(Fitted):
    """One position as a weighted mean of others.

    Attributes
    ----------
    weights : ndarray, shape (n_sources,), of sum 1.
    variance : ndarray, shape (n_nodes,), of what they do not tell.
    """

    sources: list[int]
    weights: np.ndarray
    variance: np.ndarray

    def mixture(self, parts: list[Mixture], variance: np.ndarray) -> Mixture:
        """From the sources' predictions, and this one's `variance` at the same heights."""
        shares = np.abs(self.weights) / np.abs(self.weights).sum()
        mean = np.tensordot(self.weights, [part.mean for part in parts], 1)
        noise = np.tensordot(shares, [part.noise for part in parts], 1)
        total = np.tensordot(shares, [part.std**2 for part in parts], 1)
        return Mixture(np.ones(1), mean[None], (total - noise + variance)[None], noise[None])


def combined(own: Mixture, borrowed: Mixture) -> Mixture:
    """A position's own prediction and the borrowed one, each weighted by its precision."""
    share = borrowed.model_variance / (borrowed.model_variance + own.model_variance)
    means = share * own.means + (1 - share) * borrowed.means
    # Both hold the scatter of a new cycle, which combining them does not lessen.
    variance = np.minimum(own.model_variance, borrowed.model_variance)
    return Mixture(own.probability, means, variance, own.noise_variance)


def fit_borrowings(
    layout: CoreLayout, curves: np.ndarray, scans: np.ndarray
) -> dict[str, Borrowing]:
    """By the name of each position that borrows.

    Parameters
    ----------
    curves : ndarray, shape (k, n_states, n_nodes), predicted for the layout's first k positions.
    scans : ndarray, shape (k,), how often each was measured.
    """
    often = scans >= SELDOM * np.median(scans)
    order = np.append(np.flatnonzero(often), np.flatnonzero(~often))
    names = [layout.names[number] for number in order]
    ordered, count = layout.starting_with(names), int(often.sum())
    curves = curves[often] - curves[often].mean(axis=0)
    covariance = fit_covariance(ordered, curves.reshape(count, -1).T)
    pattern = np.mean(curves**2, axis=(0, 1)) + 1e-20
    found = {}
    for target in range(count, len(ordered.names)):
        weights, _ = krige(covariance, np.arange(count), target)
        sources = np.argsort(-np.abs(weights), kind="stable")[:MAX_SOURCES]
        weights, variance = krige(covariance, sources, target)
        found[ordered.names[target]] = Borrowing(
            sources=order[sources].tolist(),
            weights=weights,
            variance=variance * pattern / pattern.mean(),
        )
    return found
