"""A column of dates, times of day or both, however they are spelt."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reactorml.frames import numbers, refuse_cells, source_of, text_cells, units_of
from reactorml.times.days import DAY, ORDERS, Order, allowed_orders, as_stated, read_day
from reactorml.times.settings import TimeSettings
from reactorml.times.zones import ZONE, abbreviations, stated_offset, zones_using

_CELL = (
    r"(?i)^(?:(?P<before>[^:]*?)(?:[\sT_,:@-]|at )+)??(?P<h>\d{1,4}):(?P<m>[0-5]\d)"
    r"(?::(?P<s>[0-5]\d|60)(?:[.,](?P<f>\d+)|:(?P<ms>\d{3}(?:\d{3})?))?)?"
    r"\s*(?:(?P<half>[ap])\.? ?m\b\.?)?\s*(?P<after>.*)$"
)
_DATE = r"^(\d{8}|\w+[-/. ]+\w+[-/., ]+\d{2,4})"
# Times of day without colons, and how they are written with them.
_CLOCKS = (
    (r"^(\d{8})(\d\d)(\d\d)(\d\d)\b", r"\1 \2:\3:\4"),
    (_DATE + r"[\sT_,-]+(\d\d?)[.-](\d\d)[.-](\d\d)", r"\1 \2:\3:\4"),
    (_DATE + r"[\sT_,-]+(\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4"),
    (_DATE + r"[\sT_,]+(?:(\d\d?)[.h]|(\d\d))(\d\d)($|[\sZ+-])", r"\1 \2\3:\4\5"),
    (_DATE + r"[\s,]+(\d\d?) ?([AaPp]\.?[Mm])", r"\1 \2:00 \3"),
)
_NO_DATE = "is not a date, or not in the order of the others. Write it as 2024-01-31 14:30."

Refuse = Callable[[np.ndarray, str], None]
"""Given which distinct cells are wrong and why, raises the error that names the first."""


@dataclass
class Stamps:
    """A column of times.

    Attributes
    ----------
    readings : for each order of day, month and year that fits, the seconds since 1970, shape
        (n_rows,), NaN where there is none. Times of day without a date count from midnight.
    dated, zoned : whether they have dates, and zones. With both, they are in UTC.
    zones : the offset [s] taken for each abbreviation, such as CST.
    example : where the first date stands, for a message.
    """

    readings: dict[Order, np.ndarray]
    dated: bool = True
    zoned: bool = False
    zones: dict[str, float] = field(default_factory=dict)
    example: str = ""


def epoch_seconds(dates: pd.Series) -> np.ndarray:
    """Seconds since 1970, in UTC if the dates have a zone."""
    dates = dates.dt.tz_convert(None) if dates.dt.tz else dates
    return (dates.dt.as_unit("us").to_numpy() - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def as_datetimes(seconds: np.ndarray) -> pd.DatetimeIndex:
    """The inverse of `epoch_seconds`, to the microsecond."""
    return pd.DatetimeIndex((seconds * 1e6).round().astype("datetime64[us]"))


def read_stamps(
    frame: pd.DataFrame, column: str, settings: TimeSettings, guess_zone: bool = False
) -> Stamps:
    """The times in a column of datetimes or text.

    An abbreviation that names several zones is refused, unless the setting `timezone` settles it
    or the caller, to whom only intervals matter, allows to `guess_zone`.
    """
    values, form = frame[column], units_of(frame, [column]).get(column, "")
    if values.dtype.kind == "f":
        values = values.astype("str").str.removesuffix(".0")
    if values.dtype.kind != "M":
        cells = text_cells(values)
        cells = pc.if_else(numbers.is_missing(cells), None, cells)
        values = _iso_times(cells)
    if values is None:
        stamps = _read_text(frame, column, cells, as_stated(form, settings), guess_zone)
    else:
        stamps = Stamps(dict.fromkeys(ORDERS, epoch_seconds(values)), True, bool(values.dt.tz))
    # Times under a heading such as `Time (UTC)` are not the local ones of the setting.
    offset = stated_offset(zone) if (zone := ZONE.fullmatch(form)) else None
    if settings.timezone and stamps.dated and not stamps.zoned and isinstance(offset, float):
        stamps.readings = {order: times - offset for order, times in stamps.readings.items()}
        stamps.zoned = True
    return stamps


def _iso_times(cells: pa.Array) -> pd.Series | None:
    """The cells as datetimes if all are in the standard's own form, which is quick to read."""
    for zone in (None, "UTC"):
        # A failing cast is slow, so a sample goes first.
        with suppress(pa.ArrowInvalid):
            cells[:200].cast(pa.timestamp("us", zone))
            return cells.cast(pa.timestamp("us", zone)).to_pandas()
    return None


