"""Inputs that are a choice between labels, such as a cladding, and how models see them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from types import ModuleType

import numpy as np
import pandas as pd

from reactorml.frames import text_cells
from reactorml.frames.numbers import is_missing
from reactorml.networks.forward import Array
from reactorml.surrogate.runs.columns import Columns, bare_name

MAX_LABELS = 30
NO_LABEL = "none"
"""The label of an empty cell."""

_BOOKKEEPING = re.compile(
    r"origin|status|state|part|split|set|subset|fold|(comment|remark|note|message|warning)s?|"
    r"description|date|day|timestamp|user|author|host(name)?|node|file(name)?|path|folder"
)
_PARTS = {"train", "training", "test", "testing", "val", "valid", "validation"}
_DATE = r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"


def labels_of(cells: Iterable[object]) -> np.ndarray:
    """Each cell's label as text, without the spaces around it."""
    text = text_cells(pd.Series(cells))
    return np.where(np.asarray(is_missing(text)), NO_LABEL, np.asarray(text))


def codes_of(cells: Iterable[object], labels: Sequence[str]) -> np.ndarray:
    """Each cell's position among `labels` in any letter case, as floats; -1 for another label."""
    own, seen = pd.factorize(pd.Series(cells), use_na_sentinel=False)
    known = {_key(label): number for number, label in enumerate(labels)}
    return np.array([known.get(_key(label), -1) for label in labels_of(seen)], float)[own]


def distinct_labels(cells: pd.Series) -> list[str]:
    """The labels in alphabetical order, each in one of its spellings."""
    spellings = sorted(set(labels_of(cells.unique())), reverse=True)
    return [label for _, label in sorted({_key(label): label for label in spellings}.items())]


def _key(label: str) -> str:
    # A table of cases that holds only the label 304 is read as numbers, and may give 304.0.
    return label.casefold().removesuffix(".0")


def is_text(table: Columns, name: str) -> bool:
    """Whether a column holds labels, though some look like numbers, as the steel 316L does."""
    words = table.frame[name][table.words(name)]
    if name not in table.numbers or words.empty:
        return not words.empty
    few = table.frame[name].nunique() <= MAX_LABELS
    lettered = words.astype("str").str.strip().str.fullmatch(r"\S*[^\W\d]\S*").all()
    return few and lettered and len(words) >= len(table.frame) / 5 and words.duplicated().any()


def is_bookkeeping(table: Columns, name: str) -> bool:
    """Whether a text column describes the table or the job, and not the case that was run."""
    labels = pd.Series(labels_of(table.frame[name].unique())).str.lower()
    named = bool(_BOOKKEEPING.fullmatch(bare_name(name)))
    return named or set(labels) <= _PARTS or labels.str.match(_DATE).all()


def one_hot(x: Array, counts: Mapping[int, int], xp: ModuleType = np) -> Array:
    """x with 0/1 columns for the codes in its columns `counts`, each of that many labels.

    The first label's takes the code's place, so that the other inputs keep theirs, and the rest
    follow at the end. An unknown label is an equal share of each.
    """
    if not counts:
        return x
    columns = [x[:, column] for column in range(x.shape[1])]
    for column, count in counts.items():
        flags = [xp.asarray(x[:, column] == k, dtype=np.float64) for k in range(count)]
        unknown = (1 - sum(flags)) / count
        columns[column] = flags[0] + unknown
        columns += [flag + unknown for flag in flags[1:] if count > 2]
    return xp.stack(columns, axis=1)
