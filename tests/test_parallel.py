import os
import threading
from functools import partial

import pytest

from reactorml.parallel import on_threads, run_all, worker_count


def test_threads_run_at_once_and_answer_in_order():
    second_ended = threading.Event()
    tasks = [lambda: second_ended.wait(60), second_ended.set]
    assert run_all(tasks, 2, threads=True) == [True, None]
    assert list(on_threads([], None)) == []


def test_a_threads_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(on_threads([int, partial(divmod, 1, 0)], 2))


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="This system has no CPU affinity")
def test_the_default_count_is_of_the_cores_that_the_job_was_given():
    given = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(given)})
    try:
        assert (worker_count(None), worker_count(3)) == (1, 3)
    finally:
        os.sched_setaffinity(0, given)
