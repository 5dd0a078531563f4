"""A text file as a grid of text, before anything is known of its table."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate, takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from reactorml.errors import InputError
from reactorml.files.tables.text import read_utf8
from reactorml.units import is_familiar

SAMPLE_ROWS = 200
MAX_CELLS = 500_000_000
MAX_COLUMNS = 20_000
MAX_LINE_BYTES = 4_000_000
# Titles, comments and totals that a count of lines takes for rows.
SPARE_LINES = 1000
_SEPARATORS = "\t;|, "
COMMENT = ("#", "//", "%")


@dataclass
class Grid:
    """Stripped text cells, a column at a time. Position i is the file's row i + 1.

    `separator` is " " for whitespace and "" for a sheet. `lengths` gives the number of cells in
    each row, by position, that has not the usual number, `width`. `stored` says that a sheet holds
    its fractions as numbers, so that a point in them is a decimal point. `quoted` says that the
    rows begin with a cell in quotes, and do not put their numbers in quotes.
    """

    source: str
    columns: list[pa.ChunkedArray]
    separator: str = ""
    width: int = 0
    lengths: dict[int, int] = field(default_factory=dict)
    stored: bool = False
    quoted: bool = False

    def rows(self, positions: np.ndarray) -> list[list[str]]:
        picked = pa.array(positions, pa.int64())
        columns = [column.take(picked).to_pylist() for column in self.columns]
        return [list(row) for row in zip(*columns, strict=True)]


def check_lines(path: Path) -> None:
    """Refuse a file with an endless line, without reading all of it."""
    with path.open("rb") as file:
        for offset in range(0, path.stat().st_size, MAX_LINE_BYTES):
            file.seek(offset)
            line = file.readline(MAX_LINE_BYTES)
            if len(line) == MAX_LINE_BYTES and b"\r" not in line:
                raise InputError(
                    f"{path} has a line above the limit of {MAX_LINE_BYTES / 1e6:.0f} MB. "
                    "Check that it is a table, with a row a line."
                )


def has_more_rows(path: Path, limit: int) -> bool:
    """Whether a text file has clearly over `limit` rows, told without holding it in memory."""

    def exceeds(count: Callable[[bytes], int]) -> bool:
        with path.open("rb") as file:
            blocks = iter(partial(file.read, MAX_LINE_BYTES), b"")
            # An endless line is for `check_lines` to refuse, without reading on.
            counts = map(count, takewhile(lambda block: b"\n" in block, blocks))
            return any(total > limit + SPARE_LINES for total in accumulate(counts))

    # Spreadsheets export empty rows too, so the slower count, of lines with a digit, decides.
    return exceeds(lambda block: block.count(b"\n")) and exceeds(
        lambda block: len(re.findall(rb"\d.*", block))
    )


def check_cells(source: str, rows: int, columns: int, limit: int = MAX_CELLS) -> None:
    """Refuse a table with too many cells, empty ones included."""
    if rows * columns > limit:
        raise InputError(
            f"{source} has {rows:,} rows of up to {columns:,} cells, above the limit of "
            f"{limit:,} cells. Delete empty rows and stray cells, or split it."
        )


def check_width(source: str, columns: int) -> None:
    """Refuse a table with too many columns."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"{source} has {columns:,} columns, above the limit of {MAX_COLUMNS:,}. "
            "Check that its rows and columns are not swapped, or keep only those needed."
        )


