"""Misfits, the discrepancy that is learned from them, and predictions without a measurement."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from reactorml.api.uq import assimilate, propagate
from reactorml.uq.assimilation.errors import DiscrepantErrors
from tests.uq.formulas import NORMAL, UNIT, stand_in

PRIORS = {"a": NORMAL, "b": NORMAL}
QUICK = {"effective_samples": 500, "samples": 5000, "n_jobs": 1}


def line(a, b, t):
    return a + b * t


def test_sizes_are_integrated_out_as_a_slow_loop_does():
    covariance = np.diag([1.0, 2.0, 0.5])
    shape = np.array([[1, 0.6, 0], [0.6, 2, 0], [0, 0, 3.0]])
    blocks = [np.array([0, 1]), np.array([2])]
    errors = DiscrepantErrors(covariance, shape, blocks, np.array([0.5, 2.0, 8.0]))
    r = np.random.default_rng(0).normal(0, 4, (5, 3))

    def density(block, size):
        own = np.ix_(block, block)
        return multivariate_normal(cov=(covariance + size**2 * shape)[own]).pdf(r[:, block])

    by_block = [errors.hypotheses @ [density(b, size) for size in errors.sizes] for b in blocks]
    expected = logsumexp(np.log(by_block).sum(axis=0), axis=0) - np.log(len(errors.hypotheses))
    expected -= multivariate_normal(cov=covariance).logpdf(np.zeros(3))
    np.testing.assert_allclose(-(errors.residuals(r)[:, 0] ** 2) / 2, expected)


def test_validation_equals_the_closed_form_without_each_measurement():
    # The last experiment alone fixes the slope, so it must be calibrated again.
    t, y = np.array([0, 0.01, 0.02, 0.03, 0.02, 3]), np.array([0.5, 0.52, 0.49, 0.5, 0.53, 1.4])
    noise = 0.02**2 * (0.7 * np.eye(6) + 0.3)
    result = assimilate(line, PRIORS, pd.DataFrame({"t": t, "y": y}), covariance=noise, **QUICK)
    precision = np.linalg.inv(1 + np.outer(t, t) + noise)
    std = precision.diagonal() ** -0.5
    mean = y - precision @ y * std**2
    for column, score in (("mean", 0), ("lower", -1.96), ("upper", 1.96)):
        np.testing.assert_array_less(
            abs(result.validation[column] - mean - score * std) / std, 0.35
        )
    assert result.discrepancy is None


def test_a_learned_discrepancy_is_carried_to_a_new_case(tmp_path):
    def reality(t):
        return 0.5 + 0.3 * t + 0.3 * np.sin(5 * t)

    t = np.linspace(0, 2, 15)
    noise = np.random.default_rng(0).normal(0, 0.02, 15)
    measured = pd.DataFrame({"t": t, "y": reality(t) + noise, "y_std": 0.02})
    result = assimilate(line, PRIORS, measured, **QUICK)
    assert 0.1 < result.discrepancy["std"][0] < 0.6
    assert result.diagnostics["validation_coverage"] > 0.85
    assert result.diagnostics["validation_width"] < 0.5
    result.write(tmp_path)
    for new, most in ((0.35, 0.1), (4.0, 1.5)):
        case = propagate(line, {"t": new}, posterior=tmp_path, samples=2000).metrics
        assert case["q2.5.y"] < reality(new) < case["q97.5.y"]
        assert most / 10 < case["std.y"] < most
        if new < 2:
            assert abs(case["mean_without_error.y"] - reality(new)) > 0.15
            assert case["mean.y"] == pytest.approx(reality(new), abs=0.05)


def test_one_bad_measurement_among_many_good_ones_is_named():
    t = np.linspace(0, 1, 100)
    y = 1 + t + 0.5 * np.sin(1000 * t)
    y[40] += 5.5
    result = assimilate(
        line, PRIORS, pd.DataFrame({"t": t, "y": y, "y_std": 1}), discrepancy=0, **QUICK
    )
    assert result.diagnostics["conflict_p_value"] > 0.5
    assert result.misfits.query("beyond_chance")["name"].tolist() == ["y[41]"]
    assert result.findings[0].worrying and "y[41]" in result.findings[0].text


def test_far_samples_of_the_prior_do_not_inflate_the_surrogates_error():
    model = stand_in(
        lambda a, b: [a, 1 + 1 / (1 + np.exp(b))],
        "ab",
        "yz",
        error=lambda x: np.where(x[:, 1] > 2.5, 10, 0.01),
        in_domain=lambda x, means: x[:, 1] <= 2.5,
    )
    measured = pd.DataFrame([{"y": 0, "y_std": 0.5, "z": 0.45, "z_std": 0.05}])
    one, other = (assimilate(model, PRIORS, measured, random_state=s, **QUICK) for s in (0, 1))
    assert one.diagnostics["conflict_p_value"] < 0.001
    assert one.misfits["name"][0] == "z[1]"
    apart = (one.summary["mean"] - other.summary["mean"]) / one.summary["std"]
    assert apart.abs().max() < 4 * (2 / one.diagnostics["effective_samples"]) ** 0.5


def test_noise_informs_no_parameter_and_correlates_none():
    # The slope in d is a fifth of the surrogate's error, as fitting noise would give.
    model = stand_in(lambda a, b, d: 100 * a + 4 * d, "abd", error=5.0)
    priors = {"a": UNIT, "b": {"distribution": "lognormal", "log_mean": 0, "log_std": 2}, "d": UNIT}
    measured = pd.DataFrame([{"y": 50, "y_std": 2}])
    result = assimilate(
        model, priors, measured, surrogate_error=False, samples=20_000, effective_samples=500
    )
    assert result.informed["std_ratio"][1] < 0.9
    assert result.informed["informed"].tolist() == [True, False, False]
    np.testing.assert_array_equal(result.correlations, np.eye(3))


def test_transuranus_releases_are_covered_once_its_discrepancy_is_learned(reference_data):
    runs = pd.read_csv(reference_data / "fission-gas/transuranus_runs.csv")
    rods = list(runs.columns[2:])

    def terms(diff, crack):
        u = np.log(diff + 1)
        return np.c_[np.ones(len(u)), u, u**2, crack, crack**2, u * crack]

    weights = np.linalg.lstsq(terms(runs["diff"], runs["crack"]), runs[rods])[0]
    model = stand_in(lambda *x: (terms(*x) @ weights).T, ["diff", "crack"], rods)
    priors = {"diff": UNIT | {"low": 0.15, "high": 39.9}, "crack": UNIT}
    result = assimilate(
        model, priors, reference_data / "fission-gas/transuranus_measured.csv", **QUICK
    )
    assert result.diagnostics["validation_coverage"] >= 28 / 31
    assert result.diagnostics["validation_width"] <= 0.18
    assert result.misfits["name"][0] == "fgr21[1]"
