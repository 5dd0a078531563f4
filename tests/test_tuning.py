import json
import signal
import subprocess
import sys

import numpy as np
import pytest

from reactorml.errors import InputError
from reactorml.tuning import BATCH, search


def suggest(trial):
    return {"point": (trial.suggest_float("a", -5, 5), trial.suggest_float("b", -5, 5))}


def bowl(params, rung):
    a, b = params["point"]
    return [(a - 1) ** 2 + 1 / (1 + rung), (b + 2) ** 2]


def run(evaluate=bowl, **options):
    defaults = {"rungs": 3, "trials": 14, "seed": 0, "jobs": 1, "name": "bowl"}
    return search(suggest, evaluate, **defaults | options)


def forbidden(params, rung):
    pytest.fail("A stored trial ran again.")


@pytest.fixture(params=["journal", "database"])
def storage(request, tmp_path):
    path = tmp_path / "new folder" / "study"
    return path if request.param == "journal" else f"sqlite:///{path}"


def test_search_closes_in_on_the_minimum_and_prunes():
    records = run(trials=48)
    distance = [np.hypot(*np.subtract(record.params["point"], (1, -2))) for record in records]
    # Half of uniform draws would be farther than 4.1.
    assert np.median(distance[-16:]) < 2.5
    assert len(set(distance)) == 48
    assert {record.state for record in records} == {"complete", "pruned"}
    for record in records:
        assert (record.rungs == 3) == (record.state == "complete")
        expected = np.mean([bowl(record.params, rung) for rung in range(record.rungs)], axis=0)
        assert record.scores == pytest.approx(expected)
        assert record.value == pytest.approx(expected.mean())


def test_result_depends_on_the_seed_and_not_on_the_workers():
    # Workers cannot import a test module, but they can be sent a local function.
    def evaluate(params, rung):
        return [sum(params["point"]) ** 2 + rung]

    assert run(evaluate, jobs=2) == run(evaluate) != run(evaluate, seed=1)


def test_starting_trials_come_first_and_are_not_pruned():
    start = [{"a": 1.0 - step, "b": -2.0} for step in range(BATCH + 2)]
    records = run(start=start)[: len(start)]
    assert [record.params["point"] for record in records] == [(s["a"], s["b"]) for s in start]
    assert {record.state for record in records} == {"complete"}


def test_numerical_failure_costs_one_trial_and_a_bug_is_raised():
    def fragile(params, rung):
        a, _ = params["point"]
        if a < -3 and rung == 1:
            raise np.linalg.LinAlgError
        return [np.nan if a > 3 else a**2]

    records = run(fragile, start=[{"a": -4.0}, {"a": 4.0}, {"a": 2.0}])
    outcomes = [(record.state, record.value, record.rungs) for record in records]
    assert outcomes[:3] == [("failed", None, 1), ("failed", None, 0), ("complete", 4.0, 3)]
    assert len(records) == 14
    with pytest.raises(KeyError):
        run(lambda params, rung: params["missing"])


def test_time_budget_stops_after_a_whole_batch():
    assert run(seconds=0) == run()[:BATCH]


def test_stored_study_is_extended_and_replayed(storage):
    run(storage=storage, trials=10)
    expected = run()
    assert run(storage=storage) == expected
    assert run(forbidden, storage=storage) == expected
    assert run(forbidden, storage=storage, trials=5) == expected[:5]


def test_journal_with_a_cut_line_and_a_leftover_lock_resumes(tmp_path):
    journal = tmp_path / "journal"
    expected = run(storage=journal)
    journal.write_bytes(journal.read_bytes()[:-40])
    (tmp_path / "journal.lock").symlink_to(journal)
    assert run(storage=journal) == run(forbidden, storage=journal) == expected


CHILD = """
import json, os, runpy, signal, sys
test, storage, limit = runpy.run_path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
calls = []
def evaluate(params, rung):
    calls.append([*params["point"], rung])
    if len(calls) == limit:
        os.kill(os.getpid(), signal.SIGKILL)
    return test["bowl"](params, rung)
values = [record.value for record in test["run"](evaluate, storage=storage)]
print(json.dumps([values, calls]))
"""


def start_child(storage, killed_at_call=0):
    command = [sys.executable, "-c", CHILD, __file__, str(storage), str(killed_at_call)]
    return subprocess.Popen(command, stdout=subprocess.PIPE)


def test_killed_search_resumes_to_the_same_result(storage):
    with start_child(storage, killed_at_call=3 * BATCH + 3) as child:
        assert child.wait() == -signal.SIGKILL
    evaluated = set()

    def watched(params, rung):
        evaluated.add(params["point"])
        return bowl(params, rung)

    records = run(watched, storage=storage)
    assert records == run()
    assert evaluated == {record.params["point"] for record in records[BATCH:]}


def test_two_processes_share_a_new_study_without_repeating_work(storage):
    children = [start_child(storage), start_child(storage)]
    (first, calls), (second, more_calls) = (json.loads(c.communicate()[0]) for c in children)
    expected = run()
    assert first == second == [record.value for record in expected]
    assert len(calls + more_calls) == sum(record.rungs for record in expected)


def test_unknown_database_is_refused_without_showing_the_password():
    with pytest.raises(InputError, match="tuning database") as refusal:
        run(storage="nosuchdatabase://me:secret@/study")
    assert "secret" not in str(refusal.value)