def split_cells(
    cells: pa.Array,
) -> tuple[np.ndarray, np.ndarray, list[str], list[float | str | None]]:
    """Cells as their time of day [s] or NaN, and their index into a list of dates and of zones.

    A zone is an offset [s] or an abbreviation. What is neither a time nor a zone is the date.
    """
    cells = pc.replace_substring_regex(cells, "[\u00a0\u202f]", " ")
    cells = pc.replace_substring(cells, "\u2212", "-")
    if not pc.all(pc.match_substring_regex(cells, r"(^|[\sT])\d+:\d\d")).as_py():
        for written, plain in _CLOCKS:
            cells = pc.replace_substring_regex(cells, written, plain)
    parts = pc.extract_regex(cells, _CELL)

    def number(name: str, start: str = "0") -> np.ndarray:
        digits = pc.binary_join_element_wise(start, pc.struct_field(parts, name), "")
        return digits.cast(pa.float64()).to_numpy(zero_copy_only=False)

    hours, half = number("h"), pc.utf8_lower(pc.struct_field(parts, "half")).fill_null("")
    morning, evening = (np.asarray(pc.equal(half, letter)) for letter in "ap")
    hours = np.where((morning | evening) & (hours <= 12), hours % 12 + 12 * evening, hours)
    clock = 3600 * hours + 60 * number("m") + number("s") + number("f", "0.") + number("ms", "0.")
    around = pc.binary_join_element_wise(
        *(pc.struct_field(parts, n) for n in ("before", "after")), "\n"
    )
    rest = pc.coalesce(around, cells).dictionary_encode()
    dates, zones = [], []
    for text in rest.dictionary.to_pylist():
        before, _, after = text.partition("\n")
        zone = ZONE.match(after)
        # The month in `10:00 Oct 3 2024` is no zone.
        if zone and zone["name"] and read_day(after):
            zone = None
        dates.append(f"{before} {after[zone.end() :] if zone else after}".strip(" ,"))
        zones.append(stated_offset(zone) if zone else None)
    return clock, np.asarray(rest.indices), dates, zones


def _read_text(
    frame: pd.DataFrame, column: str, cells: pa.Array, settings: TimeSettings, guess_zone: bool
) -> Stamps:
    rows, distinct = pd.factorize(cells.to_pandas())
    clock, codes, dates, zones = split_cells(pa.array(distinct.to_numpy(), pa.string()))

    def by_row(values: np.ndarray, blank: float | bool = np.nan) -> np.ndarray:
        return np.append(values, blank)[rows]  # a missing cell's code is -1

    def refuse(bad: np.ndarray, why: str) -> None:
        refuse_cells(frame, column, by_row(np.asarray(bad)[codes], False), why)

    if not dates[0]:
        why = "is not a time of day like the others. Write it as 14:30, or all as 2024-01-31 14:30."
        refuse(np.array([*map(bool, dates)]), why)
        return Stamps(dict.fromkeys(ORDERS, by_row(clock)), False, zones != [None])

    refuse_cells(frame, column, by_row(clock > DAY, False), _NO_DATE)
    days = _days(dates, settings, refuse)
    year = as_datetimes(next(iter(days.values()))[:1])[0].year
    named = _named_offsets(zones, year, settings.timezone, guess_zone, refuse)
    if zoned := any(zone is not None for zone in zones):
        why = "has no time zone, unlike other rows. Give all or none one."
        refuse(np.array([zone is None for zone in zones]), why)
    offsets = np.array([named[zone] if isinstance(zone, str) else zone or 0 for zone in zones])
    clock = np.nan_to_num(clock) - offsets[codes]
    # Orders that agree share one array.
    shared = {id(midnights): midnights for midnights in days.values()}
    shared = {key: by_row(midnights[codes] + clock) for key, midnights in shared.items()}
    readings = {order: shared[id(midnights)] for order, midnights in days.items()}
    example = f"{source_of(frame)}, column '{column}': '{distinct[0]}'"
    return Stamps(readings, True, zoned, named, example)


def _days(dates: list[str], settings: TimeSettings, refuse: Refuse) -> dict[Order, np.ndarray]:
    """The midnight of each date, in each order that fits them all."""
    read = [read_day(date) for date in dates]
    days = {order: np.array([day.get(order, np.nan) for day in read]) for order in ORDERS}
    orders = allowed_orders(settings)
    failures = {order: np.isnan(days[order]) for order in orders}
    refuse(min(failures.values(), key=np.sum), _NO_DATE)
    fitting = [order for order in orders if not failures[order].any()]
    if all(np.array_equal(days[order], days["dmy"]) for order in ORDERS):
        return dict.fromkeys(ORDERS, days["dmy"])
    # Nobody writes the month first with dots.
    if "dmy" in fitting and re.match(r"\d+\.", dates[0]):
        fitting = [order for order in fitting if order != "mdy"]
    return {order: days[order] for order in fitting}


def _named_offsets(
    zones: list[float | str | None], year: int, timezone: str | None, guess: bool, refuse: Refuse
) -> dict[str, float]:
    """The offset [s] of each abbreviation among `zones`."""
    names = sorted({zone for zone in zones if isinstance(zone, str)})
    if names in ([], ["GMT"]):
        return dict.fromkeys(names, 0.0)
    if timezone and {*names} <= abbreviations(timezone, year).keys():
        return {name: abbreviations(timezone, year)[name] for name in names}
    together = next(zones_using(names, year), None) is not None
    offsets = {}
    for name in names:
        meanings: dict[float, str] = {}
        for zone in zones_using(names if together else [name], year):
            meanings.setdefault(abbreviations(zone, year)[name], zone)
            if guess and together:
                break
        if len(meanings) != 1:
            fault = (
                f"names several zones ({', '.join(meanings.values())})"
                if meanings
                else "is no known zone"
            )
            cure = (
                "Write an offset such as -06:00, or name the zone: --set timezone=America/Chicago."
            )
            refuse(
                np.array([zone == name for zone in zones]), f"ends in {name}, which {fault}. {cure}"
            )
        (offsets[name],) = meanings
    return offsets
