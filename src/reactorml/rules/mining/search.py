"""The compiled search for non-redundant rules, run alike on the log and on its shifted copies.

A rule starts as one action and grows backwards. Of all the steps that could precede it (an action,
once or several times, or one simultaneous with the last), it takes the one that best separates its
hits from its misses, if that is more than chance gives among so many. The longer rule then grows
in turn, and the occurrences that it leaves out may find another step.

A step is coded as action * STEP_CODES + repeats, with 0 repeats for a simultaneous action.
A group of occurrences has shape (n, 2), in order of time: the place of each one's last action in
`by_code`, and the itemset at which it begins.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from reactorml.rules.mining.outcomes import HIT, MISS
from reactorml.rules.mining.shifts import Placement

STEP_CODES = 17
CHANCE_OF_IDLE_STEP = 0.1
MAX_TILT = 25.0


class Actions(NamedTuple):
    """`Itemsets` as the search reads it. `itemset` is in the order of `by_code`.

    `steps` and `step_starts` are those of `list_steps`.
    """

    steps: np.ndarray
    step_starts: np.ndarray
    starts: np.ndarray
    horizon: np.ndarray
    itemset: np.ndarray
    code_starts: np.ndarray


class Tally(NamedTuple):
    """Working space, zero between uses.

    Attributes
    ----------
    sums : shape (n_steps, 3): each step's number of hits, their weight, and its misses' weight.
    touched : the steps that have a hit.
    """

    sums: np.ndarray
    touched: np.ndarray


class Thresholds(NamedTuple):
    min_support: int
    min_confidence: float


@njit(cache=True, nogil=True)
def list_steps(
    codes: np.ndarray, starts: np.ndarray, horizon: np.ndarray, n_codes: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each itemset in turn, a step for each action from its horizon to itself, oldest first.

    An action that repeats too often gets one more step, the last, which is never taken. Also
    returns where each itemset's steps begin.
    """
    sizes = starts[1:] - starts[horizon]
    steps, seen = np.empty(sizes.sum(), np.int32), np.zeros(n_codes, np.int64)
    place = 0
    for itemset in range(len(horizon)):
        first = starts[horizon[itemset]]
        for entry in range(first, starts[itemset + 1]):
            code = codes[entry]
            seen[code] += 1
            repeats = seen[code] if entry < starts[itemset] else 0
            steps[place] = (
                code * STEP_CODES + repeats if repeats < STEP_CODES else n_codes * STEP_CODES
            )
            place += 1
        for entry in range(first, starts[itemset + 1]):
            seen[codes[entry]] = 0
    return steps, np.cumsum(sizes) - sizes


