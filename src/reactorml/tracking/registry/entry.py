"""Versions of a model, and the aliases `challenger` and `champion`."""

import getpass
import json
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from mlflow.entities.model_registry import ModelVersion, RegisteredModel
from mlflow.exceptions import MlflowException

from reactorml.errors import InputError
from reactorml.stored import ModelCard
from reactorml.tracking.gate.verdict import Verdict, interface_difference, judge, safety_fault
from reactorml.tracking.registry.checksums import FILES_TAG, HASH_TAG
from reactorml.tracking.registry.descriptions import (
    model_description,
    record_in_words,
    version_description,
)
from reactorml.tracking.registry.record import extend_record, latest_entry
from reactorml.tracking.registry.version_files import damage, download_card, download_folder
from reactorml.tracking.runs.provenance import in_dvc_experiment
from reactorml.tracking.store.client import MISSING, TAKEN
from reactorml.tracking.store.location import CHALLENGER, CHAMPION, PROMOTING_TAG, check_name
from reactorml.tracking.store.opening import Store
from reactorml.tracking.store.turns import turn

if TYPE_CHECKING:
    from reactorml.tracking.gate.trial import Trial

type Examiner = Callable[[ModelVersion], Trial | None]
"""Runs a version on the data at hand, if it can be."""

LISTED_SCORES = (
    *("crps", "baseline_crps", "nrmse_blind", "mae", "coverage", "width"),
    *("significant_rules", "f1"),
)
DECISION_TAG = "reactorml.decision"
# The version that this one lost to when both were run on its data.
LOST_TAG = "reactorml.lost_to"
# A champion is pinned unless this is "true", so one chosen in MLflow's own page is pinned too.
REPLACEABLE_TAG = "reactorml.replaceable"
ROLLED_BACK_TAG = "reactorml.rolled_back"
HISTORY_PREFIX = "reactorml.history."
CHAMPION_WORDS = "The champion"
MAX_REASON_LENGTH = 2000

logger = logging.getLogger(__name__)


