"""Fixtures that every test may use."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

# What `mlflow run`, DVC or the user's shell may have set to point at a real store or run.
STORE_VARIABLES = (
    "MLFLOW_TRACKING_URI",
    "MLFLOW_REGISTRY_URI",
    "MLFLOW_RUN_ID",
    "MLFLOW_EXPERIMENT_ID",
    "MLFLOW_EXPERIMENT_NAME",
    "DVC_ROOT",
    "DVC_EXP_BASELINE_REV",
    "DVC_EXP_NAME",
    "DVC_STAGE",
    "REACTORML_SCHEDULER",
)


def _enter(patch, folder):
    for name in STORE_VARIABLES:
        patch.setenv(name, "")  # so that a value which the test itself sets is undone too
        patch.delenv(name)
    patch.chdir(folder)


@pytest.fixture(scope="session", autouse=True)
def _shared_workspace(tmp_path_factory):
    """Keep fixtures that outlive one test out of the checkout as well."""
    with pytest.MonkeyPatch.context() as patch:
        _enter(patch, tmp_path_factory.mktemp("workspace"))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Run each test in its own `tmp_path`, which therefore holds its MLflow store."""
    _enter(monkeypatch, tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def reference_data(pytestconfig):
    """The folder of public data sets."""
    folder = os.environ.get("REACTORML_REFERENCE_DATA")
    if not folder:
        pytest.skip("REACTORML_REFERENCE_DATA does not name the folder of public data sets")
    return (pytestconfig.invocation_params.dir / folder).resolve()


@pytest.fixture(scope="session")
def reactorml():
    """Run the command line in a new process and return its `CompletedProcess`.

    `reactorml("models", "list")` fails the test unless the exit status is `status`. Results
    are in `.stdout`; messages and errors are in `.stderr`.
    """

    def run(*arguments, status=0, cwd: Path | None = None, env=None):
        result = subprocess.run(
            [sys.executable, "-m", "reactorml", *map(str, arguments)],
            cwd=cwd,
            env={**os.environ, "COLUMNS": "200", **(env or {})},
            capture_output=True,
            text=True,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run
