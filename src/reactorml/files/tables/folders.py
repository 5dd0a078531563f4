"""Which files of a folder are tables."""

from collections.abc import Sequence
from pathlib import Path

from reactorml.errors import InputError
from reactorml.files.tables.io import SEPARATORS

SUFFIXES = (*SEPARATORS, ".parquet", ".xlsx", ".xlsm", ".xls", ".xlsb", ".ods")


def is_table(path: Path) -> bool:
    # Spreadsheets and file managers leave their own files beside the real ones.
    return path.suffix.lower() in SUFFIXES and not path.name.startswith((".", "~$"))


def table_files(paths: Sequence[Path]) -> list[Path]:
    """The files, each once, and the tables in the folders."""
    files: list[Path] = []
    for path in map(Path, paths):
        tables = sorted(filter(is_table, path.iterdir())) if path.is_dir() else [path]
        if not tables:
            raise InputError(f"{path} holds no tables ({', '.join(SUFFIXES)}). Check the path.")
        files += tables
    return list(dict.fromkeys(files))
