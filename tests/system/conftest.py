"""Real servers on free loopback ports: PostgreSQL, MLflow and Dask."""

import functools
import itertools
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

HOST = "127.0.0.1"
START_SECONDS = 180


def _free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


@contextmanager
def _server(command, log, ready, stop=signal.SIGKILL, **options):
    """Run a program from when `ready()` is true, then stop it with all its children."""
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            **options,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"{command} did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, stop)
        process.wait()


def _logged(log, words):
    return lambda: words in log.read_text()


def _postgresql_programs():
    servers = [
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres")),
        shutil.which("postgres"),
    ]
    if not any(servers):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("PostgreSQL's server is not installed")
    return Path(next(filter(None, servers))).resolve().parent


@pytest.fixture(scope="session")
def postgresql():
    """A function that returns the URL of a new empty database, which needs no password.

    With `password=`, the database belongs to a new user who must give that password. The URL
    never holds it.
    """
    import psycopg

    programs, port, numbers = _postgresql_programs(), _free_port(), itertools.count()
    # The server refuses to run as root, and its own user cannot enter pytest's folders.
    owner = {"user": "postgres", "group": "postgres", "extra_groups": []}
    owner = owner if os.getuid() == 0 else {}

    def new_database(password=None):
        name = f"test{next(numbers)}"
        user = name if password else "postgres"
        with psycopg.connect(host=HOST, port=port, user="postgres", autocommit=True) as server:
            if password:
                secret = psycopg.sql.quote(password)
                server.execute(f"CREATE USER {user} PASSWORD {secret}")
            server.execute(f"CREATE DATABASE {name} OWNER {user}")
        return f"postgresql+psycopg://{user}@{HOST}:{port}/{name}"

    with tempfile.TemporaryDirectory(prefix="postgresql-", dir="/tmp") as folder:
        if owner:
            shutil.chown(folder, "postgres", "postgres")
        data, log = Path(folder, "data"), Path(folder, "log")
        create = [programs / "initdb", data, "--username=postgres", "--no-sync"]
        create += ["--encoding=UTF8", "--no-locale"]
        subprocess.run(create, cwd=folder, check=True, capture_output=True, **owner)
        (data / "pg_hba.conf").write_text(
            f"host all postgres {HOST}/32 trust\nhost all all {HOST}/32 scram-sha-256\n"
        )
        command = [programs / "postgres", "-D", data, "-h", HOST, "-p", port, "-k", "", "-F"]
        ready = _logged(log, "ready to accept connections")
        with _server(command, log, ready, signal.SIGQUIT, cwd=folder, **owner):
            yield new_database


@contextmanager
def _mlflow_server(database, folder, port, *options, **variables):
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", port]
    command += ["--workers", 1, "--backend-store-uri", database]
    # An overloaded server may close an idle connection just as a request arrives on it.
    command += ["--uvicorn-opts", "--timeout-keep-alive 600"]
    command += ["--artifacts-destination", folder / "artifacts", *options]
    environment = {
        **os.environ,
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "MLFLOW_MODEL_CATALOG_URI": "",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        **variables,
    }
    log = folder / "log"
    ready = _logged(log, "Uvicorn running")
    with _server(command, log, ready, cwd=folder, env=environment) as process:
        yield f"http://{HOST}:{port}", process


@pytest.fixture(scope="session")
def mlflow_server(postgresql, tmp_path_factory):
    """The URL of an MLflow server that keeps its store in PostgreSQL and serves artifacts."""
    folder = tmp_path_factory.mktemp("mlflow-server")
    with _mlflow_server(postgresql(), folder, _free_port()) as (url, _):
        yield url


@pytest.fixture
def own_mlflow_server(postgresql, tmp_path_factory):
    """A context manager that gives the URL and the process of a server for this test alone.

    It takes the server's further options and environment variables. Used again, it starts the
    same server again.
    """
    folder = tmp_path_factory.mktemp("mlflow-server")
    return functools.partial(_mlflow_server, postgresql(), folder, _free_port())


@pytest.fixture(scope="session")
def dask_cluster(tmp_path_factory):
    """A context manager that starts a scheduler, and gives its address and its process.

    Each argument adds a worker with two threads, whose environment it updates. A nanny restarts
    a worker that is killed, as in a real cluster.
    """

    @contextmanager
    def start(*workers):
        folder, port = tmp_path_factory.mktemp("dask"), _free_port()
        address = f"tcp://{HOST}:{port}"
        # Without a host Dask looks for a route to the internet. Without a dashboard it still
        # serves HTTP, by default on all interfaces.
        private = ["--host", HOST, "--no-dashboard", "--dashboard-address", f"{HOST}:0"]
        with ExitStack() as stack:

            def run(name, arguments, words, env):
                command, log = [sys.executable, "-m", "dask", *arguments, *private], folder / name
                options = {"cwd": folder, "env": os.environ | env}
                return stack.enter_context(_server(command, log, _logged(log, words), **options))

            scheduler = run("scheduler.log", ["scheduler", "--port", port], "Scheduler at", {})
            for number, env in enumerate(workers):
                arguments = ["worker", address, "--nthreads", 2, "--local-directory", folder]
                run(f"worker{number}.log", arguments, "Registered to", env)
            yield address, scheduler

    return start


@pytest.fixture(scope="session")
def dask_scheduler(dask_cluster):
    """The address of a scheduler with two workers."""
    with dask_cluster({}, {}) as (address, _):
        yield address


@pytest.fixture(scope="session")
def model_server(tmp_path_factory):
    """A context manager that runs `mlflow models serve` with `options`, and gives its URL."""

    @contextmanager
    def start(*options, cwd, env):
        log, port = tmp_path_factory.mktemp("model-server") / "log", _free_port()
        command = [sys.executable, "-m", "mlflow", "models", "serve", *options]
        command += ["--host", HOST, "--port", port]
        with _server(command, log, _logged(log, "Uvicorn running"), cwd=cwd, env=env):
            yield f"http://{HOST}:{port}/invocations"

    return start


@pytest.fixture
def mlflow_page(tmp_path):
    """A context manager that runs `reactorml ui` in the current folder, and gives the URL
    that it prints."""

    @contextmanager
    def start():
        log, port = tmp_path / "ui.log", _free_port()
        command = [sys.executable, "-m", "reactorml", "ui", "--port", port]
        with _server(command, log, _logged(log, "Uvicorn running")):
            yield re.search(r"Starting MLflow at (\S+)", log.read_text())[1]

    return start


@pytest.fixture(scope="session")
def uv():
    here = Path(__file__).parents[2] / ".uv/bin"
    return shutil.which("uv", path=here) or shutil.which("uv") or pytest.skip("no uv")
