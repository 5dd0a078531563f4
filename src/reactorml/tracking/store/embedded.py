"""The store as a SQLite file: created whole, repaired after a move, and written in few commits."""

import contextlib
import logging
import sqlite3
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

from mlflow import MlflowClient
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import is_local_uri
from sqlalchemy import Engine, NullPool, create_engine, event, make_url
from sqlalchemy.orm import ORMExecuteState, Session

from reactorml.tracking.store.location import ARTIFACTS

DEFAULT_EXPERIMENT = "0"
FOLDER_TAG = "reactorml.folder"
BUSY_SECONDS = 60
# Every column in which MLflow keeps an absolute path to artifacts.
PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)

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
            built.execute("UPDATE experiments SET artifact_location = ?", (location,))
            _record_folder(built, database.parent)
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
            for before, after in ((old.as_uri(), new.as_uri()), (old, new.as_uri())):
                for table, column in PATH_COLUMNS:
                    connection.execute(
                        f"UPDATE {table} SET {column} = :after || substr({column}, length(:before)"
                        f" + 1) WHERE substr({column}, 1, length(:before)) = :before",
                        {"before": f"{before}/", "after": f"{after}/"},
                    )
            logger.info("The workspace was at %s. Its registry now points here.", previous)
        _record_folder(connection, database.parent)


@contextlib.contextmanager
def one_commit(uri: str) -> Iterator[None]:
    """Join MLflow's calls in the block into one transaction, and so wait for the disk once.

    This is SQLAlchemy's "joining a session into an external transaction". Other writers wait
    meanwhile, so keep the block short. A call that fails takes all the others back.
    """
    url = make_url(uri)
    engine = create_engine(url, poolclass=NullPool, connect_args={"timeout": BUSY_SECONDS})
    with engine.begin() as connection:

        def join(statement: ORMExecuteState) -> None:
            session = statement.session
            is_store = isinstance(session.bind, Engine) and session.bind.url == url
            if is_store and not session.in_transaction():
                session.bind = connection

        event.listen(Session, "do_orm_execute", join)
        try:
            yield
        finally:
            event.remove(Session, "do_orm_execute", join)


def _stayed_behind(connection: sqlite3.Connection, old: Path, new: Path) -> bool:
    """Tell whether the database alone was moved, so its artifacts are where it says they are.

    `new` may exist all the same, for experiments that were created since.
    """
    locations = connection.execute("SELECT artifact_location FROM experiments")
    folders = (Path(local_file_uri_to_path(uri)) for (uri,) in locations if is_local_uri(uri))
    names = [folder.name for folder in folders if folder.parent == old]
    in_old, in_new = (any((root / name).exists() for name in names) for root in (old, new))
    return in_old and not in_new


def _record_folder(connection: sqlite3.Connection, folder: Path) -> None:
    connection.execute(
        "INSERT OR REPLACE INTO experiment_tags (key, value, experiment_id) VALUES (?, ?, ?)",
        (FOLDER_TAG, str(folder), DEFAULT_EXPERIMENT),
    )
