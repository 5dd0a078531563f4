"""`flux check` as a user runs it, on a new cycle with known faults."""

import json

import numpy as np
import pandas as pd
import pytest

from reactorml.api.flux import ScanCheckSettings
from reactorml.errors import InputError
from reactorml.flux.bands.peaking import peaking
from reactorml.simulators.wires.scans import WireSettings, simulate_campaign
from reactorml.tracking.store.opening import open_store
from reactorml.workflows.flux import check as workflow
from reactorml.workflows.flux.train import train
from reactorml.workflows.flux.train_settings import TrainSettings

POSITIONS = ["B3", "B5", "B7", "C4", "D4", "D6", "F3", "F6"]
THEIR_NAMES = {"z": "Height", "counts": "Activity"}


@pytest.fixture(scope="module")
def campaign():
    settings = WireSettings(
        cycles=25, points=50, positions=POSITIONS, displaced=0, missing=0, seed=1
    )
    return simulate_campaign(settings)


@pytest.fixture(scope="module")
def model(campaign, tmp_path_factory):
    """Trained without the last cycle, on a file with its own column names."""
    folder = tmp_path_factory.mktemp("trained")
    campaign.scans.rename(columns=THEIR_NAMES).to_csv(folder / "scans.csv", index=False)
    settings = TrainSettings(refit=False, register=False, columns=THEIR_NAMES, test=1, jobs=1)
    train([folder / "scans.csv"], folder / "out", settings)
    return str(folder / "out" / "model")


@pytest.fixture
def cycle(campaign):
    return campaign.scans.query("cycle == 'C025'").reset_index(drop=True)


def check(model, data, out, states=None, **settings):
    return workflow.check(model, data, out, ScanCheckSettings(**settings), states)


def saved(scans, path):
    scans.rename(columns=THEIR_NAMES).to_csv(path, index=False)
    return path


def read(out):
    return pd.read_csv(out / "profiles.csv", index_col="assembly")


def test_a_fault_is_named_and_strict_fails_after_writing(
    campaign, model, cycle, tmp_path, reactorml
):
    spike = cycle.index[cycle["assembly"] == "D4"][20]
    cycle.loc[spike, "counts"] *= 2
    data = saved(cycle[cycle["assembly"] != "F6"], tmp_path / "new.csv")
    before, out = data.read_bytes(), tmp_path / "out"
    result = reactorml("flux", "check", model, data, "--out", out, "--strict", status=1)
    assert "Measure 1 of 7 wires again: D4 (spikes)" in result.stderr
    assert data.read_bytes() == before
    wires = read(out)
    assert wires.index[~wires["measured"]].tolist() == ["F6"]
    truth = peaking(campaign.z, campaign.shapes[-len(POSITIONS) :])[0]
    np.testing.assert_allclose(wires["peaking_factor"][POSITIONS], truth, rtol=0.04)
    metrics = json.loads((out / "metrics.json").read_text())
    assert (metrics["faulty"], metrics["faults.spikes"], metrics["estimated"]) == (1, 1, 1)
    (run,) = open_store().client.search_runs([open_store().experiment_id("flux-checks")])
    assert (run.info.status, run.data.metrics["faulty"]) == ("FINISHED", 1)

    assert check(model, [data], tmp_path / "again") == 1
    for name in ("profiles.csv", "points.csv", "cycles.csv", "metrics.json", "report.html"):
        assert (tmp_path / "again" / name).read_bytes() == (out / name).read_bytes()


def test_a_sound_cycle_passes_however_it_is_given(campaign, model, cycle, tmp_path, caplog):
    history = saved(campaign.scans, tmp_path / "history.csv")
    assert check(model, [history], tmp_path / "a", cycles="1") == 0
    cycle[["cycle", "bank_position"]][:1].to_csv(tmp_path / "states.csv", index=False)
    cycle.drop(columns=["cycle", "bank_position"]).to_csv(tmp_path / "C025.csv", index=False)
    usual = {"z": "z", "counts": "counts"}
    check(model, [tmp_path / "C025.csv"], tmp_path / "b", tmp_path / "states.csv", columns=usual)
    pd.testing.assert_frame_equal(read(tmp_path / "a"), read(tmp_path / "b"))
    check(model, [history], tmp_path / "c", cycles="c024")
    assert "trained on the cycles C024" in (tmp_path / "c" / "report.html").read_text()


def test_wires_that_cannot_be_judged_do_not_pass(model, cycle, tmp_path):
    cycle.loc[cycle["assembly"] == "B3", "counts"] = 0
    cycle.loc[cycle["assembly"] == "B5", "counts"] = np.nan
    data = saved(cycle.replace({"assembly": {"D4": "A1"}}), tmp_path / "new.csv")
    assert check(model, [data], tmp_path / "out") == 3
    assert not read(tmp_path / "out").loc[["A1", "B3", "B5"], "ok"].eq(True).any()
    assert read(tmp_path / "out").loc["A1"].filter(like="peak").isna().all()
    data = saved(cycle.assign(z=10 * cycle["z"]), tmp_path / "mm.csv")
    assert check(model, [data], tmp_path / "out") == len(POSITIONS)
    assert "No fault was found" not in (tmp_path / "out" / "report.html").read_text()


def test_mistakes_are_named_and_write_nothing(model, cycle, tmp_path):
    data, out = saved(cycle, tmp_path / "new.csv"), tmp_path / "out"
    stateless = saved(cycle.drop(columns="bank_position"), tmp_path / "stateless.csv")
    with pytest.raises(InputError, match="no state column 'bank_position'"):
        check(model, [stateless], out)
    with pytest.raises(InputError, match="--cycles names the cycle 'C099'"):
        check(model, [data], out, cycles="C099")
    with pytest.raises(InputError, match="holds the input"):
        check(model, [data], tmp_path)
    assert not out.exists()


def test_peers_find_the_real_dropouts(reference_data, tmp_path):
    data = reference_data / "beavrs" / "raw_zero_power_traces.csv"
    columns = {"assembly": "trace", "z": "index_from_top", "counts": "signal"}
    check("peers", [data], tmp_path / "out", columns=columns)
    wires, traces = read(tmp_path / "out"), pd.read_csv(data)
    found = wires.index[wires["faults"].str.contains("dropouts", na=False)]
    assert set(found) == set(traces.loc[traces["signal"] == 0, "trace"])
