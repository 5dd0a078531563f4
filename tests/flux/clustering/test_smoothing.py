import numpy as np
import pytest
from scipy.signal import savgol_filter

from reactorml.flux.clustering.smoothing import savitzky_golay


@pytest.mark.parametrize(("window", "order"), [(1, 0), (3, 0), (7, 2), (21, 3), (99, 2)])
def test_equals_scipy(window, order):
    values = np.random.default_rng(0).normal(size=(3, 40))
    expected = savgol_filter(values, min(window, 39), order)
    np.testing.assert_allclose(savitzky_golay(values, window, order), expected, atol=1e-10)
