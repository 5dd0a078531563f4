import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from reactorml.errors import InputError
from reactorml.priors import Priors

SIGMA = np.sqrt(np.log(1.25))
MARGINALS = {
    "plain": ({"distribution": "normal", "mean": 3, "std": 2}, stats.norm(3, 2)),
    "cut": (
        {"distribution": "normal", "mean": 1, "std": 0.1, "truncate": 2},
        stats.truncnorm(-2, 2, 1, 0.1),
    ),
    "flat": ({"distribution": "uniform", "low": -1, "high": 4}, stats.uniform(-1, 5)),
    "skewed": (
        {"distribution": "lognormal", "mean": 2, "std": 1},
        stats.lognorm(SIGMA, scale=2 / np.sqrt(1.25)),
    ),
    "logs": (
        {"distribution": "lognormal", "log_mean": 1, "log_std": 0.3},
        stats.lognorm(0.3, scale=np.e),
    ),
    "peak": (
        {"distribution": "triangular", "low": 1, "mode": 2, "high": 5},
        stats.triang(0.25, 1, 4),
    ),
    "ramp": ({"distribution": "triangular", "low": 0, "mode": 0, "high": 2}, stats.triang(0, 0, 2)),
}
ENTRIES = {name: entry for name, (entry, _) in MARGINALS.items()}
ORACLES = [oracle for _, oracle in MARGINALS.values()]
TIED = ENTRIES | {"correlation": {"parameters": ["peak", "cut"], "matrix": [[1, -0.7], [-0.7, 1]]}}


def test_moments_and_quantiles_match_scipy():
    priors = Priors(ENTRIES)
    assert_allclose(priors.mean, [oracle.mean() for oracle in ORACLES])
    assert_allclose(priors.std, [oracle.std() for oracle in ORACLES])
    u = np.random.default_rng(0).random((10_000, len(ORACLES)))
    expected = np.transpose([o.ppf(column) for o, column in zip(ORACLES, u.T, strict=True)])
    assert_allclose(priors.from_unit(u), expected, atol=1e-10)
    assert_allclose(priors.from_normal(stats.norm.ppf(u)), expected, atol=1e-10)


@pytest.mark.parametrize("entries", [ENTRIES, TIED])
def test_the_cubes_corners_are_finite(entries):
    assert np.isfinite(Priors(entries).from_unit(np.array([[0.0] * 7, [1.0] * 7]))).all()


@pytest.mark.parametrize("method", ["random", "lhs", "sobol"])
def test_correlated_samples_keep_their_marginals(method):
    size = 20_000
    sample = Priors(TIED).sample(size, method, seed=3)
    for name, (_, oracle) in MARGINALS.items():
        assert stats.kstest(sample[name], oracle.cdf).pvalue > 1e-3
    expected = pd.DataFrame(np.eye(7), list(ENTRIES), list(ENTRIES))
    expected.loc["peak", "cut"] = expected.loc["cut", "peak"] = 6 / np.pi * np.arcsin(-0.35)
    assert_allclose(sample.corr("spearman"), expected, atol=4 / np.sqrt(size))


@pytest.mark.parametrize(
    ("entries", "method"), [(ENTRIES, "lhs"), (TIED, "lhs"), (ENTRIES, "sobol")]
)
def test_even_designs_put_one_point_in_each_stratum(entries, method):
    sample = Priors(entries).sample(64, method, seed=0)
    for name, (_, oracle) in MARGINALS.items():
        assert_array_equal(np.sort((64 * oracle.cdf(sample[name])).astype(int)), np.arange(64))


@pytest.mark.parametrize("method", ["random", "sobol"])
def test_a_larger_sample_extends_a_smaller_one(method):
    priors = Priors(ENTRIES)
    assert_array_equal(priors.sample(100, method, 5)[:30], priors.sample(30, method, 5))
    assert not priors.sample(30, method, 6).equals(priors.sample(30, method, 5))


