"""Tables of text, for the terminal and the index page."""

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Listing:
    """A titled table of text. Without headings it is a list of names and values."""

    title: str
    rows: Sequence[Sequence[str]]
    headings: Sequence[str] = ("", "")


def format_score(key: str, value: float | None) -> str:
    """Return a metric as people read it: NRMSE is stored in percent, coverage as a share."""
    if value is None or math.isnan(value):
        return "-"
    if key.startswith("coverage"):
        return f"{value:.1%}"
    if key.startswith(("nrmse", "noise_floor")):
        return f"{value:.2f}%"
    return f"{value:.7g}" if key == "r2" else f"{value:.4g}"
