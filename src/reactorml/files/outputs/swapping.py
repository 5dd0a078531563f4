"""Scratch folders, and renames out of them, that a kill or a full disk cannot turn into a loss."""

import ctypes
import errno
import hashlib
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from reactorml.errors import InputError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
SCRATCH = ".reactorml-"
NEW, ASIDE = "new", "aside"
AT_FDCWD, RENAME_EXCHANGE = -100, 2  # from Linux's fcntl.h and fs.h


class NoRoomError(OSError):
    """A disk or a quota is full."""

    def __str__(self) -> str:
        return (
            f"Cannot write into {self.filename}: {self.strerror}. Free some space, and run the "
            "command again."
        )


@contextmanager
def scratch_folder(folder: Path, purpose: str) -> Iterator[Path]:
    """Yield an empty hidden folder inside `folder`, as a rename needs one file system.

    Its name follows from `purpose`. So writers of the same thing take turns, and each clears up
    after one that was killed.
    """
    # Not at the top: registered models read folders with this package, and do not require it.
    from filelock import FileLock

    scratch = folder / f"{SCRATCH}{hashlib.sha256(os.fsencode(purpose)).hexdigest()[:12]}"
    lock = scratch.with_suffix(".lock")
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        with ExitStack() as stack:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(lock))
                stack.callback(_unlink, lock)  # while held; a waiter then locks a new file
                _clear(scratch)
                stack.callback(_clear, scratch)
                (scratch / NEW).mkdir(parents=True)
            except OSError as error:
                if error.errno in NO_ROOM:
                    raise
                raise InputError(
                    f"Cannot write into {folder}: {error.strerror}. Choose a folder that you can "
                    "write to."
                ) from error
            yield scratch / NEW
    except BaseException as error:
        remove_empty(created)
        if isinstance(error, OSError) and error.errno in NO_ROOM:
            # Nested scratch folders pass this on, so that the user's own folder is named last.
            raise NoRoomError(error.errno, os.strerror(error.errno), str(folder)) from error
        raise


def is_scratch(path: Path) -> bool:
    """Whether a path is inside a scratch folder, where nothing is the user's."""
    return any(part.startswith(SCRATCH) for part in path.parent.parts)


def swap_in(staging: Path, names: Iterable[str], folder: Path) -> None:
    """Put entries of a scratch folder in their places, and undo them all if one fails."""
    aside = staging.with_name(ASIDE)
    aside.mkdir()
    with ExitStack() as undo:
        for name in names:
            paths = staging / name, folder / name, aside / name
            with explaining_refusal(folder / name):
                _swap(*paths)
            undo.callback(_swap, *paths)
        undo.pop_all()


@contextmanager
def explaining_refusal(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        raise InputError(
            f"Cannot replace {path.name}: {error.strerror}. Close any program that has it "
            "open, or change --out."
        ) from error


def remove_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _swap(staged: Path, placed: Path, aside: Path) -> None:
    """Let two paths trade contents, of which one may be absent."""
    if not os.path.lexists(placed):
        staged.rename(placed)
    elif not os.path.lexists(staged):
        placed.rename(staged)
    elif not _exchange(staged, placed):
        placed.rename(aside)  # after a kill here, `_clear` puts it back
        staged.rename(placed)
        aside.rename(staged)


def _exchange(first: Path, second: Path) -> bool:
    """Trade two names in one step, if the system can: Linux, on a local disk."""
    call = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    names = AT_FDCWD, os.fsencode(first), AT_FDCWD, os.fsencode(second)
    return call is not None and call(*names, RENAME_EXCHANGE) == 0


def _clear(scratch: Path) -> None:
    """Remove a scratch folder, after putting back what was moved aside and never replaced."""
    for entry in (scratch / ASIDE).glob("*"):
        if not os.path.lexists(scratch.parent / entry.name):
            entry.rename(scratch.parent / entry.name)
    if scratch.exists():
        shutil.rmtree(scratch)


def _unlink(lock: Path) -> None:
    with suppress(OSError):
        lock.unlink()
