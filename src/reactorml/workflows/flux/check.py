"""`flux check`: find, name and repair the faulty scans of new cycles."""

import logging
from pathlib import Path

import pandas as pd

from reactorml.api.flux import PEERS, ScanCheckSettings, check_scans
from reactorml.files.flux.scans import scan_files
from reactorml.files.outputs.model_folder import model_hash
from reactorml.files.outputs.writing import output_folder, refuse_overwriting, write_json
from reactorml.files.tables.io import write_table
from reactorml.flux.cases import FluxCases
from reactorml.reports.flux.check.findings import fault_counts, faulty, unjudged, verdict
from reactorml.tracking.registry.entry import HASH_TAG
from reactorml.workflows.shared.recording import recorded_run

logger = logging.getLogger(__name__)

COMMAND = "flux check"


def check(
    model: str, data: list[Path], out: Path, settings: ScanCheckSettings, states: Path | None = None
) -> int:
    """Check the scans in `data`, write the results to `out`, and count those that did not pass."""
    data = scan_files(data, states)
    inputs = [*data, states] if states else list(data)
    refuse_overwriting(inputs if model == PEERS else [model, *inputs], out)
    result = check_scans(model, data, states, **settings.model_dump(exclude_unset=True))
    origin, tags = result.origin, {"reactorml.checked_with": model}
    with (
        recorded_run(COMMAND, result.settings, inputs, origin, experiment="flux-checks") as run,
        output_folder(out, COMMAND) as staging,
    ):
        if result.folder:
            tags[HASH_TAG] = model_hash(result.folder)
            run.score_versions(FluxCases(result.scans), result.folder)
        metrics = _metrics(result.profiles, result.cycles)
        write_table(result.profiles, staging / "profiles.csv")
        write_table(result.points, staging / "points.csv")
        write_table(result.cycles, staging / "cycles.csv")
        write_json({**metrics, "origin": origin}, staging / "metrics.json")
        result.write_report(staging / "report.html")
        run.log_tags(tags)
        run.log_metrics(metrics)
        run.log_outputs(staging)
    for note in result.found.notes:
        logger.warning("%s", note)
    logger.info("%s Report: %s", verdict(result.profiles), out / "report.html")
    return len(result.not_passed)


def _metrics(wires: pd.DataFrame, cycles: pd.DataFrame) -> dict[str, float]:
    measured = wires[wires["measured"]]
    metrics = {
        "cycles": len(cycles),
        "core_states_changed": int(cycles["core_state_changed"].sum()),
        "profiles": len(measured),
        "faulty": len(faulty(wires)),
        "no_verdict": len(unjudged(wires)),
        "estimated": len(wires) - len(measured),
        "nrmse": measured["nrmse"].mean(),
        "nrmse_ok": measured.loc[measured["ok"].fillna(False), "nrmse"].mean(),
        "max_peaking_factor": wires["peaking_factor"].max(),
        **{f"faults.{name}": number for name, number in fault_counts(wires).items()},
    }
    return {name: value for name, value in metrics.items() if pd.notna(value)}
