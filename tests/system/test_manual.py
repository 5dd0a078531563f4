"""The README and the guides, run as written on small stand-ins for a user's own files.

workspace/test_routine.py runs docs/workspace.md.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reactorml.simulators.fuel_rod import FuelRod
from reactorml.simulators.wires.scans import WireSettings, simulate_wires
from tests.manual import ROOT, blocks, steps

ALLRUN = r"""#!/bin/sh
power=$(sed -n 's/.*lhgr *(0 \(.*\));/\1/p' constant/solverDict)
mkdir -p postProcessing/probes/0
printf '# Time T\n0 293\n3600 %s\n' "$power" > postProcessing/probes/0/T
printf 'Minimum gap width = 2e-4\nMinimum gap width = 1e-4\n' > log.offbeat
"""


@pytest.fixture
def follow(tmp_path_factory):
    """Run pages with bash on one core, each in a shell of its own."""
    home = tmp_path_factory.mktemp("user")
    (home / "gitconfig").write_text("[user]\nname = test\nemail = test@example.org\n")
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(ROOT / "src"),
        "GIT_CONFIG_GLOBAL": str(home / "gitconfig"),
        "DVC_SITE_CACHE_DIR": str(home / "dvc"),
        "LOKY_MAX_CPU_COUNT": "1",
    }

    def run(*pages):
        printed = ""
        for page in pages:
            script = "".join(steps(page))
            assert script, f"{page} has nothing to run"
            result = subprocess.run(
                ["bash", "-exc", script],
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            assert result.returncode == 0, result.stdout
            printed += result.stdout
        return printed

    return run


def assert_written(folder, names):
    names = ["report.html", "metrics.json", *names.split()]
    assert [name for name in names if not Path(folder, name).exists()] == []


def assert_columns(file, names):
    table = pd.read_csv(file)
    assert len(table) > 0
    assert set(names.split()) - set(table) == set()
    return table


def shown_columns(page):
    """The header of the excerpt by which a page describes the user's own table."""
    excerpt = next(b.text for b in blocks(page) if b.language == "csv" and not b.file)
    return excerpt.splitlines()[0].split(",")


def write_scans():
    settings = WireSettings(cycles=21, points=30, positions=["B3", "C5"], displaced=0)
    scans = simulate_wires(settings)[0][shown_columns("docs/flux.md")]
    scans[scans.cycle != "C021"].to_csv("scans.csv", index=False)
    scans[scans.cycle == "C021"].to_csv("new-cycle.csv", index=False)


def write_runs():
    x = np.random.default_rng(0).uniform([2e8, 1e-4], [4e8, 2.5e-4], (60, 2))
    runs = pd.DataFrame(x, columns=["volume_power", "gap_width"])
    runs["centre_temperature"] = FuelRod().predict(runs)["centre_temperature"]
    runs[shown_columns("docs/surrogates.md")].to_csv("runs.csv", index=False)


def write_log(file, day):
    """The rate peaks and sets off the alarm three seconds after the pump starts."""
    generator, rows = np.random.default_rng(day), 3000
    pump, valve = (generator.random((2, rows)) < 0.01).cumsum(axis=1) % 2
    rate = np.roll(np.diff(pump, prepend=0) == 1, 3) + generator.normal(0, 0.01, rows)
    log = {
        "DateTime": pd.date_range(f"2024-03-{day:02d} 10:00", periods=rows, freq="s"),
        "startup": f"S{day}",
        "Pump_2": np.where(pump, "on", "off"),
        "Valve_3": np.where(valve, "open", "closed"),
        "High_flux": (rate > 0.5).astype(int),
        "SR2_rate": rate,
        "PZR_level": 40 + 20 * np.sin(np.arange(rows) / 200),
    }
    Path(file).parent.mkdir(exist_ok=True)
    pd.DataFrame(log)[shown_columns("docs/rules.md")].to_csv(file, index=False)


def test_readme(follow):
    write_scans()
    write_runs()
    write_log("log.csv", 1)
    assert "core version 1 is the champion" in follow("README.md")
    for folder in ("core/results/train", "trained", "rod", "rules"):
        assert_written(folder, "model")
    assert_written("checked", "profiles.csv")


def test_flux(follow):
    write_scans()
    settings = WireSettings(cycles=1, points=40, displaced=0)
    names = {"assembly": "trace", "z": "index_from_top", "counts": "signal"}
    simulate_wires(settings)[0][list(names)].rename(columns=names).to_csv("traces.csv", index=False)

    follow("docs/flux.md", "docs/flux-networks.md", "docs/flux-check.md", "docs/flux-core.md")

    assert_written("clusters", "clusters.csv assemblies.csv similarity.csv")
    for folder in ("trained", "networks"):
        assert_written(folder, "model scores.csv set_aside.csv plots/nrmse.csv")
    shapes = assert_columns("shapes.csv", "z mean std lower upper in_domain model_std noise_std")
    assert shapes.in_domain.all()
    peaking = " ".join(
        name + end
        for name in ("peaking_factor", "peak_position", "axial_offset")
        for end in ("", "_lower", "_upper")
    )
    assert_columns("shapes.peaking.csv", f"probability {peaking}")
    assert_written("compared", "model runner_up")
    metrics = json.loads(Path("compared/metrics.json").read_text())
    keys = set(pd.json_normalize(metrics))
    assert {"dropout.nrmse_blind", "gp.band_width", "agreement_nrmse"} <= keys
    assert list(Path(".reactorml/tuning").iterdir())
    assert_columns("example.csv", " ".join(shown_columns("docs/flux.md")))
    assert Path("example.truth.csv").is_file()
    for folder in ("checked", "checked-traces"):
        assert_written(folder, "profiles.csv points.csv cycles.csv")
    verdicts = "cycle assembly ok faults cluster shift nrmse measured in_domain"
    assert_columns("checked/profiles.csv", f"{verdicts} {peaking}")
    points = "cycle assembly z measured expected lower upper repaired repaired_lower repaired_upper"
    assert_columns("checked/points.csv", points)
    assert_columns("checked/cycles.csv", "cycle core_state_changed core_nrmse in_domain note")


