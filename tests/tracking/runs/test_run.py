"""Runs that are open side by side in one store."""

from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from reactorml.tracking.runs.run import Run
from reactorml.tracking.store.opening import open_store

WRITERS, ROUNDS = 4, 10


def test_runs_can_log_the_same_new_input_at_once():
    store, barrier = open_store(), Barrier(WRITERS, timeout=120)
    experiment = store.experiment_id("seeds")
    runs = [Run(store, store.client.create_run(experiment).info.run_id) for _ in range(WRITERS)]

    def log(run):
        for number in range(ROUNDS):
            barrier.wait()
            run.log_inputs({f"scans-{number}.csv": "ab" * 32}, "measured")

    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(log, runs))
    for run in runs:
        run.check()
        assert len(store.client.get_run(run.id).inputs.dataset_inputs) == ROUNDS
