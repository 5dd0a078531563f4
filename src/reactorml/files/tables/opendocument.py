"""What Calamine does not tell of an OpenDocument sheet: its merged cells and its errors."""

import re
import zipfile
import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from xml.etree.ElementTree import Element, iterparse

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_MAX_REPEATS = 1 << 20

Cell = tuple[int, int]


@dataclass
class Marks:
    """The first and last cell of each merged range, and the cells with errors, as (row, column)."""

    merged: list[tuple[Cell, Cell]] = field(default_factory=list)
    errors: list[Cell] = field(default_factory=list)


def read_marks(path: Path) -> dict[str, Marks] | None:
    """The marks of each sheet, or None if the file is no OpenDocument, whatever its name."""
    with suppress(zipfile.BadZipFile, zlib.error, RuntimeError), zipfile.ZipFile(path) as archive:
        if "content.xml" not in archive.namelist():
            return None
        sheets: dict[str, Marks] = defaultdict(Marks)
        marks, row = Marks(), 0
        with archive.open("content.xml") as content:
            for _, element in iterparse(content):
                if element.tag == f"{_TABLE}table-row":
                    rows = range(row, row + _count(element, "rows-repeated"))
                    _mark(element, rows, marks)
                    row = rows.stop
                    element.clear()
                elif element.tag == f"{_TABLE}table":
                    sheets[element.get(f"{_TABLE}name", "")], marks, row = marks, Marks(), 0
        return sheets
    return None


def _mark(cells: Element, rows: range, marks: Marks) -> None:
    column = 0
    for cell in cells:
        columns = range(column, column + _count(cell, "columns-repeated"))
        column = columns.stop
        # Older programs give an error only as the text of a formula whose value is 0.
        shown = "".join(cell.itertext()) if cell.get(f"{_TABLE}formula") else ""
        if cell.get(_TYPE) == "error" or re.match("Err:|#[A-Z]", shown):
            marks.errors += product(rows, columns)
        if (down := _count(cell, "rows-spanned") - 1) > 0:
            across = _count(cell, "columns-spanned") - 1
            marks.merged += [((r, c), (r + down, c + across)) for r, c in product(rows, columns)]


def _count(element: Element, what: str) -> int:
    written = element.get(f"{_TABLE}number-{what}", "1")
    return min(int(written), _MAX_REPEATS) if written.isdecimal() else 1
