"""Whole trainings on simulated wires, whose truth is known, and on measured ones."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from reactorml.errors import InputError
from reactorml.flux.estimator import FluxRegressor
from reactorml.flux.evaluation import nrmse
from reactorml.flux.model import FluxModel
from reactorml.flux.scans.preprocessing import prepare_profiles
from reactorml.flux.study import StudySettings, held_out_cycles, run_study
from reactorml.simulators.wires.scans import WireSettings, simulate_wires

POSITIONS = ["B3", "B5", "D4", "F6", "C5"]


@pytest.fixture(scope="module")
def scans():
    return simulate_wires(WireSettings(cycles=60, points=60, positions=POSITIONS))[0]


@pytest.fixture(scope="module")
def fitted(scans):
    return clone(FluxRegressor()).fit(scans)


def study(scans, **options):
    settings = StudySettings(**{"refit": False, **options})
    return run_study(prepare_profiles(scans, settings), settings, seed=0, jobs=1)


def request(scans, **columns):
    return pd.DataFrame({"bank_position": scans["bank_position"].median(), **columns})


def test_nrmse_is_relative_to_the_measured_points():
    assert nrmse(np.array([[2.3, 1.7, 9]]), np.array([[2, 2, np.nan]])) == pytest.approx([15])


@pytest.mark.parametrize("method", ["default", "paper"])
def test_clusters_bring_a_control_position_near_the_fuel(scans, method):
    evaluation = study(scans, method=method, test=12).evaluation
    assert evaluation.clusters_used == dict.fromkeys(POSITIONS, 1) | {"C5": 2}
    scores = evaluation.scores
    control = scores[scores["assembly"] == "C5"].median(numeric_only=True)
    assert control["nrmse_assigned"] < min(11, 0.7 * control["nrmse_unclustered"])
    fuel = scores[scores["assembly"] != "C5"].median(numeric_only=True)
    assert fuel["noise_floor"] < fuel["nrmse_blind"] < 1.4 * fuel["noise_floor"]


def test_cross_validation_scores_every_profile_with_honest_bands(scans):
    evaluation = study(scans, test=0).evaluation
    assert len(evaluation.scores) == len(scans.groupby(["cycle", "assembly"]))
    assert 0.93 < evaluation.metrics["coverage"] < 0.97


def test_held_out_cycles_decide_nothing(scans):
    late = scans["cycle"].isin(scans["cycle"].unique()[-5:])
    changed = scans.assign(counts=scans["counts"].where(~late, scans["counts"] * 3 + 500))
    first, second = (study(s, test=5).training.model.to_parameters() for s in (scans, changed))
    assert first.description == second.description
    np.testing.assert_equal(first.arrays, second.arrays)


def test_wires_at_differing_heights_score_as_on_one_grid(scans):
    random = np.random.default_rng(0)
    wire = scans.groupby(["cycle", "assembly"]).ngroup()
    moved = scans.assign(z=scans["z"] + random.uniform(-0.02, 0.02, wire.max() + 1)[wire])
    errors = [study(s, test=10).evaluation.metrics["nrmse_assigned"] for s in (scans, moved)]
    assert errors[1] == pytest.approx(errors[0], rel=0.03)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_constant_state_gives_the_mean_shape(scans, method):
    constant = scans[scans["assembly"] == "B3"].assign(bank_position=50.0)
    metrics = study(constant, method=method, test=10).evaluation.metrics
    assert metrics["nrmse_blind"] == pytest.approx(metrics["nrmse_baseline"], rel=0.05)


def test_an_assembly_seen_once_is_predicted_from_the_core(scans):
    rare = (scans["assembly"] == "B3") & scans["cycle"].isin(scans["cycle"].unique()[1:-5])
    scores = study(scans[~rare], test=5).evaluation.scores
    assert scores.loc[scores["assembly"] == "B3", "nrmse_blind"].mean() < 12


def test_a_bank_that_drifts_between_wires_still_moves_the_core(scans):
    wire = scans.groupby(["cycle", "assembly"]).ngroup()
    drift = np.random.default_rng(0).normal(0, 0.05, wire.max() + 1)[wire]
    drifting = scans.assign(bank_position=scans["bank_position"] + drift)
    steady, found = (study(s, test=10, state="bank_position").evaluation for s in (scans, drifting))
    assert found.metrics["crps"] == pytest.approx(steady.metrics["crps"], rel=0.01)


def test_the_paper_finds_the_bank_however_it_is_spelt(scans):
    one = scans[scans["assembly"] == "B3"].rename(columns={"bank_position": "Bank Position (cm)"})
    one["power"] = np.sin(one["Bank Position (cm)"])
    assert study(one, method="paper").evaluation.state_columns == ["Bank Position (cm)"]


def test_training_without_a_state_says_so(scans, caplog):
    prepare_profiles(scans.drop(columns="bank_position"), StudySettings())
    assert "No state columns" in caplog.text


def test_scan_times_under_another_spelling_are_not_passed_over(scans, fitted):
    rows = request(scans, assembly=["B3"])
    spelt = FluxRegressor().fit(scans.rename(columns={"time": "Time"}))
    pd.testing.assert_frame_equal(spelt.predict(rows), fitted.predict(rows))


def test_the_manuals_example_keeps_the_decay_correction(scans, fitted, tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs" / "flux.md").read_text()
    rows = request(scans, assembly=["C5"])
    monkeypatch.chdir(tmp_path)
    scans.to_csv("scans.csv", index=False)
    rows.to_csv("states.csv", index=False)
    names = {}
    exec(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1], names)
    np.testing.assert_allclose(names["shapes"]["mean"], fitted.predict(rows)["mean"], atol=1e-4)


def test_a_request_may_give_units_in_its_headings(fitted):
    plain = pd.DataFrame({"assembly": ["B3"], "bank_position": 60, "z": 20})
    spelt = plain.set_axis(["Assembly", "Bank Position (cm)", "Z (cm)"], axis=1)
    assert fitted.predict(spelt)["mean"].tolist() == fitted.predict(plain)["mean"].tolist()


def test_an_empty_request_gives_an_empty_table(scans, fitted):
    assert fitted.predict(request(scans, assembly=["B3"])[:0]).shape == (0, 13)


def test_too_few_cycles_are_refused(scans):
    with pytest.raises(InputError, match="Too few cycles"):
        study(scans[scans["cycle"].isin(scans["cycle"].unique()[:4])])


@pytest.mark.parametrize(
    ("test", "expected"),
    [("2", [["c", "4"]]), ("A,c", [["a", "c"]]), ("4,", [["4"]]), (None, [["4"]])],
)
def test_cycles_to_hold_out(test, expected):
    assert held_out_cycles(["a", "b", "c", "4"], StudySettings(test=test).test) == expected


def test_rows_keep_their_order_and_answer_whatever_else_is_asked(scans, fitted):
    grid = fitted.predict(request(scans, assembly=["C5", "b3"], note=["x", "y"]))
    assert grid.groupby("assembly")["mean"].mean().tolist() == pytest.approx([1, 1], abs=0.01)
    shuffled = grid.sample(50, random_state=0, ignore_index=True)
    again = fitted.predict(shuffled[["bank_position", "assembly", "note", "z"]])
    pd.testing.assert_frame_equal(again, shuffled)


def test_the_blind_mean_lies_between_the_clusters(scans, fitted):
    table = fitted.predict(request(scans, assembly="C5", cluster=[0, 1, None]))
    first, second, blind = table["mean"].to_numpy().reshape(3, -1)
    assert np.abs(first - second).max() > 0.2
    assert np.all((blind - first) * (blind - second) <= 0)


def test_outside_the_data_is_flagged_and_wider(scans, fitted):
    bank, z = scans["bank_position"], scans["z"]
    rows = {"bank_position": [bank.median(), 2 * bank.max(), bank.median()]}
    rows["z"] = [z.median(), z.median(), 2 * z.max()]
    table = fitted.predict(pd.DataFrame({"assembly": "B3", **rows}))
    assert table["in_domain"].tolist() == [True, False, False]
    assert table["std"][1] > 1.2 * table["std"][0]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"assembly": ["Z9"]}, "assembly is 'Z9'.*B3"),
        ({"assembly": ["B3"], "cluster": [1]}, "cluster is '1'"),
        ({"assembly": ["B3"], "bank_position": ["high"]}, "bank_position is 'high'"),
        ({"position": ["B3"]}, "no column 'assembly'"),
    ],
)
def test_a_bad_request_is_named(scans, fitted, columns, message):
    with pytest.raises(InputError, match=message):
        fitted.predict(request(scans, **columns))


def test_a_stored_model_predicts_the_same(scans, fitted):
    rows = request(scans, assembly=POSITIONS)
    restored = FluxModel.from_parameters(fitted.model_.to_parameters())
    pd.testing.assert_frame_equal(restored.predict(rows), fitted.predict(rows))


def test_measured_maps_are_predicted_far_better_than_by_a_mean_shape(reference_data):
    scans = pd.read_csv(reference_data / "beavrs" / "flux.csv")
    test = ["C1-M09", "C1-M13", "C1-M18", "C1-M22", "C2-M06", "C2-M10"]
    metrics = study(scans, test=test).evaluation.metrics
    assert metrics["nrmse_baseline"] == pytest.approx(11.8, abs=0.05)
    assert metrics["nrmse_blind"] < metrics["nrmse_baseline"] / 3
    assert metrics["coverage"] > 0.85


def test_screening_does_not_erase_a_cluster():
    scans = simulate_wires(WireSettings(cycles=70, points=60, positions=POSITIONS))[0]
    found = study(scans, test=20)
    assert "C5" in set(found.training.set_aside["assembly"])
    assert found.evaluation.clusters_used["C5"] == 2
