"""Eight trainings at once, under one name that the store has never seen."""

import itertools
import re
from pathlib import Path

import pytest

from reactorml.files.outputs.model_folder import model_hash, read_card
from reactorml.tracking.gate.verdict import judge
from reactorml.tracking.registry.checksums import HASH_TAG
from reactorml.tracking.registry.entry import RegistryEntry
from reactorml.tracking.store.opening import open_store

ROWS = [90, 60, 130, 70, 120, 80, 110, 100]


@pytest.fixture(params=["new SQLite file", "new PostgreSQL database", "MLflow server"])
def store_in_use(request, monkeypatch):
    if request.param == "MLflow server":
        monkeypatch.setenv("MLFLOW_TRACKING_URI", request.getfixturevalue("mlflow_server"))
    elif request.param == "new PostgreSQL database":
        monkeypatch.setenv("MLFLOW_TRACKING_URI", request.getfixturevalue("postgresql")())


def statuses(store, name):
    return [run.info.status for run in store.client.search_runs([store.experiment_id(name)])]


def test_eight_writers_all_succeed_and_the_rules_choose(commands, store_in_use):
    commands.together([commands.training(rows, f"out-{rows}", "crowded") for rows in ROWS])

    store = open_store()
    entry = RegistryEntry(store, "crowded")
    versions = entry.versions()
    folders = {model_hash(folder): folder for folder in Path().glob("out-*/model")}
    assert [int(version.version) for version in versions] == list(range(1, 9))
    assert {version.tags[HASH_TAG] for version in versions} == folders.keys()
    assert len({version.run_id for version in versions}) == 8
    assert statuses(store, "crowded") == ["FINISHED"] * 8

    # In whatever order they came, each champion must have beaten the one before and no other
    # version may beat the last.
    cards = {int(each.version): read_card(folders[each.tags[HASH_TAG]]) for each in versions}
    crowned = [int(re.match(r"Version (\d+) became", text)[1]) for _, text in entry.history()]
    for earlier, later in itertools.pairwise([None, *crowned]):
        assert judge(cards[later], cards.get(earlier)).promote
    assert not any(judge(card, cards[crowned[-1]]).promote for card in cards.values())
    assert entry.aliases()["champion"] == crowned[-1]
    assert not entry.is_pinned()
    champion = commands.predicts_like("models:/crowded@champion", folders.values())
    assert champion == Path(f"out-{max(ROWS)}/model")


@pytest.mark.parametrize("store_in_use", ["new SQLite file", "MLflow server"], indirect=True)
def test_writers_of_one_model_to_one_folder_make_one_version(commands, retraining, store_in_use):
    commands.together([commands.training(name="same")] * 3)

    store = open_store()
    entry = RegistryEntry(store, "same")
    assert len(entry.versions()) == len(entry.history()) == 1
    assert statuses(store, "same") == ["FINISHED"] * 3
    users = {name for name in retraining.new if name.endswith(".txt")}
    written = {name: content for name, content in retraining.new.items() if name not in users}
    assert retraining.contents(Path("out")) == written
