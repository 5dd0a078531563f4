"""What a run must record to be traced: the code, the libraries and the launcher."""

import getpass
import os
import platform
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

COMMIT_TAG = "mlflow.source.git.commit"
DIRTY_TAG = "mlflow.source.git.dirty"
COMMAND_TAG = "reactorml.command_line"
# A pipeline rewrites these as it goes, which changes no code or setting.
NOT_SOURCE = (":/!*dvc.lock", ":/!*/metrics.json", ":/!*/plots/*.csv")
LIBRARIES = (
    "mlflow",
    "numba",
    "numpy",
    "optuna",
    "pandas",
    "reactorml",
    "scikit-learn",
    "scipy",
    "tensorflow",
    "tensorflow-probability",
)


def in_dvc_experiment() -> bool:
    """Tell whether `dvc exp run` started this process."""
    return "DVC_EXP_BASELINE_REV" in os.environ


def provenance_tags() -> dict[str, str]:
    """Return tags for the command line, git state, DVC stage and library versions."""
    tags = {
        "mlflow.user": getpass.getuser(),
        "mlflow.source.name": "reactorml",
        COMMAND_TAG: shlex.join(["reactorml", *sys.argv[1:]]),
        "version.python": platform.python_version(),
    }
    for library in LIBRARIES:
        # In MLflow's conda environment, reactorml itself runs from its source folder.
        with suppress(PackageNotFoundError):
            tags[f"version.{library}"] = version(library)
    for tag, variable in (("dvc.stage", "DVC_STAGE"), ("dvc.experiment", "DVC_EXP_NAME")):
        if variable in os.environ:
            tags[tag] = os.environ[variable]
    if commit := _git("rev-parse", "HEAD"):
        changes = _git("status", "--porcelain", "--untracked-files=no", ":/", *NOT_SOURCE)
        tags |= {COMMIT_TAG: commit, DIRTY_TAG: str(bool(changes)).lower()}
    return tags


def _git(*arguments: str) -> str:
    """Return git's answer; nothing outside a repository, or without git."""
    if shutil.which("git") is None:
        return ""
    result = subprocess.run(
        ["git", "--no-optional-locks", *arguments], capture_output=True, text=True, errors="replace"
    )
    return result.stdout.strip() if result.returncode == 0 else ""
