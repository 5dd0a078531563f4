"""Commands on a real Dask cluster, whose workers and clients are killed."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from distributed import Client, WorkerPlugin

from reactorml.errors import InputError
from reactorml.parallel import run_all
from reactorml.runner.scheduler import on_scheduler
from reactorml.tracking.runs.source import PACKAGE
from reactorml.tuning import search

# Notes its start, and a second copy of itself. While the file `hold` exists it does not end.
SIMULATOR = """
import fcntl, os, pathlib, sys, time
notes, x = pathlib.Path(sys.argv[1]), sys.argv[2]
only = open(notes / f"lock-{x}", "w")
try:
    fcntl.flock(only, fcntl.LOCK_EX | fcntl.LOCK_NB)
except OSError:
    (notes / "twice").touch()
(notes / f"started-{os.getpid()}").touch()
while (notes / "hold").exists():
    time.sleep(0.02)
print("y =", float(x) ** 2)
"""
CASES = 6


def wait_until(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextmanager
def running(*arguments):
    command = [sys.executable, "-m", "reactorml", *map(str, arguments)]
    # A shell makes its background jobs ignore Ctrl+C, and children inherit that.
    interruptible = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    options = {"stderr": subprocess.PIPE, "text": True, "preexec_fn": interruptible}
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def succeeds(process):
    _, messages = process.communicate(timeout=300)
    assert process.returncode == 0, messages


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture
def cluster(dask_scheduler):
    """A client, once both workers are there."""
    with Client(dask_scheduler, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=180)
        yield client


@pytest.fixture
def on_dask(cluster):
    return "--set", f"scheduler={cluster.scheduler.address}"


def die_in_task(cluster, number):
    """Have one worker kill itself as it starts its `number`th task. Returns a test of that."""
    victim, pid = min(cluster.run(os.getpid).items())

    class Killer(WorkerPlugin):
        started = 0

        def transition(self, key, start, finish, **_):
            self.started += finish == "executing"
            if self.started == number:
                os.kill(os.getpid(), signal.SIGKILL)

    cluster.run(lambda dask_worker: dask_worker.plugins.update(killer=Killer()), workers=[victim])
    return lambda: not psutil.pid_exists(pid)


def test_the_cluster_listens_on_loopback_only(cluster):
    found = [c for child in psutil.Process().children(True) for c in child.net_connections()]
    assert {c.laddr.ip for c in found if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


@pytest.fixture(scope="module")
def wires(reactorml, tmp_path_factory):
    path = tmp_path_factory.mktemp("wires") / "wires.csv"
    sizes = "cycles=20", "points=30", "positions=B3,C5,D4,E5"
    reactorml("simulate", "wires", "--out", path, *(f"--set={size}" for size in sizes))
    return path


class TestTraining:
    @pytest.mark.parametrize(
        ("command", "task"),
        [
            (["cluster"], 2),
            (["train", "--set=method=paper", "--set=refit=false", "--set=register=false"], 4),
        ],
        ids=["clusters", "the paper's GPs"],
    )
    def test_assemblies_survive_a_worker(self, reactorml, wires, cluster, on_dask, command, task):
        reactorml("flux", *command, wires, "--out", "here", "--jobs", 1)
        died = die_in_task(cluster, task)
        reactorml("flux", *command, wires, "--out", "there", *on_dask)
        assert died()
        assert contents("there") == contents("here")

    def test_dropout_networks_are_the_same(self, reactorml, wires, on_dask):
        # One position and one design, since each process compiles for each kind of network.
        pd.read_csv(wires).query("assembly == 'C5'").to_csv(wires := "one.csv", index=False)
        command = "flux", "train", wires, "--model=dropout", "--set=trials=1", "--set=refit=false"
        reactorml(*command, "--set=register=false", "--out", "here")
        shutil.rmtree(".reactorml/tuning")
        profile = {"PYTHONPROFILEIMPORTTIME": "1"}
        there = reactorml(*command, "--set=register=false", "--out", "there", *on_dask, env=profile)
        assert contents("there") == contents("here")
        assert "| reactorml" in there.stderr
        assert "tensorflow.python" not in there.stderr

    def test_a_surrogate_survives_a_worker(self, reactorml, cluster, on_dask):
        runs = pd.DataFrame(np.random.default_rng(0).random((60, 2)), columns=["a", "b"])
        runs.assign(y=np.sin(3 * runs["a"]) + runs["b"]).to_csv("runs.csv", index=False)
        command = ["surrogate", "train", "runs.csv", "--outputs=y", "--set=register=false"]
        command += ["--set=trials=3", "--set=folds=2"]
        reactorml(*command, "--out", "here", "--jobs", 1)
        (journal,) = Path(".reactorml/tuning").glob("*.journal")
        journal.unlink()
        died = die_in_task(cluster, 4)
        reactorml(*command, "--out", "there", *on_dask)
        assert died()
        assert contents("there") == contents("here")
        assert list(journal.parent.glob("*.journal")) == [journal]

    def test_a_search_survives_a_worker(self, cluster):
        run = partial(
            search,
            lambda trial: {"a": trial.suggest_float("a", -5, 5)},
            lambda params, rung: [params["a"] ** 2 + rung],
            rungs=2,
            trials=12,
            seed=0,
            jobs=1,
        )
        died = die_in_task(cluster, 5)
        with on_scheduler(cluster.scheduler.address, None):
            there = run()
        wait_until(died)
        assert there == run()


class TestEvaluate:
    @pytest.fixture
    def evaluate(self, workspace, on_dask):
        Path("simulator.py").write_text(SIMULATOR)
        Path("cases.csv").write_text("x\n" + "".join(f"{x}\n" for x in range(CASES)))
        Path("hold").touch()
        command = f"'{sys.executable}' -S simulator.py '{workspace}' {{x}}"
        yield "surrogate", "evaluate", "cases.csv", "--command", command, "--out=runs.csv", *on_dask
        (workspace / "hold").unlink(missing_ok=True)

    def started(self):
        return [int(path.name.partition("-")[2]) for path in Path().glob("started-*")]

    def alive(self):
        script = str(Path("simulator.py").resolve())
        return [p for p in psutil.process_iter(["cmdline"]) if script in (p.info["cmdline"] or ())]

    def check_finished(self):
        assert pd.read_csv("runs.csv")["y"].tolist() == [x**2 for x in range(CASES)]
        assert not Path("twice").exists()
        assert not self.alive()

    @pytest.mark.parametrize("victim", ["worker", "supervisor"])
    def test_no_case_is_lost_or_doubled(self, evaluate, victim):
        with running(*evaluate) as client:
            wait_until(lambda: len(self.started()) == 4)
            simulator = psutil.Process(self.started()[0])
            if victim == "worker":
                simulator.parent().parent().kill()
            else:
                simulator.parent().terminate()  # as SLURM does at a job's time limit
            wait_until(lambda: simulator not in self.alive())
            Path("hold").unlink()
            succeeds(client)
        self.check_finished()
        assert CASES < len(self.started()) <= CASES + 2

    @pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl+C", "kill"])
    def test_the_cases_stop_with_the_client(self, evaluate, reactorml, stop):
        with running(*evaluate, "--jobs", 3) as client:
            wait_until(lambda: len(self.started()) == 3)
            client.send_signal(stop)
            assert "Traceback" not in client.communicate(timeout=180)[1]
        wait_until(lambda: not self.alive())
        assert len(self.started()) == 3
        Path("hold").unlink()
        reactorml(*evaluate)
        self.check_finished()


def test_a_campaign_makes_the_same_runs_on_workers(on_dask, reactorml):
    Path("priors.yaml").write_text("x: {distribution: uniform, low: 1, high: 2}")
    command = "surrogate", "campaign", "priors.yaml", "--command=echo y={x}", "--outputs=y"
    options = "--runs=10", "--set=batch=3", "--set=training.candidates=[gp]"
    reactorml(*command, *options, "--out=there", "--cases=sent", *on_dask)
    reactorml(*command, *options, "--out=here", "--jobs=1")
    assert Path("there/runs.csv").read_bytes() == Path("here/runs.csv").read_bytes()
    assert len(list(Path("sent").glob("*/reactorml.stdout"))) == 10


class TestMistakes:
    def refusal(self, address, tasks=(int,)):
        with pytest.raises(InputError) as refusal, on_scheduler(address, None):
            run_all(tasks, None)
        assert "\n" not in str(refusal.value)
        return str(refusal.value)

    def test_no_extra(self, monkeypatch):
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "pip install 'dask[distributed]'" in self.refusal("tcp://127.0.0.1:1")

    def test_no_scheduler(self):
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
            assert f"No Dask scheduler can be reached at {address}" in self.refusal(address)

    def test_no_workers_and_then_no_scheduler(self, dask_cluster):
        Path("cases.csv").write_text("x\n1\n")
        command = "surrogate", "evaluate", "cases.csv", "--command=echo y={x}", "--out=runs.csv"
        with (
            dask_cluster() as (address, scheduler),
            running(*command, f"--set=scheduler={address}") as client,
        ):
            assert any("no workers yet. Waiting" in line for line in client.stderr)
            scheduler.kill()
            assert "Error: The Dask scheduler has gone" in client.stderr.read()
            assert client.wait() == 1

    def test_a_worker_with_other_code(self, dask_cluster, tmp_path):
        copy = shutil.copytree(PACKAGE, tmp_path / "other" / "reactorml")
        (copy / "errors.py").write_text((PACKAGE / "errors.py").read_text() + "# edited\n")
        with dask_cluster({"PYTHONPATH": str(copy.parent)}) as (address, _):
            assert f"other reactorml code than this command, in {copy}" in self.refusal(address)

    def test_a_worker_without_the_package(self, dask_cluster, tmp_path):
        (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['reactorml'] = None")
        with dask_cluster({"PYTHONPATH": str(tmp_path)}) as (address, _):
            assert "A Dask worker lacks reactorml." in self.refusal(address)

    def test_a_task_that_kills_every_worker(self, cluster):
        tasks = [lambda: os.kill(os.getpid(), signal.SIGKILL)]
        assert "Several Dask workers died" in self.refusal(cluster.scheduler.address, tasks)
