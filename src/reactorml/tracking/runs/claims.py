"""Which runs are alive: a command holds a lock for its run, which the system drops at a kill."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout
from mlflow.exceptions import MlflowException

from reactorml.tracking.store.opening import Store

CLAIM_TAG = "reactorml.claim"


@contextmanager
def claim(store: Store, experiment_id: str) -> Iterator[str]:
    """Yield the value of `CLAIM_TAG` for runs that `close_abandoned` must leave alone meanwhile.

    If the block raises, its runs may be open still, so the file stays for the next command.
    """
    name = f"{experiment_id}-{uuid.uuid4().hex}"
    with FileLock(store.claims / name):
        yield name
    (store.claims / name).unlink(missing_ok=True)


def close_abandoned(store: Store) -> None:
    """Mark as killed the runs whose command, started from this workspace, has died."""
    for path in store.claims.glob("*-*"):
        with suppress(Timeout, PermissionError), FileLock(path, blocking=False):
            experiment_id, _, _ = path.name.rpartition("-")
            query = f"tags.`{CLAIM_TAG}` = '{path.name}' AND attributes.status = 'RUNNING'"
            with suppress(MlflowException):  # its experiment is gone
                for run in store.client.search_runs([experiment_id], query):
                    store.client.set_terminated(run.info.run_id, "KILLED")
            path.unlink(missing_ok=True)
