"""The folder of cases, each named by a hash of all that its results depend on."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

from reactorml.errors import InputError
from reactorml.parallel import run_all
from reactorml.runner import supervisor
from reactorml.runner.command import Invocation
from reactorml.runner.placeholders import Value
from reactorml.runner.scheduler import withdrawn
from reactorml.runner.settings import EvaluateSettings
from reactorml.runner.templates import Templates

SUPERVISOR = [sys.executable, "-I", "-S", supervisor.__file__]
WATCH_SECONDS = 0.2
ATTEMPTS = 3
"""How often a case starts if signals keep stopping it, as at the end of a worker's SLURM job."""

# This process's supervisors, each with the end of the pipe whose closing interrupts it.
_running: dict[subprocess.Popen[bytes], Any] = {}


@dataclass(frozen=True)
class Case:
    """One run of the code. It pickles, so any worker that sees `folder` can run it."""

    folder: Path
    values: Mapping[str, Value]
    invocation: Invocation
    templates: Templates
    timeout: float | None

    @property
    def outcome(self) -> dict[str, Any] | None:
        """How the case ended (`failure` is None or the reason), or None if it has not."""
        try:
            return json.loads((self.folder / supervisor.OUTCOME).read_bytes())
        except FileNotFoundError:
            return None

    @property
    def log(self) -> Path:
        """Standard error if the code wrote any, else standard output."""
        errors = self.folder / supervisor.STDERR
        written = errors.exists() and errors.stat().st_size
        return errors if written else self.folder / supervisor.STDOUT

    def forget(self) -> None:
        """Make the case one that has not ended."""
        (self.folder / supervisor.OUTCOME).unlink(missing_ok=True)

    def prepare(self) -> bool:
        """Write the folder for a batch job, unless the case is running or has ended."""
        try:
            with supervisor.lock(self.folder, wait=False):
                return self._write()
        except BlockingIOError:
            return False

    def run(self) -> bool:
        """Run the case in a fresh folder, unless another process finishes it first.

        Returns whether it was stopped in good order before its end, and so can start again.
        """
        if not self.folder.parent.is_dir():
            raise InputError(
                f"A worker cannot see {self.folder.parent}. Put --cases, the templates and the "
                "code on a file system that all workers have under the same path."
            )
        unwanted = withdrawn()
        with supervisor.lock(self.folder) as held:
            if unwanted() or not self._write():
                return self.outcome is None
            # In its own session, the supervisor survives whatever kills this process's group,
            # and sees the pipe close. It keeps the lock until the case has stopped.
            watched, lifeline = os.pipe()
            with os.fdopen(watched, "rb") as stdin, os.fdopen(lifeline, "wb") as end:
                process = subprocess.Popen(
                    [*SUPERVISOR, "attached", str(self.folder)],
                    stdin=stdin,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.PIPE,
                    pass_fds=[held.fileno()],
                    start_new_session=True,
                )
                _running[process], problem = end, b""
                while process.returncode is None:
                    with suppress(subprocess.TimeoutExpired):
                        _, problem = process.communicate(timeout=WATCH_SECONDS)
                    if unwanted():
                        end.close()
                del _running[process]
        if process.returncode > 0:
            raise InputError(problem.decode(errors="replace").strip().rpartition("\n")[2])
        return process.returncode == 0 and self.outcome is None

    def _write(self) -> bool:
        if self.outcome is not None:
            return False
        if self.folder.exists():
            shutil.rmtree(self.folder)
        self.folder.mkdir()
        self.templates.write(self.folder, self.values)
        job = {
            "inputs": self.values,
            "arguments": self.invocation.arguments,
            "files": self.invocation.files,
            "timeout": self.timeout,
        }
        supervisor.save(job, self.folder / supervisor.JOB)
        return True


def make_case(
    values: Mapping[str, Value],
    invocation: Invocation,
    templates: Templates,
    settings: EvaluateSettings,
) -> Case:
    """The case of one row. Neither the row's place nor how outputs are read is in its name."""
    identity = [
        invocation.typed,
        [digest for digest, _ in invocation.files.values()],
        templates.fingerprint,
        [placeholder.fill(values) for placeholder in templates.placeholders],
    ]
    key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:20]
    return Case(settings.cases.absolute() / key, values, invocation, templates, settings.timeout)


def create_store(folder: Path) -> None:
    """Make the folder of cases, out of git's sight if it is new."""
    if not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")
    (folder / ".locks").mkdir(exist_ok=True)


def run_cases(cases: Sequence[Case], jobs: int | None) -> None:
    """Run the cases, and stop all that are under way if this is interrupted."""
    try:
        for _ in range(ATTEMPTS):
            # The workers only wait, and threads die with this process.
            stopped = run_all([case.run for case in cases], jobs, "Running cases", threads=True)
            if not (cases := list(compress(cases, stopped))):
                break
    finally:
        stopping = dict(_running)
        for lifeline in stopping.values():
            lifeline.close()
        for process in stopping:
            process.wait()
