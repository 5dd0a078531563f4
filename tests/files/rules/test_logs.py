import numpy as np
import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.files.rules.logs import read_log
from reactorml.files.tables import pieces
from reactorml.rules.events.control_filter import moves
from reactorml.rules.log.building import LogSettings, build_log

NAN = np.nan


@pytest.fixture
def read(tmp_path):
    def read(*tables, analogs=None, **settings):
        paths = [tmp_path / f"log{number}.csv" for number in range(len(tables))]
        for path, table in zip(paths, tables, strict=True):
            path.write_text(table if isinstance(table, str) else table.to_csv(index=False))
        return read_log(paths, LogSettings(**settings), analogs)

    return read


def plant(rows=60, start="2024-03-14 10:00", step="s", seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "Time": pd.date_range(start, periods=rows, freq=step),
            "Level": random.normal(size=rows).round(4),
            "Pump": (random.random(rows) < 0.15).cumsum() % 2,
            "Valve": (random.random(rows) < 0.1).cumsum() % 2,
        }
    )


def long(wide):
    return wide.melt("Time", var_name="TagName", value_name="Value")


def assert_series(series, times, values):
    np.testing.assert_array_equal(series.times, times)
    np.testing.assert_array_equal(series.values, values)


def assert_same(log, other):
    np.testing.assert_array_equal(log.bounds, other.bounds)
    assert (log.step, log.change_only) == (other.step, other.change_only)
    assert set(log.analogs) == set(other.analogs)
    assert set(log.switches) == set(other.switches)
    for name, series in log.analogs.items():
        assert_series(other.analogs[name], series.times, series.values)
    for name, switch in log.switches.items():
        assert other.switches[name].positions == switch.positions
        assert_series(other.switches[name].series, switch.series.times, switch.series.values)


def test_a_wide_log_keeps_samples_and_changes(read):
    wide = plant()
    log = read(wide)
    assert_series(log.analogs["Level"], range(60), wide.Level)
    moved = wide.Pump[wide.Pump.diff() != 0]
    assert_series(log.switches["Pump"].series, moved.index, moved)
    assert log.stamp([1.25]) == ["2024-03-14 10:00:01.250"]
    assert any("'Time'" in note for note in log.notes)
    assert any("Pump, Valve" in note for note in log.notes)


