"""Where a training keeps its finished trials, so that it can resume."""

import hashlib
import os
from pathlib import Path

import numpy as np
from sqlalchemy import exc, make_url

from reactorml.errors import InputError
from reactorml.surrogate.default import SearchSettings
from reactorml.surrogate.runs import Runs
from reactorml.surrogate.study import StudySettings
from reactorml.tracking.store import workspace

PASSWORD_VARIABLE = "REACTORML_STORAGE_PASSWORD"
PACKAGE = Path(__file__).parents[2]
SEARCH_SOURCE = ("surrogate/*.py", "networks/*.py", "tuning.py")
"""The search space, and the code that scores a point of it."""


def search_key(runs: Runs, settings: StudySettings, seed: int) -> str:
    """A hash of all that decides a trial's score. A larger budget continues the same search."""
    relevant = {"test", *SearchSettings.model_fields} - {"trials", "search_seconds"}
    described = (runs.x.shape, runs.outputs, settings.model_dump_json(include=relevant), seed)
    digest = hashlib.sha256(repr(described).encode())
    for values in (runs.x, runs.y):
        digest.update(np.ascontiguousarray(values).tobytes())
    digest.update("".join(runs.ids).encode())
    for path in sorted(path for pattern in SEARCH_SOURCE for path in PACKAGE.glob(pattern)):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:24]


def journal(key: str) -> Path:
    """A file outside --out, which DVC empties before it reruns a stage."""
    folder = workspace() / ".reactorml" / "tuning"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{key}.journal"


def database_url(storage: str) -> str:
    """The `storage` setting, with the password from the environment.

    A password in the setting itself is refused: settings and command lines are kept in MLflow,
    params.yaml and dvc.lock.
    """
    try:
        url = make_url(storage)
    except (exc.ArgumentError, ValueError):
        raise InputError(
            "The setting 'storage' must be a database URL, such as postgresql://USER@HOST/NAME."
        ) from None
    if url.password or any(word in str(url.query).lower() for word in ("passw", "pwd")):
        raise InputError(
            "The setting 'storage' holds a password, and settings are recorded with each run. "
            f"Take it out of the URL, and put it in the environment variable {PASSWORD_VARIABLE}."
        )
    if url.username:
        url = url.set(password=os.environ.get(PASSWORD_VARIABLE))
    return url.render_as_string(hide_password=False)
