import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reactorml.errors import InputError
from reactorml.files.tables import io as tables
from reactorml.files.tables.io import read_sheets, read_table, write_table
from reactorml.frames import as_numbers, find_column, units_of


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8", **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode(encoding))
        return read_table(path, **options)

    return read


SPELLINGS = {
    "clean": "wire,z,counts\nB3,-1.5,1200\nB4,2.25,35\n",
    "semicolons": "wire;z;counts\r\nB3;-1,5;1.200\r\nB4;2,25;35\r\n",
    "declared": "sep=;\nwire;z;counts\nB3;-1.5;1200\nB4;2.25;35",
    "tabs": "wire\tz\tcounts\nB3\t-1,5\t1 200\nB4\t2,25\t35\n",
    "old mac": "wire,z,counts\rB3,-1.5,1200\rB4,2.25,35\r",
    "thousands": 'wire, z, counts\nB3, \u22121.5, "1,200"\nB4, +2.25, 35\n',
    "fortran": "# wire  z  counts\n B3  -1.5D+00  1.2d3\n B4   2.25E0  35.\n",
    "dakota": "%wire z counts \nB3   -1.5  1200 \nB4   2.25  35 \n",
    "spaces and commas": "wire z counts\nB3 -1,5 1200\nB4 2,25 35\n",
    "title": "Wire scans, hall 2\nReactor:,R1\n\nwire,z,counts\nB3,-1.5,1200\nB4,2.25,35\n",
    "title in words": "Copper wire scans of May\nwire z counts\nB3 -1.5 1200\nB4 2.25 35\n",
    "facts": "Bank:,60,cm\nwire,z,counts\nB3,-1.5,1200\nB4,2.25,35\n",
    "dashes": "wire,z,counts\n,-,-\nB3,-1.5,1200\nB4,2.25,35\n",
    "margins": ",,,,\n,wire,z,,counts\n,B3,-1.5,,1200\n,,,,\n,B4,2.25,,35\n\n",
    "comments": "# a, b, c\nwire,z,counts\nB3,-1.5,1200\n# moved\nB4,2.25,35\n",
    "two pages": "wire,z,counts\nB3,-1.5,1200\nwire,z,counts\nB4,2.25,35\n",
    "units": "wire,z,counts\n,cm,1/s\nB3,-1.5,1200\nB4,2.25,35\n",
    "footer": "wire,z,counts\nB3,-1.5,1200\nB4,2.25,35\nTotal,,1235\nPrinted on Monday\n",
    "index": ",wire,z,counts\n0,B3,-1.5,1200\n1,B4,2.25,35\n",
    "row names": '"wire" "z" "counts"\n"4" "B3" -1.5 1200\n"9" "B4" 2.25 35\n',
    "groups": "Where,Height,Signal\nwire,z,counts\nB3,-1.5,1200\nB4,2.25,35\n",
    "descriptions": "wire,z,counts\nName,Height,Net signal\nB3,-1.5,1200\nB4,2.25,35\n",
    "pages, units": "wire,z,counts\n,cm,1/s\nB3,-1.5,1200\nwire,z,counts\n,cm,1/s\nB4,2.25,35\n",
    "trailing": "wire,z,counts\nB3,-1.5,1200,\nB4,2.25,35,\n",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_table(read, spelling):
    expected = {"wire": ["B3", "B4"], "z": [-1.5, 2.25], "counts": [1200, 35]}
    assert read(SPELLINGS[spelling]).to_dict("list") == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    assert list(read("Höhe µm,T °C\n1,2\n", encoding)) == ["Höhe µm", "T °C"]


def test_index_is_the_row_in_the_file(read):
    assert list(read("Title\n\na,b,c\n1,2,3\n# note\n\n4,5,6\n").index) == [4, 7]


def test_identifiers_stay_as_written(read):
    table = read("Cycle,assembly,x\n01,NA,n/a\n1.10,1E5,2\n", text=["cycle", "assembly"])
    assert list(table["Cycle"]) == ["01", "1.10"]
    assert list(table["assembly"]) == ["NA", "1E5"]
    np.testing.assert_array_equal(table["x"], [np.nan, 2])


def test_large_integers_and_one_column(read):
    assert list(read("t\n1700000000000000001\n2\n")["t"]) == [1700000000000000001, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,x\nA,1\nB,oops\nC,3\n", r"table.csv, row 3, column 'x': 'oops' is not a number"),
        ("a,x\nA,oops\nB,2\nC,3\n", "row 2, column 'x': 'oops'"),
        ("a,x\n" + "A,1\n" * 300 + "B,0x1F\n", "row 302, column 'x': '0x1F'"),
        ("a,x\nA,1\nB,1e999\n", "row 3.*not finite"),
        ('a,x\nA,"1,234"\nB,5\n', "row 2.*thousands"),
        ("a;x\nA;987\nB;1.012\n", "row 3.*thousands"),
        ("a;x\nA;1,5\nB;2.5\nC;3.5\n", "row 2.*decimal mark"),
        ("a,x\nA,1\nB,2,5\nC,3\n", "row 3 has 3 cells"),
        ("a b x\n1 2 3\n4 6\n7 8 9\n", "row 3 has 2 cells"),
        ('a,b,x\nA,B,1\nA,"B,2\nA,B,3\n', "quote"),
        ("x,x\n1,2\n", "two columns are named 'x'"),
        ("1,2\n3,4\n", "Add a header"),
        ("a,x\n", "no data"),
        ("", "no data"),
    ],
)
def test_refusals_name_the_place(read, content, message):
    with pytest.raises(InputError, match=message):
        as_numbers(read(content), "x")


