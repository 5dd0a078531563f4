import numpy as np
import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.files.flux.scans import ScanLayout, read_scans, read_states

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
        (f"{HEADER},time (min)\n1,A,0,5,0\n1,B,0,5,9\n", "hours"),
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


def test_spreadsheet_serial_dates(save):
    scans = read_scans([save(f"{HEADER},date\n1,A,0,5,45306\n")], ScanLayout())
    assert scans["date"][0] == pd.Timestamp("2024-01-15")
