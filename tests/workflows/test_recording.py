"""Runs and the registry, on a real MLflow store and small made-up model folders."""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from reactorml.api.models import load_model, resolve_model
from reactorml.errors import InputError
from reactorml.files.outputs.model_folder import model_hash, write_model
from reactorml.stored import DataFile, ModelCard, Parameters
from reactorml.tracking.registry.entry import RegistryEntry
from reactorml.tracking.store.opening import open_store
from reactorml.workflows.registering import register_model
from reactorml.workflows.shared.recording import Child, recorded_run
from reactorml.workspace.models import (
    list_models,
    promote_model,
    show_model,
    unpin_model,
)


def model_folder(crps, coverage=0.95):
    card = ModelCard(
        kind="flux",
        origin="synthetic",
        inputs=["assembly", "[bold]bank"],
        outputs=["shape"],
        settings={"quality": crps},
        seed=3,
        data=[DataFile(name="scans.csv", sha256="ab" * 32)],
        data_units=list(map(str, range(10))),
        metrics={"crps": crps, "baseline_crps": 10.0, "coverage": coverage, "unscored": np.nan},
        held_out={str(case): (crps * (1 + case / 100), 1) for case in range(10)},
        fitted={},
    )
    folder = Path(f"trained-{crps}")
    folder.mkdir()
    write_model(folder, card, Parameters({}, {"weights": np.full(2, crps)}))
    return folder


def recording(**changes):
    arguments = {"settings": {"a": 1}, "seed": 3, "inputs": [], "origin": "measured"}
    return recorded_run("flux train", **arguments | {"experiment": "core"} | changes)


def aliases():
    return RegistryEntry(open_store(), "core").aliases()


def test_a_run_can_be_traced():
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    Path("scans.csv").write_text("a")
    for arguments in (["init", "-q"], ["add", "scans.csv"], ["commit", "-qm", "Add scans"]):
        subprocess.run(git + arguments, check=True)
    Path("scans.csv").write_text("b")
    Path("out/plots").mkdir(parents=True)
    Path("out/plots/nrmse.csv").write_text("x")
    with recording(inputs=[Path("scans.csv")]) as run:
        run.log_metrics({"t[0]": 1, "t(0)": 2, "../up": 3, "none": None})
        run.log_metrics({f"many {index}": index for index in range(1200)})
        run.log_series("loss/<b>", [3.0, 2.0])
        run.log_children([Child("B3/[x]", {"k=": 2}, {"nrmse": 4.0})])
        run.log_outputs(Path("out"))

    client = open_store().client
    record = client.get_run(run.id)
    assert record.info.status == "FINISHED"
    assert record.data.params == {"settings.a": "1", "settings.seed": "3"}
    assert [record.data.metrics[key] for key in ("t_0_", "t_0_-2", "_._up")] == [1, 2, 3]
    assert record.data.metrics["many 1199"] == 1199
    assert [step.value for step in client.get_metric_history(run.id, "loss__b_")] == [3, 2]
    head = subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip()
    assert record.data.tags["mlflow.source.git.commit"] == head
    assert record.data.tags["mlflow.source.git.dirty"] == "true"
    assert record.data.tags["version.numpy"] == np.__version__
    assert record.inputs.dataset_inputs[0].dataset.digest == hashlib.sha256(b"b").hexdigest()[:32]
    assert [file.path for file in client.list_artifacts(run.id, "plots")] == ["plots/nrmse.csv"]
    (child,) = client.search_runs(
        [record.info.experiment_id], f"tags.mlflow.parentRunId = '{run.id}'"
    )
    assert (child.info.run_name, child.data.metrics) == ("B3/[x]", {"nrmse": 4.0})


