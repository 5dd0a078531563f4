from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from reactorml.networks.levenberg_marquardt import Learner, n_parameters, train


@pytest.mark.parametrize("activation", ["tanh", "silu"])
@pytest.mark.parametrize("sizes", [(3, 4, 1), (2, 5, 3, 2, 1)])
def test_the_jacobian_equals_finite_differences(sizes, activation):
    learner = Learner.new(sizes, activation, 1.0, seed=0)
    x = np.random.default_rng(0).normal(size=(7, sizes[0]))
    expected = approx_fprime(learner.values, lambda values: replace(learner, values=values)(x))
    assert len(learner.values) == n_parameters(sizes)
    np.testing.assert_allclose(learner.jacobian(x).T, expected, atol=1e-5)


def test_training_recovers_a_function_under_noise_and_ignores_idle_inputs():
    random = np.random.default_rng(1)
    x, new = random.normal(size=(2, 400, 6))
    y = np.tanh(x[:, 0] - x[:, 1]) + random.normal(0, 0.1, 400)
    learner = train(Learner.new((6, 10, 1), "tanh", 1.0, seed=0), x, y, steps=100)
    assert np.std(learner(new) - np.tanh(new[:, 0] - new[:, 1])) < 0.06  # The noise is 0.1.
    weights = np.abs(learner.network.weights[0]).max(axis=1)
    assert weights[2:].max() < 0.5 * weights[:2].min()
