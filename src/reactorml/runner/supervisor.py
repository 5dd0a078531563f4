"""A small process that runs one case and records how it ended, here or on a cluster's node.

Run as a script, on the standard library alone, so that it starts at once. It outlives a
killed `evaluate` just long enough to stop the case. An interrupted case gets no record.
"""

import fcntl
import hashlib
import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

JOB, OUTCOME = ".reactorml-job.json", ".reactorml-outcome.json"
STDOUT, STDERR = "reactorml.stdout", "reactorml.stderr"
GRACE = 2.0  # seconds between SIGTERM and SIGKILL, in which mpirun stops its ranks
POLL = 0.01


def stamp(path: str) -> list[int]:
    """What changes when a file is written."""
    status = Path(path).stat()
    return [status.st_size, status.st_mtime_ns]


def changed(files: dict[str, Any]) -> str | None:
    """The first of `files` (path to hash and stamp) whose content is no longer the same."""
    for path, (digest, earlier) in files.items():
        if not Path(path).is_file():
            return path
        if stamp(path) != earlier:
            with Path(path).open("rb") as file:
                if hashlib.file_digest(file, "sha256").hexdigest() != digest:
                    return path
    return None


def lock(folder: Path, wait: bool = True) -> BinaryIO:
    """A file that holds the case until it is closed. Without `wait`, BlockingIOError if held."""
    file = (folder.parent / ".locks" / folder.name).open("ab")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError:
        file.close()
        raise
    return file


def save(data: object, path: Path) -> None:
    """Write JSON whole or not at all."""
    temporary = path.with_suffix(".part")
    with temporary.open("w") as file:
        json.dump(data, file)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        deadline = time.monotonic() + GRACE
        while time.monotonic() < deadline:
            process.poll()
            os.killpg(process.pid, 0)
            time.sleep(POLL)
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _run(folder: Path, job: dict[str, Any], interrupted: threading.Event) -> dict[str, Any] | None:
    with (folder / STDOUT).open("wb") as stdout, (folder / STDERR).open("wb") as stderr:
        try:
            process = subprocess.Popen(
                job["arguments"],
                cwd=folder,
                env=os.environ | {"PWD": str(folder)},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            return {"failure": f"could not start: {error.strerror} (check a script's #! line)"}
    deadline = time.monotonic() + (job["timeout"] or float("inf"))
    while process.poll() is None and time.monotonic() < deadline and not interrupted.is_set():
        time.sleep(POLL)
    status = process.poll()
    _stop(process)
    if status == 0:
        return {"failure": None}
    # A scheduler signals every process of a job, and may reach the case first.
    if interrupted.wait(0.2 if status and not 0 < status < 128 else 0):
        return None
    if status is None:
        return {"failure": f"timed out after {job['timeout']:g} s", "timeout": job["timeout"]}
    if status < 0:
        return {"failure": f"killed by signal {-status} ({signal.strsignal(-status)})"}
    return {"failure": f"exit status {status}"}


def _supervise(folder: Path, interrupted: threading.Event) -> None:
    if (folder / OUTCOME).exists():
        return
    job = json.loads((folder / JOB).read_bytes())
    outcome = None if changed(job["files"]) else _run(folder, job, interrupted)
    if path := changed(job["files"]):
        sys.exit(
            f"{path} changed after the cases were set up, so {folder.name} does not count. If you "
            "edited it, start again. If the code writes it, remove it from this folder, so that "
            "each case writes its own."
        )
    if outcome:
        save(outcome, folder / OUTCOME)


def main(mode: str, *folders: str) -> None:
    """In the mode `attached`, the parent holds the lock, and closing stdin interrupts the case."""
    interrupted = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: threading.Thread(target=interrupted.set).start())

    def watch_parent() -> None:
        os.read(0, 1)
        interrupted.set()

    if mode == "attached":
        threading.Thread(target=watch_parent, daemon=True).start()
        _supervise(Path(folders[0]), interrupted)
        return
    for folder in map(Path, folders):
        with lock(folder):
            _supervise(folder, interrupted)
        if interrupted.is_set():
            sys.exit("Interrupted. Submit the script again to run the remaining cases.")


if __name__ == "__main__":
    main(*sys.argv[1:])
