import pandas as pd
import pytest

from reactorml.workflows.flux.inputs import FluxInputSettings, read_profiles


@pytest.mark.parametrize("state", [None, ["bank"]])
def test_a_column_that_begins_to_vary_is_used_or_named(tmp_path, caplog, state):
    cycles = pd.DataFrame(
        {"cycle": range(5), "bank": [60.5, 52, 58, 55, 63], "rod": [0, 0, 0, 9, 4]}
    )
    points = pd.DataFrame({"assembly": "B3", "z": range(4), "counts": [50, 90, 80, 40]})
    cycles.merge(points, how="cross").to_csv(tmp_path / "scans.csv", index=False)
    profiles, _ = read_profiles([tmp_path / "scans.csv"], None, FluxInputSettings(state=state))
    assert list(profiles.state) == (state or ["bank", "rod"])
    assert ("'rod' was constant until cycle 3" in caplog.text) == bool(state)
