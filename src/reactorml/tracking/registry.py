"""Versions of a model, and the aliases `challenger` and `champion`."""

import getpass
import json
import logging
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from mlflow.artifacts import download_artifacts
from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from reactorml.errors import InputError
from reactorml.stored import ModelCard
from reactorml.tracking.packaging import CARD_FILE, MODEL_FOLDER, save_pyfunc
from reactorml.tracking.promotion import (
    JUDGED_SCORES,
    Verdict,
    interface_difference,
    judge,
    safety_fault,
)
from reactorml.tracking.provenance import in_dvc_experiment
from reactorml.tracking.runs import Run
from reactorml.tracking.store import Store, check_name

CHAMPION, CHALLENGER = "champion", "challenger"
HASH_TAG = "reactorml.folder_hash"
DECISION_TAG = "reactorml.decision"
# A champion without this tag is pinned, so one chosen in MLflow's own page is pinned too.
REPLACEABLE_TAG = "reactorml.replaceable"
HISTORY_PREFIX = "reactorml.history."

logger = logging.getLogger(__name__)


def upload(run: Run, path: str, folder: Path, card: ModelCard, libraries: Sequence[str]) -> str:
    """Keep a model folder, as a pyfunc, at `path` in a run's artifacts, and return its URI."""
    with tempfile.TemporaryDirectory() as scratch:
        pyfunc = Path(scratch, "pyfunc")
        save_pyfunc(folder, card, libraries, pyfunc)
        run.store.client.log_artifacts(run.id, str(pyfunc), path)
    return f"{run.info.artifact_uri}/{path}"


