"""Running independent tasks on cores or a cluster, with the same results however many there are."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from contextvars import ContextVar
from functools import lru_cache
from multiprocessing.pool import ThreadPool
from operator import call
from typing import Any

from joblib import Parallel, cpu_count, delayed
from threadpoolctl import ThreadpoolController

from reactorml.progress import track

type Tasks[Result] = Sequence[Callable[[], Result]]

cluster: ContextVar[Callable[[Tasks[Any], bool], Iterator[Any]] | None] = ContextVar(
    "cluster", default=None
)
"""Where `run_all` sends its tasks, with its `threads`, instead of running them here."""


def worker_count(jobs: int | None) -> int:
    """`jobs`, or else the cores that CPU affinity and the cgroup's quota leave to this process."""
    return jobs or cpu_count()


def run_all[Result](
    tasks: Tasks[Result], jobs: int | None, label: str | None = None, *, threads: bool = False
) -> list[Result]:
    """Call picklable tasks, which a cluster may call twice, with progress under `label`.

    Without a cluster they run in `jobs` processes (None is one a core, 1 is this process).
    With `threads` the tasks are thread-safe, and share processes.
    """

    def collect(results: Iterator[Result]) -> list[Result]:
        return list(track(results, label, len(tasks)) if label else results)

    if send := cluster.get():
        return collect(send(tasks, threads))
    if threads:
        with one_blas_thread():
            return collect(on_threads(tasks, jobs))
    workers = 1 if len(tasks) == 1 else worker_count(jobs)
    return collect(Parallel(workers, return_as="generator")(map(delayed(_alone), tasks)))


def on_threads[Result](tasks: Tasks[Result], jobs: int | None) -> Iterator[Result]:
    """The results, in order, of tasks that share this process's memory and release the GIL."""
    with thread_pool(min(worker_count(jobs), len(tasks))) as pool:
        yield from pool.imap(call, tasks)


def thread_pool(workers: int) -> ThreadPool:
    """Threads to keep for many short rounds. As daemons they do not make Ctrl+C wait for a task."""
    return ThreadPool(max(1, workers))


def one_blas_thread() -> AbstractContextManager[Any]:
    """A context in which the numerical libraries start no threads of their own."""
    return _thread_pools(len(sys.modules)).limit(limits=1)


@lru_cache(maxsize=1)
def _thread_pools(imported_modules: int) -> ThreadpoolController:
    # Finding the libraries takes longer than many a task, and only an import adds one.
    return ThreadpoolController()


def _alone[Result](task: Callable[[], Result]) -> Result:
    # BLAS threads would fight the other workers for cores, and change the rounding.
    with one_blas_thread():
        return task()
