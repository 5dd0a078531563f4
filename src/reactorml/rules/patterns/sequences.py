"""Sequences of itemsets, and the patterns found in them, as flat arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Sequences:
    """A sequence database. Build one with `of` or `from_arrays`.

    Attributes
    ----------
    labels : ndarray, shape (n_labels,), the items' own numbers, ascending.
    items, itemsets : ndarray, shape (n_occurrences,)
        Each occurrence's place in `labels`, and the number of its itemset; sorted by itemset,
        then by item. Itemsets are numbered through the whole database, in order.
    owners : ndarray, shape (n_itemsets,), the ascending number of each itemset's sequence.
    """

    labels: np.ndarray
    items: np.ndarray
    itemsets: np.ndarray
    owners: np.ndarray

    @classmethod
    def from_arrays(cls, numbers: np.ndarray, itemsets: np.ndarray, owners: np.ndarray) -> Self:
        """From items' own numbers, which may be unsorted or repeated within an itemset."""
        labels, items = np.unique(numbers, return_inverse=True)
        keys = itemsets.astype(np.int64) * len(labels) + items
        if (keys[1:] <= keys[:-1]).any():
            itemsets, items = np.divmod(np.unique(keys), len(labels))
        return cls(labels, *(column.astype(np.int32) for column in (items, itemsets, owners)))

    @classmethod
    def of(cls, sequences: Iterable[Iterable[Iterable[int]]]) -> Self:
        """From nested lists, such as `[[[1], [2, 3]], [[1], [3]]]`."""
        owned = [(n, list(itemset)) for n, sequence in enumerate(sequences) for itemset in sequence]
        return cls.from_arrays(
            np.array([item for _, itemset in owned for item in itemset], np.int64),
            np.repeat(np.arange(len(owned)), [len(itemset) for _, itemset in owned]),
            np.array([n for n, _ in owned], np.int32),
        )

    def __len__(self) -> int:
        """The number of sequences that are not empty."""
        return int(np.count_nonzero(np.diff(self.owners, prepend=-1)))


@dataclass(frozen=True)
class Patterns:
    """A prefix tree in depth-first order: a row adds one item to the last shorter row above it.

    Attributes
    ----------
    labels : ndarray, shape (n_labels,), as in the database.
    lengths : ndarray, shape (n_rows,), the number of items in the pattern.
    steps : ndarray, shape (n_rows,)
        Twice the added item's place in `labels`, plus 1 if it opens an itemset.
    supports : ndarray, shape (n_rows,)
    listed : ndarray of bool, shape (n_rows,). Other rows only lead to listed ones.
    """

    labels: np.ndarray
    lengths: np.ndarray
    steps: np.ndarray
    supports: np.ndarray
    listed: np.ndarray

    def __len__(self) -> int:
        return int(np.count_nonzero(self.listed))

    def __iter__(self) -> Iterator[tuple[tuple[tuple[int, ...], ...], int]]:
        """Each listed pattern, as itemsets of the items' own numbers, with its support."""
        labels = self.labels.tolist()
        path: list[int] = []
        columns = self.lengths, self.steps, self.supports, self.listed
        for length, step, support, listed in zip(*(c.tolist() for c in columns), strict=True):
            path[length - 1 :] = [step]
            if listed:
                itemsets: list[tuple[int, ...]] = []
                for item, opens in (divmod(step, 2) for step in path):
                    itemsets.append((*(() if opens else itemsets.pop()), labels[item]))
                yield tuple(itemsets), support
