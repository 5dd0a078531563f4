import numpy as np
import pytest

from reactorml.errors import InputError
from reactorml.rules.events.extraction import fit_events
from reactorml.rules.events.settings import EventSettings
from reactorml.rules.log.series import Log, Series, Switch

SLOW = np.arange(400) // 50 % 2


def make_log(positions=("0", "1"), bounds=((0, 399),), **switches):
    times = np.arange(400.0)
    return Log(
        batches=[str(number) for number in range(len(bounds))],
        bounds=np.array(bounds, float),
        step=1.0,
        change_only=False,
        analogs={"level": Series(times, np.sin(times))},
        switches={
            name: Switch(Series(times, np.asarray(values, float)), list(positions))
            for name, values in switches.items()
        },
    )


def occurrences(timeline):
    pairs = zip(timeline.action_times, timeline.action_codes, strict=True)
    return [(time, timeline.actions[code]) for time, code in pairs]


def test_actions_match_a_slow_loop_and_none_crosses_a_hole_or_a_batch():
    rng = np.random.default_rng(0)
    positions = ["off", "low", "high"]
    switches = {name: rng.integers(3, size=80).repeat(5).astype(float) for name in "ab"}
    for values in switches.values():
        values[199:201] = 0, 1
        values[rng.random(400) < 0.05] = np.nan
    log = make_log(positions, [(0, 199), (200, 399)], **switches)
    expected = [
        (i, f"{name}:{positions[int(x[i - 1])]}->{positions[int(x[i])]}")
        for i in range(1, 400)
        for name, x in switches.items()
        if i != 200 and abs(x[i] - x[i - 1]) > 0
    ]
    assert occurrences(fit_events(log, EventSettings()).timeline(log)) == expected


def test_the_filter_drops_and_merges_and_says_so():
    ticks = np.arange(400)
    log = make_log(a=SLOW, b=SLOW, c=1 - SLOW, idle=0 * SLOW, once=ticks > 9, loose=ticks % 2)
    fitted = fit_events(log, EventSettings())
    merged = "a:0->1 + b:0->1 + c:1->0"
    assert fitted.timeline(log).actions == [merged, "a:1->0 + b:1->0 + c:0->1"]
    assert fitted.describe_action(merged).endswith("b goes from 0 to 1 and c goes from 1 to 0")
    assert [note.rpartition(": ")[2] for note in fitted.notes] == [
        "idle.",
        "once.",
        "loose.",
        "a, b, c.",
    ]
    kept = fit_events(log, EventSettings(min_support=1, max_switching=1))
    assert kept.controls == ["a", "b", "c", "loose", "once"]


def test_merged_controls_that_part_in_new_data_are_reported(caplog):
    fitted = fit_events(make_log(a=SLOW, b=SLOW), EventSettings())
    fitted.timeline(make_log(a=SLOW, b=SLOW))
    assert not caplog.messages
    timeline = fitted.timeline(make_log(a=SLOW, b=SLOW * (np.arange(400) < 120)))
    assert timeline.action_times.tolist() == [50, 100]
    assert "without the others, first at 150 (3 in all)" in caplog.text


def test_controls_missing_from_new_data_are_reported(caplog):
    fitted = fit_events(make_log(a=SLOW, b=np.roll(SLOW, 7)), EventSettings())
    fitted.timeline(make_log(a=SLOW))
    assert caplog.messages == ["Not in the log, so never seen to switch: b."]
    with pytest.raises(InputError, match="none of the controls"):
        fitted.timeline(make_log(c=SLOW))


def test_alarms_are_targets_both_ways_and_never_actions():
    log = make_log(a=SLOW, High_Level=np.arange(400) // 100 % 2)
    timeline = fit_events(log, EventSettings(alarms=["high level"], max_gap=30)).timeline(log)
    assert timeline.actions == ["a:0->1", "a:1->0"]
    raised, cleared = timeline.targets[-2:]
    assert (raised.name, raised.times.tolist(), raised.max_lag) == (
        "High_Level:0->1",
        [100, 300],
        30,
    )
    assert (cleared.times.tolist(), cleared.possible.tolist()) == ([200], [[100, 200], [300, 399]])


def test_a_log_whose_controls_stand_still_has_no_action_and_says_why():
    log = make_log(a=0 * SLOW)
    fitted = fit_events(log, EventSettings())
    assert fitted.timeline(log).actions == []
    assert "never switching: a" in fitted.notes[-1]


@pytest.mark.parametrize(
    ("switches", "alarms", "message"),
    [
        ({}, [], "no switches, so"),
        ({"trip": SLOW}, ["trip"], "no switches but its alarms"),
        ({"a": SLOW, "trip": SLOW}, ["tripp"], "Did you mean 'trip'"),
    ],
)
def test_a_log_that_can_give_no_rule_names_the_cause(switches, alarms, message):
    with pytest.raises(InputError, match=message):
        fit_events(make_log(**switches), EventSettings(alarms=alarms))
