"""Working through many rows in blocks that stay in the processor's cache."""

from collections.abc import Callable

import numpy as np

BLOCK_CELLS = 32_768


def in_blocks(function: Callable[..., np.ndarray], width: int, *arrays: np.ndarray) -> np.ndarray:
    """`function(*arrays)`, for one that works row by row on about `width` numbers a row."""
    step = max(BLOCK_CELLS // width, 64)
    starts = range(0, max(len(arrays[0]), 1), step)
    return np.concatenate([function(*(a[i : i + step] for a in arrays)) for i in starts])


def some_rows(count: int, most: int) -> np.ndarray:
    """At most `most` of `count` row numbers, ascending.

    They are drawn at random, since every k-th row of a grid or of a long table is no fair sample.
    """
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
