"""Names that mean something to HTML, Plotly, Rich, MLflow or a spreadsheet stay text throughout."""

import csv
import json
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reactorml.cli.app import main
from reactorml.files.tables.io import read_table
from reactorml.simulators.wires.scans import WireSettings, simulate_campaign

_REPORTS = runpy.run_path(str(Path(__file__).parents[1] / "reports" / "conftest.py"))
browser, open_report = _REPORTS["browser"], _REPORTS["open_report"]

NAMES = [
    "=<img src=x onerror=alert(1)>",
    "+</script><b>\"q\" 'r'",
    "-[bold red]a/../b[/] :smile:",
    "@%{x} 5%s $x$ &amp; \\1 (",
]
LEAKED = "img, b:text('\"q\"'), tspan[style*=bold]:text('\"q\"')"


@pytest.fixture
def run(monkeypatch, capsys):
    """Runs a command in this process, and returns all that it printed."""

    def run_(*arguments):
        monkeypatch.setattr(sys, "argv", ["reactorml", *map(str, arguments)])
        with pytest.raises(SystemExit) as exited:
            main()
        printed = "".join(capsys.readouterr())
        assert not exited.value.code, printed
        assert "Logging error" not in printed
        return printed

    return run_


@pytest.fixture
def inspect(open_report):
    """Checks an output folder's tables, and that its report shows `names` as they were typed."""

    def inspect_(folder, names):
        for path in Path(folder).rglob("*.csv"):
            assert_no_formula(path)
        report = open_report(Path(folder, "report.html").read_text())
        for select in report.page.locator("select:visible").all():
            select.select_option(index=select.locator("option").count() - 1)
        report.draw()
        text = report.page.evaluate(
            """() => {
                const page = document.body.cloneNode(true);
                page.querySelectorAll("script, style").forEach((node) => node.remove());
                return page.textContent;
            }"""
        )
        assert [name for name in names if name not in text] == []
        assert "&lt;" not in text
        assert "&amp;amp;" not in text
        assert report.page.locator(LEAKED).count() == 0

    return inspect_


def assert_no_formula(path):
    with Path(path).open(newline="") as file:
        cells = pd.Series([cell for row in csv.reader(file) for cell in row])
    words = cells[pd.to_numeric(cells, errors="coerce").isna()]
    assert words[words.str.match("[-=+@]")].tolist() == [], path


def names_in(path, column):
    assert_no_formula(path)
    return set(read_table(Path(path), text=[column])[column])


def settings(**values):
    Path("params.yaml").write_text(json.dumps(values))
    return "--params", "params.yaml"


def test_flux(run, inspect):
    positions = ["B3", "B4", "C5", "E5"]
    scans = simulate_campaign(WireSettings(cycles=14, points=30, positions=positions)).scans
    cycles = {old: f"{NAMES[n % 4]} {n}" for n, old in enumerate(scans["cycle"].unique())}
    scans["cycle"] = scans["cycle"].map(cycles)
    scans["assembly"] = scans["assembly"].map(dict(zip(positions, NAMES, strict=True)))
    scans = scans.rename(columns={"bank_position": NAMES[3]})
    scans[NAMES[0]] = pd.factorize(scans["cycle"])[0] % 3 / 2
    scans.to_csv("scans.csv", index=False)
    scans[["assembly", NAMES[0], NAMES[3]]].drop_duplicates("assembly").to_csv("s.csv", index=False)

    run("flux", "cluster", "scans.csv", "--out", "cluster", "--jobs", 1)
    inspect("cluster", NAMES)
    assert NAMES[3] in run("flux", "train", "scans.csv", "--out", "train", "--test", 4, "--jobs", 1)
    inspect("train", NAMES)
    assert NAMES[3] in run("models", "show", "flux")
    run("flux", "predict", "train/model", "s.csv", "--out", "p.csv")
    assert names_in("p.csv", "assembly") == names_in("p.peaking.csv", "assembly") == set(NAMES)
    for model in ("train/model", "peers"):
        run("flux", "check", model, "scans.csv", "--out", "check", "--cycles", 4)
        inspect("check", NAMES)
        assert names_in("check/points.csv", "cycle") == set(list(cycles.values())[-4:])


