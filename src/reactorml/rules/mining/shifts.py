"""The null hypothesis: actions shifted circularly within short blocks of time.

Within a block the shift breaks any link between actions and events, but both stay in their phase
of operation. Shifting whole batches would call every pair that is busy at the same time a rule.
"""

from bisect import bisect
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from reactorml.rules.events.timeline import Target, Timeline
from reactorml.rules.mining.occurrences import Itemsets
from reactorml.rules.mining.outcomes import HIT, MISS, ROUNDING, outcomes, turning_points

WINDOWS_PER_BLOCK = 6
MAX_TICKS_PER_WINDOW = 200
WINDOWS_TO_COMPARE = 3
MIN_WINDOWS_PER_PHASE = 2
MIN_PHASE_CONTRAST = 3.0
"""Log likelihood ratio of two rates of action against one: five actions against none pass it."""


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
        ticks, end_of_log = self._ticks(times), sizes.sum()
        reach = self._window + 1
        edges = _phase_edges(
            self._ticks(itemsets.times), np.append(self._first_tick, end_of_log), reach
        )
        phase = np.searchsorted(edges, ticks, "right") - 1
        first, size = edges[phase], np.diff(edges)[phase]
        # Equal blocks in each phase, so that none is a stub.
        counts = np.maximum(np.rint(size / (WINDOWS_PER_BLOCK * reach)).astype(np.int64), 1)
        if int(size.max()) * int(counts.max()) >= 2**62:  # years of milliseconds overflow
            size, counts = size.astype(object), counts.astype(object)
        number = (ticks - first) * counts // size
        begin, end = (
            (first - (-k * size // counts)).astype(np.int64) for k in (number, number + 1)
        )
        begins, member, block = np.unique(begin, return_index=True, return_inverse=True)
        length = (end - begin)[member]
        start = np.cumsum(length) - length
        self._begins = begins

        apart = ticks + timeline.action_codes[itemsets.by_code] * (end_of_log + self._window)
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
        # In runs of one outcome: a sparse log keeps over a thousand ticks for each action.
        ticks = np.sort(np.concatenate([self._begins, edges, edges + 1]))  # a repeat has no length
        ticks = ticks[ticks >= self._begins[0]]
        block = np.searchsorted(self._begins, ticks, "right") - 1
        end = (self._begins + self.placement.length)[block]
        lengths = np.maximum(np.minimum(np.append(ticks[1:], end[-1]), end) - ticks, 0)
        outcome = outcomes(snapped, ticks, self._window)[0]
        hits, counted = (
            np.bincount(block, lengths * chosen) for chosen in (outcome == HIT, outcome <= MISS)
        )
        return np.repeat(outcome, lengths.astype(np.int64)), hits / np.maximum(counted, 1)

    def _ticks(self, times: np.ndarray) -> np.ndarray:
        batch = self._timeline.batch_of(times)
        elapsed = times - self._timeline.bounds[batch, 0]
        return self._first_tick[batch] + np.rint(elapsed / self._tick).astype(np.int64)


def _phase_edges(ticks: np.ndarray, batch_edges: np.ndarray, window: int) -> np.ndarray:
    """The batches' edges, and the ticks at which the operators clearly turn busy or quiet.

    A block across such a turn would shift busy actions into quiet time, and so find rules where
    actions and events only share a phase. The events have no say in the edges.
    """
    reach, margin = WINDOWS_TO_COMPARE * window, MIN_WINDOWS_PER_PHASE * window
    cuts = np.concatenate([ticks, ticks + 1])
    seen = np.searchsorted(ticks, [cuts - reach, cuts, cuts + reach])
    before, after = np.diff(seen, axis=0)
    total = before + after
    contrast = xlogy(before, 2 * before / total) + xlogy(after, 2 * after / total)
    edges = batch_edges.tolist()
    clear = np.flatnonzero(contrast > MIN_PHASE_CONTRAST)
    for cut in cuts[clear[np.argsort(-contrast[clear], kind="stable")]].tolist():
        place = bisect(edges, cut)
        if place < len(edges) and edges[place - 1] + margin <= cut <= edges[place] - margin:
            edges.insert(place, cut)
    return np.array(edges)
