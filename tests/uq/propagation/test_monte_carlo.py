import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reactorml.errors import InputError
from reactorml.priors import Priors
from reactorml.uq.propagation.exceedance import share_interval
from reactorml.uq.propagation.monte_carlo import CHUNK, PropagationSettings, propagate
from reactorml.uq.propagation.sources import InputSources, WeightedSamples
from reactorml.uq.propagation.tally import Tally

NORMAL = {"distribution": "normal", "mean": 0, "std": 1}
UNIT = {"distribution": "uniform", "low": 0, "high": 1}
CORRELATED = {"a": NORMAL, "b": NORMAL, "c": 0, "correlation": [[1, 0.5], [0.5, 1]]}


class Formula:
    def __init__(self, function=lambda a, b, c: a + b + c, error=0.0, domain=np.inf):
        self.inputs, self.outputs, self.defaults = ["a", "b", "c"], ["y"], {}
        self.function, self.error, self.domain = function, error, domain

    def means(self, x):
        return self.function(*x.T)[:, None]

    def stds(self, x, means):
        return np.full_like(means, self.error)

    def in_domain(self, x, means):
        return x[:, 0] < self.domain


def run(model, priors, posterior=None, **settings):
    sources = InputSources(model, Priors(priors), posterior)
    return propagate(sources, PropagationSettings(**{"sobol": False, **settings}), 0)


def opposed(effective=1e9):
    """b = -a, with a = 1 three times as likely as a = 5."""
    values = pd.DataFrame({"a": [1.0, 5.0], "B": [-1.0, -5.0]})
    return WeightedSamples(values, np.array([0.75, 0.25]), effective)


@pytest.mark.parametrize("batches", [1, 10])
def test_a_tally_agrees_with_the_whole_sample(batches):
    values = 1e9 + np.random.default_rng(0).lognormal(size=50_000)
    values[::3] = 1e9 + 1
    tally, shares = Tally(), np.array([0.01, 0.3, 0.5, 0.9, 0.99])
    for batch in np.split(values, batches):
        tally.add(batch)
    np.testing.assert_allclose(
        [tally.mean - 1e9, tally.std], [np.mean(values - 1e9), values.std()], 1e-5
    )
    found = tally.quantiles(shares)
    assert (np.quantile(values, shares - batches / 50_000) <= found).all()
    assert (found <= np.quantile(values, shares + batches / 50_000)).all()
    assert found[2] == 1e9 + 1


@pytest.mark.parametrize("hits", [0, 7, 200])
def test_the_interval_is_clopper_and_pearsons(hits):
    expected = stats.binomtest(hits, 200).proportion_ci()
    np.testing.assert_allclose(share_interval(np.array(hits / 200), 200), expected, atol=1e-9)


def test_a_sum_of_correlated_normals_matches_its_closed_form():
    n, limits = 300_000, {"Y": {"lower": -3, "upper": 4}}
    result = run(Formula(error=1), CORRELATED, samples=n, limits=limits)
    for (_, row), std in zip(result.summary.iterrows(), [2, 3**0.5], strict=True):
        assert row["std"] == pytest.approx(std, rel=4 / (2 * n) ** 0.5)
        share = stats.norm.cdf(row["q97.5"], scale=std)
        assert share == pytest.approx(0.975, abs=4 * (0.025 / n) ** 0.5)
    for column, std in (("probability", 2), ("probability_without_error", 3**0.5)):
        tails = stats.norm.sf([3, 4], scale=std)
        expected = np.r_[tails, tails.sum()]
        assert (abs(result.exceedance[column] - expected) < 4 * np.sqrt(expected / n)).all()
    assert result.exceedance["side"].tolist() == ["lower", "upper", "any"]


def test_no_exceedance_is_a_bound_and_doubtful_samples_raise_it():
    model = Formula(lambda a, b, c: np.where(a < 0.1, np.nan, a), domain=0.8)
    result = run(model, {"a": UNIT, "b": 0, "c": 0}, limits={"y": 2}, rare_events=False)
    row = result.exceedance.iloc[0]
    assert np.isnan(row["probability"])
    assert row["upper"] == pytest.approx(1 - 0.025 ** (1 / (100_000 - result.failed)))
    doubtful = result.failed + result.outside_domain
    assert doubtful == pytest.approx(30_000, abs=600)
    assert row["upper_bound"] == pytest.approx(
        stats.binomtest(doubtful, 100_000).proportion_ci()[1]
    )
    assert result.summary["mean"][0] == pytest.approx(0.55, abs=0.004)


