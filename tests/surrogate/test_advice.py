import numpy as np
import pandas as pd
import pytest

from reactorml.surrogate.advice import gain_from_doubling, known_noise

RUNS = np.array([125, 250, 500, 1000])


@pytest.mark.parametrize("floor", [0, 0.5, 2, 20])
@pytest.mark.parametrize("exponent", [0.3, 1, 2])
def test_the_range_holds_the_gain_of_a_power_law_with_a_floor(exponent, floor):
    def error(runs):
        return np.hypot(floor, (runs / 1000) ** -exponent)

    low, high = gain_from_doubling(pd.DataFrame({"runs": RUNS, "rmse": error(RUNS)}))
    assert low <= 1 - error(2500) / error(1250) <= high


def test_known_noise_caps_the_gain():
    curve = pd.DataFrame({"runs": [12, 24, 48], "rmse": [30, 5, 0.65]})
    assert gain_from_doubling(curve)[1] > 0.7
    assert gain_from_doubling(curve, noise=0.5)[1] < 0.35


def test_noise_is_known_from_repeats_or_rounding_alone():
    random = np.random.default_rng(0)
    x = random.random((600, 1))
    repeated = np.repeat(x[:200], 3, axis=0)
    noisy = 9 * repeated[:, 0] + random.normal(0, 0.5, 600)
    assert known_noise(repeated, noisy)[0] == pytest.approx(0.5, rel=3 / np.sqrt(2 * 400))
    assert known_noise(x, x[:, 0].round(2))[0] == pytest.approx(0.01 / np.sqrt(12))
    assert known_noise(x, noisy)[0] == 0
