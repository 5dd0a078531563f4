import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.rules.estimator import RuleMiner
from reactorml.rules.log.building import build_log
from reactorml.rules.model import RuleSet
from reactorml.rules.study import StudySettings, run_study

STATE = {"name": "High", "signal": "level", "method": "threshold", "limit": 5, "max_lag": 20}
SETTINGS = StudySettings(time="time", batch="batch", states=[STATE])


def batch(name, starts, peaks, length=600):
    """The pump runs for 40 s from each start; the level is high for 20 s from each peak."""
    time = np.arange(length)
    pump, high = (
        sum(((time >= t) & (time < t + lasting) for t in times), np.zeros(length, int))
        for times, lasting in ((starts, 40), (peaks, 20))
    )
    level = 10 * high + np.random.default_rng(len(starts)).random(length)
    return pd.DataFrame({"batch": name, "time": 1000 + time, "pump": pump, "level": level})


def faithful(count):
    starts = [np.array([50, 210, 430]) + 11 * number for number in range(count)]
    return [batch(f"b{number}", times, times + 3) for number, times in enumerate(starts)]


# Two starts followed by a peak, one not followed, and two peaks that no start explains.
MIXED = batch("last", [50, 200, 350], [53, 203, 450, 520])


def study_of(frames, **changes):
    settings = StudySettings(**dict(SETTINGS) | changes)
    return run_study(build_log({"log": pd.concat(frames)}, settings), settings, 0, 1)


def test_held_out_scores_equal_a_count_by_hand():
    study = study_of([*faithful(4), MIXED])
    assert study.held_out.log.batches == ["last"]
    rise = study.held_out.counts().set_index("event").loc["High:0->1"]
    assert rise[["warnings", "borne_out", "events", "foretold"]].tolist() == [3, 2, 4, 2]
    scores = study.metrics()
    assert (scores["precision"], scores["recall"]) == pytest.approx((2 / 3, 2 / 8))
    assert scores["f1"] == pytest.approx(2 / (3 / 2 + 8 / 2))
    assert (study.model.rules[0].support, study.model.rules[0].occurrences) == (14, 15)


def test_the_held_out_batch_decides_no_cut_off():
    states = [{"signal": "level", "method": "threshold", "percent": 10}]
    wild = MIXED.assign(level=MIXED["level"] * 100)
    calm, disturbed = (study_of([*faithful(4), last], states=states) for last in (MIXED, wild))
    assert calm.held_out.events.states == disturbed.held_out.events.states
    assert calm.model.events.states != disturbed.model.events.states


def test_without_refit_the_scored_rules_are_reported():
    assert study_of([*faithful(4), MIXED], refit=False).model.rules[0].support == 12


def test_a_single_batch_is_scored_on_its_end():
    starts = 50 + np.cumsum(np.random.default_rng(0).integers(90, 200, 20))
    study = study_of([batch("only", starts, starts + 3, length=3501)])
    assert study.held_out.log.stamp(study.held_out.log.bounds[0]) == ["3800", "4500"]
    assert study.metrics()["borne_out"] == (starts > 2800).sum() > 0


def test_a_log_with_just_enough_support_is_mined_without_a_score():
    study = study_of([batch(name, [100], [103]) for name in "abc"])
    assert study.model.rules[0].support == 3
    assert "f1" not in study.metrics()


@pytest.fixture(scope="module")
def miner():
    return RuleMiner(SETTINGS).fit(pd.concat(faithful(4)))


class TestMiner:
    def test_a_stored_rule_set_gives_firings_in_the_logs_own_times(self, miner):
        stored = RuleSet.from_parameters(miner.model_.to_parameters())
        fired = stored.predict(MIXED)
        pd.testing.assert_frame_equal(fired, miner.predict(MIXED))
        first = fired[fired["rule"] == 1]
        assert first["time"].tolist() == ["1050", "1200", "1350"]
        assert first["outcome"].tolist() == ["hit", "hit", "miss"]
        assert first["lag"].tolist()[:2] == [3, 3]

    def test_a_control_that_stands_still_fires_nothing(self, miner):
        assert miner.predict(batch("quiet", [], [100])).empty

    @pytest.mark.parametrize("column", ["level", "pump"])
    def test_a_missing_signal_is_named(self, miner, column):
        with pytest.raises(InputError, match=column):
            miner.predict(MIXED.assign(valve=MIXED["pump"]).drop(columns=column))


def test_a_control_that_shows_one_word_throughout_is_not_missing():
    log = pd.concat(faithful(4))
    log = log.assign(pump=log["pump"].map({0: "Manual", 1: "Auto"}), valve=log["time"] // 250 % 2)
    miner = RuleMiner(SETTINGS).fit(log)
    assert "pump" in miner.model_.controls
    assert not miner.predict(log.assign(pump="Manual"))["antecedent"].str.contains("pump").any()


def test_a_rule_set_loads_without_numba():
    code = (
        "import sys, reactorml.rules.model; sys.exit(bool({'numba', 'sklearn'} & {*sys.modules}))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
