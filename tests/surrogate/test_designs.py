"""The quick form of benchmarks/surrogate_designs.py: one function of each kind, and no network."""

import numpy as np
import pytest

from benchmarks.surrogate_designs import KINDS, score


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "Sobol" not in kind])
def test_fresh_cases_are_covered_and_the_reported_error_is_near_the_true_one(kind):
    family = "modes" if "curves" in kind else "gp"
    scores = score(kind, 0, candidates=[family], folds=3 if family == "modes" else 5)
    assert scores["in_domain"] > 0.9
    assert scores["coverage"] > 0.9
    # A single function strays further than the benchmark's averages. 0.1.0 strayed by thousands.
    # How near a threshold falls to the true jump is luck, so there only optimism is a fault.
    assert 0.2 < scores["ratio"] < (np.inf if kind == "Jump" else 10)
    assert scores["width"] < 0.4
    assert scores["error"] < scores["surface"] / 1.5
