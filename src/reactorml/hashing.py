"""The hashes of files."""

import hashlib
from functools import lru_cache
from pathlib import Path

CHUNK_BYTES = 1 << 20


def file_hash(path: Path, algorithm: str = "sha256") -> str:
    """The hash of a file, in hexadecimal."""
    return _hashes(Path(path), (algorithm,))[0]


def input_hashes(path: Path) -> tuple[str, ...]:
    """An input's SHA-256 and its MD5, which DVC uses. It is read once while it stays unchanged."""
    status = path.stat()
    return _remembered(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=100_000)
def _remembered(path: Path, *state: int) -> tuple[str, ...]:
    return _hashes(path, ("sha256", "md5"))


def _hashes(path: Path, algorithms: tuple[str, ...]) -> tuple[str, ...]:
    # Without `usedforsecurity`, a FIPS system refuses MD5.
    digests = [hashlib.new(name, usedforsecurity=False) for name in algorithms]
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            for digest in digests:
                digest.update(chunk)
    return tuple(digest.hexdigest() for digest in digests)
