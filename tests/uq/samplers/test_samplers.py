import numpy as np
import pytest
from scipy.special import log_ndtr, ndtr
from scipy.stats import skewnorm, truncnorm

from reactorml.errors import InputError
from reactorml.uq.samplers import nuts
from reactorml.uq.samplers.ensemble import run_chains
from reactorml.uq.samplers.population import tempered_population
from reactorml.uq.samplers.transport import Transport


def sample_ensemble(residuals, d, wanted, seed):
    return run_chains(tempered_population(residuals, d, np.random.default_rng(seed)), wanted)


def sample_nuts(residuals, d, wanted, seed):
    return nuts.sample_nuts(tempered_population(residuals, d, np.random.default_rng(seed)), wanted)


both = pytest.mark.parametrize("sample", [sample_ensemble, sample_nuts])


def agrees(values, expected):
    """Whether the means of draws (n_draws, n_chains, k) are within 4.5 standard errors."""
    error = values.mean(axis=0).std(axis=0, ddof=1) / np.sqrt(values.shape[1])
    return bool(np.all(np.abs(values.mean(axis=(0, 1)) - expected) < 4.5 * error))


def linear_case(d):
    """Residuals with correlated errors, and the exact posterior's mean and covariance."""
    rng = np.random.default_rng(1)
    design = rng.standard_normal((4, d)) * np.array([[300], [30], [3], [1]])
    errors = 0.5 * np.eye(4) + 0.5
    measured = design @ rng.standard_normal(d)
    whitening = np.linalg.inv(np.linalg.cholesky(errors)).T
    gain = design.T @ np.linalg.inv(design @ design.T + errors)

    def residuals(g, xp=np, *_):
        return xp.matmul(xp.matmul(g, design.T) - measured, whitening)

    return residuals, gain @ measured, np.eye(d) - gain @ design


def two_modes(g, xp=np, *_):
    """Modes at g0 = -1 and 1, the second e^1.2 times as likely."""
    return xp.stack([(g[:, 0] * g[:, 0] - 1) / 0.01, (g[:, 0] - 0.6) * 1.0], axis=1)


@both
def test_linear_gaussian_posterior(sample):
    d = 30
    residuals, mean, covariance = linear_case(d)
    chains = sample(residuals, d, 5000, 0)
    assert chains.problem is None
    assert chains.effective_samples.min() >= 5000
    white = (chains.draws - mean) @ np.linalg.inv(np.linalg.cholesky(covariance)).T
    assert agrees(white, 0) and agrees(white**2, 1)
    assert agrees(np.mean(white**2, axis=2, keepdims=True), 1)
    assert not agrees(white, 0.1) and not agrees(white**2, 1.1)


# From a curvature of 0.4 the horns press on the bound, where NUTS diverges and says so.
@pytest.mark.parametrize(("sample", "curvature"), [(sample_ensemble, 0.4), (sample_nuts, 0.08)])
def test_banana_with_a_bounded_prior_matches_quadrature_and_repeats(sample, curvature, monkeypatch):
    programs, compile_anew = [], nuts._compile

    def compile_once(*arguments):
        if not programs:
            programs.append(compile_anew(*arguments))
        return programs[0]

    monkeypatch.setattr(nuts, "_compile", compile_once)  # compiling takes most of the time

    def residuals(g, xp=np, cdf=ndtr, *_):
        return ((2 * cdf(g[:, 1]) - curvature * g[:, 0] * g[:, 0] - 0.5) / 0.05)[:, None]

    def moments(g):
        return np.concatenate([g, g**2], axis=-1)

    axis = np.linspace(-6, 6, 1201)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    density = np.exp(-(np.sum(grid**2, axis=1) + residuals(grid)[:, 0] ** 2) / 2)
    chains = sample(residuals, 2, 2000, 0)
    assert chains.problem is None
    assert agrees(moments(chains.draws), np.average(moments(grid), axis=0, weights=density))
    np.testing.assert_array_equal(sample(residuals, 2, 2000, 0).draws, chains.draws)


def test_ensemble_weighs_separate_modes():
    chains = sample_ensemble(two_modes, 3, 2000, 0)
    assert chains.problem is None
    assert agrees(chains.draws[..., :1] > 0, 1 / (1 + np.exp(-1.2)))


def test_nuts_reports_separate_modes():
    assert "R-hat" in sample_nuts(two_modes, 3, 1000, 0).problem


def test_ensemble_reports_a_posterior_that_it_cannot_cross():
    def thin_shell(g):
        return (np.sum(g**2, axis=1, keepdims=True) - 3) / 1e-6

    assert sample_ensemble(thin_shell, 3, 1000, 0).problem is not None


def test_a_skewed_margin_keeps_its_exact_moments():
    # This likelihood turns the prior into a skew normal of shape 8.
    chains = sample_ensemble(lambda g: np.sqrt(-2 * log_ndtr(8 * g)), 1, 50_000, 0)
    assert agrees(chains.draws, skewnorm(8).mean()) and agrees(chains.draws**2, 1)


def test_impossible_cases_have_no_weight():
    chains = sample_ensemble(lambda g: np.where(g > 0.5, 0.0, np.nan), 1, 4000, 0)
    assert chains.draws.min() > 0.5
    assert agrees(chains.draws, truncnorm(0.5, np.inf).mean())
    with pytest.raises(InputError, match="no result"):
        sample_ensemble(lambda g: g * np.nan, 2, 100, 0)


def test_transport_straightens_a_curved_sheet_with_a_constant_jacobian():
    rng = np.random.default_rng(0)
    g = rng.standard_normal((2000, 4))
    g[:, 1] = 0.3 * np.tanh(0.8 * g[:, 0]) + 0.1 * g[:, 2] ** 2 + 0.01 * g[:, 1]
    transport = Transport(g)
    z = transport.standardise(g)
    np.testing.assert_allclose(transport.restore(z), g, atol=1e-9)
    volumes = [
        abs(np.linalg.det((transport.restore(p + 1e-6 * np.eye(4)) - transport.restore(p)) / 1e-6))
        for p in z[:5, None]
    ]
    np.testing.assert_allclose(volumes, volumes[0], rtol=1e-3)
    assert volumes[0] == pytest.approx(0.01, rel=0.15)
