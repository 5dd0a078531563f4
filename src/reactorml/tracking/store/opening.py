"""Where runs and models are kept: a SQLite file, a database server or an MLflow server."""

import hashlib
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import cast
from urllib.parse import quote

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy import URL, NullPool, create_engine, inspect, make_url, text

from reactorml.errors import InputError
from reactorml.tracking.store import embedded, internals
from reactorml.tracking.store.client import (
    PASSWORD,
    ExplainingClient,
    StoreError,
    explaining_failure,
    without_password,
)
from reactorml.tracking.store.location import ARTIFACTS, DATABASE, workspace

ARTIFACT_ROOT_VARIABLE = "REACTORML_ARTIFACT_ROOT"
SERVER_SCHEMES = ("http://", "https://")
RETRIES_VARIABLE = "MLFLOW_HTTP_REQUEST_MAX_RETRIES"
TIMEOUT_VARIABLE = "MLFLOW_HTTP_REQUEST_TIMEOUT"
CONNECT_SECONDS = 10
SCHEMA_LOCK = 0x7265_6163_746F_72  # any number that no other program locks in PostgreSQL

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Store:
    """An open MLflow store.

    Attributes
    ----------
    uri : may hold a password, so it is not for showing.
    client : raises `StoreError` when the store fails.
    lock : keeps other processes from changing a SQLite store; None on a server.
    artifacts : the URI under which new experiments keep files; None where a server chooses.
    claims : the folder in which running commands hold a lock each.
    """

    uri: str
    client: MlflowClient
    lock: FileLock | None
    artifacts: str | None
    claims: Path

    def experiment_id(self, name: str) -> str:
        """Return the id of an experiment, which is created or restored if need be."""
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None:
            # Another writer may get there first.
            with suppress(MlflowException):
                return self._create_experiment(name)
            experiment = self.client.get_experiment_by_name(name)
        if experiment is None:
            raise InputError(f"The MLflow store refuses an experiment named {name!r}.")
        if experiment.lifecycle_stage == "deleted":
            with suppress(MlflowException):
                self.client.restore_experiment(experiment.experiment_id)
        folder = experiment.tags.get(embedded.FOLDER_TAG)
        if folder and not self.lock and not Path(folder).is_dir():
            raise InputError(
                f"{name} keeps its files in {folder}, which this machine does not see. Mount that "
                "folder, or use an MLflow server that serves artifacts."
            )
        return experiment.experiment_id

    @contextmanager
    def few_commits(self) -> Iterator[None]:
        """Make a short burst of writes quick."""
        with explaining_failure(self.uri):
            if self.lock:
                with self.lock, internals.one_commit(self.uri):
                    yield
            else:
                yield

    def _create_experiment(self, name: str) -> str:
        if self.artifacts is None:
            return self.client.create_experiment(name, tags=internals.TRAINING_VIEW)
        tags = dict(internals.TRAINING_VIEW)
        if not self.lock and self.artifacts.startswith("file:"):
            # A machine that wrote to a folder of its own by this name would hide its models.
            folder = Path.from_uri(self.artifacts) / name
            folder.mkdir(parents=True, exist_ok=True)
            tags[embedded.FOLDER_TAG] = str(folder)
            logger.info("All who use %s need its files, which are kept in %s.", name, folder)
        return self.client.create_experiment(name, f"{self.artifacts}/{quote(name)}", tags)


