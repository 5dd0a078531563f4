"""Picking the closed patterns out of those that the search kept."""

import numpy as np
from numba import njit


def closed_rows(lengths: np.ndarray, steps: np.ndarray, fingerprints: np.ndarray) -> np.ndarray:
    """Mark the patterns that lie within no longer one found in the same sequences."""
    return _closed(lengths, steps, fingerprints, np.lexsort((-lengths, fingerprints)))


@njit(cache=True)
def _closed(
    lengths: np.ndarray, steps: np.ndarray, fingerprints: np.ndarray, order: np.ndarray
) -> np.ndarray:
    parents = np.empty(len(lengths), np.int64)
    path = np.full(len(lengths) + 1, -1, np.int64)
    closed = np.ones(len(lengths), np.bool_)
    for row, length in enumerate(lengths):
        parents[row], path[length] = path[length - 1], row
        if length > 1 and fingerprints[parents[row]] == fingerprints[row]:
            closed[parents[row]] = False

    kept = [row for row in order[:0]]  # noqa: C416 (an empty list whose type Numba can tell)
    for row in order:
        if len(kept) and fingerprints[kept[0]] != fingerprints[row]:
            kept.clear()
        for longer in kept:
            if not closed[row] or lengths[longer] == lengths[row]:
                break
            closed[row] = not _lies_within(row, longer, steps, parents)
        if closed[row]:
            kept.append(row)
    return closed


@njit(cache=True)
def _lies_within(short: int, long: int, steps: np.ndarray, parents: np.ndarray) -> bool:
    """Match itemsets greedily from the end, walking both patterns up the tree."""
    while short >= 0 and long >= 0:
        wanted, matched, opens = short, False, False
        while not opens:
            if not matched and steps[wanted] >> 1 == steps[long] >> 1:
                matched, wanted = steps[wanted] & 1 == 1, parents[wanted]
            opens, long = steps[long] & 1 == 1, parents[long]
        if matched:
            short = wanted
    return short < 0
