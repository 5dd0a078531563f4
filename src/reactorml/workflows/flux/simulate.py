"""`reactorml simulate wires`: synthetic scans, and their truth in a file of its own."""

import logging
from pathlib import Path

from reactorml.files.tables.io import write_table
from reactorml.simulators.wires import scans as wires

logger = logging.getLogger(__name__)


def simulate_wires(out: Path, settings: wires.WireSettings) -> None:
    """Write the scans to `out`, and the truth beside it as `<stem>.truth.csv`."""
    scans, truth = wires.simulate_wires(settings)
    truth_path = out.with_name(f"{out.stem}.truth.csv")
    write_table(scans, out)
    write_table(truth, truth_path)
    logger.info(
        "Wrote %d synthetic wires to %s, and their truth to %s.", len(truth), out, truth_path
    )