def test_surrogates(follow):
    write_runs()
    follow("docs/surrogates.md")
    assert_written("trained", "model leaderboard.csv plots/errors.csv plots/learning_curve.csv")
    assert_columns("trained/scores.csv", "actual mean std lower upper crps in_domain")
    names = " ".join(f"centre_temperature{end}" for end in ("", "_std", "_lower", "_upper"))
    assert assert_columns("predicted.csv", f"volume_power gap_width {names}").in_domain.all()


def test_python_api(follow):
    write_runs()
    assert "['centre_temperature']" in follow("docs/python.md")


def test_campaigns(follow):
    Path("sim.py").write_text(
        "import sys\n"
        "power, gap = map(float, sys.argv[1:])\n"
        "print('temperature =', 600 + 0.02 * power + 2e6 * gap)\n"
    )

    follow("docs/campaigns.md")

    assert_written("campaign", "model runs.csv history.csv analysis.html")
    found = pd.read_csv("campaign/exceedance.csv").iloc[0]
    # The temperature is normal, with mean 1580 and standard deviation 56.57.
    assert found.probability == pytest.approx(0.01695, rel=0.05)
    assert len(assert_columns("next.csv", "power gap")) == 4


def test_your_code(follow):
    Path("sim.py").write_text(
        "import sys\n"
        "power, gap = map(float, sys.argv[1:])\n"
        "print('temperature =', 513 + power * (0.02 + 50 * gap))\n"
    )
    Path("powers.csv").write_text("power\n20000\n30000\n")
    Path("rod").mkdir()
    Path("rod/Allrun").write_text(ALLRUN)
    Path("rod/Allrun").chmod(0o755)

    follow("docs/your-code.md")

    runs = pd.read_csv("runs.csv")
    np.testing.assert_allclose(runs.temperature, 513 + runs.power * (0.02 + 50 * runs.gap))
    assert len(list(Path("reactorml-cases").rglob("reactorml.stdout"))) == len(runs) + 2
    assert_written("results", "model")
    rods = pd.read_csv("rods.csv")
    assert rods.centre_temperature.tolist() == [20000, 30000]
    assert rods.gap_width.tolist() == [1e-4, 1e-4]


def test_assimilation_and_uncertainty(follow):
    follow("docs/assimilation.md", "docs/uncertainty.md")
    for folder in ("calibrated", "correlated"):
        assert_written(folder, "samples.csv informed.csv correlations.csv plots/convergence.csv")
        assert_columns(f"{folder}/posterior.csv", "name prior_mean prior_std mean std lower upper")
    assert_written("spread", "summary.csv sobol.csv inputs.csv plots/percentiles.csv")
    limits = "exceeding probability lower upper upper_bound probability_without_error"
    assert_columns("spread/exceedance.csv", limits)
    assert_written("forecast", "summary.csv")
    sources = set(pd.read_csv("forecast/inputs.csv").source)
    assert sources == {"known", "posterior", "prior", "default"}


def test_fuel_rod(follow):
    follow("docs/fuel-rod.md")
    assert_columns("runs.csv", "volume_power clad_width centre_temperature")
    (temperature,) = pd.read_csv("temperatures.csv").centre_temperature
    assert f"| {temperature:.1f} |" in (ROOT / "docs/fuel-rod.md").read_text()
    assert_columns("design.csv", "conductivity relocation diffusivity roughness clad_width")


def test_rules(follow):
    files = ["logs/1.csv", "logs/2.csv", "new/3.csv", "log.csv", "new.csv"]
    for day, file in enumerate(files, start=1):
        write_log(file, day)

    follow("docs/rules.md", "docs/rule-counting.md")

    assert_written("mined", "model")
    rules = assert_columns("mined/rules.csv", "rule support confidence lift window zero_lag")
    alarms = rules[rules.significant & (rules.event == "High_flux:0->1")]
    assert "Pump_2:0->1" in set(alarms.antecedent)
    assert_written("matched", "")
    assert_columns("matched/rules.csv", "hits misses confidence_mined confidence")
    for folder in ("mined", "matched"):
        assert_columns(f"{folder}/occurrences.csv", "rule batch start time outcome lag")
    assert_columns("example.csv", "batch time")
    assert "1 -1 2 3 -1 #SUP: 2" in Path("patterns.txt").read_text().splitlines()
