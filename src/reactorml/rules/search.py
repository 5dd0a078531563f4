"""The compiled search for non-redundant rules, run alike on the log and on its shifted copies.

A rule starts as one action and grows backwards. Of all the steps that could precede it (an action,
once or several times, or one simultaneous with the last), it takes the one that best separates its
hits from its misses, if that is more than chance gives among so many. The longer rule then grows
in turn, and the occurrences that it leaves out may find another step.

A step is coded as action * STEP_CODES + repeats, with 0 repeats for a simultaneous action.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from reactorml.rules.outcomes import HIT, MISS
from reactorml.rules.shifts import Placement

STEP_CODES = 17
CHANCE_OF_IDLE_STEP = 0.1
MAX_TILT = 25.0


class Actions(NamedTuple):
    """`Itemsets` as the search reads it. `itemset` is in the order of `by_code`."""

    codes: np.ndarray
    starts: np.ndarray
    horizon: np.ndarray
    itemset: np.ndarray
    code_starts: np.ndarray


class Thresholds(NamedTuple):
    min_support: int
    min_confidence: float


@njit(cache=True, nogil=True)
def search(
    actions: Actions,
    placement: Placement,
    outcome: np.ndarray,
    chance: np.ndarray,
    shifts: np.ndarray,
    thresholds: Thresholds,
    records: np.ndarray,
    listing: bool,
) -> list[tuple[np.ndarray, float]]:
    """Search once for each row of `shifts`, raising that row's entry of `records` to its best.

    With `listing`, return every rule as (last action and steps backwards, strength). Without, skip
    whatever cannot beat the record.
    """
    found = [(np.zeros(0, np.int64), 0.0) for _ in range(0)]
    n_codes = len(actions.code_starts) - 1
    tally, seen = np.zeros((n_codes * STEP_CODES, 3)), np.zeros(n_codes, np.int64)
    touched = np.empty(len(tally), np.int64)
    hit, usable = np.zeros(len(placement.block), np.bool_), np.empty(len(placement.block), np.int64)
    local = chance[placement.block]
    # No set of occurrences can be stronger than the sum of this over its hits.
    surprise = -placement.weight * np.log(np.maximum(local, 1e-300))
    for row in range(len(shifts)):
        for code in range(n_codes):
            count, support, bound = 0, 0, 0.0
            for one in range(actions.code_starts[code], actions.code_starts[code + 1]):
                block = placement.block[one]
                tick = placement.offset[one] + shifts[row, block]
                if tick >= placement.length[block]:
                    tick -= placement.length[block]
                result = outcome[placement.start[block] + tick]
                hit[one], usable[count] = result == HIT, one
                count += result <= MISS
                if result == HIT:
                    support, bound = support + 1, bound + surprise[one]
            if support < thresholds.min_support or not (listing or bound > records[row]):
                continue

            members = usable[:count]
            stack = [(np.full(1, code, np.int64), members, actions.itemset[members])]
            while stack:
                path, members, earliest = stack.pop()
                hits = members[hit[members]]
                floor = -1.0 if listing else records[row]
                if surprise[hits].sum() <= floor:
                    continue
                if len(hits) >= thresholds.min_confidence * len(members) - 1e-9:
                    strength = _strength(placement.weight[members], local[members], hit[members])
                    records[row] = max(records[row], strength)
                    if listing:
                        found.append((path, strength))
                unexplained = np.ones(len(members), np.bool_)
                while surprise[members[unexplained & hit[members]]].sum() > floor:
                    rest = members[unexplained], earliest[unexplained]
                    scratch = tally, seen, touched
                    step = _best_step(actions, *rest, hit, placement.weight, thresholds, *scratch)
                    if step < 0:
                        break
                    reached = _take_step(actions, members, earliest, step)
                    taken = reached >= 0
                    stack.append((np.append(path, step), members[taken], reached[taken]))
                    unexplained &= ~taken
    return found


@njit(cache=True, nogil=True)
def _best_step(
    actions: Actions,
    members: np.ndarray,
    earliest: np.ndarray,
    hit: np.ndarray,
    weight: np.ndarray,
    thresholds: Thresholds,
    tally: np.ndarray,
    seen: np.ndarray,
    touched: np.ndarray,
) -> int:
    """The step that adds most, or -1. `tally` and `seen` are zero before and after."""
    total, total_hits, n_touched = 0.0, 0.0, 0
    # Hits go first: a step that no hit has need not be counted among the misses.
    for counting_hits in (True, False):
        for index, one in enumerate(members):
            if hit[one] != counting_hits:
                continue
            total += weight[one]
            total_hits += weight[one] * counting_hits
            last = actions.itemset[one]
            first, before = actions.starts[actions.horizon[last]], actions.starts[earliest[index]]
            for entry in range(
                first, actions.starts[last + 1] if earliest[index] == last else before
            ):
                code, repeats = actions.codes[entry], 0
                if entry < before:
                    seen[code] += 1
                    repeats = seen[code]
                    if repeats >= STEP_CODES:
                        continue
                step = code * STEP_CODES + repeats
                if counting_hits:
                    if tally[step, 0] == 0:
                        touched[n_touched] = step
                        n_touched += 1
                    tally[step, 0] += 1
                    tally[step, 1] += weight[one]
                if tally[step, 0]:
                    tally[step, 2] += weight[one]
            for entry in range(first, before):
                seen[actions.codes[entry]] = 0

    best, best_gain, tried = -1, 0.0, 0
    for step in touched[:n_touched]:
        support, hits, count = tally[step, 0], tally[step, 1], tally[step, 2]
        tally[step] = 0
        if support >= thresholds.min_support and count < total - 1e-9:
            tried += 1
            if hits * total > total_hits * count:
                gain = _fit(hits, count) + _fit(total_hits - hits, total - count)
                gain -= _fit(total_hits, total)
                # Among equals the first met stands, which for repeats is the fewest.
                if gain > best_gain + 1e-9:
                    best, best_gain = step, gain
    # Half the chi-squared tail of twice the gain: a one-sided likelihood ratio test.
    return best if tried * 0.5 * math.erfc(np.sqrt(best_gain)) < CHANCE_OF_IDLE_STEP else -1


@njit(cache=True, nogil=True)
def _take_step(
    actions: Actions, members: np.ndarray, earliest: np.ndarray, step: int
) -> np.ndarray:
    """The itemset at which each occurrence begins with the step added; -1 where it is lacking."""
    code, repeats = divmod(step, STEP_CODES)
    reached = np.full(len(members), -1)
    for index, one in enumerate(members):
        last, found = actions.itemset[one], 0
        latest, horizon = (earliest[index] - 1, actions.horizon[last]) if repeats else (last, last)
        for itemset in range(latest, horizon - 1, -1):
            for entry in range(actions.starts[itemset], actions.starts[itemset + 1]):
                found += actions.codes[entry] == code
            if found == max(repeats, 1):
                reached[index] = itemset
                break
    return reached


@njit(cache=True, nogil=True)
def _fit(hits: float, count: float) -> float:
    """The largest binomial log likelihood of `hits` in `count`."""
    misses = count - hits
    if hits < 1e-9 or misses < 1e-9:
        return 0.0
    return hits * np.log(hits / count) + misses * np.log(misses / count)


@njit(cache=True, nogil=True)
def _strength(weight: np.ndarray, chance: np.ndarray, hit: np.ndarray) -> float:
    """Log likelihood ratio of raising every occurrence's odds alike, against its block's chance.

    Measuring against the block, and not the whole log, puts rules from busy and quiet phases on one
    scale, so that the largest under the null is a fair bar for all.
    """
    hits, low, high = np.sum(weight * hit), 0.0, MAX_TILT
    for _ in range(16):
        tilt = (low + high) / 2
        odds, expected = np.exp(tilt), 0.0
        for index, own in enumerate(chance):
            expected += weight[index] * own * odds / (1 - own + own * odds)
        low, high = (tilt, high) if expected < hits else (low, tilt)
    return low * hits - np.sum(weight * np.log1p(chance * np.expm1(low)))
