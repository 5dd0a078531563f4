"""The gate on made-up cards. `test_growing_data.py` tries it on trained models."""

import numpy as np
import pytest
from scipy import stats

from reactorml.stored import ModelCard
from reactorml.tracking.gate.comparison import Comparison
from reactorml.tracking.gate.verdict import judge

SCORES = {"crps": 1.0, "baseline_crps": 2.0, "coverage": 0.95, "width": 7.0, "r2": 0.7}


def losses(scores, weight=1):
    return {f"case {index}": (score * weight, weight) for index, score in enumerate(scores)}


def card(scores=(1.0,) * 12, **changes):
    fields = {
        "kind": "flux",
        "origin": "measured",
        "inputs": ["assembly", "bank"],
        "outputs": ["shape"],
        "units": {"z": "cm"},
        "settings": {"method": "default"},
        "seed": 0,
        "data": [],
        "data_units": list(losses(scores)),
        "metrics": SCORES,
        "held_out": losses(scores),
        "fitted": losses([0.5] * len(scores)),
    }
    return ModelCard(**fields | changes)


@pytest.mark.parametrize(
    ("metrics", "reason"),
    [
        (SCORES | {"crps": 2.0}, "trivial baseline"),
        (SCORES | {"coverage": 0.84}, "cover 84.0%"),
        (SCORES | {"r2": -0.08}, "R2 is -0.08"),
        (SCORES | {"width": 21}, "21 wide"),
        (SCORES | {"crps": float("nan")}, "lacks"),
        ({}, "lacks"),
    ],
)
def test_an_unsafe_model_is_never_the_first_champion(metrics, reason):
    verdict = judge(card(metrics=metrics), None)
    assert not verdict.promote
    assert reason in verdict.reason


@pytest.mark.parametrize(
    ("crps", "mean_shape", "promoted"), [(2.1, 9.0, True), (2.3, 9.0, False), (2.1, 2.0, False)]
)
def test_flux_may_tie_with_the_last_trace_but_not_with_the_mean_shape(crps, mean_shape, promoted):
    verdict = judge(card(metrics=SCORES | {"crps": crps, "mean_shape_crps": mean_shape}), None)
    assert verdict.promote == promoted
    assert ("ties with" if promoted else "does not beat") in verdict.reason


