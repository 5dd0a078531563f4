import numpy as np
import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.files.flux.scans import ScanLayout, read_scans, read_states
from reactorml.frames import units_of

HEADER = "cycle,assembly,z,counts"


@pytest.fixture
def save(tmp_path):
    def save(content, name="scans.csv"):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return save


def test_long_table_with_the_users_names(save):
    path = save(
        "Run;Assembly;Z (cm);CPS;Date;Bank\n1.10;NA;0;5,5;13/02/2024;60\n"
        "01;na;0;;01/02/2024;61\n01;NA;1;7;01/02/2024;61\n"
    )
    scans = read_scans([path], ScanLayout(columns={"cycle": "run", "counts": "cps"}))
    assert list(scans) == ["cycle", "assembly", "z", "counts", "date", "Bank"]
    assert list(scans["cycle"]) == ["01", "01", "1.10"]
    assert set(scans["assembly"]) == {"NA"}
    np.testing.assert_array_equal(scans["counts"], [np.nan, 7, 5.5])


def test_workbook_with_a_sheet_per_cycle(save, tmp_path):
    path = tmp_path / "wires.xlsx"
    states = pd.DataFrame({"cycle": ["c1", "C2"], "bank": [60.5, 62.0]})
    with pd.ExcelWriter(path) as book:
        states.to_excel(book, sheet_name="states", index=False)
        for name, counts in (("C2", [1, 2]), ("C1", [3, 4])):
            sheet = pd.DataFrame({"z": [0, 5], "B3": counts, "E5": [9, None], "Mean": [5, 2]})
            sheet.to_excel(book, sheet_name=name, index=False)
    long = save(
        f"{HEADER},bank\nC2,B3,0,1,62\nC2,B3,5,2,62\nC2,E5,0,9,62\nC2,E5,5,,62\n"
        "C1,B3,0,3,60.5\nC1,B3,5,4,60.5\nC1,E5,0,9,60.5\nC1,E5,5,,60.5\n"
    )
    for table in (save(states.to_csv(index=False), "states.csv"), path):
        wide = read_scans([path], ScanLayout(), table)
        pd.testing.assert_frame_equal(wide, read_scans([long], ScanLayout()))


def test_a_file_per_cycle_with_times_from_the_states(save):
    paths = [save("z,1,2\n0,5,6\n1,7,8\n", "a.csv"), save("assembly,z,counts\n1,0,3\n", "b.csv")]
    rows = "cycle,assembly,date,time\na,1,2024-03-01,23:30\na,2,2024-03-02,0:15\n"
    scans = read_scans(paths, ScanLayout(), save(rows + "b,1,2024-01-01,2:00 PM\n"))
    assert list(scans["counts"]) == [3, 5, 7, 6, 8]
    expected = ["2024-01-01 14:00", "2024-03-01 23:30", "2024-03-02 00:15"]
    assert list(scans["time"].unique()) == list(pd.to_datetime(expected))
    with pytest.raises(InputError, match="no row for cycle b, assembly 1"):
        read_scans(paths, ScanLayout(), save(rows))


@pytest.mark.parametrize("times", [("8:00", "9:30:00"), ("8", "9.5")])
def test_times_without_dates_are_hours(save, times):
    path = save(f"{HEADER},time\n1,A,0,5,{times[0]}\n1,B,0,5,{times[1]}\n")
    assert list(read_scans([path], ScanLayout())["time"]) == [8, 9.5]


