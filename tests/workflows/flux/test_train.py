import json

import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.simulators.wires import WireSettings, simulate_wires
from reactorml.tracking.registry import CHAMPION, RegistryEntry
from reactorml.tracking.store import open_store
from reactorml.workflows.flux.predict import predict
from reactorml.workflows.flux.train import train


def run(data, out):
    train([data], out, None, None, [], None, None, None, "wires", None, None)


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
        predict(model, states, tmp_path / name, None, [])
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    predicted = pd.read_csv(tmp_path / "a.csv")
    assert list(predicted)[2:8] == ["z", "mean", "std", "lower", "upper", "in_domain"]
    assert predicted["mean"].mean() == pytest.approx(1, abs=0.01)
