"""Stretches of a log as the cases on which rule sets are compared."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from reactorml.cases import Cases
from reactorml.rules.log.series import Log, Series
from reactorml.rules.matches import Matches
from reactorml.rules.mining.scoring import COUNTS, event_scores
from reactorml.rules.model import RuleSet
from reactorml.stored import Scorecard

# Each batch is cut at these times from its start. As they do not depend on its length, a batch
# that grows keeps all its stretches but the last, which is under a tenth of it.
CUTS = np.append(0, 300 * 1.1 ** np.arange(200))  # seconds, to beyond a thousand years
HOUR = 3600.0


class RuleCases(Cases[RuleSet]):
    """A case is a stretch of a batch. Its loss counts false warnings and missed events."""

    noun = "stretch"
    limit = 5000

    def __init__(self, log: Log) -> None:
        self.log, self._matched = log, dict[int, tuple[RuleSet, Matches]]()
        first, last = log.bounds.T
        counts = np.searchsorted(CUTS, last - first).clip(1)
        self._batch = np.repeat(np.arange(len(counts)), counts)
        place = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        ends = np.minimum(first[self._batch] + CUTS[place + 1], last[self._batch])
        self._bounds = np.column_stack([first[self._batch] + CUTS[place], ends])
        self.ids = np.array([f"{digest:016x}" for digest in self._digests(place).tolist()])

    @cached_property
    def names(self) -> np.ndarray:  # type: ignore[override]
        if len(self.log.batches) > 1:
            return np.array([f"of batch {name}" for name in self.log.batches])[self._batch]
        return np.array([f"from {time}" for time in self.log.stamp(self._bounds[:, 0])])

    def suit(self, card: Scorecard) -> bool:
        return card.kind == "rules"  # `match` refuses a log that lacks a signal

    def score(self, model: RuleSet, chosen: np.ndarray) -> pd.DataFrame:
        if id(model) not in self._matched:
            self._matched[id(model)] = model, model.match(self.log)
        return self._scores(self._matched[id(model)][1]).iloc[chosen]

    def summary(self, scores: pd.DataFrame) -> dict[str, float]:
        return event_scores(**scores[COUNTS].sum())

    def sizes(self) -> pd.DataFrame:
        medians = {
            name: pd.Series(series.values).groupby(self._stretch(series)).median()
            for name, series in self.log.analogs.items()
        }
        return pd.DataFrame(medians, index=range(len(self.ids)))

    def first_format_units(self) -> np.ndarray:
        log, starts = self.log, self.log.bounds[:, 0]
        if len(starts) == 1:
            return np.array(log.stamp(starts + (self._bounds[:, 0] - starts) // HOUR * HOUR))
        pairs = zip(log.batches, log.stamp(starts), strict=True)
        return np.array([f"{name}: {start}" for name, start in pairs])[self._batch]

    def scorecard(
        self, model: RuleSet, mined: Matches, held_out: Matches | None, metrics: dict[str, float]
    ) -> Scorecard:
        """The card of a rule set that fires as in `mined`, and whose trial gave `held_out`."""
        # The paper's own counting is not that of `match`.
        if mined.log is self.log and model.mining.method != "paper":
            self._matched[id(model)] = model, mined
        blind = None
        if held_out:
            blind = self._scores(held_out)[self._bounds[:, 0] >= held_out.log.bounds[0, 0]]
        return Scorecard(
            kind="rules",
            inputs=model.inputs,
            outputs=[target.name for target in mined.timeline.targets],
            metrics=metrics,
            units=model.events.units,
            **self.card_fields(model, blind),
        )

    def _scores(self, matches: Matches) -> pd.DataFrame:
        """A row for every stretch, counted as if each were a batch."""
        timeline = replace(matches.timeline, batches=self.ids.tolist(), bounds=self._bounds)
        counts = replace(matches, timeline=timeline).counts().groupby("batch")[COUNTS].sum()
        counts = counts.reindex(range(len(self.ids)), fill_value=0).set_axis(self.ids)
        weight = counts["warnings"] + counts["events"]
        return counts.assign(loss=weight - counts["borne_out"] - counts["foretold"], weight=weight)

    def _stretch(self, series: Series) -> np.ndarray:
        return (np.searchsorted(self._bounds[:, 0], series.times, side="right") - 1).clip(0)

    def _digests(self, place: np.ndarray) -> np.ndarray:
        """A hash of each stretch's place in its batch, and of when its switches moved.

        Which analog signals are read depends on the settings, so they stand in only where a log
        has no switch.
        """
        digests = pd.util.hash_array(place)
        signals = [switch.series for switch in self.log.switches.values()]
        for series in signals or self.log.analogs.values():
            stretch = self._stretch(series)
            since = (series.times - self.log.bounds[self._batch[stretch], 0]).round(3)
            moves = pd.util.hash_array(since if signals else since + series.values)
            np.add.at(digests, stretch, moves)
        # A quiet stretch is told from its like in other batches by what went before it.
        before = digests.cumsum()
        return before - (before - digests)[np.arange(len(place)) - place]
