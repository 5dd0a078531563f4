import json
import shutil

import numpy as np
import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.files.settings import load_settings
from reactorml.simulators.fuel.settings import RodSettings
from reactorml.surrogate import search
from reactorml.tracking.registry.entry import RegistryEntry
from reactorml.tracking.store.opening import open_store
from reactorml.workflows.shared.tuning_storage import PASSWORD_VARIABLE, database_url
from reactorml.workflows.surrogate.predict import predict
from reactorml.workflows.surrogate.train import train
from reactorml.workflows.surrogate.train_settings import TrainSettings

QUICK = ["trials=1", "folds=2", "candidates=network,gp"]


def write_runs(path, n, seed=0):
    a, b, noise = np.random.default_rng(seed).uniform(size=(n, 3)).T
    runs = pd.DataFrame({"a": a, "b": b, "T(1,2)": 5 + np.sin(3 * a) + b + 0.01 * noise})
    runs.to_csv(path, index=False)
    return runs


def run(data, out, *assignments, outputs="T(1,2)"):
    options = {"outputs": [outputs], "test": 0.4, "name": "code", "jobs": 1}
    train(data, out, load_settings(TrainSettings, None, [*QUICK, *assignments], **options))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_training_resumes_repeats_registers_and_predicts(tmp_path, monkeypatch):
    data, out = tmp_path / "runs.csv", tmp_path / "out"
    runs = write_runs(data, 80)
    run(data, out)
    first = contents(out)
    assert json.loads((out / "metrics.json").read_text())["mae"] < 0.02
    store = open_store()
    recorded = store.client.search_runs([store.experiment_id("code")])
    assert {one.info.run_name for one in recorded} == {
        "v1 default: surrogate train of code on runs.csv",
        "trial 0",
    }

    shutil.rmtree(out)
    with monkeypatch.context() as patch:
        patch.setattr(search, "search_error", lambda *_: pytest.fail("A trial ran again."))
        run(data, out)
    assert contents(out) == first

    with pytest.raises(InputError, match="Temp"):
        run(data, out, outputs="Temp")
    for message, spoilt in {"crash": runs.replace(runs["a"][3], "crash"), "few": runs[:5]}.items():
        spoilt.to_csv(data, index=False)
        with pytest.raises(InputError, match=message):
            run(data, out)
    assert contents(out) == first
    assert RegistryEntry(store, "code").aliases() == {"champion": 1, "challenger": 1}

    cases = tmp_path / "cases.csv"
    cases.write_text("B;A\n0,5;0,5\n0,5;7\n")
    for model, name in ((str(out / "model"), "a.csv"), ("models:/code@champion", "b.csv")):
        predict(model, cases, tmp_path / name, RodSettings())
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    predicted = pd.read_csv(tmp_path / "a.csv")
    assert predicted["T(1,2)"][0] == pytest.approx(5.505 + np.sin(1.5), abs=0.02)
    assert predicted["in_domain"].tolist() == [True, False]


def test_a_database_keeps_the_searches_of_two_tables_apart(tmp_path):
    import optuna

    url = f"sqlite:///{tmp_path / 'tuning.db'}"
    for seed in (0, 1):
        write_runs(tmp_path / "runs.csv", 40, seed)
        run(tmp_path / "runs.csv", tmp_path / "out", f"storage={url}", "register=false")
    assert len(optuna.get_all_study_names(url)) == 2


def test_a_password_comes_only_from_the_environment(tmp_path, monkeypatch):
    for url in ("postgresql://me:secret@db/tuning", "postgresql://me@db/tuning?password=secret"):
        with pytest.raises(InputError, match=PASSWORD_VARIABLE) as refusal:
            database_url(url)
        assert "secret" not in str(refusal.value)
    monkeypatch.setenv(PASSWORD_VARIABLE, "se/cret")
    assert database_url("postgresql://me@db/tuning") == "postgresql://me:se%2Fcret@db/tuning"


def test_the_rod_is_a_model_for_sampled_cases(tmp_path, reactorml):
    priors = "volume_power: {distribution: uniform, low: 2e8, high: 4e8}"
    (tmp_path / "priors.yaml").write_text(priors)
    reactorml("surrogate", "sample", "priors.yaml", "--size", 5, "--out", "cases.csv")
    reactorml("surrogate", "predict", "fuel-rod", "cases.csv", "--out", "rod.csv")
    by_power = pd.read_csv("rod.csv").sort_values("volume_power")
    assert len(by_power) == 5
    assert by_power["centre_temperature"].is_monotonic_increasing
