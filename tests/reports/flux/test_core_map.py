import numpy as np
import pandas as pd
import pytest

from reactorml.reports.flux.drawing.core_map import core_map


def test_values_land_on_their_positions():
    (figure,) = core_map(pd.Series({"G09": 1.0, "k-11": 2.0, "G11": 3.0}), "Error", 1, "")
    trace = figure.data[0]
    assert trace["y"] == ["G", "H", "J", "K"]
    assert trace["x"] == ["9", "10", "11"]
    expected = np.full((4, 3), np.nan)
    expected[0, 0], expected[3, 2], expected[0, 2] = 1, 2, 3
    np.testing.assert_array_equal(trace["z"], expected)


@pytest.mark.parametrize(
    "names", [["A1", "B2", "north"], ["A1", "A01", "B2"], ["W1", "W2", "W3"], ["1", "2"], ["C5"]]
)
def test_no_map_without_a_grid_of_distinct_positions(names):
    assert core_map(pd.Series(1.0, index=names), "Error", 1, "") == []
