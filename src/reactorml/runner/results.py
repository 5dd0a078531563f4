"""Reading the outputs of finished cases."""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from reactorml.errors import InputError
from reactorml.files.tables.cells import split_lines
from reactorml.files.tables.io import read_table
from reactorml.frames import find_column
from reactorml.frames.numbers import NUMBER, read_number
from reactorml.names import match_heading, suggestion
from reactorml.runner.cases import Case
from reactorml.runner.settings import CodeSettings, Reading
from reactorml.runner.supervisor import STDOUT

# Old formats print 1.4326 E+03 and 0.14326E 04, where a blank ends neither a cell nor a number.
_SPLIT_EXPONENT = re.compile(
    r"(?<![\w.])(\d*\.\d*|\d+)(?: +([eEdD]) ?([-+]\d{1,3}|\d\d)|([eEdD]) ([-+]?\d\d))(?![\w.])"
)
# All that might belong to one number, whether or not it can be read.
_SPELLING = re.compile(
    rf"(?!(?<=[\w.])[-+]){NUMBER}(?: *[eEdD]\d+| ?[x*\u00d7\u00b7] ?10\S*)?",
)
_UNIT = re.compile(r"(.*?)(?:\s+(?![eEdD][-+]?\d+$|[x*\u00d7\u00b7]+10)([^\s\d.+\-,]\S*))?")
# Monte Carlo codes print a standard error after each result.
_AFTER_VALUE = re.compile(rf"\s*(?:\+/?-|\u00b1)\s*{NUMBER}(?:\s*%)?|\s[#!].*")
_NEXT_PAIR = re.compile(r"[,;]\s*(?=[^\W\d][^=,;]{0,80}=)|\s(?=[^\W\d]\w*\s*=)")
_FIXED_WIDTH = re.compile(r"\.\{\d+\}")


class Printed(NamedTuple):
    """A number, NaN if there is none, and the unit that follows it."""

    value: float
    unit: str | None = None


class UnreadableError(Exception):
    """Why a case that ended well has no usable outputs."""


def named_values(text: str, wanted: Callable[[str], object] = bool) -> dict[str, Printed]:
    """What a JSON object, `name = value` lines or a one-row table holds.

    The first form that gives a number for a `wanted` name is the one read.
    """
    joined = _joined(text)
    for form in (_json(text), _lines(joined, "="), _table(joined), _lines(joined, ":")):
        values = {name: Printed(read_number(value), *unit) for name, value, *unit in form}
        if any(wanted(name) and not math.isnan(own.value) for name, own in values.items()):
            return values
    return {}


def read_outputs(case: Case, settings: CodeSettings, inputs: Sequence[str]) -> dict[str, Printed]:
    """The outputs that the settings name, all finite; or else every named value, NaN included."""
    default = settings.results or Path(STDOUT)
    if not (readings := settings.readings):
        return named_values(_text(case, default), lambda name: name not in inputs)
    values = {}
    for name, reading in readings.items():
        file = reading.file or default
        values[name] = _read_one(name, reading, case, file, len(readings) == 1)
        if math.isnan(values[name].value):
            raise UnreadableError(f"'{name}' in {file} is not a finite number")
    return values


def _text(case: Case, file: Path) -> str:
    """What the code wrote to `file`."""
    if not (case.folder / file).is_file():
        raise UnreadableError(f"the code wrote no {file}")
    inherited = b"" if file == Path(STDOUT) else case.inherited(file)
    if inherited is None:
        raise UnreadableError(f"the code did not write {file}, which came with the template")
    content = (case.folder / file).read_bytes()
    if inherited and content.startswith(inherited):
        # The code has added to the template's file, of which only a table's heading still counts.
        heading = inherited.partition(b"\n")[0]
        kept = b"" if _SPELLING.search(re.sub(r"[^\W\d]\w*", "", _decoded(heading))) else heading
        content = kept + b"\n" + content[inherited.rfind(b"\n") + 1 :]
    return _decoded(content)


def _decoded(content: bytes) -> str:
    return content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n")


def _joined(text: str) -> str:
    return _SPLIT_EXPONENT.sub(lambda found: "".join(filter(None, found.groups())), text)


def _read_one(name: str, reading: Reading, case: Case, file: Path, alone: bool) -> Printed:
    text = _text(case, file)
    if reading.regex is not None:
        if not (matches := list(re.finditer(reading.regex, text, re.MULTILINE))):
            raise UnreadableError(f"nothing in {file} matches the regex of '{name}'")
        return Printed(read_number(_whole_number(matches[-1])))
    if isinstance(reading.column, int):
        last = next(reversed(_data_lines(_joined(text))), "")
        (cells,) = split_lines([last.replace("(", " ").replace(")", " ")])
        if len(cells) < reading.column:
            raise UnreadableError(f"the last row of {file} has no column {reading.column}")
        return Printed(read_number(cells[reading.column - 1]))
    if reading.column is not None:
        try:
            table = read_table(case.folder / file)
            return Printed(read_number(table[find_column(table, reading.column)].iloc[-1]))
        except InputError as error:
            raise UnreadableError(str(error).replace(f"{case.folder}/", "").rstrip(".")) from error
    for values in (named_values(text, lambda key: match_heading(name, [key])), named_values(text)):
        if found := match_heading(name, values):
            return values[found]
    if alone and not math.isnan(lone := read_number(text)):
        return Printed(lone)
    raise UnreadableError(
        f"{file} gives no number for '{name}'.{suggestion(name, values)}".rstrip(".")
    )


def _whole_number(match: re.Match[str]) -> str:
    """The regex's group, widened to all of the number if it caught only a part."""
    (start, end), text = match.span(1), match.string
    if start == end or _FIXED_WIDTH.search(match.re.pattern):
        return match[1] or ""
    for spelling in _SPELLING.finditer(text, text.rfind("\n", 0, start) + 1):
        if spelling.end() >= end:
            if spelling.start() > start:
                break
            # A comma between digits may be a decimal mark or part thousands.
            cut = end == match.end() and re.match(r",\d", text[spelling.end() :][:2])
            return "" if cut and "." not in spelling[0] else spelling[0]
    return match[1]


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


def _lines(text: str, sign: str) -> Iterator[tuple[str, str, str | None]]:
    for line in _data_lines(text):
        while sign in line:
            name, _, line = line.partition(sign)
            value, *rest = _NEXT_PAIR.split(line.strip(), maxsplit=1)
            line = "".join(rest)
            value = _AFTER_VALUE.sub("", value).strip().rstrip(",;")
            if name.strip() and (parts := _UNIT.fullmatch(value)):
                yield name.strip(), parts[1], parts[2]


def _table(text: str) -> Iterator[tuple[str, str]]:
    lines = [line for line in text.splitlines() if line.strip()][-2:]
    if len(lines) == 2:
        names, cells = split_lines([lines[0].lstrip("#% "), lines[1]])
        if len(names) == len(cells) and all(math.isnan(read_number(name)) for name in names):
            yield from zip(names, cells, strict=True)


def _data_lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line and line[0] != "#"]
