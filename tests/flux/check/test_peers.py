"""Peers on short pin scans, a sixth of which a control rod bends."""

import numpy as np
import pandas as pd
import pytest

from reactorml.api.flux import check_scans

Z = np.linspace(0, 100, 26)


def pins(bent, seed):
    """Ninety traces. The `bent` are pressed down above a rod's tip, each by its own amount."""
    random = np.random.default_rng(seed)
    tips = np.where(np.arange(90) < 15, 60, random.uniform(20, 85, 90))[:, None]
    depth = random.uniform(0.2, 0.5, (90, 1)) * bent[:, None]
    shapes = np.sin(np.pi * (Z + 10) / 120) * (1 - depth / (1 + np.exp((tips - Z) / 3)))
    return shapes * random.uniform(0.5, 1.5, (90, 1)) * random.normal(1, 0.01, shapes.shape)


def checked(values):
    table = {"assembly": np.repeat([f"P{n:02}" for n in range(90)], 26), "z": np.tile(Z, 90)}
    return check_scans("peers", pd.DataFrame(table | {"cycle": "1", "counts": values.ravel()}))


def test_traces_bent_alike_are_judged_as_a_kind():
    bent = np.arange(90) < 15
    wires = checked(pins(bent, 0)).profiles
    assert (wires["cluster"] > 0).tolist() == bent.tolist()
    assert wires["ok"].fillna(False).sum() >= 88


@pytest.mark.parametrize("bent", [np.arange(90) < 15, np.arange(90) >= 75], ids=["alike", "unlike"])
def test_a_mistyped_digit_is_named_with_its_height(bent):
    values, random = pins(bent, 1), np.random.default_rng(1)
    rows = np.append(np.flatnonzero(bent)[::2], np.flatnonzero(~bent)[::11])
    points = random.integers(1, 25, len(rows))
    values[rows, points] *= random.choice([0.6, 0.75, 1.3, 1.6, 10], len(rows))
    result = checked(values)
    wires, marked = result.profiles, result.points.query("fault != ''")
    assert np.flatnonzero(wires["faults"].str.contains("spikes|dropouts")).tolist() == sorted(rows)
    assert wires["fault_z"][rows].astype(float).tolist() == Z[points].tolist()
    assert marked["z"].tolist() == Z[points[rows.argsort()]].tolist()
