"""Moving a finished workspace into its folder: all or nothing, and over no file of the user's."""

import filecmp
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from reactorml.errors import InputError
from reactorml.files.tables.folders import is_table
from reactorml.workspace.init.environment import WHEELS
from reactorml.workspace.init.repository import is_tracked

DATA = "data"
RESERVED = (
    *(".dvc", ".dvcignore", "dvc.yaml", "dvc.lock", "params.yaml", "data.dvc"),
    *("MLproject", "conda.yaml", "README.reactorml.md"),
)


def check_room(folder: Path, results: str, copies: dict[str, Path]) -> None:
    """Refuse a folder that has something where the workspace needs its own.

    `copies` gives the source of each file of data/, and `results` is what DVC will replace.
    """
    for path in (folder, folder / DATA, folder / WHEELS):
        if os.path.lexists(path) and (path.is_symlink() or not path.is_dir()):
            raise InputError(f"{path} is not a plain folder. Move it, or choose another folder.")
    if taken := [name for name in (*RESERVED, results) if os.path.lexists(folder / name)]:
        raise InputError(
            f"{folder} already has {', '.join(taken)}, and init replaces nothing. Choose a new "
            f"folder, such as {folder / 'study'}. A workspace takes more data in its data/."
        )
    data = folder / DATA
    for path in sorted(data.rglob("*")):
        if source := copies.get(path.relative_to(data).as_posix()):
            if not filecmp.cmp(path, source, shallow=False):
                raise InputError(f"{path} differs from {source}. Rename one of them.")
        elif is_table(path):
            raise InputError(
                f"{path} would become part of the workspace's data. Move it, give it with --data "
                "too, or choose another folder."
            )
    if data.exists() and is_tracked(data):
        raise InputError(
            f"git tracks {data}, so DVC cannot. Run `git rm -r --cached` on it and commit, or "
            "choose another folder."
        )


@contextmanager
def staging_for(folder: Path) -> Iterator[Path]:
    """An empty folder on the file system of `folder`, so that its contents can be renamed there."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    try:
        scratch = tempfile.TemporaryDirectory(prefix=".reactorml-", dir=existing)
    except OSError as error:
        raise InputError(
            f"Cannot write into {existing}: {error.strerror}. Choose another folder."
        ) from error
    with scratch as name:
        staging = Path(name, "workspace")
        staging.mkdir()
        yield staging


@contextmanager
def placed(staging: Path, folder: Path) -> Iterator[None]:
    """Move a workspace into `folder`, and out again if that or the block fails."""
    with ExitStack() as undo:
        for parent in reversed(folder.parents):
            if not parent.exists():
                parent.mkdir()
                undo.callback(_remove_if_empty, parent)
        _merge(staging, folder, undo)
        yield
        undo.pop_all()


def _merge(source: Path, target: Path, undo: ExitStack) -> None:
    if not os.path.lexists(target):
        source.rename(target)
        undo.callback(target.rename, source)
    elif source.is_dir():
        for entry in sorted(source.iterdir()):
            _merge(entry, target / entry.name, undo)
    elif source.name == ".gitignore" and source.parent.name != DATA:
        undo.callback(os.truncate, target, target.stat().st_size)
        with target.open("ab") as file:
            file.write(b"\n" + source.read_bytes())


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
