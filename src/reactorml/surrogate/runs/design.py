"""Recognising how the runs were laid out, which decides what must be held out to score a model."""

from dataclasses import dataclass, field
from math import prod
from typing import Literal

import numpy as np
import scipy

from reactorml.surrogate.scaling.blocks import some_rows
from reactorml.surrogate.scaling.levels import rough_levels
from reactorml.surrogate.scaling.warp import skewed_columns, straightened

MAX_LEVELS = 32
MAX_SWEEP_LEVELS = 64
MAX_UNEVEN_LEVELS = 5
SWEPT_SHARE = 0.8
CLUSTER_RUNS = 2000
MIN_CLUSTER_RUNS = 3
MANY_CLUSTERS = 10
"""From this many, the space between the clusters can be learnt, and scored by leaving them out."""


@dataclass(frozen=True)
class Design:
    """The layout of the runs in the space of the inputs.

    Attributes
    ----------
    levels : for each numeric input that keeps to a few values, but at least three, those values.
    cluster : (n_rows,), each row's cluster, if the runs lie in separate clusters.
    complete : whether every case in the domain that lies on the levels was run.
    """

    kind: Literal["scattered", "grid", "sweep", "clusters"] = "scattered"
    levels: dict[int, np.ndarray] = field(default_factory=dict)
    cluster: np.ndarray | None = None
    complete: bool = False

    @property
    def many_clusters(self) -> bool:
        return self.cluster is not None and self.cluster.max() + 1 >= MANY_CLUSTERS


def find_design(x: np.ndarray, numeric: list[int]) -> Design:
    """The design of x (n_rows, n_inputs), which has no axis. Only `numeric` columns have levels."""
    cases, case = np.unique(x, axis=0, return_inverse=True)
    tallies = [np.unique(column, return_counts=True) for column in cases.T]
    if _is_sweep(cases, tallies):
        levels = {j: tallies[j][0] for j in numeric if len(tallies[j][0]) >= 3}
        if levels and max(map(len, levels.values())) <= MAX_SWEEP_LEVELS:
            return Design("sweep", levels, complete=True)
    few = [j for j in numeric if len(tallies[j][0]) <= max(min(MAX_LEVELS, len(cases) / 2), 2)]
    scattered = [j for j in numeric if j not in few]
    cluster = _clusters(cases[:, scattered]) if scattered else None
    clustered = Design("clusters", cluster=None if cluster is None else cluster[case.ravel()])
    # Beside scattered inputs, one with many values, some rare, was drawn at random and rounded.
    levels = {
        j: values
        for j in few
        for values, counts in [tallies[j]]
        if len(values) >= 3
        and (
            not scattered or len(values) <= MAX_UNEVEN_LEVELS or counts.min() >= 0.3 * counts.mean()
        )
    }
    # A few clusters may look like levels, but the space between them is outside the domain.
    if cluster is None or clustered.many_clusters:
        rough = {j: own for j in numeric if (own := rough_levels(cases[:, j])) is not None}
        levels = dict(sorted((levels | rough).items()))
    if levels:
        return Design("grid", levels, complete=len(cases) == prod(len(v) for v, _ in tallies))
    return Design() if cluster is None else clustered


def _is_sweep(cases: np.ndarray, tallies: list[tuple[np.ndarray, np.ndarray]]) -> bool:
    """Whether the runs move one input at a time, from a base case or in even steps."""
    if cases.shape[1] == 1:
        values = tallies[0][0]
        steps = [np.diff(values), *([np.diff(np.log(values))] if values[0] > 0 else [])]
        return any(np.ptp(own) < 0.05 * own.mean() for own in steps)
    base = np.array([values[counts.argmax()] for values, counts in tallies])
    rests = all(counts.max() >= 3 for _, counts in tallies)
    return rests and bool(np.mean((cases != base).sum(axis=1) <= 1) >= SWEPT_SHARE)


def _clusters(cases: np.ndarray) -> np.ndarray | None:
    """Each case's cluster, if the spaces between groups of runs dwarf those within them."""
    hierarchy = scipy.cluster.hierarchy
    z = straightened(cases, skewed_columns(cases))
    z = z / np.ptp(z, axis=0)
    sample = np.unique(z[some_rows(len(z), CLUSTER_RUNS)], axis=0)
    if len(sample) < 4 * MIN_CLUSTER_RUNS:
        return None
    tree = hierarchy.linkage(sample, "single")
    # Among evenly scattered runs, hardly any link encloses fifty times the usual volume.
    cut = np.median(tree[:, 2]) * max(2.5, 50 ** (1 / z.shape[1]))
    found = hierarchy.fcluster(tree, cut, "distance")
    sizes = np.bincount(found)
    kept = sizes[found] >= MIN_CLUSTER_RUNS
    if kept.mean() < 0.8 or sizes.max() > 0.8 * len(sample):
        return None
    # Pieces that nearly touch are one cluster, and a chain of such pieces is none.
    sample = sample[kept]
    found = hierarchy.fcluster(hierarchy.linkage(sample, "single"), 1.5 * cut, "distance") - 1
    if np.bincount(found).max() > 0.8 * len(sample):
        return None
    links = hierarchy.linkage(sample, "single")[-found.max() :, 2]
    return found[scipy.spatial.KDTree(sample).query(z)[1]] if np.median(links) > 2 * cut else None
