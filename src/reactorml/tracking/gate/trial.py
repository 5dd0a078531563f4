"""A registered model run on data that it may not have seen."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reactorml.cases import Cases, content_id, losses
from reactorml.stored import Losses, ModelCard
from reactorml.tracking.gate.comparison import is_failing
from reactorml.tracking.gate.diagnosis import diagnose
from reactorml.tracking.gate.record import Entry


class Trial:
    """A model's results on `cases`, each scored when it is first asked for.

    Attributes
    ----------
    card : the model's, with its cases under the ids that they have in these data.
    """

    def __init__(self, card: ModelCard, model: Any, cases: Cases) -> None:
        self._model, self._cases = model, cases
        self._scores = pd.DataFrame(columns=["loss", "weight"], dtype=float)
        self.card = self._by_content(card) if card.units_are_names else self._as_saved_again(card)

    def losses(self, ids: Iterable[str]) -> Losses:
        """The losses on these cases, or on a sample of them if they are many."""
        return losses(self._scored(self._cases.sample(self._among(ids))))

    def superseded(self) -> set[str]:
        """The cases on which no model will be used again."""
        return set(self._cases.ids[self._cases.superseded()].tolist())

    def entries(self) -> list[Entry]:
        """What the model's record gains from the cases that it has not learnt from."""
        cases, scores = self._cases, self._scored(self._new)
        scores = scores[scores["weight"] > 0]
        name_of = dict(zip(cases.ids[self._new], cases.names[self._new], strict=True))
        if cases.one_by_one:
            parts = {f"{cases.noun} {name_of[case]}": scores.loc[[case]] for case in scores.index}
        else:
            parts = {f"{len(scores)} new case{'s' * (len(scores) > 1)}": scores}
        return [
            Entry(
                data=data,
                digest=content_id(np.sort(part.index.to_numpy(str))),
                scores={k: v for k, v in cases.summary(part).items() if np.isfinite(v)},
                stale=is_failing(self.card, losses(part).values()),
            )
            for data, part in parts.items()
            if len(part)
        ]

    def disagreement(self) -> str:
        """A sentence on the new cases that the model misses by far, or nothing if there is none."""
        missed = losses(self._scored(self._new))
        odd = self._among(case for case, loss in missed.items() if is_failing(self.card, [loss]))
        return diagnose(self._cases, self._model, odd, self._among(self.card.data_units))

    @cached_property
    def _new(self) -> np.ndarray:
        cases, new = self._cases, ~self._among(self.card.data_units)
        return np.flatnonzero(new)[-cases.limit :] if cases.one_by_one else cases.sample(new)

    def _among(self, ids: Iterable[str]) -> np.ndarray:
        return pd.Index(self._cases.ids).isin(list(ids))

    def _scored(self, chosen: np.ndarray) -> pd.DataFrame:
        wanted = pd.Index(self._cases.ids[chosen])
        if len(missing := chosen[~wanted.isin(self._scores.index) & ~wanted.duplicated()]):
            found = self._cases.score(self._model, missing)
            self._scores = pd.concat([self._scores, found]) if len(self._scores) else found
        return self._scores.loc[wanted.intersection(self._scores.index, sort=False)]

    def _as_saved_again(self, card: ModelCard) -> ModelCard:
        """Cases that have gone are those of the new ones that differ from them only by rounding."""
        known = set(card.data_units)
        if not card.rough_units or not (gone := known.difference(self._cases.ids.tolist())):
            return card
        new = {rough: case for case, rough in self._cases.rough_ids().items() if case not in known}
        stored = zip(card.data_units, card.rough_units, strict=True)
        return _renamed(card, {old: new.pop(rough, old) for old, rough in stored if old in gone})

    def _by_content(self, card: ModelCard) -> ModelCard:
        """Cases with the model's names are its own, provided that it still predicts them."""
        cases = self._cases
        named = np.isin(cases.first_format_units(), card.data_units)
        if not named.any() or is_failing(card, self.losses(cases.ids[named]).values()):
            return card
        id_of = dict(zip(cases.names.tolist(), cases.ids.tolist(), strict=True))
        changes = {"data_units": cases.ids[named].tolist(), "units_are_names": False}
        return _renamed(card, id_of).model_copy(update=changes)


def _renamed(card: ModelCard, id_of: dict[str, str]) -> ModelCard:
    held_out, fitted = (
        {id_of.get(case, case): loss for case, loss in own.items()}
        for own in (card.held_out, card.fitted)
    )
    cases = [id_of.get(case, case) for case in card.data_units]
    return card.model_copy(update={"data_units": cases, "held_out": held_out, "fitted": fitted})
