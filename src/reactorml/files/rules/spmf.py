"""SPMF's text format: a sequence a line, -1 after each itemset and -2 at the end."""

from pathlib import Path

import numpy as np
from numba import njit

from reactorml.errors import InputError
from reactorml.files.outputs.writing import output_file
from reactorml.files.tables.text import check_file, read_utf8
from reactorml.rules.patterns.sequences import Patterns, Sequences

MAX_BYTES = 500_000_000
MAX_DIGITS = 18
BLOCK_BYTES = 1 << 20

LINE_FEED, RETURN, SPACE, MINUS, ZERO, NINE = b"\n\r -09"
COMMENTS = tuple(b"#%@")
ITEMSET_END, SUPPORT = tuple(b"-1 "), tuple(b"-1 #SUP: ")


def read_sequences(path: Path) -> Sequences:
    """Read a database. Lines that start with #, % or @ are skipped, and -2 may be left out."""
    check_file(path, MAX_BYTES)
    text = read_utf8(path) + b"\n"
    numbers, itemsets, owners, delimited, fault = _parse(np.frombuffer(text, np.uint8))
    if fault >= 0:
        word = text[fault : fault + 40].split()[0].decode(errors="ignore")
        raise InputError(
            f"{path}, line {len(text[: fault + 1].splitlines())}: '{word}' does not belong here. "
            f"Write items as whole numbers of at most {MAX_DIGITS} digits between spaces, with -1 "
            "after each itemset, and -2 only at the line's end: `1 -1 2 3 -1 -2`."
        )
    if not len(numbers):
        raise InputError(f"{path} holds no sequences. Write one a line: `1 -1 2 3 -1 -2`.")
    if not delimited:
        raise InputError(
            f"{path} has no -1, so it does not say which items are simultaneous. "
            "Put -1 after each itemset: `1 -1 2 3 -1 -2`."
        )
    return Sequences.from_arrays(numbers, itemsets, owners)


def write_patterns(patterns: Patterns, path: Path) -> None:
    """Write a pattern a line, as `1 -1 2 3 -1 #SUP: 2`."""
    longest = (int(patterns.lengths.max(initial=0)) + 1) * (MAX_DIGITS + 4)
    line, block = np.empty(longest, np.uint8), np.empty(BLOCK_BYTES + longest, np.uint8)
    widths = np.zeros(longest, np.int64)
    tree = patterns.labels, patterns.lengths, patterns.steps, patterns.supports, patterns.listed
    with output_file(path) as temporary, temporary.open("wb") as file:
        row = 0
        while row < len(patterns.steps):
            row, filled = _format(*tree, row, line, widths, block)
            file.write(block[:filled].data)


@njit(cache=True)
def _parse(text: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, bool, int]:
    """`Sequences.from_arrays`' arguments, whether -1 occurs, and the first bad word's offset or -1.

    The text ends with a line feed.
    """
    most = len(text) // 2
    numbers = np.empty(most, np.int64)
    itemsets, owners = np.empty(most, np.int32), np.empty(most, np.int32)
    at = n_items = n_itemsets = sequence = 0
    fault = -1
    blank, in_itemset, ended, delimited = True, False, False, False
    while at < len(text) and fault < 0:
        if text[at] <= SPACE:
            if text[at] == LINE_FEED or text[at] == RETURN:
                sequence += not blank
                blank, in_itemset, ended = True, False, False
            at += 1
        elif blank and text[at] in COMMENTS:
            while text[at] != LINE_FEED and text[at] != RETURN:
                at += 1
        else:
            word, negative, number, blank = at, text[at] == MINUS, 0, False
            at += negative
            while ZERO <= text[at] <= NINE:
                number = 10 * number + text[at] - ZERO
                at += 1
            if ended or text[at] > SPACE or at - word > MAX_DIGITS:
                fault = word
            elif negative:
                in_itemset, ended = False, number == 2
                delimited |= number == 1
                if number != 1 and number != 2:
                    fault = word
            else:
                if not in_itemset:
                    owners[n_itemsets], in_itemset = sequence, True
                    n_itemsets += 1
                numbers[n_items], itemsets[n_items] = number, n_itemsets - 1
                n_items += 1
    return numbers[:n_items], itemsets[:n_items], owners[:n_itemsets], delimited, fault


@njit(cache=True)
def _format(
    labels: np.ndarray,
    lengths: np.ndarray,
    steps: np.ndarray,
    supports: np.ndarray,
    listed: np.ndarray,
    row: int,
    line: np.ndarray,
    widths: np.ndarray,
    block: np.ndarray,
) -> tuple[int, int]:
    """Fill `block` with lines from `row` on, and return the next row and the number of bytes.

    Between calls, `line[:widths[k]]` keeps the text of the current pattern's first k items.
    """
    filled = 0
    while row < len(steps) and filled < BLOCK_BYTES:
        width = widths[lengths[row] - 1]
        if width and steps[row] & 1:
            for byte in ITEMSET_END:
                line[width] = byte
                width += 1
        width = widths[lengths[row]] = _put(labels[steps[row] >> 1], SPACE, line, width)
        if listed[row]:
            for at in range(width):
                block[filled + at] = line[at]
            filled += width
            for byte in SUPPORT:
                block[filled] = byte
                filled += 1
            filled = _put(supports[row], LINE_FEED, block, filled)
        row += 1
    return row, filled


@njit(cache=True)
def _put(number: int, separator: int, text: np.ndarray, start: int) -> int:
    """Write a number's digits and a separator at `start`, and return the offset after them."""
    stop, rest = start + 1, number // 10
    while rest:
        stop, rest = stop + 1, rest // 10
    for at in range(stop - 1, start - 1, -1):
        text[at], number = ZERO + number % 10, number // 10
    text[stop] = separator
    return stop + 1
