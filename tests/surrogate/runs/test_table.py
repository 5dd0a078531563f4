import numpy as np
import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.files.tables.io import read_table
from reactorml.surrogate.runs import table as runs_module
from reactorml.surrogate.runs.split import row_ids, split_rows
from reactorml.surrogate.runs.table import TableSettings, prepare_runs


@pytest.fixture
def table():
    frame = pd.DataFrame(np.random.default_rng(0).random((60, 3)), columns=["power", "gap", "k"])
    return frame.assign(t_centre=frame.power / (1 + frame.k), strain=frame.gap + frame.k)


def prepare(frame, outputs="t_centre,strain", **settings):
    return prepare_runs(frame, TableSettings(outputs=outputs, **settings))


def saved(frame, path, **options):
    frame.to_csv(path / "runs.csv", index=False, **options)
    return read_table(path / "runs.csv")


def test_a_setting_gives_plain_columns_their_units_and_contradicts_no_heading(table):
    table = table.rename(columns={"gap": "gap (mm)"})
    runs = prepare(table, units={"T_centre": "K", "gap": "mm"})
    assert runs.units == {"gap (mm)": "mm", "t_centre": "K"}
    with pytest.raises(InputError, match="'gap' in mm, but the setting units says m"):
        prepare(table, units={"gap": "m"})
    with pytest.raises(InputError, match="t_center"):
        prepare(table, units={"t_center": "K"})


def test_a_dakota_file_with_failed_runs(table, tmp_path):
    table.loc[4, ["t_centre", "strain"]] = np.nan
    table.loc[6, "strain"] = np.inf
    table.loc[8, "strain"] = -np.inf
    lines = ["%eval_id interface " + "".join(f"{name:>14} " for name in table)]
    for number, row in enumerate(table.to_numpy(), start=1):
        lines.append(f"{number:<8} {'NO_ID':<9} " + "".join(f"{value:14.10g} " for value in row))
    (tmp_path / "dakota_tabular.dat").write_text("\n".join(lines) + "\n")
    runs = prepare(read_table(tmp_path / "dakota_tabular.dat"), "T centre, Strain")
    assert (runs.inputs, runs.outputs) == (["power", "gap", "k"], ["t_centre", "strain"])
    np.testing.assert_allclose(runs.failed_x, table.iloc[[4, 6, 8], :3])
    np.testing.assert_allclose(runs.y, table.drop([4, 6, 8]).iloc[:, 3:])
    assert all(part in runs.notes[-1] for part in ("3 of 60 runs failed", "row 6", "2 rows"))


def test_default_inputs_leave_out_ids_constants_and_remarks(table):
    frame = table.assign(
        n=np.arange(60),
        run_id=np.arange(60) * 7 + 100,
        pressure=15.5,
        clad=["Zr-4", "M5"] * 30,
        day="2024-01-05",
        remark=None,
        ID=np.linspace(8.1, 8.3, 60),
        case=[1, 2, 3] * 20,
        boiling=[True, False] * 30,
    )
    runs = prepare(frame)
    assert runs.inputs == ["power", "gap", "k", "clad", "ID", "case", "boiling"]
    assert (runs.choices, runs.constants) == ({"clad": ["M5", "Zr-4"]}, {"pressure": 15.5})
    assert all(name in " ".join(runs.notes) for name in ("run_id", "pressure", "day"))
    assert prepare(frame, inputs=["n", "gap"]).inputs == ["n", "gap"]


@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
@pytest.mark.parametrize("cell", ["oops", "0.5 mm", "1.2.3", ""])
@pytest.mark.parametrize("column", ["gap", "strain"])
def test_a_bad_cell_is_named(table, tmp_path, column, cell, style):
    cells = [str(value).replace(".", style.get("decimal", ".")) for value in table[column]]
    cells[7] = cell
    frame = saved(table.assign(**{column: cells}), tmp_path, **style)
    if (column, cell) == ("strain", ""):
        assert len(prepare(frame).failed_x) == 1
        return
    with pytest.raises(InputError, match=f"runs.csv, row 9, column '{column}'"):
        prepare(frame)


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda t: t, {"outputs": "t_center"}, "Did you mean 't_centre'"),
        (lambda t: t, {"outputs": ""}, "--outputs"),
        (lambda t: t, {"inputs": "gap,strain"}, "in both"),
        (lambda t: t[:6], {}, "too few runs: 6"),
        (lambda t: pd.concat([t[:4]] * 9), {}, "too few runs: 4"),
        (lambda t: t.assign(strain=2.0), {}, "'strain' is 2 in every"),
        (lambda t: t.assign(strain=np.nan), {}, "'strain' has no values"),
        (lambda t: t.assign(gap=[f"{i} mm" for i in range(60)]), {}, "'0 mm' is not a plain"),
        (lambda t: t.assign(rod=list(map(chr, range(200, 260)))), {"inputs": "rod"}, "a choice"),
        (lambda t: t[["t_centre", "strain"]], {}, "no input"),
    ],
)
def test_mistakes_get_a_clear_error(table, change, settings, message):
    with pytest.raises(InputError, match=message):
        prepare(change(table), **settings)


