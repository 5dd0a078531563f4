import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import norm, rankdata

from reactorml.networks.training_import import import_tensorflow
from reactorml.uq.samplers.chains import diagnose, judge


def autoregressive(correlation, shape=(4000, 16, 1)):
    noise = np.random.default_rng(0).standard_normal(shape)
    return lfilter([1], [1, -correlation], noise, axis=0)


@pytest.mark.parametrize("correlation", [-0.3, 0.0, 0.5, 0.9])
def test_effective_size_matches_the_autoregressive_closed_form(correlation):
    draws = autoregressive(correlation)
    r_hat, effective = diagnose(np.exp(3 * draws))  # ranks ignore the skew
    assert effective[0] == pytest.approx(draws.size * (1 - correlation) / (1 + correlation), 0.1)
    assert r_hat[0] < 1.01


def test_diagnostics_match_tensorflow_probability_with_ties():
    import_tensorflow()
    import tensorflow_probability as tfp

    draws = np.round(autoregressive(0.6, (1000, 4, 1)) + 0.3 * np.arange(4)[:, None], 1)
    split = np.hstack([draws[:500, :, 0], draws[500:, :, 0]])
    scores = norm.ppf((rankdata(split).reshape(split.shape) - 3 / 8) / (split.size + 1 / 4))
    r_hat, effective = diagnose(draws)
    # TFP returns Brooks and Gelman's ratio, (m + 1) / m R^2 - (n - 1) / (m n).
    ratio = float(tfp.mcmc.potential_scale_reduction(scores))
    assert 9 / 8 * r_hat[0] ** 2 - 499 / 4000 == pytest.approx(ratio)
    expected = tfp.mcmc.effective_sample_size(
        scores, filter_beyond_positive_pairs=True, cross_chain_dims=1
    )
    assert effective[0] == pytest.approx(float(expected), rel=0.2)


def test_each_kind_of_failure_is_named():
    draws = autoregressive(0.0, (1000, 4, 1))
    assert judge(draws, 3000, 0).problem is None
    assert "of 9,000 effective" in judge(draws, 9000, 0).problem
    assert "diverged" in judge(draws, 3000, 0, divergences=100).problem
    shifted = draws + np.array([0, 0, 0, 1])[:, None]
    wider = draws * np.array([1, 1, 1, 3])[:, None]
    drifting = draws + np.linspace(0, 2, 1000)[:, None, None]
    for faulty in (shifted, wider, drifting, np.ones_like(draws)):
        assert "R-hat" in judge(faulty, 10, 0).problem