def test_fixed_parameters_keep_their_place():
    priors = Priors({"a": 2, "b": ENTRIES["flat"], "correlation": 0.5})
    assert (priors.names, priors.correlated) == (["b"], False)
    assert priors.fixed == {"a": 2, "correlation": 0.5}
    assert list(priors.sample(3)) == ["a", "b", "correlation"]
    assert Priors({"a": 2}).sample(3, "sobol").a.tolist() == [2, 2, 2]


def test_a_bare_matrix_gives_normals_their_covariance():
    matrix = np.array([[1, 0.6], [0.6, 1]])
    priors = Priors({"a": ENTRIES["plain"], "k": 1, "b": ENTRIES["plain"], "correlation": matrix})
    factor = priors.from_normal(np.eye(2)) - priors.mean
    assert priors.correlated
    assert_allclose(factor.T @ factor, 4 * matrix)


def test_tensorflow_gradients_match_differences():
    import tensorflow as tf

    priors = Priors(TIED)
    g = np.random.default_rng(0).normal(size=(20, 7))
    g[0] = 9  # where the cdf rounds to 1
    tensor = tf.constant(g)
    with tf.GradientTape() as tape:
        tape.watch(tensor)
        values = priors.from_normal(
            tensor, tf.experimental.numpy, lambda z: tf.math.erfc(-z / 2**0.5) / 2, tf.math.ndtri
        )
    assert_allclose(values, priors.from_normal(g), atol=1e-12)
    differences = [
        (priors.from_normal(g + step) - priors.from_normal(g - step)).sum(axis=1) / 2e-6
        for step in 1e-6 * np.eye(7)
    ]
    assert_allclose(tape.gradient(values, tensor), np.transpose(differences), atol=1e-6)


def correlated(correlation):
    return dict.fromkeys("abc", ENTRIES["plain"]) | {"k": 1, "correlation": correlation}


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        (None, "No priors"),
        ({"a": None}, "'a' is blank"),
        ({"a": True}, "plain number"),
        ({"a": float("nan")}, "plain number"),
        ({"a": {"mean": 1, "std": 1}}, "no distribution"),
        ({"a": {"distribution": "levy"}}, "unknown distribution 'levy'"),
        ({"a": {"distribution": "normal", "mean": 1}}, "std is missing"),
        ({"a": ENTRIES["plain"] | {"std": 0}}, "std is 0.* write a plain number"),
        ({"a": ENTRIES["plain"] | {"std": "5%"}}, "std is '5%'"),
        ({"a": ENTRIES["plain"] | {"truncate": True}}, "truncate is True"),
        ({"a": ENTRIES["plain"] | {"sd": 1}}, "no 'sd'. It takes mean, std, truncate"),
        ({"a": ENTRIES["flat"] | {"low": 4}}, "must be below high"),
        ({"a": ENTRIES["peak"] | {"mode": 9}}, "between low and high"),
        ({"a": {"distribution": "lognormal", "mean": 1, "log_std": 1}}, "either mean and std"),
        (correlated([[1, 0], [0, 1]]), "3 rows of 3 numbers, in the order a, b, c"),
        (correlated(4 * np.eye(3)), "not covariances"),
        (correlated([[1, 0.5, 0], [0, 1, 0], [0, 0, 1]]), "'a' with 'b' .* both sides"),
        (correlated(np.ones((3, 3))), "below 1"),
        (correlated(1.9 * np.eye(3) - 0.9), "not positive definite"),
        (correlated({"parameters": ["a", "k"], "matrix": np.eye(2)}), "lists 'k'"),
        (correlated({"parameters": ["a", "a"], "matrix": np.eye(2)}), "'a' twice"),
        (correlated({"parameters": [], "matrix": []}), "Write correlation as"),
        (correlated({"a": 0.5}), "Write correlation as"),
    ],
)
def test_mistakes_are_named(entries, message):
    with pytest.raises(InputError, match=message):
        Priors(entries)


@pytest.mark.parametrize(("size", "method"), [(0, "lhs"), (10**12, "random"), (5, "grid")])
def test_impossible_designs_are_refused(size, method):
    with pytest.raises(InputError, match="Choose"):
        Priors(ENTRIES).sample(size, method)
