"""The commands against an MLflow server that keeps its store in PostgreSQL."""

import shutil
import signal
from pathlib import Path

from reactorml.tracking.registry.entry import RegistryEntry
from reactorml.tracking.store.opening import open_store


def test_a_model_is_trained_promoted_and_used(commands, retraining, mlflow_server, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    (old, new), champion = retraining.models, "models:/served@champion"
    commands.run("models", "register", old, "--name=served")
    assert "version 2 is the champion" in commands.run(*commands.training(name="served")).output
    assert commands.predicts_like(champion, retraining.models) == new

    commands.run("models", "promote", "served", "1", "--reason=a detector drifted")
    assert commands.predicts_like(champion, retraining.models) == old
    listed = [line.split()[:6] for line in commands.run("models", "list").output.splitlines()]
    assert ["served", "surrogate", "simulated", "1", "(pinned)", "2"] in listed
    assert "a detector drifted" in commands.run("models", "show", "served").output
    assert not list(Path().glob("ml*"))


def test_a_writer_killed_in_its_turn_does_not_block_the_next(
    commands, retraining, mlflow_server, monkeypatch
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", mlflow_server)
    shutil.copytree(retraining.before / "out", "out")
    commands.run("models", "register", "out/model", "--name=blocked")
    training = commands.training(name="blocked")
    commands.run(*training, kill_at=("promotion", 4), status=-signal.SIGKILL)
    commands.predicts_like("models:/blocked@champion", retraining.models)

    assert "A command was stopped while it changed blocked" in commands.run(*training).output
    retraining.assert_finished("blocked")


def test_a_server_that_stops_loses_no_results(commands, retraining, own_mlflow_server, monkeypatch):
    shutil.copytree(retraining.before / "out", "out")
    with own_mlflow_server() as (url, server):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        commands.run("models", "register", "out/model", "--name=code")
        stopping = {"kill_at": ("training", 0), "victim": server.pid}
        output = commands.run(*commands.training(), status=1, **stopping).output
    assert f"The MLflow store {url} failed: Connection re" in output
    assert "The results are written, but not recorded" in output
    assert retraining.contents(Path("out")) == retraining.new

    predict = ["surrogate", "predict", "models:/code@champion", commands.table(5), "--out=y.csv"]
    for outcome in commands.together([commands.training(), ["models", "list"], predict], status=2):
        assert "Connection refused. Check MLFLOW_TRACKING_URI" in outcome.output
        assert "Training again" not in outcome.output
    assert retraining.contents(Path("out")) == retraining.new

    with own_mlflow_server():
        assert RegistryEntry(open_store(), "code").aliases()["champion"] == 1
        commands.run("models", "register", "out/model", "--name=code")
        retraining.assert_finished()
        assert retraining.champion() == "new"
