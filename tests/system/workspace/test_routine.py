"""From an installation outside the checkout to a workspace in daily use."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from tests.manual import steps


def next_command(printed):
    return re.search(r"^Next: (.*)", printed, re.MULTILINE)[1]


def test_a_wheel_in_an_environment_that_is_not_activated(shell, checkout, uv, registry):
    x = np.random.default_rng(0).random((200, 2))
    y = x @ [1, 2] + np.random.default_rng(1).normal(0, 0.01, 200)
    table = pd.DataFrame({"it's ${a}": x[:, 0], 'b: "[m]"': x[:, 1], "T $K": y})
    table.to_csv("my ${runs}: 'a' [1].csv", index=False)
    printed = shell(
        f"""{uv} build -q --wheel {checkout} --out-dir dist
        {uv} venv -q --python {sys.executable} env
        {uv} pip install -q --python env dist/*.whl
        env/bin/reactorml init surrogate 'a rod' --data my* --outputs 'T $K' \\
            --set candidates=linear --jobs 1""",
        active=False,
    )
    assert "Warning" not in shell(next_command(printed), active=False)
    assert registry("a rod") == {"versions": 1, "champion": 1, "challenger": 1}
    assert "T $K" in Path("a rod/results/train/report.html").read_text()
    plots = json.loads(shell("dvc plots show --json", "a rod"))
    assert "errors" not in plots
    assert "T $K" in json.dumps(plots["data"]["held-out errors"])


def test_a_tool_from_a_git_url(shell, checkout, uv, registry):
    generator = np.random.default_rng(0)
    pump = (generator.random(4000) < 0.02).cumsum() % 2
    level = np.roll(pump, 3) + generator.normal(0, 0.01, 4000)
    pd.DataFrame({"time": range(4000), "pump": pump, "level": level}).to_csv("log.csv", index=False)
    printed = shell(
        f"""export UV_TOOL_DIR=$PWD/tools UV_TOOL_BIN_DIR=$PWD/bin PATH=$PWD/bin:$PATH
        {uv} tool install -q --python {sys.executable} --with-executables-from dvc,mlflow \\
            git+{checkout.as_uri()}
        reactorml init rules plant --data log.csv --jobs 1
        cd plant
        dvc repro
        dvc plots show
        cd ..
        MLFLOW_TRACKING_URI=sqlite:///$PWD/plant/mlflow.db \\
            mlflow run plant -e match -P data=log.csv --env-manager local""",
        active=False,
    )
    assert next_command(printed) == "cd plant && dvc repro"
    assert registry("plant")["champion"] == 1
    assert "pump:0->1" in Path("plant/results/mine/rules.csv").read_text()
    assert "confidence" in Path("plant/dvc_plots/index.html").read_text()
    assert Path("outputs/match/report.html").is_file()


def test_the_manual_runs_as_written(shell, registry):
    blocks = steps("docs/workspace.md")
    start, cycle, compare, share, *_ = shell("echo @@@\n".join(blocks)).split("@@@")
    assert "core version 1 is the champion" in start
    assert "Held out for scoring: C022, C023, C024." in cycle
    assert "core version 2 is the champion" in cycle
    assert re.search(r"metrics.json +nrmse_blind +[\d.]+ +[\d.]+", cycle)
    assert "dvc exp" in compare
    assert registry("core") == {"versions": 3, "champion": 2, "challenger": 3}
    assert re.findall(r"Running stage '(\w+)'", share) == ["register"]
    assert registry("colleague") == {"versions": 1, "champion": 1, "challenger": 1}
    assert shell("git status --porcelain", "core") == ""
    assert Path("outputs/train/report.html").is_file()


def test_experiments_reach_the_real_store_and_never_promote(shell, scans, registry):
    # Inside another repository, and with no champion to beat: any other training would promote.
    shell(f"git init -q; reactorml init flux core --data {scans} --jobs 1")
    printed = shell(
        """dvc exp run --queue -S train.test=2
        dvc exp run --run-all
        dvc exp run --temp -S train.test=3
        git diff --exit-code
        dvc exp run -S train.test=4""",
        "core",
    )
    assert registry("core") == {"versions": 3, "challenger": 3}, printed
    shell("reactorml flux check models:/flux/1 data --cycles 1 --out results/check", "core")
    shell("dvc repro", "core")
    assert registry("core") == {"versions": 3, "challenger": 3, "champion": 3}