@njit(cache=True, nogil=True)
def search(
    actions: Actions,
    placement: Placement,
    outcome: np.ndarray,
    chance: np.ndarray,
    shifts: np.ndarray,
    own: np.ndarray,
    thresholds: Thresholds,
    records: np.ndarray,
    listing: bool,
) -> list[tuple[np.ndarray, float, float]]:
    """Search once for each row of `shifts`, raising that row's entry of `records` to its best.

    No rule ends in an action that is marked in `own`.

    With `listing`, return every rule as (last action and steps backwards, strength, confidence).
    Without, skip whatever cannot beat the record.
    """
    found = [(np.zeros(0, np.int64), 0.0, 0.0) for _ in range(0)]
    n_codes, weight = len(actions.code_starts) - 1, placement.weight
    sums = np.zeros((n_codes * STEP_CODES + 1, 3))
    # Numba drops writes to `tally.sums[...]` in this function, so it writes through `sums`.
    tally = Tally(sums, np.empty(len(sums) + 1, np.int64))
    everywhere = np.zeros(len(sums))
    results, local = np.zeros(len(weight), np.int8), chance[placement.block]
    # No set of occurrences can be stronger than the sum of this over its hits.
    surprise = -weight * np.log(np.maximum(local, 1e-300))
    for code in range(n_codes):
        if own[code]:
            continue
        begin, end = actions.code_starts[code], actions.code_starts[code + 1]
        # Only an occurrence whose block holds the event can hit, and few do where that is rare.
        live = begin + np.flatnonzero(local[begin:end])
        if len(live) < thresholds.min_support:
            continue
        family = np.column_stack((np.arange(begin, end), actions.itemset[begin:end]))
        idle = begin + np.flatnonzero(local[begin:end] == 0)
        counted = False
        for row in range(len(shifts)):
            _shift(placement, outcome, shifts[row], live, results)
            support, bound = 0, 0.0
            for one in live:
                hit = results[one] == HIT
                support, bound = support + hit, bound + hit * surprise[one]
            if support < thresholds.min_support or not (listing or bound > records[row]):
                continue
            _shift(placement, outcome, shifts[row], idle, results)
            if not counted:
                for step in tally.touched[: _tally_steps(actions, family, weight, tally, True)]:
                    everywhere[step] = sums[step, 1]
                    sums[step, :] = 0
                counted = True

            hits, misses, left_out = _by_outcome(family, results)
            stack = [(np.full(1, code, np.int64), hits, misses)]
            while stack:
                path, hits, misses = stack.pop()
                floor = -1.0 if listing else records[row]
                if _total(surprise, hits) <= floor:
                    continue
                if len(hits) >= thresholds.min_confidence * (len(hits) + len(misses)) - 1e-9:
                    total = _total(weight, hits)
                    if listing or _may_beat(weight, local, hits, misses, total, floor):
                        members = np.concatenate((hits[:, 0], misses[:, 0]))
                        found_strength = strength(weight[members], local[members], total)
                        records[row] = max(records[row], found_strength)
                        if listing:
                            found.append((path, found_strength, len(hits) / len(members)))
                all_hits, all_misses = hits, misses
                # No floor here: a step found among few hits may be shared by many already taken.
                while len(hits) and len(misses):
                    steps = tally.touched[: _tally_steps(actions, hits, weight, tally, True)]
                    # Misses are the bulk of the work. Those of a single action are all of its
                    # occurrences but the hits, and those left out or taken by an earlier step.
                    if len(path) == 1 and len(left_out) < len(misses):
                        _tally_steps(actions, left_out, weight, tally, False)
                        for step in steps:
                            sums[step, 2] = everywhere[step] - sums[step, 1] - sums[step, 2]
                    else:
                        _tally_steps(actions, misses, weight, tally, False)
                    totals = _total(weight, hits), _total(weight, misses)
                    step = _best_step(steps, sums, *totals, thresholds.min_support)
                    if step < 0:
                        break
                    longer_hits = _take_step(actions, all_hits, step)[0]
                    longer_misses = _take_step(actions, all_misses, step)[0]
                    stack.append((np.append(path, step), longer_hits, longer_misses))
                    taken_hits, hits = _take_step(actions, hits, step)
                    taken_misses, misses = _take_step(actions, misses, step)
                    if len(path) == 1:
                        taken = np.concatenate((taken_hits[:, 0], taken_misses[:, 0]))
                        left_out = np.concatenate((left_out, family[taken - begin]))
    return found


@njit(cache=True, nogil=True, inline="always")
def _shift(
    placement: Placement,
    outcome: np.ndarray,
    shifts: np.ndarray,
    chosen: np.ndarray,
    results: np.ndarray,
) -> None:
    """Write the outcomes of the chosen actions, each moved on by its block's shift."""
    for one in chosen:
        block = placement.block[one]
        tick = placement.offset[one] + shifts[block]
        tick -= placement.length[block] * (tick >= placement.length[block])
        results[one] = outcome[placement.start[block] + tick]