@pytest.mark.parametrize("runs", [5, 6, 12, 14, 19, 40])
def test_few_held_out_runs_may_miss_as_often_as_honest_intervals_would(runs):
    for misses in range(runs // 2 + 1):
        metrics = SCORES | {"coverage": 1 - misses / runs}
        plausible = stats.binomtest(misses, runs, 0.05, "greater").pvalue >= 0.05
        verdict = judge(card([1.0] * runs, kind="surrogate", metrics=metrics), None)
        assert verdict.promote == (plausible or metrics["coverage"] >= 0.85)


def test_inputs_may_change_their_letter_case_but_not_their_unit():
    champion = card(units={"bank": "cm"})
    for unit, promote in [("cm", True), ("mm", False)]:
        challenger = card([0.5] * 12, inputs=["assembly", "Bank"], units={"Bank": unit})
        assert judge(challenger, champion).promote == promote


def test_the_first_safe_model_is_champion():
    assert judge(card(metrics=SCORES | {"coverage": 0.85}), None).promote


@pytest.mark.parametrize(
    "change",
    [
        {"inputs": ["assembly"]},
        {"inputs": ["assembly", "bank", "Bank"]},
        {"outputs": ["z"]},
        {"outputs": ["Shape"]},
        {"origin": "synthetic"},
        {"kind": "x"},
        {"units": {"z": "mm"}},
    ],
)
def test_a_better_model_must_keep_the_interface(change):
    assert judge(card([0.5] * 12, inputs=["bank", "assembly"]), card()).promote
    assert not judge(card([0.5] * 12, **change), card()).promote


@pytest.mark.parametrize(
    ("challenger", "promote", "reason"),
    [
        (card([1.0] * 15), True, "more data"),
        (card([1.1] * 15, settings={"method": "paper"}), True, "more data"),
        (card([1.0] * 12), False, "no better"),
        (card([1 - 1e-13] * 12), False, "no better"),
        (card([1.0] * 11), False, "no better"),
        (card([2.0] * 15), False, "2 against the champion's 1 on 12 shared held-out"),
        (card([1.1] * 12 + [9.0] * 3), False, "yet to show"),
        (card([1.0] * 15, fitted=losses([2.0] * 15)), False, "on 12 earlier cases"),
        (card([0.1] * 5), False, "only 5 of the champion's 12"),
        (card([1.0] * 15, metrics=SCORES | {"r2": -0.1}), False, "R2"),
    ],
)
def test_a_tie_goes_to_more_data_and_nothing_else_does(challenger, promote, reason):
    verdict = judge(challenger, card())
    assert (verdict.promote, reason in verdict.reason) == (promote, True), verdict
    assert verdict.promote or verdict.advice


def test_one_lucky_cycle_does_not_win():
    lucky = card([0.5, 1.02, 1.02], held_out=losses([0.5, 1.02, 1.02], 40))
    verdict = judge(lucky, card([1.0] * 3, held_out=losses([1.0] * 3, 40)))
    assert not verdict.promote
    assert "chance" in verdict.reason
    assert not judge(card([0.1]), card([1.0])).promote


@pytest.mark.parametrize("count", [3, 6, 40])
def test_the_margin_is_a_paired_t_test_on_equal_weights(count):
    new, old = np.random.default_rng(count).uniform(1, 2, (2, count))
    comparison = Comparison.of(losses(new, 5), losses(old, 5), set(losses(new)))
    bound = stats.ttest_rel(new, old, alternative="less").confidence_interval(0.95).high
    assert comparison.margin(0.95) == pytest.approx(bound - (new - old).mean())


def test_the_margin_on_unequal_weights_matches_a_bootstrap():
    random = np.random.default_rng(0)
    weights = random.integers(1, 30, (2, 200))
    new, old = np.stack([random.binomial(weights, 0.3), weights], axis=-1)
    draws = random.integers(200, size=(4000, 200))
    new_errors, old_errors = (own[draws, 0].sum(1) / own[draws, 1].sum(1) for own in (new, old))
    # The standard deviation of 4,000 resamples has a standard error of 1.1%.
    expected = stats.t.ppf(0.95, 199) * np.std(new_errors - old_errors)
    assert Comparison(new, old).margin(0.95) == pytest.approx(expected, rel=0.05)


def rule_card(shares, significant=1, **changes):
    fields = {"kind": "rules", "metrics": {"significant_rules": significant}}
    scores = {"held_out": losses(shares, 20), "fitted": losses(shares, 20)}
    return card(shares, **fields | scores | changes)


@pytest.mark.parametrize(
    ("challenger", "promote", "reason"),
    [
        (rule_card([0.3] * 5, significant=0), False, "no significant rule"),
        (rule_card([0.1] * 4, inputs=["pump"]), True, "10% against the champion's 30%"),
        (rule_card([0.3] * 4), False, "no better"),
        (rule_card([0.3] * 5), True, "more data"),
        (rule_card([0.6] * 5), False, "worse"),
        (rule_card([0.1] * 4, settings={"states": [{}]}), False, "state definitions"),
    ],
)
def test_rule_sets_pass_the_same_gate(challenger, promote, reason):
    verdict = judge(challenger, rule_card([0.3] * 4))
    assert (verdict.promote, reason in verdict.reason) == (promote, True), verdict


def test_only_a_flux_model_may_be_first_by_a_slim_gain():
    slim = SCORES | {"crps": 1.95}
    assert judge(card(metrics=slim), None).promote
    assert not judge(card(metrics=slim, kind="surrogate"), None).promote


def test_a_flux_model_may_gain_levels_but_not_lose_them():
    plain, with_levels = card(), card((0.5,) * 12, outputs=["shape", "level"])
    assert judge(with_levels, plain).promote
    assert "outputs" in judge(card((0.1,) * 12), with_levels).reason


def test_a_rule_set_that_misses_the_events_of_a_new_signal_is_not_blamed_on_its_data():
    verdict = judge(rule_card([0.6] * 5, outputs=["shape", "flow"]), rule_card([0.3] * 4))
    assert "champion lacks: flow" in verdict.advice
    assert "faulty" not in verdict.advice
