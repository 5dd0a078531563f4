"""Where a workspace, its store and a named model go, told without loading MLflow."""

import os
import re
from pathlib import Path

from reactorml.errors import InputError

DATABASE, ARTIFACTS = "mlflow.db", "mlruns"
CHAMPION, CHALLENGER = "champion", "challenger"
# A promotion takes several writes. This tag comes first and tells the next writer how to end them.
PROMOTING_TAG = "reactorml.promoting"


def workspace() -> Path:
    """Return the enclosing DVC project, else the current folder."""
    # `dvc exp run --temp` works in a copy that it deletes; DVC_ROOT is the real project.
    here = Path(os.environ.get("DVC_ROOT") or ".").resolve()
    projects = []
    for folder in (here, *here.parents):
        if (folder / ".dvc").is_dir():
            projects.append(folder)
        if projects and (folder / ".git").exists():
            return projects[-1]  # projects nested in one git repository share a registry
    return projects[0] if projects else here


def local_path(uri: str) -> Path | None:
    """The file that a `file:` URI or an absolute path names; None for any other URI."""
    if uri.startswith("file:"):
        return Path.from_uri(uri)
    return Path(uri) if Path(uri).is_absolute() else None


def check_name(name: str) -> None:
    """Refuse a name that would not survive as a folder or inside `models:/NAME@champion`."""
    if not re.fullmatch(r"\w([\w .+()-]{0,98}[\w+)-])?", name):
        raise InputError(
            f"{name!r} cannot name a model. Use up to 100 letters, digits, spaces, dots, "
            "dashes and underscores, as in 'safari-flux'."
        )
