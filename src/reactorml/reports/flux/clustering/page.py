"""The report of `flux cluster`."""

from reactorml.flux.clustering.groups import AssemblyClusters
from reactorml.flux.scans.profiles import Profiles
from reactorml.reports.flux.clustering.study import ClusterStudy
from reactorml.reports.flux.drawing.labels import describe_data
from reactorml.reports.page.content import Section, render_page


def cluster_report(shapes: Profiles, clusters: dict[str, AssemblyClusters], origin: str) -> str:
    """The HTML page of `clusters`, which `cluster_core` found in `shapes`."""
    study = ClusterStudy(shapes, clusters)
    sections = [*study.sections(), Section("Data", [describe_data(shapes)])]
    return render_page("Clusters of axial flux shapes", origin, study.findings(), sections)
