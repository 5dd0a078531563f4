import pandas as pd
import pytest

from reactorml.errors import InputError
from reactorml.files.flux.beavrs import read_beavrs
from reactorml.workflows.flux.beavrs import convert_beavrs


def test_conversion_equals_the_reference_table(reference_data, tmp_path):
    convert_beavrs(reference_data / "beavrs", tmp_path / "flux.csv")
    expected = pd.read_csv(reference_data / "beavrs" / "flux.csv")
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "flux.csv"), expected, check_exact=True)


def test_first_of_a_repeated_position_is_kept(tmp_path):
    with pytest.raises(InputError, match="no flux maps"):
        read_beavrs(tmp_path)
    folder = tmp_path / "measurements/detector_signals/cycle_1/66"
    folder.mkdir(parents=True)
    (folder / "axial_signals.csv").write_text(
        "Location,F03,uncertainty,F03,uncertainty\n0,1,0,7,0\n6,2,0,8,0\ntotal,3,0,15,0\n"
    )
    with pytest.raises(InputError, match=r"summary\.csv"):
        read_beavrs(tmp_path)
    (folder / "summary.csv").write_text(
        "Core Burnup [MWD/MT],3\nData Pass,CRD [steps withdrawn]\n0,200.\n1,203.\n"
        "Average Power [MWt],4\nAverage Boron [ppm],5\n"
    )
    assert read_beavrs(tmp_path).to_numpy().tolist() == [
        ["C1-M06", "F03", 201.5, 3, 4, 5, 1, 0, 1],
        ["C1-M06", "F03", 201.5, 3, 4, 5, 1, 6, 2],
    ]