FORMS = {
    "shuffled": lambda w: [w.sample(frac=1, random_state=1)],
    "newest first": lambda w: [w[::-1]],
    "repeated rows": lambda w: [pd.concat([w, w[10:30]])],
    "overlapping files": lambda w: [w[25:], w[:40]],
    "tags in two files": lambda w: [w[["Time", "Level"]], w.drop(columns="Level")],
    "long": lambda w: [long(w)],
    "long, shuffled": lambda w: [long(w).sample(frac=1, random_state=1)],
    "words": lambda w: [w.assign(Pump=w.Pump.map({0: "OFF", 1: "On"}), Valve=w.Valve == 1)],
    "seconds": lambda w: [w.assign(Time=np.arange(60) + 500)],
    "time of day": lambda w: [w.assign(Time=w.Time.dt.time)],
    "two columns": lambda w: [w.assign(Date=w.Time.dt.strftime("%d.%m.%Y"), Time=w.Time.dt.time)],
    "american": lambda w: [w.assign(Time=w.Time.dt.strftime("%m/%d/%Y %I:%M:%S %p"))],
    "decimal commas": lambda w: [long(w).to_csv(index=False, sep=";", decimal=",")],
    "switches on change": lambda w: [w.assign(Pump=w.Pump.where(w.Pump.diff() != 0))],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_log(read, form):
    assert_same(read(plant()), read(*FORMS[form](plant())))


def test_frames_give_the_same_log_as_files(read):
    assert_same(read(plant()), build_log({"run": plant().set_index("Time")}, LogSettings()))


@pytest.mark.parametrize("word", ["Bad Input", "I/O Timeout", "Scan Off", "No Data", "NULL", ""])
@pytest.mark.parametrize("shape", [long, lambda wide: wide])
def test_bad_values_are_holes(read, word, shape):
    wide = plant().assign(Pump=1, Level=25.125).astype({"Pump": object, "Level": object})
    wide.loc[20:24, ["Pump", "Level"]] = word
    log = read(shape(wide))
    assert_series(log.switches["Pump"].series, [0, 20, 25], [1, NAN, 1])
    assert_series(log.analogs["Level"], range(60), [25.125] * 20 + [NAN] * 5 + [25.125] * 35)


@pytest.mark.parametrize(
    ("good", "bad"), [(192, 0), (0, 1), ("Good", "Bad"), ("good", "Uncertain")]
)
def test_values_of_bad_quality_are_holes(read, good, bad):
    rows = long(plant().assign(Pump=1))
    broken = rows.index.isin([70, 71])
    rows = rows.assign(Quality=np.where(broken, bad, good), Value=rows.Value.mask(broken, 0))
    assert_series(read(rows).switches["Pump"].series, [0, 10, 12], [1, NAN, 1])


def test_unknown_qualities_are_asked_for(read):
    rows = long(plant()).assign(Quality=100)
    with pytest.raises(InputError, match="good_quality"):
        read(rows)
    assert_same(read(plant()), read(rows, good_quality=["100"]))


def test_a_missing_stretch_is_a_hole_but_a_slower_rate_is_not(read):
    wide = plant(400).assign(Pump=1)
    log = read(wide.iloc[[*range(20), *range(40, 200), *range(200, 400, 10)]])
    assert_series(log.switches["Pump"].series, [0, 20, 40], [1, NAN, 1])
    assert log.analogs["Level"].times[np.isnan(log.analogs["Level"].values)].tolist() == [20]


def test_silence_in_a_change_only_log_is_no_hole(read):
    log = read(
        "t,Pump,Level\n0,off,5\n3,on,\n4,,6.5\n90,,NULL\n97,off,\n500,,7\n",
    )
    assert (log.change_only, log.step) == (True, 1)
    assert_series(log.switches["Pump"].series, [0, 3, 97], [0, 1, 0])
    assert_series(log.analogs["Level"], [0, 4, 90, 500], [5, 6.5, NAN, 7])


def test_conflicting_rows_are_a_hole_in_any_order(read):
    wide = plant().assign(Pump=0)
    rows = pd.concat([wide, wide[10:11].assign(Pump=1)])
    log = read(rows)
    assert_series(log.switches["Pump"].series, [0, 10, 11], [0, NAN, 0])
    assert_same(log, read(rows[::-1]))


def test_positions_do_not_depend_on_the_export(read):
    modes = ["Auto"] * 20 + ["Manual"] * 20 + ["Off"] * 20
    mined = read(plant().assign(Mode=modes, Speed=np.arange(60) // 20), controls=["Mode", "Speed"])
    later = read(plant().assign(MODE="MANUAL", speed=2.0), controls=["Mode", "Speed"])
    assert mined.switches["Mode"].positions == ["0", "auto", "manual"]
    assert mined.switches["Speed"].positions == ["0", "1", "2"]
    assert [switch.positions for switch in later.switches.values()] == [["manual"], ["2"]]
    assert "Mode" in read(plant().assign(Mode=modes)).switches


def test_batches_that_restart_in_time_lie_end_to_end(read):
    runs = pd.concat([plant(seed=n).assign(Time=range(60), Run=f"0{n}") for n in (2, 1)])
    log = read(runs, batch="run")
    assert log.batches == ["01", "02"]
    assert log.bounds[0, 1] < log.bounds[1, 0]
    assert log.stamp(log.bounds.ravel()) == ["0", "59", "0", "59"]
    np.testing.assert_array_equal(log.select([1]).analogs["Level"].values, plant(seed=2).Level)
    with pytest.raises(InputError, match="batch=COLUMN"):
        read(runs.drop(columns="Run"))


def test_files_apart_in_time_are_batches(read):
    assert read(plant(start="2024-03-15"), plant()).batches == ["log1", "log0"]


def test_a_table_cuts_batches_and_values_carry_into_them(read, tmp_path):
    table = tmp_path / "runs.csv"
    table.write_text("batch,start,end\nA,10,50\nB,50,300\nC,900,950\n")
    log = read("t,Pump,Level\n0,1,5\n33,0,\n34,,6.5\n97,1,\n500,,7\n", batch=str(table))
    assert log.batches == ["A", "B"]
    pump = log.switches["Pump"].series
    assert log.stamp(pump.times) == ["10", "33", "50", "97"]
    assert pump.values.tolist() == [1, 0, 0, 1]
    assert log.analogs["Level"].values.tolist() == [5, 6.5, 6.5]


def test_a_split_carries_switches_over(read):
    first, second = read(plant().assign(Pump=np.arange(60) >= 10)).split(30.5)
    assert (first.bounds.tolist(), second.bounds.tolist()) == ([[0, 30.5]], [[30.5, 59]])
    assert_series(second.switches["Pump"].series, [30.5], [1])
    assert (first.analogs["Level"].times[-1], second.analogs["Level"].times[0]) == (30, 31)


@pytest.mark.parametrize("shape", [long, lambda wide: wide, lambda wide: wide[::-1]])
@pytest.mark.parametrize("start", ["2024-10-26 23:00", "2024-03-30 23:00"])
def test_daylight_saving_is_undone(read, start, shape):
    utc = plant(240, start, "min")
    local = utc.Time.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin").dt.tz_localize(None)
    log = read(shape(utc.assign(Time=local)), timezone="Europe/Berlin")
    assert_same(read(utc), log)
    assert log.stamp([0])[0].startswith(str(local[0]))


@pytest.mark.parametrize("order", [lambda w: w, lambda w: w.sort_values("Time"), lambda w: w[::7]])
def test_a_repeated_hour_needs_a_zone(read, order):
    utc = plant(240, "2024-11-03 05:00", "min")
    local = utc.Time.dt.tz_localize("UTC").dt.tz_convert("America/Chicago").dt.tz_localize(None)
    with pytest.raises(InputError, match=r"2024-11-03 01:00:00 comes twice.*timezone="):
        read(order(utc.assign(Time=local)))


def test_dates_with_two_readings(read):
    def written(start):
        wide = plant(start=start)
        return wide.assign(Time=wide.Time.dt.strftime("%m/%d/%Y %H:%M:%S"))

    assert read(written("2024-04-09 10:00")).stamp([0]) == ["04/09/2024 10:00:00"]
    midnight = written("2024-04-09 23:59:30")
    with pytest.raises(InputError, match="day first or month first"):
        read(midnight)
    assert_same(read(plant()), read(midnight, day_first=False))
    assert read(midnight, written("2024-04-13")).stamp([0]) == ["2024-04-09 23:59:30"]


def test_a_unit_of_time_is_read_from_the_header(read):
    log = read(plant().drop(columns="Time").assign(**{"Time (min)": np.arange(60) / 2}))
    assert (log.step, log.stamp([90])) == (30, ["1.5"])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"controls": ["Pmp"]}, "no signal 'Pmp'.*Did you mean 'Pump'"),
        ({"alarms": ["Horn"]}, "no signal 'Horn'"),
        ({"analogs": ["Levl"]}, "no signal 'Levl'.*Did you mean 'Level'"),
        ({"time": "Clock"}, "no column 'Clock'"),
        ({"batch": "Run"}, "no column 'Run'"),
    ],
)
def test_unknown_names_are_refused(read, settings, message):
    with pytest.raises(InputError, match=message):
        read(plant(), **settings)


