from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from reactorml.api.models import load_model
from reactorml.api.rules.calls import match_rules, mine_rules
from reactorml.api.saving import save_model
from reactorml.errors import InputError
from reactorml.rules.estimator import RuleMiner

STARTS = np.cumsum(np.random.default_rng(0).integers(30, 70, 30))


def plant(starts=STARTS, tripped=STARTS, rows=STARTS[-1] + 30):
    """A row each 10 s. `Trip` comes two rows after each of the starts that are `tripped`."""
    row = np.arange(rows)[:, None]
    columns = {
        "Time": pd.Timestamp("2024-01-15") + pd.to_timedelta(10 * row[:, 0], "s"),
        "Pump": ((row >= starts) & (row < starts + 14)).any(axis=1),
        "Trip": ((row >= tripped + 2) & (row < tripped + 7)).any(axis=1),
    }
    return pd.DataFrame(columns).astype({"Pump": float, "Trip": float})


@pytest.fixture(scope="module")
def mined():
    return mine_rules(plant(), alarms=["Trip"], permutations=39)


def test_a_mining_opens_with_its_finding(mined):
    assert mined.rules[["antecedent", "event"]].to_numpy().tolist() == [["Pump:0->1", "Trip:0->1"]]
    for words in ("the alarm Trip is raised within 20 s", "30 times of 30", "against 6"):
        assert words in mined.findings[0].text
        assert words in mined._repr_html_()
    mined.write_report("report.html")
    assert "False warnings a day" in Path("report.html").read_text()


def test_each_event_has_its_recall_false_warnings_and_lead_time(mined):
    starts = np.array([100, 300, 500, 700])
    day = plant(starts, np.array([100, 300, 500, 2000, 3000]), 8641)
    event = match_rules(mined, day).events.set_index("event").loc["Trip:0->1"]
    assert event[["recall", "false_per_day", "lead_time"]].tolist() == [0.6, 1, 20]


def test_an_open_window_is_pending_unless_the_signal_has_a_hole(mined):
    live = plant(np.array([28]), np.array([28]), 30)
    matched = match_rules(mined, live)
    assert matched.pending[["time", "due"]].to_numpy().tolist() == [
        ["2024-01-15 00:04:40", "2024-01-15 00:05:00"]
    ]
    assert matched.findings[0].worrying
    assert "Expected by 2024-01-15 00:05:00" in matched.findings[0].text
    live.loc[20:, "Trip"] = np.nan
    assert match_rules(mined, live).occurrences["outcome"].tolist() == ["unobserved"]


def test_other_words_in_a_new_log_are_refused(mined):
    log = plant()
    with pytest.raises(InputError, match=r"'Pump' had the positions 0 and 1 .* duty and standby"):
        match_rules(mined, log.assign(Pump=np.where(log["Pump"], "Duty", "Standby")))


def test_the_papers_counts_are_the_occurrences_listed():
    random = np.random.default_rng(0)
    flips = random.random((3, 3000)) < [[0.03], [0.02], [0.01]]
    log = pd.DataFrame(dict(zip(("a", "b", "Trip"), flips.cumsum(axis=1) % 2, strict=True)))
    settings = {"method": "paper", "max_gap": 30, "max_length": 3, "min_confidence": 0.1}
    result = mine_rules(log.assign(t=log.index), alarms=["Trip"], permutations=19, **settings)
    listed = pd.crosstab(result.occurrences["rule"], result.occurrences["outcome"])
    assert len(result.rules) > 10
    assert listed["hit"].tolist() == result.rules["support"].tolist()
    assert listed.sum(axis=1).tolist() == result.rules["occurrences"].tolist()


def test_the_estimator_takes_keywords_frames_and_paths_and_is_saved(mined):
    plant().to_csv("log.csv", index=False)
    miner = clone(RuleMiner(permutations=39)).set_params(alarms=["Trip"]).fit("log.csv")
    pd.testing.assert_frame_equal(miner.rules_, mined.rules.drop(columns="rule"))
    assert miner.score(plant()) == pytest.approx(2 / 3)  # the alarm's ends are events too
    save_model(miner, "model")
    pd.testing.assert_frame_equal(load_model("model").predict(plant()), miner.predict(plant()))
    assert match_rules("model", [Path("log.csv")]).metrics["foretold"] == 30
    with pytest.raises(InputError, match="DataFrame or as paths"):
        miner.fit(np.zeros((3, 2)))
    with pytest.raises(InputError, match="Did you mean 'alarms'"):
        mine_rules(plant(), alarm=["Trip"])
