"""Dropout networks on simulated wires, with the GP as the yardstick."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reactorml.flux.dropout import search
from reactorml.flux.dropout.design import Design
from reactorml.flux.dropout.paper_fit import split_points
from reactorml.flux.dropout.series import MAX_MODES, SPACE, negative_log_likelihood
from reactorml.flux.dropout.settings import DropoutSettings
from reactorml.flux.evaluation import score
from reactorml.flux.model import FluxModel
from reactorml.flux.scans.preprocessing import prepare_profiles
from reactorml.flux.settings import FluxSettings
from reactorml.flux.training import train
from reactorml.networks.training_import import import_tensorflow
from reactorml.simulators.wires.scans import WireSettings, simulate_wires

SETTINGS = FluxSettings(model="dropout", trials=1, screen=False)


@pytest.fixture(scope="module")
def split():
    wires = WireSettings(cycles=70, points=60, positions=["B3", "B5", "D4", "F6", "C5"])
    profiles = prepare_profiles(simulate_wires(wires)[0], SETTINGS)
    held = np.isin(profiles.cycle, profiles.cycles[-20:])
    return profiles.select(~held), profiles.select(held)


@pytest.fixture(scope="module")
def training(split):
    return train(split[0], SETTINGS, 0, 1)


def test_networks_match_the_gp_and_cover_new_cycles(split, training):
    scores = score(training, split[1])[0]
    yardstick = score(train(split[0], FluxSettings(screen=False), 0, 1), split[1])[0]
    assert scores["nrmse_assigned"].mean() < 1.1 * yardstick["nrmse_assigned"].mean()
    assert 0.92 < scores["coverage"].mean() < 0.98
    control = scores[scores["assembly"] == "C5"].median(numeric_only=True)
    assert control["nrmse_assigned"] < 0.7 * control["nrmse_unclustered"]


def test_a_stored_model_gives_a_row_the_same_answer_in_any_batch(split, training):
    banks = np.quantile(split[0].state["bank_position"], [0.2, 0.5, 0.8])
    frame = pd.DataFrame({"assembly": "C5", "bank_position": banks, "z": training.model.grid[30]})
    stored = FluxModel.from_parameters(training.model.to_parameters())
    columns = ["mean", "std", "lower", "upper"]
    alone = stored.predict(frame[1:2])[columns].to_numpy()
    assert alone == pytest.approx(training.model.predict(frame)[columns][1:2].to_numpy(), rel=1e-12)


def test_given_designs_are_not_searched_for_and_give_the_same_model(split, training, monkeypatch):
    monkeypatch.setattr(search, "search", lambda *_, **__: pytest.fail("It searched again."))
    again = train(split[0], SETTINGS, 0, 1, training.tuning)
    np.testing.assert_equal(
        again.model.to_parameters().arrays, training.model.to_parameters().arrays
    )


def test_tiny_histories_train(split):
    first = split[0].select(np.isin(split[0].cycle, split[0].cycles[:4]))
    # One position has a single profile, which its fold takes away.
    rows = (first.assembly == "B3") | (np.arange(len(first)) == np.argmax(first.assembly == "D4"))
    few = first.select(rows)
    scores = score(train(few, SETTINGS, 0, 1), few)[0]
    assert np.isfinite(scores["crps"]).all()
    assert scores["nrmse_blind"].max() < 15


def test_the_papers_networks_gain_from_clusters(split):
    known, new = (part.select(part.assembly == "C5") for part in split)
    trained = train(known, SETTINGS.model_copy(update={"method": "paper", "passes": 256}), 0, 1)
    scores = score(trained, new)[0].median(numeric_only=True)
    assert scores["nrmse_assigned"] < 0.7 * scores["nrmse_unclustered"]


def test_the_papers_split_shares_out_each_point_once(split):
    profiles = split[0].select(np.arange(20))
    full = replace(profiles, values=np.random.default_rng(0).random(profiles.values.shape))
    points = split_points(full, np.zeros(2), np.ones(2), seed=0)
    parts = points.training, points.validation, points.test
    assert [len(part) / full.values.size for part in parts] == [0.8075, 0.1425, 0.05]
    assert len(np.unique(np.vstack(parts), axis=0)) == full.values.size


def test_the_likelihood_is_students():
    tf = import_tensorflow()
    outputs, values, scales = np.random.default_rng(0).uniform(0.1, 3, (3, 1, 4, MAX_MODES))
    targets = np.concatenate([values, scales, np.full((1, 4, 1), 0.5)], axis=2)
    tensors = (tf.constant(array, tf.float32) for array in (outputs, targets))
    found = negative_log_likelihood(*tensors, tf.experimental.numpy)
    expected = -0.5 * stats.t.logpdf(values, 4, outputs, scales).sum(axis=2, keepdims=True)
    assert np.array(found) == pytest.approx(expected, rel=1e-5)


def tune(data, calls, storage=None, **settings):
    def error(parts, design: Design, rung, seed):
        calls.append(design)
        return abs(design.dropout - np.mean(parts))

    tuner = search.Tuner(DropoutSettings(**settings), 0, search.Tuning(), {"storage": storage})
    return tuner.assemblies(SPACE, error, data), tuner.found.trials


def test_similar_assemblies_share_a_search_unless_each_asks_for_its_own():
    data = {"A": [0.02], "B": [0.08], "C": [0.15, 0.15]}
    designs, trials = tune(data, [], trials=4)
    assert ([design.dropout for design in designs], len(trials)) == ([0.05, 0.05, 0.15], 2)
    designs, trials = tune(data, [], trials=4, tune="assembly")
    assert ([design.dropout for design in designs], len(trials)) == ([0.02, 0.05, 0.15], 3)


def test_a_search_resumes_on_the_same_data_only(tmp_path):
    storage, repeated, changed = tmp_path / "trials.journal", [], []
    first = tune({"A": [0.1]}, [], storage)
    assert tune({"A": [0.1]}, repeated, storage) == first
    tune({"A": [0.2]}, changed, storage)
    assert changed
    assert not repeated
