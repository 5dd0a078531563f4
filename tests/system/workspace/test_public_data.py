"""From a real file to a champion and its report, with nothing but `init` and `dvc repro`."""

import json
from pathlib import Path

import pytest

BISON = "fis_gas_produced,max_fuel_centerline_temp,max_fuel_surface_temp,radial_clad_dia"


@pytest.mark.parametrize(
    ("kind", "file", "options", "is_good"),
    [
        ("flux", "beavrs/flux.csv", "", lambda m: m["nrmse_blind"] < m["nrmse_baseline"] / 2),
        (
            "surrogate",
            "pymaise/bison_fuel_performance.csv",
            f"--outputs {BISON}",
            lambda m: m["r2"] > 0.99,
        ),
        ("rules", "plant-logs/pur1_scrams.csv", "", lambda m: m["significant_rules"] > 0),
    ],
    ids=["BEAVRS", "BISON", "PUR-1"],
)
def test_a_workspace_works_at_once(shell, registry, reference_data, kind, file, options, is_good):
    shell(f"reactorml init {kind} w --data '{reference_data / file}' {options}; cd w; dvc repro")
    assert registry("w")["champion"] == 1
    (report,) = Path("w/results").glob("*/report.html")
    assert is_good(json.loads(report.with_name("metrics.json").read_text()))
