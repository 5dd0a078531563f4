"""`reactorml models`, on a real MLflow store and small made-up model folders."""

from pathlib import Path

import numpy as np
import pytest

from reactorml.errors import InputError
from reactorml.files.outputs.model_folder import model_hash, write_model
from reactorml.stored import DataFile, ModelCard, Parameters
from reactorml.tracking.registry.entry import RegistryEntry, registered_names
from reactorml.tracking.store.client import without_password
from reactorml.tracking.store.opening import open_store
from reactorml.workflows.registering import register_models
from reactorml.workspace.models import promote_model, unpin_model


def model_folder(crps):
    card = ModelCard(
        kind="flux",
        origin="synthetic",
        inputs=["assembly", "[bold]bank[/]"],
        outputs=["shape"],
        settings={"quality": crps},
        seed=3,
        data=[DataFile(name="scans.csv", sha256="ab" * 32)],
        data_units=list(map(str, range(10))),
        metrics={"crps": crps, "baseline_crps": 10.0, "coverage": 0.95},
        held_out={str(case): (crps * (1 + case / 100), 1) for case in range(10)},
        fitted={},
    )
    folder = Path(f"trained-{crps}")
    folder.mkdir()
    write_model(folder, card, Parameters({}, {"weights": np.full(2, crps)}))
    return folder


def test_folders_are_paired_with_names_in_order():
    folders, store = [model_folder(1.0), model_folder(2.0)], open_store()
    with pytest.raises(InputError, match="one --name for each folder"):
        register_models(folders, ["b"])
    with pytest.raises(InputError, match="missing is not a model folder"):
        register_models([folders[0], Path("missing")], ["b", "a"])
    assert registered_names(store) == []

    register_models(folders, ["b", "a"])
    register_models(folders, ["b", "a"])
    for folder, name in zip(folders, "ba", strict=True):
        entry = RegistryEntry(store, name)
        assert len(entry.versions()) == 1
        assert entry.find(model_hash(folder))


def test_registering_the_champion_again_does_not_start_mlflow(reactorml):
    folder, profile = model_folder(1.0), {"PYTHONPROFILEIMPORTTIME": "1"}
    register_models([folder], ["core"])
    again = reactorml("models", "register", folder, "--name=core", env=profile).stderr
    assert "core version 1 is already the champion" in again
    assert " numpy" in again
    assert " mlflow" not in again


def test_a_rollback_outlasts_unpinning_and_the_pipelines_last_stage():
    old, bad, better = map(model_folder, (3.0, 2.0, 1.0))
    register_models([old, bad], ["core"] * 2)
    entry = RegistryEntry(open_store(), "core")
    assert entry.aliases()["champion"] == 2
    promote_model("core", "1", "its data were wrong")
    unpin_model("core")
    register_models([bad], ["core"])
    assert entry.aliases()["champion"] == 1
    register_models([better], ["core"])
    assert entry.aliases()["champion"] == 3


def test_a_token_in_a_servers_address_is_masked():
    uri = "https://token@127.0.0.1:5000"
    assert without_password(f"{uri}/api failed", uri) == "https://***@127.0.0.1:5000/api failed"
