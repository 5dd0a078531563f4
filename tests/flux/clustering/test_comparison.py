import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

from reactorml.flux.clustering.comparison import (
    dependence_on_state,
    label_table,
    similarity_between,
    summary_table,
)
from reactorml.flux.clustering.groups import ClusterSettings, cluster_core
from reactorml.flux.scans.preprocessing import PreprocessingSettings, prepare_profiles
from reactorml.flux.scans.shapes import to_shapes
from reactorml.simulators.wires.scans import WireSettings, simulate_wires


@pytest.fixture
def labels():
    clusters = {
        "early": [0, 0, 0, 0, 1, 1, 1, 1],
        "same": [1, 1, 1, -1, 0, 0, 0, 0],
        "turns": [0, 1, 0, 1, 0, 1, 0, 1],
        "whole": [0, 0, 0, 0, 0, 0, 0, -1],
    }
    wide = pd.DataFrame(clusters).assign(cycle=list("hagbfced"), bank=[1, 2, 2, 1] * 2, power=20)
    return wide.melt(["cycle", "bank", "power"], var_name="assembly", value_name="cluster")


def test_tables_line_up_with_the_truth():
    scans, truth = simulate_wires(WireSettings(cycles=100, positions="B3,G7"))
    shapes = to_shapes(prepare_profiles(scans, PreprocessingSettings()))
    clusters = cluster_core(shapes, ClusterSettings(), 0)
    table, summary = label_table(shapes, clusters), summary_table(clusters)
    assert list(table) == ["cycle", "assembly", "cluster", "kmeans", "affinity", "bank_position"]
    assert table.cluster.tolist() == truth.group.mask(truth.outlier, -1).tolist()
    assert summary.iloc[:, :4].to_numpy().tolist() == [["B3", 1, "100", 0], ["G7", 2, "72+27", 1]]
    np.testing.assert_array_equal(summary.ari, [np.nan, 1])


def test_similarity_of_split_assemblies(labels):
    scores = similarity_between(labels).set_index(["first", "second"])
    assert len(scores) == 3
    np.testing.assert_allclose(scores.loc["early", "same"], 1)
    # Four cells of two: 4 agreeing pairs, 12 * 12 / 28 expected, 12 at most.
    assert scores.ari["early", "turns"] == pytest.approx((4 - 36 / 7) / (12 - 36 / 7))
    assert scores.nmi["early", "turns"] == pytest.approx(0)


def test_dependence_on_state_and_cycle_order(labels):
    p_values = dependence_on_state(labels, ["bank", "power"]).set_index(["assembly", "variable"])
    statistic = 12 / (8 * 9) * (10**2 + 26**2) / 4 - 3 * 9
    assert p_values.p_value["early"].to_dict() == pytest.approx(
        {"bank": 1, "power": 1, "cycle order": chi2.sf(statistic, 1)}
    )


def test_nothing_split_gives_empty_tables(labels):
    whole = labels[labels.assembly == "whole"]
    assert similarity_between(whole).shape == (0, 5)
    assert dependence_on_state(whole, ["bank"]).shape == (0, 3)
