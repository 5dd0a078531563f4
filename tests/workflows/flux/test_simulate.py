import pandas as pd

from reactorml.simulators.wires import scans as wires
from reactorml.simulators.wires.scans import WireSettings
from reactorml.workflows.flux.simulate import simulate_wires


def test_scans_and_truth_go_to_separate_files(tmp_path):
    simulate_wires(tmp_path / "wires.csv", WireSettings(cycles=4, positions="B3,C5", seed=3))
    scans, truth = wires.simulate_wires(wires.WireSettings(cycles=4, positions="B3,C5", seed=3))
    written = pd.read_csv(tmp_path / "wires.csv", parse_dates=["date", "time"])
    pd.testing.assert_frame_equal(written, scans, check_dtype=False)
    assert set(written.origin) == {"synthetic"}
    pd.testing.assert_frame_equal(
        pd.read_csv(tmp_path / "wires.truth.csv"), truth, check_dtype=False
    )
