"""Reading the outputs of finished cases."""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from reactorml.errors import InputError
from reactorml.files.tables.io import read_table
from reactorml.frames import find_column
from reactorml.names import match_name, suggestion
from reactorml.runner.settings import EvaluateSettings, Reading
from reactorml.runner.supervisor import STDOUT

# Fortran writes D for E, and drops the letter before an exponent of three digits.
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))(?:[eEdD]([-+]?\d+)|([-+]\d{3}))?")
_UNIT = re.compile(r"\s+[^\s\d.+\-,][^\s]*$")
_NEXT_PAIR = re.compile(r"[,;]\s*(?=[^\W\d][^=,;]{0,80}=)|\s(?=[^\W\d]\w*\s*=)")


class UnreadableError(Exception):
    """Why a case that ended well has no usable outputs."""


def number(value: Any) -> float:
    """A value as a number, or NaN unless all of it is a finite one."""
    found = _NUMBER.fullmatch(str(value).strip())
    result = float(f"{found[1]}e{found[2] or found[3] or 0}") if found else math.nan
    return result if math.isfinite(result) else math.nan


def named_values(text: str, wanted: Callable[[str], object] = bool) -> dict[str, float]:
    """What a JSON object, `name = value` lines or a one-row table holds; NaN for non-numbers.

    The first form that gives a number for a `wanted` name is the one read.
    """
    for pairs in (_json(text), _lines(text, "="), _table(text), _lines(text, ":")):
        values = {name: number(value) for name, value in pairs}
        if any(wanted(name) and not math.isnan(value) for name, value in values.items()):
            return values
    return {}


def read_outputs(
    folder: Path, settings: EvaluateSettings, inputs: Sequence[str]
) -> dict[str, float]:
    """The outputs that the settings name, all finite; or else every named value, NaN included."""
    default = settings.results or Path(STDOUT)
    if not settings.readings:
        return named_values(_text(folder, default), lambda name: name not in inputs)
    values = {}
    for name, reading in settings.readings.items():
        file = reading.file or default
        values[name] = _read_one(name, reading, folder, file, len(settings.readings) == 1)
        if math.isnan(values[name]):
            raise UnreadableError(f"'{name}' in {file} is not a finite number")
    return values


def _text(folder: Path, file: Path) -> str:
    if not (folder / file).is_file():
        raise UnreadableError(f"the code wrote no {file}")
    return (folder / file).read_text(encoding="utf-8-sig", errors="replace")


def _read_one(name: str, reading: Reading, folder: Path, file: Path, alone: bool) -> float:
    text = _text(folder, file)
    if reading.regex is not None:
        if not (matches := re.findall(reading.regex, text, re.MULTILINE)):
            raise UnreadableError(f"nothing in {file} matches the regex of '{name}'")
        return number(matches[-1])
    if isinstance(reading.column, int):
        cells = _cells(next(reversed(_data_lines(text)), "").replace("(", " ").replace(")", " "))
        if len(cells) < reading.column:
            raise UnreadableError(f"the last row of {file} has no column {reading.column}")
        return number(cells[reading.column - 1])
    if reading.column is not None:
        try:
            table = read_table(folder / file)
            return number(table[find_column(table, reading.column)].iloc[-1])
        except InputError as error:
            raise UnreadableError(str(error).replace(f"{folder}/", "").rstrip(".")) from error
    for values in (named_values(text, lambda key: match_name(name, [key])), named_values(text)):
        if found := match_name(name, values):
            return values[found]
    if alone and not math.isnan(number(text)):
        return number(text)
    raise UnreadableError(
        f"{file} gives no number for '{name}'.{suggestion(name, values)}".rstrip(".")
    )


def _json(text: str) -> Iterator[tuple[str, Any]]:
    """The last object that begins a line, wherever it is in a log."""
    last: dict[str, Any] = {}
    end = 0
    for start in re.finditer(r'^[ \t]*(?=\{\s*")', text, re.MULTILINE):
        if start.end() >= end:
            with suppress(ValueError):
                last, end = json.JSONDecoder().raw_decode(text, start.end())
    return _flattened(last)


def _flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _lines(text: str, sign: str) -> Iterator[tuple[str, str]]:
    for line in _data_lines(text):
        while sign in line:
            name, _, line = line.partition(sign)
            value, *rest = _NEXT_PAIR.split(line.strip(), maxsplit=1)
            line = "".join(rest)
            if name.strip():
                yield name.strip(), _UNIT.sub("", value.strip().rstrip(",;"))


def _table(text: str) -> Iterator[tuple[str, str]]:
    lines = [line for line in text.splitlines() if line.strip()][-2:]
    if len(lines) == 2:
        header = lines[0].lstrip("#% ")
        separator = next((sign for sign in ";\t," if sign in header), None)
        names, cells = _cells(header, separator), _cells(lines[1], separator or " ")
        if len(names) == len(cells) and all(math.isnan(number(name)) for name in names):
            yield from zip(names, cells, strict=True)


def _data_lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]


def _cells(line: str, separator: str | None = None) -> list[str]:
    separator = separator or next((sign for sign in ";," if sign in line), " ")
    return [cell.strip().strip('"') for cell in line.split(None if separator == " " else separator)]
