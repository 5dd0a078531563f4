"""Every use of MLflow's internals: its tables, its database sessions and its private names.

Check this module against MLflow's source before raising its cap in pyproject.toml. Importing it
loads neither MLflow nor SQLAlchemy.
"""

import contextlib
import importlib
import logging
import sqlite3
from collections.abc import Iterator
from pathlib import Path

DEFAULT_EXPERIMENT = "0"
# From mlflow.utils.validation. A longer value is refused, or cut with a warning.
MAX_PARAMETER_LENGTH, MAX_TAG_LENGTH, MAX_INPUT_TAG_LENGTH = 6000, 8000, 500
TRAINING_VIEW = {"mlflow.experimentKind": "custom_model_development"}
"""An experiment's tags, by which MLflow's page knows that it holds no language models."""
RUNS_PAGE = "#/experiments/{}/runs?workflowType=machine_learning"
"""Without that parameter, a browser's first visit gets the view for language models."""
BUSY_SECONDS = 60
# Every column in which MLflow keeps an absolute path to artifacts.
PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "source"),
    ("model_versions", "storage_location"),
)
VERSION = """
SELECT version, source, (
    SELECT value FROM model_version_tags
    WHERE name = :name AND version = model_versions.version AND key = :tag
) FROM model_versions WHERE name = :name AND (
    CAST(version AS TEXT) = :label OR version IN (
        SELECT version FROM registered_model_aliases WHERE name = :name AND alias = :label
    )
) AND NOT EXISTS (SELECT 1 FROM registered_model_tags WHERE name = :name AND key = :unless)
"""
ALIASED = """
SELECT name, value FROM registered_model_aliases JOIN model_version_tags USING (name, version)
WHERE alias = :alias AND key = :tag
"""


def is_serving() -> bool:
    """Whether this process is MLflow's model server."""
    from mlflow.environment_variables import _MLFLOW_IS_IN_SERVING_ENVIRONMENT

    return bool(_MLFLOW_IS_IN_SERVING_ENVIRONMENT.get())


def import_database_store() -> None:
    """Import what MLflow needs to open a database, which is most of the time that this takes."""
    importlib.import_module("mlflow.store.tracking.sqlalchemy_store")


def quieten() -> None:
    """Keep MLflow's log to what a user can act on."""
    for talkative in ("mlflow", "alembic"):
        logging.getLogger(talkative).setLevel(logging.WARNING)
    # It warns at each saved model that uv's environments have no pip, which they do not need.
    logging.getLogger("mlflow.utils.environment").setLevel(logging.ERROR)
    logging.getLogger("mlflow.store.db.utils").addFilter(_has_no_traceback)


@contextlib.contextmanager
def trusting_requirements() -> Iterator[None]:
    """Save models without MLflow's check that their requirements are the installed releases.

    It lists the files of every installed package, which is half the time of saving a model.
    """
    from unittest.mock import patch

    with patch("mlflow.utils.environment.warn_dependency_requirement_mismatches"):
        yield


def versions_labelled(
    database: sqlite3.Connection, name: str, label: str, tag: str, unless: str
) -> list[tuple[int, str, str | None]]:
    """The number, source and `tag` of a model's versions with this number or alias.

    There are none while the model has the tag `unless`.
    """
    asked = {"name": name, "label": label, "tag": tag, "unless": unless}
    return database.execute(VERSION, asked).fetchall()


def aliased_tags(database: sqlite3.Connection, alias: str, tag: str) -> list[tuple[str, str]]:
    """For each model that has the alias, its name and that version's `tag`."""
    return database.execute(ALIASED, {"alias": alias, "tag": tag}).fetchall()


def artifact_locations(database: sqlite3.Connection) -> list[str]:
    """Where each experiment keeps its files."""
    return [uri for (uri,) in database.execute("SELECT artifact_location FROM experiments")]


def set_artifact_location(database: sqlite3.Connection, uri: str) -> None:
    """Make every experiment of a new store keep its files at `uri`."""
    database.execute("UPDATE experiments SET artifact_location = ?", (uri,))


def move_artifacts(database: sqlite3.Connection, before: Path | str, after: str) -> None:
    """Rewrite every stored path under the folder or URI `before`."""
    for table, column in PATH_COLUMNS:
        database.execute(
            f"UPDATE {table} SET {column} = :after || substr({column}, length(:before) + 1) "
            f"WHERE substr({column}, 1, length(:before)) = :before",
            {"before": f"{before}/", "after": f"{after}/"},
        )


def tag_default_experiment(database: sqlite3.Connection, key: str, value: str) -> None:
    database.execute(
        "INSERT OR REPLACE INTO experiment_tags (key, value, experiment_id) VALUES (?, ?, ?)",
        (key, value, DEFAULT_EXPERIMENT),
    )


@contextlib.contextmanager
def one_commit(uri: str) -> Iterator[None]:
    """Join MLflow's calls in the block into one transaction, and so wait for the disk once.

    This is SQLAlchemy's "joining a session into an external transaction". Other writers wait
    meanwhile, so keep the block short. A call that fails takes all the others back.
    """
    from sqlalchemy import Engine, NullPool, create_engine, event, make_url
    from sqlalchemy.orm import ORMExecuteState, Session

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


def _has_no_traceback(record: logging.LogRecord) -> bool:
    return not record.exc_info  # MLflow logs a database's error in full, then raises it
