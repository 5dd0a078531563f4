import json

import numpy as np
import pandas as pd
import pytest

from reactorml.api.uq.settings import PropagateSettings
from reactorml.errors import InputError
from reactorml.files.settings import load_settings
from reactorml.simulators.fuel_rod import FuelRod
from reactorml.tracking.store.opening import open_store
from reactorml.workflows.surrogate.train import train
from reactorml.workflows.surrogate.train_settings import TrainSettings
from reactorml.workflows.uq.analysis import VERSION_TAG
from reactorml.workflows.uq.propagate import propagate

QUICK = ["samples=4000", "sobol_samples=256"]


def run(folder, priors, *assignments, model="fuel-rod", posterior=None, out="out"):
    path = folder / "priors.yaml"
    path.write_text(priors)
    settings = load_settings(PropagateSettings, None, [*QUICK, *assignments])
    propagate(model, path, folder / out, posterior, None, settings)
    return json.loads((folder / out / "metrics.json").read_text())


def test_a_surrogates_analysis_repeats_and_is_linked_to_its_version(tmp_path):
    a, b, noise = np.random.default_rng(0).uniform(size=(3, 300))
    table = tmp_path / "runs.csv"
    pd.DataFrame({"a": a, "b": b, "y": 2 * a + b + 0.05 * noise}).to_csv(table, index=False)
    quick = ["candidates=linear", "folds=2"]
    train(
        table,
        tmp_path / "trained",
        load_settings(TrainSettings, None, quick, outputs="y", test=0.3, name="code", jobs=1),
    )
    priors = "".join(f"{name}: {{distribution: uniform, low: 0.1, high: 0.9}}\n" for name in "ab")
    models = {"folder": str(tmp_path / "trained/model"), "named": "models:/code/1"}
    for out, model in models.items():
        metrics = run(tmp_path, priors, "limits.y.upper=1.525", model=model, out=out)
    assert metrics["exceedance.y.upper"] == pytest.approx(0.5, abs=0.035)
    assert metrics["sobol_total.y.a"] == pytest.approx(0.8, abs=0.03)
    by_folder, by_name = ((tmp_path / out / "report.html").read_text() for out in models)
    assert "<strong>Model:</strong> models:/code/1, a surrogate of simulated runs." in by_name
    assert by_folder.replace(*models.values()) == by_name
    for file in ("summary.csv", "exceedance.csv", "sobol.csv", "inputs.csv"):
        assert (tmp_path / "folder" / file).read_bytes() == (tmp_path / "named" / file).read_bytes()

    store = open_store()
    runs = store.client.search_runs([store.experiment_id("code")], "run_name LIKE '%propagate%'")
    assert [one.data.tags[VERSION_TAG] for one in runs] == ["models:/code/1"] * 2
    assert runs[0].data.metrics["mean.y"] == metrics["mean.y"]
    assert "report.html" in {file.path for file in store.client.list_artifacts(runs[0].info.run_id)}


def test_a_new_case_from_a_posterior(tmp_path, caplog):
    posterior = tmp_path / "posterior"
    posterior.mkdir()
    (posterior / "samples.csv").write_text(
        "fuel_conductivity,gas_conductance,volume_power[A],centre_temperature[A],weight\n"
        "0.9,1.05,3e8,1400,1\n1.1,0.95,3e8,1500,0\n"
    )
    (posterior / "metrics.json").write_text('{"effective_samples": 0.5}')
    known = {"volume_power": 2.5e8, "gas_conductance": 1.0}
    metrics = run(tmp_path, json.dumps(known), "limits.centre_temperature=2e3", posterior=posterior)
    expected = FuelRod().predict(pd.DataFrame([{**known, "fuel_conductivity": 0.9}]))
    assert metrics["mean.centre_temperature"] == pytest.approx(expected["centre_temperature"][0])
    assert metrics["exceedance.centre_temperature.upper"] is None
    assert metrics["exceedance_bound.centre_temperature.upper"] == pytest.approx(0.9994, abs=1e-4)
    assert "The priors fix gas_conductance" in caplog.text
    sources = pd.read_csv(tmp_path / "out/inputs.csv", index_col="input")["source"]
    asked = ["fuel_conductivity", "gas_conductance", "gap_width"]
    assert sources[asked].tolist() == ["posterior", "known", "default"]


def test_mistakes_write_nothing(tmp_path):
    other = tmp_path / "other"
    other.mkdir()
    with pytest.raises(InputError, match=r"has no samples\.csv"):
        run(tmp_path, "gap_width: 1e-4", posterior=other)
    (other / "samples.csv").write_text("porosity,weight\n0.1,0.5\n0.2,0.5\n")
    with pytest.raises(InputError, match="The posterior: 'porosity' is not an input"):
        run(tmp_path, "gap_width: 1e-4", posterior=other)
    with pytest.raises(InputError, match="multiply MW/m3"):
        run(tmp_path, "volume_power: {distribution: uniform, low: 200, high: 400}")
    assert not (tmp_path / "out").exists()
