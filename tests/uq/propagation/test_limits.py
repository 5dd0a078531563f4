"""Probabilities of passing a limit, tolerance limits, and rankings that are beyond noise."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import norm

from reactorml.api.uq import propagate
from reactorml.errors import InputError
from reactorml.priors import Priors
from reactorml.uq.propagation.tolerance import wilks_order
from reactorml.uq.samplers.subset import subset_simulation
from tests.uq.formulas import NORMAL, stand_in

PRIORS = {"a": NORMAL, "b": NORMAL}


def chance_of(model, limits, **settings):
    result = propagate(
        model, PRIORS, limits=limits, **{"sobol": False, "samples": 20_000} | settings
    )
    return result.exceedance


def with_runs(count, truth, error):
    """A surrogate y = a, which remembers runs of `truth`."""
    x = Priors(PRIORS).sample(count).to_numpy()
    runs = SimpleNamespace(x=x, y=truth(*x.T)[:, None], held_out=x[:, :1], count=count, failed=0)
    return stand_in(lambda a, b: a, "ab", error=error, runs=runs)


def test_subset_intervals_hold_one_in_a_million_and_are_no_wider_than_needed():
    rng, limit = np.random.default_rng(0), norm.isf(1e-6)
    events = [
        subset_simulation(lambda g: g.sum(axis=1) / 2 - limit, 4, 3000, rng) for _ in range(40)
    ]
    assert sum(event.lower < 1e-6 < event.upper for event in events) >= 34
    errors = np.log([event.probability / 1e-6 for event in events])
    stated = np.mean([np.log(event.upper / event.probability) for event in events])
    assert stated == pytest.approx(1.96 * np.sqrt(np.mean(errors**2)), rel=0.35)


def test_rare_limits_on_both_sides_and_an_impossible_one():
    limits = {"y": {"lower": -4.5, "upper": 4.75}, "z": 1.1}
    table = chance_of(lambda a, b: {"y": a, "z": np.sin(b)}, limits, samples=40_000)
    exact = np.r_[norm.sf([4.5, 4.75]), 0, norm.sf([4.5, 4.75]).sum()]
    assert ((table["lower"] <= exact) & (exact < table["upper"])).all()
    np.testing.assert_allclose(table["probability"], np.where(exact, exact, np.nan), rtol=0.05)
    assert table["upper_bound"].max() < 1e-5


@pytest.mark.parametrize("limit", [0.0, 2.5, 4.5])
def test_the_interval_holds_a_shared_error_and_a_rough_one(limit):
    row = chance_of(stand_in(lambda a, b: a, "ab", error=0.2), {"y": limit}).iloc[0]
    truths = norm.sf([limit - 0.38, limit + 0.38, limit / np.hypot(1, 0.2)])
    assert (row["lower"] < truths).all() and (truths < row["upper"]).all()
    assert norm.sf(limit + 0.6) < row["lower"] and row["upper"] < norm.sf(limit - 0.6)


def test_pure_noise_beyond_two_deviations_is_not_impossible():
    row = chance_of(stand_in(lambda a, b: 0 * a, "ab", error=1.0), {"y": 2.5}).iloc[0]
    assert row["lower"] == 0
    assert row["upper"] > norm.sf(2.5)


def test_runs_near_the_limit_narrow_the_interval_and_keep_their_bias():
    widths = []
    for truth, exact in ((lambda a, b: a + 0.2 * b, 0.5), (lambda a, b: a + 0.2, norm.sf(-0.2))):
        row = chance_of(with_runs(1000, truth, 0.2), {"y": 0}).iloc[0]
        assert row["lower"] < exact < row["upper"]
        widths.append(row["upper"] - row["lower"])
    assert widths[0] < 0.07 < widths[1]


def test_wilks_orders_are_the_published_ones():
    counts = [58, 59, 92, 93, 123, 124, 153, 181]
    assert [wilks_order(count) for count in counts] == [0, 1, 1, 2, 2, 3, 4, 5]


def test_tolerance_limits_come_only_from_a_random_sample_of_the_priors():
    def limits(runs, model=lambda a, b: a, priors=PRIORS):
        return propagate(model, priors, runs=runs, samples=100, sobol=False).tolerance

    runs = Priors(PRIORS).sample(93).assign(y=np.arange(93.0))
    assert limits(runs)[["order", "lower", "upper"]].to_numpy().tolist() == [[2, 1, 91]]
    assert limits(runs.assign(y=runs["y"].replace(5, -9999)))["upper"][0] == 92
    for wrong, reason in (
        (Priors(PRIORS).sample(93, "lhs"), "an even design"),
        (runs.assign(a=runs["a"] + 1), "a do not follow its prior"),
        (runs.assign(b=runs["a"]), "not correlated as"),
        (runs[:58], "need 59 runs"),
    ):
        with pytest.raises(InputError, match=reason):
            limits(wrong.assign(y=1.0))

    model = with_runs(59, lambda a, b: a + b, 0.2)
    assert limits(None, model)["upper"][0] == model.runs.y.max()
    assert limits(None, model, {"a": NORMAL, "b": 0}) is None


def test_no_input_is_ranked_by_noise():
    model = stand_in(lambda a, b: [a + 0.03 * b, 0.03 * b], "ab", "yz", error=0.2)
    result = propagate(model, PRIORS, samples=100, sobol_samples=256)
    found = result.sobol[["output", "input", "significant"]].to_numpy().tolist()
    assert found == [["y", "a", True], ["y", "b", False]]
    assert "predicts z no better than a constant" in repr(result)

    lucky = with_runs(40, lambda a, b: b, 0.2)
    assert propagate(lucky, PRIORS, samples=100, sobol_samples=64).sobol.empty


def test_a_rare_switch_is_found_though_no_slope_leads_to_it():
    found = chance_of(lambda a, b: a + 50 * (b < -4.5), {"y": 4.2})
    exact = norm.sf(4.2) + norm.sf(4.5)
    assert found["probability"][0] == pytest.approx(exact, rel=0.08)
