"""Outputs that appear whole or not at all, and never cost the user a file."""

import hashlib
import json
import math
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from reactorml.errors import InputError

# What each command last wrote to a folder: the only way to tell its stale files from the user's.
RECORD = ".reactorml-outputs.json"


def file_hash(path: Path) -> str:
    """The SHA-256 of a file, in hexadecimal."""
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def json_values(data: Any, keep_non_finite: bool = False) -> Any:
    """`data` as the types that JSON has, with None for NaN and infinity unless they are kept."""
    if isinstance(data, np.ndarray | np.generic):
        data = data.tolist()
    if isinstance(data, Mapping):
        return {str(key): json_values(value, keep_non_finite) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [json_values(value, keep_non_finite) for value in data]
    if isinstance(data, float) and not (keep_non_finite or math.isfinite(data)):
        return None
    return data.as_posix() if isinstance(data, Path) else data


def write_json(data: Any, path: Path) -> None:
    """Write strict JSON with sorted keys, so that equal data give equal bytes."""
    text = json.dumps(json_values(data), indent=2, sort_keys=True, ensure_ascii=False)
    with output_file(path) as temporary:
        temporary.write_bytes(f"{text}\n".encode())


def refuse_overwriting(inputs: Iterable[Path | str | None], out: Path) -> None:
    """Refuse an output that is an input, lies in an input folder, or is a folder holding one."""
    target = Path(out).resolve()
    for given in inputs:
        if given is None or not Path(given).exists():
            continue
        source = Path(given).resolve()
        if target.exists() and source.samefile(target):
            raise InputError(f"--out {out} would replace the input {given}. Choose another path.")
        if target.is_relative_to(source):
            raise InputError(f"--out {out} is inside the input {given}. Choose another path.")
        if source.is_relative_to(target):
            raise InputError(
                f"--out {out} holds the input {given}, which the results could replace. "
                f"Give them a folder of their own, such as {Path(out) / 'results'}."
            )


@contextmanager
def output_file(path: Path) -> Iterator[Path]:
    """Yield a temporary path, with the same name, that replaces `path` if the block succeeds."""
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    with _scratch(path.parent) as scratch:
        yield scratch / path.name
        _move_all([(scratch / path.name, path)])


@contextmanager
def output_folder(out: Path, command: str | None = None) -> Iterator[Path]:
    """Yield an empty folder whose contents move into `out` if the block succeeds.

    A sub-folder is swapped whole, keeping files that the user added to it. Given a `command`,
    such as "flux train", files that it wrote here before and does not write now are removed,
    unless they were edited since. Other commands' files stay.
    """
    out = Path(out)
    with _scratch(out) as scratch:
        staging, replaced = scratch / "new", scratch / "old"
        staging.mkdir()
        replaced.mkdir()
        yield staging

        written = {name: file_hash(staging / name) for name in _files(staging)}
        record = _read_record(out)
        earlier = record.get(command or "", {})
        stale = {
            name
            for name in (_files(out) if earlier else [])
            if name in earlier and name not in written and file_hash(out / name) == earlier[name]
        }
        swapped = {entry.name for entry in staging.iterdir()}
        record[command or ""] = written
        write_json(record, staging / RECORD)

        moves = []
        for new in sorted(staging.iterdir()):
            old = out / new.name
            if old.exists() and old.is_dir() != new.is_dir():
                raise InputError(f"{old} is in the way of an output. Move it, or change --out.")
            if old.is_dir() and old.is_symlink():
                raise InputError(f"{old} is a link to another folder. Remove it, or change --out.")
            if old.is_dir():
                for name in _files(old):
                    if f"{new.name}/{name}" not in stale and not (new / name).exists():
                        (new / name).parent.mkdir(parents=True, exist_ok=True)
                        moves.append((old / name, new / name))
            if os.path.lexists(old):
                moves.append((old, replaced / new.name))
            moves.append((new, old))
        _move_all(moves)

        for name in stale if command else ():
            if Path(name).parts[0] not in swapped:
                (out / name).unlink()
                _remove_empty(out / parent for parent in Path(name).parents[:-1])


def _files(folder: Path) -> list[str]:
    entries = (entry for entry in folder.rglob("*") if entry.is_symlink() or not entry.is_dir())
    return sorted(entry.relative_to(folder).as_posix() for entry in entries)


def _read_record(out: Path) -> dict[str, dict[str, str]]:
    try:
        return json.loads((out / RECORD).read_bytes())
    except (FileNotFoundError, ValueError):
        return {}


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Rename each pair in turn, and undo them all if one fails or is interrupted."""
    done = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except BaseException as error:
        for moved_from, moved_to in reversed(done):
            moved_to.replace(moved_from)
        if isinstance(error, PermissionError):
            raise InputError(
                f"Cannot replace {target.name}: {error.strerror}. Close any program that has it "
                "open, or change --out."
            ) from error
        raise


def _remove_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """A temporary folder inside `folder`: a rename is atomic only within one file system."""
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        scratch = tempfile.TemporaryDirectory(prefix=".reactorml-", dir=folder)
    except OSError as error:
        raise InputError(
            f"Cannot write into {folder}: {error.strerror}. Choose a folder that you can write to."
        ) from error
    try:
        with scratch as name:
            yield Path(name)
    except BaseException:
        _remove_empty(created)
        raise
