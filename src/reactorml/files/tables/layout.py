"""Where the table is in a grid: its header, and which rows are data."""

import logging
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reactorml.errors import InputError
from reactorml.files.tables.cells import SAMPLE_ROWS, Grid
from reactorml.files.tables.header import (
    STARTS_NUMBER,
    find_header,
    make_room_for_row_names,
    present,
    read_names,
    read_units,
)
from reactorml.frames.numbers import is_number
from reactorml.units import conversion, heading_unit, is_familiar

logger = logging.getLogger(__name__)

FOOTER_ROWS = 20
_NOTE = re.compile(r"\D(.* .* |.*: )|\D*:$|[*`]|end$|\(\d+ rows?\)$", re.IGNORECASE)
_WORDED = re.compile(r"(?!\d+[-/.:]\w).*[^\W\d]{3}")
_TOTAL = (
    r"((grand|sub) ?)?(totals?|sum|mean|average|avg|median|variance)"
    r"|(std|st\.? ?dev|std\.? ?dev|standard deviation)\.?"
)
SUMMARY = re.compile(rf"({_TOTAL}|min(imum)?|max(imum)?|count)\s*:?", re.IGNORECASE)


def find_table(grid: Grid) -> tuple[dict[str, pa.ChunkedArray], np.ndarray, dict[str, str]]:
    """The table's columns by name, the file's number of each row, and the units under the names."""
    if not grid.columns:
        return {}, np.arange(0), {}
    filled = np.zeros(len(grid.columns[0]), np.int32)
    for column in grid.columns:
        filled += pc.not_equal(column, "").to_numpy()
    positions = np.flatnonzero(filled)
    if not len(positions):
        return {}, positions, {}

    make_room_for_row_names(grid, positions[:SAMPLE_ROWS])
    header, numeric = find_header(grid, positions[:SAMPLE_ROWS])
    below = positions[positions > header]
    under, positions = read_units(grid, header, below, numeric)
    heading = grid.rows(np.r_[header, below[: len(below) - len(positions)]])
    positions = _data_rows(grid, positions, heading, numeric)
    _check_lengths(grid, header, positions)
    names = read_names(grid, header)

    contiguous = len(positions) and positions[-1] - positions[0] == len(positions) - 1
    table: dict[str, pa.ChunkedArray] = {}
    units = {}
    for number, (name, column) in enumerate(zip(names, grid.columns, strict=True), start=1):
        cells = column.slice(positions[0], len(positions)) if contiguous else column.take(positions)
        if not name:
            if not pc.any(pc.not_equal(cells, "")).as_py():
                continue
            if not table and _counts_rows(cells):
                continue
            name = f"unnamed {number}"
        if name in table:
            raise InputError(
                f"{grid.source}, row {header + 1}: two columns are named '{name}'. Rename one."
            )
        table[name] = cells
        # A heading that is merged downwards fills the row of units too.
        if (unit := under[number - 1]) and (unit != name or is_familiar(unit)):
            units[name] = unit
            stated = heading_unit(name)
            if stated and is_familiar(stated) and conversion(stated, unit) != (1, 0):
                raise InputError(
                    f"{grid.source}: the column '{name}' has {unit} in the row of units. Keep one."
                )
    return table, positions + 1, units


def _counts_rows(cells: pa.ChunkedArray) -> bool:
    """Whether an unnamed first column is the row index that pandas and R write."""
    return pc.all(pc.ascii_is_decimal(cells)).as_py() and len(cells.unique()) == len(cells)