def test_a_spreadsheets_day_numbers_are_not_taken_for_seconds(read):
    wide = plant().assign(Time=45365.5 + np.arange(60) / 86400)
    with pytest.raises(InputError, match="time_unit=1d"):
        read(wide)
    assert read(wide, time_unit="1d").step == pytest.approx(1, abs=1e-5)


def test_a_log_without_switches_is_refused(read):
    with pytest.raises(InputError, match="no switches"):
        read(plant()[["Time", "Level"]])


def test_only_the_analogs_asked_for_are_kept(read):
    log = read(plant().assign(Flow=2.5), analogs=["flow", "Valve"])
    assert (set(log.analogs), set(log.switches)) == ({"flow", "Valve"}, {"Pump"})


@pytest.mark.parametrize(
    "written",
    [
        lambda w: w.to_csv(index=False),
        lambda w: w.sample(frac=1, random_state=0).to_csv(index=False, sep="\t"),
        lambda w: "Unit 2 export\n\n" + w.to_csv(index=False, sep=";", decimal=","),
        lambda w: long(w).to_csv(index=False, lineterminator="\r\n"),
    ],
)
def test_pieces_give_the_same_log_as_the_whole(read, monkeypatch, written):
    wide = plant(600).astype({"Pump": object})
    wide.loc[400:410, "Pump"] = "Bad Input"
    whole = read(wide)
    monkeypatch.setattr(pieces, "SMALL_BYTES", 100)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 7000)
    assert_same(whole, read(written(wide)))


