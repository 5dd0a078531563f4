"""The one reader and writer of tables: CSV, TSV, whitespace columns, workbooks and Parquet."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from reactorml.errors import InputError
from reactorml.files.outputs.writing import output_file
from reactorml.files.tables import workbooks
from reactorml.files.tables.cells import (
    MAX_CELLS,
    Grid,
    check_cells,
    check_width,
    has_more_rows,
    read_text_grid,
)
from reactorml.files.tables.layout import find_table
from reactorml.files.tables.text import check_file
from reactorml.frames import numbers, source_of, text_cells
from reactorml.names import name_key
from reactorml.units import label

logger = logging.getLogger(__name__)

MAX_BYTES = 4_000_000_000
MAX_STREAMED_CELLS = 10 * MAX_CELLS
_PIECE_CELLS = 500_000
SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t", ".dat": "\t"}
# Spreadsheets run a cell that begins so as a formula, unless an apostrophe goes before it.
_FORMULA = r"('*[-=+@\t\r])"
_VALUE = r"^[-+.,]*\d\S*( \d.*)?$"


class EmptyTableError(InputError):
    """A file without rows, which may be passed over where there are others."""


def no_rows(path: Path) -> EmptyTableError:
    """The error for a file without rows."""
    return EmptyTableError(
        f"{path} has no data. It needs a row of column names, and rows below it."
    )


def read_sheets(
    path: Path, text: Sequence[str] = (), mixed: bool = False, max_rows: int | None = None
) -> dict[str, pd.DataFrame]:
    """Every table in a file, by sheet name; a file without sheets has one, named by its stem.

    A frame's index is the file's row number, and `attrs["source"]` names its file and sheet.
    Columns of numbers are numeric, except those named in `text` and those of labels such as 007,
    which stay as written.
    With `mixed`, words among numbers mean something, even NULL: such a column stays text, with
    its numbers respelt as Python writes them.
    A table of over `max_rows` is refused, and a text or Parquet file before it is read.
    """
    path = Path(path)
    check_file(path, MAX_BYTES)
    keep = {name_key(name) for name in text}
    with path.open("rb") as file:
        signature = file.read(4)
    if signature == b"PAR1":
        sheets = {path.stem: next(read_parquet(path, keep, max_rows=max_rows))}
    elif signature in workbooks.SIGNATURES:
        grids = workbooks.read_sheet_grids(path)
        sheets = {name: to_frame(grid, keep, mixed) for name, grid in grids.items()}
    elif max_rows and has_more_rows(path, max_rows):
        raise _too_long(str(path), max_rows)
    else:
        sheets = {path.stem: to_frame(read_text_grid(path), keep, mixed)}
    sheets = {name: frame for name, frame in sheets.items() if not frame.empty}
    if not sheets:
        raise no_rows(path)
    for frame in sheets.values():
        if max_rows and len(frame) > max_rows:
            raise _too_long(source_of(frame), max_rows)
    return sheets


def _too_long(source: str, limit: int) -> InputError:
    return InputError(
        f"{source} is above this command's limit of {limit:,} rows. Check that it is the right "
        "file, or use a part of it."
    )


def read_table(path: Path, text: Sequence[str] = (), max_rows: int | None = None) -> pd.DataFrame:
    """The one table in a file, as `read_sheets` gives it. Sheets of notes beside it are skipped."""
    sheets = read_sheets(path, text, max_rows=max_rows)
    notes = [name for name, frame in sheets.items() if len(sheets) > 1 and _is_notes(frame)]
    if len(notes) < len(sheets):
        for name in notes:
            logger.warning("%s holds only notes, and is skipped.", source_of(sheets.pop(name)))
    if len(sheets) > 1:
        raise InputError(
            f"{path} has tables on {len(sheets)} sheets ({', '.join(sheets)}), and one is needed. "
            "Hide the others, or save that sheet as a file of its own."
        )
    return next(iter(sheets.values()))


def _is_notes(frame: pd.DataFrame) -> bool:
    """Whether no cell is a number or a date. Every table that a command reads has some."""
    values = (pc.match_substring_regex(text_cells(frame[name]), _VALUE) for name in frame)
    return not any(pc.any(found).as_py() for found in values)


def write_table(frame: pd.DataFrame, path: Path, units: Mapping[str, str] | None = None) -> None:
    """Write CSV, TSV or Parquet, by the suffix, without the index. Floats keep every digit.

    `units` go into the headings of their columns, where any program still finds a plain table.
    """
    suffix = Path(path).suffix.lower()
    if suffix not in (*SEPARATORS, ".parquet"):
        raise InputError(f"Cannot write {path}: end its name with .csv, .tsv or .parquet.")
    columns = {
        label(str(name), (units or {}).get(str(name))): _to_arrow(values)
        for name, values in frame.items()
    }
    with output_file(path, kind="\n".join(columns)) as temporary:
        if suffix == ".parquet":
            from pyarrow import parquet

            parquet.write_table(pa.table(columns), temporary)
        else:
            _write_text(columns, temporary, SEPARATORS[suffix])


def read_parquet(
    path: Path, keep: set[str], cells: int | None = None, max_rows: int | None = None
) -> Iterator[pd.DataFrame]:
    """A Parquet file's table, whole or in pieces of about so many `cells`."""
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path) as file:
            width = max(file.metadata.num_columns, 1)
            check_width(str(path), width)
            rows = file.metadata.num_rows
            if max_rows and rows > max_rows:
                raise _too_long(str(path), max_rows)
            check_cells(str(path), rows, width, MAX_STREAMED_CELLS if cells else MAX_CELLS)
            row = 1
            for piece in file.iter_batches(cells // width + 1) if cells else [file.read()]:
                frame = _without_decimals(pa.table(piece)).to_pandas()
                yield stored_frame(frame, keep, str(path), row)
                row += len(piece)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is damaged ({error}). Export it again.") from error


def _without_decimals(table: pa.Table) -> pa.Table:
    """A database's DECIMAL columns as floats, by way of text, which rounds correctly."""
    for number, column in enumerate(table.schema):
        if pa.types.is_decimal(column.type):
            values = table[number].cast(pa.string()).cast(pa.float64())
            table = table.set_column(number, column.name, values)
    return table


def stored_frame(frame: pd.DataFrame, keep: set[str], source: str, row: int) -> pd.DataFrame:
    """A table that has types already, as `to_frame` would give it, numbered from `row`."""
    units = frame.attrs.get("units")
    indexed = [name for name in frame.index.names if name is not None and name not in frame]
    frame = frame.reset_index(indexed) if indexed else frame
    frame = frame.rename(columns=lambda name: str(name).strip())
    for name in frame.columns:
        if name_key(name) in keep:
            cells = frame[name].astype("str")
            frame[name] = cells.str.removesuffix(".0") if frame[name].dtype.kind == "f" else cells
    frame.index = pd.RangeIndex(row, row + len(frame))
    frame.attrs = {"source": source} | ({"units": units} if units else {})
    return frame


def to_frame(grid: Grid, keep: set[str], mixed: bool) -> pd.DataFrame:
    """The table in a grid. `keep` holds the name keys of the columns that stay as written."""
    table, rows, units = find_table(grid)
    grid.columns.clear()
    free = [name for name in table if name_key(name) not in keep]
    # Only these can hold grouped thousands that look like plain numbers: 1.234 for 1234.
    doubtful = [name for name in free if numbers.possible_marks(table[name][:200]) != {"."}]
    marks = {name: numbers.possible_marks(table[name]) for name in doubtful}
    settled = {mark for found in marks.values() if len(found) == 1 for mark in found}
    settled |= {"."} if len(doubtful) < len(free) else set()

    columns = {}
    for name in list(table):
        cells, values = table.pop(name), None
        if name in free:
            try:
                values = _to_numbers(cells, marks.get(name), settled, grid)
                if mixed and (values is None or values.null_count > _blanks(cells)):
                    cells, values = _respelt(cells, settled, grid), None
            except _AmbiguousPointError as error:
                row = rows[pc.index(cells, str(error)).as_py()]
                raise InputError(
                    f"{grid.source}, row {row}, column '{name}': '{error}' {numbers.AMBIGUOUS}"
                ) from None
            if not mixed and values is not None and _are_labels(cells, values):
                values = None
        if values is None:
            values = _to_words(cells, booleans=name in free)
        columns[_unescaped(pa.array([name]))[0].as_py()] = values.to_pandas()
    # pandas warns whoever adds a column to over 100 separate ones, and a copy joins them.
    frame = pd.DataFrame(columns, copy=len(columns) > 50 and not mixed)
    frame.index = pd.Index(rows)
    frame.attrs["source"] = grid.source
    if units:
        frame.attrs["units"] = units
    return frame


class _AmbiguousPointError(Exception):
    """A cell such as 1.012, which every later reader would take for a fraction if it stayed."""


def _to_numbers(
    cells: pa.Array, marks: set[str] | None, settled: set[str], grid: Grid
) -> pa.Array | None:
    """A column as numbers, or None if it is text or its decimal mark cannot be told.

    `marks` are the decimal marks that the column allows, if known, and `settled` those that some
    column of the table must have.
    """
    if marks is None:
        if (values := numbers.plain_numbers(cells)) is not None:
            return values
        marks = numbers.possible_marks(cells)
    if len(marks) < 2:
        return numbers.parse_numbers(cells, *marks) if marks else None
    plain = numbers.plain_numbers(cells)
    commas = pc.any(pc.match_substring(cells, ",")).as_py()
    if not commas and (grid.stored or not pc.any(pc.match_substring(cells, ".")).as_py()):
        return numbers.parse_numbers(cells, ".") if plain is None else plain
    marked = numbers.has_mark(cells)
    if len(settled) == 1:
        return numbers.parse_numbers(cells, *settled)
    if commas:
        return None
    # Semicolons go with decimal commas, where 987 beside 1.012 is a count, not a fall of 99.9%.
    hundreds = pc.any(pc.match_substring_regex(cells, r"^\d{3}$")).as_py()
    suspect = "," in settled or (grid.separator == ";" and hundreds)
    if suspect and grid.separator != "," and pc.any(marked).as_py():
        raise _AmbiguousPointError(cells.filter(marked)[0].as_py())
    return numbers.parse_numbers(cells, ".")


def _are_labels(cells: pa.Array, values: pa.Array) -> bool:
    """Whether whole numbers have leading zeros, which mean something to their writer."""
    if not (values.null_count or pa.types.is_integer(values.type)):
        return False
    padded = pc.match_substring_regex(cells.filter(pc.starts_with(cells, "0")), r"^0\d+$")
    return pc.any(padded).as_py() and not pc.any(numbers.has_mark(cells)).as_py()


def _blanks(cells: pa.Array) -> int:
    return pc.sum(pc.equal(cells, ""), min_count=0).as_py()


def _respelt(cells: pa.ChunkedArray, settled: set[str], grid: Grid) -> pa.Array:
    """Cells with the numbers among them in plain spelling, if their decimal mark can be told."""
    distinct = cells.unique()
    written = distinct.filter(numbers.is_number(distinct))
    if not len(written):
        return cells
    values = _to_numbers(written, numbers.possible_marks(written), settled, grid)
    if values is None:
        return cells
    return pc.coalesce(pc.cast(values, pa.string()).take(pc.index_in(cells, written)), cells)


def _to_words(cells: pa.Array, booleans: bool) -> pa.Array:
    if booleans and cells[:1].to_pylist() and cells[0].as_py().lower() in ("true", "false"):
        lower = pc.utf8_lower(cells)
        if pc.all(pc.is_in(lower, pa.array(["true", "false"]))).as_py():
            return pc.equal(lower, "true")
    return _unescaped(pc.if_else(pc.equal(cells, ""), None, cells))


def _unescaped(cells: pa.Array) -> pa.Array:
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.replace_substring_regex(cells, f"^'{_FORMULA}", r"\1", max_replacements=1)


def _to_arrow(values: pd.Series) -> pa.Array:
    if values.dtype == object or isinstance(values.dtype, pd.CategoricalDtype):
        values = values.astype(object).infer_objects()
        values = values.astype("str") if values.dtype == object else values
    return pa.array(values, from_pandas=True)


def _write_text(columns: dict[str, pa.Array], path: Path, separator: str) -> None:
    def escaped(cells: pa.Array) -> pa.Array:
        return pc.replace_substring_regex(cells, f"^{_FORMULA}", r"'\1", max_replacements=1)

    def quoting(*texts: pa.Array) -> str:
        # Arrow's "needed" quotes all text, so it is kept for tables where some text does need it.
        special = (pc.any(pc.match_substring_regex(t, '[",;|\t\r\n]')).as_py() for t in texts)
        return "needed" if any(special) else "none"

    arrays, texts = [], []
    for values in columns.values():
        if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
            values = escaped(values)
            texts.append(values)
        elif pa.types.is_timestamp(values.type):
            values = pc.replace_substring_regex(pc.cast(values, pa.string()), r"\.0+(\D|$)", r"\1")
        arrays.append(values)
    names = escaped(pa.array(list(columns), pa.string()))
    table, step = pa.table(arrays, names=names.to_pylist()), 1 + _PIECE_CELLS // (len(arrays) or 1)
    style = {"quoting_style": quoting(*texts), "quoting_header": quoting(names)}

    def piece(start: int) -> pa.Buffer:
        options = pyarrow.csv.WriteOptions(include_header=not start, delimiter=separator, **style)
        pyarrow.csv.write_csv(table.slice(start, step), sink := pa.BufferOutputStream(), options)
        return sink.getvalue()

    # Arrow's writer uses one core.
    with ThreadPoolExecutor(cores := pa.cpu_count()) as pool, path.open("wb") as file:
        file.writelines(pool.map(piece, range(0, len(table) or 1, step), buffersize=2 * cores))
