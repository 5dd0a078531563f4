import numpy as np
import pytest
from pydantic import ValidationError

from reactorml.errors import InputError
from reactorml.rules.events import measures as states_measures
from reactorml.rules.events.extraction import EventDefinitions, EventSettings, fit_events
from reactorml.rules.log.series import Log, Series, Switch

METHODS = ["threshold", "differential", "moving_average"]


def make_log(values, times=None, bounds=None, change_only=False, step=1.0):
    times = np.arange(len(values), dtype=float) if times is None else np.asarray(times, float)
    bounds = np.array(bounds or [[times[0], times[-1]]], float)
    pump = Switch(Series(times[0] + np.arange(2.0), np.arange(2.0)), ["0", "1"])
    names = [str(number) for number in range(len(bounds))]
    level = Series(times, np.asarray(values, float))
    return Log(names, bounds, step, change_only, {"level": level}, {"pump": pump})


def fit(log, **state):
    states = [{"name": "S", "signal": "level"} | state]
    return fit_events(log, EventSettings(states=states, min_support=1))


def targets(log, **state):
    return fit(log, **state).timeline(log).targets


def slow_measure(values, batch, method, window):
    reach = {"threshold": 0, "differential": 1, "moving_average": window}[method]
    result = np.full(len(values), np.nan)
    for i in range(reach, len(values)):
        if batch[i - reach] == batch[i]:
            result[i] = values[i] - (values[i - reach : i].mean() if reach else 0)
    return result


def slow_events(measure, batch, cut_off, debounce):
    """The times of entering and of leaving, for samples a second apart."""
    events, state = {True: [], False: []}, None
    for i, value in enumerate(measure):
        if np.isnan(value):
            state = None
        elif state is None or batch[i] != batch[i - 1]:
            state = value > cut_off
        elif (value > cut_off) != state:
            end = i + debounce
            if end < len(measure) and batch[end] == batch[i]:
                known = not np.isnan(measure[i : end + 1]).any()
                if known and ((measure[i:end] > cut_off) != state).all():
                    state = not state
                    events[state].append(i)
    return events[True], events[False]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("direction", ["high", "low"])
@pytest.mark.parametrize("debounce", [0, 3])
def test_events_match_a_slow_loop_with_holes_and_batches(method, direction, debounce):
    rng = np.random.default_rng(debounce)
    batch = np.arange(1500) // 500
    values = np.convolve(rng.normal(size=1505), np.ones(6), "valid") + batch
    values[rng.random(1500) < 0.02] = np.nan
    log = make_log(values, bounds=[[0, 499], [500, 999], [1000, 1499]])
    fitted = fit(log, method=method, direction=direction, percent=25, window=5, debounce=debounce)

    sign = 1 if direction == "high" else -1
    measure = sign * slow_measure(values, batch, method, 5)
    cut_off = sign * fitted.states[0].cut_off
    assert np.mean(measure[~np.isnan(measure)] > cut_off) == pytest.approx(0.25, abs=0.01)
    expected = slow_events(measure, batch, cut_off, debounce)
    for target, times in zip(fitted.timeline(log).targets, expected, strict=True):
        assert len(times) > 3
        assert target.times.tolist() == times
        seen = [t for start, end in target.observed for t in range(int(start), int(end) + 1)]
        assert seen == np.flatnonzero(~np.isnan(measure)).tolist()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("direction", ["high", "low"])
def test_a_change_only_log_gives_the_sampled_log_s_events(method, direction):
    rng = np.random.default_rng(1)
    values = np.cumsum(rng.integers(-5, 6, 3000) * (rng.random(3000) < 0.15)) * 0.1
    values[700:730] = np.nan
    changed = np.flatnonzero(np.diff(np.nan_to_num(values, nan=1e6), prepend=np.inf))
    sparse = make_log(values[changed], changed, [[0, 2999]], change_only=True)
    state = {"method": method, "direction": direction, "percent": 3, "window": 20}
    for ours, full in zip(
        targets(sparse, **state), targets(make_log(values), **state), strict=True
    ):
        assert len(full.times)
        np.testing.assert_array_equal(ours.times, full.times)
        np.testing.assert_array_equal(ours.possible, full.possible)


def test_a_millisecond_clock_does_not_inflate_rates():
    times = [0, 1.003, 2.001, 3.004, 50.002, 51.001]
    log = make_log([0, 1, 2, 3, 8, 9], times, [[0, 100]], change_only=True, step=0.001)
    assert targets(log, limit=2)[0].times.tolist() == [50.002]
    assert targets(log, limit=0.5)[0].times.tolist() == [50.002]


def test_percent_is_of_time_not_of_samples():
    # Ten of the twelve samples are high, but they hold for a tenth of the time.
    log = make_log([0, *range(10, 20), 1], [0, *range(45, 56)], [[0, 100]], change_only=True)
    state = fit(log, method="threshold", percent=10).states[0]
    assert state.share == pytest.approx(0.1)
    assert 1 < state.cut_off < 10