def test_surrogate(run, inspect):
    inputs, outputs = NAMES[::2], NAMES[1::2]
    uniform = {"distribution": "uniform", "low": 1, "high": 2}
    Path("priors.yaml").write_text(json.dumps(dict.fromkeys(inputs, uniform)))
    run("surrogate", "sample", "priors.yaml", "--size", 30, "--out", "design.csv")
    Path("code.awk").write_text('BEGIN { print "u =", a + sin(9 * b) / 9; print "v =", a * b }')
    first, second = (f"{{{name}}}" for name in inputs)
    command = ["awk", "-v", f"a={first}", "-v", f"b={second}", "-f", f"{Path.cwd()}/code.awk"]
    run("surrogate", "evaluate", "design.csv", "--command", shlex.join(command), "--out", "r.csv")
    runs = read_table(Path("r.csv"))
    assert list(runs) == [*inputs, "u", "v"]
    runs.set_axis([*inputs, *outputs], axis=1).to_csv("runs.csv", index=False)

    chosen = settings(outputs=outputs, candidates=["linear", "gp"], folds=3, jobs=1)
    assert inputs[1] in run("surrogate", "train", "runs.csv", "--out", "train", *chosen)
    inspect("train", outputs)
    assert inputs[1] in run("models", "show", "surrogate")
    run("surrogate", "predict", "train/model", "design.csv", "--out", "p.csv")
    assert_no_formula("p.csv")
    assert set(read_table(Path("p.csv"))) > set(NAMES)

    measured = {"experiment": NAMES, outputs[1]: [2.1, 2.2, 2, 2.3], f"{outputs[1]}_std": 0.3}
    pd.DataFrame(measured).to_csv("measured.csv", index=False)
    shared = "train/model", "--priors", "priors.yaml", "--set", "samples=2000"
    run("surrogate", "assimilate", *shared, "--measurements", "measured.csv", "--out", "posterior")
    inspect("posterior", NAMES)
    assert names_in("posterior/posterior.csv", "name") > set(inputs)
    chosen = settings(limits={outputs[0]: 1.7}, sobol_samples=64)
    run("surrogate", "propagate", *shared, "--posterior", "posterior", "--out", "spread", *chosen)
    inspect("spread", NAMES)
    assert names_in("spread/inputs.csv", "input") == set(inputs)


def test_rules(run, inspect):
    random = np.random.default_rng(0)
    pump, valve = (np.cumsum(random.random(6000) < 0.01) % 2 for _ in range(2))
    log = {
        "time": np.arange(6000),
        "batch": np.repeat(NAMES, 1500),
        NAMES[0]: pump,
        NAMES[1]: np.where(valve, NAMES[2], NAMES[3]),
        NAMES[2]: np.roll(pump, 3) + random.normal(0, 0.01, 6000),
        NAMES[3]: np.roll(valve, 2) + random.normal(0, 0.01, 6000),
    }
    pd.DataFrame(log).to_csv("log.csv", index=False)
    states = [
        {"name": NAMES[3] + "!", "signal": NAMES[2], "percent": 0.5},
        {"signal": NAMES[3], "percent": 0.5},
    ]
    chosen = settings(states=states, max_length=1, max_gap=20, permutations=39, jobs=1)
    assert NAMES[0] in run("rules", "mine", "log.csv", "--out", "mine", *chosen)
    inspect("mine", NAMES)
    assert f"{NAMES[0]}:0->1" in names_in("mine/rules.csv", "antecedent")
    assert names_in("mine/occurrences.csv", "batch") == set(NAMES)
    assert NAMES[0] in run("models", "show", "rules")
    run("rules", "match", "mine/model", "log.csv", "--out", "match")
    inspect("match", NAMES[:1])
