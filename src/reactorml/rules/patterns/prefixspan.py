"""Frequent sequential patterns, by PrefixSpan on all cores."""

from functools import partial

import numpy as np
from pydantic import Field

from reactorml.errors import InputError
from reactorml.parallel import on_threads
from reactorml.rules.patterns.closed import closed_rows
from reactorml.rules.patterns.growth import END, ITEM, ITEMSET, UNLIMITED, first_branches, grow
from reactorml.rules.patterns.sequences import Patterns, Sequences
from reactorml.settings import MAX_JOBS, Settings

MAX_PATTERNS = 2_000_000
TASKS = 256
"""First items are shared out in this many parts at most, because their work is very uneven."""


class PatternSettings(Settings):
    """Which patterns to list."""

    min_support: int = Field(ge=1, lt=UNLIMITED, description="Fewest sequences with the pattern.")
    max_length: int | None = Field(None, ge=1, lt=UNLIMITED, description="Most items in a pattern.")
    max_gap: int | None = Field(
        None, ge=1, lt=UNLIMITED, description="Most itemsets from one match to the next; 1 is next."
    )
    closed: bool = Field(False, description="Leave out patterns that a longer one accounts for.")
    max_patterns: int = Field(
        MAX_PATTERNS, ge=1, lt=UNLIMITED, description="Stop with an error above this many patterns."
    )
    jobs: int | None = Field(
        None, ge=1, le=MAX_JOBS, description="Threads. By default, one a core."
    )


class TooManyPatterns(InputError):
    """The search passed `max_patterns`."""


def frequent_patterns(sequences: Sequences, settings: PatternSettings) -> Patterns:
    """All patterns that the settings allow, in an order that depends only on the sequences."""
    n_labels, min_support = len(sequences.labels), settings.min_support
    first_only = settings.max_gap is None and bool(np.diff(sequences.itemsets).all())
    root, firsts = first_branches(_whole(sequences), n_labels, min_support, first_only)
    sizes = np.bincount(sequences.itemsets, minlength=len(sequences.owners))
    database = sequences.owners, np.append(0, sizes.cumsum()), sequences.items, n_labels
    limits = min_support, settings.max_length or UNLIMITED, settings.max_gap or UNLIMITED
    room = np.array([settings.max_patterns])

    def search(part: np.ndarray) -> np.ndarray:
        rows = grow(root, part, *database, *limits, first_only, settings.closed, room)
        room[0] -= len(rows) // 4  # a race can only lose a decrease, which delays the stop
        return rows.reshape(-1, 4)

    shares = np.array_split(firsts, min(TASKS, len(firsts) or 1))
    try:
        parts = list(on_threads([partial(search, share) for share in shares], settings.jobs))
    finally:
        room[0] = -1  # so that Ctrl-C stops the threads too
    if sum(map(len, parts)) > settings.max_patterns:
        raise TooManyPatterns(
            f"The search passed {settings.max_patterns:,} patterns at a support of {min_support}, "
            "and stopped. Raise --min-support, lower --max-length or --max-gap, "
            f"{'' if settings.closed else 'ask for --closed patterns, '}"
            "or allow more with --set max_patterns=N."
        )
    lengths, steps, supports = (
        np.concatenate([part[:, column] for part in parts], dtype=np.int32) for column in range(3)
    )
    listed = np.ones(len(lengths), bool)
    if settings.closed:
        listed = closed_rows(lengths, steps, np.concatenate([part[:, 3] for part in parts]))
    return Patterns(sequences.labels, lengths, steps, supports, listed)


def _whole(sequences: Sequences) -> np.ndarray:
    """The projection in which the empty pattern ends just before each sequence."""
    firsts = np.flatnonzero(np.diff(sequences.owners[sequences.itemsets], prepend=-1))
    cuts = np.append(firsts if len(firsts) else 0, len(sequences.items))
    projection = np.full((4, len(sequences.items) + len(cuts)), END, np.int32)
    projection[ITEM] = np.insert(sequences.items, cuts, END)
    projection[ITEMSET] = np.insert(sequences.itemsets, cuts, END)
    marks = cuts + np.arange(len(cuts))
    projection[1, marks[:-2]] = marks[1:-1]
    return projection
