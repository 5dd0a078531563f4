import numpy as np
import pytest

from reactorml.flux.bands.mixture import Mixture


@pytest.mark.parametrize("seed", range(3))
def test_moments_interval_and_crps_equal_those_of_samples(seed):
    random = np.random.default_rng(seed)
    probability = random.dirichlet(np.full(seed + 1, 5))
    means, model, noise = random.uniform(0.1, 2, (3, seed + 1, 1, 1))
    mixture = Mixture(probability, 3 * means, model, noise)
    cluster = random.choice(seed + 1, 400_000, p=probability)
    draws = random.normal(3 * means.ravel()[cluster], np.sqrt((model + noise).ravel()[cluster]))

    assert mixture.mean.item() == pytest.approx(draws.mean(), abs=0.015)
    assert mixture.std.item() == pytest.approx(draws.std(), abs=0.015)
    lower, upper = (bound.item() for bound in mixture.interval())
    assert [np.mean(draws < lower), np.mean(draws > upper)] == pytest.approx([0.025] * 2, abs=1e-3)
    covered = mixture.covers(draws[None, :1000])[0]
    np.testing.assert_array_equal(covered, (draws[:1000] > lower) & (draws[:1000] < upper))
    crps = np.abs(draws - 2).mean() - 0.5 * np.abs(draws - np.roll(draws, 1)).mean()
    assert mixture.crps(np.array([[2.0]])).item() == pytest.approx(crps, abs=0.015)


def test_a_profile_picks_the_nearer_cluster_despite_gaps():
    means = np.array([[[0.0, 0.0]] * 2, [[1.0, 1.0]] * 2])
    mixture = Mixture(np.array([0.9, 0.1]), means, np.full_like(means, 0.01), 0 * means)
    cluster = mixture.likeliest_cluster(np.array([[0.9, np.nan], [np.nan, 0.2]]))
    assert cluster.tolist() == [1, 0]
    np.testing.assert_array_equal(mixture.given(cluster).mean, [[1, 1], [0, 0]])
