"""The files that each case's folder starts with."""

import hashlib
import os
import shutil
import stat
import time
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from reactorml.errors import InputError
from reactorml.hashing import file_hash
from reactorml.runner.placeholders import Text, Value
from reactorml.runner.supervisor import JOB, OUTCOME

AGE = 2.0
"""Seconds by which a case's files are dated back: the coarsest step of a file system's clock."""


def entries(path: Path) -> dict[Path, Path]:
    """A file by its name, or all that a folder holds by relative path. Links are followed."""
    if not path.exists():
        raise InputError(f"There is no file or folder {path}. Check the path.")
    if not path.is_dir():
        return {Path(path.name): path}
    found: list[Path] = []
    for parent, folders, files in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if name not in (".git", "__pycache__")]
        found += [Path(parent, name) for name in folders + files]
    return {entry.relative_to(path): entry for entry in sorted(found)}


class Templates:
    """Template files and folders, merged.

    `sources` maps each path inside a case to where it comes from, and `fingerprint` changes with
    any name, content or executable bit.
    """

    def __init__(
        self, paths: Sequence[Path], verbatim: Sequence[str], columns: Sequence[str]
    ) -> None:
        self.sources: dict[Path, Path] = {}
        for path in paths:
            for name, source in entries(path).items():
                if str(name) in (JOB, OUTCOME):  # the template is a copy of a case that ran
                    continue
                other = self.sources.setdefault(name, source)
                if other != source and not source.is_dir():
                    raise InputError(f"{other} and {source} would both be {name}. Keep one.")
        self.fingerprint: dict[str, object] = {}
        self._folders = [name for name, source in self.sources.items() if source.is_dir()]
        self._modes: dict[Path, int] = {}
        self._texts: dict[Path, Text] = {}
        self._copies: dict[Path, tuple[Path, str]] = {}
        for name, source in self.sources.items():
            if name in self._folders:
                self.fingerprint[str(name)] = None
                continue
            content = source.read_bytes()
            digest = hashlib.sha256(content).hexdigest()
            mode = self._modes[name] = stat.S_IMODE(source.stat().st_mode) | stat.S_IWUSR
            self._copies[name] = (source.absolute(), digest)
            copied = any(fnmatchcase(str(name), p) or name.match(p) for p in verbatim if p)
            if not copied and b"\0" not in content:
                cure = f", or copy the file unfilled with --set verbatim={name}"
                # Undecodable bytes and line ends pass through as they are.
                text = Text(content.decode(errors="surrogateescape"), columns, str(source), cure)
                if len(text.parts) > 1:
                    self._texts[name] = text
                    del self._copies[name]
            self.fingerprint[str(name)] = [digest, bool(mode & stat.S_IXUSR), name in self._texts]
        self.placeholders = [p for text in self._texts.values() for p in text.placeholders]
        self.files = list(self._modes)

    def content(self, name: Path, values: Mapping[str, Value]) -> bytes:
        """What one of `files` holds when a case starts."""
        if name in self._texts:
            return self._texts[name].fill(values).encode(errors="surrogateescape")
        return self._copies[name][0].read_bytes()

    def write(self, folder: Path, values: Mapping[str, Value]) -> None:
        """Fill the empty `folder`."""
        for name in self._folders:
            (folder / name).mkdir(parents=True, exist_ok=True)
        for name in self._texts:
            (folder / name).write_bytes(self.content(name, values))
        for name, (source, digest) in self._copies.items():
            shutil.copyfile(source, folder / name)
            if file_hash(folder / name) != digest:
                raise InputError(f"{source} changed while the cases ran. Run the command again.")
        for name, mode in self._modes.items():
            (folder / name).chmod(mode)
            # So any writing shows, and `make` sees that a filled file is newer than its products.
            dated = time.time() - (AGE if name in self._texts else 2 * AGE)
            os.utime(folder / name, (dated, dated))
