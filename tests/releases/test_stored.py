"""What users stored with each release opens today, and gives the answers that it gave then."""

import runpy
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import optuna
import pandas as pd
import pytest
from optuna.storages.journal import JournalFileBackend, JournalStorage

from reactorml import load_model
from reactorml.cli.app import app
from reactorml.files.outputs.model_folder import read_card
from reactorml.tracking.registry.entry import RegistryEntry
from reactorml.tracking.store.opening import open_store
from reactorml.tuning import search

HERE = Path(__file__).parent
FROZEN = runpy.run_path(str(HERE / "freeze.py"))


@pytest.fixture(scope="module", params=sorted(HERE.glob("*.tar.xz")), ids=lambda path: path.name)
def unpacked(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(request.param) as archive:
        archive.extractall(folder, filter="tar")
    return folder / "stored"


@pytest.fixture(autouse=True)
def stored(unpacked, workspace):
    shutil.copytree(unpacked, workspace, dirs_exist_ok=True)


def run(command):
    app(shlex.split(command), standalone_mode=False)


def assert_same(now, then, columns=None):
    """Later releases may add columns."""
    now, then = pd.read_csv(now), pd.read_csv(then, usecols=columns)
    assert len(then)
    pd.testing.assert_frame_equal(now[then.columns], then, rtol=1e-6, check_dtype=False)


@pytest.mark.parametrize("name", FROZEN["FLUX"])
def test_a_flux_model(name):
    run(f"flux predict models/flux-{name}/model states.csv --out now.csv")
    assert_same("now.csv", f"models/flux-{name}/answer.csv")
    assert_same("now.peaking.csv", f"models/flux-{name}/answer.peaking.csv")


def test_a_flux_model_checks_scans():
    run("flux check models/flux-gp/model scans.csv --cycles 1 --out now")
    assert_same("now/profiles.csv", "checked/profiles.csv", ["cycle", "assembly", "ok", "nrmse"])


@pytest.mark.parametrize("name", FROZEN["SURROGATES"])
def test_a_surrogate(name):
    run(f"surrogate predict models/surrogate-{name}/model cases.csv --out now.csv")
    assert_same("now.csv", f"models/surrogate-{name}/answer.csv")


@pytest.mark.parametrize("name", FROZEN["RULES"])
def test_a_rule_set(name):
    run(f"rules match models/rules-{name}/model log.csv --out now")
    assert_same("now/occurrences.csv", f"models/rules-{name}/matched/occurrences.csv")


def test_a_card_keeps_its_held_out_scores():
    for name in ("flux-gp", "surrogate-gp"):
        card = read_card(Path("models", name, "model"))
        loss, weight = map(sum, zip(*card.held_out.values(), strict=True))
        assert loss / weight == pytest.approx(card.metrics["crps"])


def test_an_assimilation():
    model = "models/surrogate-gp/model --priors priors.yaml --set samples=2048"
    run(f"surrogate propagate {model} --posterior posterior --out now")
    now, then = (pd.read_csv(f"{out}/summary.csv").iloc[0] for out in ("now", "propagated"))
    # Both are means of 2,048 draws, so they differ by 3% of a standard deviation.
    assert now["mean"] == pytest.approx(then["mean"], abs=0.1 * then["std"])
    assert now["std"] == pytest.approx(then["std"], rel=0.1)


def test_finished_cases_are_not_run_again():
    def times():
        files = Path("reactorml-cases").rglob("reactorml.stdout")
        return {file: file.stat().st_mtime_ns for file in files}

    before = times()
    run(FROZEN["EVALUATE"].replace("evaluated.csv", "now.csv"))
    assert_same("now.csv", "evaluated.csv")
    assert len(before) == 3
    assert times() == before


def test_a_registry_keeps_its_versions_pin_and_history():
    for version in (1, 2):
        run(f"surrogate predict models:/rod/{version} cases.csv --out now-{version}.csv")
        assert_same(f"now-{version}.csv", f"rod-{version}.csv")
    entry = RegistryEntry(open_store(), "rod")
    assert (entry.aliases(), entry.is_pinned()) == ({"champion": 1, "challenger": 2}, True)
    assert "Rolled back" in entry.history()[-1][1]
    run("models show rod")

    run("models unpin rod")
    run("surrogate train more-runs.csv --outputs T --set candidates=gp --name rod --out now")
    assert entry.aliases()["champion"] == 3


def test_a_registered_model_runs_its_own_code_in_mlflow():
    import mlflow

    source = RegistryEntry(open_store(), "rod").version("champion").source
    answer = mlflow.pyfunc.load_model(source).predict(pd.read_csv("cases.csv"))
    pd.testing.assert_frame_equal(answer, pd.read_csv("rod-1.csv"), rtol=1e-6)


def test_a_champion_whose_cycles_were_known_by_name_can_be_succeeded():
    run("models register models/flux-gp/model --name core")
    run("models promote core 1 --reason Trusted")
    run("models unpin core")
    size = "--set points=24 --set positions=B3,C5 --set seed=1"
    run(f"simulate wires --set cycles=6 {size} --out later.csv")
    later = pd.read_csv("later.csv")
    later.assign(cycle="D" + later["cycle"]).to_csv("later.csv", index=False)
    run("flux train scans.csv later.csv --name core --jobs 1 --out now")
    assert RegistryEntry(open_store(), "core").aliases()["champion"] == 2


def test_a_tuning_study():
    journals = sorted(Path(".reactorml/tuning").glob("*.journal"))
    resumed = 0
    for journal in journals:
        storage = JournalStorage(JournalFileBackend(str(journal)))
        for name in optuna.get_all_study_names(storage):
            then = optuna.load_study(study_name=name, storage=storage).trials
            now = search(
                lambda trial: trial.params,
                lambda params, rung: pytest.fail("a finished trial was run again"),
                **{"rungs": 1, "trials": len(then), "seed": 0, "jobs": 1},
                **{"name": name, "storage": journal},
            )
            assert [(t.number, t.value) for t in now] == [(t.number, t.value) for t in then]
            resumed += len(then)
    assert resumed


def test_a_workspace_predicts_and_is_upgraded(monkeypatch):
    cases, then = pd.read_csv("cases.csv"), pd.read_csv("workspace.csv")
    monkeypatch.chdir("workspace")
    for model in ("results/train/model", "models:/ws@champion"):
        pd.testing.assert_frame_equal(load_model(model).predict(cases), then, rtol=1e-6)
    run("pin")
    assert "python=3.14" in Path("conda.yaml").read_text()
    shutil.copyfile("../more-runs.csv", "data/runs.csv")
    subprocess.run(["dvc", "repro"], check=True)
    assert RegistryEntry(open_store(), "ws").aliases()["champion"] == 2
