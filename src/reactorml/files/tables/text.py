"""The contents of users' files."""

from pathlib import Path

from reactorml.errors import InputError

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def check_file(path: Path, limit: int) -> None:
    """Refuse a path that is not a readable file of at most `limit` bytes."""
    try:
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if (size := path.stat().st_size) > limit:
        raise InputError(
            f"{path} holds {size:,} bytes, above the limit of {limit / 1e6:,.0f} MB. "
            "Check that it is the right file, or split it."
        )


def read_utf8(path: Path, piece: bytes | None = None) -> bytes:
    """A text file's contents, or a `piece` of them, as UTF-8."""
    from charset_normalizer import from_bytes

    # Tables are not prose, so the first encoding that fits wins, not the one that reads best.
    data = path.read_bytes() if piece is None else piece
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=10)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise InputError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return str(match).lstrip("\ufeff").encode()
