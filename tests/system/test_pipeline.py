"""The checkout's own DVC pipeline and MLproject, run for real on a tiny simulation."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML

from reactorml.api.models import KINDS, load_model
from reactorml.files.outputs.model_folder import read_card
from reactorml.tracking.registry.entry import RegistryEntry
from reactorml.tracking.store.opening import open_store

ROOT = Path(__file__).parents[2]
COPIED = ["MLproject", "conda.yaml", ".dvc/config", ".dvc/.gitignore", ".dvcignore"]
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
MODEL = Path("projects/safari/results/train/model")

# Answers through MLflow, then names the libraries that the model's own code has imported.
PREDICT = """
import builtins, json, sys

imported, real_import = set(), builtins.__import__

def watch(name, globals=None, *arguments, **keywords):
    if (globals or {}).get("__name__", "").startswith("reactorml_"):
        imported.add(name.split(".")[0])
    return real_import(name, globals, *arguments, **keywords)

builtins.__import__ = watch
import mlflow, pandas as pd

model = mlflow.pyfunc.load_model("models:/safari-flux@champion")
model.predict(pd.read_csv("states.csv")).to_csv("served.csv", index=False)
assert not {"reactorml", "tensorflow"} & set(sys.modules)
libraries = imported - sys.stdlib_module_names
print(json.dumps(sorted(name for name in libraries if not name.startswith("reactorml_"))))
"""


def run(*command, cwd=None):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "DVC_SITE_CACHE_DIR": str(Path.cwd().parent / "dvc")}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def stages_run(output):
    return set(re.findall(r"Running stage '(\w+)'", output))


def entry():
    return RegistryEntry(open_store(), "safari-flux")


@pytest.fixture(scope="module")
def reproduced(tmp_path_factory):
    clone = tmp_path_factory.mktemp("pipeline") / "a clone"
    for folder in ("src", "scripts"):
        shutil.copytree(ROOT / folder, clone / folder)
    (clone / ".dvc").mkdir()
    for name in [*COPIED, ".gitignore"]:
        shutil.copy(ROOT / name, clone / name)
    inputs = Path("projects/ifa432")
    shutil.copytree(ROOT / inputs, clone / inputs, ignore=shutil.ignore_patterns("data", "results"))
    params = YAML().load(ROOT / "params.yaml")
    params["safari"]["simulate"].update(cycles=24, points=40, positions=["B3", "C5"])
    for stage in ("train", "paper"):
        params["safari"][stage]["test"] = 5
    params["safari"]["train"]["model"] = "gp"  # the networks would be compiled in three tests
    params["ifa432"]["simulate"]["size"] = 150
    params["ifa432"]["train"].update(trials=1, folds=3, candidates=["gp", "linear"], jobs=1)
    params["ifa432"]["simulate_1000"]["size"] = 100
    params["ifa432"]["train_1000"].update(folds=3, candidates=["linear"], jobs=1)
    params["ifa432"]["assimilate"]["samples"] = 1000
    params["ifa432"]["propagate"].update(samples=1000, sobol_samples=64)
    params["ifa432"]["campaign"].update(runs=12)
    params["startup"]["simulate"].update(batches=10, rows=30_000, signals=18)
    params["startup"]["mine"].update(max_length=2, permutations=39, refit=False, jobs=1)
    YAML().dump(params, clone / "params.yaml")
    # These slow baselines repeat another stage's command; test_checkout.py checks their settings.
    pipeline = YAML(typ="safe").load(ROOT / "dvc.yaml")
    del pipeline["stages"]["ifa432_paper"], pipeline["stages"]["startup_paper"]
    pipeline["stages"]["safari_train"]["outs"].remove("projects/safari/results/train/runner_up")
    errors = next(filter(None, (plot.get("ifa432 held-out errors") for plot in pipeline["plots"])))
    del errors["y"]["projects/ifa432/results/paper/plots/errors.csv"]
    YAML().dump(pipeline, clone / "dvc.yaml")
    run("git", "init", "-q", cwd=clone)
    run("dvc", "repro", cwd=clone)
    run("git", "add", ".", cwd=clone)
    run(*GIT, "commit", "-qm", "Reproduce", cwd=clone)
    return clone


@pytest.fixture
def clone(reproduced, workspace, monkeypatch):
    """A copy of the reproduced checkout, registry and all, to work in."""
    monkeypatch.chdir(shutil.copytree(reproduced, workspace / "a copy"))
    open_store()


@pytest.mark.usefixtures("clone")
class TestReproduced:
    def test_the_champion_predicts_in_a_new_process_with_its_own_code(self):
        assert entry().aliases() == {"champion": 1, "challenger": 1}
        scans = pd.read_csv("projects/safari/data/wires.csv", nrows=1)
        columns = dict.fromkeys(["assembly", *read_card(MODEL).inputs, "z"])
        states = scans[list(columns)].apply(lambda c: c.astype(int) if c.dtype == float else c)
        states.to_csv("states.csv", index=False)
        libraries = json.loads(run(sys.executable, "-c", PREDICT))
        # Some are imported only when needed, as Pint is for a conversion.
        assert {"mlflow", "numpy"} <= set(libraries) <= {"mlflow", *KINDS["flux"].libraries}
        direct = pd.read_csv(io.StringIO(load_model(MODEL).predict(states).to_csv(index=False)))
        pd.testing.assert_frame_equal(pd.read_csv("served.csv"), direct)
        assert len(direct) == 1
        assert not list(Path("mlruns").rglob("*.pkl"))

    def test_results_show_in_the_summary_and_in_dvc(self):
        metrics = json.loads((MODEL.parent / "metrics.json").read_text())
        summary = run("scripts/reactorml", "summary", *Path("projects").iterdir())
        assert re.search(r"Significant rules +[1-9]", summary)
        for text in (f"{metrics['nrmse_blind']:.2f}%", "paper method", "train/report.html"):
            assert text in summary
        assert re.search(r"Mean absolute error \(K\) +[\d.]+ +[\d.]+", summary)
        posterior = pd.read_csv(
            "projects/ifa432/results/rod_exact_power/posterior.csv", index_col=0
        )
        ours = posterior.loc["fuel_conductivity", "mean"]
        assert re.search(rf"fuel_conductivity +1.050\d \(5.47\) +\S+ \S+ +{ours:.4f} ", summary)
        assert re.search(r"surrogate exact power +2,000 +100 +20 times", summary)
        assert "nrmse_blind" in run("dvc", "metrics", "show", "--json")
        plots = json.loads(run("dvc", "plots", "show", "--json"))
        assert "errors" not in plots
        assert "C5" in json.dumps(plots["data"]["safari blind NRMSE"])
        assert "centre_temperature" in json.dumps(plots["data"]["ifa432 held-out errors"])

    def test_an_empty_registry_is_filled_without_training(self):
        shutil.rmtree("mlruns")
        Path("mlflow.db").rename("mlflow.db.old")
        output = run("mlflow", "run", ".", "--env-manager", "local")
        assert stages_run(output) == {"register"}
        listed = run("scripts/reactorml", "models", "list")
        assert re.search(r"safari-flux +flux +synthetic +1 ", listed)
        assert re.search(r"ifa432-surrogate +surrogate +simulated +1 ", listed)
        assert re.search(r"ifa432-surrogate-1000 +surrogate +simulated +1 ", listed)
        assert re.search(r"startup-rules +rules +synthetic +1 ", listed)

    @pytest.mark.parametrize(
        ("point", "name"),
        [
            ("flux_train", "safari-flux"),
            ("surrogate_train", "ifa432-surrogate"),
            ("rules_mine", "startup-rules"),
        ],
    )
    def test_mlflow_run_makes_the_same_model_and_leaves_the_pipeline_alone(self, point, name):
        run("mlflow", "run", ".", "-e", point, "--env-manager", "local")
        (launched,) = open_store().client.search_runs(["0"], "tags.origin LIKE 's%'")
        assert launched.info.status == "FINISHED"
        assert launched.data.tags["reactorml.model"] == f"models:/{name}/1"
        assert launched.data.tags["mlflow.source.git.dirty"] == "false"
        assert Path("outputs", point, "report.html").is_file()
        assert run("git", "status", "--porcelain") == ""

    @pytest.mark.parametrize("point", ["surrogate_propagate", "surrogate_assimilate"])
    def test_mlflow_run_links_an_analysis_to_its_surrogate(self, point):
        run("mlflow", "run", ".", "-e", point, "--env-manager", "local", "-P", "set=samples=5000")
        (launched,) = open_store().client.search_runs(["0"])
        assert launched.data.tags["reactorml.surrogate"] == "models:/ifa432-surrogate-1000/1"
        assert Path("outputs", point, "report.html").is_file()

    def test_mlflow_run_checks_the_last_cycle_as_the_pipeline_does(self):
        run("mlflow", "run", ".", "-e", "flux_check", "--env-manager", "local")
        checked = Path("outputs/flux_check/profiles.csv")
        assert (
            checked.read_bytes() == Path("projects/safari/results/check/profiles.csv").read_bytes()
        )
        assert set(pd.read_csv(checked)["cycle"]) == {"C024"}
        assert len(read_card(Path("projects/safari/results/earlier/train/model")).data_units) == 23

    def test_mlflow_run_makes_a_campaign(self):
        Path("x.yaml").write_text("x: {distribution: uniform, low: 0, high: 1}")
        given = ["priors=x.yaml", "command=echo y = {x}", "outputs=y", "runs=12"]
        parameters = [word for text in given for word in ("-P", text)]
        run("mlflow", "run", ".", "-e", "surrogate_campaign", "--env-manager", "local", *parameters)
        runs = pd.read_csv("outputs/surrogate_campaign/runs.csv")
        assert runs["y"].tolist() == pytest.approx(runs["x"].tolist())
        assert Path("outputs/surrogate_campaign/model").is_dir()

    def test_a_temporary_experiment_reruns_one_training_and_never_promotes(self):
        run("git", "config", "user.name", "test")
        run("git", "config", "user.email", "test@example.org")
        output = run("dvc", "exp", "run", "--temp", "-S", "safari.train.test=6")
        assert stages_run(output) == {"safari_train", "register"}
        assert entry().aliases() == {"champion": 1, "challenger": 2}
        challenger = entry().version("challenger")
        assert "dvc exp" in challenger.tags["reactorml.decision"]
        assert entry().card(challenger).settings != read_card(MODEL).settings