def test_life_of_a_champion(caplog, monkeypatch, reactorml):
    caplog.set_level("INFO", "reactorml")
    unsafe, first, worse, better, best = (
        model_folder(*scores) for scores in ([0.1, 0.5], [3.0], [4.0], [2.0], [1.0])
    )
    register_model(unsafe, "core")
    assert aliases() == {"challenger": 1}
    for folder in (first, first, worse):
        register_model(folder, "core")
    assert aliases() == {"champion": 2, "challenger": 3}
    assert "worse. Version 2 stays champion" in caplog.text

    with pytest.raises(OSError, match="disk"), recording() as run:
        run.register(better, "core")
        raise OSError("disk full")
    assert open_store().client.get_run(run.id).info.status == "FAILED"
    assert aliases() == {"champion": 2, "challenger": 3}

    with monkeypatch.context() as experiment:
        experiment.setenv("DVC_EXP_BASELINE_REV", "abc")
        register_model(better, "core")
    assert aliases() == {"champion": 2, "challenger": 4}
    register_model(better, "core")
    assert aliases() == {"champion": 4, "challenger": 4}

    promote_model("core", "2", "the [red]detector[/red] drifted")
    register_model(best, "core")
    assert aliases() == {"champion": 2, "challenger": 5}
    assert list_models()[0].rows[0][:4] == ["core", "flux", "synthetic", "2 (pinned)"]
    unpin_model("core")
    register_model(best, "core")
    assert aliases() == {"champion": 5, "challenger": 5}

    # A roll-back in MLflow's own page is a promotion by hand too.
    open_store().client.set_registered_model_alias("core", "champion", "2")
    register_model(best, "core")
    assert aliases()["champion"] == 2

    assert model_hash(resolve_model("models:/core@champion")) == model_hash(first)
    assert model_hash(resolve_model("models:/core/3")) == model_hash(worse)
    shown = reactorml("models", "show", "core").stdout
    for text in ("the [red]detector[/red] drifted", "[bold]bank", "ab" * 32, "models:/core/2"):
        assert text in shown
    with pytest.raises(InputError, match="no version or alias '9'"):
        promote_model("core", "9", "a slip")
    with pytest.raises(InputError, match="The registry has: core"):
        show_model("cor", None)


def test_a_moved_workspace_keeps_its_registry(workspace, monkeypatch):
    before, after = workspace / "before é 100%", workspace / "after"
    before.mkdir()
    monkeypatch.chdir(before)
    folder = model_folder(2.0)
    register_model(folder, "core")
    monkeypatch.chdir(workspace)
    shutil.move(before, after)
    monkeypatch.chdir(after)

    assert model_hash(resolve_model("models:/core@champion")) == model_hash(folder)
    register_model(model_folder(1.0), "core")
    assert aliases()["champion"] == 2
    assert not before.exists()


def test_two_commands_can_create_the_store_at_once():
    folder = model_folder(1.0)
    command = [sys.executable, "-m", "reactorml", "models", "register", folder, "--name", "core"]
    processes = [subprocess.Popen(command) for _ in range(2)]
    assert [process.wait() for process in processes] == [0, 0]
    assert aliases() == {"champion": 1, "challenger": 1}


def test_nested_dvc_projects_share_the_store_of_their_repository(workspace, monkeypatch):
    for folder in (".dvc", "repo/.git", "repo/.dvc", "repo/inner/.dvc", "repo/inner/data"):
        (workspace / folder).mkdir(parents=True)
    monkeypatch.chdir("repo/inner/data")
    with pytest.raises(InputError, match=r"/repo/mlflow\.db"):
        list_models()


def test_parameters_of_another_release_are_refused():
    with pytest.raises(InputError, match="another release"):
        load_model(model_folder(1.0))


def test_reading_makes_no_store(workspace):
    with pytest.raises(InputError, match="no registry"):
        resolve_model("models:/core@champion")
    assert not list(workspace.iterdir())


@pytest.mark.parametrize("name", ["", "a/b", "a@b", "it's", "..", "a "])
def test_a_bad_name_is_refused_before_the_work(name):
    with pytest.raises(InputError, match="cannot name"), recording(experiment=name):
        pytest.fail("the work began")
