import numpy as np
import pytest
from scipy.special import ndtr
from scipy.stats import truncnorm

from reactorml.uq.samplers.importance import importance_sample


@pytest.mark.parametrize("d", [1, 2, 16])
def test_two_unequal_tails_get_their_exact_probability(d):
    rng = np.random.default_rng(d)
    inside = rng.standard_normal((1000, d))
    inside[:, 0] = np.r_[truncnorm.rvs(4.5, 99, size=900, random_state=rng), np.full(100, -5.2)]
    g, weights = importance_sample(inside, 50_000, rng)
    terms = weights * ((g[:, 0] > 4.5) | (g[:, 0] < -5))
    exact, error = ndtr(-4.5) + ndtr(-5), terms.std() / len(terms) ** 0.5
    assert abs(terms.mean() - exact) < 4 * error < 0.07 * exact
