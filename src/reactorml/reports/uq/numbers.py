"""Numbers as the analyses' reports write them."""

import math


def with_spread(mean: float, std: float) -> str:
    """`1.057 ± 0.058`: two digits of the standard deviation, and the mean to the same place."""
    if not 0 < std < math.inf:
        return f"{mean:.6g}"
    place = math.floor(math.log10(std)) - 1
    size = math.floor(math.log10(max(abs(mean), std)))
    if -3 <= size < 6:
        return f"{mean:.{max(-place, 0)}f} ± {std:.{max(-place, 0)}f}"
    unit = 10.0**size
    return f"({mean / unit:.{size - place}f} ± {std / unit:.{size - place}f})e{size}"


def rounded(value: float, spread: float) -> str:
    """A value with the digits that show a hundredth of its spread, or six if it has none."""
    if not (value and spread):
        return f"{value:.6g}"
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(spread)) + 3
    return f"{value:.{min(max(digits, 3), 12)}g}"


def chance(probability: float) -> str:
    """A percentage, or a power of ten for a rare event."""
    if not probability:
        return "0"
    return f"{100 * probability:.3g}%" if probability >= 1e-4 else f"{probability:.1e}"
