import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import AffinityPropagation
from sklearn.metrics import adjusted_rand_score

from reactorml.errors import InputError
from reactorml.flux.clustering.geometry import separation
from reactorml.flux.clustering.groups import ClusterSettings, cluster_assembly, cluster_core
from reactorml.flux.scans.preprocessing import PreprocessingSettings, prepare_profiles
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.scans.shapes import to_shapes
from reactorml.simulators.wires.scans import CONTROLS, WireSettings, simulate_wires

Z = np.linspace(0, 1, 90)


def wires(groups, noise=0.04, shift=0.0, bank_effect=0.15, seed=0):
    """Sines that a bank tilts; groups 1, 2 and 3 each have a bump of their own."""
    random, groups = np.random.default_rng(seed), np.asarray(groups)
    bank = random.uniform(-1, 1, len(groups))
    z = Z - np.reshape(shift, (-1, 1))
    bump = np.exp(-(((z - np.array([9, 0.85, 0.2, 0.5])[groups, None]) / 0.06) ** 2))
    values = 0.5 + np.sin(np.pi * z) + bank_effect * bank[:, None] * np.sin(2 * np.pi * z)
    values = random.normal(values + 0.6 * bump, noise)
    cycles, names = np.arange(len(groups)).astype(str), np.full(len(groups), "A")
    z = np.tile(Z, (len(groups), 1))
    return Profiles(cycles, names, pd.DataFrame({"bank": bank}), z, values, None)


def cluster(shapes, **settings):
    return cluster_assembly(shapes, ClusterSettings(**settings), seed=0)


@pytest.mark.parametrize(("seed", "cycles"), [(0, 86), (1, 76)])
def test_simulated_groups_are_recovered_and_fuel_stays_whole(seed, cycles):
    scans, truth = simulate_wires(WireSettings(seed=seed))
    shapes = to_shapes(prepare_profiles(scans, PreprocessingSettings()))
    rows = np.isin(shapes.cycle, shapes.cycles[:cycles])
    for name, found in cluster_core(shapes.select(rows), ClusterSettings(), 0).items():
        own = truth[rows & (truth.assembly == name)]
        if name in CONTROLS:
            assert adjusted_rand_score(own.group.mask(own.outlier, -1), found.labels) >= 0.95
            assert found.agreement.ari > 0.9
        else:
            assert not found.labels.any()


@pytest.mark.parametrize("noise", [0.002, 0.1])
@pytest.mark.parametrize("sizes", [(50, 30), (72, 8), (40, 25, 15), (9, 6), (30, 20, 15, 10)])
def test_other_groups_are_found_and_numbered_by_size(sizes, noise):
    groups = np.random.default_rng(0).permutation(np.repeat(range(len(sizes)), sizes))
    found = cluster(wires(groups, noise, bank_effect=0.08))
    np.testing.assert_array_equal(found.labels, groups)
    np.testing.assert_array_equal(found.affinity_labels, groups)
    np.testing.assert_allclose(found.centres[1], found.curves[groups == 1].mean(axis=0))


def test_groups_show_through_a_strong_bank_effect():
    groups = np.repeat([0, 1], [50, 30])
    np.testing.assert_array_equal(cluster(wires(groups, bank_effect=0.6)).labels, groups)


@pytest.mark.parametrize("count", [1, 2, 5, 12, 30, 80])
@pytest.mark.parametrize("noise", [0.001, 0.05])
def test_a_continuum_is_one_cluster(count, noise):
    found = cluster(wires([0] * count, noise, bank_effect=0.4))
    assert found.n_clusters == 1
    assert not found.labels.any()


def test_displaced_wires_are_neither_a_cluster_nor_outliers():
    shift = np.repeat([0, 0.04], [72, 8])
    assert not cluster(wires([0] * 80, 0.005, shift, bank_effect=0.01)).labels.any()


def test_lone_profiles_are_set_aside_unless_asked():
    shapes = wires([0] * 50 + [1] * 30 + [2, 3], noise=0.02)
    assert cluster(shapes).labels.tolist() == [0] * 50 + [1] * 30 + [-1, -1]
    kept = cluster(shapes, outlier_factor=None)
    assert kept.labels.min() == 0
    assert kept.labels[:80].tolist() == [0] * 50 + [1] * 30


@pytest.mark.parametrize("settings", [{}, {"clusters": 2}, {"preference": -10}])
@pytest.mark.parametrize("count", [1, 20])
def test_identical_profiles_are_one_cluster(settings, count):
    assert not cluster(wires([0] * count, noise=0, bank_effect=0), **settings).labels.any()


def test_choices_fixed_by_hand():
    shapes = wires([0] * 30 + [1] * 20)
    assert cluster(shapes, clusters=1).n_clusters == 1
    assert cluster(shapes, clusters={"A": 3}).n_clusters == 3
    assert cluster(shapes, min_separation=1e3).n_clusters == 1
    found = cluster(shapes, preference=-3, damping=0.9)
    direct = AffinityPropagation(preference=-3, damping=0.9, convergence_iter=50, random_state=0)
    assert adjusted_rand_score(direct.fit_predict(found.curves), found.affinity_labels) == 1
    assert found.n_clusters == len(direct.cluster_centers_) > 2
    with pytest.raises(InputError, match="assembly B"):
        cluster_core(shapes, ClusterSettings(clusters={"B": 2}), 0)


def test_halves_of_a_uniform_distribution_are_root_twelve_apart():
    line = np.linspace(0, 1, 2000)[:, None] * [3, 4]
    assert separation(line[:1000], line[1000:]) == pytest.approx(np.sqrt(12), rel=1e-3)


def test_measured_profiles_are_rarely_set_aside(reference_data):
    scans = pd.read_csv(reference_data / "beavrs" / "flux.csv")
    shapes = to_shapes(prepare_profiles(scans, PreprocessingSettings()))
    clusters = cluster_core(shapes, ClusterSettings(), 0)
    assert np.mean(np.concatenate([found.labels for found in clusters.values()]) < 0) < 0.01


def test_importing_loads_no_heavy_library():
    code = "import sys, reactorml.flux.clustering.groups;"
    code += "print({'sklearn', 'scipy'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
