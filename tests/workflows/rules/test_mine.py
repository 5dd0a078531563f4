import json
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.files.settings import load_settings
from reactorml.tracking.registry.entry import RegistryEntry
from reactorml.tracking.store.opening import open_store
from reactorml.workflows.rules.match import MatchSettings, match
from reactorml.workflows.rules.mine import mine
from reactorml.workflows.rules.mine_settings import MineSettings
from reactorml.workspace.models import list_models, show_model

SCRAM = "states=[{signal: nfd-1-cr, method: differential, direction: low, percent: 1}]"
HIGH = "states=[{name: High, signal: level, method: threshold, limit: 5, max_lag: 20}]"


def mined(log, *assignments, out="out", register=False):
    if isinstance(log, pd.DataFrame):
        log.to_csv("log.csv", index=False)
        log = Path("log.csv")
    mine(
        [log], Path(out), load_settings(MineSettings, None, assignments, register=register, jobs=1)
    )
    return pd.read_csv(Path(out, "rules.csv"))


def shifts(days, follows=True):
    """Ten minutes a day, with three starts of a pump, each followed by a peak after 3 s."""
    frames = []
    for day in days:
        generator, seconds = np.random.default_rng(day), np.arange(600)
        since = seconds[:, None] - (generator.integers(0, 100, 3) + np.array([20, 220, 420]))
        peak = ((since >= 3) & (since < 33)).any(axis=1) & follows
        columns = {
            "day": day,
            "time": pd.Timestamp(2024, 3, day, 8) + pd.to_timedelta(seconds, "s"),
            "pump": np.where(((since >= 0) & (since < 60)).any(axis=1), "on", "off"),
            "level": 10 * peak + generator.random(600),
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames)


def test_the_scram_rule_of_pur_1(reference_data):
    log = reference_data / "plant-logs/pur1_scrams.csv"
    rule = mined(log, "batch=batch", "time=index", SCRAM).iloc[0]
    assert "ss1-active-state:0->1" in rule["antecedent"]
    assert rule["event"].endswith("0->1")
    assert rule["significant"]
    assert rule["support"] == 13
    assert 8 <= rule["median_lag"] <= 9


def test_each_pump_of_the_water_testbed_leads_its_tank(reference_data):
    rules = mined(reference_data / "plant-logs/wdt_normal.csv")
    for pump, tank in (("Pump_2", "Tank_1"), ("Pump_4", "Tank_5")):
        first = rules[rules["event"] == f"{tank}_differential_high:0->1"].iloc[0]
        assert f"{pump}:0->1" in first["antecedent"]
        assert first["significant"]
    chance = rules["antecedent"].str.contains("Pump_2") & rules["event"].str.startswith("Tank_7")
    assert not rules.loc[chance, "significant"].any()


def test_unsorted_rows_give_the_same_results():
    log = shifts(range(1, 6))
    assert mined(log, "batch=day", HIGH, out="sorted")["significant"].any()
    mined(log.sample(frac=1, random_state=0), "batch=day", HIGH, out="shuffled")
    for name in ("rules.csv", "occurrences.csv", "metrics.json"):
        assert Path("sorted", name).read_bytes() == Path("shuffled", name).read_bytes()


@pytest.mark.parametrize(
    ("change", "assignments", "cause"),
    [
        (lambda log: log, ["states=[{signal: levle}]"], "levle.*level"),
        (lambda log: log.drop(columns="pump"), [], "no switch"),
        (lambda log: log.assign(time=log["time"].dt.strftime("%d/%m/%Y %T")), [], "day_first"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(change, assignments, cause):
    with pytest.raises(InputError, match=cause):
        mined(change(shifts(range(1, 4))).drop(columns="day"), *assignments)
    assert not Path("out").exists()


def test_finding_no_rule_is_a_result_but_makes_no_champion():
    assert mined(shifts(range(1, 6), follows=False), "batch=day", HIGH, register=True).empty
    assert "No significant rule was found" in Path("out/report.html").read_text()
    assert pd.read_csv("out/occurrences.csv").empty
    assert RegistryEntry(open_store(), "rules").aliases() == {"challenger": 1}
    match("out/model", [Path("log.csv")], Path("matched"), MatchSettings())
    assert "has no significant rule" in Path("matched/report.html").read_text()


def test_a_champion_is_replaced_on_more_data_and_matches_new_batches(reactorml):
    for days in (5, 7):
        mined(shifts(range(1, days + 1)), "batch=day", HIGH, register=True)
    assert RegistryEntry(open_store(), "rules").aliases()["champion"] == 2
    assert list_models()[0].headings[-2:] == ["significant", "F1"]
    assert "more data" in show_model("rules", None)[0][0].rows[1][-1]

    new = pd.concat([shifts([20]), shifts([21, 22, 23], follows=False)])
    new.rename(columns={"day": "shift"}).to_csv("new.csv", index=False)
    reactorml(
        "rules",
        "match",
        "models:/rules@champion",
        "new.csv",
        "--out",
        "new",
        "--set",
        "batch=shift",
    )
    rule = pd.read_csv("new/rules.csv").iloc[0]
    assert rule[["hits", "misses", "confidence_mined", "confidence"]].tolist() == [3, 9, 1, 0.25]
    fired = pd.read_csv("new/occurrences.csv").query("rule == 1")
    starts = new["time"][(new["pump"] == "on") & (new["pump"].shift() == "off")]
    assert fired["time"].tolist() == starts.astype(str).tolist()
    assert json.loads(Path("new/metrics.json").read_text())["precision"] == 0.25
    assert "follows less often" in Path("new/report.html").read_text()

    served = mlflow.pyfunc.load_model("models:/rules@champion").predict(new)
    assert served.query("rule == 1")["outcome"].tolist() == fired["outcome"].tolist()
