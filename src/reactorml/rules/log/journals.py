"""Alarm and event journals: a row for each raising or clearing of an alarm, and each command.

A journal becomes a long log, in which each condition of a tag is a switch of its own.
"""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reactorml.names import match_name, name_key
from reactorml.rules.log.columns import PARAMETERS, TAGS, VALUES, first_named
from reactorml.rules.log.series import Series
from reactorml.rules.log.settings import LogSettings
from reactorml.rules.log.values import DIGITS

SOURCES = (*TAGS, "source", "sourcename", "alarmtag", "alarmname", "module", "device")
CONDITIONS = ("condition", "conditionname", "alarmtype", "alarmcondition", "type", "eventtype")
STATES = ("state", "alarmstate", "transition", "action", "event", "alarmstatus", "status")

_CLEARS = """nr rtn return returned normal ok clear cleared recovered inactive inact reset gone out
outgoing disappeared resolved restored deactivated gegangen geht"""
_RAISES = """active act activated alarm alm raised raise came in incoming appeared triggered
occurred cfn gekommen kommt"""
_NOTICES = """ack acked acknowledge acknowledged shelved unshelved suppressed unsuppressed comment
quittiert"""
CLEARS, RAISES, NOTICES = (set(words.split()) for words in (_CLEARS, _RAISES, _NOTICES))
FILLERS = {"to", "unack", "unacked", "unacknowledged"}
# What an alarm's state may say where a switch's would say off and on.
STATE_DIGITS = DIGITS | dict.fromkeys(("0", "end", "ended", "going"), 0.0)
STATE_DIGITS |= dict.fromkeys(("1", "begin", "coming"), 1.0)
SIGNS = {"+": "incoming", "-": "outgoing", "*": "acknowledged"}
_NEGATED = re.compile(r"\b((not?|not in|out of)[ _-](active|alarm)|went out)\b")
_UNNAMING = CLEARS | RAISES | NOTICES | FILLERS
# Words that an ordinary switch does not have among its positions.
JARGON = {"nr", "rtn", "recovered", "cleared", "raised", "alm", "unack", "ack", "acknowledged"}
COMMANDS = {"cmd", "command", "operator", "action", "change", "event", "control"}
_NO_SIGNAL = re.compile(r"time|stamp|sec|^t$|unnamed|index|id$|prio|sever|limit|batch|^ack", re.I)
_LIMIT = re.compile(r"(pv|dev)?(h+|l+|(hi|high)+|(lo|low)+)|dev|roc|trip|fault|fail|offnrm|dsc")


@dataclass(frozen=True)
class Journal:
    """The columns of a journal. One of `condition` and `state` may be missing.

    `parameter` says what of a tag was changed, such as a controller's set-point or its output.
    """

    tag: str
    condition: str | None
    state: str | None
    value: str | None
    parameter: str | None


@dataclass(frozen=True)
class Entry:
    """What a row says: the condition's name, if any, and a position, unless its value does.

    `unknown` is a state of an alarm that is not understood.
    """

    condition: str
    position: str | None
    alarm: bool
    unknown: str | None = None


def find_journal(frame: pd.DataFrame, settings: LogSettings) -> Journal | None:
    """The columns, if the table is a journal and not a log of values."""
    names = list(frame.columns)
    parameter = first_named(names, PARAMETERS)
    tag = first_named([name for name in names if name != parameter], SOURCES) or parameter
    tag = match_name(settings.tag, names) if settings.tag else tag
    if not settings.journals or not tag or frame[tag].dtype.kind == "f":
        return None
    worded = [name for name in names if name != tag and frame[name].dtype.kind not in "fmM"]
    condition, state = first_named(worded, CONDITIONS), first_named(worded, STATES)
    told = [name for name in (condition, state) if name]
    if not told:
        return None
    named = match_name(settings.value or "", names)
    value = named or first_named(names, ("newvalue", *VALUES))
    words = {w for name in told for cell in frame[name].dropna().unique() for w in _words(cell)}
    limits = any(map(_LIMIT.fullmatch, words))
    if value is None:
        # A wide log too may name its device and a status. It has signals beside its time.
        wide = any(_is_signal(frame[name]) for name in names if name not in (tag, *told))
        alarming = words & (JARGON | RAISES | COMMANDS) or limits
        found = not wide or (alarming and frame[tag].nunique() > 1)
    else:
        # Beside a column of values, a status is often a quality, and a type that of the data.
        alarming = limits or (words & RAISES and words & CLEARS)
        found = words & JARGON or (alarming and len(told) > 1)
        found = (found and not _stays_clear(frame, tag, told)) or name_key(value) == "newvalue"
    value, parameter = None if value in told else value, None if parameter == tag else parameter
    return Journal(tag, condition, state, value, parameter) if found else None


