"""Groups among each assembly's shapes, found by k-means and confirmed by affinity propagation.

Lone profiles are set aside first. The rest are split into the largest number of clusters that
have gaps between them, on which the two algorithms agree, and that survive resampling. Where no
split does, the assembly has one cluster.
"""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from reactorml.errors import InputError
from reactorml.flux import cluster_algorithms as algorithms
from reactorml.flux.cluster_algorithms import Agreement
from reactorml.flux.cluster_geometry import are_distinct, lone_curves
from reactorml.flux.cluster_settings import ClusterSettings
from reactorml.flux.profiles import Profiles
from reactorml.flux.shapes import complete, z_scores
from reactorml.flux.smoothing import savitzky_golay
from reactorml.progress import track

__all__ = ["OUTLIER", "AssemblyClusters", "ClusterSettings", "cluster_assembly", "cluster_core"]

OUTLIER = -1
NOT_COMPARED = Agreement(np.nan, np.nan, np.nan)

Value = TypeVar("Value")


@dataclass(frozen=True)
class AssemblyClusters:
    """The clusters of one assembly, with its profiles in the order given.

    Attributes
    ----------
    kmeans_labels, affinity_labels : ndarray of int, shape (n_profiles,)
        0 is the largest cluster, and -1 an outlier. If affinity propagation does not converge,
        all its labels are -1.
    agreement : Agreement
        Between the two algorithms, outliers aside. NaN where they were not compared.
    stability : float
        Mean ARI of k-means under resampling; NaN for one cluster.
    preference : float or None
        That of affinity propagation; None where it was not run.
    grid : ndarray, shape (n_points,)
    curves : ndarray, shape (n_profiles, n_points)
        The z-scores that were clustered: gaps filled, and smoothed.
    """

    kmeans_labels: np.ndarray
    affinity_labels: np.ndarray
    agreement: Agreement
    stability: float
    preference: float | None
    grid: np.ndarray
    curves: np.ndarray

    @property
    def labels(self) -> np.ndarray:
        """Each profile's cluster. k-means decides; affinity propagation is its check."""
        return self.kmeans_labels

    @property
    def n_clusters(self) -> int:
        """The number of clusters, outliers aside."""
        return int(self.labels.max()) + 1

    @property
    def centres(self) -> np.ndarray:
        """Each cluster's mean curve, shape (n_clusters, n_points)."""
        return algorithms.centres_of(self.curves, self.labels)


@dataclass(frozen=True)
class _Partition:
    """A split of the profiles that are not outliers, and the evidence for it."""

    kmeans: np.ndarray
    affinity: np.ndarray | None
    agreement: Agreement = NOT_COMPARED
    stability: float = np.nan
    preference: float | None = None


def cluster_core(
    shapes: Profiles, settings: ClusterSettings, seed: int
) -> dict[str, AssemblyClusters]:
    """Cluster each assembly's shapes on their own."""
    names = shapes.assemblies
    for key in ("clusters", "preference"):
        choice = getattr(settings, key)
        if isinstance(choice, dict) and (unknown := sorted(set(choice) - set(names))):
            raise InputError(
                f"The setting {key} names the assembly {unknown[0]}, which the data lack. "
                f"They have {', '.join(names)}."
            )
    return {
        name: cluster_assembly(shapes.select(shapes.assembly == name), settings, seed)
        for name in track(names, "Clustering", len(names))
    }


def cluster_assembly(shapes: Profiles, settings: ClusterSettings, seed: int) -> AssemblyClusters:
    """Cluster the shapes of one assembly."""
    if len(shapes.assemblies) != 1:
        raise InputError(
            f"Expected the shapes of one assembly, not of {len(shapes.assemblies)}. "
            "Use cluster_core for several."
        )
    grid, filled = complete(shapes)
    window = settings.smoothing_window or len(grid) // 18 * 2 + 1
    curves = z_scores(savitzky_golay(filled, window, settings.smoothing_order))
    min_size = settings.min_cluster_size or int(np.clip(round(0.05 * len(curves)), 3, 10))
    kept = np.ones(len(curves), dtype=bool)
    if settings.outlier_factor is not None:
        kept = ~lone_curves(curves, min_size, settings.outlier_factor)

    k = _for_assembly(settings.clusters, shapes.assemblies[0])
    preference = _for_assembly(settings.preference, shapes.assemblies[0])
    if k is None and preference is None:
        partition = _choose(curves[kept], min_size, settings, seed)
    else:
        k = k or _count_at(preference, curves[kept], shapes.assemblies[0], settings, seed)
        labels = algorithms.kmeans(curves[kept], k, seed)
        partition = _assess(curves[kept], labels, preference, settings, seed)

    both = np.full((2, len(curves)), OUTLIER)
    both[0, kept] = partition.kmeans
    both[1, kept] = OUTLIER if partition.affinity is None else partition.affinity
    return AssemblyClusters(
        kmeans_labels=both[0],
        affinity_labels=both[1],
        agreement=partition.agreement,
        stability=partition.stability,
        preference=partition.preference,
        grid=grid,
        curves=curves,
    )


def _for_assembly(choice: Value | dict[str, Value] | None, assembly: str) -> Value | None:
    return choice.get(assembly) if isinstance(choice, dict) else choice


def _count_at(
    preference: float | None, curves: np.ndarray, name: str, settings: ClusterSettings, seed: int
) -> int:
    """The number of clusters that affinity propagation finds at a preference fixed by hand."""
    assert preference is not None
    labels = algorithms.affinity(curves, preference, settings.damping, seed)
    if labels is None:
        raise InputError(
            f"Affinity propagation does not converge for assembly {name} at preference "
            f"{preference:g}. Raise damping, or leave preference unset."
        )
    return int(labels.max()) + 1


def _choose(curves: np.ndarray, min_size: int, settings: ClusterSettings, seed: int) -> _Partition:
    """The finest split that passes every test, or else one cluster."""
    for k in range(min(settings.max_clusters, len(curves) // min_size), 1, -1):
        labels = algorithms.kmeans(curves, k, seed)
        stray = np.bincount(labels)[labels] < min_size
        if stray.any() and not stray.all():
            # A few odd curves have taken a centre that a real group may need.
            labels = algorithms.kmeans(curves, k, seed, ~stray)
        sizes = np.bincount(labels)
        if len(sizes) < k or sizes.min() < min_size:
            continue
        if not are_distinct(curves, labels, settings.min_separation):
            continue
        partition = _assess(curves, labels, None, settings, seed)
        if (
            partition.agreement.ari >= settings.min_agreement
            and partition.stability >= settings.min_stability
        ):
            return partition
    together = np.zeros(len(curves), dtype=int)
    return _Partition(together, together)


def _assess(
    curves: np.ndarray,
    labels: np.ndarray,
    preference: float | None,
    settings: ClusterSettings,
    seed: int,
) -> _Partition:
    """Put k-means labels to affinity propagation and to resampling."""
    if preference is not None:
        found = algorithms.affinity(curves, preference, settings.damping, seed)
    elif labels.any():
        preference, found = algorithms.tune_affinity(curves, labels, settings.damping, seed)
    else:
        return _Partition(labels, labels)
    agreement = NOT_COMPARED if found is None else algorithms.agreement_between(labels, found)
    stability = algorithms.stability(curves, labels, seed) if labels.any() else np.nan
    return _Partition(labels, found, agreement, stability, preference)