def open_store(*, create: bool = True) -> Store:
    """Open MLFLOW_TRACKING_URI, else `mlflow.db` in the workspace."""
    _configure_mlflow()
    default = URL.create("sqlite", database=str(workspace() / DATABASE))
    uri = os.environ.get("MLFLOW_TRACKING_URI") or default.render_as_string()
    if uri.startswith("sqlite:///"):
        return _open_sqlite(uri, create)
    if any(set(secret) & set("@/?#") for secret, _ in PASSWORD.findall(uri)):
        raise InputError(
            "In the password of MLFLOW_TRACKING_URI, write @ as %40, / as %2F, ? as %3F and # as "
            "%23."
        )
    claims = workspace() / ".reactorml" / "running" / _fingerprint(uri)
    try:
        if uri.startswith(SERVER_SCHEMES):
            return Store(uri, _reach_server(uri), None, None, claims)
        root = os.environ.get(ARTIFACT_ROOT_VARIABLE) or str(workspace() / ARTIFACTS)
        artifacts = root.rstrip("/") if "://" in root else Path(root).resolve().as_uri()
        return Store(uri, _reach_database(uri), None, artifacts, claims)
    except (StoreError, MlflowException, ValueError) as error:
        raise InputError(
            f"{without_password(str(error), uri)} Check MLFLOW_TRACKING_URI, and that its server "
            "is running."
        ) from None
    except ModuleNotFoundError as error:
        raise InputError(
            f"MLFLOW_TRACKING_URI needs the driver {error.name}. For PostgreSQL, install "
            "reactorml[postgresql] and start the URI with postgresql://."
        ) from None


@contextmanager
def without_patience() -> Iterator[None]:
    """Ask an MLflow server only once in the block, and wait only briefly for its answer."""
    hasty = {RETRIES_VARIABLE: "0", TIMEOUT_VARIABLE: str(CONNECT_SECONDS)}
    usual = {name: os.environ[name] for name in hasty if name in os.environ}
    os.environ.update(hasty)
    try:
        yield
    finally:
        for name in hasty:
            os.environ.pop(name, None)
        os.environ.update(usual)


def _configure_mlflow() -> None:
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")  # with its password
    # About 15 s of patience with a server that stops answering; MLflow's own is four minutes.
    os.environ.setdefault(RETRIES_VARIABLE, "3")
    internals.quieten()


def _client(uri: str) -> MlflowClient:
    return cast(MlflowClient, ExplainingClient(uri))


def _fingerprint(uri: str) -> str:
    return hashlib.sha256(without_password(uri, uri).encode()).hexdigest()[:16]


def _open_sqlite(given: str, create: bool) -> Store:
    url = make_url(given)
    database = Path(url.database or "").resolve()
    uri = url.set(database=str(database)).render_as_string()
    if not create and not database.exists():
        raise InputError(
            f"There is no registry at {database}. Train a model first, go to the folder where "
            "you trained, or set MLFLOW_TRACKING_URI."
        )
    internals.import_database_store()  # before the lock, so as to keep no one waiting
    lock = FileLock(f"{database}.lock")
    read_only = database.exists() and not os.access(database, os.W_OK)
    with explaining_failure(uri), nullcontext() if read_only else lock:
        if not database.exists() or not database.stat().st_size:
            embedded.create_database(database)
        client = _client(uri)
        embedded.follow_move(database, client)
    artifacts = database.parent / ARTIFACTS
    return Store(uri, client, lock, artifacts.as_uri(), artifacts / f".running-{database.name}")


def _reach_server(uri: str) -> MlflowClient:
    """Connect to an MLflow server, with no patience: nothing is at stake yet."""
    client = _client(uri)
    with without_patience():
        client.get_experiment_by_name("reactorml")  # any question will do
    return client


def _reach_database(uri: str) -> MlflowClient:
    """Connect to a database server. MLflow alone would retry a dead one for 100 s."""
    if not uri.startswith("postgresql"):
        return _client(uri)
    os.environ.setdefault("PGCONNECT_TIMEOUT", str(CONNECT_SECONDS))
    with explaining_failure(uri), create_engine(uri, poolclass=NullPool).begin() as connection:
        if not inspect(connection).has_table("alembic_version"):
            # Two processes that create the schema at once break it.
            connection.execute(text(f"SELECT pg_advisory_xact_lock({SCHEMA_LOCK})"))
        return _client(uri)
