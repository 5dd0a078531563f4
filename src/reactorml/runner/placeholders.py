"""`{column}` and `{column:format}` in text that has braces of its own."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from reactorml.errors import InputError
from reactorml.names import match_heading, suggestion

Value = str | int | float

# An OpenFOAM block holds a semicolon or starts with white space, and a macro starts with $.
_INSIDE = r"[^{}\s;](?:[^{}\n;]{0,200}[^{}\s;])?"
_BRACES = re.compile(rf"(?<!\$)(?:\{{\{{(?P<escaped>{_INSIDE})\}}\}}|\{{(?P<inside>{_INSIDE})\}})")
_LOOKS_MEANT = re.compile(r"[^\W\d]\w*(:\S*)?")
_PRECISION = re.compile(r"(?:\.\d+)?[eEfFgG%]?$")


@dataclass(frozen=True)
class Placeholder:
    """One place for a value."""

    column: str
    format: str
    place: str

    def fill(self, values: Mapping[str, Value]) -> str:
        value = values[self.column]
        # A whole number is written alike whether or not its column also holds fractions.
        spellings = [value]
        if not isinstance(value, str) and float(value).is_integer() and abs(value) < 1e15:
            spellings = [int(value), float(value)]
        for spelling in spellings:
            try:
                return format(spelling, self.format)
            except ValueError:
                continue
        raise InputError(
            f"{self.place}: the format '{self.format}' does not suit {self.column} = {value!r}. "
            "Use one of Python's, such as .6e for a number or d for a whole one."
        )

    def received(self, values: Mapping[str, Value]) -> Value:
        """The value that the code is given, once the format has rounded or cut it."""
        value = values[self.column]
        # Widths, signs and separators lose nothing.
        precision = _PRECISION.findall(self.format)[0]
        if not precision:
            return value
        text = replace(self, format=precision).fill(values)
        return text if isinstance(value, str) else float(text.replace("%", "e-2"))


class Text:
    """Text cut at its placeholders. `{{name}}` stands for a literal `{name}`."""

    def __init__(self, text: str, columns: Sequence[str], source: str, cure: str = "") -> None:
        self.parts: list[str | Placeholder] = []
        end, line, counted = 0, 1, 0
        for found in _BRACES.finditer(text):
            inside = found["escaped"] or found["inside"]
            name, spec = inside, ""
            if ":" in inside and inside not in columns:
                name, _, spec = inside.rpartition(":")
            column = None if spec.startswith(" ") else match_heading(name, columns)
            if column is None and not _LOOKS_MEANT.fullmatch(inside):
                continue
            line, counted = line + text.count("\n", counted, found.start()), found.start()
            place = f"{source}, line {line}" if "\n" in text else source
            self.parts.append(text[end : found.start()])
            end = found.end()
            if found["escaped"]:
                self.parts.append(f"{{{inside}}}")
            elif column is not None:
                self.parts.append(Placeholder(column, spec, place))
            else:
                guess = suggestion(name, columns) or f" The columns are: {', '.join(columns)}."
                raise InputError(
                    f"{place}: {found[0]} names no column of the table.{guess} "
                    f"If it is no placeholder, write {{{found[0]}}}{cure}."
                )
        self.parts.append(text[end:])
        self.placeholders = [part for part in self.parts if isinstance(part, Placeholder)]

    def fill(self, values: Mapping[str, Value]) -> str:
        return "".join(part if isinstance(part, str) else part.fill(values) for part in self.parts)
