"""The numbers that codes write for no value, such as -9999 and 1e30."""

import re
from collections.abc import Sequence

import numpy as np

_NINES = re.compile(r"-9{3,}(\.9+|\.25)?|9{4,}(\.9+)?|999\.9+|-?21474836(47|48)")
# Round powers, nines, netCDF's fill, and the largest single and double precision numbers.
_HUGE = re.compile(
    r"(1\.0000|9\.9+0*)e\+(19|20|29|3\d|9[89]|\d{3})|9\.9692e\+36|3\.40\d*e\+38|.*308"
)
NEAR_NINES, NEAR_HUGE = 1.25, 100.0
"""A value that looks like a fill is a result if another case's is within this factor of it."""


def fill_values(values: np.ndarray, listed: Sequence[float] | None) -> np.ndarray:
    """Which of an output's values, shape (n_cases,), stand for no value: by default the usual."""
    if listed is not None:
        return np.isin(values, listed)
    factors = {}
    for value in np.unique(values[np.abs(values) >= 999]).tolist():
        if _NINES.fullmatch(f"{value:.15g}"):
            factors[value] = NEAR_NINES
        elif _HUGE.fullmatch(f"{abs(value):.4e}"):
            factors[value] = NEAR_HUGE
    ordinary = values[~np.isin(values, list(factors))]
    lone = [
        value
        for value, factor in factors.items()
        if not ((ordinary / value > 1 / factor) & (ordinary / value < factor)).any()
    ]
    return np.isin(values, lone)


def lone_flags(values: np.ndarray) -> np.ndarray:
    """Which values are a -1 or -99 that repeats, in an output that is otherwise never negative."""
    flags = np.unique(values[values < 0])
    found = values < 0
    plain = len(flags) == 1 and flags[0] in (-1, -9, -99, -99.9) and found.sum() > 1
    # Among whole numbers, such as a sign or a count, -1 is a value like any other.
    return found & bool(plain and (values[values > 0] % 1).any())
