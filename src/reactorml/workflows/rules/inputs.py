"""What the commands that read plant logs share."""

from pathlib import Path

from reactorml.api.origin import stated_origin
from reactorml.files.rules.logs import batch_file
from reactorml.files.tables.folders import table_files
from reactorml.files.tables.pieces import read_pieces
from reactorml.rules.log.settings import LogSettings
from reactorml.stored import Origin


def input_files(logs: list[Path], settings: LogSettings) -> list[Path]:
    """The logs' files, and the table of batches if there is one."""
    table = batch_file(settings)
    return table_files([*logs, table] if table else logs)


def log_origin(files: list[Path]) -> Origin:
    """What an `origin` column says at the top of the first file. A plant's log has none."""
    return stated_origin(next(read_pieces(files[0])), "measured")
