"""A training that runs out of room, at each of the places where it writes."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

MB = 2**20


def assert_explained(outcome, *reasons):
    """The last line is the whole error, with its cause and its cure."""
    error = outcome.output.strip().splitlines()[-1]
    assert error.startswith("Error: ")
    assert any(reason in error for reason in reasons), error
    assert "Free some space" in error


@pytest.mark.parametrize("largest_file", [0, 2 * MB])
def test_a_limit_on_file_size(commands, retraining, workspace, largest_file):
    retraining.begin(workspace)
    commands.run("models", "list")  # the copy's store learns where it is
    outcome = commands.run(*commands.training(), largest_file=largest_file, status=1)
    assert_explained(outcome, "File too large", "disk I/O error")
    assert retraining.contents(Path("out")) == retraining.old
    assert retraining.champion() == "old"

    commands.run(*commands.training())
    retraining.assert_finished()


@pytest.fixture
def small_disk(workspace):
    """A process that alone sees a small disk at `workspace`. It needs no privileges."""
    script = 'mount -t tmpfs -o size=40m tmpfs "$0" && echo mounted && read -r _'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, workspace]
    if not shutil.which("unshare"):
        pytest.skip("a private disk needs Linux's unshare")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system does not let a user mount a private disk")
        yield holder.pid


# The report takes 4.5 MB in the output folder and again in the store, and the pyfunc 1.2 MB.
@pytest.mark.parametrize("room", [0, 2 * MB, 7 * MB, 10 * MB])
def test_a_full_disk(commands, retraining, workspace, small_disk, room):
    disk, on_disk = Path(f"/proc/{small_disk}/root{workspace}"), {"mounts_of": small_disk}
    retraining.begin(disk)
    commands.run("models", "list", **on_disk)
    space = os.statvfs(disk)
    (disk / "filler").write_bytes(bytes(space.f_bavail * space.f_frsize - room))

    outcome = commands.run(*commands.training(), status=1, **on_disk)
    assert_explained(outcome, "No space left on device", "disk is full")
    written = "The results are written" in outcome.output
    assert retraining.contents(disk / "out") == (retraining.new if written else retraining.old)
    assert retraining.champion(**on_disk) == "old"
    assert "code" in commands.run("models", "list", **on_disk).output

    (disk / "filler").unlink()
    commands.run(*commands.training(), **on_disk)
    shutil.copytree(disk, workspace, dirs_exist_ok=True)
    retraining.assert_finished()
