"""Optuna's trials on a real PostgreSQL server."""

import json
import runpy
import signal
import sys
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
import sqlalchemy

from reactorml.errors import InputError
from reactorml.tuning import BATCH
from reactorml.workflows.shared.tuning_storage import PASSWORD_VARIABLE, stored_search

SEARCHES = runpy.run_path(str(Path(__file__).parents[1] / "test_tuning.py"))
run, forbidden, start_child = (SEARCHES[name] for name in ("run", "forbidden", "start_child"))


def test_a_killed_search_resumes_to_the_trials_of_a_journal(postgresql):
    url = postgresql()
    with start_child(url, killed_at_call=3 * BATCH + 3) as child:
        assert child.wait() == -signal.SIGKILL
    assert len(optuna.load_study(study_name="bowl", storage=url).trials) == BATCH
    expected = run(storage=Path("journal"), trials=20)
    assert run(storage=url, trials=20) == run(forbidden, storage=url, trials=20) == expected


def test_clients_share_an_empty_database_without_repeating_work(postgresql):
    url = postgresql()
    children = [start_child(url) for _ in range(3)]
    values, calls = zip(*(json.loads(child.communicate()[0]) for child in children), strict=True)
    expected = run()
    assert list(values) == [[record.value for record in expected]] * 3
    assert sum(map(len, calls)) == sum(record.rungs for record in expected)


def test_another_search_does_not_have_to_wait(postgresql):
    url, inner = postgresql(), []

    def evaluate(params, rung):
        inner.append(run(storage=url, name="other"))
        return [0.0]

    run(evaluate, storage=url, trials=1, rungs=1)
    assert inner == [run()]


def test_a_training_uses_one_server_for_mlflow_and_optuna(postgresql, mlflow_server, reactorml):
    password = "p@ss/{w}%rd"
    url = postgresql(password).replace("+psycopg", "")
    runs = pd.DataFrame(np.random.default_rng(0).random((40, 2)), columns=["a", "b"])
    runs.assign(y=np.sin(3 * runs["a"]) + runs["b"]).to_csv("runs.csv", index=False)
    command = ["surrogate", "train", "runs.csv", "--outputs=y", "--out=out", "--jobs=1"]
    command += [f"--set={text}" for text in ("trials=2", "folds=2", "candidates=network")]
    env = {PASSWORD_VARIABLE: password, "MLFLOW_TRACKING_URI": mlflow_server}
    reactorml(*command, "--name=on-postgresql", f"--set=storage={url}", env=env)

    full = sqlalchemy.make_url(url).set(password=password).render_as_string(False)
    assert [study.n_trials for study in optuna.get_all_study_summaries(full)] == [2]
    from mlflow import MlflowClient

    client = MlflowClient(mlflow_server)
    logged = repr(client.search_runs(client.get_experiment_by_name("on-postgresql").experiment_id))
    assert url in logged
    assert "p@ss" not in logged
    assert "p%40ss" not in logged


def test_a_wrong_password_is_refused_and_not_shown(postgresql, monkeypatch):
    monkeypatch.setenv(PASSWORD_VARIABLE, "mistyped")
    with pytest.raises(InputError, match="password authentication failed") as refusal:
        stored_search(postgresql("right"), "key")
    assert "mistyped" not in str(refusal.value)


def test_mlflows_own_database_is_refused_and_left_alone(postgresql):
    from mlflow import MlflowClient

    url = postgresql()
    MlflowClient(url).search_experiments()
    with pytest.raises(InputError, match="a database of its own"):
        run(storage=url)
    assert "studies" not in sqlalchemy.inspect(sqlalchemy.create_engine(url)).get_table_names()


def test_a_missing_driver_is_named(postgresql, monkeypatch):
    url = postgresql()
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InputError, match=r"pip install 'psycopg\[binary\]'"):
        stored_search(url, "key")
