"""Running independent tasks on several cores, with the same results however many there are."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from reactorml.progress import track

Result = TypeVar("Result")


def run_all(
    tasks: Sequence[Callable[[], Result]], jobs: int | None, label: str | None = None
) -> list[Result]:
    """Call picklable tasks on `jobs` workers (None is one a core), with progress under `label`."""
    workers = 1 if len(tasks) == 1 else jobs or -1
    results = Parallel(workers, return_as="generator")(delayed(_alone)(task) for task in tasks)
    return list(track(results, label, len(tasks)) if label else results)


def _alone(task: Callable[[], Result]) -> Result:
    # BLAS threads would fight the other workers for cores, and change the rounding.
    with ThreadpoolController().limit(limits=1):
        return task()
