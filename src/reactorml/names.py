"""Matching the names that people type."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

_FILLER = re.compile(r"((?:(?<=\d)[\s_-]+|^-)(?=\d))|[\s_-]+")


def name_key(name: object) -> str:
    """A name without its letter case, spaces, underscores and hyphens.

    Those that part or sign numbers count, as the positions 1-11 and 11-1 differ.
    """
    plain = unicodedata.normalize("NFKC", str(name)).replace("\u200b", "").strip()
    return _FILLER.sub(lambda found: "-" if found[1] else "", plain).casefold()


def match_name(name: str, known: Iterable[str]) -> str | None:
    """`name` if it is known, else the only known name with the same key, else None."""
    known = known if isinstance(known, dict) else list(known)
    if name in known:
        return name
    key = name_key(name)
    matches = [other for other in known if name_key(other) == key]
    return matches[0] if len(matches) == 1 else None


def suggestion(name: str, known: Iterable[object]) -> str:
    """A sentence to append, if one of `known` is close to `name`."""
    by_key = {name_key(other): other for other in known}
    close = difflib.get_close_matches(name_key(name), by_key, n=1)
    return f" Did you mean '{by_key[close[0]]}'?" if close else ""


def listed(names: Sequence[str], most: int = 30) -> str:
    """The first names, and how many more there are."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