def test_possible_is_where_the_state_has_the_value_that_the_event_leaves():
    log = make_log([0, 0, 5, 5, 0, 0, np.nan, 5, 5, 0, 0])
    rise, fall = targets(log, method="threshold", limit=1, max_lag="2 min")
    assert (rise.name, rise.times.tolist(), rise.max_lag) == ("S:0->1", [2], 120)
    assert rise.possible.tolist() == [[0, 2], [4, 5], [9, 10]]
    assert (fall.name, fall.times.tolist()) == ("S:1->0", [4, 9])
    assert fall.possible.tolist() == [[2, 4], [7, 9]]


def test_a_mostly_flat_signal_is_extreme_where_it_moves():
    log = make_log(np.arange(1000) // 400)
    fitted = fit(log, percent=5)
    assert fitted.timeline(log).targets[0].times.tolist() == [400, 800]
    assert "0.2% of the time, not 5%" in fitted.notes[0]


def test_a_tie_at_the_top_is_kept_whole_despite_rounding():
    log = make_log(np.cumsum(np.arange(1000) % 100 >= 80) * 0.1)
    fitted = fit(log, percent=1)
    assert fitted.timeline(log).targets[0].times.tolist() == list(range(80, 1000, 100))
    assert "equal values" in fitted.notes[0]


@pytest.mark.parametrize("method", METHODS[1:])
def test_a_signal_that_never_falls_is_not_low_for_being_at_rest(method):
    fitted = fit(make_log(np.arange(1000) // 400 * 0.1), method=method, direction="low", window=7)
    assert fitted.states[0].share == 0
    assert "never 1" in fitted.notes[0]


def test_a_limit_of_the_wrong_sign_is_pointed_out():
    assert "sign" in fit(make_log(np.sin(np.arange(100))), direction="low", limit=5).notes[0]


def test_stored_cut_offs_are_applied_to_new_data():
    fitted = fit(make_log(np.arange(101)), method="threshold", percent=10)
    stored = EventDefinitions.from_parameters(fitted.to_parameters())
    assert stored.timeline(make_log(np.arange(101) * 2)).targets[0].times.tolist() == [45]
    assert stored.describe("S:0->1") == "level goes above 89.5"
    assert (stored.signal_of("S:1->0"), stored.signals) == ("level", ["level"])


def test_default_states_are_the_fastest_rises_and_falls():
    log = make_log(np.random.default_rng(0).normal(size=1002))
    states = fit_events(log, EventSettings(min_support=1)).states
    assert [s.name for s in states] == ["level_differential_high", "level_differential_low"]
    assert [s.share for s in states] == pytest.approx([0.01, 0.01])


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"signal": "levle"}, "Did you mean 'level'"),
        ({"signal": "pump"}, "list it in `alarms`"),
        ({"method": "moving_average", "window": "1 h"}, "longer than the window"),
    ],
)
def test_a_state_that_cannot_be_computed_names_the_cause(state, message):
    with pytest.raises(InputError, match=message):
        fit(make_log(np.arange(50)), **state)


@pytest.mark.parametrize(
    ("states", "message"),
    [
        ([{"signal": "x", "percent": 1, "limit": 2}], "not both"),
        ([{"signal": "x"}, {"signal": "x", "percent": 5}], "its own name"),
    ],
)
def test_contradictory_states_are_refused(states, message):
    with pytest.raises(ValidationError, match=message):
        EventSettings(states=states)


@pytest.mark.parametrize(("limit", "text"), [(2004.0, "2,000"), (0.01234, "0.0123")])
def test_cut_offs_are_written_plainly(limit, text):
    described = fit(make_log(np.arange(9)), limit=limit).describe("S:0->1")
    assert described.endswith(f"faster than {text} per second")


def test_lags_follow_the_pace_of_the_log():
    for step, lag in ((1.0, 100), (10.0, 100), (3600.0, 36000)):
        events = fit(make_log(np.arange(9) ** 2, step * np.arange(9), step=step))
        assert events.states[0].max_lag == lag


def test_lags_of_few_samples_are_pointed_out():
    for step in (1.0, 60.0):
        notes = fit(make_log(np.arange(9) ** 2, step * np.arange(9), step=step), max_lag=100).notes
        assert any("raise max_gap" in note for note in notes) == (step == 60)


def test_a_long_sparse_log_is_followed_at_fewer_points_with_the_same_rises(monkeypatch):
    times = 200.0 * np.arange(100)
    log = make_log(10 * (np.arange(100) % 2), times, change_only=True)
    monkeypatch.setattr(states_measures, "MAX_HELD_POINTS", 500)
    steps = states_measures.measure(log.analogs["level"], log, "moving_average", 60.0)
    assert len(steps.times) <= 500 + len(times)
    rises = targets(log, method="moving_average", limit=5)[0].times
    np.testing.assert_array_equal(rises, times[1::2])
