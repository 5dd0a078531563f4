"""The findings and sections about clusters, which both flux reports show."""

import pandas as pd
from scipy.stats import false_discovery_control

from reactorml.flux.clustering.comparison import (
    dependence_on_state,
    label_table,
    similarity_between,
    summary_table,
)
from reactorml.flux.clustering.groups import OUTLIER, AssemblyClusters
from reactorml.flux.scans.profiles import Profiles
from reactorml.reports.flux.clustering import figures
from reactorml.reports.flux.drawing.core_map import core_map
from reactorml.reports.page.content import Block, Choice, Finding, Section, Table
from reactorml.reports.page.wording import count, listing

FALSE_DISCOVERY_RATE = 0.05
FEW_PROFILES = 10
SOUND_ARI = 0.8  # below this, agreement or stability is worth a warning
ALIKE_ARI = 0.5  # above this, two assemblies are said to group the cycles alike

_SUMMARY_COLUMNS = {
    "assembly": "Assembly",
    "n_clusters": "Clusters",
    "used": "Used by the model",
    "sizes": "Sizes",
    "outliers": "Outliers",
    "ari": "ARI",
    "ami": "AMI",
    "nmi": "NMI",
    "stability": "Stability",
}
_SCORES = {
    "ari": "Adjusted Rand index (ARI)",
    "ami": "Adjusted mutual information (AMI)",
    "nmi": "Normalised mutual information (NMI)",
}


