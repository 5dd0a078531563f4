from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq

from reactorml.errors import InputError
from reactorml.files.settings import read_yaml
from reactorml.files.tables.io import read_table
from reactorml.settings import validated
from reactorml.simulators.startup import physics
from reactorml.simulators.startup.logs import STARTUP_STATES, StartupSettings, simulate_startups
from reactorml.workflows.rules.simulate import simulate_startup

SMALL = {"batches": 2, "rows": 2501, "signals": 24}


def test_a_subcritical_core_multiplies_its_source():
    rods = np.repeat([-2000.0, -500.0], [10, 3000])[:, None]
    power, _ = physics.point_kinetics(rods, feedback=False)
    np.testing.assert_allclose(power[[9, -1], 0], physics.SOURCE / np.array([2000, 500]), rtol=1e-6)


@pytest.mark.parametrize("reactivity", [30.0, 100.0])
def test_the_stable_period_solves_the_inhour_equation(reactivity):
    power, _ = physics.point_kinetics(np.repeat([-100, reactivity], [1, 3000])[:, None], False)
    growth = brentq(lambda w: (physics.DELAYED * w / (w + physics.DECAY)).sum() - reactivity, 0, 1)
    assert np.log(power[-1, 0] / power[-2, 0]) == pytest.approx(growth, rel=0.01)


def test_the_default_log_has_the_paper_s_size_and_heats_up():
    rows = 0
    for table in simulate_startups(StartupSettings()):
        rows += len(table)
        assert table.shape[1] == 272 + 3
        assert 130 < table["loop_temperature"].iloc[-1] < 280
        assert table["reactor_power"].max() < 10
        switches = table.select_dtypes("int8").drop(columns="valve_050")
        assert 500 < np.count_nonzero(np.diff(switches, axis=0)) < 850
    assert rows == 357_595


def test_a_folder_and_a_table_hold_the_same_seeded_log(tmp_path):
    for out, seed in [("a.csv", 1), ("b.csv", 2), ("folder", 1)]:
        simulate_startup(tmp_path / out, StartupSettings(**SMALL, seed=seed))
    whole = read_table(tmp_path / "a.csv").reset_index(drop=True)
    parts = [read_table(path) for path in sorted((tmp_path / "folder").glob("*.csv"))]
    assert (len(parts), whole.shape, set(whole["origin"])) == (2, (2501, 27), {"synthetic"})
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), whole)
    assert (tmp_path / "a.csv").read_bytes() != (tmp_path / "b.csv").read_bytes()


def test_too_few_rows_are_refused():
    with pytest.raises(InputError, match="Set rows to 24000"):
        validated(StartupSettings, {"rows": 5000})


def test_the_project_mines_the_simulator_s_states():
    params = read_yaml(Path(__file__).parents[2] / "params.yaml")
    assert params["startup"]["mine"]["states"] == STARTUP_STATES
