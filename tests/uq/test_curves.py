"""Both analyses on the curve y = a + b t (1 - t), whose answers are known in closed form."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from reactorml.api.uq import assimilate, propagate
from reactorml.api.uq.measurements import read_measurements
from tests.uq.formulas import NORMAL, stand_in

PRIORS = {"a": NORMAL, "b": NORMAL | {"mean": 20, "std": 4}}
ARCH = stand_in(
    lambda a, b, t: a + b * t * (1 - t),
    "abt",
    axis="t",
    steps=np.linspace(0, 1, 11),
    error_correlation=lambda output, steps: np.eye(len(steps)),
)


def test_bands_indices_and_limits_along_a_curve(tmp_path):
    limits = {"y": {"lower": -1, "upper": 7}}
    result = propagate(ARCH, PRIORS, limits=limits)
    arch = ARCH.steps * (1 - ARCH.steps)
    std = np.hypot(1, 4 * arch)
    np.testing.assert_allclose(result.bands["q97.5"], 20 * arch + 1.96 * std, atol=0.15)
    slope = result.curve_sobol.query("input == 'b'")
    np.testing.assert_allclose(slope["total"], (4 * arch / std) ** 2, atol=0.02)
    expected = [norm.cdf(-1), norm.sf(2 / 2**0.5)]
    np.testing.assert_allclose(result.exceedance["probability"][:2], expected, atol=0.01)
    assert "y above 7 anywhere along its curve" in repr(result)
    result.write(tmp_path)
    assert "Along the curve" in (tmp_path / "report.html").read_text()
    at_a_step = propagate(ARCH, PRIORS | {"t": 0.1}, samples=4000, sobol=False)
    assert at_a_step.metrics["mean.y"] == pytest.approx(1.8, abs=0.07)


def measured(count, seed=0):
    t = np.linspace(0, 1, count)
    noise = np.random.default_rng(seed).normal(0, 0.1, count)
    return pd.DataFrame({"t": t, "y": 0.5 + 18 * t * (1 - t) + noise, "y_std": 0.5})


def test_thousands_of_points_of_one_curve_are_worth_little_more_than_thirty(tmp_path):
    few, many = (
        assimilate(ARCH, PRIORS, measured(count), effective_samples=500, samples=10_000)
        for count in (30, 3000)
    )
    assert 0.7 < many.summary["std"][0] / few.summary["std"][0] < 1.2
    assert many.summary["std"][0] > 0.5 / 2
    np.testing.assert_array_less(abs(many.summary["mean"][:2] - [0.5, 18]), many.summary["std"][:2])
    assert many.discrepancy is None and many.diagnostics["validation_coverage"] == 1
    many.write_report(tmp_path / "report.html")


def test_the_errors_of_two_curves_are_independent_in_any_order_of_rows():
    table = pd.concat([measured(100).assign(experiment="A"), measured(7).assign(experiment="B")])
    experiments = read_measurements(table.sample(frac=1, random_state=0), None, ARCH)[1]
    of_a = np.char.startswith(experiments.names, "A at")
    assert (of_a.sum(), len(of_a)) == (40, 47)
    assert not experiments.covariance[of_a][:, ~of_a].any()
    t = experiments.known["t"]
    np.testing.assert_allclose(experiments.measured, 0.5 + 18 * t * (1 - t), atol=0.35)
    own = experiments.covariance[of_a][:, of_a]
    assert own[0, 1] / own[0, 0] == pytest.approx(np.exp(-np.ptp(t[of_a][:2]) / 0.25), abs=0.1)
