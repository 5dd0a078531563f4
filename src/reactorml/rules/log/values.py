"""What the cells of an export mean: numbers, words for positions, or no value.

A cell becomes one float, so that all kinds sort and compare alike: a number is itself, an empty
cell NaN, a bad value `BAD`, and a word a multiple of `WORD`, far above any reading.
"""

import re
import unicodedata
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.names import name_key

BAD = -np.inf
WORD = 2.0**1000
# What loggers write for no value: these, and any number of this size.
FILLS, HUGE = (-999.0, -999.25, -999.9, -9999.0, -9999.9, -99999.0, -999999.0), 1e30
_OFF = "off false no closed close shut stopped stop inactive disabled normal ok reset deenergized"
_ON = "on true yes open opened running run started start active enabled alarm set energized"
DIGITS = dict.fromkeys(_OFF.split(), 0.0) | dict.fromkeys(_ON.split(), 1.0)
# These mean no value, except in an alarm that has them as its positions.
TWO_FACED = ("none", "error")
_QUIET = {"none", "healthy", "good", "clear", "cleared", "safe", "ready", "idle", "no alarm"}
_LOUD = {"error", "trip", "tripped", "fault", "faulted", "fail", "failed", "failure", "abnormal"}
# Spellings of "missing", spreadsheets' errors, and the states that historians store for a value.
_NO_VALUE = re.compile(
    r"bad.*|(i/?o)?timeout|scanoff|no(good)?(data|value|sample|result).*|\(?null\)?|-?nan"
    r"|n/?a|n\.a\.|<na>|\\n|missing|#.*|[.?*\u2013\u2014]*|[-+]?inf(inity)?|comm(s)?fail(ure)?"
    r"|calc(failed|off)|ptcreated|intfshut|notconnect(ed)?|configure|outofserv(ice)?|arcoffline"
    r"|(over|under)range|invalid(data)?|unknown|\[\d+\].*"
)
_NUMBER = re.compile(r"[-+]?\d[\d.,' ]*")
_BOOKKEEPERS_NEGATIVE = re.compile(r"\(\d[\d.,' ]*\)|\d[\d.,' ]*-")


@dataclass(frozen=True)
class Cells:
    """A column's cells: `stored` itself, or its entries of `table`, which takes less memory."""

    stored: np.ndarray
    table: np.ndarray | None = None

    def values(self) -> np.ndarray:
        return self.stored if self.table is None else self.table[self.stored]

    def distinct(self) -> np.ndarray:
        return pd.unique(self.stored).astype(float) if self.table is None else self.table


def _without_fills(values: np.ndarray) -> np.ndarray:
    """A copy in which the numbers that stand for no value are `BAD`."""
    if np.fmin.reduce(values) > max(FILLS) and np.fmax.reduce(values) < HUGE:
        return values.copy()
    return np.where(np.isin(values, FILLS) | (np.abs(values) >= HUGE), BAD, values)


