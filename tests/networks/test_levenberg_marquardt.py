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


NOISE, ROWS, SIZES = 0.1, 400, (6, 10, 1)


def errors(decay_factor):
    """Over six tables, the RMS error on new rows, and the part of it that idle inputs cause."""
    squares = []
    for seed in range(6):
        random = np.random.default_rng(seed)
        x, new, other = random.normal(size=(3, ROWS, 6))
        y = np.tanh(x[:, 0] - x[:, 1]) + random.normal(0, NOISE, ROWS)
        learner = train(Learner.new(SIZES, "tanh", decay_factor, seed=0), x, y, steps=100)
        redrawn = learner(np.c_[new[:, :2], other[:, 2:]])
        error = learner(new) - np.tanh(new[:, 0] - new[:, 1])
        squares.append([np.mean(error**2), np.mean((learner(new) - redrawn) ** 2) / 2])
    return np.sqrt(np.mean(squares, axis=0))


def test_training_recovers_a_function_under_noise_and_ignores_idle_inputs():
    # Least squares adds noise^2 / (rows - parameters) to the squared error for each parameter,
    # and each of the four idle inputs has a slope and ten weights. The decay must do better.
    a_parameter = NOISE**2 / (ROWS - n_parameters(SIZES))
    bounds = np.sqrt(a_parameter * np.array([n_parameters(SIZES), 4 * 11]))
    assert (errors(decay_factor=1.0) < bounds).all()
    assert (errors(decay_factor=1e-9) > bounds).all()
