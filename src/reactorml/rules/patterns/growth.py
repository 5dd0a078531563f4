"""PrefixSpan's compiled search (Pei et al. 2004, IEEE TKDE 16(11)).

A *projection* is an int32 array of shape (4, n): what follows a pattern in each sequence that
holds it, with END after each. It is a copy without the items that have become rare, so it shrinks
quickly with depth. Rows 0 and 1 chain the positions at which each one-item extension ends, in
the same itemset or a later one. A *branch* is an extension still to be searched:
(projection, the start of its chain, step, support, length), with steps as in `Patterns`.

Numba renews its cache only when a function's own file changes, so these stay together.
"""

import numpy as np
from numba import njit

ITEM, ITEMSET = 2, 3
END = -1
UNLIMITED = 2**31 - 1

Branch = tuple[np.ndarray, np.int64, np.int64, np.int64, np.int64]


@njit(cache=True)
def first_branches(
    projection: np.ndarray, n_labels: int, min_support: int, first_only: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The frequent items' projection, and their (chain, step, support), shape (n, 3)."""
    stack = [(projection, np.int64(0), np.int64(1), np.int64(0), np.int64(0))]
    _extend(stack.pop(), stack, _scratch(n_labels), min_support, UNLIMITED, first_only)
    firsts = np.empty((len(stack), 3), np.int64)
    for row in range(len(firsts)):
        projection, firsts[row, 0], firsts[row, 1], firsts[row, 2], _ = stack.pop()
    return projection, firsts


@njit(cache=True, nogil=True)
def grow(
    root: np.ndarray,
    firsts: np.ndarray,
    owners: np.ndarray,
    starts: np.ndarray,
    items: np.ndarray,
    n_labels: int,
    min_support: int,
    max_length: int,
    max_gap: int,
    first_only: bool,
    closed: bool,
    room: np.ndarray,
) -> np.ndarray:
    """(length, step, support, fingerprint) of the patterns that start with `firsts`, flattened.

    Itemset t is `items[starts[t]:starts[t + 1]]`. The fingerprint, of the sequences that hold the
    pattern, is set only if `closed`. The search gives up once it has more than `room[0]` patterns,
    which other threads lower.
    """
    stack = [
        (root, firsts[row, 0], firsts[row, 1], firsts[row, 2], np.int64(1))
        for row in range(len(firsts) - 1, -1, -1)
    ]
    scratch = _scratch(n_labels)
    # Under a limit, the longer pattern that makes a branch redundant may itself be ruled out.
    prune = closed and max_length == UNLIMITED and max_gap == UNLIMITED
    path = np.empty(len(items) + 1 if prune else 0, np.int64)
    found = [np.int64(0) for _ in range(0)]
    while len(stack) and len(found) <= 4 * room[0]:
        branch = stack.pop()
        _, _, step, support, length = branch
        fingerprint = 0
        if closed:
            ends = _first_ends(branch, owners)
            fingerprint = _fingerprint(ends, owners)
            if prune:
                path[length - 1] = step
                # A few sequences clear nearly every pattern, so try ever more of them.
                absorbed, tried = True, 0
                while absorbed and tried < len(ends):
                    tried = 4 * tried + 4
                    absorbed = _is_absorbed(
                        path[:length], ends[:tried], owners, starts, items, scratch[0]
                    )
                if absorbed:
                    continue
        for value in (length, step, support, fingerprint):
            found.append(np.int64(value))
        if length < max_length:
            _extend(branch, stack, scratch, min_support, max_gap, first_only)
    return np.array(found)


@njit(cache=True)
def _scratch(n_labels: int) -> np.ndarray:
    """Tables by item or step, which each user leaves zeroed where it matters."""
    return np.zeros((7, 2 * n_labels + 1), np.int32)


@njit(cache=True)
def _extend(
    branch: Branch,
    stack: list[Branch],
    scratch: np.ndarray,
    min_support: int,
    max_gap: int,
    first_only: bool,
) -> None:
    """Push the frequent extensions of a branch.

    A gap limit or simultaneous items need every position at which a pattern ends. Without
    either (`first_only`), the first in each sequence is enough.
    """
    projection, chain, last_step, _, length = branch
    links, items, itemsets = projection[last_step & 1], projection[ITEM], projection[ITEMSET]
    counts, seen_in, touched = scratch[0], scratch[1], scratch[2]
    supports, linked_in, heads, tails = scratch[3], scratch[4], scratch[5], scratch[6]

    # The inner loops have no branches, and unsigned indices spare Numba a test for negative ones.
    n_touched = size = 0
    end = int(chain)
    while end != END:
        at = end + 1
        while items[np.uint32(at)] != END:
            item = np.uint32(items[np.uint32(at)])
            touched[np.uint32(n_touched)] = item
            n_touched += counts[item] == 0
            counts[item] += seen_in[item] != end + 1
            seen_in[item] = end + 1
            at += 1
        size += at - end
        while END < end < at:
            end = links[end]

    n_frequent = 0
    for item in touched[:n_touched]:
        seen_in[item] = 0
        if counts[item] < min_support:
            counts[item] = 0
        else:
            touched[n_frequent] = item
            n_frequent += 1
    if not n_frequent:
        return

    child = np.empty((4, size), np.int32)
    kept_items, kept_itemsets = child[ITEM], child[ITEMSET]
    filled = 0
    end = int(chain)
    while end != END:
        start, at = filled, end + 1
        while items[np.uint32(at)] != END:
            item = np.uint32(items[np.uint32(at)])
            kept_items[np.uint32(filled)] = item
            kept_itemsets[np.uint32(filled)] = itemsets[np.uint32(at)]
            filled += counts[item] != 0
            at += 1
        latest = itemsets[end]
        for place in range(start, filled):
            item, itemset = np.uint32(kept_items[place]), kept_itemsets[place]
            joins, opens = False, True
            if not first_only:
                while END < end < at and itemsets[end] < itemset:
                    latest, end = itemsets[end], links[end]
                joins = END < end < at and itemsets[end] == itemset
                joins &= bool(item > last_step >> 1)
                opens = 0 < itemset - latest <= max_gap
            for kind in range(0 if joins else 1, 2 if opens else 1):
                step = np.uint32(2 * item + kind)
                is_first = linked_in[step] != start + 1
                if is_first or not first_only:
                    if supports[step]:
                        child[kind, np.uint32(tails[step])] = place
                    else:
                        heads[step] = place
                    child[kind, place] = END
                    tails[step], linked_in[step] = place, start + 1
                    supports[step] += is_first
        kept_items[filled] = END
        filled += filled > start
        while END < end < at:
            end = links[end]

    # Items come out in order of first appearance, which is the same on any number of threads.
    for item in touched[:n_frequent][::-1]:
        counts[item] = 0
        for kind in (1, 0):
            step = np.uint32(2 * item + kind)
            if supports[step] >= min_support:
                head, support = np.int64(heads[step]), np.int64(supports[step])
                stack.append((child, head, np.int64(step), support, length + 1))
            supports[step] = linked_in[step] = 0


@njit(cache=True)
def _first_ends(branch: Branch, owners: np.ndarray) -> np.ndarray:
    """The first itemset at which the pattern ends, in each sequence that holds it."""
    projection, end, step, support, _ = branch
    ends = np.empty(support, np.int64)
    n = 0
    while end != END:
        if n == 0 or owners[projection[ITEMSET, end]] != owners[ends[n - 1]]:
            ends[n] = projection[ITEMSET, end]
            n += 1
        end = projection[step & 1, end]
    return ends


@njit(cache=True)
def _fingerprint(ends: np.ndarray, owners: np.ndarray) -> int:
    """A 64-bit hash of the sequences in which `ends` lie."""
    mixed = np.int64(len(ends))
    for end in ends:
        mixed = (mixed + owners[end] + 1) * 6364136223846793005
        mixed ^= mixed >> 29
    return int(mixed)


@njit(cache=True)
def _is_absorbed(
    path: np.ndarray,
    ends: np.ndarray,
    owners: np.ndarray,
    starts: np.ndarray,
    items: np.ndarray,
    counts: np.ndarray,
) -> bool:
    """Whether neither the pattern nor any extension can be closed.

    That is so if one item fits into the same place of the pattern in every sequence without
    moving its end: the BackScan of Wang and Han (ICDE 2004), here with simultaneous items.
    """
    cuts = [place for place in range(len(path)) if path[place] & 1]
    n = len(cuts)
    cuts.append(len(path))
    # Each itemset's earliest and latest match up to the first end; column 0 precedes the sequence.
    earliest = np.empty((len(ends), n + 1), np.int64)
    latest = np.empty((len(ends), n + 1), np.int64)
    for row, end in enumerate(ends):
        at = end
        while at >= 0 and owners[at] == owners[end]:
            at -= 1
        earliest[row, 0] = at
        for k in range(n):
            at += 1
            while not _holds(items, starts, at, path, cuts[k], cuts[k + 1]):
                at += 1
            earliest[row, k + 1] = at
        for k in range(n - 1, -1, -1):
            while not _holds(items, starts, at, path, cuts[k], cuts[k + 1]):
                at -= 1
            latest[row, k + 1] = at
            at -= 1

    # An item's count is the number of leading sequences in which it fits.
    for k in range(n):
        first, stop = cuts[k], cuts[k + 1]
        for joins in range(2 if k < n - 1 else 1):
            for step in path[first : stop if joins else first]:
                counts[step >> 1] = -1
            fits = False
            for row in range(len(ends)):
                fits = False
                for at in range(earliest[row, k] + 1, latest[row, k + 1] + joins):
                    if not joins or _holds(items, starts, at, path, first, stop):
                        for place in range(starts[at], starts[at + 1]):
                            if counts[items[place]] == row:
                                counts[items[place]] += 1
                                fits = True
                if not fits:
                    break
            for place in range(starts[earliest[0, k] + 1], starts[latest[0, k + 1] + 1]):
                counts[items[place]] = 0
            if fits:
                return True

    # An extension may move the last itemset, so an item must join every match of it. Items above
    # its last are left to the extensions.
    for item in items[starts[ends[0]] : starts[ends[0] + 1]]:
        fits = item < path[-1] >> 1
        for step in path[cuts[n - 1] :]:
            fits &= item != step >> 1
        for end in ends:
            at = end
            while fits and at < len(owners) and owners[at] == owners[end]:
                if _holds(items, starts, at, path, cuts[n - 1], len(path)):
                    fits = item in items[starts[at] : starts[at + 1]]
                at += 1
        if fits:
            return True
    return False


@njit(cache=True)
def _holds(
    items: np.ndarray, starts: np.ndarray, itemset: int, path: np.ndarray, first: int, stop: int
) -> bool:
    """Whether an itemset holds the items of `path[first:stop]`. Slices would be far slower."""
    for place in range(starts[itemset], starts[itemset + 1]):
        first += (first < stop) & (items[place] == path[min(first, stop - 1)] >> 1)
    return first == stop