def test_exact_duplicates_are_dropped(save, caplog):
    assert len(read_scans([save(f"{HEADER}\n1,A,0,5\n1,A,1,6\n1,A,0,5\n")], ScanLayout())) == 2
    assert "row 4" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"{HEADER}\n1,A,0,5\n1,A,1,6\n1,a,0,7\n", "row 2 and .*row 4 differ"),
        (f"{HEADER}\n1,A,0,5\n1,A,1,low\n", "row 3, column 'counts': 'low'"),
        (f"{HEADER}\n1,A,0,5\n,A,1,6\n", "row 3, column 'cycle'"),
        (f"{HEADER},bank\n1,A,0,5,60\n1,A,1,5,6O\n1,A,2,5,60\n", "row 3, column 'bank'"),
        (f"{HEADER},time\n1,A,0,5,23:30\n1,B,0,5,00:10\n", "midnight"),
        (f"{HEADER},time\n1,A,0,5,10:00\n1,B,0,5,20:00\n1,C,0,5,04:00\n", "midnight"),
        (f"{HEADER},time (cm)\n1,A,0,5,0\n1,B,0,5,9\n", "'time' is in cm"),
        (f"{HEADER},time\n1,A,0,5,830\n1,B,0,5,915\n", "may be hours"),
        (f"{HEADER},time\n1,A,0,5,1700000000\n1,B,0,5,1700000200\n", "may be hours"),
        (f"{HEADER},Elapsed\n1,A,0,5,0\n1,B,0,5,9\n", "columns.time=Elapsed"),
        (f"{HEADER},x\n1,A,0,5,45345.33\n1,B,0,5,45345.4\n", "columns.time=x"),
        (f"{HEADER},Scanned at\n1,A,0,5,Mon 8h\n1,B,0,5,Mon 9h\n", "columns.time=Scanned at"),
        (f"{HEADER},t_min\n1,A,0,5,0\n1,B,0,5,9\n", "columns.time=t_min"),
        (f"{HEADER},start,end\n1,A,0,5,8:00,8:10\n1,B,0,5,9:00,9:10\n", "columns.time=start"),
        (f"{HEADER},time\n1,A,0,5,2024-01-14 10:00 CST\n", "several zones"),
        ("cycle,assembly,Z (cm),counts\n-,-,mm,-\n1,A,0,5\n", "has mm in the row of units"),
        (f"{HEADER},date\n1,A,0,5,01/02/2024\n", "day_first"),
        ("cycle,assembly,z,count\n1,A,0,5\n", "Did you mean 'count'.*columns.counts"),
        ("cycle,wire,z,signal\n1,A,0,5\n", "no column 'assembly'"),
        ("z,B3,bank\n0,5,60\n1,6,60\n2,7,60\n", "'bank' is the same at every z"),
    ],
)
def test_refusals(save, content, message):
    with pytest.raises(InputError, match=message):
        read_scans([save(content)], ScanLayout())


def test_states_to_predict(save):
    states = read_states(
        save("Assembly,H,Cluster,Bank\n01,2,1,60\n"), ScanLayout(columns={"z": "H"})
    )
    assert states.to_dict("records") == [{"assembly": "01", "z": 2, "cluster": 1, "Bank": 60}]


def test_a_mapped_column_keeps_its_own_unit():
    states = read_states(pd.DataFrame({"assembly": ["A"], "H (mm)": 2}), columns={"z": "H (cm)"})
    assert units_of(states) == {"z": "mm"}


def test_spreadsheet_serial_dates(save):
    scans = read_scans([save(f"{HEADER},date\n1,A,0,5,45306\n")], ScanLayout())
    assert scans["date"][0] == pd.Timestamp("2024-01-15")


@pytest.mark.parametrize(
    ("heading", "cells", "settings"),
    [
        ("time (min)", "0,90", {}),
        ("Time [s]", "0,5400", {}),
        ("t_min", "0,90", {"columns": {"time": "t_min"}}),
        ("time (mm:ss)", "0:00,90:00", {}),
        ("time (hhmm)", "800,930", {}),
        ("time", "0800,0930", {}),
        ("Measured at", "2024-03-14 08:00,2024-03-14 09:30", {}),
        ("Scan date", "45345.25,45345.3125", {}),
        ("time (yy/mm/dd hh:mm)", "24/03/14 23:00,24/03/15 00:30", {}),
        ("time (UTC)", "2024-03-31 01:30,2024-03-31 03:00", {"timezone": "Europe/Berlin"}),
        ("Uhrzeit", "08.00.00,09.30.00", {}),
        ("date", "2024-03-14 08:00,2024-03-14 09:30", {}),
        ("time", "2024-03-31 01:30 CET,2024-03-31 04:00 CEST", {}),
        ("time", "2024-03-31 01:30,2024-03-31 04:00", {"timezone": "Europe/Berlin"}),
    ],
)
def test_scans_an_hour_and_a_half_apart(save, heading, cells, settings):
    first, second = cells.split(",")
    scans = read_scans(save(f"{HEADER},{heading}\n1,A,0,5,{first}\n1,B,0,5,{second}\n"), **settings)
    for table in (scans, read_scans(scans), read_scans(scans, **settings)):
        assert table["time"].diff()[1] in (1.5, pd.Timedelta(hours=1.5))


