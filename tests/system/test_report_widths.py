"""Reports of real data fit a narrow and a wide screen."""

from pathlib import Path

import pandas as pd
import pytest

from tests.reports.conftest import browser, open_report  # noqa: F401


@pytest.fixture
def out_of_place(reactorml, open_report):  # noqa: F811
    """Runs a command, and returns what its report cuts off or covers."""

    def run(*arguments, out):
        reactorml(*arguments, "--out", out)
        return open_report(Path(out, "report.html").read_text()).out_of_place()

    return run


def test_beavrs(reference_data, out_of_place):
    maps = pd.read_csv(reference_data / "beavrs/flux.csv")
    maps[maps["cycle"].between("C1-M03", "C1-M10")].to_csv("maps.csv", index=False)
    maps[maps["cycle"] == "C1-M12"].to_csv("new.csv", index=False)
    layout = "--layout", reference_data / "beavrs/positions.csv"
    assert out_of_place("flux", "train", "maps.csv", *layout, out="trained") == []
    assert out_of_place("flux", "check", "trained/model", "new.csv", out="checked") == []


def test_fission_gas(reference_data, out_of_place):
    folder, multipliers = reference_data / "fission-gas", ["res", "trap", "nuc", "diff"]
    prior = "{distribution: lognormal, log_mean: 0, log_std: 1}"
    Path("priors.yaml").write_text("".join(f"{name}: {prior}\n" for name in multipliers))
    outputs = pd.read_csv(folder / "joint_runs.csv").columns.drop(multipliers)
    train = "train", folder / "joint_runs.csv", "--outputs", ",".join(outputs)
    assert out_of_place("surrogate", *train, "--set=candidates=gp", out="trained") == []
    model = "trained/model", "--priors=priors.yaml"
    measured = "--measurements", folder / "joint_measured.csv"
    assert out_of_place("surrogate", "assimilate", *model, *measured, out="calibrated") == []
    assert out_of_place("surrogate", "propagate", *model, out="spread") == []


def test_the_water_testbed(reference_data, out_of_place):
    log = reference_data / "plant-logs/wdt_normal.csv"
    assert out_of_place("rules", "mine", log, out="mined") == []
