"""A small core with known clusters, and held-out scores that a test can alter."""

import numpy as np
import pandas as pd
import pytest

from reactorml.flux.clustering.groups import ClusterSettings, cluster_core
from reactorml.flux.evaluation import Evaluation
from reactorml.flux.scans.profiles import Profiles

CYCLES = [f"{number:02d}" for number in range(1, 31)]
Z = np.linspace(0, 60, 40)


def _make_core(names=("A1", "B2", "C1"), peaked="high bank"):
    """The last two of three assemblies have a peak, at a high bank or at random."""
    random = np.random.default_rng(0)
    bank = random.uniform(50, 80, len(CYCLES))
    rows = []
    for position in bank:
        for index in range(3):
            has_peak = position > 65 if peaked == "high bank" else random.random() < 0.5
            peak = (index > 0 and has_peak) * np.exp(-(((Z - 52) / 4) ** 2))
            rows.append(0.4 + np.sin(np.pi * Z / 60) + peak + random.normal(0, 0.02, len(Z)))
    values = np.array(rows)
    shapes = Profiles(
        np.repeat(CYCLES, 3),
        np.tile(names, len(CYCLES)),
        pd.DataFrame({"bank": np.repeat(bank, 3)}),
        np.tile(Z, (len(values), 1)),
        values / values.mean(axis=1, keepdims=True),
        None,
    )
    return shapes, cluster_core(shapes, ClusterSettings(), 0)


def _evaluate(shapes, clusters, **changes):
    """Scores of the last five cycles: blind NRMSE is 1 to 15% in row order, unless changed."""
    held_out = shapes.select(np.isin(shapes.cycle, CYCLES[-5:]))
    keys = {"cycle": held_out.cycle, "assembly": held_out.assembly}
    usual = {
        "cluster": 0,
        "n_points": len(Z),
        "nrmse_blind": np.arange(1.0, 16),
        "nrmse_assigned": 3.0,
        "nrmse_unclustered": 11.0,
        "nrmse_baseline": 20.0,
        "nrmse_last": 25.0,
        "width": 0.4,
        "noise_floor": 2.0,
        "crps": 0.01,
        "baseline_crps": 0.02,
        "mean_shape_crps": 0.02,
        "coverage": 0.95,
        "coverage_assigned": 0.94,
        "in_domain": True,
    }
    scores = pd.DataFrame(keys | usual | changes)
    measured = held_out.values.ravel()
    points = pd.DataFrame({key: np.repeat(names, len(Z)) for key, names in keys.items()})
    points = points.assign(z=held_out.z.ravel(), measured=measured)
    for prefix, width in (("", 0.2), ("assigned_", 0.1)):
        for name, offset in (("mean", 0.01), ("lower", -width), ("upper", width)):
            points[prefix + name] = measured + offset
    return Evaluation(
        scores=scores,
        points=points,
        cross_validated=False,
        state_columns=["bank"],
        clusters_used={name: found.n_clusters for name, found in clusters.items()},
        length_scales={"bank": 12.0, "z": 5.0},
    )


@pytest.fixture(scope="session")
def make_core():
    return _make_core


@pytest.fixture(scope="session")
def core():
    return _make_core()


@pytest.fixture(scope="session")
def evaluate():
    return _evaluate
