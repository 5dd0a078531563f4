"""The rows above a table's data: which names the columns, and which gives their units."""

import logging
import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reactorml.errors import InputError
from reactorml.files.tables.cells import COMMENT, Grid
from reactorml.frames.numbers import is_missing, is_number
from reactorml.names import name_key, split_heading
from reactorml.units import heading_unit, is_familiar, stated_unit

logger = logging.getLogger(__name__)

STARTS_NUMBER = re.compile(r"[-+\u2212]?[.,]?\d(?!/[^\W\d])")
MAX_HEADER_ROWS = 6
# Brackets, a ratio, the form of a date or a time, or an uncertainty's multiple.
_UNIT_FORM = re.compile(
    r"[\[(].*[\])]|a\.u\.|(1|[^\W\d][^\s/]*)/[^\W\d][^\s/]*|(yy|dd|mm|hh)[-/.: ymdhs]+"
    r"|UTC|GMT|\d[ -]?(sigma|\u03c3)",
    re.IGNORECASE,
)
_ROLES = ("time", "date", "timestamp", "datetime", "cycle", "assembly", "z", "counts")
_LABELS = ("name", "tag", "tagname", "signal", "id", "case", "run", "label", "index", "experiment")
_DATED = re.compile(r"\d+[-/.:]\w+[-/.:]\d|\d\d?:\d\d")


def make_room_for_row_names(grid: Grid, positions: np.ndarray) -> None:
    """Move a header one cell to the right if it lacks the first, as R's write.table leaves it.

    A row with a decimal comma too many looks the same, so the first cells must look like names.
    """
    even = np.array([position not in grid.lengths for position in positions])
    short = [p for p in positions[: even.argmax()] if grid.lengths[p] == grid.width - 1]
    rows = grid.rows(positions[even])
    if not short or not any(row[-1] for row in rows) or not any(map(STARTS_NUMBER.match, rows[0])):
        return
    header, labels = grid.rows(np.array(short[:1]))[0], [row[0] for row in rows]
    if len(set(labels)) < len(labels) or any(is_number(pa.array(header)).to_pylist()):
        return
    numbered = all(is_number(pa.array(labels)).to_pylist())
    if not (numbered and grid.quoted):
        # A later piece of a large file does not count from 1.
        start = int(labels[0]) if labels[0].isdecimal() else -1
        counts = labels == list(map(str, range(start, start + len(labels))))
        if numbered and not (counts and (start < 2 or len(grid.columns[0]) > 10_000)):
            return
        # Without a decimal point anywhere, 1,5 and 2,5 may be fractions.
        commas = grid.separator == "," and not any("." in cell for row in rows for cell in row)
        if numbered and commas and (len(labels) < 3 or grid.width == 2):
            return
        # `Time` above times, or `run` above 1, 2, 3, is in its place: a later name is missing.
        in_place = _LABELS + (("cycle",) if numbered else _ROLES)
        if name_key(header[0]) in in_place and is_number(pa.array([rows[0][1]]))[0].as_py():
            return
    moved = np.isin(np.arange(len(grid.columns[0])), short)
    left = [pa.scalar(""), *grid.columns[:-1]]
    grid.columns[:] = [pc.if_else(moved, *pair) for pair in zip(left, grid.columns, strict=True)]
    for position in short:
        del grid.lengths[position]


def _is_unit(cell: str) -> bool:
    return not stated_unit(cell) or is_familiar(cell) or bool(_UNIT_FORM.fullmatch(cell))


def _is_units(row: list[str]) -> bool:
    """Whether a row has no digits but those of its units, and mostly units that we know."""
    cells = [cell for cell in row if cell]
    unknown = [cell for cell in cells if cell.isdecimal() or not _is_unit(cell)]
    numbers = [cell for cell in unknown if cell != "1"]
    return len(unknown) < len(cells) / 2 and not re.search(r"\d", "".join(numbers))


def _is_surely_units(row: list[str]) -> bool:
    """Whether a row is units even at the top, where `t,h` would be names."""
    stated = [unit for unit in map(stated_unit, row) if unit]
    return (
        len(stated) > 1 and all(map(is_familiar, stated)) and any(len(unit) > 2 for unit in stated)
    )


