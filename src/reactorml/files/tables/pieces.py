"""Tables too large to hold as text, read some rows at a time."""

import io
import math
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from reactorml.errors import InputError
from reactorml.files.tables.cells import (
    COMMENT,
    MAX_COLUMNS,
    check_lines,
    find_separator,
    read_text_grid,
)
from reactorml.files.tables.io import MAX_BYTES, no_rows, read_parquet, read_sheets, to_frame
from reactorml.files.tables.layout import SUMMARY
from reactorml.files.tables.text import check_file
from reactorml.names import name_key

PIECE_BYTES = 24_000_000
# Below this, the general reader is quick enough.
SMALL_BYTES = 200_000
MAX_STREAMED_BYTES = 10 * MAX_BYTES


def read_pieces(path: Path, text: Sequence[str] = ()) -> Iterator[pd.DataFrame]:
    """The rows that `read_sheets(path, text, mixed=True)` gives, in order, in several frames.

    A column's type may differ between pieces; text may be categorical, and ISO times parsed.
    """
    check_file(path, MAX_STREAMED_BYTES)
    keep = {name_key(name) for name in text}
    with path.open("rb") as file:
        start = file.read(SMALL_BYTES)
    if start.startswith(b"PAR1"):
        pieces = read_parquet(path, keep, PIECE_BYTES // 3)
    elif len(start) < SMALL_BYTES or b"\0" in start or b"\n" not in start:
        # Workbooks and UTF-16 hold zero bytes, and cannot be cut at a line feed.
        pieces = iter(read_sheets(path, text, mixed=True).values())
    else:
        pieces = _text_pieces(path, keep)
    rows = 0
    for frame in pieces:
        rows += len(frame)
        if len(frame):
            yield frame
    if not rows:
        raise no_rows(path)


def _text_pieces(path: Path, keep: set[str]) -> Iterator[pd.DataFrame]:
    check_lines(path)
    size = path.stat().st_size
    length = size // math.ceil(size / PIECE_BYTES) + 1
    heading, skipped = b"", 0
    with path.open("rb") as file:
        while body := file.read(length) + file.readline():
            # A cell in quotes may hold line breaks.
            if b'"' in body and body.count(b'"') % 2:
                for _, line in zip(range(1000), file, strict=False):
                    body += line
                    if line.count(b'"') % 2:
                        break
            data = heading + body
            frame = _plain_frame(data, keep)
            if frame is None:
                try:
                    frame = to_frame(read_text_grid(path, data), keep, mixed=True)
                except InputError as error:
                    shift = f" Add {skipped:,} to the numbers of data rows." if skipped else ""
                    raise InputError(f"{error}{shift}") from error
            frame.index += skipped
            frame.attrs["source"] = str(path)
            if not heading and len(frame):
                lines = io.BytesIO(body)
                heading = b"".join(lines.readline() for _ in range(frame.index[0] - 1))
                skipped -= heading.count(b"\n")
            skipped += body.count(b"\n")
            yield frame


def _plain_frame(data: bytes, keep: set[str]) -> pd.DataFrame | None:
    """A table as programs write it, typed by Arrow, or None if it needs the general reader.

    A column of nothing but numbers or times shows that there are no titles, units or notes.
    """
    header = data[: data.find(b"\n")].decode("utf-8-sig", errors="replace")
    separator = find_separator(
        [line.decode(errors="replace") for line in islice(io.BytesIO(data), 10)]
    )
    if separator not in ",;\t":
        return None
    names = [" ".join(name.strip().strip('"').split()) for name in header.split(separator)]
    worded = all(name[:1].isalnum() and any(map(str.isalpha, name)) for name in names)
    if not worded or len(set(names)) < max(len(names), 2) or "\ufffd" in header:
        return None
    if len(names) > MAX_COLUMNS:
        return None
    words = pa.dictionary(pa.int32(), pa.string())
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, skip_rows=1, block_size=1 << 22),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                column_types={name: words for name in names if name_key(name) in keep},
                null_values=[""],
                strings_can_be_null=True,
                auto_dict_encode=True,
                auto_dict_max_cardinality=2**31 - 1,
            ),
        ).combine_chunks()
    except pa.ArrowInvalid:
        return None

    columns, proven = {}, False
    for number, (name, column) in enumerate(zip(names, table.columns, strict=True)):
        if column.type == words:
            distinct = column.chunk(0).dictionary
            if not _plain_words(distinct, first=number == 0):
                return None
        elif pa.types.is_dictionary(column.type):
            return None
        elif pa.types.is_date(column.type) or pa.types.is_time(column.type):
            column = column.cast(pa.string())
        elif pa.types.is_null(column.type):
            column = column.cast(pa.float64())
        else:
            proven |= not column.null_count
            # Beside semicolons, 1.012 may be a count.
            if separator == ";" and pa.types.is_floating(column.type) and b"," in data:
                return None
        columns[name] = column
    if not proven:
        return None
    frame = pa.table(columns).to_pandas(split_blocks=True)
    frame.index = pd.RangeIndex(2, len(frame) + 2)
    return frame


def _plain_words(distinct: pa.Array, first: bool) -> bool:
    """Whether text needs no trimming or respelling, and starts no comment or row of totals."""
    if not len(distinct):
        return True
    if len(distinct) < 50 and not first and all(map(str.isalpha, distinct.to_pylist())):
        return True
    marks = "|".join(COMMENT) if first else "'"
    unusual = rf"^(\s|'|{marks})|\s$|\n|^[-+]?\d[\d.]*[,' ]\d[\d,.' ]*$|\x{{2212}}"
    unusual += f"|^(?i:{SUMMARY.pattern})$"
    return not pc.any(pc.match_substring_regex(distinct, unusual)).as_py()
