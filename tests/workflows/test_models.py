"""`reactorml models`, on a real MLflow store and small made-up model folders."""

from pathlib import Path

import numpy as np
import pytest

from reactorml.errors import InputError
from reactorml.files.model_folder import model_hash, write_model
from reactorml.stored import DataFile, ModelCard, Parameters
from reactorml.tracking.registry import RegistryEntry, registered_names
from reactorml.tracking.store import open_store
from reactorml.workflows.registering import register_models


def model_folder(crps):
    card = ModelCard(
        kind="flux",
        origin="synthetic",
        inputs=["assembly", "[bold]bank[/]"],
        outputs=["shape"],
        settings={"quality": crps},
        seed=3,
        data=[DataFile(name="scans.csv", sha256="ab" * 32)],
        data_units=["1"],
        metrics={"crps": crps, "baseline_crps": 10.0, "coverage": 0.95},
        case_scores={str(case): crps * (1 + case / 100) for case in range(10)},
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
