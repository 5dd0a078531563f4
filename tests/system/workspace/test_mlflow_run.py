"""`mlflow run` of a workspace and of this repository: local and conda, folder and git URL."""

import os
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

FIRST = {"versions": 1, "champion": 1, "challenger": 1}
LOCAL = "--env-manager local"


@pytest.fixture(scope="module")
def conda(tmp_path_factory, shell):
    """The variables under which MLflow builds its conda environments in a temporary folder."""
    home = tmp_path_factory.mktemp("conda")
    variables = {"CONDA_CHANNELS": "conda-forge", "PIP_COMPILE": "false"}
    # Conda lists every environment that ~/.conda/environments.txt names, and MLflow then builds
    # none of the same name. So the home is a new one, but settings and caches stay the user's.
    variables |= {
        "HOME": home,
        "XDG_CONFIG_HOME": os.environ.get("XDG_CONFIG_HOME", Path.home() / ".config"),
        "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"),
    }
    (home / ".condarc").symlink_to(Path.home() / ".condarc")
    if shutil.which("micromamba"):
        # MLflow calls `conda`, whichever program creates the environment.
        (home / "etc/profile.d").mkdir(parents=True)
        (home / "etc/profile.d/conda.sh").write_text(
            'eval "$(micromamba shell hook -s bash)"\nconda() { micromamba "$@"; }\n'
        )
        (home / "bin").mkdir()
        (home / "bin/conda").write_text('#!/bin/sh\nexec micromamba "$@"\n')
        (home / "bin/conda").chmod(0o755)
        variables |= {"MLFLOW_CONDA_HOME": home, "MAMBA_ROOT_PREFIX": home}
        variables |= {"MAMBA_ALWAYS_YES": "true"}
    elif shutil.which("conda"):
        variables |= {"MLFLOW_CONDA_HOME": shell("conda info --base").strip()}
        variables |= {"CONDA_ENVS_PATH": home / "envs"}
    else:
        pytest.skip("neither conda nor micromamba is on the PATH")
    yield variables
    shutil.rmtree(home)  # gigabytes


@pytest.fixture(scope="module")
def core(shell, served, scans):
    """A workspace that has not been trained, with its data in a remote."""
    shell(
        f"""reactorml init flux core --data {scans} --jobs 1
        cd core
        dvc remote add --default team {served}/storage
        git commit -qam Share
        dvc push data.dvc""",
        served,
    )
    return served / "core"


def test_a_workspace_from_a_url_with_the_local_manager(shell, core, git_url, registry, scans):
    shell(f"mlflow run {git_url}/core {LOCAL}")
    assert registry(".") == FIRST
    assert Path("outputs/train/report.html").is_file()
    pd.read_csv(scans, nrows=3).to_csv("my states.csv", index=False)
    shell(f"mlflow run {git_url}/core {LOCAL} -e predict -P 'data=my states.csv' -P out=p.csv")
    assert pd.read_csv("p.csv")["mean"].count() == 3


def test_a_workspace_with_conda(shell, core, git_url, registry, conda):
    # Only the launcher is of this environment, so all else must come from conda.yaml.
    launch = f"{sys.executable} -m mlflow run"
    built = shell(f"{launch} {git_url}/core -e train -P 'out=my results'", active=False, **conda)
    assert "not the reactorml" not in built
    assert registry(".") == FIRST
    assert Path("my results/report.html").is_file()

    shutil.copytree(core, "copy")
    reused = shell(f"{launch} .", "copy", active=False, **conda)
    assert "already exists" in reused
    assert "not the reactorml" not in reused
    assert registry("copy") == FIRST


def test_the_repository_from_a_url_with_the_local_manager(shell, checkout, git_url, registry):
    run = f"mlflow run {git_url}/checkout {LOCAL}"
    assert "make install" in shell(f"{sys.executable} -m {run}", active=False, status=1)
    shell(run)
    assert Path("outputs/safari/cluster/report.html").is_file()

    shell(f"{run} -e flux_train")
    assert registry(".") == FIRST
    Path("states.csv").write_text("assembly,bank_position,z\nB3,600,10\n")
    shell(f"{run} -e flux_predict -P model=outputs/flux_train/model -P data=states.csv")
    assert pd.read_csv("outputs/flux_predict.csv")["mean"].count() == 1


def test_two_checkouts_share_a_conda_environment_but_no_code(shell, checkout, git_url, conda):
    shutil.copytree(checkout, "other")
    with Path("other/src/reactorml/__init__.py").open("a") as source:
        source.write("print('the other code')\n")
    launch = f"{sys.executable} -m mlflow run"
    first = shell(f"{launch} . -e flux_cluster", "other", active=False, **conda)
    second = shell(f"{launch} {git_url}/checkout -e flux_cluster", active=False, **conda)
    assert "the other code" in first
    assert "already exists" in second
    assert "the other code" not in second
    made = (Path(folder, "outputs/flux_cluster/clusters.csv") for folder in ("other", "."))
    assert len({path.read_bytes() for path in made}) == 1
