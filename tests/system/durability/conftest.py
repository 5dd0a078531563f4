"""Real trainings of a small surrogate, in processes that can be killed, starved or crowded."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reactorml.api.models import load_model
from reactorml.files.outputs.model_folder import model_hash
from reactorml.tracking.registry.entry import RegistryEntry
from reactorml.tracking.store.location import PROMOTING_TAG
from reactorml.tracking.store.opening import open_store
from reactorml.tracking.store.turns import FLAG_PREFIX

OLD_ROWS, NEW_ROWS = 60, 100
USERS_FILES = {"notes.txt": b"mine", "model/notes.txt": b"mine too", "plots/own/a.txt": b"also"}


@dataclass
class Job:
    """A command, and what happens to it.

    Attributes
    ----------
    kill_at : a phase of the training and the number of a moment in it, at which SIGKILL is sent.
        With `()`, the moments are only counted.
    victim : the process group that gets the signal, if not the command's own.
    largest_file : the limit on the size of a file, in bytes.
    can_exchange : false for a system that cannot trade two names in one step, such as NFS.
    mounts_of : a process whose private mounts the command sees.
    """

    arguments: list[str]
    kill_at: tuple | None = None
    victim: int | None = None
    largest_file: int | None = None
    can_exchange: bool = True
    mounts_of: int | None = None
    cwd: str = field(default_factory=os.getcwd)
    env: dict[str, str] = field(default_factory=lambda: dict(os.environ))


@dataclass
class Outcome:
    """How a command ended, what it printed and, by phase, how many moments it passed."""

    status: int
    output: str
    moments: dict[str, int]


class Commands:
    """The command line, with each command in a process of its own."""

    def __init__(self, launcher, tables):
        self._launcher, self._tables = launcher, tables

    def together(self, commands, status=0, **options):
        """Run commands at once. Each must exit with `status`, and print no traceback."""
        jobs = [asdict(Job(list(map(str, arguments)), **options)) for arguments in commands]
        print(json.dumps(jobs), file=self._launcher.stdin, flush=True)
        outcomes = [Outcome(**each) for each in json.loads(self._launcher.stdout.readline())]
        for outcome in outcomes:
            assert outcome.status == status, outcome.output
            assert "Traceback" not in outcome.output, outcome.output
        return outcomes

    def run(self, *arguments, **options):
        return self.together([arguments], **options)[0]

    def table(self, rows):
        """The first rows of one table. More of them make a model that earns promotion."""
        path = self._tables / f"runs-{rows}.csv"
        a, b, noise = np.random.default_rng(0).random((rows, 3)).T
        runs = pd.DataFrame({"a": a, "b": b, "y": np.sin(3 * a) + b + 0.1 * noise})
        runs.to_csv(path, index=False)
        return path

    def training(self, rows=NEW_ROWS, out="out", name="code"):
        """The arguments of a training."""
        options = ["--outputs=y", "--test=0.4", "--jobs=1", "--set=candidates=gp", "--set=folds=2"]
        return ["surrogate", "train", self.table(rows), *options, f"--out={out}", f"--name={name}"]

    def predicts_like(self, reference, folders, **options):
        """The one of the model `folders` whose predictions `reference` gives."""
        cases, out = self.table(5), self._tables / "predicted.csv"
        self.run("surrogate", "predict", reference, cases, "--out", out, **options)
        predicted, inputs = pd.read_csv(out)["y"], pd.read_csv(cases)[["a", "b"]]
        (same,) = (
            folder
            for folder in folders
            if np.allclose(load_model(folder).predict(inputs)["y"], predicted, rtol=1e-9, atol=0)
        )
        return same


@pytest.fixture(scope="session")
def commands(tmp_path_factory):
    folder = tmp_path_factory.mktemp("launcher")
    launch = [sys.executable, Path(__file__).with_name("launcher.py")]
    # A fork has none of its parent's threads.
    env = os.environ | dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(launch, env=env, **pipes) as launcher:
        commands = Commands(launcher, folder)
        commands.run(*commands.training(), cwd=str(folder))
        yield commands


def contents(folder):
    """The bytes of each file that a user sees in a folder, but for the model's name in a report."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    shown = (name for name in files if not name.startswith("."))
    found = {name: files[name].read_bytes() for name in shown if files[name].is_file()}
    return {name: re.sub(rb"<strong>Model:</strong> .*", b"", own) for name, own in found.items()}


class Retraining:
    """A workspace before and after a training that replaces its `out` and its champion."""

    def __init__(self, commands, folder):
        self._commands, self.before, self.after = commands, folder / "before", folder / "after"
        self.before.mkdir()
        commands.run(*commands.training(OLD_ROWS), cwd=str(self.before))
        for name, content in USERS_FILES.items():
            (self.before / "out" / name).parent.mkdir(exist_ok=True)
            (self.before / "out" / name).write_bytes(content)
        shutil.copytree(self.before, self.after)
        self.moments = commands.run(*commands.training(), cwd=str(self.after), kill_at=()).moments
        self.old, self.new = contents(self.before / "out"), contents(self.after / "out")
        self.models = [self.before / "out/model", self.after / "out/model"]
        assert self.new.items() > USERS_FILES.items()

    contents = staticmethod(contents)

    def begin(self, workspace):
        shutil.copytree(self.before, workspace, dirs_exist_ok=True)

    def champion(self, **options):
        """`old` or `new`, by the champion's predictions."""
        folder = self._commands.predicts_like("models:/code@champion", self.models, **options)
        return "old" if folder == self.models[0] else "new"

    def assert_finished(self, name="code"):
        """Check that the current workspace is as if nothing had gone wrong."""
        assert contents(Path("out")) == self.new
        assert [path.name for path in Path("out").rglob(".*")] == [".reactorml-outputs.json"]
        assert not list(Path().glob("mlflow.db-*"))
        store = open_store()
        assert not list(store.claims.iterdir())
        runs = store.client.search_runs([store.experiment_id(name)])
        assert "RUNNING" not in {run.info.status for run in runs}
        entry = RegistryEntry(store, name)
        assert len(entry.versions()) == len(entry.history()) == 2
        assert entry.aliases() == {"champion": 2, "challenger": 2}
        assert int(entry.find(model_hash(self.models[1])).version) == 2
        assert not entry.is_pinned()
        tags = store.client.get_registered_model(name).tags
        assert not [tag for tag in tags if tag.startswith((PROMOTING_TAG, FLAG_PREFIX))]


@pytest.fixture(scope="session")
def retraining(commands, tmp_path_factory):
    return Retraining(commands, tmp_path_factory.mktemp("retraining"))
