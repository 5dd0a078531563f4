"""`reactorml simulate wires`: synthetic scans, and their truth in a file of its own."""

import logging
from collections.abc import Sequence
from pathlib import Path

from reactorml.files.settings import load_settings
from reactorml.files.tables.io import write_table
from reactorml.simulators.wires import scans as wires

logger = logging.getLogger(__name__)


def simulate_wires(
    out: Path, params: str | None, assignments: Sequence[str], seed: int | None
) -> None:
    """Write the scans to `out`, and the truth beside it as `<stem>.truth.csv`."""
    settings = load_settings(wires.WireSettings, params, assignments, seed=seed)
    scans, truth = wires.simulate_wires(settings)
    truth_path = out.with_name(f"{out.stem}.truth.csv")
    write_table(scans, out)
    write_table(truth, truth_path)
    logger.info(
        "Wrote %d synthetic wires to %s, and their truth to %s.", len(truth), out, truth_path
    )
