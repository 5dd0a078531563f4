"""What the alias serves, and what the registry says of it, as real trainings follow each other."""

import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reactorml import load_model
from reactorml.cli.app import app
from reactorml.tracking.registry.entry import RegistryEntry
from reactorml.tracking.store.opening import open_store
from reactorml.workspace.models import list_models, show_model

TRAIN = "surrogate train --outputs T --set candidates=linear --name rod --jobs 1"
FLUX = "flux train --set signal=corrected --name core --jobs 1"


@pytest.fixture
def run(caplog):
    """Runs a command in this process, and returns what it said."""
    caplog.set_level("INFO", "reactorml")

    def run_(command):
        caplog.clear()
        app(shlex.split(command), standalone_mode=False)
        return caplog.text

    return run_


def champion(name):
    return RegistryEntry(open_store(), name).aliases()["champion"]


def runs(rows, seed):
    random = np.random.default_rng(seed)
    power, gap = random.uniform([10, 0.05], [40, 0.25], (rows, 2)).T
    noise = random.normal(0, 2, rows)
    return pd.DataFrame({"power": power, "gap": gap, "T": 600 + 20 * power + 2000 * gap + noise})


def scans(cycles, seed, peak=0.5):
    random, height, tables = np.random.default_rng(seed), np.linspace(0, 1, 20), []
    for cycle in cycles:
        bank = round(random.uniform(50, 70), 1)
        shape = 0.2 + np.exp(-(((height - peak - (bank - 60) / 100) / 0.25) ** 2))
        wire = pd.DataFrame({"cycle": f"C{cycle:02}", "bank": bank, "z": 60 * height})
        tables += [wire.assign(assembly=a, counts=random.poisson(5e3 * shape)) for a in "AB"]
    return pd.concat(tables)


def test_a_spoilt_batch_is_named_and_a_good_one_takes_the_alias(run):
    first, batch = runs(100, 0), runs(12, 1)
    first.to_csv("runs.csv", index=False)
    run(f"{TRAIN} runs.csv --out first")
    spoilt = {
        "between °C and K": batch.assign(T=batch["T"] - 273.15),
        "factor of 10": batch.assign(gap=10 * batch["gap"]),
    }
    for cause, table in spoilt.items():
        pd.concat([first, table]).to_csv("runs.csv", index=False)
        said = run(f"{TRAIN} runs.csv --out spoilt")
        assert "Version 1 stays champion" in said
        assert cause in said
        assert "112, 113" in said
        assert "Version 1 stays champion" in run("models register spoilt/model --name rod")
    answer = load_model("models:/rod@champion").predict(pd.DataFrame({"power": [25], "gap": 0.15}))
    assert answer["T"][0] == pytest.approx(1400, abs=1)

    pd.concat([first, batch])[::-1].to_csv("runs.csv", index=False)
    run(f"{TRAIN} runs.csv --set register=false --out good")
    assert "version 4 is the champion" in run("models register good/model --name rod")

    entry = RegistryEntry(open_store(), "rod")
    history = entry.client.get_metric_history(entry.version("1").run_id, "record.mae")
    errors = [point.value for point in sorted(history, key=lambda point: point.step)]
    assert errors[0] == pytest.approx(273.15, abs=2)
    assert len(errors) == 3
    assert errors[2] < 3
    assert "version 4 took its place" in entry.version("1").description
    assert "between °C and K" in entry.version("2").description


def test_cycles_are_known_by_their_values_and_new_ones_enter_the_record(run):
    history = scans(range(1, 16), 0)
    history[history["cycle"] <= "C12"].to_csv("first.csv", index=False)
    run(f"{FLUX} first.csv --out first")

    in_mm = history["z"].where(history["cycle"] != "C13", 10 * history["z"])
    history.assign(z=in_mm).to_csv("mm.csv", index=False)
    assert "The cycle C13 disagrees with the rest: z reaches 600" in run(f"{FLUX} mm.csv --out mm")
    scans(range(1, 14), 1, peak=0.25).to_csv("other.csv", index=False)
    assert "only 0 of the champion's 12" in run(f"{FLUX} other.csv --out other")
    assert champion("core") == 1

    for peak, state in ((0.5, ""), (0.3, "stale")):
        scans([20], 2, peak).to_csv("next.csv", index=False)
        run(f"flux check first/model next.csv --out checked-{peak}")
        for record in (list_models()[1], show_model("core", None)[0][2]):
            assert (record.rows[1][1], record.rows[1][-1]) == ("cycle C20", state)

    history.assign(cycle="Cycle " + history["cycle"].str[1:]).to_csv("renamed.csv", index=False)
    assert "version 4 is the champion" in run(f"{FLUX} renamed.csv --out renamed")


def test_only_a_models_own_files_are_registered(run):
    runs(60, 0).to_csv("runs.csv", index=False)
    run(f"{TRAIN} runs.csv --set register=false --out trained")
    own = sorted(path.name for path in Path("trained/model").iterdir())
    Path("trained/model/notes.txt").write_text("mine")
    Path("trained/model/data.csv").symlink_to("../../runs.csv")
    Path("trained/model/broken").symlink_to("nowhere")
    run("models register trained/model --name rod")
    (stored,) = Path("mlruns").rglob("artifacts/model")
    assert sorted(path.name for path in stored.iterdir()) == own


def test_a_data_file_is_found_where_the_run_read_it(run):
    Path("a").mkdir()
    runs(60, 0).to_csv("a/runs.csv", index=False)
    run(f"{TRAIN} a/runs.csv --out trained")
    shutil.move("a", "b")
    run(f"{TRAIN} b/runs.csv --seed 1 --out trained")
    assert "b/runs.csv" in show_model("rod", "2")[1]


def test_a_stages_paths_count_from_its_working_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path_factory.mktemp("dvc")))
    Path("study").mkdir()
    runs(60, 0).to_csv("study/source.csv", index=False)
    Path("dvc.yaml").write_text(
        f"""vars: [{{folder: study}}]
stages:
  data: {{wdir: "${{folder}}", cmd: cp source.csv runs.csv, outs: [runs.csv]}}
  train:
    {{wdir: study, cmd: reactorml {TRAIN} runs.csv --out out, deps: [runs.csv], outs: [out]}}
"""
    )
    commit = "git -c user.name=test -c user.email=test@example.org commit -qm Train"
    script = f"git init -q && dvc init -q && dvc repro -q && git add dvc.* .dvc && {commit}"
    subprocess.run(script, shell=True, check=True)
    listings, _ = show_model("rod", None)
    shown = str([listing.rows for listing in listings])
    assert "study/out/model/model.json in commit" in shown
    assert "study/runs.csv" in shown
