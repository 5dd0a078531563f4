"""Identifying rows by their values, so that a table keeps its split as it grows."""

import hashlib
import re
from collections.abc import Mapping, Sequence

import numpy as np

# Spreadsheets keep 15 digits and some readers miss the last bit, so only about 11 digits count.
DROPPED_BITS = 16


def row_ids(columns: Mapping[str, np.ndarray], dropped_bits: int = DROPPED_BITS) -> np.ndarray:
    """Sixteen hexadecimal digits a row, from its named values (n_rows,) in any order of columns."""
    hashes = []
    for name, values in columns.items():
        # Not `name_key`, which is free to change: models store these ids.
        key = re.sub(r"[\s_\-\u200b]+", "", name).casefold()
        salt = int.from_bytes(hashlib.sha256(key.encode()).digest()[:8], "big")
        bits = (np.asarray(values, float) + 0.0).view(np.uint64)  # adding zero turns -0 into 0
        rounded = (bits + (1 << dropped_bits - 1)) >> dropped_bits
        hashes.append(np.where(np.isfinite(values), _mix(rounded ^ np.uint64(salt)), 0))
    return np.array([f"{number:016x}" for number in _mix(np.sum(hashes, axis=0)).tolist()])


def split_rows(ids: Sequence[str] | np.ndarray, fractions: Sequence[float]) -> np.ndarray:
    """Which part each row is in, (n_rows,). The parts get `fractions` of the rows on average."""
    # Thirteen digits fit a float exactly.
    position = np.array([int(row[:13], 16) for row in np.asarray(ids).tolist()]) / 16.0**13
    edges = np.cumsum(fractions)
    return np.searchsorted(edges / edges[-1], position, side="right")


def _mix(bits: np.ndarray) -> np.ndarray:
    """The SplitMix64 finaliser. Spelt out, since no upgrade of a library may change the ids."""
    bits = (bits ^ (bits >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> 27)) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> 31)
