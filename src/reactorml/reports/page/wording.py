"""Small pieces of English for findings and captions."""

from collections.abc import Iterable


def count(number: int, singular: str, plural: str | None = None) -> str:
    """`1 wire`, `1,200 wires`."""
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def listing(names: Iterable[object], limit: int = 8, last: str = "and") -> str:
    """`A, B and C`, or the first `limit` of a longer list and how many more there are."""
    words = [str(name) for name in names]
    if len(words) > limit + 1:
        words = [*words[:limit], f"{len(words) - limit:,} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