def test_a_column_that_is_said_to_be_no_time_stays_unused(save):
    scans = read_scans(save(f"{HEADER},delay\n1,A,0,5,0\n1,B,0,5,9\n"), columns={"time": None})
    assert "time" not in read_scans(scans)


def test_later_files_and_the_states_take_the_first_units(save):
    first = save(
        "cycle,assembly,Z (cm),counts,Bank (cm),uncertainty (%)\n1,A,3,50,60,10\n", "a.csv"
    )
    second = save(f"{HEADER},bank,uncertainty\n-,-,mm,-,m,2 sigma\n2,A,30,50,0.6,10\n", "b.csv")
    states = pd.DataFrame({"Cycle": [1, 2], "bank (mm)": 600, "T [°C]": [40.0, 41.0]})
    scans = read_scans([first, second], states=states)
    assert scans[["z", "uncertainty", "Bank (cm)"]].to_numpy().tolist() == [[3, 5, 60]] * 2
    assert units_of(scans) == {"z": "cm", "Bank (cm)": "cm", "T [°C]": "°C"}
    with pytest.raises(InputError, match=r"c.csv: 'bank' is in steps.* cm"):
        read_scans([first, save(f"{HEADER},bank (steps)\n3,A,3,5,200\n", "c.csv")])


def test_one_files_dates_tell_the_order_in_another(save):
    dates = {"a": "01/02/2024", "b": "01/20/2024", "c": "01/03/2024"}
    paths = [save(f"z,A,Datum\n0,5,{date}\n", f"{name}.csv") for name, date in dates.items()]
    assert list(read_scans(paths)["cycle"]) == ["a", "c", "b"]


@pytest.mark.parametrize(
    "cycles",
    [
        "C8 C9 C10 C11",
        "C9903 C9904 C0001 C0002",
        "11-2023 12-2023 01-2024 02-2024",
        "Nov-23 Dec-23 Jan-24 Feb-24",
        "C9-BOC C9-MOC C9-EOC C10-BOC",
        "map-30.11.2023 map-01.12.2023 map-15.01.2024",
    ],
)
@pytest.mark.parametrize("given", [list, reversed, sorted])
def test_cycles_without_dates_go_by_their_names(cycles, given):
    table = pd.DataFrame({"cycle": given(cycles.split()), "assembly": "A", "z": 0, "counts": 5})
    assert list(read_scans(table)["cycle"]) == cycles.split()
    assert list(read_scans(table, cycle_order="given")["cycle"]) == list(given(cycles.split()))


def test_an_order_that_names_do_not_tell_is_pointed_out(caplog):
    table = pd.DataFrame({"cycle": ["2-1", "1-3", "3-2"], "assembly": "A", "z": 0, "counts": 5})
    with pytest.raises(InputError, match=r"unclear.*cycle_order=given"):
        read_scans(table)
    read_scans(table.assign(cycle=["spring", "autumn", "winter"]))
    assert "winter, is taken for the latest" in caplog.text


def test_subfolders_are_read_and_tell_files_of_one_name_apart(save, tmp_path, caplog):
    for name in ("2024/map1", "2023/map10", "2023/map9", "2023/map1", ".cache/map2"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        save("z,A\n0,5\n", f"{name}.csv")
    save("z,A\n", "2024/map2.csv")
    expected = ["2023/map1", "2023/map9", "2023/map10", "2024/map1"]
    assert list(read_scans(str(tmp_path))["cycle"]) == expected
    assert "map2.csv has no rows" in caplog.text
