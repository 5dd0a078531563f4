"""SIGKILL at twenty moments of a training that replaces an output folder and a champion."""

import random
import signal
from pathlib import Path

import pytest

KILLS = {
    "training": 1,
    "record": 2,
    "staging": 3,
    "upload": 3,
    "swap": 4,
    "version": 1,
    "promotion": 6,
}
NOTICE = "UNFINISHED surrogate train.txt"


@pytest.fixture(autouse=True)
def _own_temporary_folder(tmp_path_factory, monkeypatch):
    """A killed upload leaves its temporary files for the system to remove."""
    monkeypatch.setenv("TMPDIR", str(tmp_path_factory.mktemp("temporary")))


def entry(contents, name):
    """The part of a folder's contents that is one of its files or sub-folders."""
    return {path: content for path, content in contents.items() if path.split("/")[0] == name}


@pytest.mark.parametrize(
    ("phase", "draw"), [(phase, draw) for phase, count in KILLS.items() for draw in range(count)]
)
def test_a_killed_training_costs_nothing(commands, retraining, workspace, phase, draw):
    moment = random.Random(phase).sample(range(retraining.moments[phase]), KILLS[phase])[draw]
    retraining.begin(workspace)
    commands.run(*commands.training(), kill_at=(phase, moment), status=-signal.SIGKILL)

    left, old, new = retraining.contents(Path("out")), retraining.old, retraining.new
    champion = retraining.champion()
    assert champion == "old" or left == new
    if left.pop(NOTICE, None):
        assert phase in ("swap", "staging")
        for name in {path.split("/")[0] for path in old | new}:
            assert entry(left, name) in (entry(old, name), entry(new, name))
    else:
        assert left in (old, new)

    commands.run(*commands.training())
    retraining.assert_finished()


def test_a_folder_that_a_kill_left_aside_comes_back(commands, retraining, workspace):
    retraining.begin(workspace)
    # After the notice, each entry takes four steps, and `model` is the third entry.
    between_renames = {"kill_at": ("swap", 12), "can_exchange": False}
    commands.run(*commands.training(), status=-signal.SIGKILL, **between_renames)
    assert not Path("out/model").exists()
    assert Path("out", NOTICE).exists()
    assert retraining.champion() == "old"

    commands.run(*commands.training(), can_exchange=False)
    retraining.assert_finished()
