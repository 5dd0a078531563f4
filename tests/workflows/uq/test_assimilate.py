import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reactorml.api.uq.measurements import read_measurements
from reactorml.api.uq.settings import AssimilateSettings
from reactorml.errors import InputError
from reactorml.files.settings import load_settings
from reactorml.simulators.fuel_rod import FuelRod
from reactorml.tracking.store.opening import open_store
from reactorml.workflows.surrogate.simulate import FuelSettings, simulate_fuel
from reactorml.workflows.surrogate.train import train
from reactorml.workflows.surrogate.train_settings import TrainSettings
from reactorml.workflows.uq.assimilate import assimilate

ROOT = Path(__file__).parents[3]
PROJECT = ROOT / "projects/ifa432"
PRIORS = PROJECT / "assimilation-priors.yaml"
RODS = PROJECT / "measurements-exact-power.csv"


def stage(name):
    return f"{ROOT / 'params.yaml'}:ifa432.{name}"


def run(model, out, priors=PRIORS, measurements=RODS, params=None):
    settings = load_settings(AssimilateSettings, params, [], jobs=1)
    assimilate(model, priors, measurements, Path(out), None, settings)
    return pd.read_csv(Path(out, "posterior.csv"), index_col="name")


def test_the_project_reproduces_table_5_with_the_surrogate_and_the_full_model():
    simulate_fuel(Path("runs.csv"), load_settings(FuelSettings, stage("simulate"), ["size=1000"]))
    train(
        Path("runs.csv"), Path("t"), load_settings(TrainSettings, stage("train_1000"), ["jobs=1"])
    )
    fast = run("t/model", "fast", params=stage("assimilate"))
    full = run("fuel-rod", "full", params=stage("assimilate"))

    published = pd.read_csv(PROJECT / "published-posteriors.csv", index_col=["source", "name"])
    paper = published.loc["Paper: OFFBEAT"]
    assert len(paper) == 7
    is_temperature = paper.index.str.startswith("centre")
    for posterior in (fast, full):
        ours = posterior.loc[paper.index]
        allowed = np.where(is_temperature, 0.01 * paper["mean"], 0.01)
        np.testing.assert_array_less((ours["mean"] - paper["mean"]).abs(), allowed)
        np.testing.assert_allclose(100 * ours["std"] / ours["mean"], paper["std_percent"], atol=0.3)
    allowed = np.where(full.index.str.startswith("centre"), 0.8, 0.001)
    np.testing.assert_array_less((fast["mean"] - full["mean"]).abs(), allowed)
    informed = pd.read_csv("fast/informed.csv").query("informed")
    assert informed["name"].tolist() == ["fuel_conductivity"]

    metrics = json.loads(Path("fast/metrics.json").read_text())
    assert (metrics["model_runs"], metrics["training_runs"]) == (20_000, 1000)
    store = open_store()
    experiment = store.experiment_id("ifa432-surrogate-1000")
    (recorded,) = store.client.search_runs([experiment], "run_name LIKE '%assimilate%'")
    assert recorded.data.tags["reactorml.surrogate"] == "models:/ifa432-surrogate-1000/1"
    for kind in ("mean", "std"):
        logged = recorded.data.metrics[f"{kind}.fuel_conductivity"]
        assert logged == pytest.approx(fast.loc["fuel_conductivity", kind])
    assert recorded.data.metrics["effective_samples"] == metrics["effective_samples"]
    kept = {artifact.path for artifact in store.client.list_artifacts(recorded.info.run_id)}
    assert {"samples.csv", "report.html", "plots"} <= kept

    run("models:/ifa432-surrogate-1000@champion", "again", params=stage("assimilate"))
    for name in ("samples.csv", "metrics.json", "report.html"):
        again = Path("again", name).read_text()
        again = again.replace("models:/ifa432-surrogate-1000@champion", "t/model")
        assert again == Path("fast", name).read_text()


def test_a_held_out_bison_run_is_recovered_from_its_outputs(reference_data):
    table = pd.read_csv(reference_data / "pymaise/bison_fuel_performance.csv")
    truth, runs = table.iloc[0], table[1:]
    inputs, outputs = table.columns[:-4], table.columns[-4:]
    runs.to_csv("runs.csv", index=False)
    quick = ["candidates=linear", "folds=3", "register=false"]
    train(
        Path("runs.csv"),
        Path("t"),
        load_settings(TrainSettings, None, quick, outputs=list(outputs), jobs=1),
    )

    priors = {
        name: {"distribution": "normal", "mean": column.mean(), "std": column.std()}
        for name, column in runs[inputs].items()
    }
    Path("priors.yaml").write_text(json.dumps(priors))
    noise = 0.4 * runs[outputs].std()
    pd.concat([truth[outputs], noise.add_suffix("_std")]).to_frame().T.to_csv("m.csv", index=False)
    posterior = run("t/model", "out", Path("priors.yaml"), Path("m.csv"))

    predicted = posterior.loc[outputs + "[1]"].set_axis(outputs)
    assert ((predicted["mean"] - truth[outputs]).abs() < noise).all()
    assert (predicted["std"] < 0.5 * predicted["prior_std"]).all()
    found = posterior.loc[inputs]
    assert ((found["mean"] - truth[inputs]).abs() < 3 * found["std"]).all()
    informed = pd.read_csv("out/informed.csv").query("informed")["name"].tolist()
    assert {"ax_pow", "clad_T"} <= set(informed)
    assert truth[inputs].between(found["lower"], found["upper"])[informed].all()


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("priors.yaml", ("gas_conductance", "gas_conductence"), "Did you mean 'gas_conductance'"),
        ("rods.csv", ("78.48", "0"), "rods.csv, row 3"),
        ("covariance.csv", ("100", "9000"), "covariance.csv: The covariance is not positive"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(reactorml, file, change, message):
    files = {"priors.yaml": PRIORS.read_text(), "rods.csv": RODS.read_text()}
    files["covariance.csv"] = "4819,100\n100,6159\n"
    for name, text in files.items():
        Path(name).write_text(text.replace(*change) if name == file else text)
    command = "surrogate assimilate fuel-rod --priors priors.yaml --measurements rods.csv --out out"
    extra = ["--covariance", file] if file == "covariance.csv" else []
    assert message in reactorml(*command.split(), *extra, status=2).stderr
    assert not Path("out").exists()


def test_a_covariance_is_put_in_order_by_its_names(caplog):
    def read(text):
        Path("c.csv").write_text(text)
        return read_measurements(RODS, Path("c.csv"), FuelRod())[1].covariance.tolist()

    expected = [[4819, 100], [100, 6159]]
    assert read("4819,100\n100,6159\n") == expected
    assert read("Rod 2,Rod 1\n6159,100\n100,4819\n") == expected
    assert (
        read("centre_temperature[rod 2],6159,100\ncentre_temperature[rod 1],100,4819") == expected
    )
    assert "differs" not in caplog.text
    read("100,50\n50,100\n")
    assert "differs" in caplog.text
    first, second = read("1,0.5\n0.5,1\n")
    assert first + second == pytest.approx([69.42**2, *[69.42 * 78.48 / 2] * 2, 78.48**2])
    with pytest.raises(InputError, match="named rod 3 and rod 1"):
        read("rod 3,rod 1\n6159,100\n100,4819\n")
