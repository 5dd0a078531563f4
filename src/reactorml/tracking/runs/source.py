"""The running package's own files, and the hash by which one build is told from another."""

import hashlib
import os
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[2]


@cache
def package_files() -> dict[str, bytes]:
    """Return reactorml's own files, by path within the package, as they were when first asked."""
    files = {}
    for folder, subfolders, names in os.walk(PACKAGE):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__pycache__"))]
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            files[path.relative_to(PACKAGE).as_posix()] = path.read_bytes()
    return dict(sorted(files.items()))


@cache
def code_hash(*parts: str) -> str:
    """Return a hash of `package_files`, or of those whose paths start with one of `parts`.

    It is the same however they were installed.
    """
    files = {path: text for path, text in package_files().items() if path.startswith(parts or "")}
    return hashlib.sha256(repr(files).encode()).hexdigest()[:16]
