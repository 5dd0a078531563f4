"""Small pieces of English for findings and captions."""

from collections.abc import Iterable

from reactorml.names import listed


def count(number: int, singular: str, plural: str | None = None) -> str:
    """`1 wire`, `1,200 wires`."""
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def listing(names: Iterable[object], limit: int = 8, last: str = "and") -> str:
    """`A, B and C`, or the first `limit` of a longer list and how many more there are."""
    words = [str(name) for name in names]
    return listed(words, limit + (len(words) == limit + 1), last)  # never "and 1 more"


def quantity(number: str, unit: str | None) -> str:
    """`1391 K`, or the number alone."""
    return f"{number} {unit}" if unit else number
