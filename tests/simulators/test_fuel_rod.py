import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad, solve_ivp

from reactorml.errors import InputError
from reactorml.files.settings import read_yaml
from reactorml.priors import Priors
from reactorml.simulators.fuel import gap as fuel_gap
from reactorml.simulators.fuel import materials
from reactorml.simulators.fuel import solver as fuel_solver
from reactorml.simulators.fuel.inputs import Rods
from reactorml.simulators.fuel_rod import (
    ASSIMILATION_PRIORS,
    OUTPUT,
    TRAINING_PRIORS,
    FuelRod,
    RodSettings,
)

ROD = FuelRod()
PUBLISHED = FuelRod(RodSettings(relocation="published"))
IFA432 = pd.DataFrame(
    {
        "volume_power": [358e6, 368e6],
        "outer_radius": [5.3405e-3, 5.264e-3],
        "gap_width": [0.114e-3, 0.1905e-3],
    }
)


def cases(**columns):
    return ROD.cases(pd.DataFrame(columns))


def campaign(size):
    return Priors(TRAINING_PRIORS).sample(size, seed=1)[ROD.inputs].to_numpy()


def test_correlations_match_tabulated_values():
    t = np.array([600.0, 1000, 1500])
    assert_allclose(materials.fuel_conductivity(t), [5.2265, 3.4607, 2.4615], atol=1e-4)
    at_room = 9.8e-6 * 293.15 - 2.61e-3
    assert_allclose(materials.fuel_strain(t) + at_room, [3.27e-3, 7.2123e-3, 1.2629e-2], atol=1e-7)
    assert materials.clad_conductivity(600.0) == pytest.approx(16.475, abs=1e-3)
    assert materials.helium_conductivity(600.0) == pytest.approx(0.24466, abs=1e-5)


def test_conductivity_integral_inverts():
    t = np.linspace(500, 9999, 50_000)
    assert_allclose(materials.fuel_temperature(materials.conductivity_integral(t)), t, 0, 1e-7)


@pytest.mark.parametrize("hole", [0, 1e-3])
def test_constant_conductivities_give_the_textbook_drops(monkeypatch, hole):
    monkeypatch.setattr(materials, "conductivity_integral", lambda t: 3 * t)
    monkeypatch.setattr(materials, "fuel_temperature", lambda integral: integral / 3)
    monkeypatch.setattr(materials, "clad_conductivity", lambda t: np.full_like(t, 15))
    q, b, gap, wall = 3e8, 5e-3, 1e-4, 1e-3
    state = ROD.solve(
        cases(volume_power=[q], inner_radius=hole, outer_radius=b, gap_width=gap, clad_width=wall)
    )
    power = q * np.pi * (b**2 - hole**2)
    annulus = 1 - 2 * np.log(b / hole) / ((b / hole) ** 2 - 1) if hole else 1
    assert_allclose(
        state.centre_temperature - state.surface_temperature, power / (4 * np.pi * 3) * annulus
    )
    assert_allclose(
        state.clad_inner_temperature - 513.15, power * np.log(6.1 / 5.1) / (2 * np.pi * 15)
    )


def test_the_gap_carries_the_power_in_every_case():
    x = campaign(10_000)
    rods, state = Rods(*x.T), ROD.solve(x)
    assert (state.hot_gap < 0).any()
    power = rods.volume_power * np.pi * (rods.outer_radius**2 - rods.inner_radius**2)
    conductance = state.h_gas + state.h_radiation + state.h_contact
    drop = power / (2 * np.pi * rods.outer_radius * conductance)
    assert_allclose(state.surface_temperature - state.clad_inner_temperature, drop, 0, 1e-6)


@pytest.mark.parametrize("row", campaign(4))
def test_profile_and_gap_match_an_integration_of_fouriers_law(row):
    rod, state = Rods(*row), fuel_solver.Solution(*np.ravel(ROD.solve(row[None])))
    a, b = rod.inner_radius, rod.outer_radius

    def slope(r, t):
        conductivity = rod.fuel_conductivity * materials.fuel_conductivity(t)
        return -rod.volume_power * (r**2 - a**2) / (2 * r * conductivity)

    profile = solve_ivp(
        slope, (b, a), [state.surface_temperature], rtol=1e-12, atol=1e-9, dense_output=True
    ).sol
    assert state.centre_temperature == pytest.approx(profile(a)[0], abs=1e-6)
    strain = quad(lambda r: 2 * r * materials.fuel_strain(profile(r)[0]), a, b)[0] / (b**2 - a**2)
    relocated = fuel_gap.relocated_fraction(rod.volume_power * np.pi * b**2, "continuous")
    clad = 6.721e-6 * ((state.clad_inner_temperature + 513.15) / 2 - 293.15)
    bore = (b + rod.gap_width) * (1 + rod.clad_expansion * clad)
    pellet = b * (1 + rod.fuel_expansion * strain) + rod.fuel_relocation * relocated * rod.gap_width
    assert state.hot_gap == pytest.approx(bore - pellet, abs=1e-10)


