"""Which column of an export is the time, the batch, the tag, the value and the quality."""

import re
from dataclasses import dataclass

import pandas as pd

from reactorml.errors import InputError
from reactorml.names import listed, match_name, name_key, suggestion
from reactorml.rules.log.settings import LogSettings
from reactorml.times.columns import date_and_clock

TIMES: tuple[str, ...] = ("datetime", "timestamp", "time", "date/time", "dateandtime")
TIMES += (
    "eventtime",
    "localtime",
    "timeutc",
    "utc",
    "date",
    "t",
    "seconds",
    "elapsed",
    "elapsedtime",
)
TAGS: tuple[str, ...] = ("tagname", "tag", "tagid", "pointname", "point", "signal")
TAGS += ("variable", "name", "item", "itemid", "sensor", "parameter", "channel")
VALUES = ("value", "val", "vvalue", "reading")
UNITS = ("units", "unit", "engunits", "engineeringunits", "uom")
QUALITIES = ("quality", "opcquality", "qualitydetail", "status", "statuscode")
CLOCK_TIME = r"\d\d?:\d\d"
_DATE = r"\d{1,4}[-/. ]\w+[-/. ]\d+|\w{3,9} \d\d?,? \d{4}"
_UNITS = {"ms": 1e-3, "s": 1.0, "sec": 1.0, "seconds": 1.0, "min": 60.0, "minutes": 60.0}
_UNITS |= {"h": 3600.0, "hr": 3600.0, "hours": 3600.0, "d": 86400.0, "days": 86400.0}
_UNIT = re.compile(rf"\s*[\[(](.*)[\])]$|[\s_/]({'|'.join(_UNITS)})$", re.IGNORECASE)


@dataclass(frozen=True)
class Columns:
    """The roles of a table's columns.

    `date` goes with a `time` that is a time of day. `signals` maps each column of values to its
    column of qualities, if it has one; with a `tag` column there is only one.
    """

    time: str
    date: str | None
    batch: str | None
    tag: str | None
    signals: dict[str, str | None]

    @property
    def one_value(self) -> bool:
        """Whether the table is one tag's, whose name is that of the file."""
        return (
            not self.tag and len(self.signals) == 1 and bool(first_named([*self.signals], VALUES))
        )


def find_columns(frame: pd.DataFrame, source: str, settings: LogSettings) -> Columns:
    """The columns that the settings name, and guesses at the others."""
    names = list(frame.columns)

    def column(setting: str, usual: tuple[str, ...] = ()) -> str | None:
        if (name := getattr(settings, setting)) is None:
            return first_named(names, usual)
        if (found := match_name(name, names)) is None:
            raise InputError(
                f"{source} has no column '{name}', which the setting {setting} names."
                f"{suggestion(name, names)} Its columns are: {listed(names)}."
            )
        return found

    time, batch = column("time", TIMES), column("batch", ("batch",))
    date, time = date_and_clock(frame, time) or (None, time or _likely_time(frame, source))

    tag, value = column("tag", TAGS), column("value", VALUES)
    if tag and value:
        return Columns(time, date, batch, tag, {value: column("quality", QUALITIES)})
    if settings.tag or (settings.value and not tag):
        raise InputError(f"{source}: a long log needs both the settings tag and value.")

    # Steam has a quality too, so in a wide log it takes words, or whole numbers beside a signal.
    quality = column("quality", QUALITIES if value else ("quality",))
    if quality and not settings.quality and frame[quality].dtype.kind == "f" and not value:
        quality = quality if (frame[quality].dropna() % 1 == 0).all() else None
    signals = {name: quality for name in names if name not in (time, date, batch, quality)}
    for name in list(signals):
        owner = re.fullmatch(r"(.+?)[\s_.:]*\(?quality\)?", name, re.IGNORECASE)
        if owner and owner[1] in signals:
            cells = frame[name]
            if cells.dtype.kind != "f" or (cells.dropna() % 1 == 0).all():
                signals[owner[1]] = name
                del signals[name]
    return Columns(time, date, batch, None, signals)


def first_named(names: list[str], usual: tuple[str, ...]) -> str | None:
    """The column with the earliest of the `usual` names, with or without a unit."""
    keys = {name_key(_UNIT.sub("", name)): name for name in reversed(names)}
    return next((keys[key] for key in usual if key in keys), None)


def unit_of(name: str) -> float:
    """The seconds in the unit of a header such as `Time (min)`, or 1."""
    found = _UNIT.search(name)
    return _UNITS.get((found[1] or found[2] or "").strip().lower(), 1.0) if found else 1.0


def epoch_unit(cells: pd.Series) -> float | None:
    """The unit [s] in which numbers would be times since 1970 that fall from 2001 to 2096."""
    if cells.dtype.kind not in "fiu":
        return None
    low, high = cells.min(), cells.max()
    return next((u for u in (1.0, 1e-3, 1e-6, 1e-9) if 1e9 <= low * u <= high * u < 4e9), None)


def first_cell(cells: pd.Series) -> str:
    """The first value that is not missing, as text."""
    return str(cells.iloc[int(cells.notna().to_numpy().argmax())]).strip()


def _likely_time(frame: pd.DataFrame, source: str) -> str:
    names = list(frame.columns)
    for name in names:
        if re.match(f"{_DATE}|{CLOCK_TIME}", first_cell(frame[name])):
            return name
    for name in names:
        if epoch_unit(frame[name]) and len(frame) > 1:
            return name
    if index := first_named(names, ("index",)):
        return index
    raise InputError(
        f"{source} has no column that looks like time. Name it with --set time=COLUMN. "
        f"Its columns are: {listed(names)}."
    )
