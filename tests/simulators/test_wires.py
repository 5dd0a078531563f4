import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from reactorml.flux.scans.preprocessing import PreprocessingSettings, prepare_profiles
from reactorml.flux.scans.shapes import to_shapes
from reactorml.simulators.wires import physics
from reactorml.simulators.wires.scans import WireSettings, simulate_campaign, simulate_wires


@pytest.fixture(scope="module")
def campaign():
    return simulate_campaign(WireSettings())


@pytest.fixture(scope="module")
def shapes(campaign):
    return to_shapes(prepare_profiles(campaign.scans, PreprocessingSettings()))


def test_diffusion_from_a_plane_source_decays_exponentially():
    source = np.zeros((2, len(physics.MESH)))
    source[:, 130] = 1 / physics.STEP
    absorption, distance = np.array([[1.0], [2.0]]), np.abs(physics.MESH - physics.MESH[130])
    root = np.sqrt(absorption)
    expected = np.exp(-distance * root / 5) / (2 * 5 * root)
    flux = physics.diffuse(5, absorption + 0 * source, source)
    np.testing.assert_allclose(flux[:, 90:170], expected[:, 90:170], rtol=0.01)


def test_inserting_the_bank_pushes_the_flux_down():
    flux = physics.fast_flux(np.array([100.0, 45, 33]))
    centroid = flux @ physics.MESH / flux.sum(axis=1)
    assert centroid[0] == pytest.approx(physics.ACTIVE_HEIGHT / 2, abs=0.2)
    assert np.all(np.diff(centroid) < -0.5)


def test_core_and_flaws(campaign):
    truth = campaign.truth
    assert truth.groupby("kind").assembly.nunique().to_dict() == {"control": 6, "fuel": 26}
    assert campaign.shapes.shape == (86 * 32, 180)
    assert 0.97 < len(campaign.scans) / campaign.shapes.size < 0.99
    assert truth[truth.assembly == "C5"].group.sum() == 33
    assert truth[truth.outlier].assembly.sort_values().tolist() == ["C7", "E5", "G5", "G7"]
    assert 10 < np.count_nonzero(truth["shift"]) < 50


def test_corrected_counts_scatter_about_the_true_shapes_as_poisson(campaign, shapes):
    residuals = (shapes.values - campaign.shapes) / shapes.noise
    assert np.nanstd(residuals) == pytest.approx(1, abs=0.01)
    floor = np.sqrt(np.nanmean(shapes.noise**2, axis=1))
    assert np.all((np.percentile(floor, [1, 99]) > 0.04) & (np.percentile(floor, [1, 99]) < 0.07))


def test_unclustered_errors_are_in_the_published_ranges(campaign, shapes):
    errors = {"fuel": [], "control": []}
    for _, own in campaign.truth.groupby("assembly"):
        design = np.vander(shapes.state.bank_position[own.index], 3)
        fit = design @ np.linalg.lstsq(design, campaign.shapes[own.index])[0]
        squared = np.nanmean((fit - shapes.values[own.index]) ** 2, axis=1)
        errors[own.kind.iloc[0]].extend(100 * np.sqrt(squared))
    assert 5 < np.percentile(errors["fuel"], 25) < np.percentile(errors["fuel"], 95) < 10
    assert 18 < np.percentile(errors["control"], 90) < 25


def test_the_seed_decides_everything():
    first, again, other = (
        simulate_wires(WireSettings(cycles=3, positions="c5, B3", seed=seed))[0]
        for seed in (1, 1, 2)
    )
    pd.testing.assert_frame_equal(first, again)
    assert not first.equals(other)


def test_a_position_off_the_grid_is_refused():
    with pytest.raises(ValidationError, match="Z12"):
        WireSettings(positions=["Z12"])
