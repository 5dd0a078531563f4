"""Naming the cases that disagree with the rest, and the cause where the numbers show one."""

from typing import Any

import numpy as np

from reactorml.cases import Cases
from reactorml.names import listed

SCATTER = 0.15
"""Misses that scatter by less than this share of their size are taken for one and the same."""
FAR = 2.0
"""An input this many of the other cases' ranges beyond that range is not merely new ground."""


def diagnose(cases: Cases, model: Any, odd: np.ndarray, usual: np.ndarray) -> str:
    """A sentence on the `odd` cases beside the `usual` ones; both are masks of shape (n_cases,)."""
    if not odd.any():
        return ""
    names = list(dict.fromkeys(cases.names[odd].tolist()))
    plural = "es" if cases.noun.endswith("h") else "s"
    subject = f"{cases.noun}{plural * (len(names) > 1)} {listed(names)}"
    cause = _odd_input(cases, odd, usual) or _odd_output(cases.readings(model, np.flatnonzero(odd)))
    return f"The champion misses {subject} by far{f': {cause}' if cause else ''}."


def _odd_input(cases: Cases, odd: np.ndarray, usual: np.ndarray) -> str | None:
    for name, values in cases.sizes().items():
        low, high, own = values[usual].min(), values[usual].max(), values[odd].median()
        typical = values[usual].median()
        ratio = own / typical if typical else np.nan
        is_tenfold = _power_of_ten(ratio) and not low <= own <= high
        if is_tenfold or max(low - own, own - high) > FAR * max(high - low, SCATTER * abs(typical)):
            others = f"{low:g}" if low == high else f"from {low:g} to {high:g}"
            hint = f", a factor of {_power_of_ten(ratio):g}" if is_tenfold else ""
            cause = "a fill value" if _is_fill(own) else f"another unit{hint}"
            return f"{name} reaches {own:g} there and {others} elsewhere, which suggests {cause}"
    return None


def _odd_output(readings: dict[str, np.ndarray]) -> str | None:
    """The cause, in the output that is missed by most for its size."""
    if not readings:
        return None
    name = max(readings, key=lambda name: _relative_miss(*readings[name]))
    given, predicted = readings[name]
    values, counts = np.unique(given, return_counts=True)
    commonest = values[counts.argmax()]
    if _is_fill(commonest) or counts.max() > max(len(given) / 2, 1):
        return f"{name} is {commonest:g} there, which looks like a fill value for a failed run"
    offsets, ratios = given - predicted, given / np.where(predicted, predicted, np.nan)
    offset, ratio = np.median(offsets), np.median(ratios)
    by_offset = np.median(np.abs(offsets - offset))
    by_factor = np.median(np.abs(given - ratio * predicted))
    if min(by_offset, by_factor) > SCATTER * abs(offset):
        return None
    if by_factor < by_offset or (len(given) == 1 and _power_of_ten(ratio)):
        factor = _power_of_ten(ratio) or ratio
        return f"{name} is off by a factor of {factor:.3g}, as in another unit"
    if len(given) == 1:
        return f"{name} is {given[0]:g} where {predicted[0]:.5g} is expected"
    hint = ", as between °C and K" if abs(abs(offset) - 273.15) < 10 else ""
    return f"{name} is off by a constant offset of {offset:+.4g}{hint}"


def _relative_miss(given: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.abs(given - predicted).mean() / (np.abs(predicted).mean() or 1))


def _power_of_ten(ratio: float) -> float | None:
    """The power of ten that `ratio` is close to, unless that is 1."""
    exponent = np.log10(ratio) if ratio > 0 else np.nan
    return 10.0 ** round(exponent) if abs(exponent) > 0.9 and _near_whole(exponent) else None


def _near_whole(number: float) -> bool:
    return abs(number - round(number)) < 0.1


def _is_fill(value: float) -> bool:
    digits = f"{abs(value):g}".replace(".", "")
    return abs(value) >= 1e30 or (len(digits) >= 3 and set(digits) == {"9"})
