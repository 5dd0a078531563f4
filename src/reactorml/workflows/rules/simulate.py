"""`reactorml simulate startup`: synthetic logs of cold start-ups."""

import logging
from pathlib import Path

import pandas as pd

from reactorml.files.outputs.writing import output_folder
from reactorml.files.tables.io import SEPARATORS, write_table
from reactorml.progress import track
from reactorml.simulators.startup.logs import StartupSettings, simulate_startups

logger = logging.getLogger(__name__)


def simulate_startup(out: Path, settings: StartupSettings) -> None:
    """Write one wide table if `out` is named like one, else a folder with a CSV file a start-up."""
    tables = track(simulate_startups(settings), "Simulating start-ups", total=settings.batches)
    if out.suffix.lower() in (*SEPARATORS, ".parquet"):
        write_table(pd.concat(tables, ignore_index=True), out)
    else:
        with output_folder(out, "simulate startup") as folder:
            for table in tables:
                write_table(table, folder / f"{table['batch'].iloc[0]}.csv")
    logger.info(
        "Wrote %d synthetic start-ups, %d rows of %d signals, to %s.",
        settings.batches,
        settings.total_rows,
        settings.signals,
        out,
    )
