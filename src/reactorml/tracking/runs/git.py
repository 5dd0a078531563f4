"""The one way in which git is run."""

import shutil
import subprocess
from pathlib import Path


def run_git(folder: Path | str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    """Run git in `folder`, whatever its exit status."""
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    return subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL)


def git_bytes(folder: Path | str, *arguments: str) -> bytes:
    """Return git's answer in `folder`; nothing outside a repository, or without git."""
    if shutil.which("git") is None:
        return b""
    result = run_git(folder, *arguments)
    return result.stdout if result.returncode == 0 else b""


def git(folder: Path | str, *arguments: str) -> str:
    """As `git_bytes`, as text without its last line end."""
    return git_bytes(folder, *arguments).decode(errors="replace").strip()