def test_ifa432_matches_a_separate_implementation():
    state = PUBLISHED.solve(ROD.cases(IFA432))
    assert_allclose(state.centre_temperature, [1432.6, 1655.0], atol=0.1)
    assert_allclose(state.surface_temperature, [753.2, 886.9], atol=0.05)
    assert_allclose(state.clad_inner_temperature, [563.3, 563.2], atol=0.05)
    assert_allclose(state.hot_gap, [45.7e-6, 88.9e-6], atol=0.05e-6)
    assert_allclose(state.h_gas, [4856, 2848], atol=1)
    assert_allclose(state.h_radiation, [44.3, 61.0], atol=0.05)


@pytest.mark.parametrize(
    ("name", "kelvin_per_percent"),
    [
        ("outer_radius", [18.2, 21.2]),
        ("volume_power", [10.4, 12.5]),
        ("fuel_conductivity", [-7.7, -8.6]),
        ("gap_width", [3.5, 5.1]),
        ("gas_conductance", [-2.4, -3.8]),
        ("inner_radius", [-1.9, -2.3]),
        ("fuel_expansion", [-1.9, -2.0]),
        ("fuel_relocation", [-1.6, -2.3]),
        ("clad_conductivity", [-0.6, -0.5]),
        ("clad_width", [0.6, 0.5]),
        ("clad_expansion", [0.4, 0.3]),
        ("contact_conductance", [0, 0]),
    ],
)
def test_sensitivities_match_a_separate_implementation(name, kelvin_per_percent):
    x = ROD.cases(IFA432)
    step = x * 0.01 * (np.array(ROD.inputs) == name)
    change = (PUBLISHED.means(x + step) - PUBLISHED.means(x - step))[:, 0] / 2
    assert_allclose(change, kelvin_per_percent, atol=0.11)


@pytest.mark.parametrize("rod", [ROD, PUBLISHED])
def test_ifa432_is_within_two_percent_of_the_paper(rod):
    assert_allclose(rod.predict(IFA432)[OUTPUT], [1423.4, 1644.4], rtol=0.02)


@pytest.mark.parametrize("power", [20e3, 40e3])
def test_only_the_published_relocation_jumps(power):
    x = cases(volume_power=power / (np.pi * 5.264e-3**2) * np.array([1 - 1e-9, 1 + 1e-9]))
    assert np.ptp(ROD.means(x)) < 1e-4
    assert np.ptp(PUBLISHED.means(x)) > 5


def test_solver_noise_is_below_a_microkelvin():
    x = cases(volume_power=np.linspace(3e8, 3.01e8, 500))
    assert abs(np.diff(ROD.means(x)[:, 0], 3)).max() < 1e-6


def test_a_case_does_not_depend_on_its_batch():
    x = campaign(5000)
    assert_array_equal(ROD.means(x)[4090:4100], ROD.means(x[4090:4100]))


def test_no_power_leaves_the_coolant_temperature():
    assert ROD.means(cases(volume_power=[0]))[0, 0] == pytest.approx(513.15, abs=1e-6)


def test_closing_the_gap_is_continuous_and_brings_contact():
    x = cases(gap_width=np.linspace(80e-6, 0, 2000))
    state = ROD.solve(x)
    closed = state.hot_gap < 0
    assert 0 < closed.sum() < len(x)
    assert_array_equal(state.h_contact > 0, closed)
    steps = np.diff(state.centre_temperature)
    assert steps.min() > -0.5 and steps.max() <= 1e-6
    x[:, ROD.inputs.index("contact_conductance")] = 1.5
    assert_array_equal(ROD.means(x)[:, 0] < state.centre_temperature - 1e-6, closed)


def test_contact_pressure_tends_to_the_thin_tube_formula():
    pressure = fuel_gap.contact_pressure(np.array(-1e-6), 5e-3, 5e-6, np.array(600.0))
    assert pressure == pytest.approx((1.088e11 - 5.475e7 * 600) * 5e-6 * 1e-6 / 5e-3**2, rel=2e-3)


