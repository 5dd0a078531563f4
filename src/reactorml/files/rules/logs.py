"""Historians' exports, read into a `Log` a piece at a time."""

import logging
import re
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from reactorml.files.tables.folders import SUFFIXES, table_files
from reactorml.files.tables.io import read_table
from reactorml.files.tables.pieces import read_pieces
from reactorml.frames import as_numbers, refuse_cells, source_of
from reactorml.progress import track
from reactorml.rules.log.building import MAX_BATCHES, LogSettings, finish_log
from reactorml.rules.log.columns import CLOCK_TIME, TAGS, first_cell
from reactorml.rules.log.rows import Rows
from reactorml.rules.log.series import Clock, Log
from reactorml.rules.log.times import ISO, Times, epoch_seconds, frame_times
from reactorml.times.dates import SHORT_DATE, ZONE, as_times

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
    rows = Rows(settings, analogs, partial(_read_times, day_first=settings.day_first))
    text = [settings.batch or "batch", *([settings.tag] if settings.tag else TAGS[:4])]
    for file in track(files, "Reading logs", len(files)):
        for frame in read_pieces(file, text):
            # A workbook often has a sheet of notes beside those of the log.
            if source_of(frame) != str(file) and not _has_values(frame):
                logger.warning("%s holds no times with values, and is skipped.", source_of(frame))
                continue
            rows.add(source_of(frame), frame)
    return finish_log(rows, table)


def _has_values(frame: pd.DataFrame) -> bool:
    """Whether a sheet has a column to be the time, and one to be a signal."""
    return frame.shape[1] > 1 and any(re.search(r"\d", first_cell(frame[name])) for name in frame)


def batch_file(settings: LogSettings) -> Path | None:
    """The table of start and end times, if the setting `batch` names a file, not a column."""
    path = Path(settings.batch or "")
    return path if path.suffix.lower() in SUFFIXES else None


def _read_times(frame: pd.DataFrame, time: str, date: str | None, day_first: bool | None) -> Times:
    if frame[time].dtype.kind in "fiuMm" and not date:
        return frame_times(frame[time], time)
    cells = frame[time].astype("str")
    if date:
        cells = (
            frame[date].astype("str").str.replace(r"[ T]00:00:00$|\.0$", "", regex=True)
            + " "
            + cells
        )
    column, first = cells.to_frame(time), first_cell(cells)
    column.attrs = frame.attrs
    if re.fullmatch(r"[-+]?[\d,]*\.?[\d,]*(e[-+]?\d+)?", first):
        return Times(as_numbers(column, time).to_numpy())
    if re.match(CLOCK_TIME, first):
        return _times_of_day(column, time)

    zoned = bool(re.search(ZONE, first))

    def reading(rows: pd.DataFrame, order: bool | None) -> np.ndarray:
        return epoch_seconds(as_times(rows, time, order))

    clock = Clock(date_format=ISO)
    if day_first is not None or not re.match(SHORT_DATE, first) or re.match(r"\d+\.", first):
        return Times(reading(column, day_first), clock, zoned=zoned)
    days = cells.str.replace(f"({SHORT_DATE}).*", r"\1", regex=True).dropna().unique()
    parts = [found.groups() for day in days if (found := re.match(SHORT_DATE, day))]
    if any(int(part) > 12 for day in parts for part in day[:2]):
        order = any(int(day[0]) > 12 for day in parts)
        return Times(reading(column, order), clock, day_first=order, zoned=zoned)
    example = f"{source_of(frame)}, column '{time}': '{first}'"
    return Times(reading(column, True), clock, reading(column, False), None, zoned, example)


def _times_of_day(column: pd.DataFrame, time: str) -> Times:
    dated = ("1970-01-01 " + column[time]).str.replace(r" (\d:)", r" 0\1", regex=True).to_frame()
    dated.attrs = column.attrs
    seconds = epoch_seconds(as_times(dated, time))
    why = "seems to be past midnight. Add a column with the date, or write it with each time."
    refuse_cells(column, time, np.diff(seconds, prepend=0) < -12 * 3600, why)
    return Times(seconds, Clock(date_format=""))
