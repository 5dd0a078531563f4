from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import zscore

from reactorml.errors import InputError
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.scans.shapes import to_shapes, z_scores

Z = (np.arange(60) + 0.5) / 60


def family(count, seed, z=Z, assembly="A"):
    """Tilted sines with 2% noise whose true mean over 0 < z < 1 is 500."""
    random = np.random.default_rng(seed)
    z = np.broadcast_to(z, (count, z.shape[-1]))
    tilt = random.normal(0, 0.2, (count, 1))
    values = 500 * (0.2 + 0.4 * np.pi * np.sin(np.pi * z) + tilt * np.sin(2 * np.pi * z))
    noise = 0.02 * values
    cycles, state = np.arange(count).astype(str), pd.DataFrame(index=range(count))
    return Profiles(cycles, np.full(count, assembly), state, z, random.normal(values, noise), noise)


def without(profiles, lost):
    return replace(profiles, values=np.where(lost, np.nan, profiles.values))


def means(profiles, reference=None):
    return np.nanmean(profiles.values / to_shapes(profiles, reference).values, axis=1)


def test_complete_profiles_are_divided_by_their_mean():
    profiles = family(5, 0)
    shapes, mean = to_shapes(profiles), profiles.values.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(shapes.values, profiles.values / mean)
    np.testing.assert_allclose(shapes.noise, profiles.noise / mean)


@pytest.mark.parametrize("assembly", ["A", "unknown"])
@pytest.mark.parametrize("lost", [Z > 0.75, abs(Z - 0.4) < 0.2])
def test_long_gaps_do_not_bias_the_mean(lost, assembly):
    gapped = without(family(40, 1, assembly=assembly), lost)
    assert abs(np.nanmean(gapped.values) / 500 - 1) > 0.1
    np.testing.assert_allclose(means(gapped, family(40, 2)), 500, rtol=0.015)
    assert np.isnan(to_shapes(gapped, family(40, 2)).values[:, lost]).all()


def test_profiles_fill_each_other_when_none_is_complete():
    centres = np.linspace(0, 1, 40)[:, None]
    np.testing.assert_allclose(means(without(family(40, 3), abs(Z - centres) < 0.15)), 500, 0.02)


def test_wires_at_differing_positions():
    z = Z + np.random.default_rng(0).uniform(-0.008, 0.008, (30, 60))
    lost = (np.arange(30)[:, None] < 5) & (z > 0.7)
    np.testing.assert_allclose(means(without(family(30, 4, z), lost)), 500, rtol=0.025)


def test_an_assembly_that_is_always_shorter_has_its_own_height():
    short = without(family(10, 5), (Z > 0.5) & (np.arange(10)[:, None] < 5))
    short = replace(short, assembly=np.repeat(["short", "long"], 5))
    np.testing.assert_allclose(np.nanmean(to_shapes(short).values, axis=1), 1)


def test_positions_outside_the_reference_are_refused():
    profiles = family(3, 0)
    with pytest.raises(InputError, match="unit of z"):
        to_shapes(replace(profiles, z=profiles.z + 5), profiles)


def test_z_scores():
    values = without(family(4, 7), Z < 0.1).values
    np.testing.assert_allclose(z_scores(values), zscore(values, axis=1, nan_policy="omit"))
    assert not z_scores(np.full((1, 7), 0.1)).any()