@njit(cache=True, nogil=True)
def _by_outcome(
    group: np.ndarray, results: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The hits, the misses and the others."""
    parts, sizes = np.empty((3, len(group), 2), np.int64), np.zeros(3, np.int64)
    for index in range(len(group)):
        part = min(results[group[index, 0]], MISS + 1)
        parts[part, sizes[part], 0], parts[part, sizes[part], 1] = group[index, 0], group[index, 1]
        sizes[part] += 1
    return parts[HIT][: sizes[HIT]], parts[MISS][: sizes[MISS]], parts[-1][: sizes[-1]]


@njit(cache=True, nogil=True)
def _total(values: np.ndarray, group: np.ndarray) -> float:
    total = 0.0
    for index in range(len(group)):
        total += values[group[index, 0]]
    return total


@njit(cache=True, nogil=True)
def _tally_steps(
    actions: Actions,
    group: np.ndarray,
    weight: np.ndarray,
    tally: Tally,
    first_pass: bool,
) -> int:
    """Add the occurrences to each step that they have, and return how many steps were new.

    The second pass counts only the steps that the first has met.
    """
    sums, touched = tally
    n_touched = 0
    for index in range(len(group)):
        one, earliest = group[index, 0], group[index, 1]
        last, own = actions.itemset[one], weight[one]
        reach = actions.starts[last + 1 if earliest == last else earliest]
        first = actions.step_starts[last]
        steps = actions.steps[first : first + reach - actions.starts[actions.horizon[last]]]
        if first_pass:
            for step in steps:
                touched[n_touched] = step
                n_touched += sums[step, 0] == 0
                sums[step, 0] += 1
                sums[step, 1] += own
        else:
            for step in steps:
                sums[step, 2] += own * (sums[step, 0] > 0)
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
        separates = hits + misses < all_hits + all_misses - 1e-9
        if support >= min_support and separates and step < len(sums) - 1:
            tried += 1
            if hits * all_misses > misses * all_hits:
                gain = _fit(hits, misses) + _fit(all_hits - hits, all_misses - misses) - whole
                # Among equals the first met stands, which for repeats is the fewest.
                if gain > best_gain + 1e-9:
                    best, best_gain = step, gain
    # Half the chi-squared tail of twice the gain: a one-sided likelihood ratio test.
    return best if tried * 0.5 * math.erfc(np.sqrt(best_gain)) < CHANCE_OF_IDLE_STEP else -1


@njit(cache=True, nogil=True)
def _take_step(actions: Actions, group: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray]:
    """The occurrences that have the step, which now begin with it, and those that lack it."""
    code, repeats = divmod(step, STEP_CODES)
    holding = actions.itemset[actions.code_starts[code] : actions.code_starts[code + 1]]
    longer, rest = np.empty_like(group), np.empty_like(group)
    taken, passed, needed = 0, 0, max(repeats, 1)
    # Both lists are in order of time, so one walk along them serves all occurrences.
    for index in range(len(group)):
        one, earliest = group[index, 0], group[index, 1]
        last = actions.itemset[one]
        latest, horizon = (earliest - 1, actions.horizon[last]) if repeats else (last, last)
        while passed < len(holding) and holding[passed] <= latest:
            passed += 1
        if passed >= needed and holding[passed - needed] >= horizon:
            longer[taken, 0], longer[taken, 1] = one, holding[passed - needed]
            taken += 1
        else:
            rest[index - taken, 0], rest[index - taken, 1] = one, earliest
    return longer[:taken], rest[: len(group) - taken]


@njit(cache=True, nogil=True)
def _fit(hits: float, misses: float) -> float:
    """The largest binomial log likelihood of these counts."""
    count = hits + misses
    if hits < 1e-9 or misses < 1e-9:
        return 0.0
    return hits * np.log(hits / count) + misses * np.log(misses / count)


@njit(cache=True, nogil=True)
def _may_beat(
    weight: np.ndarray,
    chance: np.ndarray,
    hits: np.ndarray,
    misses: np.ndarray,
    total: float,
    record: float,
) -> bool:
    """False if the strength of these occurrences is surely no more than `record`.

    The likelihood ratio is concave in the tilt, with the slope `total` less the expected hits at
    0. To pass the record it must still be rising where that slope would reach it.
    """
    slope = total - _expected(weight, chance, hits, 1.0) - _expected(weight, chance, misses, 1.0)
    if slope * MAX_TILT <= record:
        return False
    odds = np.exp(record / slope)
    return _expected(weight, chance, hits, odds) + _expected(weight, chance, misses, odds) < total


@njit(cache=True, nogil=True)
def _expected(weight: np.ndarray, chance: np.ndarray, group: np.ndarray, odds: float) -> float:
    """The weight of the hits expected in a group whose odds are all raised by a factor."""
    total = 0.0
    for index in range(len(group)):
        own = chance[group[index, 0]]
        total += weight[group[index, 0]] * own * odds / (1 - own + own * odds)
    return total


@njit(cache=True, nogil=True)
def strength(weight: np.ndarray, chance: np.ndarray, hits: float) -> float:
    """Log likelihood ratio of raising every occurrence's odds alike, against its block's chance.

    Measuring against the block, and not the whole log, puts rules from busy and quiet phases on one
    scale, so that the largest under the null is a fair bar for all. `hits` is their total weight.
    """
    low, high = 0.0, MAX_TILT
    for _ in range(16):
        tilt = (low + high) / 2
        odds, expected = np.exp(tilt), 0.0
        for index, own in enumerate(chance):
            expected += weight[index] * own * odds / (1 - own + own * odds)
        low, high = (tilt, high) if expected < hits else (low, tilt)
    return low * hits - np.sum(weight * np.log1p(chance * np.expm1(low)))
