import numpy as np
import pytest

from reactorml.surrogate.families.aligned import fit_aligned, landmarks
from reactorml.surrogate.families.modes import fit_modes
from reactorml.surrogate.families.part import Part
from reactorml.surrogate.scaling.limits import find_limits
from reactorml.surrogate.training import Training


def rows(n_runs, curve, seed, n_steps=25, uneven=False):
    random = np.random.default_rng(seed)
    steps = np.tile(np.linspace(0, 1, n_steps), (n_runs, 1))
    if uneven:
        steps[:, 1:-1] += random.uniform(-0.45, 0.45, (n_runs, n_steps - 2)) / n_steps
    x = np.column_stack([np.repeat(random.random((n_runs, 2)), n_steps, axis=0), steps.ravel()])
    return x, curve(*x.T), np.repeat(range(n_runs), n_steps)


def error(fit, curve, **options):
    x, y, run = rows(30, curve, 0, **options)
    training = Training(["y"], x, y[:, None], run, run, [find_limits], axis=2)
    part = fit(training.problem(0, training.scalings(0, np.arange(0, len(y), 11)), 0)).part
    part = Part.from_parameters(part.to_parameters())
    x, y, _ = rows(50, curve, 1, uneven=True)
    np.testing.assert_allclose(part(x[::7]), part(x)[::7], atol=1e-6)
    return np.sqrt(np.mean((part(x) - y) ** 2)) / y.std()


@pytest.mark.parametrize("uneven", [False, True])
def test_two_modes_are_recovered_between_the_steps(uneven):
    assert error(fit_modes, lambda a, b, t: 3 + a * np.sin(3 * t) + b**2 * t, uneven=uneven) < 2e-3


def test_aligning_beats_plain_modes_on_a_moving_onset():
    def release(a, b, t):
        return (1 + b) * np.tanh(8 * np.maximum(t - 0.1 - 0.7 * a, 0))

    assert error(fit_aligned, release, n_steps=100) < error(fit_modes, release, n_steps=100) / 3


def test_a_landmark_is_where_a_share_of_the_way_is_done():
    t = np.linspace(0, 1, 1001)
    curves = np.array([t**2, np.exp(-(((t - 0.3) / 0.05) ** 2))])
    np.testing.assert_allclose(landmarks(t, curves, 0.5), [0.5**0.5, 0.3], atol=1e-3)
