"""Outputs that appear whole or not at all, and never cost the user a file."""

import hashlib
import json
import math
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from reactorml.errors import InputError
from reactorml.files.outputs.swapping import (
    explaining_refusal,
    remove_empty,
    scratch_folder,
    swap_in,
)

# What each command last wrote to a folder: the only way to tell its stale files from the user's.
RECORD = ".reactorml-outputs.json"
NOTICE = """This command was stopped while it moved its results into this folder.
Some of them may be new and others from an earlier run. Run it again, which removes this file.
"""


def file_hash(path: Path, algorithm: str = "sha256") -> str:
    """The hash of a file, in hexadecimal."""
    with Path(path).open("rb") as file:
        digest = hashlib.new(algorithm, usedforsecurity=False)  # or a FIPS system refuses MD5
        return hashlib.file_digest(file, lambda: digest).hexdigest()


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
    with scratch_folder(path.parent, path.name) as scratch:
        yield scratch / path.name
        with explaining_refusal(path):
            (scratch / path.name).replace(path)


@contextmanager
def output_folder(out: Path, command: str | None = None) -> Iterator[Path]:
    """Yield an empty folder whose contents move into `out` if the block succeeds.

    A sub-folder is swapped whole, keeping files that the user added to it. Given a `command`,
    such as "flux train", files that it wrote here before and does not write now are removed,
    unless they were edited since. Other commands' files stay. Commands that write to one
    folder take turns.

    No system renames several entries in one step, and to swap `out` itself would take it from
    under the shells and commands that are using it. So for the moment of the renames the folder
    holds a notice, which a kill leaves behind.
    """
    out = Path(out)
    with scratch_folder(out, RECORD) as staging:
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

        for name in swapped:
            old, new = out / name, staging / name
            if old.exists() and old.is_dir() != new.is_dir():
                raise InputError(f"{old} is in the way of an output. Move it, or change --out.")
            if old.is_dir() and old.is_symlink():
                raise InputError(f"{old} is a link to another folder. Remove it, or change --out.")
            for kept in _files(old):
                if f"{name}/{kept}" not in stale and not (new / kept).exists():
                    _duplicate(old / kept, new / kept)
        notice = f"UNFINISHED {command or 'command'}.txt"
        (staging / notice).write_text(NOTICE, encoding="utf-8")
        swap_in(staging, [notice, *sorted(swapped)], out)

        for name in stale if command else ():
            if Path(name).parts[0] not in swapped:
                (out / name).unlink()
                remove_empty(out / parent for parent in Path(name).parents[:-1])
        # Late, so that after a kill the old record still tells which files are stale.
        (staging / RECORD).replace(out / RECORD)
        (out / notice).unlink()


def _files(folder: Path) -> list[str]:
    entries = (entry for entry in folder.rglob("*") if entry.is_symlink() or not entry.is_dir())
    return sorted(entry.relative_to(folder).as_posix() for entry in entries)


def _read_record(out: Path) -> dict[str, dict[str, str]]:
    try:
        return json.loads((out / RECORD).read_bytes())
    except FileNotFoundError, ValueError:
        return {}


def _duplicate(source: Path, target: Path) -> None:
    """Give a file a second name. Moving it would leave it in the scratch folder after a kill."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError:  # a file system without hard links, or another user's file
        shutil.copy2(source, target, follow_symlinks=False)
