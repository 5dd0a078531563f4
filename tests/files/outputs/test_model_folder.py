import math
import zipfile

import numpy as np
import pytest

from reactorml.errors import InputError
from reactorml.files.outputs.model_folder import model_hash, read_card, read_model, write_model
from reactorml.stored import ModelCard, Parameters

CARD = ModelCard(
    kind="flux",
    origin="synthetic",
    inputs=["z"],
    outputs=["shape"],
    settings={"method": "paper"},
    seed=0,
    data=[],
    data_units=["01"],
    metrics={"crps": 0.1},
    held_out={"01": (0.1, 1)},
    fitted={},
)
ARRAYS = {"gp/w": np.arange(6.0).reshape(2, 3), "names": np.array(["B3"]), "file": np.array(2)}
DESCRIPTION = {"z": math.inf, "a": [1, None]}


@pytest.fixture
def folder(tmp_path):
    write_model(tmp_path / "model", CARD, Parameters(DESCRIPTION, ARRAYS))
    return tmp_path / "model"


def test_round_trip(folder):
    card, parameters = read_model(folder)
    assert card == CARD
    assert list(parameters.description.items()) == list(DESCRIPTION.items())
    for name, array in ARRAYS.items():
        np.testing.assert_array_equal(parameters.arrays[name], array, strict=True)


def test_hash_follows_content_only(folder, tmp_path):
    same = dict(reversed(ARRAYS.items())) | {"gp/w": np.asfortranarray(ARRAYS["gp/w"])}
    write_model(tmp_path / "same", CARD, Parameters(DESCRIPTION, same))
    write_model(tmp_path / "other", CARD, Parameters(DESCRIPTION, ARRAYS | {"file": np.array(3)}))
    (folder / "notes.txt").write_text("mine")
    assert model_hash(tmp_path / "same") == model_hash(folder) != model_hash(tmp_path / "other")
    with zipfile.ZipFile(folder / "arrays.npz") as archive:
        assert {member.date_time[0] for member in archive.infolist()} == {1980}


def test_an_undefined_score_is_left_out(tmp_path):
    card = CARD.model_copy(update={"metrics": {"crps": math.nan, "r2": 0.5}})
    write_model(tmp_path, card, Parameters({}, {}))
    assert read_card(tmp_path).metrics == {"r2": 0.5}


@pytest.mark.parametrize("name", ["model.json", "card.json", "parameters.json", "arrays.npz"])
def test_damage_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-5])
    with pytest.raises(InputError, match=f"{name} is damaged"):
        read_model(folder)


def test_newer_format_and_wrong_folder(folder):
    with pytest.raises(InputError, match=f"Give {folder}"):
        read_model(folder.parent)
    (folder / "model.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="Upgrade"):
        read_model(folder)
