"""Sending a command's tasks to the workers of a Dask scheduler."""

import logging
import os
import pickle
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any
from uuid import uuid4

from joblib import Parallel, ParallelBackendBase, delayed
from pydantic import Field

from reactorml.errors import InputError
from reactorml.parallel import Tasks, cluster, one_blas_thread, run_all
from reactorml.settings import Settings
from reactorml.tracking.runs.source import PACKAGE, code_hash

logger = logging.getLogger(__name__)

ADDRESS_VARIABLE = "REACTORML_SCHEDULER"
CONNECT_SECONDS = 5
MAX_UNFINISHED = 10_000
"""Tasks sent ahead, unless `jobs` says otherwise. Each holds its own copy of its data."""
SAME_INSTALLATION = "Start the workers from the same installation as this command."

_computing = threading.Lock()
_worker_thread = threading.local()


class SchedulerSettings(Settings):
    """Where tasks run."""

    scheduler: str | None = Field(
        default_factory=lambda: os.environ.get(ADDRESS_VARIABLE),
        description="A Dask scheduler's address, such as tls://HOST:8786. By default "
        f"{ADDRESS_VARIABLE}, or else this machine does the work.",
    )


@contextmanager
def on_scheduler(address: str | None, jobs: int | None) -> Iterator[None]:
    """In this block `run_all` sends its tasks to `address`, if any, at most `jobs` at once."""
    if not address:
        yield
        return
    # Closing the client withdraws its tasks.
    with _connect(address) as client:
        token = cluster.set(partial(_send, client, jobs))
        try:
            if workers := client.nthreads():
                logger.info("Workers at %s: %d.", address, len(workers))
            else:
                logger.info("%s has no workers yet. Waiting for one; Ctrl+C stops.", address)
            # An empty task wakes an adaptive cluster, and finds wrong code before any work.
            run_all([int], jobs)
            yield
        finally:
            cluster.reset(token)


def withdrawn() -> Callable[[], bool]:
    """For the calling task, a test of whether its Dask client has stopped waiting for it."""
    if not getattr(_worker_thread, "busy", False):
        return lambda: False
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return lambda: task.state == "cancelled" or worker.status.name in ("closing", "closed")


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "The setting 'scheduler' needs the extra dask. "
            "Add it to this environment with: pip install 'dask[distributed]'"
        ) from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        reason = " ".join(str(error).split()).rstrip(".")
        raise InputError(
            f"No Dask scheduler can be reached at {address}: {reason}. Start one, correct the "
            "address or its TLS files, or work here with --set scheduler=null."
        ) from None


def _send(client: Any, jobs: int | None, tasks: Tasks[Any], threads: bool) -> Iterator[Any]:
    backend = _Backend(client, threads)
    workers = Parallel(backend=backend, pre_dispatch=jobs or MAX_UNFINISHED, return_as="generator")
    with backend.dispatching:
        return workers(delayed(task)() for task in tasks)


class _Backend(ParallelBackendBase):
    """One Dask task for each of joblib's, complete in itself, so that any worker can redo it.

    joblib's own Dask backend scatters large arguments, which die with their worker; runs all
    tasks in the client if the cluster has one thread; and hangs if Dask gives up on a task.
    """

    supports_retrieve_callback = True

    def __init__(self, client: Any, threads: bool) -> None:
        super().__init__(nesting_level=0)
        self._client, self._threads = client, threads
        # A task that ended while the first ones were being sent would let one too many start.
        self.dispatching = threading.RLock()

    def effective_n_jobs(self, n_jobs: int) -> int:
        return 2  # anything but 1, with which joblib would run the tasks itself

    def submit(self, func: Callable[[], Any], callback: Any = None) -> Any:
        from cloudpickle import dumps

        def report(future: Any) -> None:
            with self.dispatching:
                callback(future)

        try:
            # Dask sees only bytes and the standard library, so a worker that lacks our code
            # answers with a plain ImportError, and the scheduler needs none of it.
            sent = pickle.dumps(_Sent(code_hash(), dumps(func), self._threads))
            future = self._client.submit(pickle.loads, sent, key=f"reactorml-{uuid4().hex}")
        except Exception as error:
            # Raised in Dask's callback thread, it would leave joblib waiting for ever.
            future = Future()
            future.set_exception(error)
        future.add_done_callback(report)
        return future

    def retrieve_result_callback(self, future: Any) -> Any:
        from distributed import KilledWorker

        try:
            result = future.result()
        except ModuleNotFoundError as error:
            raise InputError(f"A Dask worker lacks {error.name}. {SAME_INSTALLATION}") from None
        except KilledWorker:
            raise InputError(
                "Several Dask workers died on one task. Their logs say why: they may need more "
                "memory or a longer time limit. Finished trials and cases are kept."
            ) from None
        except CancelledError:
            raise ConnectionError(
                "The Dask scheduler has gone. Start it and run the command again: finished "
                "trials and cases are kept."
            ) from None
        # Or else a worker's death would rerun the tasks whose results it still held.
        future.release()
        return pickle.loads(result)


@dataclass(frozen=True)
class _Sent:
    """Unpickling this runs the task."""

    code: str
    task: bytes
    threads: bool

    def __reduce__(self) -> tuple[Any, ...]:
        return _run_on_worker, (self.code, self.task, self.threads)


def _run_on_worker(code: str, task: bytes, threads: bool) -> bytes:
    from cloudpickle import dumps

    if code != code_hash():
        raise InputError(
            f"A Dask worker has other reactorml code than this command, in {PACKAGE}. "
            f"{SAME_INSTALLATION} Restart them whenever it changes."
        )
    _worker_thread.busy = True
    with _computing:  # two threads that import one library can each see it half made
        run = pickle.loads(task)
    # Warning filters, by which clustering learns of a failure, belong to the whole process.
    with nullcontext() if threads else _computing:
        # So does this limit. It stays, since lifting it would change another task's rounding.
        one_blas_thread()
        return dumps(run())
