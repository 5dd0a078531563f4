"""A study's data as cases known by their content, on which any two of its models can be scored.

A case is what a model is judged on as a whole: a run, a cycle's map, or a stretch of a log.
"""

import hashlib
from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from reactorml.stored import Losses, Scorecard


class Cases[Model](ABC):
    """The cases of one table, scan history or log, in the order given.

    Attributes
    ----------
    ids : ndarray of str, shape (n_cases,), hashes that no renaming or reordering changes.
    names : ndarray of str, shape (n_cases,), as the user knows them.
    limit : the most cases that are scored at once, to keep the comparison quick.
    one_by_one : whether each case is large enough to be an entry in a model's record.
    """

    ids: np.ndarray
    names: np.ndarray
    noun: ClassVar[str]
    limit: ClassVar[int]
    one_by_one: ClassVar[bool] = False

    @abstractmethod
    def suit(self, card: Scorecard) -> bool:
        """Whether these are data of the kind, columns and units that a model was trained on."""

    @abstractmethod
    def score(self, model: Model, chosen: np.ndarray) -> pd.DataFrame:
        """A row for each of the `chosen` case numbers that the model can predict, indexed by id.

        The model's error on several cases is the sum of `loss` over the sum of `weight`. Other
        columns are for `summary`.
        """

    @abstractmethod
    def sizes(self) -> pd.DataFrame:
        """Each case's inputs, a number a column, in which another unit would show."""

    def summary(self, scores: pd.DataFrame) -> dict[str, float]:
        """Rows of `score` as the metrics of a card."""
        weight = scores["weight"]
        others = scores.drop(columns=["loss", "weight"]).mul(weight, axis="index")
        return (others.assign(crps=scores["loss"]).sum() / weight.sum()).to_dict()

    def readings(self, model: Model, chosen: np.ndarray) -> dict[str, np.ndarray]:
        """By output, its given and its predicted values: shape (2, n). None if they are shapes."""
        return {}

    def superseded(self) -> np.ndarray:
        """A mask of the cases from a system that no longer exists, such as an earlier core."""
        return np.zeros(len(self.ids), bool)

    def rough_ids(self) -> dict[str, str]:
        """By id, a hash that outlasts the rounding of a spreadsheet, where cases need one."""
        return {}

    def first_format_units(self) -> np.ndarray:
        """The entry that each case has in `data_units` of a card of format 1."""
        return self.names

    def sample(self, among: np.ndarray | None = None) -> np.ndarray:
        """At most `limit` case numbers. The least ids are taken, so that samples overlap."""
        numbers = np.arange(len(self.ids)) if among is None else np.flatnonzero(among)
        return np.sort(numbers[np.argsort(self.ids[numbers], kind="stable")[: self.limit]])

    def card_fields(
        self, model: Model, held_out: pd.DataFrame | None, learnt: np.ndarray | None = None
    ) -> dict[str, Any]:
        """What the card keeps of a model scored on `held_out`. `learnt` masks its own cases."""
        ids = sorted(set((self.ids if learnt is None else self.ids[learnt]).tolist()))
        rough = self.rough_ids()
        return {
            "data_units": ids,
            "rough_units": [rough[case] for case in ids] if rough else [],
            "held_out": {} if held_out is None else losses(held_out),
            "fitted": losses(self.score(model, self.sample(learnt))),
        }


def losses(scores: pd.DataFrame) -> Losses:
    """The `loss` and `weight` of each id. Cases with the same content count once."""
    pairs = zip(scores["loss"].tolist(), scores["weight"].tolist(), strict=True)
    return {
        case: (float(loss), float(weight))
        for case, (loss, weight) in zip(scores.index, pairs, strict=True)
        if np.isfinite(loss)
    }


def content_id(*arrays: np.ndarray) -> str:
    """Sixteen hexadecimal digits that stand for the arrays' bytes."""
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]