def find_header(grid: Grid, positions: np.ndarray) -> tuple[int, np.ndarray]:
    """The position of the row that names most of the data's columns, and which are numeric."""
    rows = grid.rows(positions)
    cells = pa.array([cell for row in rows for cell in row])
    filled, number, missing = (
        mask.to_numpy(zero_copy_only=False).reshape(len(rows), -1)
        for mask in (pc.not_equal(cells, ""), is_number(cells), is_missing(cells))
    )
    comment = np.array([row[0].startswith(COMMENT) for row in rows])
    body = np.flatnonzero(~comment | comment.all())
    body = body[len(body) // 2 :]
    # In a short table, the later half may still hold a row of units.
    body = body[number[body].any(1).argmax() :]
    numeric = number[body].sum(0) > (~missing[body]).sum(0) / 2
    used = filled[body].mean(0) > 0.25
    coverage = filled[:, used].sum(1)
    if grid.separator == " ":
        coverage[[position in grid.lengths for position in positions]] = 0

    is_data = (number | missing)[:, numeric].all(1) & number.any(1) & ~comment
    full = is_data & (coverage >= np.median(coverage[body]))
    end = int(full.argmax()) if full.any() else len(rows)
    candidates = [row for row in range(end) if not is_data[row]]
    if not candidates:
        if not number[0, filled[0]].all():
            return positions[0], numeric
        raise InputError(
            f"{grid.source}, row {positions[0] + 1} holds numbers where the column names should "
            "be. Add a header row."
        )

    def rank(row: int) -> tuple[int, ...]:
        is_units = row > 0 and coverage[row - 1] > used.sum() / 2 and _is_units(rows[row])
        is_units |= (
            row + 1 < end and coverage[row + 1] >= coverage[row] and _is_surely_units(rows[row])
        )
        keys = [name_key(split_heading(cell)[0]) for cell in rows[row] if cell]
        # Above `Time, Pump`, a row `Area, Feed` names groups, and a row `Tag, P101` the columns.
        has_role = keys[0] in (*_LABELS, "t") or len({*keys} & {*_ROLES}) > 1
        has_role |= bool(re.search("time|date|stamp", keys[0]))
        is_distinct = len({*filter(None, rows[row])}) == len(keys)
        is_fact = number[row].any() or rows[row][0].endswith(":")
        set_apart = row + 1 < end and positions[row + 1] > positions[row] + 1
        is_title = set_apart and numeric.sum() > 1 and not number[row + 1].any()
        # Of comments the last names the columns, and of other rows the first.
        order = row if comment[row] else -row
        plain = not is_units, coverage[row], not comment[row], not is_fact, not is_title
        return *plain, has_role, is_distinct, order

    return positions[max(candidates, key=rank)], numeric


def read_names(grid: Grid, header: int) -> list[str]:
    """The columns' names. Those that repeat are told apart by the groups in the row above."""
    *above, names = grid.rows(np.arange(max(header - 1, 0), header + 1))
    names[0] = re.sub(r"^[#%]\s*(?=\w)", "", names[0])
    counts, group = Counter(names), ""
    if above and sum(map(bool, above[0])) > 1:
        for number, name in enumerate(names):
            group = above[0][number] or group
            names[number] = f"{group} {name}" if name and counts[name] > 1 else name
    return [" ".join(name.split()) for name in names]


def read_units(
    grid: Grid, header: int, positions: np.ndarray, numeric: np.ndarray
) -> tuple[list[str | None], np.ndarray]:
    """Each column's unit, and which of the `positions` below the header are left as data."""
    units: list[str | None] = [None] * len(numeric)
    if header and _is_surely_units(above := grid.rows(np.array([header - 1]))[0]):
        units = _aligned(grid, header - 1, list(map(stated_unit, above)))
    rows = grid.rows(positions[: MAX_HEADER_ROWS + 1])
    dated = [bool(_DATED.match(cell)) for cell in rows[-1]] if rows else []
    start = 0
    for position, written in zip(positions[:MAX_HEADER_ROWS], rows, strict=False):
        row = [re.sub(r"^(#|//|%(?=.))\s*", "", written[0]), *written[1:]]
        values = present(row, numeric)
        # Words stand where data have a time, or above most of the numbers.
        wordy = any(dated) and bool(values or any(np.compress(dated, row)))
        wordy |= len(values) >= max(2, numeric.sum() / 2)
        if all(re.fullmatch(r":?[-=]+:?|\[-\]|\(-\)|", cell) for cell in row):
            pass
        elif _is_units(row) and (values or wordy):
            units = _aligned(grid, position, list(map(stated_unit, row)))
        elif row != written:
            continue
        elif not wordy or any(map(STARTS_NUMBER.match, row)):
            break
        elif any(map(is_familiar, values)) and not any(map(heading_unit, row)):
            units = _aligned(grid, position, list(map(stated_unit, row)))
        else:
            logger.warning("%s, row %d is skipped as descriptions.", grid.source, position + 1)
            described = [u if u and is_familiar(u) else None for u in map(heading_unit, row)]
            described = _aligned(grid, position, described)
            units = [unit or other for unit, other in zip(units, described, strict=True)]
        start = position + 1
    return units, positions[positions >= start]


def _aligned(grid: Grid, position: int, units: list[str | None]) -> list[str | None]:
    """The `units` of a row, unless they may stand under other columns than their own."""
    if any(units) and grid.separator == " " and position in grid.lengths:
        raise InputError(
            f"{grid.source}, row {position + 1} has units for only some columns, so it is "
            "unclear for which. Write - for a column without one."
        )
    return units


def present(row: list[str], numeric: np.ndarray) -> list[str]:
    """What a row has in the columns of numbers, without its missing values."""
    cells = pa.array([row[column] for column in np.flatnonzero(numeric)], pa.string())
    return cells.filter(pc.invert(is_missing(cells))).to_pylist()
