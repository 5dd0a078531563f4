import numpy as np
import pytest

from reactorml.networks.training import absolute_error, initial_network, train_networks
from reactorml.networks.training_loop import compiled_loop

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3))
Y = np.sin(X[:, :1]) + X[:, 1:2] * X[:, 2:]
PAIR = [initial_network([3, 5, 1], ["tanh", "linear"], RNG) for _ in range(2)]


def squared_error(outputs, targets, xp):
    return (outputs - targets) ** 2


def flat(network):
    return np.concatenate([array.ravel() for array in (*network.weights, *network.biases)])


def adam_by_hand(network, rate, steps):
    """Full-batch Adam on the squared error, with back-propagation written out."""
    values = [array.copy() for array in (*network.weights, *network.biases)]
    means, squares = ([np.zeros_like(value) for value in values] for _ in range(2))
    for step in range(1, steps + 1):
        w1, w2, b1, b2 = values
        hidden = np.tanh(X @ w1 + b1)
        outer = 2 * (hidden @ w2 + b2 - Y) / len(X)
        inner = outer @ w2.T * (1 - hidden**2)
        gradients = [X.T @ inner, hidden.T @ outer, inner.sum(axis=0), outer.sum(axis=0)]
        size = rate * np.cos(np.pi / 2 * (step - 1) / steps) ** 2
        for value, mean, square, gradient in zip(values, means, squares, gradients, strict=True):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            value -= size * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)
    return np.concatenate([value.ravel() for value in values])


def test_each_network_of_a_stack_follows_adam_without_recompiling():
    for seed, (rates, steps) in enumerate([([0.01, 0.003], 100), ([0.002, 0.02], 30)]):
        trained = train_networks(
            PAIR, X, Y, steps=steps, batch_size=64, learning_rate=rates, seed=seed,
            loss=squared_error,
        )  # fmt: skip
        for start, rate, network in zip(PAIR, rates, trained, strict=True):
            np.testing.assert_allclose(flat(network), adam_by_hand(start, rate, steps), atol=1e-4)
    program = compiled_loop(((3, 5), (5, 1)), ("tanh", "linear"), squared_error, len(X))
    assert program.experimental_get_tracing_count() == 1


def fit_constants(targets, checked, seed=0, learning_rate=0.05):
    """Two networks that can only learn a bias, each from its own 101 rows."""
    start = initial_network([1, 1], ["linear"], np.random.default_rng(0))
    x = np.zeros((2, 101, 1))
    trained = train_networks(
        [start, start], x, targets, steps=3000, batch_size=60, learning_rate=learning_rate,
        seed=seed, loss=absolute_error, validation=(x, checked),
    )  # fmt: skip
    return [network.biases[0].item() for network in trained]


# Sorted, so that batches that always left out the same rows would miss the median.
SKEWED = np.sort(RNG.exponential([[[1.0]], [[3.0]]], size=(2, 101, 1)), axis=1)


def test_absolute_error_on_shuffled_batches_finds_the_median():
    found = fit_constants(SKEWED, SKEWED)
    for value, rows in zip(found, SKEWED[..., 0], strict=True):
        assert rows[49] < value < rows[51]
    assert found == fit_constants(SKEWED, SKEWED) != fit_constants(SKEWED, SKEWED, seed=2**32 - 1)


def test_each_network_keeps_its_best_weights_on_validation():
    # The bias climbs from 0 towards 100 by at most 0.06 between checks, and ends near 1.5.
    checked = np.ones_like(SKEWED) * [[[0.4]], [[-1.0]]]
    passed, never_better = fit_constants(SKEWED + 100, checked, learning_rate=0.001)
    assert passed == pytest.approx(0.4, abs=0.03)
    assert never_better == 0
