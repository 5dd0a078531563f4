"""k-means and affinity propagation on curves, and how far two labellings agree.

scikit-learn is imported on first use, so that predicting from a model folder never loads it.
"""

import warnings
from typing import NamedTuple

import numpy as np

from reactorml.flux.clustering.geometry import squared_distances

RESAMPLES = 8
PREFERENCE_TRIALS = 6


class Agreement(NamedTuple):
    """Adjusted Rand index, and adjusted and normalised mutual information: 1 if identical."""

    ari: float
    ami: float
    nmi: float


def agreement_between(first: np.ndarray, second: np.ndarray) -> Agreement:
    """The three similarity scores of two labellings of the same profiles."""
    from sklearn import metrics

    return Agreement(
        float(metrics.adjusted_rand_score(first, second)),
        float(metrics.adjusted_mutual_info_score(first, second)),
        float(metrics.normalized_mutual_info_score(first, second)),
    )


def by_size(labels: np.ndarray) -> np.ndarray:
    """The same partition, numbered from the largest cluster; ties go to the one met first."""
    _, first, index, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    return np.argsort(np.lexsort((first, -sizes)))[index]


def centres_of(curves: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mean curve of clusters 0, 1, ...: shape (n_clusters, n_points)."""
    return np.array([curves[labels == label].mean(axis=0) for label in range(labels.max() + 1)])


def kmeans(curves: np.ndarray, k: int, seed: int, fit_on: np.ndarray | None = None) -> np.ndarray:
    """Each curve's nearest of at most k centres, fitted to the rows `fit_on` (default: all)."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    if k == 1:
        return np.zeros(len(curves), dtype=int)
    sample = curves if fit_on is None else curves[fit_on]
    with warnings.catch_warnings():
        # Identical curves give fewer than k clusters, which the labels show.
        warnings.simplefilter("ignore", ConvergenceWarning)
        model = KMeans(min(k, len(sample)), n_init=4, random_state=seed).fit(sample)
    return by_size(squared_distances(curves, model.cluster_centers_).argmin(axis=1))


def stability(curves: np.ndarray, labels: np.ndarray, seed: int) -> float:
    """Mean ARI between `labels` and what k-means finds from random 80% shares of the curves."""
    from sklearn.metrics import adjusted_rand_score

    random = np.random.default_rng(seed)
    scores = []
    for _ in range(RESAMPLES):
        rows = random.permutation(len(curves))[: round(0.8 * len(curves))]
        again = kmeans(curves, labels.max() + 1, int(random.integers(2**31)), rows)
        scores.append(1.0 if np.array_equal(labels, again) else adjusted_rand_score(labels, again))
    return float(np.mean(scores))


def affinity(curves: np.ndarray, preference: float, damping: float, seed: int) -> np.ndarray | None:
    """Labels by affinity propagation, or None if its messages do not settle."""
    from sklearn.cluster import affinity_propagation
    from sklearn.exceptions import ConvergenceWarning

    with warnings.catch_warnings():
        warnings.simplefilter("error", ConvergenceWarning)
        warnings.filterwarnings("ignore", "All samples have mutually equal similarities")
        try:
            _, labels = affinity_propagation(
                -squared_distances(curves, curves),
                preference=preference,
                damping=damping,
                # Heavier damping moves the messages more slowly.
                convergence_iter=round(5 / (1 - damping)),
                max_iter=round(80 / (1 - damping)),
                random_state=seed,
            )
        except ConvergenceWarning:
            return None
    return by_size(labels)


def tune_affinity(
    curves: np.ndarray, labels: np.ndarray, damping: float, seed: int
) -> tuple[float, np.ndarray | None]:
    """A preference at which affinity propagation finds as many clusters as `labels` has.

    Minus the preference is the price of a cluster. It has to be less than merging two clusters
    would cost, and more than splitting one would save, which is at most the scatter in it. The
    search starts between those and bisects on a logarithmic scale. Returns the closest try.
    """
    k, sizes, centres = labels.max() + 1, np.bincount(labels), centres_of(curves, labels)
    merging = squared_distances(centres, centres) / np.add.outer(1 / sizes, 1 / sizes)
    cheapest_merge = merging[np.triu_indices(k, 1)].min()
    scatter = np.bincount(labels, np.sum((curves - centres[labels]) ** 2, axis=1)).max()
    price = float(np.sqrt(cheapest_merge * max(scatter, 1e-3 * cheapest_merge)))
    low, high = price / 16, price * 16
    tries = []
    for _ in range(PREFERENCE_TRIALS):
        found = affinity(curves, -price, damping, seed)
        # Messages oscillate when the price is too high for any exemplar to emerge.
        count = 0 if found is None else found.max() + 1
        tries.append((np.inf if found is None else abs(count - k), -price, found))
        if count == k:
            break
        low, high = (price, high) if count > k else (low, price)
        price = float(np.sqrt(low * high))
    return min(tries, key=lambda attempt: attempt[0])[1:]
