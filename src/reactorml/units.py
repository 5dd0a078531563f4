"""Units as engineers write them, and conversion between them.

Pint knows the sizes. It takes half a second to start, so it is asked only about two units that
still differ once their spelling is evened out.
"""

import re
import unicodedata
from collections import Counter
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from reactorml.errors import InputError
from reactorml.names import split_heading

if TYPE_CHECKING:
    from pint import UnitRegistry

# What each spelling stands for, in any letter case. Pint would read C as coulombs, F as farads, cts
# as carats and mil as an angle. Burnup is always per mass of heavy metal.
_SPELLINGS = {
    "degC": "c °c oc degc degreec degreesc celsius °celsius",
    "degF": "f °f of degf degreef degreesf fahrenheit °fahrenheit",
    "degR": "°r degr rankine",
    "K": "k °k degk kelvin kelvins",
    "ms": "ms msec msecs millisecond milliseconds",
    "s": "s sec secs second seconds",
    "min": "min mins minute minutes",
    "h": "h hr hrs hour hours",
    "d": "d day days",
    "m": "m meter meters metre metres",
    "cm": "cm",
    "mm": "mm",
    "um": "um μm micron microns",
    "inch": 'in inch inches "',
    "ft": "ft foot feet",
    "thou": "mil mils",
    "kg": "kg kgu kghm",
    "t": "t tu thm mt mtu mthm tonne",
    "lb": "lb lbs lbm",
    "kW": "kw kwt kwth",
    "MW": "mw mwt mwth",
    "kPa": "kpa",
    "MPa": "mpa",
    "psi": "psi psia",
    "bar": "bar bara",
    "Btu": "btu",
    "percent": "% percent pct",
    "fraction": "fraction",
    "degree": "° deg degrees",
    "count": "count counts cts",
    "count/s": "cps",
    "count/min": "cpm",
    "gallon/min": "gpm",
    "MW*d": "mwd",
    "GW*d": "gwd",
}
_MEANINGS = {word: unit for unit, words in _SPELLINGS.items() for word in words.split()}
# Where the letter case is all that tells a prefix.
_AS_WRITTEN = ("mW", "mPa", "mT", "Mm", "mS")
_FACTOR = re.compile(
    r"""((?:[^\W\d_]|[°%$"])+)(?:(?:\^|\*\*)?([-+]?\d)(?![\d.]))?[\s*.·⋅-]*""",
)
_MULTIPLE = re.compile(r"[x\u00d7]?\s*(?:(1e|10\^|10\*\*)([-+]?\d+)|(10*)(?=[\s/]|$))\s*")
_FAMILIAR = re.compile(
    r"[kMGmμun]?(W|Wh|Pa|J|eV|g|m|s|A|V|Hz|N|L|l|Gy|Sv|Bq|Ci|mol|lb)|(?i:pp[mb]|pcm|steps?|efp[dhy]"
    r"|psi[gd]|barg|mbar|atm|rpm|dpa|barns?|cents?|\$|[aw]t%|y(ea)?rs?|rad|gal|gallon|n|cfm)"
)
_NO_UNIT = re.compile(r"[-=\u2013\u2014]*|1|n/?a|none|(dimension|unit)less|units?:?", re.IGNORECASE)
# A temperature of this name is a difference, which has no zero point to shift.
_DIFFERENCE = re.compile(
    r"(?i:delta|δ|diff(?!us)|sub.?cool|super.?heat|margin|uncert|sigma|toleran)"
    r"|(?<![A-Za-z])(?i:dt|dtemp|std|stdev|sd|err|error|rise|drop|change|increase|offset|bias)"
    r"(?![a-z])|(?<![A-Za-z])dT|(?<=[a-z])(Rise|Drop|Change|Error|Offset|Bias)"
)
_LENGTHS = ("mm", "cm", "m", "inch", "ft")
_TIMES = ("ms", "s", "min", "h", "d")
_SCALES = {"degC", "degF"}
# Short, long or metric: these are labels, like the units that Pint does not know.
_AMBIGUOUS = ("ton", "tons")
_DIGITS = 13


def stated_unit(cell: str) -> str | None:
    """The unit in a cell such as `[kW/m]`, or None for one that says there is none, such as `-`."""
    cell = cell.strip()
    if bracketed := re.fullmatch(r"\[(.*)\]|\(((?:[^()]|\([^()]*\))*)\)", cell):
        cell = (bracketed[1] or bracketed[2] or "").strip()
    return None if _NO_UNIT.fullmatch(cell) else cell


def heading_unit(heading: str) -> str | None:
    """The unit in a heading such as `power (kW/m)`."""
    return stated_unit(split_heading(heading)[1] or "")


def ending_unit(heading: str) -> str | None:
    """The unit of length or time that ends a heading without brackets: `z_mm`, `time/min`."""
    word = re.split(r"[\s_/,]+", heading.strip())[-1]
    # `H` and `d` alone are names for a height or a depth.
    known = _MEANINGS.get(word.casefold()) in _LENGTHS + _TIMES
    return word if known and (len(word) > 1 or word != heading.strip()) else None


