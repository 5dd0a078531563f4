"""Where a training keeps its finished trials, so that it can resume, and how it logs them."""

import hashlib
import os
from collections.abc import Iterable

import numpy as np
from sqlalchemy import exc, make_url

from reactorml.errors import InputError
from reactorml.tracking.runs.source import code_hash
from reactorml.tracking.store.location import workspace
from reactorml.tuning import TrialRecord, check_database
from reactorml.workflows.shared.recording import Child

PASSWORD_VARIABLE = "REACTORML_STORAGE_PASSWORD"
SHARED_SOURCE = ("networks/", "tuning.py")


def search_key(described: object, arrays: Iterable[np.ndarray], package: str) -> str:
    """A hash of all that decides a trial's score: settings, data and the code in `package`.

    Leave the budget out of `described`, so that a larger one continues the same search.
    """
    digest = hashlib.sha256(repr(described).encode())
    for values in arrays:
        digest.update(repr(values.shape).encode() + np.ascontiguousarray(values).tobytes())
    digest.update(code_hash(f"{package}/", *SHARED_SOURCE).encode())
    return digest.hexdigest()[:24]


def stored_search(storage: str | None, key: str) -> dict[str, str]:
    """The `storage` and `name` for `tuning.search`, from the setting and the `search_key`."""
    if storage:
        place = database_url(storage)
        check_database(place)
    else:
        # Outside --out, which DVC empties before it reruns a stage.
        place = str(workspace() / ".reactorml" / "tuning" / f"{key}.journal")
    return {"storage": place, "name": key}


def trial_children(trials: Iterable[TrialRecord], prefix: str = "") -> list[Child]:
    """A child run for each trial."""
    return [
        Child(
            f"{prefix}trial {trial.number}",
            {**trial.params, "state": trial.state},
            {"score": trial.value, "folds": trial.rungs},
        )
        for trial in trials
    ]


def database_url(storage: str) -> str:
    """The `storage` setting, with the password from the environment.

    A password in the setting itself is refused: settings and command lines are kept in MLflow,
    params.yaml and dvc.lock.
    """
    try:
        url = make_url(storage)
    except exc.ArgumentError, ValueError:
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
