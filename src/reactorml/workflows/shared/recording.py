"""The record that a command leaves in MLflow: its run and, if it trains, a model version."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from reactorml.api.models import kind_named
from reactorml.files.outputs.model_folder import FILES, model_hash, read_model
from reactorml.files.outputs.writing import file_hash
from reactorml.tracking.client import StoreError
from reactorml.tracking.location import check_name
from reactorml.tracking.registry import RegistryEntry
from reactorml.tracking.runs import Child, Run, open_run, outlasting_the_store
from reactorml.tracking.store import Store, open_store
from reactorml.tracking.version_files import upload

__all__ = ["Child", "RecordedRun", "recorded_run"]


class RecordedRun(Run):
    """A run that can also register models."""

    def __init__(self, store: Store, run_id: str) -> None:
        super().__init__(store, run_id)
        self.on_success: list[Callable[[], None]] = []

    @outlasting_the_store
    def register(self, folder: Path, name: str, challenges: bool = True) -> None:
        """Copy a model folder now, and let it challenge the champion if the command succeeds.

        A run may register one more folder, which does not challenge and only becomes a version.
        """
        entry = RegistryEntry(self.store, name)
        card, _ = read_model(folder)
        folder_hash = model_hash(folder)
        files = {file: file_hash(folder / file) for file in FILES}
        if existing := entry.find(folder_hash):
            source = str(existing.source)
        else:
            path = f"models/{name}" if challenges else f"runners-up/{name}"
            source = upload(self, path, folder, card, kind_named(card.kind).libraries)

        def submit() -> None:
            version = entry.add(source, self.id, card, folder_hash, files)
            tag = "reactorml.model" if challenges else "reactorml.runner_up"
            self.log_tags({tag: f"models:/{name}/{version.version}"})
            if challenges:
                entry.challenge(version, card)

        self.on_success.append(submit)


@contextmanager
def recorded_run(
    command: str,
    settings: BaseModel | Mapping[str, Any],
    inputs: Iterable[Path],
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
    hashes = {str(file): file_hash(file) for file in files if file.is_file()}
    store = open_store()
    with open_run(store, command, experiment) as run_id:
        run = RecordedRun(store, run_id)
        run.log_settings({**settings, "seed": settings["seed"] if seed is None else seed})
        run.log_tags({"origin": origin})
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
