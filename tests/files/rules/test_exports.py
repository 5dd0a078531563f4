"""Journals, runs on one clock, a file a tag, set-points, words and units."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.files.rules.logs import read_log
from reactorml.rules.estimator import RuleMiner
from reactorml.rules.events.control_filter import moves
from reactorml.rules.log.settings import LogSettings


def read(files, analogs=None, **settings):
    for name, table in files.items():
        path = Path("logs", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(table if isinstance(table, str) else table.to_csv(index=False))
    return read_log([Path("logs", name) for name in files], LogSettings(**settings), analogs)


def changes(log):
    return {
        f"{name}:{before}->{after}": log.stamp(times)
        for name in log.switches
        for (before, after), times in moves(log, name).items()
    }


def plant(seed=0, rows=300):
    random = np.random.default_rng(seed)
    pump = (random.random(rows) < 0.1).cumsum() % 2
    return pd.DataFrame(
        {"t": range(rows), "Pump": pump, "Level": random.normal(size=rows).round(3)}
    )


JOURNALS = [
    "t,tag,type\n10,P1,STOP\n25,F1,LO\n40,F1,HI\n70,P1,START\n90,F1,LO NR\n",
    "t,Tag,Condition,State\n10,P1,CMD,Stop\n25,F1,LO,ACTIVE\n30,F1,LO,ACK\n40,F1,HI,ACTIVE\n"
    "70,P1,CMD,Start\n90,F1,LO,Return to normal\n",
    "t,Source,Type,State,Value\n10,P1,Operator,,0\n25,F1,Lo,UNACK_ALM,3.2\n30,F1,Lo,ACK_ALM,3.1\n"
    "40,F1,Hi,UNACK_ALM,9\n70,P1,Operator,,1\n90,F1,Lo,ACK_RTN,5\n",
    "t,Tag,Condition,State\n10,P1,,0\n25,F1,LO,1\n40,F1,HI,1\n70,P1,,1\n90,F1,LO,0\n",
]


@pytest.mark.parametrize("text", JOURNALS)
def test_each_condition_of_a_journal_is_a_switch_whose_first_row_is_a_change(text):
    log = read({"journal.csv": text})
    assert sorted(log.alarms) == ["F1_HI", "F1_LO"]
    assert changes(log) == {
        "P1:1->0": ["10"],
        "P1:0->1": ["70"],
        "F1_LO:0->1": ["25"],
        "F1_LO:1->0": ["90"],
        "F1_HI:0->1": ["40"],
    }


@pytest.mark.parametrize(
    ("raised", "cleared"),
    [
        ("ACT/UNACK", "INACT/UNACK"),
        ("Incoming", "Outgoing"),
        ("Came In", "Went Out"),
        ("Active", "Not Active"),
        ("In Alarm", "Out of Alarm"),
        ("Alarm", "No Alarm"),
        ("Start", "End"),
        ("+", "-"),
        ("Triggered", "Resolved"),
    ],
)
def test_an_alarms_clearing_is_no_alarm_of_its_own(raised, cleared):
    rows = f"10,F1,HI 80.4,{raised}\n20,F1,HI 79.2,{cleared}\n30,F1,HI,Disabled\n"
    log = read({"journal.csv": "t,Tag,Condition,State\n" + rows})
    assert changes(log) == {"F1_HI:0->1": ["10"], "F1_HI:1->0": ["20"]}


def test_an_unknown_state_of_an_alarm_is_named_and_raises_nothing():
    log = read({"journal.csv": "t,Tag,Condition,State\n10,F1,HI,ACTIVE\n20,F1,HI,G\n"})
    assert log.alarms == ["F1_HI"]
    assert any("left out: G." in note for note in log.notes)


def test_a_journal_may_have_over_a_thousand_conditions():
    rows = "".join(f"{10 * n},F{n % 7},Cause{n},ACTIVE\n" for n in range(1, 1101))
    log = read({"journal.csv": "t,Tag,Condition,State\n" + rows})
    assert sorted(log.alarms) == sorted(f"F{n % 7}_CAUSE{n}" for n in range(1, 1101))


def test_samples_that_state_their_alarm_are_no_journal():
    rows = plant().melt("t", var_name="Tag", value_name="Value")
    log = read({"long.csv": rows.assign(State=np.where(rows["Value"] > 2, "ALM", "Normal"))})
    np.testing.assert_array_equal(log.analogs["Level"].values, plant()["Level"])


def test_a_wide_log_of_words_that_names_its_device_is_no_journal():
    table = plant()[["t", "Pump"]].replace({"Pump": {0: "Off", 1: "On"}})
    log = read({"wide.csv": table.assign(Device="PLC", Status="OK")})
    assert changes(log) == changes(read({"plain.csv": plant()}))


@pytest.mark.parametrize(
    ("heading", "seconds"),
    [("Time (hrs)", 3600), ("Time [mins]", 60), ("Time (us)", 1e-6), ("Time\nmin", 60)],
)
def test_a_unit_of_time_counts_however_it_is_spelt(heading, seconds):
    name, _, under = heading.partition("\n")
    rows = "".join(f"{10 * n},{n % 2}\n" for n in range(9))
    log = read({"log.csv": f"{name},Pump\n" + f"{under},-\n" * bool(under) + rows})
    assert log.step == pytest.approx(10 * seconds)


def test_a_time_in_no_unit_of_time_is_refused():
    with pytest.raises(InputError, match="in m, which is no unit of time"):
        read({"log.csv": plant().rename(columns={"t": "Time (m)"})})


@pytest.mark.parametrize(
    ("heading", "form", "expected"),
    [
        ("Date,Hour,Minute", "2024-03-14,10,{}", "2024-03-14 10:02:00"),
        ("Date,Hour", "14.03.2024,2{}", "2024-03-14 22:00:00"),
        ("Year,Month,Day,Hour,Min,Sec", "2024,3,4,0,5,{}", "2024-03-04 00:05:02"),
        ("Time", "2024年3月4日 10:0{}:00", "2024-03-04 10:02:00"),
        ("Time", "2024-06-04 10:0{}:00 +0200 CEST", "2024-06-04 08:02:00+0000"),
        ("Time", "1 days 00:00:0{}", "86402"),
    ],
)
def test_times_in_parts_and_in_other_spellings(heading, form, expected):
    rows = "".join(f"{form.format(n)},{int(n > 1)}\n" for n in range(4))
    assert changes(read({"log.csv": f"{heading},Pump\n{rows}"})) == {"Pump:0->1": [expected]}


def test_times_of_day_without_colons_are_not_taken_for_seconds():
    stamps = pd.date_range("2024-03-14 09:00", periods=300, freq="10s").strftime("%H%M%S")
    with pytest.raises(InputError, match=r"Time \(hhmmss\)"):
        read({"log.csv": plant().assign(t=stamps)})
    log = read({"log.csv": plant().assign(t=stamps).rename(columns={"t": "Time (hhmmss)"})})
    assert log.bounds.tolist() == [[0, 2990]]
    assert read({"log.csv": plant()[:100].assign(t=range(0, 5000, 50))}).step == 50


@pytest.mark.parametrize("first", [739_051, 2_460_110])
def test_matlabs_and_julian_days_are_not_taken_for_seconds(first):
    with pytest.raises(InputError, match="time_unit=1d"):
        read({"log.csv": plant().assign(t=first + np.arange(300) / 1440)})


def test_a_date_that_is_written_only_once_is_refused():
    with pytest.raises(InputError, match="date in every row"):
        read({"log.csv": "Date,Time,Pump\n2024-03-14,10:00,0\n,10:01,1\n,10:02,0\n"})


def test_a_temperature_named_t_is_not_the_time():
    table = plant().set_axis(["Recorded", "Pump", "T"], axis=1)
    log = read({"log.csv": table.assign(Recorded=pd.date_range("2024", periods=300, freq="min"))})
    assert (log.step, list(log.analogs)) == (60, ["T"])


def test_a_controllers_parameters_are_not_one_signal():
    rows = "".join(f"{n},FIC1,{('SP', 'OP')[n % 2]},CHANGE,{n % 2 * 70 + n}\n" for n in range(30))
    log = read({"journal.csv": "t,Module,Parameter,Event,New Value\n" + rows})
    assert log.analogs["FIC1_SP"].values.tolist() == list(range(0, 30, 2))
    with pytest.raises(InputError, match="'SP' and 'OP' in the column 'Parameter'"):
        read({"long.csv": "t,Tag,Parameter,Note,Value\n" + rows})


def test_a_status_beside_a_signal_is_its_quality():
    log = read({"log.csv": "t,Pump,Pump Status\n0,1,Good\n1,0,Bad\n2,1,Good\n3,0,Good\n"})
    assert changes(log) == {"Pump:1->0": ["3"]}


def test_in_service_is_a_position_and_no_alarm():
    log = read({"journal.csv": "t,Tag,State\n5,P1,In service\n9,P1,Standby\n"})
    assert (log.alarms, log.switches["P1"].positions) == ([], ["in service", "standby"])


def test_each_signal_may_have_its_own_column_of_times():
    text = (
        "Pump Time,Pump,Trip Time,Trip\n"
        "2024-03-14 10:00:00,0,2024-03-14 10:00:00,0\n"
        "2024-03-14 10:01:00,1,2024-03-14 10:07:00,1\n"
        ",,2024-03-14 10:09:30,0\n"
    )
    assert changes(read({"trend.csv": text})) == {
        "Pump:0->1": ["2024-03-14 10:01:00"],
        "Trip:0->1": ["2024-03-14 10:07:00"],
        "Trip:1->0": ["2024-03-14 10:09:30"],
    }


@pytest.mark.parametrize("long", [False, True])
def test_devices_that_take_turns_are_not_read_as_one(long):
    other = plant(1).assign(Device="B", t=lambda table: table["t"] + 0.5)
    table = pd.concat([plant().assign(Device="A"), other])
    table = table.melt(["t", "Device"], var_name="Tag", value_name="Value") if long else table
    with pytest.raises(InputError, match="--set batch=Device"):
        read({"log.csv": table})
    assert read({"log.csv": table}, batch="Device").batches == ["A", "B"]


@pytest.mark.parametrize("fill", [-9999, -999.25, 1e30])
def test_a_loggers_fill_value_is_a_hole(fill):
    log = read({"log.csv": f"t,Pump,Level\n0,0,1.5\n1,{fill},{fill}\n2,0,2.5\n3,1,3.5\n"})
    assert changes(log) == {"Pump:0->1": ["3"]}
    np.testing.assert_array_equal(log.analogs["Level"].values, [1.5, np.nan, 2.5, 3.5])


def test_an_alarm_that_is_blank_when_clear_is_raised_and_cleared():
    log = read({"log.csv": "t,Pump,Trip\n0,0,\n1,0,ALARM\n2,0,ALARM\n3,0,\n"}, alarms=["Trip"])
    assert changes(log) == {"Trip:0->1": ["1"], "Trip:1->0": ["3"]}


def test_an_alarm_that_is_never_cleared_is_raised_each_time():
    log = read({"journal.csv": "t,tag,event\n10,F1,HH\n50,F1,HH\n80,F1,HH\n99,F2,LL\n"})
    assert changes(log)["F1_HH:0->1"] == ["10", "50", "80"]


def test_a_status_beside_values_is_a_quality_and_no_journal():
    rows = plant().melt("t", var_name="Tag", value_name="Value").assign(Status="OK", Type="Float")
    log = read({"long.csv": rows})
    assert (log.journal, list(log.switches), list(log.analogs)) == (False, ["Pump"], ["Level"])


def test_a_wide_log_that_names_its_device_and_a_state_is_no_journal():
    log = read({"wide.csv": plant().assign(Device="Loop 1", State=["Normal", "Alarm"] * 150)})
    assert (log.journal, list(log.switches)) == (False, ["Pump", "State"])


def test_a_journals_opening_list_of_positions_is_no_change():
    log = read({"journal.csv": "t,Tag,State\n0,P1,Off\n0,P2,On\n35,P1,On\n"})
    assert changes(log) == {"P1:0->1": ["35"]}


def test_a_journal_beside_trends_is_mined_with_them():
    trends = plant(rows=3000).assign(t=lambda table: 10 * table["t"])
    starts = trends["t"][trends["Pump"].diff() > 0][::2]
    rows = [(t + later, "F1", state) for t in starts for later, state in ((7, "H"), (16, "H NR"))]
    log = read(
        {"trends.csv": trends, "alarms.csv": pd.DataFrame(rows, columns=["t", "tag", "type"])}
    )
    assert (len(log.batches), log.step, log.change_only) == (1, 10, False)
    for settings in ({}, {"alarms": ["F1"]}):
        miner = RuleMiner(permutations=39, **settings).fit("logs")
        rule = miner.rules_.iloc[0]
        assert rule[["antecedent", "event", "support"]].tolist() == [
            "Pump:0->1",
            "F1_H:0->1",
            len(starts),
        ]
    Path("logs/alarms.csv").write_text("t,tag,type\n5,F9,H\n")
    assert set(miner.predict("logs").query("rule == 1")["outcome"]) <= {"miss", "pending"}


def test_files_that_tell_different_stories_on_one_clock_are_separate_runs():
    assert read({"a.csv": plant(0), "b.csv": plant(1)}).batches == ["a", "b"]
    assert len(read({"a.csv": plant()[:200], "b.csv": plant()[100:]}).batches) == 1


@pytest.mark.parametrize("form", ["run{n}/{tag}.csv", "{tag}_{n}.csv"])
def test_a_runs_files_stay_together(form):
    files = {
        form.format(n=n, tag=tag): plant(n)[["t", tag]] for n in (1, 2) for tag in ("Pump", "Level")
    }
    log = read(files)
    for number, seed in enumerate((1, 2)):
        run = log.select([number])
        np.testing.assert_array_equal(run.analogs["Level"].values, plant(seed)["Level"])
        assert len(run.switches["Pump"].series.times) == (plant(seed)["Pump"].diff() != 0).sum()


def test_a_file_that_could_belong_to_either_run_is_refused():
    files = {
        "a.csv": plant(0),
        "b.csv": plant(1),
        "c.csv": plant().set_axis(["t", "X", "Y"], axis=1),
    }
    with pytest.raises(InputError, match="folder of their own"):
        read(files)


def tag_file(values, heading="Value"):
    return pd.DataFrame({"t": range(len(values)), heading: values})


def test_a_file_a_tag_keeps_its_name_and_its_unit():
    table = plant()
    files = {
        "Pump.csv": tag_file(table["Pump"]),
        "Supply.csv": tag_file(table["Level"], "Value (°F)"),
        "Return.csv": tag_file(-table["Level"], "Value (°F)"),
    }
    assert read(files).units == {"Supply": "°F", "Return": "°F"}


@pytest.mark.parametrize("layout", ["heading", "file", "column"])
def test_a_later_file_in_another_unit_is_converted(layout):
    def written(table, unit):
        if layout == "column":
            rows = table.melt("t", var_name="Tag", value_name="Value")
            return {f"{unit}.csv": rows.assign(Unit=np.where(rows["Tag"] == "Level", unit, ""))}
        if layout == "heading":
            return {f"{unit}.csv": table.rename(columns={"Level": f"Level ({unit})"})}
        names = {"Level": f"Value ({unit})", "Pump": "Value"}
        return {f"{unit}/{n}.csv": table[["t", n]].rename(columns=names) for n in names}

    table = plant()
    later = table[150:].assign(Level=table["Level"] * 1000)
    log = read(written(table[:150], "m") | written(later, "mm"))
    ((name, level),) = log.analogs.items()
    assert log.units == {name: "m"}
    np.testing.assert_allclose(level.values, table["Level"])


def test_a_new_log_is_converted_to_the_rules_unit_or_refused():
    table = plant(rows=2000)
    table["Level"] += 20 + 10 * table["Pump"].shift(2, fill_value=0)

    def export(values, unit):
        read({"Pump.csv": tag_file(table["Pump"]), "T.csv": tag_file(values, f"Value ({unit})")})
        return "logs"

    state = {"signal": "T", "method": "threshold", "limit": 25}
    miner = RuleMiner(states=[state], max_gap=10, permutations=39).fit(export(table["Level"], "°C"))
    fired = miner.predict("logs")
    assert (fired["outcome"] == "hit").sum() > 50
    pd.testing.assert_frame_equal(miner.predict(export(table["Level"] * 1.8 + 32, "°F")), fired)
    with pytest.raises(InputError, match="T is in bar, which cannot be converted to °C"):
        miner.predict(export(table["Level"], "bar"))


@pytest.mark.parametrize("analogs", [None, ["Level"]])
def test_what_is_held_and_stepped_is_a_set_point_and_a_rounded_measurement_is_not(analogs):
    random, rows = np.random.default_rng(0), np.arange(3000)
    table = plant(rows=3000).assign(
        Demand=random.uniform(0, 99, 99).round(1)[(random.random(3000) < 0.02).cumsum()],
        Rounded=np.round(20 * np.sin(rows / 300)),
        Flickering=np.round(np.sin(rows / 300) + random.normal(0, 0.1, 3000)) + 5,
        Analyser=random.normal(size=300).repeat(10),
        Rod=np.cumsum(rows % 50 < 6) * 2.5,
    )
    assert list(read({"log.csv": table}, analogs).setpoints) == ["Demand"]
    assert list(read({"log.csv": table}, analogs, setpoints=["Rod"]).setpoints) == ["Rod"]


@pytest.mark.parametrize("words", [("OK", "Error"), ("None", "High"), ("Healthy", "Tripped")])
def test_an_alarms_two_words_are_0_and_1(words):
    table = plant().assign(Trip=plant(1)["Pump"])
    expected = changes(read({"log.csv": table}, alarms=["Trip"]))
    table["Trip"] = np.array(words)[table["Trip"]]
    log = read({"log.csv": table}, alarms=["Trip"])
    assert changes(log) == expected
    assert log.switches["Trip"].number(words[1].lower()) == 1


def test_error_among_a_controls_positions_is_a_hole():
    log = read({"log.csv": "t,Pump\n0,off\n1,Error\n2,on\n3,None\n4,on\n5,off\n"})
    assert changes(log) == {"Pump:1->0": ["5"]}


@pytest.mark.parametrize("order", [1, -1])
def test_of_neighbouring_rows_with_one_time_the_later_stands(order):
    rows = ["0,Off", "60,On", "60,Off", "200,On", "333,On", "333,Off", "900,On"][::order]
    log = read({"Fan.csv": "\n".join(["t,Value", *rows])})
    assert changes(log) == {"Fan:0->1": ["200", "900"], "Fan:1->0": ["333"]}


@pytest.mark.parametrize("per_second", [1, 1000, 10**6])
def test_times_since_1970_are_found_with_their_unit(per_second):
    table = plant().rename(columns={"t": "stamp"})
    log = read({"log.csv": table.assign(stamp=(1_705_276_800 + table["stamp"]) * per_second)})
    assert (log.step, log.bounds.tolist()) == (1, [[0, 299]])


def test_the_published_air_handler_names_its_fan(reference_data):
    miner = RuleMiner(states=[{"signal": "duct_static"}], permutations=39)
    rule = miner.fit(reference_data / "plant-logs/air_handler").rules_.iloc[0]
    assert (rule["antecedent"], rule["confidence"]) == ("S-7_SF-C:0->1", 1)
    assert "S-7_SF-S:0->1" in rule["alike"]


def test_the_other_published_logs_are_read_as_they_come(reference_data):
    folder = reference_data / "plant-logs"
    journals = read_log(sorted((folder / "tep_journals").iterdir())[:10], LogSettings())
    assert len(journals.batches) == 10
    assert set(journals.alarms) == set(journals.switches)
    heaters = read_log([folder / "tclab.txt"], LogSettings())
    assert list(heaters.setpoints) == ["Heater 1", "Heater 2"]
    assert RuleMiner().fit(folder / "boiler.csv").rules_.empty
