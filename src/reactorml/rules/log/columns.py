"""Which column of an export is the time, the batch, the tag, the value and the quality."""

import re
from dataclasses import dataclass
from functools import lru_cache

import pandas as pd

from reactorml.errors import InputError
from reactorml.frames import units_of
from reactorml.names import listed, match_name, name_key, split_heading, suggestion
from reactorml.rules.log.settings import LogSettings
from reactorml.times.columns import date_and_clock, kind_of
from reactorml.units import conversion, ending_unit, is_familiar, is_time

TIMES = (
    "datetime", "timestamp", "timestring", "time", "date/time", "dateandtime", "eventtime",
    "localtime", "timeutc", "utc", "date", "t", "seconds", "elapsed", "elapsedtime", "zeit",
)  # fmt: skip
TAGS = (
    "tagname", "tag", "tagid", "pointname", "point", "signal", "variable", "varname", "name",
    "item", "itemid", "sensor", "parameter", "channel", "tagpath", "field",
)  # fmt: skip
VALUES = ("value", "val", "vvalue", "varvalue", "reading")
PARAMETERS = ("parameter", "attribute", "property")
UNITS = ("units", "unit", "engunits", "engineeringunits", "uom")
QUALITIES = ("quality", "opcquality", "qualitydetail", "status", "statuscode")
CLOCK_TIME = r"\d\d?:\d\d"
_DATE = r"\d{1,4}[-/. ]\w+[-/. ]\d+|\w{3,9} \d\d?,? \d{4}"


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
    if time and not settings.time and _wanders(frame[time]):  # `T` may be a temperature
        time = next((name for name in names if kind_of(frame, name) == "timestamp"), time)
    date, time = date_and_clock(frame, time) or (None, time or _likely_time(frame, source))

    tag, value = column("tag", TAGS), column("value", VALUES)
    if tag and value:
        return Columns(time, date, batch, tag, {value: column("quality", QUALITIES)})
    if settings.tag or (settings.value and not tag):
        raise InputError(f"{source}: a long log needs both the settings tag and value.")

    # Steam has a quality too, so in a wide log it takes words, or whole numbers beside a signal.
    quality = column("quality", QUALITIES if value else ("quality",))
    if quality and not (settings.quality or value or _may_grade(frame[quality], "quality")):
        quality = None
    signals = {name: quality for name in names if name not in (time, date, batch, quality)}
    for name in list(signals):
        owner = re.fullmatch(r"(.+?)[\s_.:]*\(?(quality|status)\)?", name, re.IGNORECASE)
        if owner and owner[1] in signals and _may_grade(frame[name], owner[2].lower()):
            signals[owner[1]] = name
            del signals[name]
    return Columns(time, date, batch, None, signals)


def _wanders(cells: pd.Series) -> bool:
    """Whether numbers go up and down alike, as times do not."""
    if cells.dtype.kind not in "fiu":
        return False
    steps = cells[:1000].astype(float).diff()
    return bool(min((steps > 0).mean(), (steps < 0).mean()) > 0.2)


def _may_grade(cells: pd.Series, heading: str) -> bool:
    """Whether a column headed `quality` or `status` can say which values are good."""
    if heading == "status":
        return bool(re.match("good|bad", first_cell(cells), re.IGNORECASE))
    return cells.dtype.kind != "f" or bool((cells.dropna() % 1 == 0).all())


def first_named(names: list[str], usual: tuple[str, ...]) -> str | None:
    """The column with the earliest of the `usual` names, with or without a unit."""
    keys = {_bare_key(name): name for name in reversed(names)}
    return next((keys[key] for key in usual if key in keys), None)


@lru_cache(maxsize=50_000)
def _bare_key(heading: str) -> str:
    if is_time(unit := ending_unit(heading) or "") and unit != heading.strip():
        return name_key(heading.strip().removesuffix(unit).rstrip("/, "))
    return name_key(split_heading(heading)[0])


def seconds_in_unit(frame: pd.DataFrame, source: str, column: str) -> float | None:
    """The seconds in the unit of a column of times, as in `Time (min)`, if it states one."""
    unit = units_of(frame, [column]).get(column)
    if not unit and is_time(ending := ending_unit(column) or ""):
        unit = ending
    if not unit or not is_familiar(unit):
        return None
    if found := conversion(unit, "s"):
        return found[0]
    raise InputError(
        f"{source}: the times in '{column}' are in {unit}, which is no unit of time. Say what 1 "
        "means, as in --set time_unit=1min."
    )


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
