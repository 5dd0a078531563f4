"""Historians' exports, read into a `Log` a piece at a time."""

import logging
import re
from collections.abc import Collection, Sequence
from functools import partial
from os import PathLike
from pathlib import Path

import pandas as pd

from reactorml.errors import InputError
from reactorml.files.tables.folders import SUFFIXES, table_files
from reactorml.files.tables.io import EmptyTableError, read_table
from reactorml.files.tables.pieces import read_pieces
from reactorml.frames import source_of
from reactorml.progress import track
from reactorml.rules.log.building import MAX_BATCHES, LogSettings, build_log, finish_log
from reactorml.rules.log.columns import TAGS, first_cell
from reactorml.rules.log.rows import Rows
from reactorml.rules.log.series import Log
from reactorml.rules.log.times import read_times
from reactorml.rules.model import TABLE, RuleSet

logger = logging.getLogger(__name__)

type LogLike = pd.DataFrame | str | PathLike[str] | Sequence[str | PathLike[str]]


def read_log(
    paths: Sequence[Path], settings: LogSettings, analogs: Collection[str] | None = None
) -> Log:
    """The log in these files or folders. `analogs` names the only analog signals needed."""
    table, table_path = None, batch_file(settings)
    if table_path:
        table = _batch_table(table_path)
        settings = settings.model_copy(update={"batch": None})
    files = [
        file
        for file in table_files(paths)
        if not table_path or file.resolve() != table_path.resolve()
    ]
    return finish_log(read_rows(files, settings, analogs), table)


def given_log(log: LogLike, settings: LogSettings, analogs: Collection[str] | None) -> Log:
    """The log in a DataFrame, a file or folder, or several of those paths."""
    if isinstance(log, pd.DataFrame):
        path = batch_file(settings)
        return build_log({TABLE: log}, settings, path and _batch_table(path), analogs)
    paths = [log] if isinstance(log, str | PathLike) else log
    if not isinstance(paths, list | tuple) or not all(isinstance(p, str | PathLike) for p in paths):
        raise InputError(f"Give the log as a DataFrame or as paths, not {type(log).__name__}.")
    return read_log([Path(path) for path in paths], settings, analogs)


def read_rows(files: list[Path], settings: LogSettings, analogs: Collection[str] | None) -> Rows:
    """The rows of these files, not yet made into a log."""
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
    return rows


def _batch_table(path: Path) -> pd.DataFrame:
    return read_table(path, text=["batch", "name", "id"], max_rows=MAX_BATCHES)


def _has_values(frame: pd.DataFrame) -> bool:
    """Whether a sheet has a column to be the time, and one to be a signal."""
    return frame.shape[1] > 1 and any(re.search(r"\d", first_cell(frame[name])) for name in frame)


def forget_batch_table(model: RuleSet) -> None:
    """Drop a table of batches from a rule set's settings, as its times fit no later log."""
    if batch_file(model.log_settings):
        model.log_settings = model.log_settings.model_copy(update={"batch": None})


def batch_file(settings: LogSettings) -> Path | None:
    """The table of start and end times, if the setting `batch` names a file, not a column."""
    path = Path(settings.batch or "")
    return path if path.suffix.lower() in SUFFIXES else None
