"""A version's record in MLflow: a metric history in its run, and its latest entry in a tag."""

import json
import time
from collections.abc import Iterable
from contextlib import suppress

from mlflow.entities import Metric
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from reactorml.tracking.gate.record import Entry
from reactorml.tracking.store.opening import Store

RECORD_TAG = "reactorml.record"
METRIC_PREFIX = "record."
REMEMBERED = 200
"""How many batches are known to have been entered."""


def latest_entry(version: ModelVersion) -> Entry | None:
    tag = version.tags.get(RECORD_TAG)
    return Entry.model_validate(json.loads(tag)["latest"]) if tag else None


def extend_record(store: Store, version: ModelVersion, entries: Iterable[Entry]) -> bool:
    """Enter the batches that the record lacks, and tell whether there were any."""
    record = json.loads(version.tags.get(RECORD_TAG, '{"steps": 0, "digests": []}'))
    new = [entry for entry in entries if entry.digest not in record["digests"]]
    if not new:
        return False
    now = time.time_ns() // 1_000_000
    metrics = [
        Metric(METRIC_PREFIX + name, value, now, step)
        for step, entry in enumerate(new, record["steps"] + 1)
        for name, value in entry.scores.items()
    ]
    with suppress(MlflowException):  # its run may have been deleted, and the tag still serves
        store.client.log_batch(str(version.run_id), metrics=metrics)
    record = {
        "steps": record["steps"] + len(new),
        "digests": [*record["digests"], *(entry.digest for entry in new)][-REMEMBERED:],
        "latest": new[-1].model_dump(),
    }
    store.client.set_model_version_tag(
        version.name, version.version, RECORD_TAG, json.dumps(record)
    )
    return True
