"""A model on disk: JSON and plain arrays, checksummed, with no pickle."""

import hashlib
import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from reactorml.errors import InputError
from reactorml.files.outputs.writing import json_values, output_file, write_json
from reactorml.migrations import FORMAT_VERSION, migrate
from reactorml.stored import ModelCard, Parameters

MANIFEST, CARD, DESCRIPTION, ARRAYS = "model.json", "card.json", "parameters.json", "arrays.npz"
FILES = (MANIFEST, CARD, DESCRIPTION, ARRAYS)
RESTORE = "Restore the folder (`dvc checkout`, or copy it again), or train the model again."


def write_model(folder: Path, card: ModelCard, parameters: Parameters) -> None:
    """Save a model. Equal content gives equal bytes."""
    folder = Path(folder)
    # Unlike a report's JSON, the description must come back exactly: in order, infinities included.
    description = json.dumps(json_values(parameters.description, keep_non_finite=True))
    contents = {DESCRIPTION: description.encode(), ARRAYS: _archive(parameters.arrays)}
    for name, content in contents.items():
        with output_file(folder / name) as temporary:
            temporary.write_bytes(content)
    write_json(card.model_dump(), folder / CARD)
    contents[CARD] = (folder / CARD).read_bytes()
    checksums = {name: _checksum(name, content) for name, content in contents.items()}
    write_json({"format_version": FORMAT_VERSION, "sha256": checksums}, folder / MANIFEST)


def read_card(folder: Path) -> ModelCard:
    """What the model is and how it scored, without loading its arrays."""
    return _migrated(Path(folder), {})


def read_model(folder: Path) -> tuple[ModelCard, Parameters]:
    """Load a model of any released format, refusing a folder that is damaged or newer."""
    folder = Path(folder)
    description = json.loads(_verified(folder, DESCRIPTION))
    with np.load(io.BytesIO(_verified(folder, ARRAYS)), allow_pickle=False) as archive:
        arrays = dict(archive)
    return _migrated(folder, description), Parameters(description, arrays)


def model_hash(folder: Path) -> str:
    """A SHA-256 of the model's verified content. Other files in the folder do not count."""
    digest = hashlib.sha256()
    for name, checksum in _manifest(Path(folder))[1].items():
        _verified(Path(folder), name)
        digest.update(checksum.encode())
    return digest.hexdigest()


def _migrated(folder: Path, description: dict[str, Any]) -> ModelCard:
    """The card in today's format, to which `description` is brought as well."""
    content = _verified(folder, CARD)
    try:
        card = json.loads(content)
        migrate(_manifest(folder)[0], card, description)
        return ModelCard.model_validate(card)
    except (ValueError, KeyError) as error:
        raise InputError(
            f"{folder / CARD} is not a card that this reactorml can read. Upgrade reactorml, "
            "or train the model again."
        ) from error


def _archive(arrays: dict[str, np.ndarray]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name in sorted(arrays):
            # A bare ZipInfo carries a fixed date instead of the clock's.
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                array = np.asarray(arrays[name], order="C")
                np.lib.format.write_array(member, array, allow_pickle=False)
    return buffer.getvalue()


def _checksum(name: str, content: bytes) -> str:
    if name.endswith(".json"):  # Git on Windows changes line ends on checkout.
        content = content.replace(b"\r\n", b"\n")
    return hashlib.sha256(content).hexdigest()


def _manifest(folder: Path) -> tuple[int, dict[str, str]]:
    """The format version, and each file's checksum."""
    if not (folder / MANIFEST).is_file():
        if (folder / ARRAYS).is_file():
            raise InputError(f"{folder / MANIFEST} is missing. {RESTORE}")
        inner = folder / "model"
        cure = inner if (inner / MANIFEST).is_file() else "the `model` folder that a training wrote"
        problem = f"has no {MANIFEST}" if folder.exists() else "does not exist"
        raise InputError(f"{folder} is not a model folder: it {problem}. Give {cure}.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        version = manifest["format_version"]
        if version <= FORMAT_VERSION:
            return version, {name: str(manifest["sha256"][name]) for name in FILES[1:]}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder / MANIFEST} is damaged. {RESTORE}") from error
    raise InputError(
        f"{folder} has format_version {version}, and this reactorml reads {FORMAT_VERSION}. "
        "Upgrade reactorml."
    )


def _verified(folder: Path, name: str) -> bytes:
    expected, path = _manifest(folder)[1][name], folder / name
    if not path.is_file():
        raise InputError(f"{path} is missing. {RESTORE}")
    content = path.read_bytes()
    if _checksum(name, content) != expected:
        raise InputError(f"{path} is damaged or was edited: its checksum differs. {RESTORE}")
    return content
