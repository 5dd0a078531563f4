"""Matching the names that people type."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

_FILLER = re.compile(r"((?:(?<=\d)[\s_-]+|^-)(?=\d))|[\s_-]+")

# The last bracket of a heading, before any ending that a prediction adds. `T(1,2)` has no unit.
_BRACKET = re.compile(
    r"(?P<name>.*?\S)[\s_]*(?:\[(?P<square>[^\[\]]*)\]|\((?P<round>(?:[^()]|\([^()]*\))*)\))"
    r"(?P<ending>_(?:std|lower|upper))?\s*"
)
_WIDE_BRACKETS = str.maketrans("\uff08\uff09\uff3b\uff3d", "()[]")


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


def split_heading(heading: object) -> tuple[str, str | None]:
    """A heading such as `Z (cm)` as its name, and what its bracket holds."""
    text = str(heading)
    if len(text) < 500 and (found := _BRACKET.fullmatch(text.translate(_WIDE_BRACKETS))):
        inside = (found["square"] or found["round"] or "").strip()
        if not re.fullmatch(r"[-+]?\d[\d\s,.:;]*", inside):
            return found["name"] + (found["ending"] or ""), inside
    return text, None


def matching_headings(name: str, headings: Iterable[str]) -> list[str]:
    """The headings that mean `name`: as it is, by its key, or with the unit of either left out."""
    headings = list(headings)
    if name in headings:
        return [name]
    key, bare = name_key(name), name_key(split_heading(name)[0])
    return [heading for heading in headings if name_key(heading) == key] or [
        heading
        for heading in headings
        if name_key(split_heading(heading)[0]) == key or name_key(heading) == bare
    ]


def match_heading(name: str, headings: Iterable[str]) -> str | None:
    """The one heading that means `name`, else None. Two units that differ never match."""
    matches = matching_headings(name, headings)
    return matches[0] if len(matches) == 1 else None


def natural_key(name: object) -> str:
    """A key that sorts cycle9 before cycle10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name))


def suggestion(name: str, known: Iterable[object]) -> str:
    """A sentence to append, if one of `known` is close to `name`."""
    by_key = {name_key(other): other for other in known}
    # Old Windows files do not say which alphabet they are in, and are read as Western European.
    if max(name, default="") > "\xff" and any(re.search("[\xc0-\xff]", key) for key in by_key):
        return " If the names look garbled, the file is in another encoding: save it as UTF-8."
    close = difflib.get_close_matches(name_key(name), by_key, n=1)
    return f" Did you mean '{by_key[close[0]]}'?" if close else ""


def listed(names: Sequence[str], most: int = 30, last: str | None = None) -> str:
    """The first names and how many more there are, with the word `last` before the last."""
    if len(names) > most:
        names, last = [*names[:most], f"{len(names) - most:,} more"], last or "and"
    if last and len(names) > 1:
        return f"{', '.join(names[:-1])} {last} {names[-1]}"
    return ", ".join(names)
