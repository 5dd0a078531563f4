"""A new workspace's git and DVC."""

import logging
import os
import shutil
from pathlib import Path

from reactorml.errors import InputError
from reactorml.tracking.runs.git import run_git

logger = logging.getLogger(__name__)

STAND_IN = ("-c", "user.name=reactorml", "-c", "user.email=reactorml@localhost")


def enclosing_repository(folder: Path) -> Path | None:
    """The git repository that would track `folder`, which is resolved and need not exist."""
    if shutil.which("git") is None:
        raise InputError("A workspace needs git, which is not on the PATH. Install it.")
    existing = next(path for path in (folder, *folder.parents) if path.is_dir())
    found = run_git(existing, "rev-parse", "--show-toplevel")
    if found.returncode:
        if (folder / ".git").exists():
            raise InputError(
                f"git cannot use the repository in {folder}: {os.fsdecode(found.stderr).strip()}"
            )
        return None
    root = Path(os.fsdecode(found.stdout).removesuffix("\n"))
    if root != folder and not run_git(root, "check-ignore", "--quiet", f"{folder}/").returncode:
        return None
    return root


def is_tracked(path: Path) -> bool:
    """Whether git tracks anything in an existing folder."""
    return bool(run_git(path, "ls-files").stdout)


def start_repository(folder: Path) -> None:
    """Make `folder` a git and DVC repository that tracks its `data`."""
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    logging.getLogger("dvc").setLevel(logging.WARNING)  # its advice is to commit, as we do next
    _git(folder, "init", "--quiet")
    try:
        with Repo.init(str(folder)) as repo:
            with repo.config.edit() as config:
                config["core"].update(analytics=False, check_update=False)
            repo.add(str(folder / "data"))
    except DvcException as error:
        raise InputError(f"DVC cannot track the data: {error}") from error


def commit(folder: Path, paths: list[str], message: str) -> None:
    """Commit these paths and nothing else that is staged. A failure leaves them unstaged."""
    known = all(
        not run_git(folder, "-c", "user.useConfigOnly=true", "var", role).returncode
        for role in ("GIT_AUTHOR_IDENT", "GIT_COMMITTER_IDENT")
    )
    try:
        _git(folder, "add", "--force", "--", *paths)
        _git(folder, *(() if known else STAND_IN), "commit", "-qm", message, "--", *paths)
    except BaseException:
        run_git(folder, "reset", "--quiet", "--", *paths)
        raise
    if not known:
        logger.warning(
            "git does not know you, so the first commit is signed 'reactorml'. Before your own "
            "commits and `dvc exp run`, set `git config --global user.name` and `user.email`."
        )


def _git(folder: Path, *arguments: str) -> None:
    if (result := run_git(folder, *arguments)).returncode:
        said = os.fsdecode(result.stderr + result.stdout).strip()
        raise InputError(f"git refused, so no workspace was made. Put this right: {said}")
