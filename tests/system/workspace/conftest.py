"""A user's shell, a copy of this repository, and a git server."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest
from ruamel.yaml import YAML

ROOT = Path(__file__).parents[3]
COPIED = "pyproject.toml README.md LICENSE MLproject conda.yaml .gitignore .dvcignore .dvc/config"
SCANS = "--set cycles=24 --set points=40 --set positions=B3,C5"


@pytest.fixture(scope="session")
def shell(tmp_path_factory):
    """Run a script with bash and return all that it printed.

    With `active=False`, the PATH leads to neither this environment nor its source.
    """
    home = tmp_path_factory.mktemp("user")
    (home / "gitconfig").write_text("[user]\nname = test\nemail = test@example.org\n")
    ours = str(Path(sys.executable).parent)
    others = [
        folder
        for folder in os.environ["PATH"].split(os.pathsep)
        if not Path(folder, "reactorml").exists()
    ]

    def run(script, cwd=None, active=True, status=0, **variables):
        environment = {
            k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")
        }
        environment |= {
            "PATH": os.pathsep.join([ours] * active + others),
            "GIT_CONFIG_GLOBAL": str(home / "gitconfig"),
            "DVC_SITE_CACHE_DIR": str(home / "dvc"),
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "TMPDIR": str(home),
        }
        result = subprocess.run(
            ["bash", "-ec", script],
            cwd=cwd,
            env=environment | {name: str(value) for name, value in variables.items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert result.returncode == status, result.stdout
        return result.stdout

    return run


@pytest.fixture(scope="session")
def registry():
    """The versions and the aliases in a folder's store, read without reactorml."""

    def read(folder):
        with closing(sqlite3.connect(f"file:{folder}/mlflow.db?mode=ro", uri=True)) as database:
            (count,) = database.execute("SELECT count(*) FROM model_versions").fetchone()
            aliases = database.execute("SELECT alias, version FROM registered_model_aliases")
            return {"versions": count, **dict(aliases)}

    return read


@pytest.fixture(scope="session")
def served(tmp_path_factory):
    """The folder whose repositories `git_url` serves."""
    return tmp_path_factory.mktemp("served")


@pytest.fixture(scope="session")
def git_url(served):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    daemon = Path(subprocess.check_output(["git", "--exec-path"], text=True).strip(), "git-daemon")
    options = ["--listen=127.0.0.1", f"--port={port}", "--export-all", f"--base-path={served}"]
    with subprocess.Popen([daemon, *options]) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.05)
            yield f"git://127.0.0.1:{port}"
        finally:
            server.terminate()


@pytest.fixture(scope="session")
def checkout(served, shell):
    """This repository's present code, committed, with a small pipeline and no data or .venv."""
    copy = served / "checkout"
    for folder in ("src", "scripts"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    (copy / ".dvc").mkdir()
    for name in (*COPIED.split(), ".dvc/.gitignore"):
        shutil.copy(ROOT / name, copy / name)
    yaml = YAML(typ="safe")
    params, stages = yaml.load(ROOT / "params.yaml"), yaml.load(ROOT / "dvc.yaml")["stages"]
    params["safari"]["simulate"].update(cycles=24, points=40, positions=["B3", "C5"])
    params["safari"]["train"].update(model="gp", test=5, jobs=1)
    yaml.dump(params, copy / "params.yaml")
    kept = {name: stages[name] for name in ("safari_simulate", "safari_cluster")}
    yaml.dump({"stages": kept}, copy / "dvc.yaml")
    shell("git init -q; git add .; git commit -qm Copy", copy)
    return copy


@pytest.fixture(scope="session")
def scans(tmp_path_factory, shell):
    folder = tmp_path_factory.mktemp("scans")
    shell(f"reactorml simulate wires {SCANS} --out scans.csv", folder)
    return folder / "scans.csv"
