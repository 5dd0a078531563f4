import json

import pandas as pd
import pytest

from reactorml.api.models import load_model, resolve_model
from reactorml.errors import InputError
from reactorml.files.outputs.model_folder import read_card
from reactorml.simulators.wires.scans import WireSettings, simulate_wires
from reactorml.tracking.registry.entry import CHAMPION, RegistryEntry
from reactorml.tracking.store.opening import open_store
from reactorml.workflows.flux.predict import PredictSettings, predict
from reactorml.workflows.flux.train import train
from reactorml.workflows.flux.train_settings import TrainSettings


def run(data, out):
    train([data], out, TrainSettings(name="wires"))


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_training_is_repeatable_and_bad_data_lose_nothing(tmp_path):
    scans, _ = simulate_wires(WireSettings(cycles=30, points=30, positions=["B3", "D4"]))
    data, out = tmp_path / "scans.csv", tmp_path / "out"
    scans.to_csv(data, index=False)
    run(data, out)
    first = contents(out)
    assert json.loads((out / "metrics.json").read_text())["origin"] == "synthetic"
    run(data, out)
    assert contents(out) == first

    spoilt = {
        "counts": scans.drop(columns="counts"),
        "lots": scans.assign(counts=scans["counts"].astype(object).mask(scans.index == 9, "lots")),
        "row": pd.concat([scans, scans[:1].assign(counts=7)]),
        "Too few cycles": scans[scans["cycle"].isin(scans["cycle"].unique()[:3])],
    }
    for message, table in spoilt.items():
        table.to_csv(data, index=False)
        with pytest.raises(InputError, match=message):
            run(data, out)
    assert contents(out) == first
    assert int(RegistryEntry(open_store(), "wires").version(CHAMPION).version) == 1

    states = tmp_path / "states.csv"
    states.write_text(f"Assembly;Bank Position\nb3;{scans['bank_position'][0]}\n")
    for model, name in ((str(out / "model"), "a.csv"), ("models:/wires@champion", "b.csv")):
        predict(model, states, tmp_path / name, PredictSettings())
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    predicted = pd.read_csv(tmp_path / "a.csv")
    assert list(predicted)[2:8] == ["z", "mean", "std", "lower", "upper", "in_domain"]
    assert predicted["mean"].mean() == pytest.approx(1, abs=0.01)
    predict(str(out / "model"), states, tmp_path / "c.csv", PredictSettings(peaking=False))
    assert not (tmp_path / "c.peaking.csv").exists()
    peaking = pd.read_csv(tmp_path / "a.peaking.csv")
    assert peaking["peaking_factor"].item() == pytest.approx(predicted["mean"].max(), rel=0.02)


def test_both_families_are_registered_and_validation_alone_picks_the_challenger(tmp_path):
    scans, _ = simulate_wires(WireSettings(cycles=16, points=24, positions=["B3", "D4"], seed=1))
    spike = scans.index[(scans["cycle"] == "C003") & (scans["assembly"] == "D4")][10]
    scans.loc[spike, "counts"] *= 3
    late = scans["cycle"] > "C013"

    def trained(table, name):
        data, out = tmp_path / f"{name}.csv", tmp_path / name
        table.to_csv(data, index=False)
        train([data], out, TrainSettings(trials=1, model="all", test=3, name=name, jobs=1))
        return out, json.loads((out / "metrics.json").read_text())

    out, metrics = trained(scans, "both")
    ranked = sorted(["gp", "dropout"], key=lambda name: metrics[f"{name}.validation_crps"])
    assert [read_card(out / name).settings["model"] for name in ("model", "runner_up")] == ranked
    assert metrics["crps"] == metrics[f"{ranked[0]}.crps"] != metrics[f"{ranked[1]}.crps"]
    entry = RegistryEntry(open_store(), "both")
    assert len(entry.versions()) == 2
    assert "runner-up" in entry.version("1").description
    assert entry.card(entry.version("challenger")) == read_card(out / "model")
    other = load_model(resolve_model("models:/both/1")).predict(scans[:5])
    pd.testing.assert_frame_equal(other, load_model(out / "runner_up").predict(scans[:5]))
    runs = entry.client.search_runs([open_store().experiment_id("both")])
    assert any(run.info.run_name.endswith("trial 0") for run in runs)
    assert "C003,D4,spikes" in (out / "set_aside.csv").read_text()
    report = (out / "report.html").read_text()
    assert all(title in report for title in ("two families", "Optuna ran", "Scans set aside"))

    _, spoilt = trained(scans.assign(counts=scans["counts"] + 500 * late), "spoilt")
    assert spoilt["crps"] > metrics["crps"]
    assert all(spoilt[f"{n}.validation_crps"] == metrics[f"{n}.validation_crps"] for n in ranked)
