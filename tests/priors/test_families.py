"""The distributions that come from SciPy or from a table."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import ndtr

from reactorml.api import priors as api
from reactorml.errors import InputError
from reactorml.networks.training_import import import_tensorflow
from reactorml.priors import Priors

SMOOTH = [
    ("beta", {"alpha": 2, "beta": 5, "low": 0.8, "high": 1.2}, stats.beta(2, 5, 0.8, 0.4)),
    ("beta", {"alpha": 0.3, "beta": 0.5}, stats.beta(0.3, 0.5)),
    ("gamma", {"shape": 100, "scale": 0.01}, stats.gamma(100, scale=0.01)),
    ("gamma", {"shape": 0.1, "scale": 1e-19}, stats.gamma(0.1, scale=1e-19)),
    ("weibull", {"shape": 1.5, "scale": 2, "location": -1}, stats.weibull_min(1.5, -1, 2)),
    ("gumbel", {"location": 1, "scale": 0.05}, stats.gumbel_r(1, 0.05)),
    ("log-uniform", {"low": 1e-12, "high": 1e3}, stats.loguniform(1e-12, 1e3)),
    (
        "histogram",
        {"edges": [0, 1, 4, 5], "weights": [1, 3, 2]},
        stats.rv_histogram(([1, 3, 2], [0, 1, 4, 5]), density=False),
    ),
]


def prior(kind, entry):
    return Priors({"k": {"distribution": kind, **entry}})


@pytest.mark.parametrize(("kind", "entry", "oracle"), SMOOTH)
def test_quantiles_and_moments_match_scipy_far_into_the_tails(kind, entry, oracle):
    priors, g = prior(kind, entry), np.random.default_rng(0).uniform(-6, 6, (2000, 1))
    expected = np.where(g < 0, oracle.ppf(ndtr(g)), oracle.isf(ndtr(-g)))
    assert_allclose(priors.from_normal(g), expected, rtol=1e-5)
    assert_allclose(priors.from_unit(ndtr(g)), expected, rtol=1e-5)
    assert_allclose([*priors.mean, *priors.std], [oracle.mean(), oracle.std()])
    low, high = oracle.support()
    wide = priors.from_normal(np.linspace(-40, 40, 9001)[:, None])[:, 0]
    assert low <= wide.min() and wide.max() <= high * (1 + 1e-15) and np.isfinite(wide).all()
    assert (np.diff(wide) >= 0).all()


@pytest.mark.parametrize("kind", ["beta", "gamma", "weibull", "gumbel"])
def test_a_mean_and_a_std_define_a_family(kind):
    sample = prior(kind, {"mean": 0.3, "std": 0.1}).sample(2**14, "sobol").k
    assert_allclose([sample.mean(), sample.std()], [0.3, 0.1], rtol=2e-3)


def test_a_discrete_prior_gives_its_values_in_their_shares():
    priors = prior("discrete", {"values": [1.1, 0.9, 7, 1], "weights": [1, 1, 0, 2]})
    assert priors.sample(400, "lhs").k.value_counts().to_dict() == {0.9: 100, 1: 200, 1.1: 100}
    assert_allclose([*priors.mean, *priors.std], [1, 0.005**0.5])
    assert not priors.differentiable


def test_samples_follow_hazens_quantiles():
    values, u = np.random.default_rng(1).gamma(2, size=9), np.linspace(0, 1, 10_001)
    priors = prior("samples", {"values": values})
    expected = np.quantile(values, u, method="hazen")
    assert_allclose(priors.from_unit(u[:, None])[:, 0], expected)
    assert_allclose([*priors.mean, *priors.std], [values.mean(), expected.std()], rtol=1e-3)
    assert priors.differentiable


def test_tensorflow_gets_the_same_values_and_their_gradients():
    tf = import_tensorflow()
    entries = {
        f"k{n}": {"distribution": kind, **entry} for n, (kind, entry, _) in enumerate(SMOOTH)
    }
    priors, g = Priors(entries), np.random.default_rng(2).standard_normal((20, len(SMOOTH)))

    @tf.function(jit_compile=True, autograph=False)
    def mapped(g):
        with tf.GradientTape() as tape:
            tape.watch(g)
            x = priors.from_normal(
                g, tf.experimental.numpy, lambda g: tf.math.erfc(-g / 2**0.5) / 2, tf.math.ndtri
            )
        return x, tape.gradient(x, g)

    x, slopes = mapped(tf.constant(g))
    assert_allclose(x, priors.from_normal(g), rtol=1e-9)
    densities = [
        oracle.pdf(column) for (*_, oracle), column in zip(SMOOTH, x.numpy().T, strict=True)
    ]
    assert_allclose(slopes, stats.norm.pdf(g) / np.transpose(densities), rtol=1e-3)


@pytest.mark.parametrize(
    ("kind", "entry", "message"),
    [
        ("gamma", {"shape": 2, "std": 1}, "either shape and scale, or mean and std"),
        ("beta", {"mean": 0.5, "std": 0.6}, "no distribution between 0 and 1"),
        ("weibull", {"mean": -1, "std": 1}, "above location"),
        ("loguniform", {"low": -3, "high": 2}, "greater than 0"),
        ("discrete", {"values": [1, 2], "weights": [1]}, "give 2 weights"),
        ("discrete", {"values": [1, "two"]}, "holds 'two'"),
        ("discrete", {"values": []}, "two possible values"),
        ("histogram", {"edges": [0, 2, 1], "weights": [1, 1]}, "above the one before"),
        ("histogram", {"edges": [0, 1], "weights": [0]}, "not all zero"),
        ("samples", {"values": 3}, "Give a list"),
    ],
)
def test_mistakes_are_named(kind, entry, message):
    with pytest.raises(InputError, match=message):
        prior(kind, entry)


def test_python_gives_priors_as_a_file_a_mapping_or_scipys_own(tmp_path):
    path = tmp_path / "priors.yaml"
    path.write_text("gap: {distribution: uniform, low: 1, high: 2, unit: mm}\nclad: M5\n")
    priors = api.Priors(str(path), k=stats.weibull_max(3, 5))
    assert (priors.units, priors.labels) == ({"gap": "mm"}, {"clad": "M5"})
    sample = api.Priors(priors).sample(2000, "lhs")
    assert list(sample) == ["gap", "clad", "k"]
    assert stats.kstest(sample.k, stats.weibull_max(3, 5).cdf).statistic <= 1 / 2000
    with pytest.raises(InputError, match="one continuous distribution"):
        api.Priors(k=stats.poisson(3))
