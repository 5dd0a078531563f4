"""Where a workspace and its store are, which can be told without loading MLflow."""

import os
from pathlib import Path

DATABASE, ARTIFACTS = "mlflow.db", "mlruns"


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
