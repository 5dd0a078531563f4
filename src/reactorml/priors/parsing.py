"""The PRIORS format: from plain Python values to checked distributions and correlations."""

import math
import re
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from reactorml.errors import InputError
from reactorml.names import match_name, name_key
from reactorml.priors.distributions import Distribution, Lognormal, Normal, Triangular, Uniform
from reactorml.priors.scipy_families import Beta, Frozen, Gamma, Gumbel, LogUniform, Weibull
from reactorml.priors.tabulated import Discrete, Histogram, Samples

DISTRIBUTIONS: dict[str, type[Distribution]] = {
    "normal": Normal,
    "uniform": Uniform,
    "lognormal": Lognormal,
    "triangular": Triangular,
    "loguniform": LogUniform,
    "beta": Beta,
    "gamma": Gamma,
    "weibull": Weibull,
    "gumbel": Gumbel,
    "discrete": Discrete,
    "histogram": Histogram,
    "samples": Samples,
}
CORRELATION = "correlation"
MAX_PARAMETERS = 2000
_EXAMPLE = "{distribution: normal, mean: 1, std: 0.1}"
_LISTS = ("values", "weights", "edges")
_LABEL = re.compile(r"[^\W\d][\w ./+-]{0,99}")


class Parsed(NamedTuple):
    """Each parameter's distribution, number or label; units; the uncertain ones' correlations."""

    parameters: dict[str, Distribution | float | str]
    units: dict[str, str]
    correlation: np.ndarray


def parse_priors(entries: Any) -> Parsed:
    """The checked content of a mapping in the PRIORS format."""
    if not isinstance(entries, Mapping) or not entries:
        raise InputError(f"No priors found. Write a line a parameter, such as `k: {_EXAMPLE}`.")
    if len(entries) > MAX_PARAMETERS:
        raise InputError(
            f"There are {len(entries):,} priors, above the limit of {MAX_PARAMETERS:,}. "
            "Keep those that the model takes."
        )
    entries = _respelt(entries, [CORRELATION], "The priors")
    # A plain number or a distribution under that key is a parameter that happens to bear the name.
    correlation = None
    if not _is_parameter(entries.get(CORRELATION)):
        correlation = entries.pop(CORRELATION, None)
    units = {}
    for name, entry in entries.items():
        if isinstance(entry, Mapping):
            entries[name] = entry = _respelt(entry, ["distribution", "unit"], f"'{name}'")
            if (unit := entry.pop("unit", None)) is not None:
                units[name] = str(unit)
    parameters = {name: _parameter(name, entry) for name, entry in entries.items()}
    names = [name for name, value in parameters.items() if isinstance(value, Distribution)]
    matrix = np.eye(len(names)) if correlation is None else _correlation(correlation, names)
    return Parsed(parameters, units, matrix)


def _is_parameter(entry: Any) -> bool:
    if isinstance(entry, Mapping):
        return match_name("distribution", entry) is not None
    return isinstance(entry, Real) or hasattr(entry, "ppf")


def _respelt(entry: Mapping[Any, Any], known: Iterable[str], owner: str) -> dict[str, Any]:
    """`entry` with the known keys in their own spelling."""
    known = list(known)
    result: dict[str, Any] = {}
    for key, value in entry.items():
        name = match_name(str(key), known) or str(key).strip()
        if name in result:
            raise InputError(f"{owner}: '{name}' is given twice. Keep one.")
        result[name] = value
    return result


def _number(value: Any) -> float | None:
    try:
        number = float(value)
    except TypeError, ValueError, OverflowError:
        return None
    return number if math.isfinite(number) and not isinstance(value, bool) else None


def _parameter(name: str, entry: Any) -> Distribution | float | str:
    if hasattr(entry, "ppf"):
        return _from_scipy(name, entry)
    if isinstance(entry, str) and _is_label(entry):
        return entry
    if not isinstance(entry, Mapping):
        if (number := _number(entry)) is None:
            shown = "blank" if entry is None else repr(entry)[:60]
            raise InputError(
                f"'{name}' is {shown}. Give a plain number, such as 0.5, or a distribution, such "
                f"as {_EXAMPLE}. A correlation matrix goes under the key '{CORRELATION}'."
            )
        return number

    entry = dict(entry)
    written = entry.pop("distribution", None)
    kind = name_key(written)
    if kind not in DISTRIBUTIONS:
        problem = "no distribution" if written is None else f"the unknown distribution '{written}'"
        raise InputError(
            f"'{name}' has {problem}. Choose from {', '.join(DISTRIBUTIONS)}, as in {_EXAMPLE}."
        )
    fields = DISTRIBUTIONS[kind].model_fields
    entry = _respelt(entry, fields, f"'{name}'")
    for key, value in entry.items():
        if key not in fields:
            # In braces, YAML reads `std: 0,1` as std 0 followed by a key 1.
            comma = " Write decimals with a point." if key[:1].isdigit() else ""
            raise InputError(
                f"'{name}': a {kind} distribution has no '{key}'. "
                f"It takes {', '.join(fields)}.{comma}"
            )
        if key in _LISTS and value is not None:
            entry[key] = _numbers(value, f"'{name}': {key}")
        elif value is not None and _number(value) is None:
            raise InputError(
                f"'{name}': {key} is {value!r}. Give a plain number in the parameter's own unit."
            )
    try:
        return DISTRIBUTIONS[kind].model_validate(entry)
    except ValidationError as error:
        rules = "; ".join(_rule(problem) for problem in error.errors())
        raise InputError(f"'{name}' ({kind}): {rules}.") from error