def _is_signal(cells: pd.Series) -> bool:
    """Whether a column holds numbers, or words for off and on."""
    if _NO_SIGNAL.search(str(cells.name)) or not cells.notna().any():
        return False
    if cells.dtype.kind in "biuf":
        return True
    first = {str(cell).casefold() for cell in cells.dropna()[:1000].unique()}
    return len(first) > 1 and first <= DIGITS.keys()


def _stays_clear(frame: pd.DataFrame, tag: str, told: list[str]) -> bool:
    """Whether most rows say again that all is well, as samples do and a journal does not."""
    again = np.ones(len(frame), bool)
    clear, tags = ~again, pd.factorize(frame[tag])[0]
    for name in told:
        codes, cells = pd.factorize(frame[name])
        again &= pd.Series(codes).groupby(tags).diff().to_numpy() == 0
        clear |= np.array([*(bool(CLEARS & {*_words(cell)}) for cell in cells), False])[codes]
    return bool(np.mean(again & clear) > 0.5)


def read_entry(condition: str, state: str) -> Entry | None:
    """The meaning of a row's two cells, such as `H NR` and nothing. None if nothing changes."""
    named, told = _words(condition), _words(state)
    words = named + told
    clears, raises = bool(CLEARS & {*words}), bool(RAISES & {*words})
    if NOTICES & {*words} and not clears:
        return None
    if COMMANDS & {*words} or not (clears or raises or any(map(_LIMIT.fullmatch, named or told))):
        if not (named and told):
            named, told = [], words
        name = "_".join(word for word in named if word not in COMMANDS)
        return Entry(name.upper(), " ".join(w for w in told if w not in COMMANDS) or None, False)
    rest = _naming(words)
    if named and len(told) == 1 and told[0] in STATE_DIGITS:
        if told[0] in ("enabled", "disabled"):
            return None
        rest, clears = _naming(named), STATE_DIGITS[told[0]] == 0
    elif named and told:
        # Beside a limit such as HI, one word is what became of it, and no part of its name.
        strange = len(told) == 1 and _naming(told) and not _LIMIT.fullmatch(told[0])
        if strange and any(map(_LIMIT.fullmatch, named)):
            return Entry("", None, False, str(state))
        clears = bool(CLEARS & {*told})
    return Entry("_".join(rest).replace(" ", "_").upper(), "0" if clears else "1", True)


def _naming(words: list[str]) -> list[str]:
    """The words that name an alarm, without its state and the reading that raised it."""
    return [word for word in words if word not in _UNNAMING and "." not in word]


def long_form(frame: pd.DataFrame, journal: Journal) -> pd.DataFrame:
    """For each row, `signal`, `value` (missing if it changes nothing), `alarm` and `unknown`."""
    columns = [
        frame[name] if name else [""] * len(frame) for name in (journal.condition, journal.state)
    ]
    (named, conditions), (told, states) = (pd.factorize(pd.Series(cells)) for cells in columns)
    # A missing cell's code is -1.
    conditions, states = [*conditions, ""], [*states, ""]
    if "+" in states:  # without it, a dash stands for an empty cell
        states = [SIGNS.get(state, state) for state in states]
    codes, pairs = pd.factorize(named + 1j * told)
    entries = [read_entry(conditions[int(p.real)], states[int(p.imag)]) for p in pairs]
    silent = np.array([entry is None or bool(entry.unknown) for entry in entries])[codes]
    said = [entry or Entry("", None, False) for entry in entries]
    suffixes = np.array([f"_{e.condition}" * bool(e.condition) for e in said], object)[codes]
    values = np.array([entry.position for entry in said], object)[codes]
    if journal.value:
        values = np.where(pd.isna(values) & ~silent, frame[journal.value].to_numpy(object), values)
    alarms = np.array([entry.alarm for entry in said])[codes]
    if journal.parameter:
        parameters = ("_" + frame[journal.parameter].astype("str").str.strip()).fillna("")
        suffixes = np.where(suffixes == "", parameters.to_numpy(object), suffixes)
    signals = frame[journal.tag].astype(str).str.strip().to_numpy(object) + suffixes
    unknown = np.array([entry.unknown for entry in said], object)[codes]
    table = {"signal": signals, "value": values, "alarm": alarms, "unknown": unknown}
    return pd.DataFrame(table, index=frame.index)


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
    text = unicodedata.normalize("NFKC", str(cell)).casefold()
    # `In service` and `Out of range` are phrases, which neither raise nor clear.
    word = r"^(?:in|out of) (?!(?:un)?ack|alarm)\w+|-?\d+\.\d+|[^\W_]+"
    return re.findall(word, _NEGATED.sub("inactive", text))
