"""A square matrix in a file, bare or with names above it, beside it or both."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from reactorml.errors import InputError
from reactorml.files.tables.cells import COMMENT, Grid, has_more_rows, read_text_grid
from reactorml.files.tables.text import check_file
from reactorml.files.tables.workbooks import SIGNATURES, read_sheet_grids
from reactorml.frames import as_numbers, refuse_cells
from reactorml.frames.numbers import is_number
from reactorml.names import name_key
from reactorml.uq.assimilation.experiments import MAX_MEASUREMENTS

MAX_BYTES = 200_000_000


@dataclass(frozen=True)
class Matrix:
    """`values`, shape (n, n), and the name of each row and column, if the file gives them."""

    values: np.ndarray
    names: list[str] | None


def read_matrix(path: Path) -> Matrix:
    """The matrix in a text file or a workbook. Its shape tells whether it has names."""
    cells = _cells(path)
    rows, columns = cells.shape
    if rows == columns:
        corner, *side = cells.iloc[:, 0]
        named = all(name.isdecimal() or not _is_number(name) for name in side)
        above = beside = rows > 1 and named and not _is_number(corner)
    else:
        above, beside = rows == columns + 1, columns == rows + 1
    across = [name for name in cells.iloc[0] if name][beside - columns :] if above else None
    down = cells.iloc[int(above) :, 0].tolist() if beside else None
    if rows != columns and not _are_names(across or down):
        raise InputError(
            f"{path} has {rows} rows and {columns} columns. A matrix needs as many of each, "
            "besides any names above or beside it. Remove totals, units and remarks."
        )
    if across and down and list(map(name_key, across)) != list(map(name_key, down)):
        raise InputError(
            f"{path} names its columns {', '.join(across)} and its rows {', '.join(down)}. "
            "Give both the same names, in the same order."
        )

    body = cells.iloc[int(above) :, int(beside) :]
    if _starts_with_names(body):
        raise InputError(
            f"{path} has names, but no square of numbers with them. Put the names above the "
            "matrix or to its left, and remove totals, units and remarks."
        )
    # One column, so that every cell has a say in what the decimal mark is.
    entries = pd.DataFrame({"matrix": body.to_numpy().ravel()}, body.index.repeat(len(body)))
    entries.attrs["source"] = str(path)
    values = as_numbers(entries, "matrix")
    refuse_cells(entries, "matrix", values.isna(), "needs a number. Fill in both triangles.")
    return Matrix(values.to_numpy().reshape(body.shape), across or down)


def is_count(names: list[str]) -> bool:
    """Whether names are 0, 1, 2... or 1, 2, 3..., as programs write when they have none."""
    return any(names == [str(start + step) for step in range(len(names))] for start in (0, 1))


def _cells(path: Path) -> pd.DataFrame:
    """The text of the cells by the file's row number, without comments, titles and blanks."""
    check_file(path, MAX_BYTES)
    with path.open("rb") as file:
        is_workbook = file.read(4) in SIGNATURES
    too_large = InputError(
        f"{path} is above the limit of {MAX_MEASUREMENTS:,} rows and columns for a matrix. "
        "Check that it is the right file."
    )
    if not is_workbook and has_more_rows(path, MAX_MEASUREMENTS):
        raise too_large
    grids = read_sheet_grids(path).values() if is_workbook else [read_text_grid(path)]
    found = [cells for cells in map(_filled, grids) if not cells.empty]
    if len(found) != 1:
        raise InputError(f"{path} must hold one matrix, and holds {len(found)}.")
    if max(found[0].shape) > MAX_MEASUREMENTS + 1:  # with a row or column of names
        raise too_large
    return found[0]


def _filled(grid: Grid) -> pd.DataFrame:
    if not grid.columns:
        return pd.DataFrame()
    cells = pd.DataFrame(np.column_stack([column.to_numpy() for column in grid.columns]))
    cells.index += 1
    filled = (cells != "").to_numpy()
    first = pa.array(cells.to_numpy()[np.arange(len(cells)), filled.argmax(axis=1)], pa.string())
    numbers = np.column_stack([is_number(column).to_numpy() for column in grid.columns])
    is_comment = np.array([_is_comment(cell) for cell in first.to_pylist()])
    is_title = (filled.sum(axis=1) == 1) & ~numbers.any(axis=1)
    kept = filled.any(axis=1) & ~is_comment & ~is_title
    return cells.loc[kept, filled[kept].any(axis=0)]


def _is_comment(cell: str) -> bool:
    """A spreadsheet's #DIV/0! or #N/A is a faulty entry, not a comment."""
    return cell.startswith(COMMENT) and not re.fullmatch(r"#[A-Z/0]+[!?]|#N/A", cell)


def _is_number(cell: str) -> bool:
    return is_number(pa.array([cell]))[0].as_py()


def _starts_with_names(body: pd.DataFrame) -> bool:
    """Whether a spare row or column made the names look like entries."""
    edges = (body.iloc[0], body.iloc[:, 0]) if min(body.shape) > 1 else ()
    return any(sum(c != "" and not _is_number(c) for c in edge) > len(edge) / 2 for edge in edges)


def _are_names(cells: list[str] | None) -> bool:
    """Whether a spare row or column is names or a count, and not the rest of an oblong matrix."""
    if not cells:
        return False
    return is_count(cells) or not any(map(_is_number, cells))
