"""Store what a release writes, with its answers, for `test_stored.py` to open with later code.

Run it with the release's own Python and lock file:

    RELEASE/.venv/bin/python tests/releases/freeze.py tests/releases/VERSION.tar.xz

All data are simulated. Reports are left out, because no code reads them and they are large.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

FLUX = {
    "gp": "",
    "gp-paper": "--set method=paper",
    "dropout": "--model dropout --set trials=1 --set passes=64",
    "dropout-paper": "--model dropout --set method=paper --set trials=1 --set passes=64",
}
SURROGATES = {
    **{name: f"--set candidates={name}" for name in ("network", "gp", "linear", "forest")},
    "boosting": "--set candidates=boosting",
    "blend": "",
    "paper": "--set method=paper --set steps=300 --set compare=false",
}
RULES = {"default": "", "paper": "--set method=paper --set max_length=3"}
PRIORS = """\
power: {distribution: uniform, low: 10, high: 40}
gap: {distribution: uniform, low: 0.05, high: 0.25}
"""
EVALUATE = "surrogate evaluate design.csv --command 'sh ./code.sh {power}' --out evaluated.csv"


def reactorml(command):
    subprocess.run([sys.executable, "-m", "reactorml", *shlex.split(command)], check=True)


def write_inputs():
    reactorml(
        "simulate wires --set cycles=20 --set points=24 --set positions=B3,C5 --out scans.csv"
    )
    states = pd.DataFrame({"assembly": ["B3", "C5"], "bank_position": [55, 60]})
    states.to_csv("states.csv", index=False)

    random = np.random.default_rng(0)
    runs = pd.DataFrame(
        {"power": random.uniform(10, 40, 90), "gap": random.uniform(0.05, 0.25, 90)}
    )
    runs["T"] = 600 + 20 * runs.power + 2000 * runs.gap + 40 * np.sin(runs.power / 5)
    runs["T"] += random.normal(0, 1, 90)
    runs[:60].to_csv("runs.csv", index=False)
    runs[:80].to_csv("more-runs.csv", index=False)
    runs[80:].drop(columns="T").to_csv("cases.csv", index=False)
    Path("priors.yaml").write_text(PRIORS)
    Path("measured.csv").write_text("T,T_std\n1400,100\n")

    pump, trip = np.zeros((2, 4000), dtype=int)
    for start in np.arange(50, 3900, 130) + random.integers(0, 60, 30):
        pump[start : start + 30] = trip[start + 8 : start + 20] = 1
    level = 50 + 5 * pump + random.normal(0, 0.1, 4000)
    log = pd.DataFrame({"time": np.arange(4000), "Pump": pump, "Trip": trip, "Level": level})
    log.round(2).to_csv("log.csv", index=False)

    Path("design.csv").write_text("power\n10\n20\n30\n")
    Path("code.sh").write_text('echo "T = $((600 + 20 * $1))"\n')


def write_models():
    once = "--set register=false --jobs 1"
    for name, options in FLUX.items():
        out = f"models/flux-{name}"
        reactorml(f"flux train scans.csv {options} {once} --out {out}")
        reactorml(f"flux predict {out}/model states.csv --out {out}/answer.csv")
    reactorml("flux check models/flux-gp/model scans.csv --cycles 1 --out checked")
    for name, options in SURROGATES.items():
        out = f"models/surrogate-{name}"
        reactorml(
            f"surrogate train runs.csv --outputs T --set trials=2 {options} {once} --out {out}"
        )
        reactorml(f"surrogate predict {out}/model cases.csv --out {out}/answer.csv")
    for name, options in RULES.items():
        out = f"models/rules-{name}"
        reactorml(f"rules mine log.csv --set alarms=Trip {options} {once} --out {out}")
        reactorml(f"rules match {out}/model log.csv --out {out}/matched")


def write_analyses():
    model = "models/surrogate-gp/model --priors priors.yaml --set samples=2048"
    reactorml(
        f"surrogate assimilate {model} --method bmc --measurements measured.csv --out posterior"
    )
    reactorml(f"surrogate propagate {model} --posterior posterior --out propagated")
    reactorml(EVALUATE)


def write_registry():
    for table in ("runs", "more-runs"):
        reactorml(
            f"surrogate train {table}.csv --outputs T --set candidates=gp --name rod --out rod"
        )
    reactorml("models promote rod 1 --reason 'Rolled back'")
    for version in (1, 2):
        reactorml(f"surrogate predict models:/rod/{version} cases.csv --out rod-{version}.csv")


def write_workspace():
    reactorml("init surrogate workspace --data runs.csv --outputs T --set candidates=gp --name ws")
    subprocess.run(["dvc", "--cd", "workspace", "repro"], check=True)
    reactorml("surrogate predict workspace/results/train/model cases.csv --out workspace.csv")


def keep(entry):
    entry.uname = entry.gname = ""
    is_report = entry.name.endswith("report.html") and "/workspace/results/" not in entry.name
    return None if is_report else entry


if __name__ == "__main__":
    archive = Path(sys.argv[1]).resolve()
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["LOGNAME"] = "user"
    for role in ("AUTHOR", "COMMITTER"):
        os.environ |= {f"GIT_{role}_NAME": "user", f"GIT_{role}_EMAIL": "user@example.org"}
    folder = Path(tempfile.mkdtemp(prefix="release-"))
    os.chdir(folder)
    for step in (write_inputs, write_models, write_analyses, write_registry, write_workspace):
        step()
    with tarfile.open(archive, "w:xz", preset=9) as packed:
        packed.add(folder, "stored", filter=keep)
    shutil.rmtree(folder)
