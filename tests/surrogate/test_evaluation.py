from dataclasses import replace

import numpy as np
import pytest
from scipy import integrate, stats
from sklearn import metrics

from reactorml.normal import normal_crps
from reactorml.surrogate.evaluation import Evaluation


def evaluation(units=(1.0, 1.0), noise=0.1, n=500):
    generator = np.random.default_rng(0)
    actual = generator.normal(size=(n, 2)) * units
    std = np.full((n, 2), noise) * units
    mean = actual + std * generator.normal(size=(n, 2))
    return Evaluation(
        ["a", "b"],
        np.arange(n).astype(str),
        actual,
        mean,
        std,
        mean - 1.96 * std,
        mean + 1.96 * std,
        np.ones(n, bool),
        np.zeros(2),
        np.array(units),
        cross_validated=False,
    )


def test_crps_is_its_defining_integral():
    forecast = stats.norm(2, 3)
    below = integrate.quad(lambda t: forecast.cdf(t) ** 2, -np.inf, 4.5)[0]
    above = integrate.quad(lambda t: forecast.sf(t) ** 2, 4.5, np.inf)[0]
    crps = normal_crps(np.array([2.0, 2.0]), np.array([3.0, 0.0]), np.array([4.5, 4.5]))
    np.testing.assert_allclose(crps, [below + above, 2.5])


def test_scores_agree_with_scikit_learn():
    scored = evaluation()
    pair = scored.actual[:, 1], scored.mean[:, 1]
    expected = {
        "mae": metrics.mean_absolute_error(*pair),
        "max_error": metrics.max_error(*pair),
        "rmse": metrics.root_mean_squared_error(*pair),
        "r2": metrics.r2_score(*pair),
    }
    assert scored.by_output.loc["b", list(expected)].to_dict() == pytest.approx(expected)
    assert scored.metrics["r2"] == pytest.approx(metrics.r2_score(scored.actual, scored.mean))
    assert scored.metrics["coverage"] == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / 1000))


def test_overall_crps_ignores_units_and_the_training_rows():
    plain, scaled = evaluation().metrics, evaluation(units=(1e6, 1e-3)).metrics
    skill = plain["crps"] / plain["baseline_crps"]
    assert skill == pytest.approx(0.1, rel=0.1)
    assert scaled["crps"] / scaled["baseline_crps"] == pytest.approx(skill)
    grown = replace(evaluation(), training_std=np.array([3.0, 1.0]))
    assert grown.case_scores == evaluation().case_scores