def test_an_error_in_a_later_piece_names_the_files_row(read, monkeypatch):
    wide = plant(600).astype({"Time": object})
    wide.loc[500, "Time"] = "yesterday"
    monkeypatch.setattr(pieces, "SMALL_BYTES", 100)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 5000)
    with pytest.raises(InputError, match="row 502, column 'Time'"):
        read(wide)


def test_parquet_gives_the_same_log(read, tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 300)
    plant().to_parquet(tmp_path / "log.parquet")
    assert_same(read(plant()), read_log([tmp_path / "log.parquet"], LogSettings()))


def test_the_reference_logs(reference_data):
    folder = reference_data / "plant-logs"
    scrams = read_log([folder / "pur1_scrams.csv"], LogSettings(batch="batch", time="index"))
    assert (len(scrams.batches), scrams.step, len(scrams.switches)) == (13, 1, 3)
    rows = pd.read_csv(folder / "pur1_scrams.csv")
    rows = rows.assign(start=rows.groupby("batch")["index"].transform("min"))
    rows = rows.sort_values(["start", "batch", "index"])
    moved = rows[rows.groupby("batch")["ss1-active-state"].diff() != 0]
    series = scrams.switches["ss1-active-state"].series
    assert scrams.stamp(series.times) == moved["index"].astype(str).tolist()
    assert series.values.tolist() == moved["ss1-active-state"].tolist()
    water = read_log([folder / "wdt_normal.csv"], LogSettings())
    assert water.stamp(water.bounds[0]) == ["09/04/2021 11:30:50", "09/04/2021 12:27:57"]
    assert water.switches["Pump_2"].series.values.sum() == 12


def changes_only(wide):
    rows = long(wide)
    return rows[rows["Value"] != rows.groupby("TagName")["Value"].shift()].sort_values("Time")


def test_values_carry_from_one_change_only_file_into_the_next(read):
    wide = plant(300)
    rows = changes_only(wide)
    switched = wide["Time"][wide["Pump"].diff().abs() == 1]
    cut = switched.iloc[10]
    first, second = rows[rows["Time"] < cut], rows[rows["Time"] >= cut]

    def seen(*tables):
        log = read(*tables, change_only=True)
        return sorted(log.stamp(np.concatenate([*moves(log, "Pump").values()])))

    assert seen(first, second) == switched.astype(str).tolist()
    later = second.assign(Time=second["Time"] + pd.Timedelta("1D"))
    assert len(seen(first, later)) == len(switched) - 1


def test_a_tag_misspelt_once_is_pointed_out_but_an_opening_value_is_not(read):
    rows = long(plant().assign(Pump2=0))
    rows = rows[(rows["TagName"] != "Pump2") | (rows["Time"] == rows["Time"].min())].copy()
    rows.loc[30, "TagName"] = "Levle"
    log = read(rows)
    assert (set(log.analogs), set(log.switches)) == ({"Level"}, {"Pump", "Pump2", "Valve"})
    assert any("Levle at 2024-03-14 10:00:30 (Did you mean 'Level'?)" in n for n in log.notes)


@pytest.mark.parametrize("spelling", ["({})", "{}-"])
def test_negatives_without_a_leading_minus_do_not_become_holes(read, spelling):
    table = plant()
    table["Level"] = [spelling.format(-x) if x < 0 else x for x in table["Level"]]
    with pytest.raises(InputError, match=r"'Level' has the value .* minus sign"):
        read(table)
