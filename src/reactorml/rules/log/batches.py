"""Batches, and their places on the one axis of time."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.names import listed
from reactorml.rules.log.columns import first_named
from reactorml.rules.log.series import Clock

# Between batches on the axis [s]. Nothing depends on it, as nothing is computed across batches.
SPACING = 1000.0
# A journal's batch starts this long before its first row, which is a change like any other [s].
LEAD = 1.0
DAY = 86_400.0
YEAR = 365.25 * DAY
MAX_SILENCE = 20 * YEAR


@dataclass(frozen=True)
class Batches:
    """Batches by their start. `bounds` (n, 2) on the axis, plus `offsets`, are the file's."""

    names: list[str]
    bounds: np.ndarray
    offsets: np.ndarray


def lay_out(spans: dict[str, tuple[float, float]]) -> Batches:
    """Put batches, given by their first and last time, end to end."""

    def order(name: str) -> tuple[float, str]:
        return spans[name][0], re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)

    names = sorted(spans, key=order)
    own = np.array([spans[name] for name in names])
    lengths = np.ceil(own[:, 1]) - np.floor(own[:, 0]) + SPACING
    offsets = np.floor(own[:, 0]) - (lengths.cumsum() - lengths)
    return Batches(names, (own - offsets[:, None]).round(6), offsets)


def continuing(batches: Batches, times: np.ndarray) -> np.ndarray:
    """Whether each batch follows the one before after no longer a silence than they hold.

    `times` are those of all rows, ascending.
    """
    parts = np.split(times, np.searchsorted(times, batches.bounds[1:, 0]))
    longest = np.array([np.diff(part).max(initial=0) for part in parts])
    own = batches.bounds + batches.offsets[:, None]
    pause = own[1:, 0] - own[:-1, 1]
    return np.append(False, (pause >= -LEAD) & (pause <= np.maximum(longest[1:], longest[:-1])))


def refuse_wrong_years(batches: Batches, times: np.ndarray, clock: Clock) -> None:
    """Refuse a few rows far from the rest of their batch, whose values would hold for years.

    `times` are those of all rows, ascending. A change-only export may well start with old
    values, so a stray row is refused only if another year would put it among the rest, or if it
    lies over `MAX_SILENCE` away.
    """
    for batch in np.flatnonzero(np.ptp(batches.bounds, axis=1) > 0.8 * YEAR):
        first, last = batches.bounds[batch]
        own = times[(times >= first) & (times <= last)] + batches.offsets[batch]
        groups = np.split(own, np.flatnonzero(np.diff(own) > 0.8 * YEAR) + 1)
        most = max(groups, key=len)
        for group in groups:
            distance = max(most[0] - group[-1], group[0] - most[-1])
            # Leap days move a date by up to a day against years of equal length.
            fits = (group[0] - most[0] + DAY) % YEAR <= most[-1] - most[0] + 2 * DAY
            if distance > MAX_SILENCE or (
                clock.date_format and fits and 20 * len(group) <= len(most)
            ):
                stray, start, end = clock.written([group[0], most[0], most[-1]])
                raise InputError(
                    f"The log has the time {stray}, far from most of its batch, which runs from "
                    f"{start} to {end}. Correct it, delete that row, or give it a batch "
                    "of its own."
                )


def short_name(source: str) -> str:
    """A sheet's name, or a file's without its folder and suffix."""
    sheet = re.search(r", sheet '(.*)'$", source)
    return sheet[1] if sheet else Path(source).stem


def table_columns(table: pd.DataFrame) -> tuple[list[str], str, str]:
    """The names of the batches in a table of them, and its columns of start and end times."""
    source, names = table.attrs.get("source", "The table of batches"), list(table.columns)
    start = first_named(names, ("start", "starttime", "begin", "from"))
    end = first_named(names, ("end", "endtime", "stop", "stoptime", "to"))
    if not start or not end or table.empty:
        raise InputError(f"{source} needs the columns start and end. It has: {listed(names)}.")
    label = first_named(names, ("batch", "name", "id"))
    given = table[label] if label else [None] * len(table)
    labels = [str(row if pd.isna(name) else name) for row, name in enumerate(given, start=1)]
    if len(set(labels)) < len(labels):
        twice = next(name for name in labels if labels.count(name) > 1)
        raise InputError(f"{source} has the batch '{twice}' twice. Rename one.")
    return labels, start, end


def from_table(
    spans: dict[str, tuple[float, float]], times: np.ndarray, holds: bool, notes: list[str]
) -> Batches:
    """A table's batches, cut to the log's ascending `times`, or to their range if it `holds`."""
    kept, previous = {}, None
    for name, (start, end) in sorted(spans.items(), key=lambda item: item[1]):
        if not start < end:
            raise InputError(f"The batch '{name}' needs a start, and an end after it.")
        if previous and start < spans[previous][1]:
            raise InputError(
                f"The batches '{previous}' and '{name}' overlap, so their events would count "
                "twice. Correct their times."
            )
        previous = name
        inside = times[np.searchsorted(times, start) : np.searchsorted(times, end, side="right")]
        if holds and start < times[-1] and end > times[0]:
            kept[name] = max(start, times[0]), min(end, times[-1])
        elif len(inside):
            kept[name] = inside[0], inside[-1]
    if not kept:
        raise InputError("No batch in the table lies within the log's times. Check both.")
    if empty := [name for name in spans if name not in kept]:
        notes.append(f"Batches without data are left out: {listed(empty)}.")
    return lay_out(kept)
