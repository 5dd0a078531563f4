"""The record that a command leaves in MLflow: its run and, if it trains, a model version."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mlflow.entities.model_registry import ModelVersion
from pydantic import BaseModel

from reactorml.api.models import kind_named, load_model
from reactorml.cases import Cases
from reactorml.errors import InputError
from reactorml.files.outputs.model_folder import FILES, model_hash, read_card
from reactorml.hashing import file_hash, input_hashes
from reactorml.tracking.gate.trial import Trial
from reactorml.tracking.registry.descriptions import run_name
from reactorml.tracking.registry.entry import RegistryEntry, versions_of_folder
from reactorml.tracking.registry.version_files import download_folder, upload
from reactorml.tracking.runs.provenance import COMMAND_NAME_TAG
from reactorml.tracking.runs.run import NAME_TAG, Child, Run, open_run, outlasting_the_store
from reactorml.tracking.store.client import StoreError
from reactorml.tracking.store.location import check_name
from reactorml.tracking.store.opening import Store, open_store

RUNNER_UP = "Not the champion: the runner-up of a training whose other model validated better."

__all__ = ["Child", "RecordedRun", "recorded_run"]


class RecordedRun(Run):
    """A run that can also score registered models on its data, and register new ones."""

    def __init__(self, store: Store, run_id: str, origin: str) -> None:
        super().__init__(store, run_id)
        self.on_success: list[Callable[[], None]] = []
        self._origin = origin
        self._cases: Cases | None = None
        self._trials: dict[str | None, Trial | None] = {}

    @outlasting_the_store
    def score_champion(self, cases: Cases, name: str) -> None:
        """Enter in the champion's record how it does on these data, before anything learns them.

        A model that this run registers is then compared with it on the same `cases`.
        """
        self._cases, entry = cases, RegistryEntry(self.store, name)
        if entry.exists() and (champion := entry.champion()):
            self._enter(champion)

    @outlasting_the_store
    def score_versions(self, cases: Cases, folder: Path) -> None:
        """Enter how a model does on these data in its record, wherever it is registered."""
        self._cases = cases
        for version in versions_of_folder(self.store, model_hash(folder)):
            self._enter(version)

    @outlasting_the_store
    def register(self, folder: Path, name: str, challenges: bool = True) -> None:
        """Copy a model folder now, and let it challenge the champion if the command succeeds.

        A run may register one more folder, which does not challenge and only becomes a version.
        """
        entry = RegistryEntry(self.store, name)
        card = read_card(folder)
        folder_hash = model_hash(folder)
        files = {file: file_hash(folder / file) for file in FILES}
        if existing := entry.find(folder_hash):
            source = str(existing.source)
        else:
            path = f"models/{name}" if challenges else f"runners-up/{name}"
            own = [folder / file for file in FILES]
            source = upload(self, path, own, card, kind_named(card.kind).libraries)

        def submit() -> None:
            standing = "Not yet judged." if challenges else RUNNER_UP
            version = entry.add(source, self.id, card, folder_hash, files, standing)
            tag = "reactorml.model" if challenges else "reactorml.runner_up"
            self.log_tags({tag: f"models:/{name}/{version.version}"})
            if challenges:
                self.log_tags({NAME_TAG: f"v{version.version} {self.name}"})
                entry.challenge(version, card, self._trial)

        # A runner-up goes first, so that the better model is the latest version.
        self.on_success.insert(len(self.on_success) if challenges else 0, submit)

    def _enter(self, version: ModelVersion) -> None:
        if (trial := self._trial(version)) and trial.card.origin == self._origin:
            RegistryEntry(self.store, version.name).enter(version, trial)

    def _trial(self, version: ModelVersion) -> Trial | None:
        """The version on this run's data; None if it is damaged, or cannot take them."""
        if self._cases is None:
            return None
        if version.source not in self._trials:
            self._trials[version.source] = None
            with suppress(InputError), tempfile.TemporaryDirectory() as scratch:
                folder = download_folder(self.store, version, Path(scratch))
                card = read_card(folder)
                if self._cases.suit(card):
                    trial = Trial(card, load_model(folder), self._cases)
                    trial.entries()  # so that a refusal of the data comes here
                    self._trials[version.source] = trial
        return self._trials[version.source]


@contextmanager
def recorded_run(
    command: str,
    settings: BaseModel | Mapping[str, Any],
    inputs: Sequence[Path],
    origin: str,
    *,
    experiment: str | None = None,
    seed: int | None = None,
) -> Iterator[RecordedRun]:
    """Record a command as one run, which is marked failed if the block raises.

    A store that fails while the block runs is reported after it, so that its results get written.

    Parameters
    ----------
    inputs : the files that the command reads, or folders of them.
    origin : whether those are measured, simulated or synthetic.
    experiment : where the run is filed, unless `mlflow run` has chosen; by default the setting
        `name`. It follows the rules for a model's name, so that a bad name is refused before the
        training and not after.
    seed : by default the setting `seed`.
    """
    if isinstance(settings, BaseModel):
        settings = settings.model_dump(mode="json", by_alias=True)
    experiment = settings["name"] if experiment is None else experiment
    check_name(experiment)
    files = [file for path in inputs for file in (path, *sorted(path.rglob("*")))]
    hashes = {str(file): input_hashes(file)[0] for file in files if file.is_file()}
    store = open_store()
    name = run_name(command, experiment, settings, [path.name for path in inputs])
    with open_run(store, name, experiment) as run_id:
        run = RecordedRun(store, run_id, origin)
        run.log_settings({**settings, "seed": settings["seed"] if seed is None else seed})
        run.log_tags({"origin": origin, COMMAND_NAME_TAG: command})
        run.log_inputs(hashes, origin)
        run.check()
        yield run
        try:
            run.check()
            for submit in run.on_success:
                submit()
            run.check()
        except StoreError as error:
            raise StoreError(
                f"{error} The results are written, but not recorded. Once the store works, run "
                "the command again, or give its model to `reactorml models register`."
            ) from None
