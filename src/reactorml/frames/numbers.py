"""Numbers as people and programs spell them."""

import math
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

# The words for "no value", in lower case.
MISSING = (
    "", "na", "n/a", "n.a.", "nan", "-nan", "nan(ind)", "-nan(ind)", "null", "(null)", "none",
    "#n/a", "#na", "<na>", "\\n", "missing", "-", "--", "---", "\u2013", "\u2014", ".",
)  # fmt: skip
AMBIGUOUS = (
    "may have a decimal mark or a thousands separator. Save it without separators of thousands, "
    "or with another number of decimals."
)
_GAP = " '\u2019\u00a0\u202f\u2009"
_SIGN = "[-+\u2212]"
# Fortran writes D or Q for E, may put a blank before it or for a plus, and drops the letter before
# an exponent of three digits.
_EXPONENT = rf"(?:[eEdDqQ]{_SIGN}?| [eEdD]{_SIGN}|[ED] \d)\d+"
NUMBER = rf"{_SIGN}?(?:\d?\.\d+[-+][1-3]\d\d|(?:\d+\.?\d*|\.\d+)(?:{_EXPONENT})?)"
"""A number as a program writes it. The expression has no groups, so it can be part of another."""
_RESPELLINGS = (("\u2212", "-"), (" ", ""), ("[dDqQ]", "e"), (r"(\d)([-+])", r"\1e\2"))


def _pattern(decimal: str, group: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{group}{_GAP}]\d{{3}})+"
    # In a table, 0.5-100 is more likely a range.
    bare = r"|\d?\.(\d+\+|\d{3,}-)[1-3]\d\d" if decimal == "." else ""
    return rf"^{_SIGN}?((({whole})([{decimal}]\d*)?|[{decimal}]\d+)({_EXPONENT})?{bare})$"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_EITHER = "|".join(PATTERNS.values())


def read_number(value: object) -> float:
    """A value as a number with a decimal point, or NaN unless all of it is a finite one."""
    text = str(value).strip()
    if not re.fullmatch(NUMBER, text):
        return math.nan
    for written, plain in _RESPELLINGS:
        text = re.sub(written, plain, text)
    return float(text) if math.isfinite(float(text)) else math.nan


def read_numbers(values: pd.Series) -> np.ndarray:
    """A column of any type as floats, NaN where `read_number` finds none in its text."""
    if values.dtype.kind in "fiub" or pd.api.types.infer_dtype(values) == "boolean":
        return values.to_numpy(float, na_value=np.nan)
    cells = text_cells(values)
    cells = pc.if_else(pc.match_substring_regex(cells, f"^{NUMBER}$"), cells, "")
    return np.asarray(parse_numbers(cells, "."), float)


def text_cells(values: pd.Series) -> pa.Array:
    """A column as stripped text, blank where it is missing."""
    return pc.utf8_trim_whitespace(pa.array(values.astype("str").fillna(""), pa.string()))


def is_missing(cells: pa.Array) -> pa.Array:
    """Which cells are blank or say that there is no value."""
    return pc.is_in(pc.utf8_lower(cells), pa.array(MISSING))


def is_number(cells: pa.Array, mark: str | None = None) -> pa.Array:
    """Which cells are numbers with the decimal `mark`, or with either mark."""
    return pc.match_substring_regex(cells, PATTERNS[mark] if mark else _EITHER)


def plain_numbers(cells: pa.Array) -> pa.Array | None:
    """The cells as numbers if a program wrote them, with a decimal point and nothing else."""
    # A failing cast is slow, so a sample goes first.
    sample = cells[:200]
    if not pc.all(pc.match_substring_regex(sample, r"^[-+.\deE]*$"), min_count=0).as_py():
        return None
    blank = pc.equal(cells, "")
    if pc.any(blank).as_py():
        cells = pc.if_else(blank, None, cells)
    try:
        return _cast(cells)
    except pa.ArrowInvalid:
        return None


def possible_marks(cells: pa.Array) -> set[str]:
    """The decimal marks under which every cell is a number or missing."""
    marks = set(PATTERNS)
    for part in (cells[:200], cells):
        if marks:
            present = part.filter(pc.invert(is_missing(part)))
            marks = {m for m in marks if pc.all(is_number(present, m), min_count=0).as_py()}
    return marks


def has_mark(cells: pa.Array) -> pa.Array:
    """Which cells hold a point or a comma after a digit."""
    return pc.match_substring_regex(cells, r"\d[.,]")


def parse_numbers(cells: pa.Array, mark: str) -> pa.Array:
    """Cells that are all numbers with the decimal `mark`, or missing, as numbers."""
    cells = pc.if_else(is_missing(cells), None, cells)
    cells = pc.replace_substring_regex(cells, f"[{',' if mark == '.' else '.'}{_GAP}]", "")
    cells = pc.replace_substring(cells, ",", ".")
    if pc.any(pc.match_substring_regex(cells, "[\u2212dDqQ]|[0-9][-+]")).as_py():
        for written, plain in _RESPELLINGS:
            cells = pc.replace_substring_regex(cells, written, plain)
    return _cast(cells)


def _cast(cells: pa.Array) -> pa.Array:
    values = pc.cast(cells, pa.float64())
    if (
        values.null_count
        or not pc.all(pc.ascii_is_decimal(pc.ascii_ltrim(cells[:200], "-"))).as_py()
    ):
        return values
    try:
        return pc.cast(cells, pa.int64())
    except pa.ArrowInvalid:
        return values