class RegistryEntry:
    """One name in the registry. Each change of the champion is a single write to the store."""

    def __init__(self, store: Store, name: str) -> None:
        check_name(name)
        self.store, self.client, self.name = store, store.client, name

    def exists(self) -> bool:
        return bool(self.client.search_registered_models(f"name = '{self.name}'"))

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
        """Return an undamaged version made from the model folder with this hash, if any."""
        same = (v for v in reversed(self.versions()) if v.tags.get(HASH_TAG) == folder_hash)
        return next((version for version in same if damage(self.store, version) is None), None)

    def champion(self) -> ModelVersion | None:
        return self.version(CHAMPION) if CHAMPION in self.aliases() else None

    def is_pinned(self) -> bool:
        champion = self.champion()
        return champion is not None and not _is_replaceable(champion)

    def history(self) -> list[tuple[datetime, str]]:
        """Return the local time and account of each change of the champion, oldest first."""
        return sorted(
            (datetime.fromtimestamp(float(key.removeprefix(HISTORY_PREFIX))), text)
            for key, text in self._model().tags.items()
            if key.startswith(HISTORY_PREFIX)
        )

    def card(self, version: ModelVersion) -> ModelCard:
        return download_card(self.store, version)

    def download_folder(self, version: ModelVersion, parent: Path) -> Path:
        """Return a version's model folder, for reading. A server's is copied under `parent`."""
        return download_folder(self.store, version, parent)

    def add(
        self,
        source: str,
        run_id: str,
        card: ModelCard,
        folder_hash: str,
        files: Mapping[str, str],
        standing: str,
    ) -> ModelVersion:
        """Make a version of an uploaded pyfunc, unless its folder has one already.

        `files` gives the SHA-256 of each file in the model folder, by which damage is found.
        `standing` opens its description, until it is judged.
        """
        try:
            self.client.create_registered_model(self.name)
        except MlflowException as error:
            if error.error_code != TAKEN:
                raise
        with self._changing() as confirm:
            if existing := self.find(folder_hash):
                return existing
            tags = {HASH_TAG: folder_hash, "kind": card.kind, "origin": card.origin}
            tags[FILES_TAG] = json.dumps(files)
            tags |= {key: str(card.metrics[key]) for key in LISTED_SCORES if key in card.metrics}
            confirm()
            about = version_description(card, standing, None)
            return self.client.create_model_version(
                self.name, source, run_id, tags, description=about
            )

    def challenge(
        self, version: ModelVersion, card: ModelCard, examine: Examiner = lambda version: None
    ) -> None:
        """Make a version the challenger and, if it deserves to be, the champion."""
        number = version.version
        with self._changing() as confirm:
            champion = self.champion()
            if champion and int(champion.version) == int(number):
                logger.info("%s version %s is already the champion.", self.name, number)
                return
            if self.aliases().get(CHALLENGER) != int(number):
                self.client.set_registered_model_alias(self.name, CHALLENGER, number)
            pinned = self.is_pinned()
            verdict = self._verdict(version, card, champion, pinned, examine)
            if verdict.promote:
                decision = f"is the champion: {verdict.reason}."
                self._crown(version, verdict.reason, pinned, confirm)
            else:
                stays = f"Version {champion.version} stays" if champion else "There is no"
                decision = (
                    f"is the challenger: {verdict.reason}. {stays} champion. {verdict.advice}"
                )
                reason = f"{verdict.reason}. {verdict.advice}".rstrip(". ")[:MAX_REASON_LENGTH]
                if version.tags.get(DECISION_TAG) != reason:
                    self._tag(number, DECISION_TAG, reason)
                    self._describe(number)
        logger.info("%s version %s %s", self.name, number, decision.strip())

    def enter(self, version: ModelVersion, trial: Trial) -> None:
        """Add to a version's record how it does on the cases that are new to it."""
        if not (entries := trial.entries()):
            return
        with self._changing():
            if extend_record(self.store, self.version(str(version.version)), entries):
                self._describe(version.version)
        level = logging.WARNING if entries[-1].stale else logging.INFO
        logger.log(
            level,
            "%s version %s, which has not learnt from these data: %s",
            self.name,
            version.version,
            record_in_words(entries[-1]).replace("On", "on", 1),
        )

    def promote(self, label: str, reason: str) -> None:
        """Make a version the champion by hand, and keep trainings from replacing it."""
        with self._changing() as confirm:
            version, champion = self.version(label), self.champion()
            if fault := damage(self.store, version):
                raise fault
            card = self.card(version)
            doubts = [safety_fault(card)]
            if champion:
                # A champion whose files are lost is one reason to promote by hand.
                with suppress(InputError):
                    doubts.append(interface_difference(card, self.card(champion)))
                if int(champion.version) > int(version.version):
                    self._tag(champion.version, ROLLED_BACK_TAG, "true")
            self._crown(version, f"{getpass.getuser()} pinned it ({reason})", True, confirm)
        for doubt in filter(None, doubts):
            logger.warning("Version %s would not pass by itself: %s.", version.version, doubt)
        logger.info(
            "%s version %s is the champion until `reactorml models unpin %s`.",
            *(self.name, version.version, self.name),
        )

    def unpin(self) -> None:
        """Let trainings replace the champion again."""
        with self._changing():
            number = self.version(CHAMPION).version
            if self.is_pinned():
                self._tag(number, REPLACEABLE_TAG, "true")
                self._record(time.time(), f"{getpass.getuser()} unpinned version {number}")
        logger.info("A better training can replace %s version %s.", self.name, number)

    @contextmanager
    def _changing(self) -> Iterator[Callable[[], None]]:
        self._model()  # refuses an unknown name
        with turn(self.store, self.name) as confirm:
            self._end_promotion()
            yield confirm

    def _verdict(
        self,
        version: ModelVersion,
        card: ModelCard,
        champion: ModelVersion | None,
        pinned: bool,
        examine: Examiner,
    ) -> Verdict:
        if in_dvc_experiment():
            return Verdict(False, "it comes from `dvc exp`, which never promotes")
        is_copy = champion and champion.tags.get(HASH_TAG) == version.tags.get(HASH_TAG)
        if champion and is_copy and damage(self.store, champion):
            return Verdict(True, f"it is a sound copy of the damaged version {champion.version}")
        if pinned:
            return Verdict(
                False, f"the champion is pinned until `reactorml models unpin {self.name}`"
            )
        if ROLLED_BACK_TAG in version.tags:  # or the next `dvc repro` would undo the rollback
            return Verdict(False, "it was rolled back, so only `models promote` brings it back")
        if champion is None:
            return judge(card, None)
        try:
            champion_card = self.card(champion)
        except InputError:
            return Verdict(
                False, "the champion's files cannot be read; `reactorml models promote` replaces it"
            )
        trial = examine(champion)
        if trial is None and version.tags.get(LOST_TAG) == str(champion.version):
            # The cards alone tell less than the data did, and must not overturn that verdict.
            return Verdict(False, version.tags.get(DECISION_TAG, "it lost to the champion before"))
        verdict = judge(card, champion_card, trial)
        if trial and not verdict.promote:
            self._tag(version.version, LOST_TAG, str(champion.version))
        return verdict

    def _crown(
        self, version: ModelVersion, reason: str, pinned: bool, confirm: Callable[[], None]
    ) -> None:
        number = version.version
        reason = reason[:MAX_REASON_LENGTH]
        note = json.dumps([int(number), time.time(), pinned, reason], ensure_ascii=False)
        self.client.set_registered_model_tag(self.name, PROMOTING_TAG, note)
        if not pinned:
            self._tag(number, REPLACEABLE_TAG, "true")
        confirm()
        self.client.set_registered_model_alias(self.name, CHAMPION, number)
        self._end_promotion()

    def _describe(self, number: str) -> None:
        """Rewrite a version's description and, unless another is the champion, the model's."""
        version, champion = self.version(str(number)), self.aliases().get(CHAMPION)
        try:
            card = self.card(version)
        except InputError:
            return  # a damaged version keeps the words that it has
        is_champion, latest = champion == int(number), latest_entry(version)
        role = CHAMPION_WORDS if is_champion else "Not the champion"
        decision = version.tags.get(DECISION_TAG)
        standing = f"{role}: {decision}." if decision else f"{role}."
        about = version_description(card, standing, latest)
        self.client.update_model_version(self.name, version.version, about)
        if is_champion or champion is None:
            about = model_description(card, str(number) if is_champion else None, latest)
            self.client.update_registered_model(self.name, about)

    def _end_promotion(self) -> None:
        """Record a promotion that moved the alias, or take back one that did not get that far."""
        note = self._model().tags.get(PROMOTING_TAG)
        if note is None:
            return
        number, moment, pinned, reason = json.loads(note)
        champion = self.aliases().get(CHAMPION)
        if champion == number:
            self._tag(str(number), DECISION_TAG, reason)
            self._record(moment, f"Version {number} became champion: {reason}")
            for version in self.versions():
                if int(version.version) != number and _reads_as_champion(version):
                    self._tag(version.version, DECISION_TAG, f"version {number} took its place")
                    self._describe(version.version)
            self._describe(str(number))
        replaceable = None if pinned and champion == number else champion
        for version in self.versions():
            if _is_replaceable(version) and int(version.version) != replaceable:
                # Not deleted, which a server allows only to those who may delete the model.
                self._tag(version.version, REPLACEABLE_TAG, "false")
        self.client.delete_registered_model_tag(self.name, PROMOTING_TAG)

    def _tag(self, number: str, key: str, value: str) -> None:
        self.client.set_model_version_tag(self.name, number, key, value)

    def _record(self, moment: float, event: str) -> None:
        self.client.set_registered_model_tag(self.name, f"{HISTORY_PREFIX}{moment:.6f}", event)

    def _model(self) -> RegisteredModel:
        try:
            return self.client.get_registered_model(self.name)
        except MlflowException as error:
            if error.error_code != MISSING:
                raise
            names = ", ".join(registered_names(self.store)) or "nothing yet"
            raise InputError(f"No model is named {self.name}. The registry has: {names}.") from None


def _reads_as_champion(version: ModelVersion) -> bool:
    return (version.description or "").startswith(CHAMPION_WORDS)


def _is_replaceable(version: ModelVersion) -> bool:
    return bool(version.tags.get(REPLACEABLE_TAG) == "true")


def versions_of_folder(store: Store, folder_hash: str) -> list[ModelVersion]:
    """Return the versions, under any name, that were made from the model folder with this hash."""
    return list(store.client.search_model_versions(f"tags.`{HASH_TAG}` = '{folder_hash}'"))


def champion_hashes(store: Store) -> list[tuple[str, str]]:
    """Return the name of each model that has a champion, and that version's folder hash."""
    champions = (RegistryEntry(store, name).champion() for name in registered_names(store))
    return [(one.name, one.tags.get(HASH_TAG, "")) for one in champions if one]


def registered_names(store: Store) -> list[str]:
    """Return the name of every registered model, in alphabetical order."""
    page = store.client.search_registered_models()
    names = [model.name for model in page]
    while page.token:
        page = store.client.search_registered_models(page_token=page.token)
        names += [model.name for model in page]
    return sorted(names)
