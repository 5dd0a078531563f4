"""Peaking against closed forms, and its intervals against the simulator's noise-free shapes."""

import numpy as np
import pandas as pd
import pytest

from reactorml.flux.bands.peaking import QUANTITIES, peaking, summarise
from reactorml.flux.estimator import FluxRegressor
from reactorml.simulators.wires.scans import WireSettings, simulate_campaign

EVEN = (np.arange(60) + 0.5) / 60
UNEVEN = EVEN + 0.03 * np.sin(2 * np.pi * EVEN)


@pytest.mark.parametrize("z", [EVEN, (np.arange(61) + 0.5) / 61, UNEVEN])
def test_a_cosine_peaks_at_half_pi(z):
    found = peaking(z, 7 * np.cos(np.pi * (z - 0.5)))
    np.testing.assert_allclose(found, [np.pi / 2, 0.5, 0], atol=1e-3)


@pytest.mark.parametrize("z", [EVEN, UNEVEN])
def test_a_skewed_shape_has_its_closed_form(z):
    # z^2 (1 - z) has the mean 1/12, its peak of 4/27 at 2/3, and 5/16 of its area below 1/2.
    np.testing.assert_allclose(peaking(z, z**2 * (1 - z)), [16 / 9, 2 / 3, 3 / 8], atol=1e-3)


def test_a_peak_at_the_end_and_a_flat_shape_stay_on_the_wire():
    factor, position, offset = peaking(EVEN, np.array([EVEN, np.ones(60)]))
    np.testing.assert_allclose(factor, [2 * EVEN[-1], 1])
    np.testing.assert_allclose(position, EVEN[[-1, 0]])
    np.testing.assert_allclose(offset, [0.5, 0], atol=1e-12)


def test_a_normal_tilt_gives_the_normal_interval():
    tilts = np.random.default_rng(0).normal(0.2, 0.1, (20_000, 1))
    offset = summarise(EVEN, 1 + 4 * tilts * (EVEN - 0.5))[6:]
    np.testing.assert_allclose(offset, [0.2, 0.2 - 0.196, 0.2 + 0.196], atol=0.006)


@pytest.fixture(scope="module")
def forecast():
    """The model, and for 60 unseen cycles the true peaking beside each cluster's forecast."""
    positions = ["B3", "B5", "D4", "F6", "C5"]
    campaign = simulate_campaign(
        WireSettings(cycles=120, points=60, positions=positions, displaced=0, seed=3)
    )
    scans = campaign.scans
    regressor = FluxRegressor().fit(scans[scans["cycle"] <= "C060"])
    truth = campaign.truth.assign(
        **{
            f"true_{n}": v
            for n, v in zip(QUANTITIES, peaking(campaign.z, campaign.shapes), strict=True)
        }
    )
    new = scans[scans["cycle"] > "C060"]
    wires = new.groupby(["cycle", "assembly", "bank_position"])["counts"].agg(["max", "mean"])
    wires = wires.reset_index().merge(truth)
    return regressor, wires.merge(regressor.predict_peaking(new))


@pytest.mark.parametrize("name", QUANTITIES)
def test_intervals_cover_the_noise_free_shapes(forecast, name):
    fuel = forecast[1].query("kind == 'fuel'")
    inside = fuel[f"true_{name}"].between(fuel[f"{name}_lower"], fuel[f"{name}_upper"])
    # A cycle's wires miss together: 60 cycles give a standard error of up to 3 points.
    assert 0.87 < inside.mean() < 0.995


def test_noise_does_not_inflate_the_peaking_factor(forecast):
    fuel = forecast[1].query("kind == 'fuel'")
    truth = fuel["true_peaking_factor"].mean()
    assert (fuel["max"] / fuel["mean"]).mean() > 1.03 * truth
    assert fuel["peaking_factor"].mean() == pytest.approx(truth, rel=0.01)


def test_each_cluster_has_its_own_row_whatever_else_is_asked(forecast):
    regressor, wires = forecast
    asked = pd.DataFrame({"assembly": ["c5", "B3", "C5"], "bank_position": 67.0, "z": [1, 2, 3]})
    table = regressor.predict_peaking(asked)
    assert list(zip(table["assembly"], table["cluster"], strict=True)) == [
        ("C5", 0),
        ("C5", 1),
        ("B3", 0),
    ]
    assert table["probability"][:2].sum() == pytest.approx(1)
    peaked = wires.query("assembly == 'C5'")["group"].mean()
    assert table["probability"][:2].min() == pytest.approx(peaked, abs=0.2)
    pd.testing.assert_frame_equal(regressor.predict_peaking(asked[:1]), table[:2])
    assert list(regressor.predict_peaking(asked[:0])) == list(table)


def test_the_parts_of_the_spread_add_up(forecast):
    table = forecast[0].predict(pd.DataFrame({"assembly": ["C5", "B3"], "bank_position": 67.0}))
    np.testing.assert_allclose(np.hypot(table["model_std"], table["noise_std"]), table["std"])
    assert (table[["model_std", "noise_std"]] > 0).all(axis=None)