def test_sobol_indices_match_ishigamis():
    model = Formula(lambda a, b, c: np.sin(a) + 7 * np.sin(b) ** 2 + 0.1 * c**4 * np.sin(a))
    angle = {"distribution": "uniform", "low": -np.pi, "high": np.pi}
    result = run(model, dict.fromkeys("cab", angle), sobol=True)
    table = result.sobol.set_index("input").sort_index()
    v1, v2, v13 = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.08 * np.pi**8 / 225
    for kind, parts in (("first", [v1, v2, 0]), ("total", [v1 + v13, v2, v13])):
        exact = np.array(parts) / (v1 + v2 + v13)
        np.testing.assert_allclose(table[kind], exact, atol=0.01)
        lower, upper = table[f"{kind}_lower"], table[f"{kind}_upper"]
        assert ((lower < exact) & (exact < upper) & (upper - lower < 0.08)).all()


def test_a_lone_input_explains_everything():
    result = run(Formula(), {"a": UNIT, "b": 1, "c": 2}, sobol=True, sobol_samples=1024)
    np.testing.assert_allclose(result.sobol[["first", "total"]], [[1, 1]], atol=0.01)


@pytest.mark.parametrize(
    ("model", "priors", "posterior", "reason"),
    [
        (Formula(), CORRELATED, None, "correlate 'a' with 'b'"),
        (Formula(), {"c": UNIT}, opposed(), "posterior's parameters depend"),
        (Formula(), dict.fromkeys("abc", 1), None, "no input is uncertain"),
        (
            Formula(lambda a, b, c: np.where(a < 0.1, np.nan, a)),
            dict.fromkeys("abc", UNIT),
            None,
            "failed",
        ),
    ],
)
def test_undefined_indices_are_explained_or_refused(model, priors, posterior, reason):
    result = run(model, priors, posterior, sobol=None, samples=100)
    assert result.sobol is None
    assert reason in result.sobol_refusal
    with pytest.raises(InputError, match=reason):
        run(model, priors, posterior, sobol=True)


def test_a_posterior_is_drawn_jointly_by_weight_and_known_inputs_win():
    joint = run(Formula(), {"a": UNIT, "c": 3}, opposed())
    assert joint.with_error["y"].low == joint.with_error["y"].high == 3
    assert joint.inputs["a"].mean() == pytest.approx(2, abs=0.025)
    pinned = run(Formula(), {"b": 10, "c": 0}, opposed())
    assert pinned.summary["mean"][0] == pytest.approx(12, abs=0.025)


def test_redrawing_a_small_posterior_does_not_tighten_the_bound():
    result = run(Formula(), {"c": 0}, opposed(effective=100), limits={"y": 1})
    assert result.exceedance["upper"][0] == pytest.approx(1 - 0.025 ** (1 / 100), rel=0.002)


@pytest.mark.parametrize(
    ("priors", "posterior", "limits", "message"),
    [
        ({"a": UNIT, "b": 1, "cc": 1}, None, {}, "'cc' is not an input.*Did you mean 'c'"),
        ({"a": UNIT, "b": 1}, None, {}, "needs a value for c"),
        (CORRELATED, None, {"z": 1}, "no output 'z'"),
        (CORRELATED, None, {"y": 1, "Y": 2}, "named twice"),
        ({"a": UNIT, "c": UNIT, "correlation": [[1, 0.5], [0.5, 1]]}, opposed(), {}, "both"),
    ],
)
def test_mistakes_are_named(priors, posterior, limits, message):
    with pytest.raises(InputError, match=message):
        run(Formula(), priors, posterior, limits=limits)


def test_memory_does_not_grow_with_the_samples():
    def peak(chunks):
        tracemalloc.start()
        run(Formula(), {"a": UNIT, "b": 0, "c": 0}, samples=chunks * CHUNK, limits={"y": 0.5})
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(15) < 1.1 * peak(3)
