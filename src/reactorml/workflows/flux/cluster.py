"""`flux cluster`: find the groups among each assembly's measured shapes."""

import logging
from pathlib import Path

import pandas as pd

from reactorml.files.flux.scans import scan_files
from reactorml.files.outputs.writing import output_folder, refuse_overwriting, write_json
from reactorml.files.tables.io import write_table
from reactorml.flux.clustering.comparison import label_table, similarity_between, summary_table
from reactorml.flux.clustering.groups import cluster_core
from reactorml.flux.scans.shapes import to_shapes
from reactorml.reports.flux.clustering.page import cluster_report
from reactorml.reports.page.content import Subject
from reactorml.runner.scheduler import SchedulerSettings, on_scheduler
from reactorml.workflows.flux.inputs import FluxInputSettings, read_profiles
from reactorml.workflows.shared.recording import recorded_run

logger = logging.getLogger(__name__)

COMMAND = "flux cluster"


class FluxClusterSettings(FluxInputSettings, SchedulerSettings):
    """All settings of `flux cluster`."""


def cluster(
    data: list[Path], out: Path, settings: FluxClusterSettings, states: Path | None = None
) -> None:
    """Cluster the scans in `data`, write the results to the folder `out`, and log a run.

    Beside `metrics.json` and `report.html` it writes `clusters.csv` (a row a profile),
    `assemblies.csv` (a row an assembly) and `similarity.csv` (a row a pair of split assemblies).
    """
    data = scan_files(data, states)
    inputs = [*data, states] if states else list(data)
    refuse_overwriting(inputs, out)
    profiles, origin = read_profiles(data, states, settings)
    with (
        on_scheduler(settings.scheduler, settings.jobs),
        recorded_run(COMMAND, settings, inputs, origin, experiment="flux-clusters") as run,
        output_folder(out, COMMAND) as staging,
    ):
        shapes = to_shapes(profiles)
        clusters = cluster_core(shapes, settings, settings.seed)
        labels, summary = label_table(shapes, clusters), summary_table(clusters)
        metrics = _metrics(labels, summary)
        write_json({**metrics, "origin": origin}, staging / "metrics.json")
        write_table(labels, staging / "clusters.csv")
        write_table(summary, staging / "assemblies.csv")
        write_table(similarity_between(labels), staging / "similarity.csv")
        report = Subject(inputs).named_in(cluster_report(shapes, clusters, origin))
        (staging / "report.html").write_bytes(report.encode())
        run.log_metrics(metrics)
        # From the staging folder: `out` may also hold the user's own files.
        run.log_outputs(staging)
    logger.info(
        "Assemblies with several clusters: %d of %d. Outliers: %d of %d profiles. Report: %s",
        metrics["split_assemblies"],
        metrics["assemblies"],
        metrics["outliers"],
        metrics["profiles"],
        out / "report.html",
    )


def _metrics(labels: pd.DataFrame, summary: pd.DataFrame) -> dict[str, float]:
    """Counts and, where an assembly is split, the lowest agreement and stability."""
    split = summary[summary["n_clusters"] > 1]
    lowest = split[["ari", "ami", "nmi", "stability"]].min().dropna()
    return {
        "profiles": len(labels),
        "cycles": labels["cycle"].nunique(),
        "assemblies": len(summary),
        "split_assemblies": len(split),
        "outliers": int(summary["outliers"].sum()),
        **{f"min_{name}": float(value) for name, value in lowest.items()},
    }
