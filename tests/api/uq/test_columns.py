"""Units, labels and names that collide, in measurements, priors and limits."""

import numpy as np
import pandas as pd
import pytest

from reactorml.api.uq import assimilate, propagate
from reactorml.api.uq.measurements import read_measurements
from reactorml.errors import InputError
from tests.uq.formulas import UNIT, stand_in

UNITS = {"power": "kW/m", "gap": "mm", "T": "K"}
ROD = stand_in(lambda power, gap: 600 + 20 * power + 2000 * gap, ["power", "gap"], "T", units=UNITS)


@pytest.mark.parametrize(
    "text",
    [
        "power,T,T_std\n25,1500,10\n30,1600,10\n",
        "power,T,T_std\nkW/m,°C,°C\n25,1226.85,10\n30,1326.85,10\n",
        "power (W/cm),T (°F),T_std\n250,2240.33,18\n300,2420.33,18\n",
    ],
)
def test_measurements_in_any_unit_are_the_same(text, tmp_path):
    (tmp_path / "m.csv").write_text(text)
    experiments = read_measurements(tmp_path / "m.csv", None, ROD)[1]
    np.testing.assert_allclose(experiments.known["power"], [25, 30])
    np.testing.assert_allclose([*experiments.measured, *experiments.std], [1500, 1600, 10, 10])


def test_a_covariance_is_in_the_measurements_unit():
    table = pd.DataFrame({"power": [25, 30], "T (°F)": [2240.33, 2420.33]})
    experiments = read_measurements(table, 18**2 * np.array([[1, 0.5], [0.5, 1]]), ROD)[1]
    np.testing.assert_allclose(experiments.covariance, [[100, 50], [50, 100]])


def test_priors_and_limits_are_converted_and_findings_have_units():
    priors = {"power (W/cm)": 250, "gap": UNIT | {"low": 100, "high": 300, "unit": "um"}}
    result = propagate(ROD, priors, limits={"T (°C)": 1326.85}, samples=4000, sobol=False)
    assert result.exceedance["limit"][0] == pytest.approx(1600)
    assert result.exceedance["probability"][0] == pytest.approx(0.25, abs=0.03)
    assert "T above 1600 K" in repr(result)
    measured = pd.DataFrame([{"T (°C)": 1226.85, "T_std": 40}])
    posterior = assimilate(ROD, priors, measured, samples=10_000)
    assert posterior.summary["mean"][0] == pytest.approx(0.2, abs=0.002)
    with pytest.raises(InputError, match="gap is in kg, which cannot be converted to mm"):
        propagate(ROD, {"power": 25, "gap (kg)": 1})


def test_a_measurements_std_is_not_taken_for_the_output_of_that_name():
    model = stand_in(lambda a: [a, 0 * a], "a", ["keff", "keff_std"])
    table = pd.DataFrame([{"keff": 1.0, "keff_std": 0.01}])
    experiments = read_measurements(table, None, model)[1]
    assert (experiments.labels, experiments.std.tolist()) == (["keff[1]"], [0.01])
    with pytest.raises(InputError, match="Call the former keff_measurement_std"):
        read_measurements(table.assign(keff_std_std=0.001), None, model)
    both = table.assign(keff_std_std=0.001, keff_measurement_std=0.02)
    assert read_measurements(both, None, model)[1].std.tolist() == [0.02, 0.001]


def test_labels_become_codes_and_a_constant_must_keep_its_value():
    more = {"choices": {"fuel": ["MOX", "UO2"]}, "constants": {"length": 3.6}}
    model = stand_in(lambda a, fuel: a + fuel, ["a", "fuel"], **more)
    table = pd.DataFrame({"fuel": ["uo2", "MOX"], "length": 3.6, "y": 1, "y_std": 1})
    assert read_measurements(table, None, model)[1].known["fuel"].tolist() == [1, 0]
    case = {"a": 2, "fuel": "UO2", "length": 3.6}
    assert propagate(model, case, samples=100).metrics["mean.y"] == 3
    for change, message in (({"fuel": "UN"}, "one of MOX, UO2"), ({"length": 4}, "length = 3.6")):
        with pytest.raises(InputError, match=message):
            read_measurements(table.assign(**change), None, model)
        with pytest.raises(InputError, match=message):
            propagate(model, case | change)
