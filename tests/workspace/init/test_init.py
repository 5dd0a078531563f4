import os
import pty
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from dvc.repo import Repo
from dvc.utils.hydra import apply_overrides
from ruamel.yaml import YAML

from reactorml.cli.app import app
from reactorml.errors import InputError
from reactorml.files.flux.scans import scan_files
from reactorml.files.settings import load_settings
from reactorml.files.tables.io import read_table
from reactorml.surrogate.runs.table import prepare_runs
from reactorml.workflows.flux import train as flux
from reactorml.workflows.rules.mine import MineSettings
from reactorml.workflows.surrogate import train as surrogate

OUTPUTS = {"outputs": "y"}
ODD = """it's "a" ${b} $c: [d]"""


def init(kind, folder, data, options, assignments=()):
    arguments = [f"--data={path}" for path in data] + [f"--set={text}" for text in assignments]
    arguments += [f"--set={key}={value}" for key, value in options.items()]
    app(["init", kind, str(folder), *arguments], standalone_mode=False)


def contents(folder="."):
    paths = (path for path in Path(folder).rglob("*") if ".git" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


def training_words(folder):
    """The training's command after DVC and a shell have read it."""
    with Repo(folder) as repo:
        command = next(stage for stage in repo.index.stages if stage.cmd).cmd[-1]
    said = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {command}"], text=True)
    return said.splitlines()


def write_scans(path, cycles):
    rows = [
        (f"C{cycle}", "B3", 50 + 1.5 * cycle, z, 1000 + z * cycle)
        for cycle in cycles
        for z in range(12)
    ]
    pd.DataFrame(rows, columns=["cycle", "assembly", "bank", "z", "counts"]).to_csv(
        path, index=False
    )
    return Path(path)


def test_flux_with_an_odd_file_name_and_no_git_identity(git):
    scans = write_scans(f"{ODD}.csv", range(4))
    init("flux", Path("a/b c"), [scans], {"name": "my core"}, assignments=["half_life=10"])

    settings = load_settings(flux.TrainSettings, "a/b c/params.yaml:train", [])
    given = {"name": "my core", "half_life": 10, "signal": "raw"}
    assert settings.model_dump() == flux.TrainSettings(**given).model_dump()
    assert "# Half-life in hours" in Path("a/b c/params.yaml").read_text()
    assert training_words("a/b c")[:5] == ["reactorml", "flux", "train", f"data/{ODD}.csv", "data"]
    point = YAML().load(Path("a/b c/MLproject"))["entry_points"]["train"]
    assert f"data/{ODD}.csv" in shlex.split(point["command"].format_map({"from": ".", "out": "o"}))
    assert Path("a/b c/data", scans).read_bytes() == scans.read_bytes()
    assert git("status", "--porcelain", cwd="a/b c") == ""
    assert git("log", "--format=%an", cwd="a/b c") == "reactorml\n"
    assert "data/" not in git("ls-files", cwd="a/b c")
    with Repo("a/b c") as repo:
        assert not repo.config["core"]["analytics"]
        assert not repo.config["core"]["check_update"]
        assert repo.status(["a/b c/data.dvc"]) == {}
    assert sorted(path.name for path in Path().iterdir()) == ["a", scans.name]


def test_the_first_file_stays_first_and_the_rest_go_by_name():
    Path("data").mkdir()
    first, c9, c10, states = (Path("data", f"{name}.csv") for name in ("z", "c9", "c10", "states"))
    for path in (first, c9, c10, states):
        path.touch()
    assert scan_files([first, Path("data")], states) == [first, c9, c10]


def test_odd_column_names_survive_an_experiments_override(runs):
    names = [ODD, "01", "T(1,2) #3"]
    pd.read_csv(runs).set_axis(names, axis=1).to_csv(runs, index=False)
    init("surrogate", Path("w"), [runs], {"outputs": names[2]})
    apply_overrides("w/params.yaml", ["train.trials=3"])
    settings = load_settings(surrogate.TrainSettings, "w/params.yaml:train", [])
    prepared = prepare_runs(read_table(runs), settings)
    assert settings.trials == 3
    assert prepared.inputs + prepared.outputs == names


def test_a_column_that_is_constant_at_first_is_used_once_it_varies(runs):
    table = pd.read_csv(runs)
    table.assign(c=1.0).to_csv(runs, index=False)
    init("surrogate", Path("w"), [runs], OUTPUTS)
    settings = load_settings(surrogate.TrainSettings, "w/params.yaml:train", [])
    later = table.assign(c=np.random.default_rng(1).random(len(table)))
    assert prepare_runs(later, settings).inputs == ["a", "b", "c"]


def test_subfolders_are_kept():
    for year, cycles in (("2025", range(3)), ("2026", range(3, 6))):
        Path("scans", year).mkdir(parents=True)
        write_scans(f"scans/{year}/wires.csv", cycles)
    init("flux", Path("w"), [Path("scans")], {})
    assert scan_files([Path("w/data")], None) == [
        Path("w/data", year, "wires.csv") for year in ("2025", "2026")
    ]


def test_rules_take_a_folder_and_their_table_of_batches():
    Path("logs").mkdir()
    for start in (0, 100):
        time = np.arange(start, start + 100)
        log = {"t": time, "pump": time // 10 % 2, "trip": time // 30 % 2, "level": np.sin(time)}
        pd.DataFrame(log).to_csv(f"logs/{start}.csv", index=False)
    Path("logs/runs.csv").write_text("start,end\n0,90\n100,190\n")
    init("rules", Path("w"), [Path("logs")], {}, assignments=["batch=logs/runs.csv", "alarms=trip"])
    settings = load_settings(MineSettings, "w/params.yaml:mine", [])
    assert (settings.controls, settings.alarms) == (None, ["trip"])
    assert settings.batch == "data/runs.csv"
    assert {path.stem for path in Path("w/data").iterdir()} == {"0", "100", "runs"}
    assert training_words("w")[:5] == ["reactorml", "rules", "mine", "data", "--params"]


def test_an_existing_folder_keeps_its_files(runs, git):
    Path("README.md").write_text("mine")
    Path(".gitignore").write_text("*.whl")
    init("surrogate", Path(), [runs.rename("runs [1].csv")], OUTPUTS)
    assert Path("README.md").read_text() == "mine"
    assert Path(".gitignore").read_text().startswith("*.whl\n")
    assert "dvc repro" in Path("README.reactorml.md").read_text()
    assert git("status", "--porcelain") == "?? README.md\n"
    assert ".whl" in git("ls-files")


def test_a_repository_is_joined_and_its_staged_work_is_left_alone(runs, git):
    git("init", "-q")
    Path("notes").write_text("mine")
    git("add", "notes")
    Path("w/data").mkdir(parents=True)
    init("surrogate", Path("w"), [runs.rename("w/data/runs.csv")], OUTPUTS)
    assert not Path("w/.git").exists()
    assert git("status", "--porcelain") == "A  notes\n"
    with Repo("w") as repo:
        assert repo.status(["w/data.dvc"]) == {}


def test_a_repository_that_ignores_the_folder_is_not_joined(runs, git):
    git("init", "-q")
    Path(".gitignore").write_text("/scratch/\n")
    init("surrogate", Path("scratch/w"), [runs], OUTPUTS)
    assert Path("scratch/w/.git").is_dir()


def test_a_refused_commit_undoes_everything(runs, git):
    git("init", "-q")
    Path(".gitignore").write_text("mine")
    hook = Path(".git/hooks/pre-commit")
    hook.write_text("#!/bin/sh\necho not today >&2; exit 1")
    hook.chmod(0o755)
    before = contents(), git("status", "--porcelain")
    with pytest.raises(InputError, match="not today"):
        init("surrogate", Path(), [runs], OUTPUTS)
    assert (contents(), git("status", "--porcelain")) == before


@pytest.mark.parametrize(
    ("existing", "options", "message"),
    [
        ("w/params.yaml", OUTPUTS, "already has params.yaml"),
        ("w/results/train/notes", OUTPUTS, "already has results/train"),
        ("w/data/other.csv", OUTPUTS, "other.csv would become part"),
        ("w/data/runs.csv", OUTPUTS, "differs from runs.csv"),
        ("w/.git/notes", OUTPUTS, "git cannot use"),
        ("w", OUTPUTS, "not a plain folder"),
        ("notes", {}, "--outputs. runs.csv has: a, b, y"),
        ("notes", {"outputs": "z"}, "no column 'z'"),
        ("notes", {**OUTPUTS, "name": "a/b"}, "cannot name a model"),
        ("notes", {**OUTPUTS, "storage": "postgresql://u:secret@127.0.0.1/d"}, "holds a password"),
        ("notes", {**OUTPUTS, "register": False}, "always registers"),
        ("w/.dvcignore", OUTPUTS, "already has .dvcignore"),
        ("runs.csv", OUTPUTS, "runs.csv"),
    ],
)
def test_a_refusal_writes_nothing(runs, existing, options, message):
    Path(existing).parent.mkdir(parents=True, exist_ok=True)
    Path(existing).write_text("mine")
    before = contents()
    with pytest.raises(InputError, match=message):
        init("surrogate", Path("w"), [runs], options)
    assert contents() == before


def test_the_scheduler_is_that_of_each_run_and_not_of_init(runs, monkeypatch):
    monkeypatch.setenv("REACTORML_SCHEDULER", "tcp://127.0.0.1:1")
    init("surrogate", Path("w"), [runs], OUTPUTS)
    monkeypatch.setenv("REACTORML_SCHEDULER", "tcp://127.0.0.1:2")
    settings = load_settings(surrogate.TrainSettings, "w/params.yaml:train", [])
    assert settings.scheduler == "tcp://127.0.0.1:2"


def test_one_cycle_is_refused():
    with pytest.raises(InputError, match="Too few cycles"):
        init("flux", Path("w"), [write_scans("scans.csv", [1])], {})


def test_a_terminal_is_asked_for_the_outputs_without_loading_mlflow(runs):
    ours, theirs = pty.openpty()
    os.write(ours, b"y\n")
    script = (
        "import atexit, sys; from reactorml.cli.app import main;"
        "atexit.register(lambda: print({'mlflow', 'tensorflow'} & set(sys.modules))); main()"
    )
    command = [sys.executable, "-c", script, "init", "surrogate", "w", "--data", runs]
    heavy = subprocess.check_output(command, stdin=theirs, stderr=theirs, text=True)
    screen = os.read(ours, 10_000).decode()
    os.close(ours)
    os.close(theirs)
    assert "a, b, y" in screen
    assert "Next: cd w && " in screen
    assert heavy.strip() == "set()"
    assert YAML().load(Path("w/params.yaml"))["train"]["outputs"] == ["y"]
