"""A version's files: putting them in the store, reading them back, and finding damage."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from mlflow.artifacts import download_artifacts, list_artifacts
from mlflow.entities.model_registry import ModelVersion

from reactorml.errors import InputError
from reactorml.stored import ModelCard
from reactorml.tracking.registry.checksums import FILES_TAG, altered_file
from reactorml.tracking.registry.packaging import CARD_FILE, MODEL_FOLDER, parse_card, save_pyfunc
from reactorml.tracking.runs.provenance import without_credentials
from reactorml.tracking.runs.run import Run
from reactorml.tracking.store.client import explaining_failure
from reactorml.tracking.store.location import local_path
from reactorml.tracking.store.opening import Store

RESTORE = "Restore it from a backup, register its model folder again, or use another version."


def upload(
    run: Run, path: str, files: Sequence[Path], card: ModelCard, libraries: Sequence[str]
) -> str:
    """Keep a model's files, as a pyfunc, at `path` in a run's artifacts, and return its URI."""
    with explaining_failure(run.store.uri), tempfile.TemporaryDirectory() as scratch:
        pyfunc = Path(scratch, "pyfunc")
        save_pyfunc(files, card, libraries, pyfunc)
        run.store.client.log_artifacts(run.id, str(pyfunc), path)
    return f"{run.info.artifact_uri}/{path}"


def download_card(store: Store, version: ModelVersion) -> ModelCard:
    with tempfile.TemporaryDirectory() as scratch:
        content = _download(store, version, CARD_FILE, Path(scratch)).read_bytes()
    try:
        return parse_card(content)
    except ValueError as error:
        raise InputError(
            f"The card of {version.name} version {version.version} is damaged, or in a newer "
            f"format than this reactorml reads. {RESTORE}"
        ) from error


def download_folder(store: Store, version: ModelVersion, parent: Path) -> Path:
    """Return a version's model folder, for reading. A server's is copied under `parent`."""
    folder = _download(store, version, MODEL_FOLDER, parent)
    if name := altered_file(folder, version.tags.get(FILES_TAG)):
        raise InputError(
            f"{version.name} version {version.version} is damaged: {name} in "
            f"{without_credentials(str(version.source))}/{MODEL_FOLDER} is missing or has "
            f"changed. {RESTORE}"
        )
    return folder


def damage(store: Store, version: ModelVersion) -> InputError | None:
    """Return what is wrong with a version's card or model folder, if anything is."""
    try:
        download_card(store, version)
        with tempfile.TemporaryDirectory() as scratch:
            download_folder(store, version, Path(scratch))
    except InputError as error:
        return error
    return None


def _download(store: Store, version: ModelVersion, path: str, parent: Path) -> Path:
    uri = f"{version.source}/{path}"
    lost = InputError(
        f"{version.name} version {version.version} has no {path} at "
        f"{without_credentials(str(version.source))}. {RESTORE}"
    )
    # A local file is read in place, which is quicker and works on a full disk.
    if (found := local_path(uri)) is None:
        with explaining_failure(store.uri):
            # A download's error does not tell a lost file from a server that is away.
            above, _, name = uri.rpartition("/")
            listed = list_artifacts(above, tracking_uri=store.uri)
            if not any(entry.path.rpartition("/")[2] == name for entry in listed):
                raise lost
            found = Path(download_artifacts(uri, dst_path=str(parent), tracking_uri=store.uri))
    if not found.exists():
        raise lost
    return found
