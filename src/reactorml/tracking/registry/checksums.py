"""The hashes of a version's files, which the registry keeps apart from the files themselves."""

import json
from pathlib import Path

from reactorml.hashing import file_hash

FILES_TAG = "reactorml.file_hashes"
HASH_TAG = "reactorml.folder_hash"


def altered_file(folder: Path, tag: str | None) -> str | None:
    """Return the name of a file that is missing or differs from its hash in `FILES_TAG`, if any."""
    for name, expected in json.loads(tag or "{}").items():
        path = folder / name
        if not path.is_file() or file_hash(path) != expected:
            return str(name)
    return None
