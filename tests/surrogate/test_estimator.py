import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from reactorml import SurrogateRegressor, load_model, save_model
from reactorml.surrogate.families import kernel


@pytest.fixture
def runs():
    a, b = np.random.default_rng(0).random((2, 45))
    return pd.DataFrame({"a": a, "b": b, "y": np.sin(9 * a) + b})


def test_scikit_learns_checks_pass(monkeypatch):
    monkeypatch.setattr(kernel, "STAGES", ((30, 5), (30, 1)))  # for speed alone
    check_estimator(SurrogateRegressor(candidates=("linear",), folds=2))


def test_a_grid_search_over_a_pipeline_finds_the_better_family(runs):
    pipeline = make_pipeline(StandardScaler(), SurrogateRegressor(folds=2))
    grid = {"surrogateregressor__candidates": [["linear"], ["gp"]]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(runs[["a", "b"]], runs["y"])
    assert search.best_params_ == {"surrogateregressor__candidates": ["gp"]}


def test_a_file_is_trained_on_and_the_saved_model_answers_alike(runs, tmp_path):
    runs.to_csv(tmp_path / "runs.csv", index=False)
    fitted = SurrogateRegressor(candidates=["gp"], folds=2).fit(tmp_path / "runs.csv", "y")
    mean, std = fitted.predict(runs[["b", "a"]], return_std=True)
    saved = load_model(save_model(fitted, tmp_path / "model")).predict(runs)
    np.testing.assert_array_equal(saved[["y", "y_std"]].T, [mean, std])
    np.testing.assert_allclose(mean, runs["y"], atol=0.01)
