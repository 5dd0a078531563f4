import numpy as np
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import DotProduct, Matern

from reactorml.uq.campaign.choice import Doubt, choose
from reactorml.uq.campaign.emulator import Emulator

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.random((12, 2)), RANDOM.random((25, 2))
Y = np.sin(5 * X[:, :1]) + X[:, 1:] ** 2


def emulator():
    own = Emulator(["a", "b"], ["y"])
    own.learn(X, Y)
    return own


def scikit_learns(kriging, x, y):
    """The same process from another library."""
    signal, plane, noise = kriging.kernel.variances
    kernel = signal * Matern(kriging.kernel.length_scales, nu=2.5) + plane * DotProduct(1.0)
    peer = GaussianProcessRegressor(kernel, alpha=noise, optimizer=None)
    return peer.fit(kriging.place(x), kriging.warp(y) - 0.5)


def test_the_mean_and_its_covariance_match_scikit_learn():
    (kriging,) = emulator().krigings.values()
    u = kriging.place(NEW)
    mean, covariance = scikit_learns(kriging, X, Y[:, 0]).predict(u, return_cov=True)
    covariance *= kriging.inflation
    assert_allclose(kriging.moments(u)[0], mean + 0.5, atol=1e-6)
    assert_allclose(kriging.moments(u)[1], covariance.diagonal() + kriging.noise, atol=1e-7)
    assert_allclose(kriging.covariance(u, u), covariance, atol=1e-7)
    beyond = np.linspace(Y.min() - 5, Y.max() + 5)
    assert_allclose(kriging.unwarp(kriging.warp(beyond)), beyond)


def test_a_batch_is_what_refitting_for_each_candidate_would_choose():
    own = emulator()
    (kriging,) = own.krigings.values()

    def variances(added):
        x = np.vstack([X, *added])
        peer = scikit_learns(kriging, x, np.zeros(len(x)))
        return peer.predict(kriging.place(NEW), return_std=True)[1] ** 2

    doubt = Doubt(NEW, variances([])[:, None])
    batch = list(choose(own, doubt, 3, np.random.default_rng(1)))
    for count in range(3):
        before = variances(batch[:count]).sum()
        gains = [before - variances([*batch[:count], case]).sum() for case in NEW]
        # The doubt is weighed at 600 draws, which leaves near ties open.
        assert before - variances(batch[: count + 1]).sum() > 0.9 * max(gains) > np.median(gains)
