"""Alarm and event journals: a row for each raising or clearing of an alarm, and each command.

A journal becomes a long log, in which each condition of a tag is a switch of its own.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reactorml.names import match_name, name_key
from reactorml.rules.log.columns import TAGS, VALUES, first_named
from reactorml.rules.log.series import Series
from reactorml.rules.log.settings import LogSettings
from reactorml.rules.log.values import DIGITS

SOURCES = (*TAGS, "source", "sourcename", "alarmtag", "alarmname", "module", "device")
CONDITIONS = ("condition", "conditionname", "alarmtype", "alarmcondition", "type", "eventtype")
STATES = ("state", "alarmstate", "transition", "action", "event", "alarmstatus", "status")
MAX_ENTRIES = 1000

_CLEARS = "nr rtn return returned normal ok clear cleared recovered inactive reset gone out"
_RAISES = "active activated alarm alm raised raise came in"
_NOTICES = "ack acked acknowledge acknowledged shelved unshelved suppressed comment"
CLEARS, RAISES, NOTICES = (set(words.split()) for words in (_CLEARS, _RAISES, _NOTICES))
FILLERS = {"to", "unack", "unacked", "unacknowledged"}
# Words that an ordinary switch does not have among its positions.
JARGON = {"nr", "rtn", "recovered", "cleared", "raised", "alm", "unack", "ack", "acknowledged"}
COMMANDS = {"cmd", "command", "operator", "action", "change", "event", "control"}
_NO_SIGNAL = re.compile(r"time|stamp|sec|^t$|unnamed|index|id$|prio|sever|limit|batch", re.I)
_LIMIT = re.compile(r"(pv|dev)?(h+|l+|(hi|high)+|(lo|low)+)|dev|roc|trip|fault|fail|offnrm|dsc")


@dataclass(frozen=True)
class Journal:
    """The columns of a journal. One of `condition` and `state` may be missing."""

    tag: str
    condition: str | None
    state: str | None
    value: str | None


@dataclass(frozen=True)
class Entry:
    """What a row says: the condition's name, if any, and a position, unless its value does."""

    condition: str
    position: str | None
    alarm: bool


def find_journal(frame: pd.DataFrame, settings: LogSettings) -> Journal | None:
    """The columns, if the table is a journal and not a log of values."""
    names = list(frame.columns)
    tag = match_name(settings.tag, names) if settings.tag else first_named(names, SOURCES)
    if not settings.journals or not tag or frame[tag].dtype.kind == "f":
        return None
    worded = [name for name in names if name != tag and frame[name].dtype.kind not in "fmM"]
    condition, state = first_named(worded, CONDITIONS), first_named(worded, STATES)
    told = [name for name in (condition, state) if name]
    if not told or any(frame[name].nunique() > MAX_ENTRIES for name in told):
        return None
    named = match_name(settings.value or "", names)
    value = named or first_named(names, ("newvalue", *VALUES))
    words = {w for name in told for cell in frame[name].dropna().unique() for w in _words(cell)}
    limits = any(map(_LIMIT.fullmatch, words))
    if value is None:
        # A wide log too may name its device and a status. It has numbers beside its time.
        numbers = [
            name
            for name in names
            if frame[name].dtype.kind in "biuf"
            and name not in (tag, *told)
            and not _NO_SIGNAL.search(name)
            and frame[name].notna().any()
        ]
        alarming = words & (JARGON | RAISES | COMMANDS) or limits
        found = not numbers or (alarming and frame[tag].nunique() > 1)
    else:
        # Beside a column of values, a status is often a quality, and a type that of the data.
        found = words & JARGON or (limits and len(told) > 1) or name_key(value) == "newvalue"
    return Journal(tag, condition, state, None if value in told else value) if found else None


def read_entry(condition: str, state: str) -> Entry | None:
    """The meaning of a row's two cells, such as `H NR` and nothing. None if nothing changes."""
    named, told = _words(condition), _words(state)
    words = named + told
    clears, raises = bool(CLEARS & {*words}), bool(RAISES & {*words})
    if NOTICES & {*words} and not clears:
        return None
    rest = [word for word in words if word not in CLEARS | RAISES | NOTICES | FILLERS]
    if COMMANDS & {*words} or not (clears or raises or any(map(_LIMIT.fullmatch, named or told))):
        if not (named and told):
            named, told = [], words
        name = "_".join(word for word in named if word not in COMMANDS)
        return Entry(name.upper(), " ".join(w for w in told if w not in COMMANDS) or None, False)
    if named and len(told) == 1 and (told[0] in DIGITS or told[0] in "01") and told[0] in rest:
        rest.remove(told[0])
        clears = told[0] == "0" or DIGITS.get(told[0]) == 0
    elif named and told:
        clears = bool(CLEARS & {*told})
    return Entry("_".join(rest).upper(), "0" if clears else "1", True)


def long_form(frame: pd.DataFrame, journal: Journal) -> pd.DataFrame:
    """For each row, `signal`, `value` (missing if the row changes nothing) and `alarm`."""
    columns = [
        frame[name] if name else [""] * len(frame) for name in (journal.condition, journal.state)
    ]
    (named, conditions), (told, states) = (pd.factorize(pd.Series(cells)) for cells in columns)
    # A missing cell's code is -1.
    conditions, states = [*conditions, ""], [*states, ""]
    codes, pairs = pd.factorize(named + 1j * told)
    entries = [read_entry(conditions[int(p.real)], states[int(p.imag)]) for p in pairs]
    silent = np.array([entry is None for entry in entries])[codes]
    said = [entry or Entry("", None, False) for entry in entries]
    suffixes = np.array([f"_{e.condition}" * bool(e.condition) for e in said], object)[codes]
    values = np.array([entry.position for entry in said], object)[codes]
    if journal.value:
        values = np.where(pd.isna(values) & ~silent, frame[journal.value].to_numpy(object), values)
    signals = frame[journal.tag].astype(str).str.strip().to_numpy(object) + suffixes
    alarms = np.array([entry.alarm for entry in said])[codes]
    return pd.DataFrame({"signal": signals, "value": values, "alarm": alarms}, index=frame.index)


def with_silent_changes(series: Series, bounds: np.ndarray, alarm: bool, fleeting: bool) -> Series:
    """A two-position switch with the values that a journal implies and does not write.

    Before its first row in a batch it had the other position, and an alarm with no row is clear.
    An alarm that is raised twice has cleared in between. If `fleeting`, as in a journal that
    records no clearing, it does so at once.
    """
    times, values = series.times, series.values.copy()
    batch = np.searchsorted(bounds[:, 0], times, side="right") - 1
    following = np.append(np.where(np.diff(batch) == 0, values[1:], np.nan), np.nan)
    opening = np.isnan(values) & (times == bounds[batch, 0])
    values[opening] = np.where(np.isnan(following), 0 if alarm else np.nan, 1 - following)[opening]
    if not alarm:
        return Series(times, values)
    until = np.minimum(np.append(times[1:], np.inf), bounds[batch, 1])
    cleared = np.flatnonzero((values == 1) & (fleeting | (following == 1)) & (until > times))
    moments = times[cleared] + np.minimum((until - times)[cleared] / 2, 1)
    return Series(np.insert(times, cleared + 1, moments), np.insert(values, cleared + 1, 0))


def _words(cell: object) -> list[str]:
    return re.findall(r"-?\d+\.\d+|[^\W_]+", str(cell).casefold())
