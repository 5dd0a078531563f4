import numpy as np
import pytest

from reactorml.surrogate.scaling.limits import find_limits

EVEN = np.linspace(0, 1, 100)


@pytest.mark.parametrize(
    ("y", "label", "ends"),
    [
        (900 + 300 * EVEN, "temperature K", (0, None)),
        (EVEN - 0.5, "reactivity", (None, None)),
        (-EVEN, "coefficient", (None, 0)),
        (0.8 + 0.199 * EVEN, "keff", (0, None)),
        (0.4 * EVEN, "release", (0, 1)),
        (40 * EVEN, "fgr %", (0, 100)),
        (40 * EVEN, "release mol", (0, None)),
        (0.3 + 0.7 * np.tanh(5 * EVEN), "y", (0, 1)),
    ],
)
def test_limits_follow_the_evidence(y, label, ends):
    limits = find_limits(y, label)
    assert (limits.low, limits.high) == ends
