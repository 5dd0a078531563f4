"""Planted causes against what only comes along with them."""

import numpy as np
import pandas as pd
import pytest

from reactorml.rules.attribution.cycles import own_period
from reactorml.rules.estimator import RuleMiner
from reactorml.simulators.plants import KINDS, simulate_plant


def mined(table, event="Event:0->1", **settings):
    rules = RuleMiner(permutations=39, **settings).fit(table).rules_
    return rules[rules["event"] == event].set_index("antecedent")


def of_plant(kind, seed=0):
    plant = simulate_plant(kind, seed)
    return mined(plant.table, **plant.settings)


def journal(length=100, **starts):
    """A change-only log in which each tag is 1 for `length` seconds from each of its times."""
    rows = [(0, tag, 0) for tag in starts]
    for tag, times in starts.items():
        rows += [(time + later, tag, on) for time in times for later, on in ((0, 1), (length, 0))]
    return pd.DataFrame(sorted(rows), columns=["time", "tag", "value"])


def moments(count, seed=0):
    return np.cumsum(np.random.default_rng(seed).integers(900, 3000, count))


@pytest.mark.parametrize("kind", KINDS)
def test_the_causes_are_the_findings(kind):
    rules = of_plant(kind)
    assert sorted(rules.index[rules["significant"]]) == simulate_plant(kind, 0).causes
    assert rules["significant"].iloc[0]


def test_a_rare_trip_is_found_by_default_and_hidden_by_a_confidence():
    opened = moments(60)
    log = journal(Bypass=opened, Event=opened[::4] + 20)
    rule = mined(log, alarms=["Event"]).loc["Bypass:0->1"]
    assert rule[["significant", "support", "occurrences", "window"]].tolist() == [True, 15, 60, 20]
    assert rule["confidence_low"] < 0.25 < rule["confidence_high"]
    # Each trip is foretold from 21 of the log's seconds.
    assert rule["base_rate"] == pytest.approx(15 * 21 / opened[-1], rel=0.03)
    for settings in ({"min_confidence": 0.6}, {"method": "paper"}):
        assert mined(log, alarms=["Event"], **settings).empty


def test_a_bystander_that_times_the_event_better_is_still_explained():
    times = moments(46)
    pump = times[:40]
    log = journal(Pump=pump, Lamp=times + 30, Event=pump + 40)
    rules = mined(log, alarms=["Event"])
    assert rules.index[rules["significant"]].tolist() == ["Pump:0->1"]
    assert rules.loc["Lamp:0->1", "explained_by"] == "Pump:0->1"
    assert rules.loc["Lamp:0->1", "lift"] > rules.loc["Pump:0->1", "lift"]
    assert pd.isna(rules.loc["Pump:0->1", "alike"])


def test_two_controls_that_never_part_are_said_to_be_alike():
    pump = moments(30)
    rules = mined(journal(Pump=pump, Valve=pump - 2, Event=pump + 15), alarms=["Event"])
    assert rules["significant"].sum() == 1
    assert {rules.index[0], rules["alike"].iloc[0]} == {"Pump:0->1", "Valve:0->1"}


def test_an_interlock_that_the_trip_works_is_not_its_cause():
    opened = moments(60)
    trips = opened[::3] + 20
    rules = mined(journal(Bypass=opened, Stop=trips + 1, Event=trips, Drop=trips), alarms=["Event"])
    assert rules.index[rules["significant"]].tolist() == ["Bypass:0->1"]


@pytest.mark.parametrize(("rest", "raised"), [("gut", "störung"), ("1", "0")])
def test_an_alarms_end_is_no_finding_whatever_its_words(rest, raised):
    pump = moments(30)
    log = journal(30, Pump=pump, Event=pump + 15).astype({"value": str})
    log.loc[log["tag"] == "Event", "value"] = log["value"].map({"0": rest, "1": raised})
    rules = RuleMiner(alarms=["Event"], permutations=39).fit(log).rules_
    assert rules[["antecedent", "event"]].iloc[0].tolist() == [
        "Pump:0->1",
        f"Event:{rest}->{raised}",
    ]
    assert "Pump:0->1" not in rules["antecedent"].tolist()[1:]


