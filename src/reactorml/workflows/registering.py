"""`models register`, which ends every pipeline and so starts MLflow only if it has work to do."""

import logging
from collections.abc import Sequence
from pathlib import Path

from reactorml.errors import InputError
from reactorml.files.outputs.model_folder import model_hash, read_card
from reactorml.tracking.registry.shortcut import local_version
from reactorml.tracking.store.location import CHAMPION, check_name

COMMAND = "models register"

logger = logging.getLogger(__name__)


def register_models(folders: Sequence[Path], names: Sequence[str]) -> None:
    """Register each folder under the name in the same place. A bad one stops all of them."""
    if len(folders) != len(names):
        raise InputError(
            f"Give one --name for each folder, in the same order, not {len(names)} for "
            f"{len(folders)}."
        )
    for folder, name in zip(folders, names, strict=True):
        check_name(name)
        model_hash(folder)
    for folder, name in zip(folders, names, strict=True):
        register_model(folder, name)


def register_model(folder: Path, name: str) -> None:
    """Register a folder trained elsewhere. One that has a version is only judged again."""
    card, folder_hash = read_card(folder), model_hash(folder)
    if (champion := local_version(name, CHAMPION)) and model_hash(champion[1]) == folder_hash:
        logger.info("%s version %s is already the champion.", name, champion[0])
        return

    from reactorml.tracking.registry.entry import RegistryEntry
    from reactorml.tracking.store.opening import open_store
    from reactorml.workflows.shared.recording import recorded_run

    entry = RegistryEntry(open_store(), name)
    if version := entry.find(folder_hash):
        entry.challenge(version, card)
        return
    with recorded_run(
        COMMAND,
        settings=card.settings,
        seed=card.seed,
        inputs=[],
        origin=card.origin,
        experiment=name,
    ) as run:
        run.log_inputs({file.name: file.sha256 for file in card.data}, card.origin)
        run.log_metrics(card.metrics)
        run.register(folder, name)
