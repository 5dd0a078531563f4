"""The rows of exports, gathered a piece at a time in little memory."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.frames import units_of
from reactorml.names import listed, name_key, split_heading
from reactorml.rules.log.batches import short_name
from reactorml.rules.log.columns import (
    TAGS,
    UNITS,
    Columns,
    epoch_unit,
    find_columns,
    first_named,
    seconds_in_unit,
)
from reactorml.rules.log.journals import Journal, find_journal, long_form
from reactorml.rules.log.layouts import column_groups, refuse_mixed_equipment, with_one_time
from reactorml.rules.log.series import Clock
from reactorml.rules.log.setpoints import may_be_held
from reactorml.rules.log.settings import LogSettings
from reactorml.rules.log.times import Times, refuse_disguised_times
from reactorml.rules.log.values import BAD, WORD, Cells, Words
from reactorml.units import conversion, convert, heading_unit, is_familiar, stated_unit

MAX_SIGNALS = 20_000

TimeReader = Callable[[pd.DataFrame, str, str | None], Times]
"""Reads a frame's column of times, with its column of dates if it has one."""


@dataclass
class Piece:
    """Some rows of a file: their times, batches and, in a long log, the numbers of their tags.

    `lines` are the rows' labels in their table, which for a file are their line numbers.
    """

    source: str
    times: Times
    batches: pd.Categorical | None
    streams: np.ndarray
    lines: pd.Index
    journal: bool


@dataclass(frozen=True)
class Part:
    """A signal's cells in one piece: in all its rows, or in `rows` of a long log."""

    piece: int
    rows: np.ndarray | None
    cells: Cells
    quality: Cells | None


@dataclass
class Signal:
    """A signal by its first spelling and unit. `parts` is emptied if it is not `needed`.

    `journal` and `alarm` say whether a journal has it, and shows it to be an alarm.
    """

    name: str
    number: int
    unit: str | None = None
    journal: bool = False
    alarm: bool = False
    needed: bool = True
    parts: list[Part] = field(default_factory=list)


