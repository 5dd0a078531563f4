"""A registry whose files are moved, copied, damaged, or written by a later release."""

import json
import runpy
import shutil
from pathlib import Path

import pytest

from reactorml.api.models import resolve_model
from reactorml.errors import InputError
from reactorml.files.outputs import model_folder as folder_format
from reactorml.files.outputs.model_folder import ARRAYS, MANIFEST, model_hash, read_model
from reactorml.tracking.registry.shortcut import local_version
from reactorml.workflows.registering import register_model
from reactorml.workspace.models import promote_model, show_model

RECORDING = runpy.run_path(str(Path(__file__).parents[2] / "workflows" / "test_recording.py"))
model_folder, aliases = RECORDING["model_folder"], RECORDING["aliases"]
CHAMPION = "models:/core@champion"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A workspace whose champion is its folder `trained-2.0`."""
    folder = tmp_path_factory.mktemp("original")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        register_model(model_folder(2.0), "core")
    return folder


@pytest.fixture
def stored(original, workspace):
    """The champion's files in a copy of that workspace."""
    shutil.copytree(original, workspace, dirs_exist_ok=True)
    folder = resolve_model(CHAMPION)
    assert folder.is_relative_to(workspace)
    assert local_version("core", "champion") == (1, folder)
    return folder


def test_a_copy_and_its_original_go_their_own_ways(original, stored, monkeypatch):
    files = sorted(original.rglob("*"))
    register_model(model_folder(1.0), "core")
    assert aliases()["champion"] == 2
    assert sorted(original.rglob("*")) == files
    monkeypatch.chdir(original)
    assert aliases()["champion"] == 1
    assert resolve_model(CHAMPION).is_relative_to(original)


def test_a_database_moved_alone_still_finds_its_files(stored, workspace, monkeypatch):
    elsewhere = workspace / "elsewhere"
    elsewhere.mkdir()
    Path("mlflow.db").rename(elsewhere / "mlflow.db")
    monkeypatch.chdir(elsewhere)
    register_model(model_folder(1.0), "other")
    assert resolve_model(CHAMPION) == stored

    (workspace / "mlruns/core").rename("mlruns/core")
    assert resolve_model(CHAMPION) == elsewhere / stored.relative_to(workspace)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda folder: (folder / ARRAYS).write_bytes((folder / ARRAYS).read_bytes()[:-9]),
        lambda folder: (folder / MANIFEST).unlink(),
        lambda folder: shutil.rmtree(folder),
        lambda folder: shutil.copytree(model_folder(5.0), folder, dirs_exist_ok=True),
    ],
    ids=["cut short", "file lost", "folder lost", "replaced by another model"],
)
def test_a_damaged_champion_is_refused_until_it_is_registered_again(stored, spoil):
    spoil(stored)
    refusal = r"core version 1 (is damaged|has no).*register its model folder again"
    with pytest.raises(InputError, match=refusal):
        read_model(resolve_model(CHAMPION))
    with pytest.raises(InputError, match=refusal):
        promote_model("core", "1", "a slip")

    register_model(Path("trained-2.0"), "core")
    assert aliases()["champion"] == 2
    assert model_hash(resolve_model(CHAMPION)) == model_hash(Path("trained-2.0"))


def test_a_model_in_a_newer_format_is_refused(stored, monkeypatch):
    with monkeypatch.context() as later_release:
        later_release.setattr(folder_format, "FORMAT_VERSION", folder_format.FORMAT_VERSION + 1)
        register_model(model_folder(1.0), "core")
    for reference in (CHAMPION, "models:/core/latest"):  # with the shortcut, and without
        with pytest.raises(InputError, match=r"has format_version.*Upgrade reactorml"):
            read_model(resolve_model(reference))


def test_a_champion_whose_card_cannot_be_read_is_replaced_only_by_hand(stored):
    (stored.parents[1] / "card.json").write_text(json.dumps({"kind": "flux"}))
    register_model(model_folder(1.0), "core")
    assert aliases() == {"champion": 1, "challenger": 2}
    (versions, _), script = show_model("core", None)
    assert (len(versions.rows), script) == (2, None)
    promote_model("core", None, "the old card is lost")
    assert aliases()["champion"] == 2
