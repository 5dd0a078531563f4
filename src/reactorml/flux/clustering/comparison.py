"""Tables of the clusters: by profile, by assembly, between assemblies and against the state."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from reactorml.flux.clustering.algorithms import Agreement, agreement_between
from reactorml.flux.clustering.groups import OUTLIER, AssemblyClusters
from reactorml.flux.scans.profiles import Profiles

CYCLE_ORDER = "cycle order"


def label_table(shapes: Profiles, clusters: dict[str, AssemblyClusters]) -> pd.DataFrame:
    """A row a profile, in cycle order: cycle, assembly, cluster, kmeans, affinity and the state."""
    labels = np.full((3, len(shapes)), OUTLIER)
    for name in shapes.assemblies:
        found = clusters[name]
        labels[:, shapes.assembly == name] = (
            found.labels,
            found.kmeans_labels,
            found.affinity_labels,
        )
    columns = dict(zip(("cluster", "kmeans", "affinity"), labels, strict=True))
    table = pd.DataFrame({"cycle": shapes.cycle, "assembly": shapes.assembly, **columns})
    return table.join(shapes.state, suffixes=("", "_state"))


def summary_table(clusters: dict[str, AssemblyClusters]) -> pd.DataFrame:
    """A row an assembly, with sizes as in `53+33`. The scores are blank for one cluster."""
    return pd.DataFrame(
        {
            "assembly": name,
            "n_clusters": found.n_clusters,
            "sizes": "+".join(map(str, np.bincount(found.labels[found.labels != OUTLIER]))),
            "outliers": int(np.sum(found.labels == OUTLIER)),
            **found.agreement._asdict(),
            "stability": found.stability,
            "preference": np.nan if found.preference is None else found.preference,
        }
        for name, found in clusters.items()
    )


def similarity_between(labels: pd.DataFrame) -> pd.DataFrame:
    """How alike two split assemblies group the cycles in which neither is absent or an outlier.

    Scores near 1 point to a cause common to the core, and near 0 to chance in each assembly.
    """
    split = _split_assemblies(labels)
    by_cycle = split.pivot(index="cycle", columns="assembly", values="cluster")
    rows = []
    for first, second in combinations(by_cycle.columns, 2):
        shared = by_cycle[[first, second]].dropna().to_numpy(dtype=int).T
        # Where the shared cycles all lie in one cluster there is nothing to compare.
        if all(len(np.unique(side)) > 1 for side in shared):
            rows.append((first, second, *agreement_between(*shared)))
    return pd.DataFrame(rows, columns=["first", "second", *Agreement._fields])


def dependence_on_state(labels: pd.DataFrame, state_columns: Sequence[str]) -> pd.DataFrame:
    """Whether each split assembly's clusters differ in a state, or in the order of the cycles.

    `p_value` is that of the Kruskal-Wallis test, not corrected for the number of rows; it is 1
    for a variable that does not vary.
    """
    from scipy.stats import kruskal

    labels = labels.assign(**{CYCLE_ORDER: pd.factorize(labels["cycle"])[0]})
    rows = []
    for name, own in _split_assemblies(labels).groupby("assembly"):
        for variable in (*state_columns, CYCLE_ORDER):
            samples = [values.to_numpy() for _, values in own.groupby("cluster")[variable]]
            p_value = kruskal(*samples).pvalue if own[variable].nunique() > 1 else 1.0
            rows.append((name, variable, float(p_value)))
    return pd.DataFrame(rows, columns=["assembly", "variable", "p_value"])


def _split_assemblies(labels: pd.DataFrame) -> pd.DataFrame:
    """The rows, outliers aside, of the assemblies that have several clusters."""
    kept = labels[labels["cluster"] != OUTLIER]
    return kept[kept.groupby("assembly")["cluster"].transform("nunique") > 1]
