"""Matching the names that people type."""

import difflib
import re
from collections.abc import Iterable


def name_key(name: object) -> str:
    """A name without its letter case, spaces, underscores and hyphens."""
    return re.sub(r"[\s_\-\u200b]+", "", str(name)).casefold()


def match_name(name: str, known: Iterable[str]) -> str | None:
    """`name` if it is known, else the only known name with the same key, else None."""
    known = list(known)
    if name in known:
        return name
    matches = [other for other in known if name_key(other) == name_key(name)]
    return matches[0] if len(matches) == 1 else None


def suggestion(name: str, known: Iterable[object]) -> str:
    """A sentence to append, if one of `known` is close to `name`."""
    by_key = {name_key(other): other for other in known}
    close = difflib.get_close_matches(name_key(name), by_key, n=1)
    return f" Did you mean '{by_key[close[0]]}'?" if close else ""