@pytest.mark.parametrize(
    ("x", "factor"),
    [
        (4e-6, 0.4166 * 2e-3),
        (1e-3, 0.00125),
        (5e-3, 0.4166 * 333.3 * 25e-6),
        (0.02, 0.4166 * 0.058),
    ],
)
def test_contact_conductance_follows_each_published_range(x, factor):
    spacing = np.exp(5.738) * (3.937e7 * 3.5e-6) ** -0.528
    found = fuel_gap.contact_conductance(np.array(x * 680e6), 4.0, 12.0, 4e-6, 3e-6)
    assert found == pytest.approx(factor * 6 / (5e-6 * spacing), rel=1e-3)


def test_means_are_nan_only_for_impossible_and_runaway_cases():
    x = cases(volume_power=[3e8, 3e8, 3e8, 1e12])
    x[1, ROD.inputs.index("inner_radius")] = 6e-3
    x[2, 1] = np.nan
    assert_array_equal(np.isnan(ROD.means(x)[:, 0]), [False, True, True, True])


def test_running_out_of_iterations_is_not_a_result(monkeypatch):
    monkeypatch.setattr(fuel_solver, "_MAX_ITERATIONS", 2)
    assert np.isnan(ROD.means(ROD.cases(IFA432))).all()


def test_predict_keeps_rows_and_reports_trouble(caplog):
    frame = pd.DataFrame({"rod": list("abc"), "Volume Power": [3e8, 1.2e9, 1e12]}, index=[2, 3, 4])
    with caplog.at_level(logging.WARNING):
        result = ROD.predict(frame)
    added = [OUTPUT, f"{OUTPUT}_std", f"{OUTPUT}_lower", f"{OUTPUT}_upper", "in_domain"]
    assert list(result) == [*frame, *added]
    assert list(result.in_domain) == [True, False, False]
    assert result[OUTPUT][3] > 3113 and np.isnan(result[OUTPUT][4])
    assert result[f"{OUTPUT}_std"][2] == 0
    assert "did not converge below 10,000 K, first in row 4" in caplog.text
    assert "1073 K, first in row 3" in caplog.text


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"inner_radius": [1e-3, 6e-3]}, "row 1: inner_radius is '0.006'. It must be below"),
        ({"gap_width": [-1e-6]}, "row 0: gap_width .* zero or more"),
        ({"clad_width": [0]}, "above zero"),
        ({"gap_width": [0.19]}, "in metres"),
        ({"fuel_roughness": [2.2]}, "in metres"),
        ({"volume_power": [368]}, "W/m3"),
        ({"gap_width": [1e-4, None]}, "row 1: gap_width is blank"),
        ({"gap_width": ["wide"]}, "'wide'. It must be a number"),
        ({"fuel_conductivty": [1]}, "Did you mean 'fuel_conductivity'"),
        ({"gap": [1e-4], "volume_power": [3e8]}, "Did you mean 'gap_width'"),
        ({"gap_width_mm": [0.1]}, "Did you mean 'gap_width'"),
        ({"linear_power": [3e4], "gap_width": [1e-4]}, "Did you mean 'volume_power'"),
        ({"gap_width": [1e-4], "Gap Width": [2e-4]}, "two columns"),
        ({"x": [1]}, "none of the rod's inputs"),
    ],
)
def test_bad_tables_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        ROD.predict(pd.DataFrame(columns))


def test_other_columns_are_not_taken_for_misspellings():
    frame = IFA432.assign(outer_radius_std=1e-6, origin="measured", id=1, centre_temperature=1.0)
    assert_array_equal(ROD.predict(frame)[OUTPUT], ROD.predict(IFA432)[OUTPUT])


@pytest.mark.parametrize(
    ("name", "priors"), [("training", TRAINING_PRIORS), ("assimilation", ASSIMILATION_PRIORS)]
)
def test_the_project_holds_the_built_in_priors(name, priors):
    written = read_yaml(Path(__file__).parents[2] / "projects" / "ifa432" / f"{name}-priors.yaml")
    assert list(written.items()) == list(priors.items())


def test_inputs_in_other_units_are_converted():
    stated = pd.DataFrame({"gap_width (um)": [150.0], "volume_power (MW/m3)": [368.0]})
    plain = pd.DataFrame({"gap_width": [1.5e-4], "volume_power": [368e6]})
    assert FuelRod().predict(stated)[OUTPUT][0] == FuelRod().predict(plain)[OUTPUT][0]