class Rows:
    """Everything read so far. `analogs` are the only analog signals needed; None is all.

    `clears` says whether a journal records the clearing of any alarm.
    """

    def __init__(
        self, settings: LogSettings, analogs: Collection[str] | None, read_times: TimeReader
    ) -> None:
        self.settings, self.analogs, self.read_times = settings, analogs, read_times
        self.words = Words()
        self.pieces: list[Piece] = []
        self.signals: dict[str, Signal] = {}
        self.qualities: set[float] = set()
        self.notes: list[str] = []
        self.clears = False
        named = [*(settings.controls or []), *(settings.setpoints or []), *settings.alarms]
        self._named = {name_key(name): name for name in [*named, *(analogs or [])]}
        self._headings: dict[str, dict[str, str]] = {}
        self._layouts: dict[str, tuple[Journal | None, list[list[str]]]] = {}
        for name in self._named.values():
            self._know(name)

    def add(self, source: str, frame: pd.DataFrame) -> None:
        """Take in a file's table, or its next rows."""
        frame = with_one_time(frame, self.settings)
        # A file's first rows settle its layout, as later ones may show less of it.
        if source not in self._layouts:
            self._layouts[source] = find_journal(frame, self.settings), column_groups(frame)
        journal, groups = self._layouts[source]
        if journal or len(groups) == 1 or first_named(list(frame.columns), TAGS):
            return self._add_table(source, frame, self.settings, journal)
        self.notes.append(f"Guessed that each column of times in {source} is for those after it.")
        for stream, names in enumerate(groups):
            if len(table := frame[names].dropna(how="all")):
                settings = self.settings.model_copy(update={"time": names[0]})
                self._add_table(source, table, settings, None, stream)
        return None

    def _add_table(
        self,
        source: str,
        frame: pd.DataFrame,
        settings: LogSettings,
        journal: Journal | None,
        stream: int = 0,
    ) -> None:
        if journal:
            settings = settings.model_copy(update={"tag": None, "value": None, "quality": None})
        columns = find_columns(frame, source, settings)
        if journal:
            columns = replace(columns, tag=journal.tag, signals={})
        times = self.read_times(frame, columns.time, columns.date)
        if times.clock.date_format is None:
            times = self._in_seconds(times, frame, source, columns.time)
        if not journal:
            refuse_mixed_equipment(frame, source, columns, times.seconds)
        self._note_guesses(columns, times.clock, settings)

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
            return None
        batches = _labels(frame[columns.batch]) if columns.batch else None
        streams = np.full(len(frame), stream, np.min_scalar_type(-stream - 1))
        self.pieces.append(Piece(source, times, batches, streams, frame.index, bool(journal)))
        if journal:
            return self._add_journal(frame, journal)
        qualities = {
            name: self.words.cells(frame[name]) for name in set(columns.signals.values()) if name
        }
        for cells in qualities.values():
            found = cells.distinct()
            self.qualities.update(found[~np.isnan(found)])
        if columns.tag:
            ((value, quality),) = columns.signals.items()
            used = (columns.time, columns.date, columns.batch, columns.tag, value, quality)
            if unread := [n for n in frame if n not in used and not first_named([n], UNITS)]:
                self.notes.append(f"Guessed a long log, which does not need: {listed(unread)}.")
            cells = self.words.cells(frame[value])
            units = _row_units(frame, value)
            tags = _labels(frame[columns.tag])
            return self._add_long(tags, cells, qualities.get(quality or ""), units)
        return self._add_wide(source, frame, columns, qualities)

    def _add_wide(
        self, source: str, frame: pd.DataFrame, columns: Columns, qualities: dict[str, Cells]
    ) -> None:
        piece, settings = len(self.pieces) - 1, self.settings
        seen: dict[int, str] = {}
        units, beside = units_of(frame, list(columns.signals)), set(map(name_key, columns.signals))
        guessing = settings.controls is None and settings.setpoints is None
        for name, quality in columns.signals.items():
            signal = self._signal(short_name(source) if columns.one_value else name, beside)
            if seen.setdefault(signal.number, name) != name:
                raise InputError(
                    f"{source}: the columns '{seen[signal.number]}' and '{name}' differ only in "
                    "letter case or punctuation. Rename one."
                )
            optional = self.analogs is not None and name_key(signal.name) not in self._named
            signal.needed &= not (optional and settings.controls is not None)
            if not signal.needed:
                continue
            cells = self._in_unit(signal, self.words.cells(frame[name]), units.get(name))
            if optional and not quality and cells.stored.dtype != np.int8:
                values = cells.values()
                analog = ((values != 0) & (values != 1) & (np.abs(values) < WORD)).any()
                if analog and not (guessing and (columns.one_value or may_be_held(values))):
                    signal.needed, signal.parts = False, []
                    continue
            signal.parts.append(Part(piece, None, cells, qualities.get(quality or "")))

    def _add_journal(self, frame: pd.DataFrame, journal: Journal) -> None:
        table = long_form(frame, journal)
        told = " and ".join(f"'{name}'" for name in (journal.condition, journal.state) if name)
        self.notes.append(f"Guessed a journal, with tags in '{journal.tag}' and changes in {told}.")
        if unknown := table["unknown"].dropna().unique().tolist():
            self.notes.append(
                "Rows whose state is not known to raise or to clear an alarm are left out: "
                f"{listed(unknown)}. Write ACTIVE or NORMAL for those that do."
            )
        tags = _labels(table["signal"].where(table["value"].notna()))
        self._add_long(tags, self.words.cells(table["value"]), None, None)
        alarms = table[table["alarm"].astype(bool)]
        self.clears |= bool((alarms["value"] == "0").any())
        raised = set(alarms["signal"])
        for name in tags.categories:
            signal = self._signal(name, ())
            signal.journal, signal.alarm = True, signal.alarm or name in raised

    def _add_long(
        self, tags: pd.Categorical, cells: Cells, quality: Cells | None, units: np.ndarray | None
    ) -> None:
        """Rows whose tag is missing are left out."""
        beside = set(map(name_key, tags.categories))
        signals = [self._signal(name, beside) for name in tags.categories]
        self.pieces[-1].streams = np.array([*(s.number for s in signals), -1], np.int32)[tags.codes]
        values = cells.values().astype(float)
        # Here silence has no row, so a row without a value is a hole.
        values[np.isnan(values)] = BAD
        grades = None if quality is None else quality.values()
        order = np.argsort(tags.codes, kind="stable").astype(np.int32)
        groups = np.split(order, np.bincount(tags.codes.astype(int) + 1).cumsum()[:-1])[1:]
        for name, signal, rows in zip(tags.categories, signals, groups, strict=True):
            own = self._in_unit(signal, Cells(values[rows]), heading_unit(name)).stored
            for unit in () if units is None or heading_unit(name) else pd.unique(units[rows]):
                stated = units[rows] == unit  # type: ignore[index]
                own[stated] = self._in_unit(signal, Cells(own[stated]), unit).stored
            graded = None if grades is None else Cells(grades[rows])
            signal.parts.append(Part(len(self.pieces) - 1, rows, Cells(own), graded))

    def _in_unit(self, signal: Signal, cells: Cells, unit: str | None) -> Cells:
        """The cells in the signal's unit, which is the first one met."""
        signal.unit = signal.unit or unit
        if not unit or not signal.unit or unit == signal.unit:
            return cells
        values = cells.values().astype(float)
        numbers = np.abs(values) < WORD
        source = self.pieces[-1].source
        values[numbers] = convert(values[numbers], unit, signal.unit, f"{source}: {signal.name}")
        self.notes.append(f"Converted '{signal.name}' from {unit} to {signal.unit} in {source}.")
        return Cells(values)

    def _know(self, name: str) -> None:
        self._headings.setdefault(name_key(split_heading(name)[0]), {})[name_key(name)] = name

    def _spelling(self, name: str, beside: Collection[str]) -> str:
        """A known signal's name, if this one differs only by its unit. `beside` are other keys."""
        key, (bare, unit) = name_key(name), split_heading(name)
        if key in self.signals or key in self._named:
            return name
        if unit and not is_familiar(unit):
            return name
        for other_key, other in self._headings.get(name_key(bare), {}).items():
            known = split_heading(other)[1]
            fits = not known or (is_familiar(known) and (not unit or conversion(unit, known)))
            twins = sum(name_key(split_heading(own)[0]) == name_key(bare) for own in beside)
            if fits and other_key not in beside and twins < 2:
                return other
        return name

    def _signal(self, name: str, beside: Collection[str]) -> Signal:
        name = self._spelling(name, beside)
        if name_key(name) not in self.signals:
            self.signals[name_key(name)] = Signal(name, len(self.signals), heading_unit(name))
            self._know(name)
        signal = self.signals[name_key(name)]
        if len(self.signals) > MAX_SIGNALS:
            raise InputError(
                f"'{name}' takes the log above the limit of {MAX_SIGNALS:,} signals. Export "
                "fewer, or check that the setting tag names the right column."
            )
        return signal

    def _in_seconds(self, times: Times, frame: pd.DataFrame, source: str, column: str) -> Times:
        stated = self.settings.time_unit or seconds_in_unit(frame, source, column)
        unit = stated or epoch_unit(pd.Series(times.seconds)) or 1.0
        if (np.abs(times.seconds) * unit > 1e11).any():
            raise InputError(
                f"{source}: the times in '{column}' are too large to be seconds. Give their unit, "
                "as in --set time_unit=1ms, or write them as dates."
            )
        if not (stated or self.pieces):
            refuse_disguised_times(times.seconds, source, column)
        return Times(times.seconds * unit, Clock(unit))

    def _note_guesses(self, columns: Columns, clock: Clock, settings: LogSettings) -> None:
        if settings.time is None:
            date = f", with the date in '{columns.date}'" if columns.date else ""
            unit = f", in units of {clock.unit:g} s" if clock.date_format is None else ""
            self.notes.append(f"Guessed the time column: '{columns.time}'{date}{unit}.")
        if settings.batch is None and columns.batch:
            self.notes.append(f"Guessed the batch column: '{columns.batch}'.")


def _row_units(frame: pd.DataFrame, value: str) -> np.ndarray | None:
    """A long log's unit in each row, "" where it has none: from a column, or the heading."""
    if column := first_named(list(frame.columns), UNITS):
        codes, cells = pd.factorize(frame[column])
        # A column of that name may as well say which unit of the plant is meant.
        units = [stated_unit(str(cell)) or "" for cell in cells]
        return np.array([*(u if u and is_familiar(u) else "" for u in units), ""], object)[codes]
    unit = units_of(frame, [value]).get(value)
    return np.full(len(frame), unit, object) if unit else None


def _labels(cells: pd.Series) -> pd.Categorical:
    """Names as text, where 3.0 from a column with gaps is 3."""
    codes, distinct = pd.factorize(cells)
    whole = cells.dtype.kind == "f"
    names = [str(name).strip().removesuffix(".0" if whole else "") for name in distinct]
    return pd.Categorical(names).take(codes, allow_fill=True)
