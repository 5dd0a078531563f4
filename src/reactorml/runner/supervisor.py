"""A small process that runs cases in turn and records how each ended, here or on a cluster's node.

Run as a script, on the standard library alone, so that it starts at once. It outlives a
killed `evaluate` just long enough to stop the case. An interrupted case gets no record.
"""

import fcntl
import hashlib
import json
import os
import select
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

JOB, OUTCOME = ".reactorml-job.json", ".reactorml-outcome.json"
STDOUT, STDERR = "reactorml.stdout", "reactorml.stderr"
GRACE = 2.0  # seconds between SIGTERM and SIGKILL, in which mpirun stops its ranks
POLL = 0.01
LONGEST_WAIT = 3600.0  # select refuses a very long time limit
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def stamp(path: str | Path) -> list[int]:
    """What changes when a file is written. Empty if there is no such file."""
    try:
        status = Path(path).stat()
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns]


def changed(files: dict[str, Any]) -> str | None:
    """The first of `files` (path to hash and stamp) whose content is no longer the same."""
    for path, (digest, earlier) in files.items():
        if stamp(path) != earlier:
            if not Path(path).is_file():
                return path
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


def save(data: object, path: Path, durable: bool = True) -> None:
    """Write JSON whole or not at all; if `durable`, even when the power fails."""
    temporary = path.with_suffix(".part")
    with temporary.open("w") as file:
        file.write(json.dumps(data))
        if durable:
            file.flush()
            os.fsync(file.fileno())
    temporary.replace(path)


def clean_copy(folder: Path) -> Path:
    """Where a batch job keeps the case as it was prepared, until the case has ended."""
    return folder.parent / ".clean" / folder.name


def remove(folder: Path) -> None:
    """Delete a folder, if there is one."""
    with suppress(FileNotFoundError):
        shutil.rmtree(folder)


class _Alarm:
    """Wakes when a child ends, a signal says to stop, or the parent hangs up."""

    def __init__(self, parent: socket.socket | None) -> None:
        self.interrupted = False
        self._parent = [parent] if parent else []
        self._signals, sink = os.pipe()
        os.set_blocking(sink, False)
        signal.set_wakeup_fd(sink)
        for number in (*STOP_SIGNALS, signal.SIGCHLD):
            signal.signal(number, lambda *_: None)

    def wait(self, seconds: float) -> bool:
        """Sleep until something happens, and return whether the parent spoke or hung up."""
        watched: list[Any] = [self._signals, *self._parent]
        ready = select.select(watched, [], [], min(max(seconds, 0), LONGEST_WAIT))[0]
        if self._signals in ready:
            ready.remove(self._signals)
            self.interrupted |= not set(os.read(self._signals, 4096)).isdisjoint(STOP_SIGNALS)
        return bool(ready)

    def watch(self, deadline: float, process: subprocess.Popen[bytes] | None = None) -> None:
        """Sleep until the deadline, an interruption or the end of `process`."""
        while not self.interrupted and (process is None or process.poll() is None):
            # The parent says nothing while a case runs, so it has hung up.
            if self.wait(deadline - time.monotonic()):
                self.interrupted = True
            if time.monotonic() >= deadline:
                break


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


def _run(folder: Path, job: dict[str, Any], alarm: _Alarm) -> dict[str, Any] | None:
    os.environ["PWD"] = str(folder)
    with (folder / STDOUT).open("wb") as stdout, (folder / STDERR).open("wb") as stderr:
        try:
            process = subprocess.Popen(
                job["arguments"],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        except OSError as error:
            return {"failure": f"could not start: {error.strerror} (check a script's #! line)"}
    alarm.watch(time.monotonic() + (job["timeout"] or float("inf")), process)
    status = process.poll()
    _stop(process)
    # A scheduler signals every process of a job, and may reach the case first.
    alarm.watch(time.monotonic() + (0.2 if status and not 0 < status < 128 else 0))
    # A code that is told to stop may save what it has and exit with 0, which is no result.
    if alarm.interrupted:
        return None
    if status == 0:
        return {"failure": None}
    if status is None:
        return {"failure": f"timed out after {job['timeout']:g} s", "timeout": job["timeout"]}
    if status < 0:
        return {"failure": f"killed by signal {-status} ({signal.strsignal(-status)})"}
    return {"failure": f"exit status {status}"}


def _supervise(folder: Path, alarm: _Alarm) -> None:
    job = json.loads((folder / JOB).read_bytes())
    before = {name: stamp(folder / name) for name in job.get("templates", [])}
    outcome = None if changed(job["files"]) else _run(folder, job, alarm)
    if path := changed(job["files"]):
        sys.exit(
            f"{path} changed after the cases were set up, so {folder.name} does not count. If you "
            "edited it, start again. If the code writes it, remove it from this folder, so that "
            "each case writes its own."
        )
    if outcome:
        written = [name for name in before if stamp(folder / name) != before[name]]
        save(outcome | {"rewritten": written}, folder / OUTCOME)


def _start_clean(folder: Path) -> None:
    """Copy a prepared folder before its first attempt, and put the copy back before any other."""
    copy = clean_copy(folder)
    if copy.exists():
        remove(folder)
        shutil.copytree(copy, folder)
    else:
        remove(unfinished := copy.with_suffix(".part"))
        shutil.copytree(folder, unfinished)
        unfinished.rename(copy)


def _serve(parent: socket.socket) -> None:
    """Run each folder that arrives with its lock, and answer with a byte, until an interruption."""
    alarm = _Alarm(parent)
    while not alarm.interrupted:
        if alarm.wait(LONGEST_WAIT) and not alarm.interrupted:
            message, locks, *_ = socket.recv_fds(parent, 65536, 1)
            if not message:
                return
            _supervise(Path(os.fsdecode(message)), alarm)
            os.close(locks[0])
            if not alarm.interrupted:
                parent.send(b".")


def _run_batch(folders: list[Path]) -> None:
    alarm = _Alarm(None)
    for folder in folders:
        with lock(folder):
            if not (folder / OUTCOME).exists():
                _start_clean(folder)
                _supervise(folder, alarm)
            if (folder / OUTCOME).exists():
                remove(clean_copy(folder))
        if alarm.interrupted:
            sys.exit("Interrupted. Submit the script again to run the remaining cases.")


if __name__ == "__main__":
    if sys.argv[1] == "attached":
        _serve(socket.socket(fileno=0))
    else:
        _run_batch([Path(folder) for folder in sys.argv[2:]])
