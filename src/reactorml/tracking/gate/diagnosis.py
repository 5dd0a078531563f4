"""Naming the cases that disagree with the rest, and the cause where the numbers show one."""

from typing import Any

import numpy as np

from reactorml.cases import Cases
from reactorml.names import listed

SCATTER = 0.15
"""Misses that scatter by less than this share of their size are taken for one and the same."""
FAR = 2.0
"""An input this many of the other cases' ranges beyond that range is not merely new ground."""


def diagnose(cases: Cases, model: Any, missed: np.ndarray, usual: np.ndarray) -> str:
    """A sentence on the cases that disagree with the `usual` ones, or nothing if none does.

    `missed` marks those that the model misses by far. Both are masks of shape (n_cases,).
    """
    odd, cause = _odd_input(cases, usual)
    if not odd.any():
        odd = missed
        cause = _odd_output(cases.readings(model, np.flatnonzero(odd))) if odd.any() else None
    if not odd.any():
        return ""
    names = list(dict.fromkeys(cases.names[odd].tolist()))
    ending = "" if len(names) == 1 else "es" if cases.noun.endswith("h") else "s"
    subject = f"The {cases.noun}{ending} {listed(names)} disagree{'' if ending else 's'}"
    return f"{subject} with the rest{f': {cause}' if cause else ''}."


def _odd_input(cases: Cases, usual: np.ndarray) -> tuple[np.ndarray, str | None]:
    """The cases in which an input lies far beyond its usual range, and that in words."""
    for name, values in cases.sizes().items():
        low, typical, high = values[usual].quantile([0, 0.5, 1])
        reach = FAR * max(high - low, SCATTER * abs(typical))
        far = ((values < low - reach) | (values > high + reach)).to_numpy()
        if far.any():
            own = values[far].median()
            factor = _power_of_ten(values[~usual].median() / typical if typical else np.nan)
            factor = factor or _power_of_ten(own / typical if typical else np.nan)
            hint = f", a factor of {factor:g}" if factor else " or an offset"
            cause = "a fill value" if _is_fill(own) else f"another unit{hint}"
            others = f"{low:.4g}" if low == high else f"{low:.4g} to {high:.4g}"
            return (
                far,
                f"{name} reaches {own:.4g} there and {others} elsewhere, which suggests {cause}",
            )
    return np.zeros_like(usual), None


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
    whole = np.rint(exponent)
    return float(10**whole) if whole and abs(exponent - whole) < 0.15 else None


def _is_fill(value: float) -> bool:
    digits = f"{abs(value):g}".replace(".", "")
    return abs(value) >= 1e30 or (len(digits) >= 3 and set(digits) == {"9"})
