from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from reactorml.errors import InputError
from reactorml.surrogate.estimator import SurrogateRegressor
from reactorml.surrogate.runs.table import prepare_runs
from reactorml.surrogate.study import StudySettings, run_study, split_runs

QUICK = {"outputs": ["y"], "candidates": ["linear"], "folds": 3}


def table(n):
    a, b, noise = np.random.default_rng(0).normal(size=(n, 3)).T
    return pd.DataFrame({"a": a, "b": b, "y": 50 + 3 * a - b + 0.1 * noise})


def test_held_out_runs_decide_nothing_until_the_refit():
    settings = StudySettings(**QUICK, test=0.3, refit=False)
    runs = prepare_runs(table(100), settings)
    held = split_runs(runs, settings)[2]
    spoilt = replace(runs, y=runs.y + 10 * held[:, None])
    honest, other = (run_study(each, settings, 0, 1) for each in (runs, spoilt))
    probe = table(20)[["a", "b"]]
    pd.testing.assert_frame_equal(honest.model.predict(probe), other.model.predict(probe))
    assert honest.evaluation.metrics["mae"] < 0.2
    assert other.evaluation.metrics["mae"] == pytest.approx(10, abs=0.2)

    refitted = run_study(spoilt, StudySettings(**QUICK, test=0.3), 0, 1)
    assert refitted.evaluation.metrics == other.evaluation.metrics
    shift = (refitted.model.means(runs.x) - other.model.means(runs.x)).mean()
    # The mean moves by 3. A model on a bent scale of the output follows an average nearer the bulk.
    assert 2 < shift < 3.6


@pytest.mark.parametrize("folds", [2, 5])
def test_intervals_do_not_narrow_past_the_noise(folds):
    def noisy(n, seed):
        a, b, noise = np.random.default_rng(seed).uniform(size=(n, 3)).T
        return pd.DataFrame({"a": a, "b": b, "y": 5 + np.sin(3 * a) + b + 0.01 * noise})

    fresh, shares = noisy(1000, 99), []
    for seed in range(5):
        model = SurrogateRegressor(candidates=["gp"], folds=folds).fit(noisy(48, seed), "y")
        found = model.predict_table(fresh)
        shares.append(fresh["y"].between(found["y_lower"], found["y_upper"]).mean())
    assert 0.9 < np.mean(shares) < 0.99


def test_both_methods_hold_out_the_same_runs():
    runs, few = (prepare_runs(table(n), StudySettings(**QUICK)) for n in (4000, 20))
    paper = split_runs(runs, StudySettings(method="paper"))
    np.testing.assert_allclose(np.mean(paper, axis=1), [0.7, 0.15, 0.15], atol=0.02)
    np.testing.assert_array_equal(paper[2], split_runs(runs, StudySettings())[2])
    assert not split_runs(few, StudySettings())[2].any()
    with pytest.raises(InputError, match="method=paper needs"):
        split_runs(runs, StudySettings(method="paper", test=0))


def test_the_estimator_takes_arrays_and_frames_and_finds_the_noise():
    runs, estimator = table(200), SurrogateRegressor(StudySettings(**QUICK))
    named = clone(estimator).fit(runs[["a", "b"]], runs[["y"]])
    evaluation = named.study_.evaluation
    assert evaluation.cross_validated
    assert evaluation.metrics["rmse"] == pytest.approx(0.1, rel=0.2)
    assert evaluation.metrics["coverage"] == pytest.approx(0.95, abs=0.04)
    predicted = named.predict_table(pd.DataFrame({"a": [1.0, 30.0], "b": [1.0, 0.0]}))
    assert predicted["y"][0] == pytest.approx(52, abs=0.1)
    assert predicted["in_domain"].tolist() == [True, False]

    x = runs[["a", "b"]].to_numpy()
    plain = estimator.fit(x, runs["y"].to_numpy())
    assert plain.predict(x).shape == (200,)
    assert plain.score(x, runs["y"]) > 0.99
