"""The store as a SQLite file: created whole, and repaired after a move."""

import contextlib
import logging
import sqlite3
import tempfile
import uuid
from pathlib import Path

from mlflow import MlflowClient

from reactorml.tracking.store import internals
from reactorml.tracking.store.internals import BUSY_SECONDS, DEFAULT_EXPERIMENT
from reactorml.tracking.store.location import ARTIFACTS, local_path

FOLDER_TAG = "reactorml.folder"

logger = logging.getLogger(__name__)


def create_database(database: Path) -> None:
    """Make an empty store appear in one step. The caller holds the store's lock.

    MLflow builds it in some hundred commits, and cannot finish one that was cut short. In
    memory they also wait for no disk.
    """
    memory = f"file:{uuid.uuid4().hex}?mode=memory&cache=shared"
    partial = database.with_name(f"{database.name}.new")
    with contextlib.closing(sqlite3.connect(memory, uri=True)) as built:
        # MLflow pastes the current folder into SQL, where a colon or a quote breaks it.
        with contextlib.chdir(tempfile.gettempdir()):
            MlflowClient(f"sqlite:///{memory}&uri=true")
        with built:
            location = (database.parent / ARTIFACTS / DEFAULT_EXPERIMENT).as_uri()
            internals.set_artifact_location(built, location)
            internals.tag_default_experiment(built, FOLDER_TAG, str(database.parent))
        partial.unlink(missing_ok=True)
        with contextlib.closing(sqlite3.connect(partial)) as copy:
            built.backup(copy)
    # SQLite would play a deleted store's journal into the new one.
    database.with_name(f"{database.name}-journal").unlink(missing_ok=True)
    partial.replace(database)


def follow_move(database: Path, client: MlflowClient) -> None:
    """Point artifact paths that moved with the store at their new place."""
    previous = client.get_experiment(DEFAULT_EXPERIMENT).tags.get(FOLDER_TAG)
    if previous == str(database.parent):
        return
    new = database.parent / ARTIFACTS
    connection = sqlite3.connect(database, timeout=BUSY_SECONDS)
    with contextlib.closing(connection), connection:
        if previous:
            old = Path(previous, ARTIFACTS)
            if _stayed_behind(connection, old, new):
                return
            for before in (old.as_uri(), old):
                internals.move_artifacts(connection, before, new.as_uri())
            logger.info("The workspace was at %s. Its registry now points here.", previous)
        internals.tag_default_experiment(connection, FOLDER_TAG, str(database.parent))


def _stayed_behind(connection: sqlite3.Connection, old: Path, new: Path) -> bool:
    """Tell whether the database alone was moved, so its artifacts are where it says they are.

    `new` may exist all the same, for experiments that were created since.
    """
    folders = filter(None, map(local_path, internals.artifact_locations(connection)))
    names = [folder.name for folder in folders if folder.parent == old]
    in_old, in_new = (any((root / name).exists() for name in names) for root in (old, new))
    return in_old and not in_new
