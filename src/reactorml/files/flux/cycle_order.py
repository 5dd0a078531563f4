"""Which cycle came first: by dates or, without them, by the numbers in the cycles' names."""

import logging
import re

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.names import listed
from reactorml.times.days import ORDERS, read_day

logger = logging.getLogger(__name__)

_STAGES = {"boc": " 1", "moc": " 2", "eoc": " 3"}
_CURE = "Give them a column of dates or, if they stand oldest first, add --set cycle_order=given."


def chronological_rows(scans: pd.DataFrame, by_names: bool) -> np.ndarray:
    """The positions of the rows, a cycle at a time from the oldest."""
    codes, cycles = pd.factorize(scans["cycle"])
    names = list(cycles)
    if (starts := _starts(scans)) is not None:
        # Maps of one day go by their names, if those tell.
        readings = _readings(names) if by_names and starts.duplicated().any() else []
        order = sorted(readings[0] if readings and names not in readings else names, key=starts.get)
    else:
        order = _by_names(names) if by_names else names
    return np.argsort(pd.Index(order).get_indexer(cycles)[codes], kind="stable")


def _starts(scans: pd.DataFrame) -> pd.Series | None:
    """Each cycle's first date or timestamp, if all have one."""
    for name in ("date", "time"):
        if name in scans and scans[name].dtype.kind == "M":
            starts = scans[name].groupby(scans["cycle"]).min()
            if starts.isna().any() and name == "date":
                raise InputError(
                    f"Cycle {starts.index[starts.isna()][0]} has no date, so the cycles cannot be "
                    "put in order. Give every cycle a date, or none."
                )
            if starts.notna().all():
                return starts
    return None


def _by_names(names: list[str]) -> list[str]:
    """The cycles from the oldest, given in the order of the files."""
    readings = _readings(names)
    if len(names) < 2 or names in readings:
        return names
    if not readings:
        logger.warning(
            "The names of the cycles do not tell their order, so the last one given, %s, is taken "
            "for the latest. %s",
            *(names[-1], _CURE),
        )
        return names
    if names[::-1] in readings:
        order = names[::-1]
    elif names == sorted(names) or all(reading == readings[0] for reading in readings):
        order = readings[0]
    else:
        raise InputError(f"The order of the cycles {listed(names, 6)} is unclear. {_CURE}")
    logger.warning(
        "The cycles are put in the order of their names, from %s to %s. If that is wrong: %s",
        *(order[0], order[-1], _CURE[0].lower() + _CURE[1:]),
    )
    return order


def _readings(names: list[str]) -> list[list[str]]:
    """The orders that the names may mean, the likeliest first. Equal names stay as given."""
    # A date may follow a word, and may lack its day.
    for form in (str, lambda name: re.sub(r"^\D+", "", name), "1 {}".format):
        days = [read_day(form(name)) for name in names] if read_day(form(names[0])) else [{}]
        if orders := [order for order in ORDERS if all(order in d for d in days)]:
            return [_sorted(names, [day[order] for day in days]) for order in orders]
    plain = [re.sub("|".join(_STAGES), lambda m: _STAGES[m[0]], name.lower()) for name in names]
    starts = {re.sub(r"[\W_]", "", re.split(r"\d", name)[0]) for name in plain}
    digits = [re.findall(r"\d+", name) for name in plain]
    if len(starts) > 1 or not all(digits):
        return []
    numbers = [tuple(map(int, parts)) for parts in digits]
    keys: list[list] = [numbers]
    if all(len(parts[0]) in (2, 4) for parts in digits):
        # C9903 is older than C0001, if they begin with their years.
        years = [int(parts[0][:2]) for parts in digits]
        if max(years) >= 90 and min(years) < 10 and not any(40 < year < 60 for year in years):
            return [_sorted(names, [(y < 50, n) for y, n in zip(years, numbers, strict=True)])]
    if all(len(parts) == 2 for parts in numbers):
        if not all(1950 < parts[0] < 2100 for parts in numbers):
            keys.append([parts[::-1] for parts in numbers])
        if all(1950 < parts[1] < 2100 for parts in numbers):
            del keys[:-1]
    if all(re.fullmatch(r"\D*\d+(\.\d+)?\D*", name) for name in plain):
        keys.append([float(".".join(parts)) for parts in digits])
    return [_sorted(names, key) for key in keys]


def _sorted(names: list[str], keys: list) -> list[str]:
    return [names[place] for place in sorted(range(len(names)), key=keys.__getitem__)]
