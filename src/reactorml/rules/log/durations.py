"""Lengths of time as people type them."""

import re
from typing import Annotated

from pydantic import BeforeValidator, Field

_UNITS = {
    1e-3: "ms|msecs?|milliseconds?",
    1.0: "|s|secs?|seconds?",
    60.0: "m|mins?|minutes?",
    3600.0: "h|hrs?|hours?",
    86400.0: "d|days?",
}


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    for factor, unit in _UNITS.items():
        written = rf"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(?:{unit})"
        if found := re.fullmatch(written, value.strip(), re.IGNORECASE):
            return float(found[1]) * factor
    raise ValueError("write seconds, or a number and a unit, such as 90 s, 5 min or 2 h")


def time_unit(seconds: float) -> tuple[str, int]:
    """The largest unit of which there are at least two, and its seconds."""
    units = ("d", 86400), ("h", 3600), ("min", 60)
    return next((unit for unit in units if seconds >= 2 * unit[1]), ("s", 1))


def in_words(seconds: float) -> str:
    """To three digits, such as `8.5 h`."""
    unit, size = time_unit(seconds)
    return f"{seconds / size:.3g} {unit}"


Duration = Annotated[float, BeforeValidator(_seconds), Field(ge=0)]
"""Seconds, from a number or from text with a unit."""
