"""Convert a checkout of the BEAVRS repository into a table of scans."""

import logging
from pathlib import Path

from reactorml.files.flux.beavrs import read_beavrs
from reactorml.files.outputs.writing import refuse_overwriting
from reactorml.files.tables.io import write_table

logger = logging.getLogger(__name__)


def convert_beavrs(checkout: Path, out: Path) -> None:
    """Write the measured flux maps in `checkout` to the table `out`."""
    refuse_overwriting([Path(checkout) / "measurements"], out)
    scans = read_beavrs(checkout)
    write_table(scans, out)
    traces = len(scans.drop_duplicates(["cycle", "assembly"]))
    logger.info("Wrote %d measured traces of %d maps to %s.", traces, scans["cycle"].nunique(), out)
