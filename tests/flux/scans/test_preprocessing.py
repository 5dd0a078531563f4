import logging

import numpy as np
import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.flux.scans.preprocessing import PreprocessingSettings, prepare_profiles


@pytest.fixture
def scans():
    """Four cycles, not in alphabetical order, of two wires with five points."""
    index = pd.MultiIndex.from_product(
        [["d", "a", "c", "b"], ["B3", "C5"], np.arange(5.0)], names=["cycle", "assembly", "z"]
    )
    return index.to_frame(index=False).assign(
        counts=100.0 + np.arange(40), bank=np.repeat([60.0, 71, 65, 68], 10)
    )


def prepare(scans, **settings):
    return prepare_profiles(scans, PreprocessingSettings(**settings))


def changed(scans, row, column, value):
    scans = scans.astype({column: object}) if isinstance(value, str) else scans.copy()
    scans.loc[row, column] = value
    return scans


def test_wires_become_rows_whatever_the_order_within_a_cycle(scans):
    profiles = prepare(scans.iloc[np.arange(40).reshape(4, 10)[:, ::-1].ravel()])
    assert profiles.cycles == ["d", "a", "c", "b"]
    assert profiles.assembly.tolist() == ["B3", "C5"] * 4
    assert profiles.state["bank"].tolist() == [60, 60, 71, 71, 65, 65, 68, 68]
    np.testing.assert_array_equal(profiles.values, 100 + np.arange(40).reshape(8, 5))


def test_blank_and_absent_points_are_alike(scans):
    blank, absent = prepare(changed(scans, 4, "counts", np.nan)), prepare(scans.drop(4))
    np.testing.assert_array_equal(blank.values, absent.values)
    np.testing.assert_array_equal(np.isnan(absent.noise), np.arange(40).reshape(8, 5) == 4)


def test_wires_with_their_own_positions_are_padded(scans):
    profiles = prepare(scans.assign(z=scans.z + np.repeat(np.arange(8) / 10, 5)).drop(7))
    np.testing.assert_allclose(profiles.z[1], [0.1, 1.1, 3.1, 4.1, 4.1])
    np.testing.assert_array_equal(profiles.values[1], [105, 106, 108, 109, np.nan])


@pytest.mark.parametrize("form", ["hours", "timestamps", "clock", "once a wire"])
def test_one_half_life_doubles_counts_and_noise(scans, form):
    hours = 20 + 12.7 * (scans.assembly == "C5")
    stamps = pd.Timestamp("2020-01-01") + pd.to_timedelta(hours + scans.bank * 240, unit="h")
    time = {"timestamps": stamps, "clock": hours % 24, "once a wire": hours.where(scans.z == 0)}
    profiles = prepare(scans.assign(time=time.get(form, hours), date=stamps.dt.normalize()))
    counts, growth = scans.counts.to_numpy().reshape(8, 5), np.tile([[1], [2]], (4, 1))
    np.testing.assert_allclose(profiles.values, counts * growth)
    np.testing.assert_allclose(profiles.noise, np.sqrt(counts) * growth)


def test_signal_decides_correction_and_noise(scans):
    scans = scans.assign(counts=10.5, time=scans.z)
    rate = prepare(scans, signal="rate", half_life=1)
    np.testing.assert_allclose(rate.values[3], 10.5 * 2 ** np.arange(5))
    assert rate.noise is None
    assert np.all(prepare(scans, signal="corrected").values == 10.5)
    assert prepare(scans.drop(columns="time")).noise is None
    with pytest.raises(InputError, match="signal=rate"):
        prepare(scans)


def test_a_zero_count_has_noise(scans):
    assert prepare(changed(scans, 0, "counts", 0)).noise[0, 0] == 1


def test_given_uncertainty_is_used_where_it_makes_sense(scans):
    scans = scans.assign(uncertainty=3.0)
    assert np.all(prepare(scans, signal="corrected").noise == 3)
    faulty = changed(scans, 0, "uncertainty", -1)
    assert prepare(faulty).noise[0].tolist() == [10, 3, 3, 3, 3]
    assert prepare(faulty, signal="corrected").noise is None


def test_default_state_leaves_out_what_is_not_one(scans, caplog):
    by_cycle = {
        "fuel_cycle": [1, 1, 2, 2],
        "burnup": [0.1, 2.5, 4.0, 9.3],
        "map": [7, 8, 9, 10],
        "RunID": [310, 322, 340, 377],
        "taken": [20200105, 20200211, 20200320, 20200501],
        "power": [20, 20, 20, 20],
    }
    scans = scans.assign(**{name: np.repeat(values, 10) for name, values in by_cycle.items()})
    with caplog.at_level(logging.INFO, "reactorml"):
        profiles = prepare(scans.assign(row=np.arange(40), origin="measured"))
    assert list(profiles.state) == ["bank", "fuel_cycle", "burnup"]
    assert "power (constant)" in caplog.text
    assert prepare(scans[["cycle", "assembly", "z", "counts"]]).state.shape == (8, 0)


def test_named_state_ignores_case_and_may_differ_between_wires(scans):
    profiles = prepare(scans.assign(mass=np.repeat(np.arange(8), 5)), state="Mass, bank")
    assert list(profiles.state) == ["Mass", "bank"]
    assert profiles.state["Mass"].tolist() == list(range(8))
    with pytest.raises(InputError, match=r"'boron'.*choose from: bank"):
        prepare(scans, state=["boron"])


@pytest.mark.parametrize(
    ("row", "column", "value", "message"),
    [
        (11, "z", 0.0, "cycle a, assembly B3, z = 0.0, the point appears more than once"),
        (11, "z", np.nan, "z is blank"),
        (11, "counts", -5, "z = 1.0, counts is negative"),
        (11, "counts", "lost", "counts is 'lost'"),
        (11, "counts", np.inf, "not a finite number"),
        (11, "assembly", " ", "assembly is blank in row 11"),
        (11, "cycle", None, "cycle is blank in row 11"),
        (11, "bank", 50, "bank changes along the wire"),
        (slice(10, 19), "bank", np.nan, "cycle a.*bank is blank"),
        (slice(15, 19), "counts", 0, "cycle a, assembly C5.*no signal"),
        (slice(15, 19), "counts", np.nan, "cycle a, assembly C5.*no signal"),
        (slice(0, 34), "time", 1.0, "cycle b, assembly C5.*time is blank"),
        (slice(None), "time", np.arange(40) * 600.0, "half-lives"),
    ],
)
def test_faults_are_named(scans, row, column, value, message):
    with pytest.raises(InputError, match=message):
        prepare(changed(scans, row, column, value), state="bank")


def test_missing_column_and_empty_table(scans):
    with pytest.raises(InputError, match="no column z"):
        prepare(scans.drop(columns="z"))
    with pytest.raises(InputError, match="no rows"):
        prepare(scans[:0])


def test_a_code_for_a_missing_point_is_not_taken_for_a_dead_wire(scans):
    with pytest.raises(InputError, match=r"assembly B3, z = 1\.0.*-999"):
        prepare(changed(scans, 11, "counts", -999), signal="corrected")


def test_a_flux_too_large_for_a_count_has_no_counting_noise(scans):
    assert prepare(scans.assign(counts=scans["counts"] * 1e11)).noise is None


def test_a_burnup_in_whole_steps_is_no_serial_number(scans):
    steps = np.repeat([1, 2, 3, 4], 10)
    assert list(prepare(scans.assign(burnup=steps, batch=steps)).state) == ["bank", "burnup"]