def _data_rows(
    grid: Grid, positions: np.ndarray, heading: list[list[str]], numeric: np.ndarray
) -> np.ndarray:
    """`positions` without comments, repeated headers and the footer."""
    first, names = grid.columns[0], heading[0]
    marked = pc.match_substring_regex(first, "^(#|//|%)").to_numpy()
    lead = next(number for number, name in enumerate(names) if name)
    repeated = pc.equal(grid.columns[lead], names[lead]).to_numpy()
    # Files that were joined repeat the rows under their headers too.
    again = positions[repeated[positions]]
    repeated = np.isin(np.arange(len(first)), np.add.outer(again, np.arange(len(heading))))
    suspects = positions[(marked | repeated)[positions]]
    dropped = [
        position
        for position, row in zip(suspects, grid.rows(suspects), strict=True)
        if row in heading or (marked[position] and _is_comment(grid, position, row, numeric))
    ]
    positions = positions[~np.isin(positions, dropped)]

    last = positions[1:][-FOOTER_ROWS:]
    rows = grid.rows(last)
    labels = [next(cell for cell in row if cell) for row in rows]
    apart = (np.diff(positions)[-FOOTER_ROWS:] > 1).tolist()
    start = _footer_start(rows, labels, apart, numeric, sum(map(bool, names)))
    for position, label in zip(last[start:], labels[start:], strict=True):
        logger.warning("%s, row %d is skipped as a footer: %s", grid.source, position + 1, label)
    return positions[: len(positions) - len(last) + start]


def _footer_start(
    rows: list[list[str]], labels: list[str], apart: list[bool], numeric: np.ndarray, named: int
) -> int:
    """Which of a table's last `rows` is the first of its notes and totals.

    `labels` are their first filled cells, and `apart` says which follow an empty row.
    """

    def is_note(number: int) -> bool:
        row, label = rows[number], labels[number]
        if named < 2 or sum(map(bool, row)) > 1:
            return False
        among_numbers = present(row, numeric) and not STARTS_NUMBER.match(label)
        return bool(_NOTE.match(label) or among_numbers)

    def is_prose(number: int) -> bool:
        words = not any(is_number(pa.array(rows[number])).to_pylist())
        few = sum(map(bool, rows[number])) < named and len(labels[number].split()) > 1
        return bool(few and _WORDED.match(labels[number]) and words)

    start = len(rows)
    while start and (is_note(start - 1) or SUMMARY.fullmatch(labels[start - 1])):
        start -= 1
    # Min and Max alone may name cases, as may all three of a short table's Min, Mean and Max.
    while start < len(rows) and not (apart[start] or is_note(start)):
        totals = [label for label in labels[start:] if re.fullmatch(rf"(?i)({_TOTAL})\s*:?", label)]
        if totals and (start or len(totals) == len(rows)):
            break
        start += 1
    # Below an empty row, a note may be numbered, or be cut by the separator.
    for first in np.flatnonzero(apart[:start])[::-1].tolist():
        if not all(is_note(number) or is_prose(number) for number in range(first, start)):
            break
        start = first
    return start


def _is_comment(grid: Grid, position: int, row: list[str], numeric: np.ndarray) -> bool:
    """A first cell such as `#3` or `#N/A` in a whole row of data is not a comment."""
    if row[0].upper().startswith(("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?")):
        return False
    if numeric[0] or position in grid.lengths or not any(row[1:]) or row[0].startswith("# "):
        return True
    column = grid.columns[0]
    # Among names that mostly lack the mark, it comments a row out.
    if pc.mean(pc.starts_with(column, row[0][0])).as_py() < 0.5 and not row[0][1:].isdigit():
        logger.warning("%s, row %d is skipped as a comment.", grid.source, position + 1)
        return True
    return False


def _check_lengths(grid: Grid, header: int, positions: np.ndarray) -> None:
    """Refuse rows whose cells cannot be matched with the header's names."""
    expected = grid.lengths.get(header, grid.width)
    if not grid.lengths or not len(positions):
        return
    lengths = np.full(len(grid.columns[0]), grid.width)
    lengths[list(grid.lengths)] = list(grid.lengths.values())
    wrong = lengths < expected if grid.separator == " " else np.zeros(len(lengths), bool)
    for column in grid.columns[expected:]:
        wrong |= pc.not_equal(column, "").to_numpy()
    if wrong[positions].any():
        position = positions[wrong[positions].argmax()]
        raise InputError(
            f"{grid.source}, row {position + 1} has {lengths[position]} cells, but the header in "
            f"row {header + 1} has {expected}. Give every column a name and a value (NA if there "
            "is none), and put quotes around text that holds the separator."
        )
    named = max(n for n, column in enumerate(grid.columns, start=1) if column[header].as_py())
    if len(short := positions[lengths[positions] < named]):
        logger.warning(
            "%s: %d rows, starting with row %d, are shorter than the header. Their last cells "
            "are read as missing.",
            grid.source,
            len(short),
            short[0] + 1,
        )
