"""Numbers as people and programs spell them."""

import pyarrow as pa
import pyarrow.compute as pc

MISSING = pa.array(
    [
        "",
        "na",
        "n/a",
        "n.a.",
        "nan",
        "-nan",
        "null",
        "none",
        "#n/a",
        "#na",
        "<na>",
        "\\n",
        "missing",
        "-",
        "--",
        "---",
        "\u2013",
        "\u2014",
        ".",
    ]
)
AMBIGUOUS = (
    "may have a decimal mark or a thousands separator. Save it without separators of thousands, "
    "or with another number of decimals."
)
_GAP = " '\u2019\u00a0\u202f\u2009"


def _pattern(decimal: str, group: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{group}{_GAP}]\d{{3}})+"
    # Fortran writes D for E.
    return (
        rf"^[-+\x{{2212}}]?(({whole})([{decimal}]\d*)?|[{decimal}]\d+)([eEdD][-+\x{{2212}}]?\d+)?$"
    )


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_EITHER = "|".join(PATTERNS.values())


def is_missing(cells: pa.Array) -> pa.Array:
    """Which cells are blank or say that there is no value."""
    return pc.is_in(pc.utf8_lower(cells), MISSING)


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
    for written, plain in ((",", "."), ("\u2212", "-"), ("d", "e"), ("D", "e")):
        cells = pc.replace_substring(cells, written, plain)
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
