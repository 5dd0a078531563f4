"""The commands that `models show` prints give the same model again."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd

STATES = "assembly,bank_position\nB3,600\nC5,590\n"


def rebuild(shell, name, version, cwd=None, status=0, **variables):
    script = f"reactorml models show {name} {version} --commands > rebuild.sh; sh rebuild.sh"
    return shell(script, cwd, status=status, **variables)


def test_an_old_version_is_rebuilt_in_a_clean_clone(shell, scans):
    table = pd.read_csv(scans)
    table[table["cycle"] != "C024"].to_csv("scans.csv", index=False)
    Path("states.csv").write_text(STATES)
    # The settings of version 1 are never committed, and its data are later replaced.
    shown = shell(
        f"""reactorml init flux core --data scans.csv --jobs 1
        cd core
        reactorml flux train data --params params.yaml:train --seed 3 --test 4 --out ../first
        dvc remote add --default team "$(dirname "$PWD")/storage"
        dvc push data.dvc
        cp {scans} data/scans.csv
        dvc commit -f data.dvc
        git commit -qam "Add a cycle"
        git clone -q . ../clone
        reactorml models show flux"""
    )
    first = shell("git rev-list --max-parents=0 HEAD", "core").strip()
    assert re.search(rf"scans.csv +\w{{64}} +data/scans.csv in commit {first}", shown)
    assert re.search(rf"commit +{first}", shown)
    assert re.search(r"seed +3", shown)
    assert re.search(r"nrmse_blind +[\d.]+%", shown)

    # All that is left is the clone, the DVC remote and the registry.
    Path("store").mkdir()
    for name in ("mlflow.db", "mlruns"):
        shutil.move(Path("core", name), "store")
    shutil.rmtree("core")
    store = {"MLFLOW_TRACKING_URI": f"sqlite:///{Path('store/mlflow.db').resolve()}"}
    assert "is the same model as version 1" in rebuild(shell, "flux", 1, "clone", **store)
    shell(
        """reactorml flux predict models:/flux/1 states.csv --out then.csv
        reactorml flux predict clone/rebuilt-flux-1/model states.csv --out now.csv""",
        **store,
    )
    assert Path("now.csv").read_bytes() == Path("then.csv").read_bytes()


def test_a_rule_set_with_a_table_of_batches_outside_git(shell):
    generator = np.random.default_rng(0)
    pump = (generator.random(4000) < 0.02).cumsum() % 2
    level = np.roll(pump, 3) + generator.normal(0, 0.01, 4000)
    log = pd.DataFrame({"time": range(4000), "pump": pump, "level": level})
    log.to_csv("it's $a log.csv", index=False)
    Path("batches.csv").write_text("start,end\n0,1299\n1300,2599\n2600,3999\n")
    shell("reactorml rules mine it*.csv --set batch=batches.csv --jobs 1 --out mined")
    assert "is the same model as version 1" in rebuild(shell, "rules", 1)

    log[1:].to_csv("it's $a log.csv", index=False)
    assert "No rebuild is possible without it's $a log.csv" in rebuild(shell, "rules", 1, status=1)


def test_a_surrogate_on_a_server_from_a_workspace_inside_a_repository(shell, mlflow_server):
    generator = np.random.default_rng(0)
    runs = pd.DataFrame(generator.random((300, 2)), columns=["a", "b"])
    runs["y"] = runs @ [1, 2] + generator.normal(0, 0.01, 300)
    runs[:200].to_csv("runs.csv", index=False)
    runs.to_csv("more.csv", index=False)
    store = {"MLFLOW_TRACKING_URI": mlflow_server}
    shell(
        """git init -q
        reactorml init surrogate studies/rod --data runs.csv --outputs y --name nested \\
            --set candidates=linear --jobs 1
        cd studies/rod
        dvc repro train
        cp ../../more.csv data/runs.csv
        rm ../../runs.csv""",
        **store,
    )
    assert "is the same model as version 1" in rebuild(shell, "nested", 1, "studies/rod", **store)
