"""The rows of exports, gathered a piece at a time in little memory."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.names import name_key
from reactorml.rules.log.batches import short_name
from reactorml.rules.log.columns import VALUES, Columns, find_columns, unit_of
from reactorml.rules.log.series import Clock
from reactorml.rules.log.settings import LogSettings
from reactorml.rules.log.times import Times
from reactorml.rules.log.values import BAD, WORD, Cells, Words

MAX_SIGNALS = 20_000

TimeReader = Callable[[pd.DataFrame, str, str | None], Times]
"""Reads a frame's column of times, with its column of dates if it has one."""


@dataclass
class Piece:
    """Some rows of a file: their times, batches and, in a long log, the numbers of their tags."""

    source: str
    times: Times
    batches: pd.Categorical | None
    streams: np.ndarray


@dataclass(frozen=True)
class Part:
    """A signal's cells in one piece: in all its rows, or in `rows` of a long log."""

    piece: int
    rows: np.ndarray | None
    cells: Cells
    quality: Cells | None


@dataclass
class Signal:
    """A signal by its first spelling. `parts` is emptied if it proves not to be `needed`."""

    name: str
    number: int
    needed: bool = True
    parts: list[Part] = field(default_factory=list)


class Rows:
    """Everything read so far. `analogs` are the only analog signals needed; None is all."""

    def __init__(
        self, settings: LogSettings, analogs: Collection[str] | None, read_times: TimeReader
    ) -> None:
        self.settings, self.analogs, self.read_times = settings, analogs, read_times
        self.words = Words()
        self.pieces: list[Piece] = []
        self.signals: dict[str, Signal] = {}
        self.qualities: set[float] = set()
        self.notes: list[str] = []
        self._named = set(
            map(name_key, [*(settings.controls or []), *settings.alarms, *(analogs or [])])
        )

    def add(self, source: str, frame: pd.DataFrame) -> None:
        """Take in a file's table, or its next rows."""
        columns = find_columns(frame, source, self.settings)
        times = self.read_times(frame, columns.time, columns.date)
        if times.clock.date_format is None:
            times = self._in_seconds(times, source, columns.time)
        self._note_guesses(columns, times.clock)

        placed = np.isfinite(times.seconds)
        for label in filter(None, (columns.batch, columns.tag)):
            placed &= frame[label].notna().to_numpy()
        if not placed.all():
            first = frame.index[placed.argmin()]
            self.notes.append(
                f"{source}: {np.count_nonzero(~placed)} rows without a time, tag or batch are "
                f"left out, starting with row {first}."
            )
            frame, times = frame[placed], times.select(placed)
        if frame.empty:
            return
        batches = _labels(frame[columns.batch]) if columns.batch else None
        self.pieces.append(Piece(source, times, batches, np.zeros(len(frame), np.int8)))
        qualities = {
            name: self.words.cells(frame[name]) for name in set(columns.signals.values()) if name
        }
        for cells in qualities.values():
            found = cells.distinct()
            self.qualities.update(found[~np.isnan(found)])
        if columns.tag:
            ((value, quality),) = columns.signals.items()
            cells = self.words.cells(frame[value])
            self._add_long(_labels(frame[columns.tag]), cells, qualities.get(quality or ""))
        else:
            self._add_wide(source, frame, columns, qualities)

    def _add_wide(
        self, source: str, frame: pd.DataFrame, columns: Columns, qualities: dict[str, Cells]
    ) -> None:
        piece = len(self.pieces) - 1
        seen: dict[int, str] = {}
        for name, quality in columns.signals.items():
            # A file for each tag has the tag's name, and a column called Value.
            alone = len(columns.signals) == 1 and name_key(name) in VALUES
            signal = self._signal(short_name(source) if alone else name)
            if seen.setdefault(signal.number, name) != name:
                raise InputError(
                    f"{source}: the columns '{seen[signal.number]}' and '{name}' differ only in "
                    "letter case or punctuation. Rename one."
                )
            optional = self.analogs is not None and name_key(signal.name) not in self._named
            signal.needed &= not (optional and self.settings.controls is not None)
            if not signal.needed:
                continue
            cells = self.words.cells(frame[name])
            if optional and not quality and cells.stored.dtype != np.int8:
                values = cells.values()
                if ((values != 0) & (values != 1) & (np.abs(values) < WORD)).any():
                    signal.needed, signal.parts = False, []
                    continue
            signal.parts.append(Part(piece, None, cells, qualities.get(quality or "")))

    def _add_long(self, tags: pd.Categorical, cells: Cells, quality: Cells | None) -> None:
        signals = [self._signal(name) for name in tags.categories]
        self.pieces[-1].streams = np.array([s.number for s in signals], np.int32)[tags.codes]
        values = cells.values().astype(float)
        # Here silence has no row, so a row without a value is a hole.
        values[np.isnan(values)] = BAD
        grades = None if quality is None else quality.values()
        order = np.argsort(tags.codes, kind="stable").astype(np.int32)
        groups = np.split(order, np.bincount(tags.codes).cumsum()[:-1])
        for signal, rows in zip(signals, groups, strict=True):
            graded = None if grades is None else Cells(grades[rows])
            signal.parts.append(Part(len(self.pieces) - 1, rows, Cells(values[rows]), graded))

    def _signal(self, name: str) -> Signal:
        signal = self.signals.setdefault(name_key(name), Signal(name, len(self.signals)))
        if len(self.signals) > MAX_SIGNALS:
            raise InputError(
                f"'{name}' takes the log above the limit of {MAX_SIGNALS:,} signals. Export "
                "fewer, or check that the setting tag names the right column."
            )
        return signal

    def _in_seconds(self, times: Times, source: str, column: str) -> Times:
        unit = self.settings.time_unit or unit_of(column)
        if (np.abs(times.seconds) * unit > 1e11).any():
            raise InputError(
                f"{source}: the times in '{column}' are too large to be seconds. Give their unit, "
                "as in --set time_unit=1ms, or write them as dates."
            )
        if unit == 1 and not (self.settings.time_unit or self.pieces) and _like_days(times.seconds):
            raise InputError(
                f"{source}: the times in '{column}' may be a spreadsheet's day numbers. Format "
                "them as dates, or give their unit: --set time_unit=1d (or 1s)."
            )
        return Times(times.seconds * unit, Clock(unit))

    def _note_guesses(self, columns: Columns, clock: Clock) -> None:
        if self.settings.time is None:
            date = f", with the date in '{columns.date}'" if columns.date else ""
            unit = f", in units of {clock.unit:g} s" if clock.date_format is None else ""
            self.notes.append(f"Guessed the time column: '{columns.time}'{date}{unit}.")
        if self.settings.batch is None and columns.batch:
            self.notes.append(f"Guessed the batch column: '{columns.batch}'.")


def _like_days(times: np.ndarray) -> bool:
    """Whether times fit a spreadsheet's count of days, from 1970 to 2100, in steps up to 1 h."""
    times = np.unique(times[np.isfinite(times)])
    if len(times) < 2 or times[0] < 25569 or times[-1] > 73050:
        return False
    return bool(np.median(np.diff(times)) < 0.045)


def _labels(cells: pd.Series) -> pd.Categorical:
    """Names as text, where 3.0 from a column with gaps is 3."""
    codes, distinct = pd.factorize(cells)
    whole = cells.dtype.kind == "f"
    names = [str(name).strip().removesuffix(".0" if whole else "") for name in distinct]
    return pd.Categorical(names).take(codes)
