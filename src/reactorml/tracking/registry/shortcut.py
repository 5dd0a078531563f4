"""Questions to a SQLite registry without MLflow, which is slower to start than a prediction.

Only the plain case is answered. Anything else is left to the registry and its messages.
"""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

from reactorml.tracking.registry.checksums import FILES_TAG, HASH_TAG, altered_file
from reactorml.tracking.registry.packaging import CARD_FILE, MODEL_FOLDER, parse_card
from reactorml.tracking.store.internals import aliased_tags, versions_labelled
from reactorml.tracking.store.location import (
    ARTIFACTS,
    CHAMPION,
    DATABASE,
    PROMOTING_TAG,
    workspace,
)


def local_version(name: str, label: str) -> tuple[int, Path] | None:
    """Return the number and folder of a version, by number or alias, if it is sound and local."""
    database = _plain_database()
    if database is None:
        return None
    rows = _ask(database, lambda db: versions_labelled(db, name, label, FILES_TAG, PROMOTING_TAG))
    # A source elsewhere may mean that the workspace was moved or copied, and needs repair.
    artifacts = database.with_name(ARTIFACTS)
    prefix = f"{artifacts.as_uri()}/"
    if len(rows) != 1 or not str(rows[0][1]).startswith(prefix):
        return None
    number, source, hashes = rows[0]
    pyfunc = artifacts / unquote(source.removeprefix(prefix))
    try:
        parse_card((pyfunc / CARD_FILE).read_bytes())
    except OSError, ValueError:
        return None
    folder = pyfunc / MODEL_FOLDER
    return (number, folder) if folder.is_dir() and not altered_file(folder, hashes) else None


def local_champions() -> list[tuple[str, str]] | None:
    """Return each model's name and its champion's folder hash; None if the store is not local."""
    database = _plain_database()
    return _ask(database, lambda db: aliased_tags(db, CHAMPION, HASH_TAG)) if database else None


def _ask[Row](database: Path, question: Callable[[sqlite3.Connection], list[Row]]) -> list[Row]:
    try:
        with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
            return question(connection)
    except sqlite3.Error:
        return []


def _plain_database() -> Path | None:
    if os.environ.get("MLFLOW_REGISTRY_URI"):
        return None
    if uri := os.environ.get("MLFLOW_TRACKING_URI"):
        path = uri.removeprefix("sqlite:///")
        return Path(unquote(path)).resolve() if path != uri else None
    return workspace() / DATABASE