class Words:
    """The words met in a log, without their letter case."""

    def __init__(self) -> None:
        self._codes: dict[str, float] = {}
        self._words: dict[float, str] = {}

    def word(self, code: float) -> str:
        """A word, or a number as a position's name."""
        return self._words.get(code) or np.format_float_positional(code + 0.0, trim="-")

    def code(self, text: str) -> float:
        """The float that stands for a cell's text."""
        word = " ".join(unicodedata.normalize("NFKC", text).split()).casefold()
        word = word[:-1] if word.endswith(".") and word[:-1] in DIGITS else word
        if word not in self._codes:
            try:
                number = float(word or "nan")
                return number if not word or (abs(number) < HUGE and number not in FILLS) else BAD
            except ValueError:
                pass
            if _NO_VALUE.fullmatch(name_key(word)):
                self._codes[word] = BAD
            else:
                self._codes[word] = WORD * (len(self._words) + 1)
                self._words[self._codes[word]] = word
        return self._codes[word]

    def cells(self, column: pd.Series) -> Cells:
        """A column of any type."""
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biu":
            values = column.to_numpy()
            small = values.min() >= -128 and values.max() < 128
            return Cells(values.astype(np.int8) if small else _without_fills(values.astype(float)))
        if column.dtype.kind in "fiu":
            values = column.to_numpy(float, na_value=np.nan)
            values = _without_fills(values)
            if len(pd.unique(values[:: len(values) // 100 + 1])) > 8:
                return Cells(values)
            codes, table = pd.factorize(values)
        else:
            if isinstance(column.dtype, pd.CategoricalDtype):
                codes, texts = column.array.codes, column.array.categories
            else:
                codes, texts = pd.factorize(column)
            table = np.array([self.code(str(text)) for text in texts.tolist()])
        # A missing cell's code is -1.
        return Cells(
            codes.astype(np.int8 if len(table) < 127 else np.int32), np.append(table, np.nan)
        )

    def refuse_unread_numbers(self, name: str, words: np.ndarray) -> None:
        """Text such as 1,234 is left by the table reader if nothing tells its decimal mark."""
        for word in map(self.word, words):
            if _BOOKKEEPERS_NEGATIVE.fullmatch(word):
                raise InputError(
                    f"The signal '{name}' has the value '{word}'. Export negative numbers with "
                    "a minus sign before them."
                )
            if _NUMBER.fullmatch(word):
                raise InputError(
                    f"The signal '{name}' has the value '{word}', whose decimal mark cannot be "
                    "told. Export numbers with one decimal mark, and no separators of thousands."
                )

    def holes(self, found: np.ndarray, alarm: bool) -> list[float]:
        """The `TWO_FACED` words that mean no value in a signal with the values `found`."""
        found = found[np.isfinite(found)]
        none, error = (self._codes.get(word, np.nan) for word in TWO_FACED)
        if alarm and (found >= WORD).all():
            return [] if len(found) <= 2 else [error]
        return [none, error]

    def alarm_positions(self, positions: dict[float, str]) -> dict[float, str]:
        """An alarm's two words as 0 and 1, if either tells which is which."""
        names = set(positions.values())
        quiet = {name for name in names if name == "0" or name in _QUIET}
        quiet = quiet or names - {name for name in names if name == "1" or name in _LOUD}
        if len(names) != 2 or len(quiet) != 1 or min(positions) < WORD:
            return positions
        return {code: "0" if name in quiet else "1" for code, name in positions.items()}

    def any_two_faced(self) -> bool:
        """Whether the log has such a word."""
        return any(word in self._codes for word in TWO_FACED)

    def good_qualities(self, found: np.ndarray, named: list[str] | None) -> np.ndarray:
        """Those of the qualities `found` that mark a good value."""
        if named is not None:
            return np.array([self.code(word) for word in named])
        # 0 is good in Wonderware's Quality, whose 133 marks a first value, and bad in OPC's.
        opc = found[(found >= 192) & (found < 256)]
        words = [q for q in found[found >= WORD] if re.match("good|ok$|true$|valid$", self.word(q))]
        return np.array([*(opc if len(opc) else (0, 133)), *words])

    def positions(self, parts: list[np.ndarray]) -> dict[float, str]:
        """The name of each position of a switch, from the distinct values in each of its parts.

        A name depends on its word alone, so that it is the same in an export where the switch
        moves less. Only words that one file tells apart, such as Off and Stopped, stay apart.
        """
        names: dict[float, str] = {}
        apart = set()
        for codes in parts:
            words = [self.word(code) for code in codes[codes >= WORD]]
            digits = [DIGITS.get(word) for word in set(words)]
            apart |= {word for word in words if digits.count(DIGITS.get(word)) > 1}
            names |= {code: self.word(code) for code in codes[np.isfinite(codes)]}
        numbered = any(code < WORD for code in names)
        return {
            code: f"{DIGITS[word]:g}" if word in DIGITS and word not in apart else word
            for code, word in names.items()
            # Among numbers, a strange word is a message from the historian.
            if code < WORD or word in DIGITS or not numbered
        }
