"""Which files of a folder are tables."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from reactorml.errors import InputError
from reactorml.files.outputs.writing import RECORD
from reactorml.files.tables.io import SEPARATORS
from reactorml.names import listed, natural_key

logger = logging.getLogger(__name__)

SUFFIXES = (*SEPARATORS, ".parquet", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")
_NEVER_DATA = (".dvc", ".md", ".pdf", ".yaml", ".yml", ".py", ".ipynb", ".png", ".jpg", ".html")


def is_table(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not _is_hidden(path)


def table_files(paths: Sequence[Path]) -> list[Path]:
    """The files, each once, and the tables in the folders and their subfolders, by name."""
    files: list[Path] = []
    for path in map(Path, paths):
        if not path.is_dir():
            files.append(path)
            continue
        found = list(_files_in(path, set()))
        if not (tables := list(filter(is_table, found))):
            raise InputError(f"{path} holds no tables ({', '.join(SUFFIXES)}). Check the path.")
        others = [f for f in found if not is_table(f) and f.suffix.lower() not in _NEVER_DATA]
        if others:
            logger.warning(
                "These files do not end as tables do, and are read only if you name them: %s.",
                listed(list(map(str, others)), 5),
            )
        files += tables
    return list(dict.fromkeys(files))


def _is_hidden(path: Path) -> bool:
    # Spreadsheets and file managers leave their own files beside the real ones.
    return path.name.startswith((".", "~$", "__MACOSX"))


def _files_in(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """The visible files, through links too, but not those among a command's results."""
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir(), key=lambda path: (natural_key(path.stem), path.name)):
        if _is_hidden(path):
            continue
        if not path.is_dir():
            yield path
        elif (path / RECORD).exists():
            logger.warning("%s holds a command's results, and is read only if you name it.", path)
        elif path.resolve() not in seen:
            yield from _files_in(path, seen)
