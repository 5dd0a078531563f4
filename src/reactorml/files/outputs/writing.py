"""Outputs that appear whole or not at all, and never cost the user a file."""

import hashlib
import itertools
import json
import logging
import math
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from reactorml.errors import InputError
from reactorml.files.outputs.swapping import (
    explaining_refusal,
    is_scratch,
    remove_empty,
    scratch_folder,
    swap_in,
)
from reactorml.hashing import file_hash
from reactorml.names import listed

logger = logging.getLogger(__name__)

# What each command last wrote to a folder: the only way to tell its stale files from the user's.
RECORD = ".reactorml-outputs.json"
NOTICE = """This command was stopped while it moved its results into this folder.
Some of them may be new and others from an earlier run. Run it again, which removes this file.
"""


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
def output_file(path: Path, kind: str | None = "") -> Iterator[Path]:
    """Yield a temporary path, with the same name, that replaces `path` if the block succeeds.

    A file that is there already is kept under another name, unless it is an unchanged earlier
    output of the same `kind`, such as a table with the same columns. None replaces any file.
    """
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    with scratch_folder(path.parent, path.name) as scratch:
        new = scratch / path.name
        yield new
        receipt = None if kind is None or is_scratch(path) else _receipt(path, kind)
        digest = file_hash(new) if receipt else ""
        with explaining_refusal(path):
            if receipt and _is_foreign(path, digest, _read_receipt(receipt)):
                kept = _free_name(path.parent, f"{path.stem}.kept-", path.suffix)
                _duplicate(path, kept)
                logger.warning("%s was not this command's own, and is kept as %s.", path, kept.name)
            new.replace(path)
        if receipt:
            # Without its receipt, a file is merely kept once more than it needs to be.
            with suppress(OSError):
                receipt.parent.mkdir(parents=True, exist_ok=True)
                receipt.write_text(digest, encoding="ascii")


def _receipt(path: Path, kind: str) -> Path:
    """Where the hash of a single output is noted. Beside it, that would clutter any folder."""
    # Unlike Path.home, this does not fail for a container's user who has no home.
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
    name = hashlib.sha256(os.fsencode(f"{path.parent.resolve() / path.name}\n{kind}")).hexdigest()
    return Path(state, "reactorml", "written", name[:2], name[2:])


def _read_receipt(receipt: Path) -> str | None:
    with suppress(OSError, ValueError):
        return receipt.read_text(encoding="ascii")
    return None


def _is_foreign(path: Path, *own: str | None) -> bool:
    """Whether there is a file that has none of the `own` hashes."""
    return path.is_file() and file_hash(path) not in own


def _free_name(folder: Path, start: str, end: str = "") -> Path:
    names = (folder / f"{start}{number}{end}" for number in itertools.count(1))
    return next(name for name in names if not os.path.lexists(name))


@contextmanager
def output_folder(out: Path, command: str | None = None) -> Iterator[Path]:
    """Yield an empty folder whose contents move into `out` if the block succeeds.

    A sub-folder is swapped whole, keeping files that the user added to it. Given a `command`,
    such as "flux train", files that it wrote here before and does not write now are removed,
    unless they were edited since. Other commands' files stay, and any file that the command
    would replace without having written it goes to a sub-folder `kept-N`. Commands that write to
    one folder take turns.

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
        aside = _free_name(out, "kept-").name
        foreign = [n for n in written if _is_foreign(out / n, written[n], earlier.get(n))]
        # A model folder is of use only whole, so its files that stay the same are kept too.
        folders = {Path(name).parent for name in foreign} - {Path()}
        for name in written:
            if name in foreign or (Path(name).parent in folders and (out / name).is_file()):
                _duplicate((out / name).resolve(), staging / aside / name)
        notice = f"UNFINISHED {command or 'command'}.txt"
        (staging / notice).write_text(NOTICE, encoding="utf-8")
        swap_in(staging, [notice, *([aside] if foreign else []), *sorted(swapped)], out)
        if foreign:
            logger.warning(
                "%s held files that were not this command's own: %s. They are kept in %s.",
                *(out, listed(foreign, 5), out / aside),
            )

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