def test_a_thermostats_fan_is_a_reaction_though_it_foretells_better():
    rules = of_plant("feedback")
    fan = rules.loc["Fan:0->1"]
    assert fan["confidence"] > rules.loc["Heater:0->1", "confidence"]
    assert fan["automatic"].startswith("Temperature rising to")
    assert fan["explained_by"] == fan["automatic"]
    assert pd.isna(rules.loc["Heater:0->1", "automatic"])


def test_a_level_controller_is_marked_and_timers_follow_the_day():
    rules = of_plant("daily cycle")
    level = float(rules.loc["Pump_1:1->0", "automatic"].removeprefix("Tank_1 rising to "))
    assert level == pytest.approx(3.5, abs=0.1)
    assert "the time of day" in set(rules.filter(like="Timer", axis=0)["explained_by"])


@pytest.mark.parametrize("scatter", [0, 3600])
def test_a_timer_is_a_finding_only_if_the_event_keeps_its_time(scatter):
    days = 86400 * np.arange(1, 41) + 7 * 3600
    late = np.random.default_rng(0).normal(0, scatter, 40).round() + (3 * scatter or 30)
    log = journal(600, Timer=days, Event=days + late)
    rule = mined(log, alarms=["Event"], max_gap=8 * scatter or 100).loc["Timer:0->1"]
    assert rule["significant"] == (not scatter)
    assert rule["explained_by" if scatter else "alike"] == "the time of day"


@pytest.mark.parametrize("seed", range(2))
def test_things_that_only_share_the_working_day_make_no_finding(seed):
    times = pd.date_range("2024-01-01", periods=24 * 120, freq="h")
    rate = np.where((times.hour > 7) & (times.hour < 16), 0.15, 0.005)
    pulses = np.random.default_rng(seed).random((5, len(times))) < rate
    log = pd.DataFrame(dict(zip([*"abcd", "Event"], pulses, strict=True))).assign(Time=times)
    rules = mined(log, alarms=["Event"])
    assert not rules["significant"].any()
    assert "the time of day" in set(rules["explained_by"])


@pytest.mark.parametrize("kind", ["feedback", "daily cycle"])
def test_an_alarm_on_a_logged_signal_is_traced_to_its_cause_too(kind):
    plant = simulate_plant(kind, 1)
    (state,) = plant.settings["states"]
    past = np.less if state.get("direction") == "low" else np.greater
    table = plant.table.assign(Event=past(plant.table[state["signal"]], state["limit"]))
    rules = mined(table, alarms=["Event"], max_gap=plant.settings.get("max_gap"))
    assert rules.index[rules["significant"]].tolist() == plant.causes


def test_a_period_is_found_where_there_is_one():
    random = np.random.default_rng(0)
    assert own_period(290 * np.arange(30) + random.normal(0, 15, 30)) == pytest.approx(
        290, rel=0.01
    )
    assert not any(own_period(random.exponential(290, 30).cumsum()) for _ in range(20))


def test_a_set_points_rule_has_the_size_from_which_the_event_follows():
    random = np.random.default_rng(0)
    rows, moves = np.arange(4000), np.cumsum(random.integers(25, 50, 100))
    levels = random.uniform(20, 100, 101).round(1)
    sizes = np.diff(levels)
    since = rows[:, None] - moves[sizes > 20]
    table = {
        "time": 10 * rows,
        "Demand (MW)": levels[np.searchsorted(moves, rows, "right")],
        "Event": ((since >= 2) & (since < 9)).any(axis=1),
    }
    table = pd.DataFrame(table)
    for named in ({}, {"controls": ["Demand (MW)"]}):
        miner = RuleMiner(alarms=["Event"], permutations=39, **named).fit(table)
        rule = miner.rules_.iloc[0]
        assert (rule["antecedent"], rule["event"]) == ("Demand (MW):up", "Event:0->1")
        assert rule["support"] == rule["occurrences"] == (sizes > 20).sum()
        assert rule["min_move"] == pytest.approx(sizes[sizes > 20].min())
    in_kilowatts = table.assign(**{"Demand (kW)": 1000 * table.pop("Demand (MW)")})
    fired = miner.predict(in_kilowatts).query("rule == 1")
    assert fired["time"].tolist() == [str(10 * row) for row in moves[sizes > 20]]
