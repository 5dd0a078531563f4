"""Column headings as people write them: in any letter case, and with or without a unit."""

import re
from collections.abc import Iterable

from reactorml.names import match_name, name_key

UNIT = re.compile(r"\s*[\[(].*[\])]$")


def match_heading(name: str, headings: Iterable[str]) -> str | None:
    """The one heading that means `name`, else None. Two units that differ never match."""
    headings = list(headings)
    if found := match_name(name, headings):
        return found
    matches = [
        heading
        for heading in headings
        if name_key(UNIT.sub("", str(heading))) == name_key(name)
        or name_key(heading) == name_key(UNIT.sub("", name))
    ]
    return matches[0] if len(matches) == 1 else None
