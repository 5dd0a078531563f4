"""The folder of cases, each named by a hash of all that its results depend on."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any

from reactorml.errors import InputError
from reactorml.parallel import run_all
from reactorml.runner import supervisor
from reactorml.runner.attached import dismiss_supervisors, supervise
from reactorml.runner.command import Invocation
from reactorml.runner.placeholders import Value
from reactorml.runner.scheduler import withdrawn
from reactorml.runner.settings import CodeSettings
from reactorml.runner.templates import Templates

ATTEMPTS = 3
"""How often a case starts if signals keep stopping it, as at the end of a worker's SLURM job."""


@dataclass(frozen=True)
class Case:
    """One run of the code. It pickles, so any worker that sees `folder` can run it.

    `values` are the table's, and `received` what is left of them in the placeholders' formats.
    """

    folder: Path
    values: Mapping[str, Value]
    received: Mapping[str, Value]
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

    def inherited(self, file: Path) -> bytes | None:
        """What a template put in `file`, which is no result. None if the code never wrote to it."""
        if file not in self.templates.files:
            return b""
        content = self.templates.content(file, self.values)
        rewritten = (self.outcome or {}).get("rewritten")
        same = (self.folder / file).read_bytes() == content
        if same and str(file) not in (rewritten or []):
            return None
        return b"" if same else content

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
            return supervise(self.folder, held, unwanted) and self.outcome is None

    def _write(self) -> bool:
        if self.outcome is not None:
            return False
        supervisor.remove(supervisor.clean_copy(self.folder))
        supervisor.remove(self.folder)
        self.folder.mkdir()
        self.templates.write(self.folder, self.values)
        job = {
            "inputs": self.values,
            "arguments": self.invocation.arguments,
            "files": self.invocation.files | self.invocation.modules,
            "templates": [str(name) for name in self.templates.files],
            "timeout": self.timeout,
        }
        supervisor.save(job, self.folder / supervisor.JOB, durable=False)
        return True


def make_case(
    values: Mapping[str, Value],
    received: Mapping[str, Value],
    invocation: Invocation,
    templates: Templates,
    settings: CodeSettings,
) -> Case:
    """The case of one row. Neither the row's place nor how outputs are read is in its name."""
    identity = [
        invocation.typed,
        [digest for digest, _ in invocation.files.values()],
        templates.fingerprint,
        [placeholder.fill(values) for placeholder in templates.placeholders],
    ]
    store = settings.cases.absolute()
    folder = store / _key(identity)
    if invocation.modules:
        key = _key([*identity, [digest for digest, _ in invocation.modules.values()]])
        if not _stands_for(folder, key, invocation):
            folder = store / key
    return Case(folder, values, received, invocation, templates, settings.timeout)


def _key(identity: list[Any]) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:20]


def _stands_for(folder: Path, key: str, invocation: Invocation) -> bool:
    """Whether `folder`, whose name leaves out the script's modules, holds the case `key`.

    Release 0.1.0 named all cases so. They belong to the modules as those are first seen, unless
    a module is plainly newer.
    """
    claim = folder.parent / ".locks" / f"{folder.name}.key"
    if claim.exists():
        return json.loads(claim.read_bytes()) == key
    try:
        job = json.loads((folder / supervisor.JOB).read_bytes())
    except FileNotFoundError, ValueError:
        return False
    written = supervisor.stamp(folder / supervisor.JOB)[1]
    # In a workspace that was copied or checked out, the times say nothing.
    times_hold = all(supervisor.stamp(path) == was for path, (_, was) in job["files"].items())
    edited = times_hold and any(was[1] > written for _, was in invocation.modules.values())
    if edited or "templates" in job:
        return False
    claim.parent.mkdir(exist_ok=True)
    supervisor.save(key, claim, durable=False)
    return True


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
        dismiss_supervisors()
