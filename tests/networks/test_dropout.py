"""Dropout in training and in prediction, against enumeration, plain passes and closed forms."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize

from reactorml.networks.dropout import dropout_moments, mask_draws
from reactorml.networks.training import initial_network, train_networks

DROPOUT = 0.2


def network(sizes, seed=0):
    rng = np.random.default_rng(seed)
    made = initial_network(sizes, [*["relu"] * (len(sizes) - 2), "linear"], rng)
    return made.model_copy(update={"biases": [rng.normal(0.2, 0.2, size) for size in sizes[1:]]})


def passes(net, x, kept):
    """Outputs, shape (n_passes, n_rows, n_outputs), with each row of `kept` as a mask."""
    edges = np.cumsum([len(bias) for bias in net.biases[:-2]], dtype=int)
    return net(x, masks=np.split(kept[:, None] / (1 - DROPOUT), edges, axis=2))


@pytest.mark.parametrize(("hidden", "tolerance"), [([6], 1e-5), ([5, 4], 2e-3), ([4, 4, 3], 2e-3)])
def test_moments_are_those_of_all_masks(hidden, tolerance):
    net, x = network([2, *hidden, 3]), np.random.default_rng(1).normal(size=(5, 2))
    kept = np.array(list(product([0, 1], repeat=sum(hidden))))
    chance = np.where(kept, 1 - DROPOUT, DROPOUT).prod(axis=1)
    outputs = passes(net, x, kept)

    mean, covariance = dropout_moments(net, DROPOUT, x, mask_draws(8192, 8, seed=0))

    assert mean == pytest.approx(np.average(outputs, axis=0, weights=chance), abs=tolerance)
    for row, found in enumerate(covariance):
        expected = np.cov(outputs[:, row].T, aweights=chance, ddof=0)
        assert found == pytest.approx(expected, abs=tolerance)


def test_1024_passes_come_near_the_error_of_20000_plain_ones():
    net, rng = network([2, 32, 32, 4]), np.random.default_rng(1)
    x = rng.normal(size=(3, 2))
    plain = np.array([passes(net, x, rng.random((20_000, 64)) >= DROPOUT) for _ in range(20)])
    truth = np.array([plain.mean(axis=(0, 1)), plain.std(axis=(0, 1))])
    slow = np.stack([plain.mean(axis=1), plain.std(axis=1, ddof=1)], axis=1)
    fast = []
    for seed in range(20):
        mean, covariance = dropout_moments(net, DROPOUT, x, mask_draws(1024, 32, seed))
        fast.append([mean, np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))])

    fast_error, slow_error = (np.sqrt(np.mean((a - truth) ** 2, (0, 2, 3))) for a in (fast, slow))

    # 1,024 plain passes would be 4.4 times as far off.
    assert (fast_error < 1.5 * slow_error).all()


def test_a_row_gets_the_same_answer_in_any_batch():
    net, x = network([2, 16, 16, 3]), np.random.default_rng(1).normal(size=(50, 2))
    draws = mask_draws(256, 16, seed=3)
    together = dropout_moments(net, DROPOUT, x, draws)
    for rows in ([7], [49, 7, 3]):
        for alone, expected in zip(
            dropout_moments(net, DROPOUT, x[rows], draws), together, strict=True
        ):
            np.testing.assert_array_equal(alone, expected[rows])


def squared_error(outputs, targets, xp):
    return xp.square(outputs - targets)


def test_training_reaches_a_minimum_of_the_expected_loss_with_weight_decay():
    """Each network of a padded stack has its own width, dropout and decay."""
    x = np.linspace(-1, 1, 256)[:, None]
    y = 2 * x + 1
    dropout, decay = [0.1, 0.4], [0.3, 0.05]
    rng = np.random.default_rng(0)
    starts = [initial_network([1, width, 1], ["linear", "linear"], rng) for width in (2, 5)]
    options = {"steps": 3000, "batch_size": 128, "learning_rate": 0.02, "seed": 0, "checks": 1}

    trained = train_networks(
        starts, x, y, loss=squared_error, dropout=dropout, weight_decay=decay, width=8, **options
    )

    def expected_loss(parameters, p, strength):
        (first, bias, second), offset = parameters[:-1].reshape(3, -1), parameters[-1]
        units = x * first + bias
        error = (units @ second + offset - y[:, 0]) ** 2 + p / (1 - p) * units**2 @ second**2
        size = p * (first @ first + second @ second) + bias @ bias + offset**2
        return error.mean() + strength * size

    for net, width, p, strength in zip(trained, (2, 5), dropout, decay, strict=True):
        assert [weight.shape for weight in net.weights] == [(1, width), (width, 1)]
        found = np.concatenate(
            [net.weights[0][0], net.biases[0], net.weights[1][:, 0], net.biases[1]]
        )
        best = minimize(expected_loss, found, (p, strength))
        assert expected_loss(found, p, strength) == pytest.approx(best.fun, rel=0.005)
