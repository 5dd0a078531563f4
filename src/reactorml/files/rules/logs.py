"""Historians' exports, read into a `Log` a piece at a time."""

import logging
import re
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from reactorml.files.tables.folders import SUFFIXES, table_files
from reactorml.files.tables.io import EmptyTableError, read_table
from reactorml.files.tables.pieces import read_pieces
from reactorml.frames import source_of
from reactorml.progress import track
from reactorml.rules.log.building import MAX_BATCHES, LogSettings, finish_log
from reactorml.rules.log.columns import TAGS, first_cell
from reactorml.rules.log.rows import Rows
from reactorml.rules.log.series import Log
from reactorml.rules.log.times import read_times

logger = logging.getLogger(__name__)


def read_log(
    paths: Sequence[Path], settings: LogSettings, analogs: Collection[str] | None = None
) -> Log:
    """The log in these files or folders. `analogs` names the only analog signals needed."""
    table, table_path = None, batch_file(settings)
    if table_path:
        table = read_table(table_path, text=["batch", "name", "id"], max_rows=MAX_BATCHES)
        settings = settings.model_copy(update={"batch": None})
    files = [
        file
        for file in table_files(paths)
        if not table_path or file.resolve() != table_path.resolve()
    ]
    rows = Rows(settings, analogs, partial(read_times, settings=settings))
    text = [settings.batch or "batch", *([settings.tag] if settings.tag else TAGS[:4])]
    for file in track(files, "Reading logs", len(files)):
        try:
            for frame in read_pieces(file, text):
                # A workbook often has a sheet of notes beside those of the log.
                if source_of(frame) != str(file) and not _has_values(frame):
                    logger.warning(
                        "%s holds no times with values, and is skipped.", source_of(frame)
                    )
                    continue
                rows.add(source_of(frame), frame)
        except EmptyTableError:
            if len(files) == 1:
                raise
            rows.notes.append(f"{file} has no rows, and is skipped.")
    return finish_log(rows, table)


def _has_values(frame: pd.DataFrame) -> bool:
    """Whether a sheet has a column to be the time, and one to be a signal."""
    return frame.shape[1] > 1 and any(re.search(r"\d", first_cell(frame[name])) for name in frame)


def batch_file(settings: LogSettings) -> Path | None:
    """The table of start and end times, if the setting `batch` names a file, not a column."""
    path = Path(settings.batch or "")
    return path if path.suffix.lower() in SUFFIXES else None
