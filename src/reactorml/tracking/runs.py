"""One MLflow run per command, with children for its parts, logged in batches."""

import itertools
import json
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NAME
from mlflow.utils.validation import MAX_PARAM_VAL_LENGTH, MAX_TAG_VAL_LENGTH

from reactorml.tracking.provenance import provenance_tags
from reactorml.tracking.store import Store

MAX_KEY_LENGTH = 240  # MLflow's 250, less room for a number that tells two keys apart


@dataclass(frozen=True)
class Child:
    """A finished part of a command, such as an assembly or a tuning trial."""

    name: str
    params: Mapping[str, Any]
    metrics: Mapping[str, float | None]


class Run:
    """An open run. Keys may be any text: what MLflow refuses in them becomes `_`."""

    def __init__(self, store: Store, run_id: str) -> None:
        self.store = store
        self.info = store.client.get_run(run_id).info
        self.id = run_id
        self._keys: dict[str, str] = {}

    def log_metrics(self, metrics: Mapping[str, float | None]) -> None:
        """Log final values. None means not measured, and is left out."""
        self.store.client.log_batch(self.id, metrics=self._metrics(metrics))

    def log_series(self, name: str, values: Iterable[float]) -> None:
        """Log a metric with a step per value, which MLflow draws as a line."""
        key, now = self._key(name), _now()
        steps = [Metric(key, float(value), now, step) for step, value in enumerate(values)]
        self.store.client.log_batch(self.id, metrics=steps)

    def log_children(self, children: Iterable[Child]) -> None:
        """Log each part as a finished run under this one."""
        client = self.store.client
        for child in children:
            child_id = client.create_run(
                self.info.experiment_id,
                tags={MLFLOW_PARENT_RUN_ID: self.id},
                run_name=str(child.name)[:MAX_KEY_LENGTH],
            ).info.run_id
            client.log_batch(child_id, self._metrics(child.metrics), self._params(child.params))
            client.set_terminated(child_id)

    def log_settings(self, settings: Mapping[str, Any]) -> None:
        """Log the resolved settings as parameters and, in full, as `settings.json`."""
        # `mlflow run` has logged its own parameters as typed, and none can be logged twice.
        prefixed = {f"settings.{key}": value for key, value in settings.items()}
        self.store.client.log_batch(self.id, params=self._params(prefixed))
        self.store.client.log_dict(self.id, dict(settings), "settings.json")

    def log_tags(self, tags: Mapping[str, str]) -> None:
        batch = [RunTag(key, value[:MAX_TAG_VAL_LENGTH]) for key, value in tags.items()]
        self.store.client.log_batch(self.id, tags=batch)

    def log_inputs(self, hashes: Mapping[str, str], origin: str) -> None:
        """Log each input file, given with its SHA-256, as an MLflow dataset."""
        datasets = [
            DatasetInput(
                Dataset(Path(path).name, sha256[:32], "local", json.dumps({"uri": path})),
                [InputTag("sha256", sha256), InputTag("mlflow.data.context", origin)],
            )
            for path, sha256 in hashes.items()
        ]
        if datasets:
            self.store.client.log_inputs(self.id, datasets)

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
            Param(self._key(key), str(value)[:MAX_PARAM_VAL_LENGTH])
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
def open_run(store: Store, command: str, experiment: str) -> Iterator[str]:
    """Yield the id of a command's run, and close it as finished, failed or killed.

    Under `mlflow run` this is the launcher's run or, for each stage of a pipeline, a child of it.
    """
    client = store.client
    tags = {MLFLOW_RUN_NAME: command, **provenance_tags()}
    # Taken out so that processes which this command starts do not claim the same run.
    launcher = os.environ.pop("MLFLOW_RUN_ID", None)
    if launcher is None:
        run_id = client.create_run(store.experiment_id(experiment)).info.run_id
    elif "DVC_STAGE" in os.environ:
        experiment_id = client.get_run(launcher).info.experiment_id
        run_id = client.create_run(experiment_id, tags={MLFLOW_PARENT_RUN_ID: launcher}).info.run_id
    else:
        run_id = launcher
        del tags["mlflow.source.name"]
    run = Run(store, run_id)
    run.log_tags(tags)
    try:
        yield run_id
    except BaseException as error:
        run.log_tags({"reactorml.error": f"{type(error).__name__}: {error}"})
        client.set_terminated(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
        raise
    client.set_terminated(run_id)


def _now() -> int:
    return time.time_ns() // 1_000_000
