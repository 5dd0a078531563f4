"""Where runs and models are kept: found, created once, and repaired after a move."""

import contextlib
import logging
import os
import re
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from reactorml.errors import InputError

SQLITE = "sqlite:///"
DEFAULT_EXPERIMENT = "0"
FOLDER_TAG = "reactorml.folder"
# Every column in which MLflow keeps an absolute path to artifacts.
PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Store:
    """An open MLflow store.

    Attributes
    ----------
    lock : held while reading and then changing, against other processes of this workspace.
    artifacts : the folder of artifacts beside a SQLite file; None where a server chooses.
    """

    uri: str
    client: MlflowClient
    lock: FileLock
    artifacts: Path | None

    def experiment_id(self, name: str) -> str:
        """Return the id of an experiment, which is created or restored if need be."""
        with self.lock:
            experiment = self.client.get_experiment_by_name(name)
            if experiment is None:
                location = (self.artifacts / name).as_uri() if self.artifacts else None
                return self.client.create_experiment(name, location)
            if experiment.lifecycle_stage == "deleted":
                self.client.restore_experiment(experiment.experiment_id)
            return experiment.experiment_id


def check_name(name: str) -> None:
    """Refuse a name that would not survive as a folder or inside `models:/NAME@champion`."""
    if not re.fullmatch(r"\w([\w .+()-]{0,98}[\w+)-])?", name):
        raise InputError(
            f"{name!r} cannot name a model. Use up to 100 letters, digits, spaces, dots, "
            "dashes and underscores, as in 'safari-flux'."
        )


def workspace() -> Path:
    """Return the enclosing DVC project, else the current folder."""
    # `dvc exp run --temp` works in a copy that it deletes; DVC_ROOT is the real project.
    here = Path(os.environ.get("DVC_ROOT") or ".").resolve()
    projects = []
    for folder in (here, *here.parents):
        if (folder / ".dvc").is_dir():
            projects.append(folder)
        if projects and (folder / ".git").exists():
            return projects[-1]  # projects nested in one git repository share a registry
    return projects[0] if projects else here


def open_store(*, create: bool = True) -> Store:
    """Open MLFLOW_TRACKING_URI, else `mlflow.db` in the workspace."""
    _quieten_mlflow()
    uri = os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}{workspace() / 'mlflow.db'}"
    try:
        if uri.startswith(SQLITE):
            return _open_sqlite(Path(uri.removeprefix(SQLITE)).resolve(), create)
        lock = FileLock(workspace() / ".reactorml" / "store.lock")
        return Store(uri, MlflowClient(uri), lock, artifacts=None)
    except MlflowException as error:
        raise InputError(
            f"The MLflow store cannot be opened; check MLFLOW_TRACKING_URI. {error.message}"
        ) from error


def _quieten_mlflow() -> None:
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    for talkative in ("mlflow", "alembic"):
        logging.getLogger(talkative).setLevel(logging.WARNING)
    # It warns at each saved model that uv's environments have no pip, which they do not need.
    logging.getLogger("mlflow.utils.environment").setLevel(logging.ERROR)


def _open_sqlite(database: Path, create: bool) -> Store:
    if not create and not database.exists():
        raise InputError(
            f"There is no registry at {database}. Train a model first, go to the folder where "
            "you trained, or set MLFLOW_TRACKING_URI."
        )
    uri, folder = f"{SQLITE}{database}", database.parent
    lock = FileLock(f"{database}.lock")
    # Two processes that create the schema at once break it. MLflow puts the Default
    # experiment's artifacts under the current folder, which may be a temporary one.
    with lock, contextlib.chdir(folder):
        client = MlflowClient(uri)
        previous = client.get_experiment(DEFAULT_EXPERIMENT).tags.get(FOLDER_TAG)
        if previous != str(folder):
            _record_folder(database, previous)
    return Store(uri, client, lock, folder / "mlruns")


def _record_folder(database: Path, previous: str | None) -> None:
    """Note where the store is, and point artifact paths that moved with it at their new place."""
    new = database.parent / "mlruns"
    with contextlib.closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        # If the database alone was moved, its artifacts are still where it says they are.
        if previous and (new.exists() or not Path(previous, "mlruns").exists()):
            old = Path(previous, "mlruns")
            for before, after in ((old.as_uri(), new.as_uri()), (old, new)):
                for table, column in PATH_COLUMNS:
                    connection.execute(
                        f"UPDATE {table} SET {column} = :after || substr({column}, length(:before)"
                        f" + 1) WHERE substr({column}, 1, length(:before)) = :before",
                        {"before": f"{before}/", "after": f"{after}/"},
                    )
            logger.info("The workspace was at %s. Its registry now points here.", previous)
        connection.execute(
            "INSERT OR REPLACE INTO experiment_tags (key, value, experiment_id) VALUES (?, ?, ?)",
            (FOLDER_TAG, str(database.parent), DEFAULT_EXPERIMENT),
        )
