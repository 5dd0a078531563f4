"""One MLflow run per command, with children for its parts, logged in batches."""

import functools
import itertools
import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Concatenate

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from reactorml.errors import InputError
from reactorml.tracking.runs.claims import CLAIM_TAG, claim, close_abandoned
from reactorml.tracking.runs.provenance import provenance_tags
from reactorml.tracking.store.client import StoreError, without_password
from reactorml.tracking.store.internals import (
    MAX_INPUT_TAG_LENGTH,
    MAX_PARAMETER_LENGTH,
    MAX_TAG_LENGTH,
)
from reactorml.tracking.store.opening import Store, without_patience

MAX_KEY_LENGTH = 240  # MLflow's 250, less room for a number that tells two keys apart
PARENT_TAG, NAME_TAG = "mlflow.parentRunId", "mlflow.runName"
PATH_TAG = "path"
CHILDREN_PER_COMMIT = 32  # half a second, for which other writers wait
DUPLICATE_ROW = re.compile("unique constraint|duplicate", re.IGNORECASE)


@dataclass(frozen=True)
class Child:
    """A finished part of a command, such as an assembly or a tuning trial."""

    name: str
    params: Mapping[str, Any]
    metrics: Mapping[str, float | None]


def outlasting_the_store[AnyRun: Run, **Arguments](
    method: Callable[Concatenate[AnyRun, Arguments], None],
) -> Callable[Concatenate[AnyRun, Arguments], None]:
    """Keep a failure of the store for `Run.check`, so that the command still writes its results."""

    @functools.wraps(method)
    def call(run: AnyRun, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> None:
        if run.failure is None:
            try:
                method(run, *arguments, **options)
            except StoreError as error:
                run.failure = error

    return call


class Run:
    """An open run. Keys may be any text: what MLflow refuses in them becomes `_`."""

    def __init__(self, store: Store, run_id: str) -> None:
        self.store = store
        record = store.client.get_run(run_id)
        self.info = record.info
        self.id, self.name = run_id, record.data.tags.get(NAME_TAG, "")
        self.failure: StoreError | None = None
        self._claim = record.data.tags.get(CLAIM_TAG, "")
        self._keys: dict[str, str] = {}

    def check(self) -> None:
        """Raise the failure that has kept anything from being logged."""
        if self.failure:
            raise self.failure

    @outlasting_the_store
    def log_metrics(self, metrics: Mapping[str, float | None]) -> None:
        """Log final values. None means not measured, and is left out."""
        self.store.client.log_batch(self.id, metrics=self._metrics(metrics))

    @outlasting_the_store
    def log_series(self, name: str, values: Iterable[float]) -> None:
        """Log a metric with a step per value, which MLflow draws as a line."""
        key, now = self._key(name), _now()
        steps = [Metric(key, float(value), now, step) for step, value in enumerate(values)]
        self.store.client.log_batch(self.id, metrics=steps)

    @outlasting_the_store
    def log_children(self, children: Iterable[Child]) -> None:
        """Log each part as a finished run under this one."""
        client, waiting = self.store.client, iter(children)
        tags = {PARENT_TAG: self.id, CLAIM_TAG: self._claim}
        while batch := list(itertools.islice(waiting, CHILDREN_PER_COMMIT)):
            with self.store.few_commits():
                for child in batch:
                    name = str(child.name)[:MAX_KEY_LENGTH]
                    run = client.create_run(self.info.experiment_id, tags=tags, run_name=name)
                    metrics, params = self._metrics(child.metrics), self._params(child.params)
                    client.log_batch(run.info.run_id, metrics, params)
                    client.set_terminated(run.info.run_id)

    @outlasting_the_store
    def log_settings(self, settings: Mapping[str, Any]) -> None:
        """Log the resolved settings as parameters and, in full, as `settings.json`."""
        # `mlflow run` has logged its own parameters as typed, and none can be logged twice.
        prefixed = {f"settings.{key}": value for key, value in settings.items()}
        self.store.client.log_batch(self.id, params=self._params(prefixed))
        self.store.client.log_dict(self.id, dict(settings), "settings.json")

    @outlasting_the_store
    def log_tags(self, tags: Mapping[str, str]) -> None:
        self.store.client.log_batch(self.id, tags=_tags(tags))

    @outlasting_the_store
    def log_inputs(self, hashes: Mapping[str, str], origin: str) -> None:
        """Log each input file, given with its SHA-256, as an MLflow dataset."""
        datasets = [
            DatasetInput(
                Dataset(Path(path).name, sha256[:32], "local", json.dumps({"uri": path})),
                [
                    InputTag("sha256", sha256),
                    InputTag("mlflow.data.context", origin),
                    # MLflow keeps the source of the first dataset with this name and content only.
                    InputTag(PATH_TAG, path[-MAX_INPUT_TAG_LENGTH:]),
                ],
            )
            for path, sha256 in hashes.items()
        ]
        if not datasets:
            return
        # MLflow looks for a dataset and then adds it, and another command may add it in between.
        # That can happen once for each dataset.
        for retries_left in reversed(range(len(datasets) + 1)):
            try:
                self.store.client.log_inputs(self.id, datasets)
                return
            except StoreError as error:
                if not retries_left or not DUPLICATE_ROW.search(str(error)):
                    raise

    @outlasting_the_store
    def log_outputs(self, out: Path) -> None:
        """Keep a command's output file or folder as artifacts, but for `model`: see `register`."""
        for path in sorted(out.iterdir()) if out.is_dir() else [out]:
            if path.name != "model" and not path.name.startswith("."):
                self.store.client.log_artifact(self.id, str(path))

    def _metrics(self, values: Mapping[str, float | None]) -> list[Metric]:
        now = _now()
        return [
            Metric(self._key(key), float(value), now, 0)
            for key, value in values.items()
            if value is not None
        ]

    def _params(self, values: Mapping[str, Any]) -> list[Param]:
        return [
            Param(self._key(key), str(value)[:MAX_PARAMETER_LENGTH])
            for key, value in values.items()
        ]

    def _key(self, name: str) -> str:
        """Return a legal key that no other name has in this run."""
        if name not in self._keys:
            # MLflow also refuses keys that are not normalised relative paths.
            legal = re.sub(r"[^\w.\- ]|^\.|^$", "_", str(name))[:MAX_KEY_LENGTH]
            numbered = (f"{legal}-{number}" for number in itertools.count(2))
            self._keys[name] = next(
                key for key in itertools.chain([legal], numbered) if key not in self._keys.values()
            )
        return self._keys[name]


@contextmanager
def open_run(store: Store, name: str, experiment: str) -> Iterator[str]:
    """Yield the id of a command's run, and close it as finished, failed or killed.

    Under `mlflow run` this is the launcher's run or, for each stage of a pipeline, a child of it.
    """
    client = store.client
    close_abandoned(store)
    tags = {NAME_TAG: name[:MAX_KEY_LENGTH], **provenance_tags()}
    # Taken out so that processes which this command starts do not claim the same run.
    launcher = os.environ.pop("MLFLOW_RUN_ID", None)
    experiment_id = _experiment_of(store, launcher) if launcher else store.experiment_id(experiment)
    with claim(store, experiment_id) as tags[CLAIM_TAG]:
        if launcher and "DVC_STAGE" not in os.environ:
            run_id = launcher
            del tags["mlflow.source.name"]
            client.log_batch(run_id, tags=_tags(tags))
        else:
            if launcher:
                tags[PARENT_TAG] = launcher
            fitting = {tag.key: tag.value for tag in _tags(tags)}
            run_id = client.create_run(experiment_id, tags=fitting).info.run_id
        try:
            yield run_id
        except BaseException as error:
            # If the store is what failed, the next command closes the run.
            with suppress(StoreError, MlflowException), without_patience():
                message = without_password(f"{type(error).__name__}: {error}", store.uri)
                client.log_batch(run_id, tags=_tags({"reactorml.error": message}))
                status = "FAILED" if isinstance(error, Exception) else "KILLED"
                client.set_terminated(run_id, status)
            raise
        client.set_terminated(run_id)


def _experiment_of(store: Store, run_id: str) -> str:
    try:
        return store.client.get_run(run_id).info.experiment_id
    except MlflowException:
        raise InputError(
            f"MLFLOW_RUN_ID is {run_id}, and this store has no such run. Unset it, or set "
            "MLFLOW_TRACKING_URI to the store that has it."
        ) from None


def _tags(tags: Mapping[str, str]) -> list[RunTag]:
    return [RunTag(key, value[:MAX_TAG_LENGTH]) for key, value in tags.items()]


def _now() -> int:
    return time.time_ns() // 1_000_000
