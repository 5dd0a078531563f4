import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor, RandomForestRegressor

from reactorml.surrogate.families import forest
from reactorml.surrogate.families.boosting import grow_boosting
from reactorml.surrogate.families.forest import grow_forest
from reactorml.surrogate.families.trees import Trees, export_trees


def _table(n_rows, seed=0):
    u = np.random.default_rng(seed).random((n_rows, 4))
    return u, 3 * u[:, 0] + u[:, 1] * u[:, 2] + 2 * (u[:, 0] > 0.4)


@pytest.mark.parametrize(
    "kind", [ExtraTreesRegressor, RandomForestRegressor, GradientBoostingRegressor]
)
def test_exported_trees_equal_scikit_learn_even_at_their_thresholds(kind):
    u, t = _table(200)
    model = kind(n_estimators=8, random_state=0).fit(u, t)
    estimators = np.ravel(model.estimators_) if hasattr(model, "init_") else model.estimators_
    scaling = (model.learning_rate, t.mean()) if hasattr(model, "init_") else (1 / 8, 0.0)
    edges = np.concatenate([estimator.tree_.threshold for estimator in estimators])
    edges = np.concatenate([edges, edges + 1e-8, edges - 1e-8])
    points = np.vstack([u, np.repeat(edges[:, None], 4, axis=1)])
    exported = export_trees(estimators, *scaling)
    np.testing.assert_allclose(exported(points), model.predict(points), rtol=1e-12)


def test_boosting_learns_what_its_plane_leaves():
    u, new = np.random.default_rng(0).random((2, 600, 3))

    def truth(u):
        return 5 * u[:, 0] + ((u[:, 1] > 0.5) & (u[:, 2] > 0.3))

    assert np.abs(grow_boosting(u, truth(u), 0)(new) - truth(new)).mean() < 0.1


@pytest.mark.parametrize("fit", [grow_forest, grow_boosting])
def test_units_do_not_matter_and_a_model_survives_storage(fit):
    u = np.random.default_rng(0).random((900, 2))
    t = 1e-12 * np.sin(9 * u[:, 0]) * np.cos(7 * u[:, 1])
    model = fit(u[:600], t[:600], 0)
    assert np.mean((model(u[600:]) - t[600:]) ** 2) < 0.15 * t.var()
    np.testing.assert_array_equal(Trees.from_parameters(model.to_parameters())(u), model(u))
    assert model(u[:0]).shape == (0,)
    np.testing.assert_allclose(fit(u[:8], np.full(8, 2.0), 0)(u), 2.0)


def test_a_forest_keeps_to_its_size(monkeypatch):
    monkeypatch.setattr(forest, "MAX_NODES", 4000)
    assert len(grow_forest(*_table(500), seed=0).value) <= 4000
