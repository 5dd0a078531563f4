"""Groups among each assembly's shapes, found by k-means and confirmed by affinity propagation.

Lone profiles are set aside first. The rest are split into the largest number of clusters that
have gaps between them, on which the two algorithms agree, and that survive resampling. Where no
split does, the assembly has one cluster.

The spread that the bank causes can hide a gap, so each split is tried first on the curves less
their trend with the state, then on the curves themselves, where groups that follow the state show.
A preference fixed by hand applies to the curves themselves, as in the paper.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from reactorml.errors import InputError
from reactorml.flux.clustering import algorithms
from reactorml.flux.clustering.algorithms import Agreement
from reactorml.flux.clustering.geometry import are_distinct, lone_curves, without_trend
from reactorml.flux.clustering.settings import ClusterSettings
from reactorml.flux.clustering.smoothing import savitzky_golay
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.scans.shapes import complete, z_scores
from reactorml.parallel import run_all

__all__ = ["OUTLIER", "AssemblyClusters", "ClusterSettings", "cluster_assembly", "cluster_core"]

OUTLIER = -1
NOT_COMPARED = Agreement(np.nan, np.nan, np.nan)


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
    own = (shapes.select(shapes.assembly == name) for name in names)
    tasks = [partial(cluster_assembly, one, settings, seed) for one in own]
    # Starting local workers would take longer than the clustering.
    return dict(zip(names, run_all(tasks, 1, "Clustering"), strict=True))


def cluster_assembly(shapes: Profiles, settings: ClusterSettings, seed: int) -> AssemblyClusters:
    """Cluster the shapes of one assembly."""
    if len(shapes.assemblies) != 1:
        raise InputError(
            f"Expected the shapes of one assembly, not of {len(shapes.assemblies)}. "
            "Use cluster_core for several."
        )
    grid, filled = complete(shapes)
    window = settings.smoothing_window or len(grid) // 18 * 2 + 1
    curves = savitzky_golay(filled, window, settings.smoothing_order)
    # A scale for each profile hides how flat it is, which may be the main difference between them.
    alone = not settings.keeps_flatness
    curves = z_scores(curves if alone else curves.ravel()).reshape(curves.shape)
    min_size = settings.min_cluster_size or int(np.clip(round(0.05 * len(curves)), 3, 10))
    kept = np.ones(len(curves), dtype=bool)
    if settings.outlier_factor is not None:
        kept = ~lone_curves(curves, min_size, settings.outlier_factor)

    state = shapes.state.to_numpy(dtype=float)[kept]
    partition = _partition(curves[kept], state, shapes.assemblies[0], min_size, settings, seed)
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


def _for_assembly[Value](choice: Value | dict[str, Value] | None, assembly: str) -> Value | None:
    return choice.get(assembly) if isinstance(choice, dict) else choice


def _partition(
    curves: np.ndarray,
    state: np.ndarray,
    assembly: str,
    min_size: int,
    settings: ClusterSettings,
    seed: int,
) -> _Partition:
    """The finest split that passes every test; else the one asked for; else one cluster."""
    k = _for_assembly(settings.clusters, assembly)
    preference = _for_assembly(settings.preference, assembly)
    if preference is None:
        detrended = without_trend(curves, state)
        views = [curves] if detrended is None else [detrended, curves]
        for count in [k] if k else range(settings.max_clusters, 1, -1):
            for view in views:
                if partition := _convincing_split(view, count, min_size, settings, seed):
                    return partition
    elif k is None:
        found = algorithms.affinity(curves, preference, settings.damping, seed)
        if found is None:
            raise InputError(
                f"Affinity propagation does not converge for assembly {assembly} at preference "
                f"{preference:g}. Raise damping, or leave preference unset."
            )
        k = int(found.max()) + 1
    return _assess(curves, algorithms.kmeans(curves, k or 1, seed), preference, settings, seed)


def _convincing_split(
    curves: np.ndarray, k: int, min_size: int, settings: ClusterSettings, seed: int
) -> _Partition | None:
    """The split into k clusters, if they are large, distinct, agreed on and stable."""
    if not 1 < k <= len(curves) // min_size:
        return None
    labels = algorithms.kmeans(curves, k, seed)
    stray = np.bincount(labels)[labels] < min_size
    if stray.any():
        # A few odd curves have taken a centre that a real group may need.
        labels = algorithms.kmeans(curves, k, seed, ~stray)
    sizes = np.bincount(labels, minlength=k)
    if sizes.min() < min_size or not are_distinct(curves, labels, settings.min_separation):
        return None
    partition = _assess(curves, labels, None, settings, seed)
    agreed = partition.agreement.ari >= settings.min_agreement
    return partition if agreed and partition.stability >= settings.min_stability else None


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
