"""Spreadsheets' faults in the tables of `surrogate evaluate` and `surrogate assimilate`."""

from pathlib import Path

import pytest

from reactorml.api.uq.measurements import read_measurements
from reactorml.errors import InputError
from reactorml.runner.design import make_design, read_design
from reactorml.runner.settings import EvaluateSettings
from reactorml.simulators.fuel_rod import FuelRod, RodSettings


def values_for_the_code(cell):
    Path("design.csv").write_text(f"step,power\n0.5,1\n{cell},2\n1.5,3\n")
    settings = EvaluateSettings(command="echo {step} {power}")
    cases = make_design(read_design(Path("design.csv")), settings).rows
    return [case.values["step"] for case in cases]


@pytest.mark.parametrize("cell", ["#DIV/0!", "about 2", "(2.5)", "2.5-", "inf"])
def test_a_broken_number_does_not_reach_the_code(cell):
    with pytest.raises(InputError, match=r"row 3, column 'step'.*neither a number"):
        values_for_the_code(cell)


def test_a_keyword_among_numbers_reaches_the_code():
    assert values_for_the_code("auto") == ["0.5", "auto", "1.5"]


def test_a_standard_deviation_without_its_measurement_is_pointed_out(caplog):
    path = Path("measured.csv")
    path.write_text(
        "volume_power,centre_temperature,centre_temperature_std\n3e8,1400,20\n2e8,#N/A,15\n1e8,,\n"
    )
    read_measurements(path, None, FuelRod(RodSettings()))
    assert "no centre_temperature in row 3, so" in caplog.text