def is_familiar(unit: str) -> bool:
    """Whether text is surely a unit, and not a name or a remark."""
    _, powers = _factors(unit)
    return bool(powers) and all(name in _SPELLINGS or _FAMILIAR.fullmatch(name) for name in powers)


def is_time(unit: str) -> bool:
    """Whether a unit is one of milliseconds to days."""
    return _MEANINGS.get(unit.casefold()) in _TIMES


def label(name: str, unit: str | None) -> str:
    """A column's name with its unit, once, for an axis or a table."""
    return name if not unit or heading_unit(name) == unit else f"{name} ({unit})"


def is_difference(name: str) -> bool:
    """Whether a column's name says that it is a difference, as `subcooling` and `dT` do."""
    return bool(_DIFFERENCE.search(split_heading(name)[0]))


def conversion(unit: str, to: str, difference: bool = False) -> tuple[float, float] | None:
    """The factor and the offset that take values from `unit` to `to`, or None if none do.

    A `difference` of temperatures has no offset. What Pint does not know, such as `pcm`, is a
    label that must be in both units.
    """
    (size, given), (wanted_size, wanted) = _factors(unit), _factors(to)
    ratio = Counter(given)
    ratio.subtract(wanted)
    ratio = Counter({name: power for name, power in ratio.items() if power})
    if not ratio:
        return size / wanted_size, 0.0
    registry = _registry()
    labels: Counter[str] = Counter()
    left = registry.Quantity(size / wanted_size)
    for name, power in ratio.items():
        known = name in _SCALES or (name.isalpha() and registry.parse_unit_name(name))
        known = known and name not in _AMBIGUOUS
        # Pint cannot multiply decibels and the like.
        if known and (name in _SCALES or not registry.Quantity(0.0, name).to_root_units()):
            left *= registry.Quantity(1.0, f"delta_{name}" if name in _SCALES else name) ** power
        else:
            labels[name.casefold().removesuffix("s")] += power
    left = left.to_root_units()
    # Counts and angles have no dimension to Pint, but they do stay among its root units.
    if any(labels.values()) or left.unit_items():
        return None
    offset = 0.0
    if not difference and {*ratio} & _SCALES and [*given.values()] == [*wanted.values()] == [1]:
        offset = registry.Quantity(0.0, *given).to(*wanted).magnitude
    return float(f"{left.magnitude:.15g}"), round(offset, 12)


def convert(values: Any, unit: str, to: str, name: str = "", difference: bool = False) -> Any:
    """A number or an array in `unit`, as floats in `to`. `name` is what a refusal calls it."""
    if (found := conversion(unit, to, difference or is_difference(name))) is None:
        raise InputError(
            f"{name or 'A value'} is in {unit}, which cannot be converted to {to}. "
            f"Give it in {to}, or correct the unit."
        )
    values = np.asarray(values, float)
    if found != (1, 0):
        values = _rounded(values * found[0] + found[1], abs(found[1]))
    return values if values.ndim else float(values)


def _rounded(values: np.ndarray, offset: float) -> np.ndarray:
    """Without the last bits' noise, so that 30 mm is the same height as 3 cm."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** (_DIGITS - 1 - np.floor(np.log10(np.abs(values) + offset)))
        return np.where((scale >= 1) & (scale <= 1e22), np.round(values * scale) / scale, values)


@cache
def _factors(unit: str) -> tuple[float, dict[str, int]]:
    """A unit's leading multiple, and the power of each of its parts.

    All that follows a slash divides, as in W/m2K and Btu/hr-ft-F.
    """
    text = re.sub("[⁺⁻]?[⁰¹²³⁴-⁹]+", r"^\g<0>", unit.strip()).replace("\u02da", "°")
    text = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    text = re.sub(r"(?i)(°|\bdeg(?:rees?)?)[ ._]*(?=[CFKR]\b|celsius|fahrenheit)", "°", text)
    text, size = re.sub(r"(?<=t)[\s.]+%", "%", text), 1.0
    if multiple := _MULTIPLE.match(text):
        size = float(multiple[3] or f"1e{multiple[2]}")
        text = text[multiple.end() :]
    powers: Counter[str] = Counter()
    for number, part in enumerate(re.sub(r"[(){}]", "", text).replace(" per ", "/").split("/")):
        if number:
            part = re.sub(r"\b(c?m|k?g|mol)(K|°[CF])\b", r"\1 \2", part)
        if _FACTOR.sub("", part).strip():
            return 1.0, {unit.strip(): 1}
        for word, power in _FACTOR.findall(part):
            meaning = word if word in _AS_WRITTEN else _MEANINGS.get(word.casefold(), word)
            above, _, below = meaning.partition("/")
            exponent = int(power or 1) * (-1 if number else 1)
            powers.update(dict.fromkeys(above.split("*"), exponent))
            powers.subtract({below: exponent} if below else {})
    return size, {name: power for name, power in powers.items() if power}


@cache
def _registry() -> UnitRegistry:
    from pint import UnitRegistry

    registry = UnitRegistry()
    registry.define("fraction = 100 percent")
    return registry