def test_a_size_limit_is_stated(table, monkeypatch):
    monkeypatch.setattr(runs_module, "MAX_RUNS", 50)
    with pytest.raises(InputError, match="60 rows, and the limit is 50"):
        prepare(table)


def test_ids_ignore_order_spelling_counters_and_the_choice_of_outputs(table, tmp_path):
    ids = prepare(table).ids
    assert len(set(ids)) == 60
    other = table.iloc[::-1, ::-1].rename(columns=str.upper).assign(run=np.arange(60) + 1)
    other = saved(other, tmp_path, float_format="%.14e")
    np.testing.assert_array_equal(prepare(other, "strain").ids[::-1], ids)
    np.testing.assert_array_equal(prepare(table[:30]).ids, ids[:30])


def test_repeated_runs_count_once(table):
    runs = prepare(pd.concat([table, table[:9]]).assign(eval_id=np.arange(69)))
    np.testing.assert_array_equal(runs.ids, prepare(table).ids)


def test_a_split_has_its_fractions_on_a_grid():
    a, b = np.divmod(np.arange(20_000.0), 100)
    ids = row_ids({"a": a, "b": b})
    assert len(set(ids)) == 20_000
    shares = np.bincount(split_rows(ids, [0.7, 0, 0.15, 0.15])) / 20_000
    np.testing.assert_allclose(shares, [0.7, 0, 0.15, 0.15], atol=0.012)
    assert not split_rows(ids, [1, 0]).any()


@pytest.mark.parametrize(("outputs", "other"), [("t_centre", "strain"), ("strain", "t_centre")])
def test_a_response_among_the_inputs_is_named(table, outputs, other):
    assert f": {other}." in prepare(table, outputs).notes[-1]
    assert not prepare(table, outputs, inputs="power,gap,k").notes


@pytest.mark.parametrize(
    ("name", "n_inputs"),
    [
        ("bison_fuel_performance", 13),
        ("chf_synthetic", 6),
        ("heat_conduction", 7),
        ("mitr", 6),
        ("rod_ejection", 4),
    ],
)
def test_public_tables_raise_no_false_alarm(reference_data, name, n_inputs):
    frame = read_table(reference_data / "pymaise" / f"{name}.csv")
    runs = prepare(frame, list(frame)[n_inputs:])
    assert (runs.inputs, runs.notes) == (list(frame)[:n_inputs], [])


def test_a_name_may_hold_a_comma(table):
    table = table.rename(columns={"t_centre": "T, max (K)", "k": "k [W/m,K]", "gap": "gap, cold"})
    runs = prepare(table, "T, max (K),strain", inputs="k [W/m,K],gap, cold,power")
    assert runs.outputs == ["T, max (K)", "strain"]
    assert runs.inputs == ["k [W/m,K]", "gap, cold", "power"]


def test_a_sweep_in_whole_steps_is_an_input_and_no_id():
    steps = np.arange(20)
    sweep = pd.DataFrame({"run": steps + 1, "burnup": steps, "gap": 1e-4, "fgr": steps**2.5})
    assert prepare(sweep, "fgr").inputs == ["burnup"]
    with pytest.raises(InputError, match="no input that varies"):
        prepare(sweep.drop(columns="burnup"), "fgr")


@pytest.mark.parametrize("fill", [-9999, -999.9, 99999, 1e30, -1])
def test_fill_values_are_failed_runs_and_their_rows_are_named(table, fill):
    table.loc[[10, 25, 40], "strain"] = fill
    runs = prepare(table)
    np.testing.assert_array_equal(runs.failed_x, table.iloc[[10, 25, 40], :3])
    assert "rows 10, 25, 40" in runs.notes[0]
    assert len(prepare(table, fill_values=[]).x) == 60


def test_a_row_with_a_fill_value_for_an_input_is_left_out(table):
    table.loc[3, "gap"] = -9999
    runs = prepare(table)
    assert (len(runs.x), len(runs.failed_x)) == (59, 0)


def test_labels_may_look_like_numbers_or_be_empty(table):
    runs = prepare(table.assign(steel=["304", "316L", "316l ", None] * 15))
    assert runs.choices == {"steel": ["304", "316L", "none"]}
    assert runs.x[:4, -1].tolist() == [0, 1, 1, 2]
