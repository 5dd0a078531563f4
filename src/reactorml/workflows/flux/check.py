"""`flux check`: find, name and repair the faulty scans of new cycles."""

import logging
from pathlib import Path

from reactorml.api.flux import PEERS, ScanCheckSettings, check_scans
from reactorml.files.flux.scans import scan_files
from reactorml.files.outputs.model_folder import model_hash
from reactorml.files.outputs.writing import output_folder, refuse_overwriting
from reactorml.flux.cases import FluxCases
from reactorml.reports.flux.check.findings import (
    peak_findings,
    verdict,
)
from reactorml.reports.page.content import Subject
from reactorml.tracking.registry.checksums import HASH_TAG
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
        result.write(staging, Subject(inputs, None if model == PEERS else model))
        run.log_tags(tags)
        run.log_metrics(result.metrics)
        run.log_outputs(staging)
    for note in result.found.notes:
        logger.warning("%s", note)
    for finding in peak_findings(result.found):
        logger.log(logging.WARNING if finding.worrying else logging.INFO, "%s", finding.text)
    logger.info("%s Report: %s", verdict(result.profiles), out / "report.html")
    return result.not_passed
