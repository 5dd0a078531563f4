import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, DotProduct, Matern

from reactorml.surrogate.families import gp
from reactorml.surrogate.families import kernel as kernels
from reactorml.surrogate.scaling.warp import Warp

ORDERS = {"squared_exponential": np.inf, "matern52": 2.5, "matern32": 1.5}


def problem(smoothness):
    random = np.random.default_rng(0)
    x = random.uniform(1, 3, (60, 3))
    y = np.exp(np.sin(2 * x[:, 0]) + x[:, 1])
    values = np.array([-0.5, 0.3, 1, 0.5, -0.4, 0.1, 1.2, -0.3, -1, -3])
    return kernels.Kernel(smoothness, values, Warp.spanning(x), Warp.spanning(y)), x, y


@pytest.mark.parametrize("smoothness", ORDERS)
def test_mean_and_likelihood_equal_scikit_learn(smoothness):
    kernel, x, y = problem(smoothness)
    signal, plane, noise = kernel.variances
    smooth = ConstantKernel(signal) * Matern(kernel.length_scales, nu=ORDERS[smoothness])
    dense = GaussianProcessRegressor(
        smooth + ConstantKernel(plane) * DotProduct(1.0), alpha=noise, optimizer=None
    ).fit(kernel.input_warp(x) - 0.5, kernel.output_warp(y) - 0.5)
    new = np.random.default_rng(1).uniform(0.8, 3.2, (300, 3))
    expected = kernel.output_warp.inverse(dense.predict(kernel.input_warp(new) - 0.5) + 0.5)
    np.testing.assert_allclose(gp.solve(kernel, x, y)(new), expected, rtol=1e-6)
    cost = kernels.negative_log_likelihood(kernel, x, y)[0] + 30 * np.log(2 * np.pi)
    jacobian = np.log(kernel.output_warp.slope(y)).sum()
    assert -cost == pytest.approx(dense.log_marginal_likelihood_value_ + jacobian, abs=1e-5)


@pytest.mark.parametrize("smoothness", ORDERS)
def test_the_gradient_equals_finite_differences(smoothness):
    kernel, x, y = problem(smoothness)

    def cost(values):
        moved = kernels.Kernel(smoothness, values, kernel.inputs, kernel.output)
        return kernels.negative_log_likelihood(moved, x, y)

    expected = approx_fprime(kernel.values, lambda values: cost(values)[0], 1e-6)
    np.testing.assert_allclose(cost(kernel.values)[1], expected, rtol=1e-3, atol=2e-3)


def test_closed_form_errors_equal_refitting():
    kernel, x, y = problem("matern52")
    fold = np.arange(60) % 4
    refitted = gp.solve(kernel, x[fold != 2], y[fold != 2])(x[fold == 2])
    closed = y + gp.left_out_errors(kernel, x, y, fold)
    np.testing.assert_allclose(closed[fold == 2], refitted, rtol=1e-7)


def test_the_sparse_form_agrees_with_the_exact_one_and_uses_all_rows(monkeypatch):
    kernel, random = problem("squared_exponential")[0], np.random.default_rng(2)
    x, new = random.uniform(1, 3, (900, 3)), random.uniform(1, 3, (200, 3))
    y = np.exp(np.sin(2 * x[:, 0]) + x[:, 1] + 0.05 * random.normal(size=900))
    exact = gp.solve(kernel, x, y)(new)
    monkeypatch.setattr(gp, "EXACT_ROWS", 100)
    monkeypatch.setattr(gp, "SPARSE_COST", 900 * 100**2)
    sparse = gp.solve(kernel, x, y)
    assert len(sparse.member.centres) <= 100
    subset = gp.solve(kernel, x[:100], y[:100])
    assert np.std(sparse(new) - exact) < 0.2 * np.std(subset(new) - exact)


def test_ripples_that_a_thin_sample_misses_are_not_taken_for_noise(monkeypatch):
    monkeypatch.setattr(kernels, "STAGES", ((40, 60), (60, 10)))
    monkeypatch.setattr(kernels, "PATCH_ROWS", 100)
    x = np.random.default_rng(0).random((900, 2))
    y = np.sin(22 * x[:, 0] + 3 * x[:, 1]) * np.sin(20 * x[:, 1])
    errors = [
        np.std(gp.solve(kernel, x[:700], y[:700])(x[700:]) - y[700:])
        for kernel in (kernels.tune(x[:700], y[:700], thorough=way) for way in (False, True))
    ]
    assert errors[0] > 0.2 > 0.02 > errors[1]


def test_a_stretched_warp_inverts_over_its_new_range():
    y, wider = np.geomspace(1, 100, 5), np.geomspace(0.2, 500, 9)
    for bend in (-2, 0, Warp.spanning(y).logarithmic_bend):
        warp = Warp.spanning(y).bent(bend).covering(wider)
        np.testing.assert_allclose(warp.inverse(warp(wider)), wider, rtol=1e-7)
    np.testing.assert_allclose(warp(wider), np.linspace(0, 1, 9), atol=1e-9)


def test_a_warp_spans_linear_to_logarithmic_and_inverts():
    y = np.geomspace(1e-3, 1e3, 13)
    linear = Warp.spanning(y)
    logarithm = linear.bent(linear.logarithmic_bend)
    np.testing.assert_allclose(linear(y), (y - y.min()) / np.ptp(y))
    np.testing.assert_allclose(logarithm(y), np.linspace(0, 1, 13), atol=1e-9)
    for warp in (linear, logarithm, linear.bent(-2)):
        np.testing.assert_allclose(warp.inverse(warp(y)), y, rtol=1e-7)
        assert np.all(np.diff(warp(np.linspace(-3e3, 3e3, 50))) > 0)
    assert logarithm.inverse(np.array(-0.5)) == pytest.approx(1e-6)
