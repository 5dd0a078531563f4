"""Tabulated and SciPy priors under the samplers, against quadrature.

NUTS is slow to compile, so test_families.py checks the values and gradients that it takes.
"""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reactorml import assimilate

PRIORS = {
    "a": {"distribution": "gamma", "shape": 2, "scale": 0.5},
    "b": {"distribution": "histogram", "edges": [0, 1, 3], "weights": [3, 1]},
}
DISCRETE = {"distribution": "discrete", "values": [0.5, 2], "weights": [3, 1]}
MEASURED = pd.DataFrame({"y": [3.0], "y_std": [0.5]})


class Sum:
    """y = a + b, with gradients."""

    def __init__(self):
        self.inputs, self.outputs, self.defaults = ["a", "b"], ["y"], {}
        self.spans, self.differentiable = np.ones(2), True

    def means(self, x, xp=np):
        return x[:, :1] + x[:, 1:]

    def stds(self, x, means):
        return np.zeros_like(means)

    def in_domain(self, x, means):
        return np.ones(len(x), bool)


@pytest.mark.parametrize(
    ("method", "discrete"), [("bmc", False), ("ensemble", False), ("nuts", True)]
)
def test_the_posterior_mean_matches_quadrature(method, discrete):
    a = np.arange(0.005, 10, 0.01)[:, None]
    b = np.array([0.5, 2]) if discrete else np.arange(0.005, 3, 0.01)
    density = [3, 1] if discrete else np.where(b < 1, 3, 0.5)
    weights = stats.gamma.pdf(a, 2, scale=0.5) * density * stats.norm.pdf(a + b, 3, 0.5)
    exact = [np.sum(weights * value) / weights.sum() for value in (a, b)]

    priors = PRIORS | ({"b": DISCRETE} if discrete else {})
    result = assimilate(Sum(), priors, MEASURED, method=method, effective_samples=1000, n_jobs=1)
    found = result.summary.set_index("name").loc[["a", "b"]]
    assert (abs(found["mean"] - exact) < 4 * found["std"] / 1000**0.5).all()
    assert result.method == ("ensemble" if discrete else method)
