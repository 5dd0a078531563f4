"""The ways in. Each times a job in a folder, or returns None where it does not apply."""

import json
import shlex
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path

import pandas as pd
import psutil

from benchmarks import harness
from benchmarks.harness import PYTHON, REACTORML, Usage, run_command
from benchmarks.interfaces import bookkeeping
from benchmarks.interfaces.job import Job, size_of

FOLDER, REGISTERED = "trained/model", "models:/bench/1"
HOST, START_SECONDS = "127.0.0.1", 60
DVC, MLFLOW = PYTHON.with_name("dvc"), PYTHON.with_name("mlflow")


def python(job: Job, folder: Path) -> Usage | None:
    if job.python is None:
        return None
    result = harness.time_contender(job.python, folder)
    return Usage(result.seconds, result.megabytes)


def command_line(job: Job, folder: Path) -> Usage:
    program = [PYTHON, "-m", bookkeeping.__name__] if job.trains else [REACTORML]
    return _timed(job, [*program, *_afresh(job, folder)], folder)


def mlflow_run(job: Job, folder: Path) -> Usage | None:
    if not _is_stage(job):
        return None
    command = shlex.join([str(REACTORML), *_afresh(job, folder)])
    entry = {"command": command.replace("{", "{{").replace("}", "}}")}  # MLflow formats it
    (folder / "MLproject").write_text(json.dumps({"entry_points": {"main": entry}}))
    return run_command([MLFLOW, "run", ".", "--env-manager", "local"], folder)


def dvc_repro(job: Job, folder: Path) -> Usage | None:
    if not _is_stage(job):
        return None
    *words, out = _afresh(job, folder)
    stage = {
        "cmd": shlex.join([str(REACTORML), *words, out]),
        "deps": [word for word in words if (folder / word).exists()],
        "outs": [out],
    }
    (folder / "dvc.yaml").write_text(json.dumps({"stages": {"job": stage}}))
    return run_command([DVC, "repro", "--force"], folder)


def registry(job: Job, folder: Path) -> Usage | None:
    words = job.arguments(size_of(folder))
    if FOLDER not in words:
        return None
    words[words.index(FOLDER)] = REGISTERED
    return _timed(job, [REACTORML, *words], folder)


def rest(job: Job, folder: Path) -> Usage | None:
    """The median of warm calls, and the server's memory after them."""
    if job.posted is None:
        return None
    table = pd.read_csv(folder / job.posted).to_json(orient="split", index=False)
    body = f'{{"dataframe_split": {table}}}'.encode()
    with socket.create_server((HOST, 0)) as free:
        port = free.getsockname()[1]

    def post() -> None:
        connection = HTTPConnection(HOST, port)
        connection.request("POST", "/invocations", body, {"Content-Type": "application/json"})
        answer = connection.getresponse()
        content = answer.read()
        if answer.status != 200:
            raise RuntimeError(f"The served model answered {answer.status}: {content[:500]!r}")

    serve = ["models", "serve", "-m", REGISTERED, "--env-manager", "local", "-h", HOST]
    server = psutil.Popen(
        [MLFLOW, *serve, "-p", str(port)],
        cwd=folder,
        env=harness.environment(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        for _ in range(START_SECONDS * 10):
            with suppress(ConnectionRefusedError):
                post()
                break
            time.sleep(0.1)
        seconds = harness.median_seconds(post)
        return Usage(seconds, harness.resident_bytes(server) / 1e6)
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()


def _timed(job: Job, command: list, folder: Path) -> Usage:
    # A prediction is so short that one run of it is mostly noise.
    return (harness.time_command if " predict " in job.words else run_command)(command, folder)


def _is_stage(job: Job) -> bool:
    return "--out " in job.words


def _afresh(job: Job, folder: Path) -> list[str]:
    """The job's arguments, once what an earlier run would let it skip is gone."""
    shutil.rmtree(folder / "reactorml-cases", ignore_errors=True)
    if job.trains:
        for kept in (".reactorml", "mlruns"):
            shutil.rmtree(folder / kept, ignore_errors=True)
        for file in folder.glob("mlflow.db*"):
            file.unlink()
    return job.arguments(size_of(folder))
