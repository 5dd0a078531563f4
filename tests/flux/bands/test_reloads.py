"""The first scans after a reload are out of domain, on made-up histories of several fuel cycles."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from reactorml import FluxRegressor
from reactorml.flux.bands.reloads import Reloads
from reactorml.flux.trend.timeline import Timeline

Z = np.linspace(-1, 1, 12)


def history(sizes):
    """The burnup and the number of each cycle of fuel cycles that have had `sizes` cycles."""
    rows = [(1.5 * age + 0.2 * n, n) for n, size in enumerate(sizes, 1) for age in range(size)]
    return pd.DataFrame(rows, columns=["burnup", "fuel_cycle"])


def scans(states):
    """Each loading gives every position a tilt of its own, which fades with burnup."""
    random, tables = np.random.default_rng(0), []
    for state, position in product(states.itertuples(), range(4)):
        tilt = np.random.default_rng([state.fuel_cycle, position]).normal(0, 0.1)
        shape = (1 - 0.5 * Z**2) * (1 + tilt * np.exp(-state.burnup / 5) * Z)
        counts = shape * random.normal(1, 0.005, len(Z))
        labels = {"cycle": f"M{state.Index:02}", "assembly": f"A{position}"}
        tables.append(pd.DataFrame(labels | {"z": Z, "counts": counts}))
        tables[-1][list(states)] = state[1:]
    return pd.concat(tables)


@pytest.mark.parametrize("numbered", [True, False])
@pytest.mark.parametrize(
    ("sizes", "fresh"),
    [
        ([9], False),
        ([9, 1], True),
        ([9, 2], True),
        ([9, 3], True),
        ([9, 4], False),
        ([9, 12, 10, 2], True),
        ([4, 4, 4, 4, 2], False),
    ],
)
def test_fuel_is_fresh_for_three_cycles_unless_reloads_are_routine(sizes, fresh, numbered):
    states = history(sizes).to_numpy()[:, : 1 + numbered]
    timeline = Timeline(states=states[:-1], clock=0)
    reloads = Reloads(
        columns=[0, 1][: 1 + numbered], timeline=timeline, number=1 if numbered else None
    )
    assert reloads.is_fresh(states[-1:])[0] == fresh
    assert not reloads.is_fresh(states[:1])[0]


@pytest.mark.parametrize("seen", [0, 1])
def test_a_model_knows_that_it_has_seen_too_little_of_the_new_fuel(seen):
    states = history([7, seen + 1])
    regressor = FluxRegressor(screen=False).fit(scans(states[:-1]))
    asked = pd.concat([states[-1:], pd.DataFrame({"burnup": [4.0], "fuel_cycle": [1]})])
    found = regressor.predict(asked.assign(assembly="A0", z=0.0))
    assert found["in_domain"].tolist() == [False, True]