def read_text_grid(path: Path, piece: bytes | None = None) -> Grid:
    """Split a CSV, TSV or whitespace-separated file, or a `piece` of its bytes, into cells."""
    if piece is None:
        check_lines(path)
    data = read_utf8(path, piece)
    if not data or data.isspace():
        return Grid(str(path), [])
    if declared := re.match(rb'"?sep=([\t -~])"?[,;]*(?=[\r\n])', data, re.IGNORECASE):
        data = data[declared.end() :]
    sample = [line.decode(errors="ignore") for line in data[:4_000_000].splitlines()[:SAMPLE_ROWS]]
    separator, width = _dialect(sample, declared[1].decode() if declared else _SEPARATORS)
    check_width(str(path), width)
    check_cells(str(path), max(data.count(b"\n"), data.count(b"\r")), width)
    delimiter = separator
    if separator == " ":
        delimiter = "\t"
        data = "\n".join("\t".join(_words(line.decode())) for line in data.splitlines()).encode()
    elif f'{separator} "'.encode() in data[:100_000]:
        # Arrow sees a quote only at the very start of a cell.
        data = re.sub(rb'("[^"]*")|(?<=%b) +(?=")' % re.escape(separator.encode()), rb"\1", data)

    uneven: dict[int, list[str]] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        uneven[row.number - 1] = _split(row.text, delimiter)
        return "skip"

    names = [str(number) for number in range(width)]
    try:
        columns = pyarrow.csv.read_csv(
            pa.BufferReader(data if data.endswith(b"\n") else data + b"\n"),
            # Arrow numbers the uneven rows only when it reads on one thread.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=1 << 24),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).columns
    except pa.ArrowInvalid as error:
        raise InputError(f"{path} is not a table ({error}). Look for an unclosed quote.") from error
    if b'"' in data:
        _refuse_swallowed_rows(path, columns, uneven, delimiter)
    del data
    if uneven:
        _put_back(path, columns, uneven)
    for number, column in enumerate(columns):
        columns[number] = pc.utf8_trim_whitespace(column)
    lengths = {position: len(row) for position, row in uneven.items()}
    quoted = bool(re.match(r'"[^"]*".*[,;|\s][-+.\d]', sample[-1] if sample else ""))
    return Grid(str(path), columns, separator, width, lengths, quoted=quoted)


def find_separator(lines: list[str]) -> str:
    """The separator of a few lines of a table, which is " " for whitespace."""
    return _dialect(lines[-SAMPLE_ROWS:], _SEPARATORS)[0]


def split_lines(lines: list[str]) -> list[list[str]]:
    """The cells of a few lines of a table, at the separator that a file of them would have."""
    separator = find_separator(lines)
    return [[cell.strip().strip('"') for cell in _split(line, separator)] for line in lines]


def _words(line: str) -> list[str]:
    line = re.sub(r"^\s*([#%])\s+", r"\1", line)
    if not ('"' in line or "(" in line or "[" in line):
        return line.split()
    written = re.findall(r'(?:"[^"]*"|\([^()\t]*\)|\[[^][\t]*\]|\S)+', line)
    # A unit in brackets belongs to the name before it, unless the row has only units.
    bare = [word for word in written if not word.startswith(("(", "[", "-"))]
    if len(written) != 2 * len(bare) and all(map(is_familiar, bare)):
        return written
    words: list[str] = []
    for word in written:
        if words and re.fullmatch(r"[#%]?[^\W\d]\w* [\[(]\D.*[\])]", f"{words[-1]} {word}"):
            words[-1] += f" {word}"
        else:
            words.append(word)
    return words


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return _words(line)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return line.split(separator)


def _dialect(sample: list[str], separators: str) -> tuple[str, int]:
    """The separator that splits most lines alike, and into how many cells.

    Dialect sniffers weigh every line, and so take decimal commas or a long title for the structure.
    """
    lines = [line for line in sample if line.strip()]
    lines = [line for line in lines if not line.startswith(COMMENT)] or lines
    # What stands in quotes separates nothing, whichever the separator.
    lines = [
        re.sub(r'"[^"]*"', lambda cell: '"0"' if cell[0][1].isdigit() else '"a"', line)
        for line in lines
    ]
    body = "\n".join(lines[len(lines) // 2 :])
    commas_may_be_decimal = not re.search(r"\D,|,\D|,(?!\d{3},)[^\s;|,]*,", body)
    best, best_votes = (",", 1), len(lines) / 4
    for separator in separators:
        counts = Counter(len(_split(line, separator)) for line in lines)
        width, votes = max(counts.items(), key=lambda item: item[::-1], default=(1, 0))
        if separator == " ":
            # Spaces also lie inside names and timestamps, so they separate only numbers, and only
            # where nothing else does.
            unclaimed = best[1] == 1 or (best[0] == "," and commas_may_be_decimal)
            if not (unclaimed and re.search(r"(?m)(^|\s)[-+.]?\d", body)):
                continue
        elif separator == "," and best_votes > len(lines) / 2 and commas_may_be_decimal:
            continue
        if width > 1 and votes > best_votes:
            best, best_votes = (separator, width), votes
    return best


def _refuse_swallowed_rows(
    path: Path, columns: list[pa.ChunkedArray], uneven: dict[int, list[str]], delimiter: str
) -> None:
    """An unclosed quote turns the rows after it into one cell."""
    whole_row = rf"[\r\n]([^\r\n]*\x{{{ord(delimiter):x}}}){{{min(len(columns) - 1, 20)}}}"
    odd = pa.array([cell for row in uneven.values() for cell in row], pa.string())
    for cells in (odd, *columns) if len(columns) > 2 else (odd,):
        swallowed = cells.filter(pc.match_substring_regex(cells, whole_row))
        if len(swallowed):
            start = swallowed[0].as_py().splitlines()[0][:60]
            raise InputError(
                f"{path}: the quote before {start!r} is not closed on its row. Close it."
            )


def _put_back(path: Path, columns: list[pa.ChunkedArray], uneven: dict[int, list[str]]) -> None:
    """Insert the uneven rows at their positions, padding all rows to the longest."""
    even = len(columns[0])
    longest = max(uneven, key=lambda position: len(uneven[position]))
    check_width(f"{path}, row {longest + 1}", len(uneven[longest]))
    check_cells(f"{path}, with row {longest + 1},", even + len(uneven), len(uneven[longest]))
    is_uneven = np.zeros(even + len(uneven), bool)
    is_uneven[list(uneven)] = True
    order = np.where(is_uneven, even + is_uneven.cumsum(), (~is_uneven).cumsum()) - 1
    columns += [pa.chunked_array([pa.repeat("", even)])] * (len(uneven[longest]) - len(columns))
    for number, column in enumerate(columns):
        extra = pa.array([row[number] if number < len(row) else "" for row in uneven.values()])
        columns[number] = pa.chunked_array([*column.chunks, extra]).take(order)
