"""The null hypothesis: actions shifted circularly within short blocks of time.

Within a block the shift breaks any link between actions and events, but both stay in their phase
of operation. Shifting whole batches would call every pair that is busy at the same time a rule.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reactorml.rules.occurrences import Itemsets
from reactorml.rules.outcomes import HIT, MISS, ROUNDING, outcomes, turning_points
from reactorml.rules.timeline import Target, Timeline

WINDOWS_PER_BLOCK = 6
MAX_TICKS_PER_WINDOW = 200


class Placement(NamedTuple):
    """Where the actions lie, in the order of `Itemsets.by_code`. Only blocks with one are kept.

    Attributes
    ----------
    block, offset : shape (n_actions,), the block and the tick within it.
    weight : shape (n_actions,). Repeats within one window share their outcome, and count as one.
    start, length : shape (n_blocks,), of each block among the kept ticks.
    """

    block: np.ndarray
    offset: np.ndarray
    weight: np.ndarray
    start: np.ndarray
    length: np.ndarray


class Blocks:
    """A timeline in whole ticks, cut into blocks for one window.

    A tick is a sample, so that a shifted action ties with an event as often as a real one.
    """

    def __init__(self, timeline: Timeline, itemsets: Itemsets, window: float) -> None:
        self._timeline = timeline
        self._tick = timeline.step * np.ceil(window / timeline.step / MAX_TICKS_PER_WINDOW)
        self._window = max(int((window + ROUNDING) / self._tick), 1)
        sizes = np.rint(np.ptp(timeline.bounds, axis=1) / self._tick).astype(np.int64) + 1
        self._first_tick = np.cumsum(sizes) - sizes

        times = timeline.action_times[itemsets.by_code]
        batch, ticks = timeline.batch_of(times), self._ticks(times)
        # Equal blocks in each batch, so that none is a stub.
        counts = np.maximum(sizes // (WINDOWS_PER_BLOCK * (self._window + 1)), 1)[batch]
        first, size = self._first_tick[batch], sizes[batch]
        number = (ticks - first) * counts // size
        begin, end = (first - (-k * size // counts) for k in (number, number + 1))
        begins, member, block = np.unique(begin, return_index=True, return_inverse=True)
        length = (end - begin)[member]
        start = np.cumsum(length) - length
        self._kept = np.repeat(begins - start, length) + np.arange(length.sum())

        apart = ticks + timeline.action_codes[itemsets.by_code] * (sizes.sum() + self._window)
        reach = self._window // 2
        crowd = np.searchsorted(apart, apart + reach, "right") - np.searchsorted(
            apart, apart - reach
        )
        self.placement = Placement(block, ticks - begin, 1 / crowd, start, length)

    def shifts(self, count: int, random: np.random.Generator) -> np.ndarray:
        """Ticks by which to shift each block, shape (count, n_blocks)."""
        length = self.placement.length
        return random.integers(length, size=(count, len(length)), dtype=np.int32)

    def outcomes(self, target: Target) -> tuple[np.ndarray, np.ndarray]:
        """The outcome at each kept tick, and the chance of a hit in each block."""
        snapped = replace(
            target,
            times=self._ticks(target.times),
            observed=self._ticks(target.observed),
            possible=self._ticks(target.possible),
        )
        edges = turning_points(snapped, self._window)
        changes = np.unique(np.searchsorted(self._kept, np.concatenate([[-1], edges, edges + 1])))
        changes = changes[changes < len(self._kept)]
        outcome = outcomes(snapped, self._kept[changes], self._window)[0]
        outcome = np.repeat(outcome, np.diff(changes, append=len(self._kept)))
        hits, counted = (
            np.add.reduceat(chosen, self.placement.start, dtype=np.int64)
            for chosen in (outcome == HIT, outcome <= MISS)
        )
        return outcome, hits / np.maximum(counted, 1)

    def _ticks(self, times: np.ndarray) -> np.ndarray:
        batch = self._timeline.batch_of(times)
        elapsed = times - self._timeline.bounds[batch, 0]
        return self._first_tick[batch] + np.rint(elapsed / self._tick).astype(np.int64)
