import logging

import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.files.tables.io import read_table
from reactorml.frames import in_units, numbers_in, units_of


@pytest.mark.parametrize(
    "text", ["Power,gap\nW/cm,mm\n250,0.15\n", "power (W/cm),gap [mm]\n250,0.15\n"]
)
@pytest.mark.parametrize(
    ("names", "units"),
    [(["power", "gap"], {"power": "kW/m", "gap": "mm"}), (["power (kW/m)", "gap (mm)"], {})],
)
def test_a_table_is_converted_once_and_says_so(tmp_path, caplog, text, names, units):
    caplog.set_level(logging.INFO)
    (tmp_path / "cases.csv").write_text(text)
    given = read_table(tmp_path / "cases.csv")
    table = in_units(in_units(given, names, units), names, units)
    assert numbers_in(table, names).tolist() == [[25, 0.15]]
    assert list(units_of(table).values()) == ["kW/m", "mm"]
    assert given.iloc[0, 0] == 250
    assert caplog.text.count("from W/cm to kW/m") == 1


@pytest.mark.parametrize("spread", ["T_std", "T_std (°F)", "T (°F)_std"])
@pytest.mark.parametrize("name", ["T", "T (K)"])
def test_a_standard_deviation_follows_its_value_without_the_offset(name, spread):
    table = pd.DataFrame({"T (°F)": [212], spread: [18]})
    table = in_units(table, [name], {name: "K"}, {f"{name}_std": name})
    assert numbers_in(table, [name, f"{name}_std"]).tolist() == [[373.15, 10]]


def test_numbers_without_a_unit_keep_their_meaning(caplog):
    table = pd.DataFrame({"power": [25], "gap (mm)": [0.1]})
    assert in_units(table, ["power", "gap"], {"power": "kW/m"}) is table
    assert "'gap' in mm, but the model has no unit" in caplog.text


@pytest.mark.parametrize("name", ["bank", "bank (cm)"])
def test_a_unit_that_cannot_be_reconciled_is_named(name):
    with pytest.raises(InputError, match="'bank' is in steps, which cannot be converted to cm"):
        in_units(pd.DataFrame({"bank (steps)": [1]}), [name], {name: "cm"})


@pytest.mark.parametrize("heading", ["T", "T (fuel)"])
def test_one_column_is_not_two_inputs(heading):
    names, table = ["T (fuel)", "T (clad)"], pd.DataFrame({heading: [1.0]})
    with pytest.raises(InputError, match="has no column"):
        numbers_in(in_units(table, names, {}), names)
