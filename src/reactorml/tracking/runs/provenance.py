"""What a run must record to be traced: the workspace, the code, the libraries and the launcher."""

import getpass
import json
import os
import platform
import re
import shlex
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, distribution, version
from pathlib import Path

from reactorml.tracking.runs.git import git
from reactorml.tracking.runs.source import PACKAGE, code_hash

COMMAND_TAG = "reactorml.command_line"
COMMAND_NAME_TAG = "reactorml.command"
FOLDER_TAG = "reactorml.working_folder"
COMMIT_TAG = "mlflow.source.git.commit"
DIRTY_TAG = "mlflow.source.git.dirty"
REMOTE_TAG = "reactorml.git.remote"
PREFIX_TAG = "reactorml.git.prefix"
"""The working folder, from the top of its repository."""
CODE_HASH_TAG = "reactorml.code.hash"
CODE_SOURCE_TAG = "reactorml.code.source"
CODE_COMMIT_TAG = "reactorml.code.commit"
"""Set only if reactorml ran from a checkout, and that commit holds exactly its code."""
VERSION_PREFIX = "version."

# A pipeline rewrites these as it goes, which changes no code or setting.
NOT_SOURCE = (":/!*dvc.lock", ":/!*/metrics.json", ":/!*/plots/*.csv")
LIBRARIES = (
    *("charset-normalizer", "dvc", "filelock", "gitpython", "jinja2", "joblib", "mlflow", "numba"),
    *("numpy", "optuna", "packaging", "pandas", "pint", "plotly", "pyarrow", "pydantic"),
    *("python-calamine", "rich", "ruamel-yaml", "scikit-learn", "scipy", "setuptools"),
    *("sqlalchemy", "tensorflow", "tensorflow-probability", "tf-keras", "threadpoolctl", "typer"),
    "wheel",
)


def in_dvc_experiment() -> bool:
    """Tell whether `dvc exp run` started this process."""
    return "DVC_EXP_BASELINE_REV" in os.environ


def provenance_tags() -> dict[str, str]:
    """Return tags for the command line, git state, DVC stage, code and library versions."""
    tags = {
        "mlflow.user": getpass.getuser(),
        "mlflow.source.name": "reactorml",
        COMMAND_TAG: _command_line(),
        FOLDER_TAG: str(Path.cwd()),
        **_code_tags(),
        **{VERSION_PREFIX + name: number for name, number in library_versions().items()},
    }
    for tag, variable in (("dvc.stage", "DVC_STAGE"), ("dvc.experiment", "DVC_EXP_NAME")):
        if variable in os.environ:
            tags[tag] = os.environ[variable]
    if commit := git(".", "rev-parse", "HEAD"):
        changes = git(".", "status", "--porcelain", "--untracked-files=no", ":/", *NOT_SOURCE)
        tags |= {COMMIT_TAG: commit, DIRTY_TAG: str(bool(changes)).lower()}
        tags[PREFIX_TAG] = f"./{git('.', 'rev-parse', '--show-prefix')}"
        if remote := git(".", "config", "remote.origin.url"):
            tags[REMOTE_TAG] = without_credentials(remote)
    return tags


@cache
def library_versions() -> dict[str, str]:
    """Return the versions of Python and of the libraries that reactorml requires."""
    versions = {"python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions


def without_credentials(text: str) -> str:
    """Return a URL, or an argument that ends in one, with no password, token or query."""
    found = re.fullmatch(r"(?s)(.*?\w)://(.*)", text)
    if found is None or found[1].endswith(("file", "sqlite")):
        return text
    scheme, (user, _, address) = found[1], found[2].rpartition("@")
    # Over HTTP the user's name may itself be a token. SSH needs it, and has keys for secrets.
    kept = f"{user.partition(':')[0]}@" if user and scheme.endswith("ssh") else ""
    return f"{scheme}://{kept}{address.partition('?')[0]}"


def _command_line() -> str:
    program = Path(sys.argv[0])
    if program.stem != "reactorml" and program.parts[-2:] != ("reactorml", "__main__.py"):
        # Another program's arguments mean nothing here, and may be secret.
        return f"Python, from {program.name or 'a prompt'}"
    return shlex.join(["reactorml", *map(without_credentials, sys.argv[1:])])


def _code_tags() -> dict[str, str]:
    tags = {CODE_HASH_TAG: code_hash(), CODE_SOURCE_TAG: str(PACKAGE)}
    # In MLflow's conda environment, reactorml runs from its source folder and is not installed.
    with suppress(PackageNotFoundError):
        installed = distribution("reactorml")
        tags[f"{VERSION_PREFIX}reactorml"] = installed.version
        # Installers write this file for a wheel or a git URL, as PEP 610 describes.
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        if origin and Path(str(installed.locate_file("reactorml"))) == PACKAGE:
            url, commit = without_credentials(origin["url"]), origin.get("vcs_info", {})
            tags[CODE_SOURCE_TAG] = f"git+{url}@{commit['commit_id']}" if commit else url
    if (
        PACKAGE.parent.name == "src"
        and git(PACKAGE, "ls-files", "--full-name", "__init__.py") == "src/reactorml/__init__.py"
        and not git(PACKAGE, "status", "--porcelain", "--untracked-files=all", ".")
    ):
        tags[CODE_COMMIT_TAG] = git(PACKAGE, "rev-parse", "HEAD")
    return tags
