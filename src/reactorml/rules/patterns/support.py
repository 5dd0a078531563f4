"""Counting known patterns in another database."""

import numpy as np
from numba import njit

from reactorml.rules.patterns.sequences import Patterns, Sequences


def supports_in(patterns: Patterns, sequences: Sequences) -> np.ndarray:
    """For each row of `patterns`, the number of `sequences` that hold it, with any gaps."""
    numbers = sequences.labels[sequences.items]
    order = np.argsort(numbers, kind="stable")
    firsts = np.searchsorted(numbers[order], patterns.labels)
    stops = np.searchsorted(numbers[order], patterns.labels, side="right")
    tree = patterns.lengths, patterns.steps
    return _count(*tree, firsts, stops, sequences.itemsets[order], sequences.owners)


@njit(cache=True)
def _count(
    lengths: np.ndarray,
    steps: np.ndarray,
    firsts: np.ndarray,
    stops: np.ndarray,
    itemsets: np.ndarray,
    owners: np.ndarray,
) -> np.ndarray:
    """Merge the itemsets at which a row's parent ends with those that hold its item.

    Item i occurs in `itemsets[firsts[i]:stops[i]]`, ascending.
    """
    supports = np.zeros(len(steps), np.int64)
    path = [itemsets[:0]]
    for row, step in enumerate(steps):
        while len(path) > lengths[row]:
            path.pop()
        before, ends = path[-1], itemsets[firsts[step >> 1] : stops[step >> 1]]
        if lengths[row] > 1:
            kept = np.empty(len(ends) if len(before) else 0, np.int32)
            n = at = 0
            for end in ends[: len(kept)]:
                while at < len(before) and before[at] < end:
                    at += 1
                if step & 1:
                    fits = at > 0 and owners[before[at - 1]] == owners[end]
                else:
                    fits = at < len(before) and before[at] == end
                kept[n] = end
                n += fits
            ends = kept[:n]
        for at in range(len(ends)):
            supports[row] += at == 0 or owners[ends[at]] != owners[ends[at - 1]]
        path.append(ends)
    return supports
