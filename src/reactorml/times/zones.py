"""Time zones as they are written after a time: offsets, and abbreviations such as CEST."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

ZONE = re.compile(
    r"\(?(?:(?:Z|UTC?|GMT)?\s*(?P<sign>[-+])(?P<hours>0?\d|1[0-4])(?::?(?P<minutes>[0-5]\d))?"
    r"|(?P<name>Z|[A-Z]{1,4}[TZ]|UTC|MSK))(?![\w:/.-])\)?"
    r"(?:\s*(?:\[.*\]|\(.*\))| [A-Z]{2,4}[TC]$)?",
    re.IGNORECASE,
)
"""A zone, with any name that explains it. `UTC+2` is two hours east of Greenwich."""
_GERMAN = {"MEZ": "CET", "MESZ": "CEST"}
# Of the zones that share an abbreviation, these are the ones most often meant.
_USUAL = (
    "America/Chicago", "America/New_York", "America/Denver", "America/Los_Angeles",
    "Europe/Berlin", "Europe/London", "Europe/Helsinki", "Asia/Kolkata",
)  # fmt: skip


def stated_offset(zone: re.Match[str]) -> float | str:
    """The seconds by which a match of `ZONE` is ahead of UTC, or else its abbreviation."""
    if zone["name"]:
        name = zone["name"].upper()
        return 0.0 if name in ("Z", "UT", "UTC") else _GERMAN.get(name, name)
    return float(f"{zone['sign']}{3600 * int(zone['hours']) + 60 * int(zone['minutes'] or 0)}")


@cache
def abbreviations(zone: str, year: int) -> dict[str, float]:
    """The offset [s] of each abbreviation that a zone used in a year."""
    seasons = [datetime(year, month, 1, tzinfo=ZoneInfo(zone)) for month in (1, 7)]
    offsets = {str(day.tzname()): day.utcoffset() for day in seasons}
    return {n: o.total_seconds() for n, o in offsets.items() if o is not None}


def zones_using(names: Collection[str], year: int) -> Iterator[str]:
    """The zones that used all these abbreviations in a year, the likeliest first."""
    for zones in (lambda: _USUAL, _all_zones):
        yield from (zone for zone in zones() if {*names} <= abbreviations(zone, year).keys())


@cache
def _all_zones() -> list[str]:
    return sorted(zone for zone in available_timezones() if "/" in zone)