def test_missing_and_oversized_files(read, tmp_path, monkeypatch):
    with pytest.raises(InputError, match="Cannot read"):
        read_table(tmp_path / "absent.csv")
    monkeypatch.setattr(tables, "MAX_BYTES", 5)
    with pytest.raises(InputError, match="limit"):
        read("a,b\n1,2\n")


def test_find_column(read):
    table = read("Bank Position,z\n1,2\n")
    assert find_column(table, "bank_position") == "Bank Position"
    assert find_column(table, "power", required=False) is None
    with pytest.raises(InputError, match="Did you mean 'Bank Position'"):
        find_column(table, "bank_postion")


def test_no_sheet_is_dropped_silently(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"a": [1.234, 2]}).to_excel(book, sheet_name="one", index=False, startrow=2)
        pd.DataFrame({"b": [3]}).to_excel(book, sheet_name="two", index=False)
        pd.DataFrame().to_excel(book, sheet_name="empty")
    sheets = read_sheets(path)
    assert list(sheets) == ["one", "two"]
    assert sheets["one"]["a"].to_dict() == {4: 1.234, 5: 2}
    with pytest.raises(InputError, match="one, two"):
        read_table(path)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet"])
def test_written_tables_read_back_equal(tmp_path, suffix):
    frame = pd.DataFrame(
        {
            "=name": ["=1+1", "-5", "@x", "'=y", 'a,"b"', "+z"],
            "x": [0.1 + 0.2, -1e-300, np.nan, 1.234, 1e22, 5.0],
            "n": range(-1, 5),
            "ok": [True, False] * 3,
        }
    )
    path = tmp_path / f"out{suffix}"
    write_table(frame, path)
    pd.testing.assert_frame_equal(read_table(path).reset_index(drop=True), frame, check_exact=True)
    if suffix == ".csv":
        assert pd.read_csv(path).iloc[:, 0].str.startswith("'").sum() == 5


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8))
def test_any_floats_survive(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("floats") / "out.csv"
    write_table(pd.DataFrame({"name": "A", "x": values}), path)
    assert list(as_numbers(read_table(path), "x")) == values


def test_reference_tables_agree_with_pandas(reference_data):
    paths = [*reference_data.glob("pymaise/*.csv"), *reference_data.glob("plant-logs/*.csv")]
    assert paths
    for path in paths:
        expected = pd.read_csv(path).select_dtypes("number")
        np.testing.assert_allclose(read_table(path)[expected.columns.str.strip()], expected)


def test_merged_cells_hold_for_each_row(tmp_path):
    index = pd.MultiIndex.from_product([["C1", "C2"], ["A", "B"]], names=["cycle", "wire"])
    pd.DataFrame({"x": range(4)}, index).to_excel(tmp_path / "book.xlsx")
    assert list(read_table(tmp_path / "book.xlsx")["cycle"]) == ["C1", "C1", "C2", "C2"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("name\nRod A\nRod B\n", {"name": ["Rod A", "Rod B"]}),
        ("a,b\n1,x;y\n2,z;w\n", {"a": [1, 2], "b": ["x;y", "z;w"]}),
        ("a,b\n\nx,y\nu,v\n", {"a": ["x", "u"], "b": ["y", "v"]}),
        ("a,b\n#1,2\n#2,3\nB,4\n", {"a": ["#1", "#2", "B"], "b": [2, 3, 4]}),
    ],
)
def test_text_is_not_taken_for_structure(read, content, expected):
    assert read(content).to_dict("list") == expected