class ClusterStudy:
    """The clusters of a core, compared between algorithms, assemblies and states."""

    def __init__(self, shapes: Profiles, clusters: dict[str, AssemblyClusters]) -> None:
        self.shapes, self.clusters = shapes, clusters
        self.labels = label_table(shapes, clusters)
        self.summary = summary_table(clusters).sort_values(
            ["n_clusters", "assembly"], ascending=[False, True]
        )
        self.split = sorted(name for name, found in clusters.items() if found.n_clusters > 1)
        self.pairs = similarity_between(self.labels)
        self.dependence = dependence_on_state(self.labels, list(shapes.state.columns))
        # Hundreds of tests are made, so some would pass by chance.
        p_values = self.dependence["p_value"].to_numpy(float)
        self.dependence["adjusted"] = false_discovery_control(p_values)

    def findings(self) -> list[Finding]:
        """Which assemblies split, how firmly, with what, and which profiles stand alone."""
        total = count(len(self.clusters), "assembly", "assemblies")
        if self.split:
            names = listing(self.split)
            text = f"The shapes form clusters in {len(self.split)} of {total}: {names}."
            findings = [Finding(text), self._firmness(), self._causes(), *self._similarity()]
        else:
            findings = [Finding(f"No clusters of shapes were found in the {total}.")]
        sizes = self.labels["assembly"].value_counts()
        if len(few := sizes[sizes < FEW_PROFILES].index.difference(self.split)):
            text = f"With so few profiles, clusters may be missed in {listing(few)}."
            findings.append(Finding(text, worrying=True))
        if len(outliers := self._outliers()):
            names = listing(outliers["assembly"] + " in " + outliers["cycle"], limit=5)
            text = f"Set aside as unlike the others: {count(len(outliers), 'profile')} ({names})."
            findings.append(Finding(f"{text} A faulty scan or an unusual state can cause that."))
        return findings

    def _firmness(self) -> Finding:
        split = self.summary[self.summary["n_clusters"] > 1]
        weak = split[~((split["ari"] >= SOUND_ARI) & (split["stability"] >= SOUND_ARI))]
        if len(weak):
            return Finding(
                f"The clusters of {listing(weak['assembly'])} are doubtful: k-means and affinity "
                "propagation disagree, or the clusters change when the profiles are resampled.",
                worrying=True,
            )
        return Finding(
            f"k-means and affinity propagation agree on the clusters (lowest ARI "
            f"{split['ari'].min():.2f}, where 1 is the same grouping), and they hold when the "
            "profiles are resampled."
        )

    def _causes(self) -> Finding:
        related = self.dependence[self.dependence["adjusted"] < FALSE_DISCOVERY_RATE]
        if related.empty:
            variables = listing(self.dependence["variable"].unique(), last="or")
            return Finding(
                f"The clusters show no trend with {variables}, "
                "so expect to know a new profile's cluster only once it is measured."
            )
        counts = (
            related["variable"].value_counts(sort=False).sort_values(ascending=False, kind="stable")
        )
        links = listing(
            f"{name} ({count(n, 'assembly', 'assemblies')})" for name, n in counts.items()
        )
        return Finding(
            f"The clusters go with {links}. There they may reflect the reactor's state or history "
            "rather than chance in the measurement."
        )

    def _similarity(self) -> list[Finding]:
        if self.pairs.empty:
            return []
        alike = int((self.pairs["ari"] > ALIKE_ARI).sum())
        if 2 * alike > len(self.pairs):
            text = "Assemblies change cluster together, which points to a cause common to the core"
        elif alike:
            text = "Some assemblies change cluster together"
        else:
            text = "Assemblies change cluster independently, so no cause common to the core shows"
        pairs = count(len(self.pairs), "pair")
        return [Finding(f"{text} (ARI above {ALIKE_ARI} in {alike:,} of {pairs}).")]

    def _outliers(self) -> pd.DataFrame:
        return self.labels[self.labels["cluster"] == OUTLIER]

    def sections(self, used: dict[str, int] | None = None) -> list[Section]:
        """`used` is the number of clusters that a model kept in each assembly."""
        return [
            Section("Clustered shapes", [self._shapes()]),
            Section("Clusters by assembly", self._overview(used)),
            Section("Similarity between assemblies", self._matrices() if len(self.pairs) else []),
            Section("Clusters against state and cycle", self._states() if self.split else []),
        ]

    def _shapes(self) -> Choice:
        options = {}
        for name in sorted(self.clusters, key=lambda name: (name not in self.split, name)):
            found, cycles = self.clusters[name], self.shapes.cycle[self.shapes.assembly == name]
            options[name] = [figures.shapes_figure(name, found, cycles, self.shapes.units)]
            if name in self.split:
                options[name].append(figures.algorithms_figure(found, cycles))
        return Choice("Assembly", options)

    def _overview(self, used: dict[str, int] | None) -> list[Block]:
        summary = self.summary
        caption = "Sizes count the profiles in each cluster."
        if self.split:
            caption += (
                " The adjusted Rand index (ARI) and the adjusted and normalised mutual information "
                "(AMI, NMI) compare k-means with affinity propagation. Stability is the mean ARI "
                "under resampling. For all four, 1 is perfect."
            )
        if used is not None:
            summary = summary.assign(used=summary["assembly"].map(used).astype("Int64"))
            caption += " The model may use fewer clusters than were found."
        shown = summary.filter(items=list(_SUMMARY_COLUMNS)).rename(columns=_SUMMARY_COLUMNS)
        blocks: list[Block] = [Table(shown.dropna(axis="columns", how="all"), caption)]
        if self.split:
            counts = summary.set_index("assembly")["n_clusters"]
            blocks += core_map(counts, "Clusters", 0, "The number of clusters in each position.")
        if len(outliers := self._outliers()):
            cycles = outliers.groupby("cycle", sort=False)["assembly"]
            frame = pd.DataFrame({"Outliers": cycles.size(), "Assemblies": cycles.agg(", ".join)})
            caption = "Outliers by cycle. Many in one cycle point to the core rather than a scan."
            blocks.append(Table(frame.reset_index(names="Cycle"), caption))
        return blocks

    def _matrices(self) -> list[Block]:
        options = {
            title: [figures.similarity_figure(self.pairs, score)]
            for score, title in _SCORES.items()
        }
        return [Choice("Score", options)]

    def _states(self) -> list[Block]:
        options: dict[str, list[Block]] = {}
        for name in self.split:
            rows = self.shapes.assembly == name
            states = {
                column: [
                    figures.state_figure(
                        self.clusters[name],
                        self.shapes.cycle[rows],
                        state,
                        self.shapes.units.get(column),
                    )
                ]
                for column, state in self.shapes.state[rows].items()
            }
            tests = self.dependence[self.dependence["assembly"] == name]
            frame = pd.DataFrame(
                {
                    "Variable": tests["variable"],
                    "p-value": tests["adjusted"],
                    "Higher in one cluster": tests["adjusted"] < FALSE_DISCOVERY_RATE,
                }
            )
            caption = (
                f"Kruskal-Wallis tests for {name}, adjusted for the number of tests in the core "
                f"(Benjamini-Hochberg, {FALSE_DISCOVERY_RATE:.0%}). They miss a cluster that lies "
                "in the middle of another's range; the figure shows that."
            )
            options[name] = [Choice("State", states)] if states else []
            options[name].append(Table(frame, caption))
        return [Choice("Assembly", options)]
