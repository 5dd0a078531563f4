import numpy as np
import pytest
from reactorml.tracking.promotion import gain_and_margin, judge
from scipy import stats

from reactorml.stored import ModelCard

SCORES = {"crps": 1.0, "baseline_crps": 2.0, "coverage": 0.95}


def card(scores=(1.0,) * 12, **changes):
    fields = {
        "kind": "flux",
        "origin": "measured",
        "inputs": ["assembly", "bank"],
        "outputs": ["shape"],
        "settings": {"method": "default"},
        "seed": 0,
        "data": {},
        "data_units": ["1", "2"],
        "metrics": SCORES,
        "case_scores": {f"case {index}": score for index, score in enumerate(scores)},
    }
    return ModelCard(**fields | changes)


@pytest.mark.parametrize(
    ("metrics", "reason"),
    [
        (SCORES | {"crps": 2.0}, "trivial baseline"),
        (SCORES | {"coverage": 0.84}, "cover 84.0%"),
        (SCORES | {"crps": float("nan")}, "lacks"),
        ({}, "lacks"),
    ],
)
def test_an_unsafe_model_is_never_champion(metrics, reason):
    verdict = judge(card(metrics=metrics), None)
    assert not verdict.promote
    assert reason in verdict.reason


def test_the_first_safe_model_is_champion():
    assert judge(card(metrics=SCORES | {"coverage": 0.85}), None).promote


@pytest.mark.parametrize(
    "change", [{"inputs": ["assembly"]}, {"outputs": ["z"]}, {"origin": "synthetic"}, {"kind": "x"}]
)
def test_a_better_model_must_keep_the_interface(change):
    assert judge(card([0.5] * 12, inputs=["bank", "assembly"]), card()).promote
    assert not judge(card([0.5] * 12, **change), card()).promote


@pytest.mark.parametrize(
    ("units", "settings", "promote"),
    [
        (["1", "2", "3"], {"method": "default"}, True),
        (["1", "2", "3"], {"method": "paper"}, False),
        (["2", "3", "4"], {"method": "default"}, False),
        (["1", "2"], {"method": "default"}, False),
    ],
)
def test_more_data_with_the_same_settings_needs_no_win(units, settings, promote):
    assert judge(card([1.1] * 12, data_units=units, settings=settings), card()).promote is promote


def test_only_shared_cases_count():
    assert not judge(card([1.1] * 12 + [0.0] * 50), card()).promote
    assert "shares no" in judge(card(case_scores={"other": 0.1}), card()).reason


def test_rounding_is_no_gain():
    assert not judge(card([1 - 1e-13] * 12), card()).promote


def test_many_cases_from_one_lucky_cycle_do_not_win():
    scores = [0.5] * 40 + [1.02] * 80
    cycles = {f"case {index}": str(index // 40) for index in range(120)}
    assert judge(card(scores), card([1.0] * 120)).promote
    assert not judge(card(scores, case_groups=cycles), card([1.0] * 120)).promote
    one_cycle = dict.fromkeys(cycles, "0")
    assert not judge(card(scores, case_groups=one_cycle), card([1.0] * 120)).promote


@pytest.mark.parametrize("count", [3, 6, 40])
def test_margin_matches_a_t_test_on_equal_groups(count):
    gains = np.random.default_rng(count).normal(size=(count, 5))
    means = gains.mean(axis=1)
    gain, margin = gain_and_margin(gains.ravel(), np.repeat(np.arange(count), 5))
    assert gain == pytest.approx(means.mean())
    # The standard deviation of 1,000 resamples has a standard error of 2.2%.
    assert margin == pytest.approx(stats.t.ppf(0.95, count - 1) * stats.sem(means), rel=0.09)


def rule_card(counts, significant=1, **changes):
    """`counts`: by held-out batch, the warnings, those borne out, the events, those foretold."""
    fields = {"kind": "rules", "metrics": {"significant_rules": significant}, "case_counts": counts}
    return card(scores=(), **fields | changes)


@pytest.mark.parametrize(
    ("challenger", "promote", "reason"),
    [
        (rule_card({"b": [4, 4, 4, 4]}, significant=0), False, "no significant rule"),
        (rule_card({"b": [4, 3, 4, 3], "c": [9, 0, 9, 0]}, inputs=["pump"]), True, "0.750"),
        (rule_card({"b": [4, 2, 4, 2], "c": [9, 9, 9, 9]}), False, "no better"),
        (rule_card({"c": [4, 4, 4, 4]}), False, "no held-out batch"),
        (rule_card({"c": [4, 0, 4, 0]}, data_units=["1", "2", "3"]), True, "more data"),
        (rule_card({"b": [4, 4, 4, 4]}, settings={"states": [{}]}), False, "state definitions"),
    ],
)
def test_rule_sets_compare_by_f1_on_shared_batches(challenger, promote, reason):
    verdict = judge(challenger, rule_card({"a": [9, 9, 9, 9], "b": [4, 2, 4, 2]}))
    assert verdict.promote == promote
    assert reason in verdict.reason
