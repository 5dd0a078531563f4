"""Posteriors with separate modes, against quadrature."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from reactorml.api.uq import assimilate
from reactorml.errors import InputError
from tests.uq.formulas import NORMAL

FAR = pd.DataFrame([{"y": 1.75**2, "y_std": 0.01, "z": -1.75, "z_std": 0.85}])
PRIORS = {"k": NORMAL | {"mean": 1.75}}


def square(k):
    return {"y": k**2, "z": k}


def test_the_heavier_mode_is_found_far_out_in_the_prior():
    result = assimilate(square, PRIORS, FAR, n_jobs=1)
    odds = norm.pdf(3.5) / norm.pdf(3.5 / 0.85)
    assert result.modes["weight"][0] == pytest.approx(odds / (1 + odds), abs=0.01)
    assert result.modes["k"].tolist() == pytest.approx([-1.75, 1.75], abs=0.001)
    assert result.summary["mean"][0] == pytest.approx(1.75 * (1 - odds) / (1 + odds), abs=0.04)
    assert result.discrepancy is None
    assert "has 2 modes" in repr(result)


def test_weighted_prior_samples_that_miss_a_mode_are_refused():
    vague = FAR.assign(y_std=0.1, z_std=1.0)
    with pytest.raises(InputError, match="a mode that too few"):
        assimilate(
            square, {"k": NORMAL | {"mean": 2.25}}, vague, method="bmc", samples=20_000, n_jobs=1
        )


def test_bent_modes_of_unequal_width_are_weighed_by_evidence():
    def height(u):
        return (u**2 - 4) * (1 + 0.5 * np.tanh(u))

    def code(a, b):
        return height((a + b) / 2**0.5 + 0.15 * (a - b) ** 2 / 2 + 0.3)

    u, across = np.add.outer([-2, 2], np.linspace(-0.1, 0.1, 401)), np.linspace(-6, 6, 121)
    prior = norm.pdf(u[..., None] - 0.3 - 0.15 * across**2) @ norm.pdf(across)
    evidence = np.sum(prior * norm.pdf(height(u) / 0.01), axis=1)
    measured = pd.DataFrame([{"y": 0.0, "y_std": 0.01}])
    modes = assimilate(code, {"a": NORMAL, "b": NORMAL}, measured, n_jobs=1).modes
    assert modes.sort_values("a")["weight"].tolist() == pytest.approx(
        evidence / evidence.sum(), abs=0.02
    )
