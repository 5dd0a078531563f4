"""The paper's four cases, recovered from the signals of short synthetic start-ups."""

import pandas as pd
import pytest

from reactorml.rules.attribution.ranking import mine
from reactorml.rules.events.extraction import fit_events
from reactorml.rules.events.settings import EventSettings
from reactorml.rules.log.building import LogSettings, build_log
from reactorml.rules.mining.rule import MiningSettings
from reactorml.simulators.startup.logs import (
    PAPER_ROWS,
    STARTUP_STATES,
    StartupSettings,
    simulate_startups,
)

ROWS = 100_000
CLOSING = "source_range_shutdown:1->0"


@pytest.fixture(scope="module")
def rules():
    settings = StartupSettings(rows=ROWS, signals=40)
    table = pd.concat(simulate_startups(settings), ignore_index=True)
    log = build_log({"startups": table}, LogSettings(time="time", batch="batch"))
    # The peaks last as long as in full-length start-ups, so they fill more of the time.
    states = [s | {"percent": s["percent"] * PAPER_ROWS / ROWS} for s in STARTUP_STATES]
    timeline = fit_events(log, EventSettings(states=states)).timeline(log)
    return [rule for rule in mine(timeline, MiningSettings(), 0, 1) if rule.significant]


def ending_in(rules, action, event):
    return [rule for rule in rules if action in rule.antecedent[-1] and rule.event == event]


def test_closing_the_signal_brings_a_peak_and_more_surely_after_withdrawals(rules):
    found = ending_in(rules, CLOSING, "SR2_peak:0->1")
    (alone,) = [rule for rule in found if len(rule.antecedent) == 1]
    longer = [rule for rule in found if str(rule.antecedent).count("rod_3_withdraw") >= 2]
    assert alone.median_lag <= 10
    assert max(rule.confidence for rule in longer) > alone.confidence + 0.1


@pytest.mark.parametrize("group", [2, 3])
def test_leaving_the_lower_limit_after_another_group_brings_a_jump(rules, group):
    found = ending_in(rules, f"rod_{group}_lower_limit:1->0", "SR2_jump:0->1")
    assert any(f"rod_{group - 1}_withdraw" in str(rule.antecedent) for rule in found)


def test_detector_1_has_fewer_and_weaker_rules(rules):
    # Any withdrawal raises both rates a little, which is none of the planted cases.
    planted = [rule for rule in rules if "withdraw" not in rule.antecedent[-1][0]]
    first, second = ([r.score for r in planted if r.event.startswith(d)] for d in ("SR1", "SR2"))
    assert len(first) < len(second)
    assert max(first, default=0) < max(second)


def test_no_rule_concerns_pressure_temperature_flow_or_an_irrelevant_switch(rules):
    assert {rule.event[:2] for rule in rules} == {"SR"}
    actions = {action for rule in rules for itemset in rule.antecedent for action in itemset}
    assert all(action.startswith(("rod_", "source_range_")) for action in actions)
