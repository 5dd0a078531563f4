"""The day that a written date means, in each order of its parts, and which order a file has."""

import re
import time
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Literal

import numpy as np

from reactorml.errors import InputError
from reactorml.times.settings import TimeSettings

Order = Literal["dmy", "mdy", "ymd"]
ORDERS: tuple[Order, ...] = ("dmy", "mdy", "ymd")
DAY = 86400.0
# A spreadsheet's date that lost its format: days since 1899-12-30, here 1954 to 2119.
SPREADSHEET_DAYS = (20_000, 80_000)

_MONTHS = (
    "jan jän ene", "feb fév fev", "mar mär mrz", "apr avr abr", "may mai", "jun juin",
    "jul juil", "aug aoû ago", "sep", "oct okt", "nov", "dec dez déc dic",
)  # fmt: skip
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s*")
_PARTS = re.compile(r"(\d+|[^\W\d]+)(?:st|nd|rd|th)?[-/.,\s]*" * 3)


def read_day(text: str) -> dict[Order, float]:
    """Midnight of a date [s since 1970], in each order under which it is one."""
    text = _WEEKDAY.sub("", text.lower())
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)
    text = re.sub(r"^(\d{4}) ?[年년] ?(\d+) ?[月월] ?(\d+) ?[日일]$", r"\1-\2-\3", text)
    parts = re.findall(r"\d+|[^\W\d]+", re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", text))
    if len(parts) != 3 or len(text) > 40 or not _PARTS.fullmatch(text):
        return {}
    words = [place for place, part in enumerate(parts) if not part.isdecimal()]
    fixed: Order | None = "ymd" if len(parts[0]) == 4 and 0 not in words else None
    if words:
        parts[words[0]] = str(_month(parts[words[0]]))
        fixed = fixed or ("mdy" if words == [0] else "dmy")
        if words != [fixed.index("m")]:
            return {}
    days = {order: _midnight(dict(zip(fixed or order, parts, strict=True))) for order in ORDERS}
    return {order: day for order, day in days.items() if day is not None}


def _month(word: str) -> int:
    found = (n for n, starts in enumerate(_MONTHS, 1) if word.startswith(tuple(starts.split())))
    return next(found, 0)


def _midnight(parts: Mapping[str, str]) -> float | None:
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 2000 if year < 70 else 1900
    elif len(parts["y"]) != 4:
        return None
    try:
        return (date(year, int(parts["m"]), int(parts["d"])) - date(1970, 1, 1)).days * DAY
    except ValueError, OverflowError:
        return None


def as_stated(form: str, settings: TimeSettings) -> TimeSettings:
    """The settings for a column whose heading may give the `form` of its dates: mm/dd/yy."""
    if found := re.match(r"(?i)(dd?|mm?|yy(?:yy)?)[-/.]\w+[-/.]\w", form):
        first = found[1][0].lower()
        return settings.model_copy(update={"day_first": first == "d", "year_first": first == "y"})
    return settings


def allowed_orders(settings: TimeSettings) -> tuple[Order, ...]:
    """The orders that the settings leave open."""
    if settings.year_first:
        return ("ymd",)
    return ORDERS if settings.day_first is None else ("dmy" if settings.day_first else "mdy",)


def settle_order(
    columns: Sequence[Mapping[Order, np.ndarray]], example: str, intervals_only: bool = False
) -> list[Order]:
    """The one order of the dates in some columns, each given as its times [s] in each that fits.

    If only `intervals_only` matter and they are the same day first and month first, both orders
    are returned. `example` names a date that has several readings.
    """
    fitting = [order for order in ORDERS if all(order in column for column in columns)]
    if not fitting:
        raise InputError("Some dates are day first and others are not. Write them in one way.")
    if len(fitting) == 1:
        return fitting
    times = {order: np.concatenate([column[order] for column in columns]) for order in fitting}
    if all(np.array_equal(times[fitting[0]], times[o], equal_nan=True) for o in fitting[1:]):
        return fitting[:1]
    if "ymd" in times:
        past = [order for order in fitting if np.nanmax(times[order]) < time.time() + 2 * DAY]
        spans = {order: np.nanmax(t) - np.nanmin(t) for order, t in times.items()}
        if past == ["ymd"]:
            return past
        fitting.remove("ymd")
        # Days that are read as years lie far apart, so the year is last if that is no wider.
        if "ymd" in past and spans["ymd"] < min(spans[order] for order in fitting) - 1:
            raise InputError(
                f"{example} could have its year first or last. Add --set year_first=true, or "
                "else --set day_first=true or false."
            )
    if len(fitting) == 2:
        shifts = times["mdy"] - times["dmy"]
        if np.nanmax(np.abs(shifts)) < 1:
            return fitting[:1]
        if not intervals_only or np.nanmax(shifts) - np.nanmin(shifts) > 1:
            raise InputError(
                f"{example} could be day first or month first. Add --set day_first=true or false."
            )
    return fitting