def _is_label(text: str) -> bool:
    """Whether text can name a choice, such as a material, and is no half-written prior."""
    word = name_key(text.partition(" ")[0])
    return bool(_LABEL.fullmatch(text)) and word not in (*DISTRIBUTIONS, "nan", "inf", "infinity")


def _numbers(values: Any, owner: str) -> list[float | None]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{owner} is {repr(values)[:60]}. Give a list, such as [1, 2.5].")
    given = list(values)
    numbers = [_number(value) for value in given]
    if None in numbers:
        raise InputError(f"{owner} holds {repr(given[numbers.index(None)])[:60]}. Give numbers.")
    return numbers


def _from_scipy(name: str, frozen: Any) -> Distribution:
    if not (hasattr(frozen, "dist") and hasattr(frozen, "pdf") and np.ndim(frozen.std()) == 0):
        raise InputError(
            f"'{name}' must be one continuous distribution with its numbers, such as "
            "scipy.stats.norm(1, 0.1). For a discrete one, list its values."
        )
    if not 0 < frozen.std() < math.inf:
        raise InputError(f"'{name}' has no finite standard deviation. Check its numbers.")
    return Frozen(given=frozen)


def _rule(problem: Mapping[str, Any]) -> str:
    if not problem["loc"]:
        return problem["msg"].removeprefix("Value error, ")
    key = problem["loc"][0]
    if problem["type"] == "missing" or problem["input"] is None:
        return f"{key} is missing"
    if key in _LISTS:
        return f"{key}: {problem['msg'].lower()}"
    rule = f"{key} is {problem['input']}, and {problem['msg'].removeprefix('Input ')}"
    return f"{rule}. For a fixed value, write a plain number" if key == "std" else rule


def _correlation(entry: Any, names: list[str]) -> np.ndarray:
    """The full matrix over `names`, from a bare matrix or from `{parameters, matrix}`."""
    listed, rows = names, entry
    if isinstance(entry, Mapping):
        entry = _respelt(entry, ["parameters", "matrix"], CORRELATION)
        chosen = entry.get("parameters")
        if set(entry) != {"parameters", "matrix"} or not (isinstance(chosen, list) and chosen):
            raise InputError(
                f"Write {CORRELATION} as {{parameters: [a, b], matrix: [[1, 0.5], [0.5, 1]]}}."
            )
        listed, rows = [], entry["matrix"]
        for written in chosen:
            name = match_name(str(written), names)
            if name is None or name in listed:
                raise InputError(
                    f"{CORRELATION} lists '{written}'{' twice' if name else ''}. List each once, "
                    f"from the parameters that have a distribution: {', '.join(names)}."
                )
            listed.append(name)
    places = [names.index(name) for name in listed]
    full = np.eye(len(names))
    full[np.ix_(places, places)] = _checked_matrix(rows, listed)
    return full


def _checked_matrix(rows: Any, names: list[str]) -> np.ndarray:
    size = len(names)
    try:
        matrix = np.array(rows, dtype=float)
    except TypeError, ValueError:
        matrix = np.empty(0)
    if matrix.shape != (size, size):
        raise InputError(
            f"The correlation matrix must have {size} rows of {size} numbers, "
            f"in the order {', '.join(names)}."
        )
    diagonal = np.eye(size, dtype=bool)
    for wrong, rule in [
        (diagonal & ~(abs(matrix - 1) < 1e-9), "be 1: give correlations, not covariances"),
        (~diagonal & ~(abs(matrix) < 1), "be above -1 and below 1"),
        (abs(matrix - matrix.T) > 1e-9, "be the same on both sides of the diagonal"),
    ]:
        if wrong.any():
            i, j = np.argwhere(wrong)[0]
            raise InputError(
                f"The correlation of '{names[i]}' with '{names[j]}' is {matrix[i, j]:g}. "
                f"It must {rule}."
            )
    if (smallest := np.linalg.eigvalsh(matrix)[0]) < 1e-12:
        raise InputError(
            f"The correlation matrix is not positive definite (smallest eigenvalue {smallest:.3g})"
            ": its entries contradict each other. Check their signs, or weaken them."
        )
    return matrix
