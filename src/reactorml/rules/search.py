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


class Tally(NamedTuple):
    """Working space, zero between uses.

    Attributes
    ----------
    sums : shape (n_steps, 3): each step's number of hits, their weight, and its misses' weight.
    seen : how often each action has been met before the occurrence at hand.
    touched : the steps that have a hit.
    """

    sums: np.ndarray
    seen: np.ndarray
    touched: np.ndarray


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
    n_codes, weight = len(actions.code_starts) - 1, placement.weight
    sums = np.zeros((n_codes * STEP_CODES, 3))
    # Numba drops writes to `tally.sums[...]` in this function, so it writes through `sums`.
    tally = Tally(sums, np.zeros(n_codes, np.int64), np.empty(len(sums) + 1, np.int64))
    everywhere = np.zeros(n_codes * STEP_CODES)
    results, hit = np.zeros(len(weight), np.int8), np.zeros(len(weight), np.bool_)
    local = chance[placement.block]
    # No set of occurrences can be stronger than the sum of this over its hits.
    surprise = -weight * np.log(np.maximum(local, 1e-300))
    for code in range(n_codes):
        begin, end = actions.code_starts[code], actions.code_starts[code + 1]
        family, counted = np.arange(begin, end), False
        for row in range(len(shifts)):
            support, bound = 0, 0.0
            for one in range(begin, end):
                block = placement.block[one]
                tick = placement.offset[one] + shifts[row, block]
                tick -= placement.length[block] * (tick >= placement.length[block])
                results[one] = outcome[placement.start[block] + tick]
                hit[one] = results[one] == HIT
                support, bound = support + hit[one], bound + hit[one] * surprise[one]
            if support < thresholds.min_support or not (listing or bound > records[row]):
                continue
            if not counted:
                n = _tally_steps(actions, family, actions.itemset[family], weight, tally, True)
                for step in tally.touched[:n]:
                    everywhere[step] = sums[step, 1]
                    sums[step, :] = 0
                counted = True

            usable = results[begin:end] <= MISS
            members, left_out = family[usable], family[~usable]
            stack = [(np.full(1, code, np.int64), members, actions.itemset[members])]
            while stack:
                path, members, earliest = stack.pop()
                floor, is_hit = -1.0 if listing else records[row], hit[members]
                if surprise[members[is_hit]].sum() <= floor:
                    continue
                if is_hit.sum() >= thresholds.min_confidence * len(members) - 1e-9:
                    strength = _strength(weight[members], local[members], is_hit)
                    records[row] = max(records[row], strength)
                    if listing:
                        found.append((path, strength))
                hits, misses = is_hit.copy(), ~is_hit
                # Misses are the bulk of the work, and at first they are all that is not left out.
                by_subtraction = len(path) == 1 and len(left_out) < misses.sum()
                while misses.any() and surprise[members[hits]].sum() > floor:
                    n = _tally_steps(actions, members[hits], earliest[hits], weight, tally, True)
                    steps = tally.touched[:n]
                    others = left_out if by_subtraction else members[misses]
                    since = actions.itemset[left_out] if by_subtraction else earliest[misses]
                    _tally_steps(actions, others, since, weight, tally, False)
                    if by_subtraction:
                        for step in steps:
                            sums[step, 2] = everywhere[step] - sums[step, 1] - sums[step, 2]
                    totals = weight[members[hits]].sum(), weight[members[misses]].sum()
                    step = _best_step(steps, sums, *totals, thresholds.min_support)
                    if step < 0:
                        break
                    reached = _take_step(actions, members, earliest, step)
                    taken, by_subtraction = reached >= 0, False
                    stack.append((np.append(path, step), members[taken], reached[taken]))
                    hits, misses = hits & ~taken, misses & ~taken
    return found


@njit(cache=True, nogil=True)
def _tally_steps(
    actions: Actions,
    members: np.ndarray,
    earliest: np.ndarray,
    weight: np.ndarray,
    tally: Tally,
    first_pass: bool,
) -> int:
    """Add the occurrences to each step that they have, and return how many steps were new.

    The second pass counts only the steps that the first has met.
    """
    sums, seen, touched = tally
    n_touched = 0
    for index, one in enumerate(members):
        last = actions.itemset[one]
        first, before = actions.starts[actions.horizon[last]], actions.starts[earliest[index]]
        for entry in range(first, actions.starts[last + 1] if earliest[index] == last else before):
            code, repeats = actions.codes[entry], 0
            if entry < before:
                seen[code] += 1
                repeats = seen[code]
                if repeats >= STEP_CODES:
                    continue
            step = code * STEP_CODES + repeats
            if first_pass:
                touched[n_touched] = step
                n_touched += sums[step, 0] == 0
                sums[step, 0] += 1
                sums[step, 1] += weight[one]
            elif sums[step, 0]:
                sums[step, 2] += weight[one]
        for entry in range(first, before):
            seen[actions.codes[entry]] = 0
    return n_touched


@njit(cache=True, nogil=True)
def _best_step(
    steps: np.ndarray, sums: np.ndarray, all_hits: float, all_misses: float, min_support: int
) -> int:
    """The step that adds most, or -1. Clears `sums`."""
    best, best_gain, tried = -1, 0.0, 0
    whole = _fit(all_hits, all_misses)
    for step in steps:
        support, hits, misses = sums[step, 0], sums[step, 1], sums[step, 2]
        sums[step, 0] = sums[step, 1] = sums[step, 2] = 0
        if support >= min_support and hits + misses < all_hits + all_misses - 1e-9:
            tried += 1
            if hits * all_misses > misses * all_hits:
                gain = _fit(hits, misses) + _fit(all_hits - hits, all_misses - misses) - whole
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
def _fit(hits: float, misses: float) -> float:
    """The largest binomial log likelihood of these counts."""
    count = hits + misses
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