class RegistryEntry:
    """One name in the registry. Each change of the champion is a single write to the store."""

    def __init__(self, store: Store, name: str) -> None:
        check_name(name)
        self.store, self.client, self.name = store, store.client, name

    def versions(self) -> list[ModelVersion]:
        """Return all versions, oldest first."""
        found = self.client.search_model_versions(f"name = '{self.name}'")
        return sorted(found, key=lambda version: int(version.version))

    def aliases(self) -> dict[str, int]:
        return {alias: int(number) for alias, number in self._model().aliases.items()}

    def version(self, label: str) -> ModelVersion:
        """Return the version that a number, an alias or `latest` stands for."""
        aliases = self.aliases()
        versions = {str(version.version): version for version in self.versions()}
        number = next(reversed(versions), "") if label == "latest" else aliases.get(label, label)
        if str(number) not in versions:
            raise InputError(
                f"{self.name} has no version or alias {label!r}. It has: "
                f"{', '.join([*versions, *aliases])}. See `reactorml models show {self.name}`."
            )
        return versions[str(number)]

    def find(self, folder_hash: str) -> ModelVersion | None:
        """Return the version made from the model folder with this hash, if there is one."""
        return next((v for v in self.versions() if v.tags.get(HASH_TAG) == folder_hash), None)

    def champion(self) -> ModelVersion | None:
        return self.version(CHAMPION) if CHAMPION in self.aliases() else None

    def is_pinned(self) -> bool:
        champion = self.champion()
        return champion is not None and REPLACEABLE_TAG not in champion.tags

    def history(self) -> list[tuple[datetime, str]]:
        """Return the local time and account of each change of the champion, oldest first."""
        return sorted(
            (datetime.fromtimestamp(float(key.removeprefix(HISTORY_PREFIX))), text)
            for key, text in self._model().tags.items()
            if key.startswith(HISTORY_PREFIX)
        )

    def card(self, version: ModelVersion) -> ModelCard:
        with tempfile.TemporaryDirectory() as scratch:
            path = self._download(version, CARD_FILE, Path(scratch))
            return ModelCard.model_validate(json.loads(path.read_bytes()))

    def download_folder(self, version: ModelVersion, parent: Path) -> Path:
        """Copy a version's model folder to somewhere under `parent`, and return it."""
        return self._download(version, MODEL_FOLDER, parent)

    def add(self, source: str, run_id: str, card: ModelCard, folder_hash: str) -> ModelVersion:
        """Make a version of an uploaded pyfunc, unless its folder has one already."""
        with self.store.lock:
            if existing := self.find(folder_hash):
                return existing
            if self.name not in registered_names(self.store):
                self.client.create_registered_model(self.name)
            tags = {HASH_TAG: folder_hash, "kind": card.kind, "origin": card.origin}
            tags |= {key: str(card.metrics[key]) for key in JUDGED_SCORES if key in card.metrics}
            return self.client.create_model_version(self.name, source, run_id, tags)

    def challenge(self, version: ModelVersion, card: ModelCard) -> None:
        """Make a version the challenger and, if it deserves to be, the champion."""
        number = version.version
        with self.store.lock:
            champion = self.champion()
            if champion and int(champion.version) == int(number):
                logger.info("%s version %s is already the champion.", self.name, number)
                return
            self.client.set_registered_model_alias(self.name, CHALLENGER, number)
            verdict = self._verdict(card, champion)
            if verdict.promote:
                decision = f"is the champion: {verdict.reason}."
                self.client.set_model_version_tag(self.name, number, REPLACEABLE_TAG, "true")
                self._crown(version, champion, verdict.reason)
            else:
                stays = f"Version {champion.version} stays" if champion else "There is no"
                decision = f"is the challenger: {verdict.reason}. {stays} champion."
                self.client.set_model_version_tag(self.name, number, DECISION_TAG, verdict.reason)
        logger.info("%s version %s %s", self.name, number, decision)

    def promote(self, label: str, reason: str) -> None:
        """Make a version the champion by hand, and keep trainings from replacing it."""
        with self.store.lock:
            version, champion = self.version(label), self.champion()
            card = self.card(version)
            doubts = [safety_fault(card)]
            if champion:
                # A champion whose files are lost is one reason to promote by hand.
                with suppress(InputError):
                    doubts.append(interface_difference(card, self.card(champion)))
            self._forbid_replacing(version)
            self._crown(version, champion, f"{getpass.getuser()} pinned it ({reason})")
        for doubt in filter(None, doubts):
            logger.warning("Version %s would not pass by itself: %s.", version.version, doubt)
        logger.info(
            "%s version %s is the champion until `reactorml models unpin %s`.",
            *(self.name, version.version, self.name),
        )

    def unpin(self) -> None:
        """Let trainings replace the champion again."""
        with self.store.lock:
            number = self.version(CHAMPION).version
            if self.is_pinned():
                self.client.set_model_version_tag(self.name, number, REPLACEABLE_TAG, "true")
                self._record(f"{getpass.getuser()} unpinned version {number}")
        logger.info("A better training can replace %s version %s.", self.name, number)

    def _verdict(self, card: ModelCard, champion: ModelVersion | None) -> Verdict:
        if in_dvc_experiment():
            return Verdict(False, "it comes from `dvc exp`, which never promotes")
        if self.is_pinned():
            return Verdict(
                False, f"the champion is pinned until `reactorml models unpin {self.name}`"
            )
        try:
            return judge(card, self.card(champion) if champion else None)
        except InputError:
            return Verdict(
                False, "the champion's files cannot be read; `reactorml models promote` replaces it"
            )

    def _crown(self, version: ModelVersion, previous: ModelVersion | None, reason: str) -> None:
        self.client.set_registered_model_alias(self.name, CHAMPION, version.version)
        self.client.set_model_version_tag(self.name, version.version, DECISION_TAG, reason)
        self._record(f"Version {version.version} became champion: {reason}")
        if previous and int(previous.version) != int(version.version):
            self._forbid_replacing(previous)

    def _forbid_replacing(self, version: ModelVersion) -> None:
        if REPLACEABLE_TAG in version.tags:
            self.client.delete_model_version_tag(self.name, version.version, REPLACEABLE_TAG)

    def _record(self, event: str) -> None:
        key = f"{HISTORY_PREFIX}{time.time():.6f}"
        self.client.set_registered_model_tag(self.name, key, event)

    def _model(self) -> RegisteredModel:
        try:
            return self.client.get_registered_model(self.name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                raise
            names = ", ".join(registered_names(self.store)) or "nothing yet"
            raise InputError(f"No model is named {self.name}. The registry has: {names}.") from None

    def _download(self, version: ModelVersion, path: str, parent: Path) -> Path:
        try:
            uri = f"{version.source}/{path}"
            return Path(download_artifacts(uri, dst_path=str(parent), tracking_uri=self.store.uri))
        except (MlflowException, OSError) as error:
            raise InputError(
                f"{self.name} version {version.version} has no {path} at {version.source}. "
                "Restore that folder, or use another version."
            ) from error


def registered_names(store: Store) -> list[str]:
    """Return the name of every registered model, in alphabetical order."""
    page = store.client.search_registered_models()
    names = [model.name for model in page]
    while page.token:
        page = store.client.search_registered_models(page_token=page.token)
        names += [model.name for model in page]
    return sorted(names)
