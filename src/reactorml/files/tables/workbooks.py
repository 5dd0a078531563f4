"""A workbook's sheets as grids of text."""

import datetime
import logging
import re
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO
from xml.etree.ElementTree import ParseError

import pyarrow as pa

from reactorml.errors import InputError
from reactorml.files.tables import opendocument
from reactorml.files.tables.cells import Grid
from reactorml.files.tables.text import check_file

logger = logging.getLogger(__name__)

SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
MAX_BYTES = 200_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_SHEET_CELLS = 50_000_000
_FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*><[^/]')


def read_sheet_grids(path: Path) -> dict[str, Grid]:
    """The cells of each visible sheet of a workbook."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    _check_size(path)
    grids = {}
    try:
        marks = opendocument.read_marks(path)
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        for sheet in workbook.sheets_metadata:
            if sheet.typ != SheetTypeEnum.WorkSheet:
                continue
            source = f"{path}, sheet '{sheet.name}'"
            if sheet.visible != SheetVisibleEnum.Visible:
                logger.warning("%s is hidden, and is not read.", source)
                continue
            content = workbook.get_sheet_by_name(sheet.name, load_merged_cells=marks is None)
            _check_range(source, *(content.end or (0, 0)))
            rows = content.to_python(skip_empty_area=False)
            own = (
                opendocument.Marks(content.merged_cell_ranges or [])
                if marks is None
                else marks[sheet.name]
            )
            for top, left in own.errors:
                if top < len(rows) and left < len(rows[top]):
                    rows[top][left] = ""
            # A cell merged down several rows, such as a cycle's name, holds for each of them.
            for (top, left), (bottom, right) in own.merged:
                if left == right and top < len(rows) and left < len(rows[top]):
                    for row in rows[top + 1 : bottom + 1]:
                        row[left] = rows[top][left]
            columns = [[_as_text(cell) for cell in column] for column in zip(*rows, strict=True)]
            grids[sheet.name] = Grid(
                source,
                [pa.chunked_array([cells]) for cells in columns],
                stored=any(isinstance(cell, float) and cell % 1 for row in rows for cell in row),
            )
    except (CalamineError, ParseError) as error:
        # Calamine reports an .ods sheet above its own limit of cells as a file of unknown format.
        raise InputError(
            f"{path} is not a readable workbook ({error}). Save it again, without a password "
            "or stray cells far from its table."
        ) from error
    return grids


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(cell).strip()


def _check_size(path: Path) -> None:
    """Refuse what Calamine could not hold: it allocates every cell up to a sheet's last."""
    check_file(path, MAX_BYTES)
    # Calamine reads the older format, which is no archive, and says what is wrong with a bad one.
    with suppress(zipfile.BadZipFile, zlib.error, RuntimeError), zipfile.ZipFile(path) as archive:
        if (size := sum(part.file_size for part in archive.infolist())) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path} unpacks to {size / 1e6:,.0f} MB, above the limit of "
                f"{MAX_UNPACKED_BYTES / 1e6:,.0f} MB. Save its table as CSV or Parquet."
            )
        for name in archive.namelist():
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                with archive.open(name) as sheet:
                    _check_cells(str(path), sheet)


def _check_cells(source: str, sheet: IO[bytes]) -> None:
    # The range that a sheet states is no guide: it counts cells that are only formatted, and
    # programs that write row by row state A1.
    block = sheet.read(1 << 22)
    rows = columns = 0
    while block:
        if cells := _FILLED_CELL.findall(block):
            rows = max(rows, int(cells[-1][1]))
            columns = max(columns, *map(_column_number, {letters for letters, _ in cells}))
            _check_range(source, rows - 1, columns - 1)
        more = sheet.read(1 << 22)
        block = more and block[-200:] + more


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _check_range(source: str, last_row: int, last_column: int) -> None:
    if (last_row + 1) * (last_column + 1) > MAX_SHEET_CELLS:
        raise InputError(
            f"{source} has cells as far as row {last_row + 1:,} and column {last_column + 1:,}, "
            f"above the limit of {MAX_SHEET_CELLS:,} cells a sheet. Delete any stray cell, or "
            "save the table as CSV."
        )
