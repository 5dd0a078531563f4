"""The hashes of a version's files, which the registry keeps apart from the files themselves."""

import hashlib
import json
from pathlib import Path

FILES_TAG = "reactorml.file_hashes"


def altered_file(folder: Path, tag: str | None) -> str | None:
    """Return the name of a file that is missing or differs from its hash in `FILES_TAG`, if any."""
    for name, expected in json.loads(tag or "{}").items():
        path = folder / name
        if not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != expected:
            return str(name)
    return None
