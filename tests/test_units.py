import subprocess
import sys

import pytest

from reactorml.errors import InputError
from reactorml.units import conversion, convert, heading_unit, label

BTU, FOOT, POUND = 1055.056, 0.3048, 0.45359237


@pytest.mark.parametrize(
    ("value", "unit", "to", "expected"),
    [
        (11, "kW/ft", "kW/m", 11 / FOOT),
        (200, "W/cm", "kW/m", 20),
        (1226.85, "°C", "K", 1500),
        (212, "deg F", "C", 100),
        (100, "ºC", "degrees Fahrenheit", 212),
        (90, "min", "hours", 1.5),
        (3, "mils", "µm", 76.2),
        (1, "MW", "mW", 1e9),
        (155, "bar", "MPA", 15.5),
        (1, "psia", "Pa", POUND * 9.80665 / 0.0254**2),
        (45, "GWd/tU", "MWd/kgU", 45),
        (1, "W/cm²K", "W/(m^2·K)", 1e4),
        (1, "W/mK", "W cm-1 K-1", 0.01),
        (1, "Btu/hr-ft2-F", "W/m2K", BTU / 3600 / FOOT**2 * 1.8),
        (1, "10^6 lbm/hr-ft2", "kg/m2s", 1e6 * POUND / 3600 / FOOT**2),
        (1, "n/cm2/s", "n/m²s", 1e4),
        (1, "1/cm", "m⁻¹", 100),
        (-2, "pcm/°F", "pcm/K", -3.6),
        (120, "cpm", "counts/s", 2),
        (5, "%", "fraction", 0.05),
        (7, "Steps", "step", 7),
    ],
)
def test_conversions_agree_with_the_definitions(value, unit, to, expected):
    assert convert(value, unit, to) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(
    ("unit", "to"),
    [
        ("steps", "cm"),
        ("pcm", "$"),
        ("psig", "psia"),
        ("kW", "kW/m"),
        ("counts", "%"),
        ("deg", "%"),
        ("counts", "cps"),
        ("wt%", "at%"),
        ("°C", "fuel"),
        ("a.u.", "cm"),
        ("dB", "W"),
        ("ton/h", "kg/s"),
    ],
)
def test_other_quantities_and_other_labels_are_refused(unit, to):
    with pytest.raises(InputError, match=r"bank is in .* cannot be converted"):
        convert(1, unit, to, "bank")


@pytest.mark.parametrize("name", ["inlet subcooling", "dT", "DeltaT", "ΔT", "T_rise", "T_std"])
def test_a_difference_of_temperatures_has_no_offset(name):
    assert convert(18, "°F", "K", name) == 10
    assert convert(32, "°F", "K", "T_inlet") == 273.15


def test_a_converted_height_is_the_same_float():
    assert convert(range(0, 600, 3), "mm", "cm").tolist() == [z / 10 for z in range(0, 600, 3)]
    assert conversion("cm", "CM") == conversion("kJ/kg", "J/g") == (1, 0)
    assert convert(32, "°F", "°C") == 0


def test_headings_and_labels():
    units = {"h [W/(m2 K)]": "W/(m2 K)", "T (fuel) (K)": "K", "T (K)_std": "K", "z(cm)": "cm"}
    units |= dict.fromkeys(["T(1,2)", "x[3]", "ratio (-)", "(cm)", "power"])
    assert {heading: heading_unit(heading) for heading in units} == units
    assert [label("T", "K"), label("T [K]", "K"), label("T", None)] == ["T (K)", "T [K]", "T"]


def test_spellings_of_one_unit_need_no_pint():
    code = "import sys; from reactorml.units import convert; convert(1, 'hr', 'h');"
    code += (
        "convert(1, 'W/m²K', 'W/(m2 K)'); convert(1, 'degC', '°C'); print('pint' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