def test_a_sheet_of_notes_is_skipped_but_one_of_dates_is_a_table(tmp_path, caplog):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        notes = pd.DataFrame({"Read me": ["Exported on 3 May 2024", "2 runs failed"]})
        notes.to_excel(book, sheet_name="About", index=False)
        batches = pd.DataFrame({"start": pd.to_datetime(["2024-03-14 10:00", "2024-03-15 10:00"])})
        batches.to_excel(book, sheet_name="Batches", index=False)
    assert list(read_table(path)) == ["start"]
    assert "sheet 'About' holds only notes" in caplog.text


@pytest.mark.parametrize(
    "head",
    [
        "power,flux\nkW/m,n/cm2s",
        "power flux\n# kW/m n/cm2s",
        "power (kW/m)  flux [n/cm2s]",
        "kW/m,n/cm2s\npower,flux",
        "power,flux\nLinear power (kW/m),Fast flux (n/cm2s)",
        "power,flux\nLinear power,Fast flux\n[kW/m],[n/cm2s]\n---,---",
    ],
)
def test_units_are_found_wherever_they_stand(read, head):
    table = read(f"{head}\n25{',' if ',' in head else ' '}1.2345-103\n")
    assert list(units_of(table).values()) == ["kW/m", "n/cm2s"]
    assert table.to_numpy().tolist() == [[25, 1.2345e-103]]


@pytest.mark.parametrize(
    "content",
    [
        "power,gap\n25,0,15\n26,0,1\n",
        "run,power\n1,25,0.1\n2,30,0.2\n",
        "Time,a\n8:00,1,2\n9:00,3,4\n",
    ],
)
def test_a_cell_too_many_is_not_always_a_row_name(read, content):
    with pytest.raises(InputError, match="row 2 has 3 cells"):
        read(content)


def test_groups_tell_equal_names_apart(read):
    table = read(",Pump A,,Pump B,\nTime,Flow,Speed,Flow,Speed\n0,1,2,3,4\n")
    assert list(table) == ["Time", "Pump A Flow", "Pump A Speed", "Pump B Flow", "Pump B Speed"]


def test_another_alphabet_gets_a_message_about_the_encoding(read):
    with pytest.raises(InputError, match="another encoding"):
        find_column(read("tlak,střed\n1,2\n", "cp1250"), "střed")


def test_decimals_of_a_database(tmp_path):
    pd.DataFrame({"a": [Decimal("25.000"), Decimal("0.150")]}).to_parquet(tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet")["a"].tolist() == [25, 0.15]


def test_opendocument_by_any_name_with_merged_cells_and_errors(tmp_path):
    def row(*cells, attributes=""):
        return f"<table:table-row {attributes}>{''.join(cells)}</table:table-row>"

    def cell(value, attributes="", shown=None):
        kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
        text = f"<text:p>{shown or value}</text:p>"
        return f"<table:table-cell {attributes} office:value-type={kind}>{text}</table:table-cell>"

    rows = [
        row(cell("a"), cell("b")),
        row(
            cell(1, 'table:number-columns-repeated="2"'),
            attributes='table:number-rows-repeated="2"',
        ),
        row(
            cell(2, 'table:number-rows-spanned="2"'), cell(0, 'table:formula="of:=1/0"', "#DIV/0!")
        ),
        row("<table:covered-table-cell/>", cell(3)),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    sheet = f'<table:table table:name="S">{"".join(rows)}</table:table>'
    sheet = f"<office:spreadsheet>{sheet}</office:spreadsheet>"
    with zipfile.ZipFile(tmp_path / "sheet.dat", "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        file.writestr(
            "content.xml", f"<office:document-content {spaces}>{sheet}</office:document-content>"
        )
    np.testing.assert_array_equal(
        read_table(tmp_path / "sheet.dat"), [[1, 1], [1, 1], [2, np.nan], [2, 3]]
    )


def test_a_table_written_in_many_pieces_is_whole_and_has_one_header(tmp_path):
    frame = pd.DataFrame({"a": np.arange(700_001), "b": np.arange(700_001) / 8})
    write_table(frame, tmp_path / "long.csv")
    pd.testing.assert_frame_equal(pd.read_csv("long.csv"), frame)


@pytest.mark.parametrize("text", ["gap\n0,25\n", "power\n1,5\n2,5\n3,5\n", "gap,power\n0,25,30\n"])
def test_a_decimal_comma_does_not_end_a_row_name(read, text):
    with pytest.raises(InputError, match="but the header in row 1 has"):
        read(text)
