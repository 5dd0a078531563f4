"""Telling switches from analog signals, and making a series of each."""

from collections import defaultdict

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.names import listed, name_key, suggestion
from reactorml.rules.log.batches import Batches
from reactorml.rules.log.rows import Rows, Signal
from reactorml.rules.log.sampling import Sampling, changes, mostly_repeats
from reactorml.rules.log.series import Clock, Series, Switch
from reactorml.rules.log.setpoints import is_held
from reactorml.rules.log.values import BAD, WORD
from reactorml.times.local import may_repeat, repeated_hour

MAX_GUESSED_POSITIONS = 5
MAX_POSITIONS = 100
# A change-only export writes every tag's value within this many seconds of its start.
OPENING = 1.0


class Signals:
    """The `analogs`, `switches` and `setpoints` of rows whose pieces have these `times`.

    `journalled` names the switches of journals, and says which are alarms. Their series keep
    every row.
    `schedules` holds, for each table or tag, its number of times and their step if it is regular.
    """

    def __init__(self, rows: Rows, times: list[np.ndarray], batches: Batches, clock: Clock) -> None:
        self._rows, self._times, self._batches, self._clock = rows, times, batches, clock
        self._settings = settings = rows.settings
        self.analogs: dict[str, Series] = {}
        self.switches: dict[str, Switch] = {}
        self.setpoints: dict[str, Series] = {}
        self.journalled: dict[str, bool] = {}
        self.units: dict[str, str] = {}
        self.schedules: list[tuple[int, float | None]] = []
        self._shared: dict[tuple[int, ...], Sampling] = {}
        self._remarks: dict[str, list[str]] = defaultdict(list)
        self._graded = self._bad_graded = 0
        self._good = rows.words.good_qualities(np.array([*rows.qualities]), settings.good_quality)
        # A journal has no row for a tag that stood still.
        quiet = any(piece.journal for piece in rows.pieces)
        self._controls = self._find(settings.controls or [], "controls", quiet)
        self._alarms = self._find(settings.alarms, "alarms", quiet)
        self._stepped = self._find(settings.setpoints or [], "setpoints", True)
        self._named = self._controls | self._alarms | self._stepped
        self._asked = self._find(list(rows.analogs or []), "states", False)

        misspelt = self._misspelt()
        for key, signal in rows.signals.items():
            if signal.parts and key not in misspelt:
                self._add(key, signal)
        if self._bad_graded > self._graded / 2 and settings.good_quality is None:
            found = listed(sorted(rows.words.word(q) for q in rows.qualities if q != BAD))
            raise InputError(
                f"Most values have a quality that is not known to be good (the log has {found}). "
                "Name the good ones, as in --set good_quality=1."
            )
        if not self.switches and not self.setpoints and not quiet and rows.analogs is None:
            raise InputError(
                "The log has no switches: no signal holds only 0 and 1, true and false, or a few "
                "words. Name those that operators move with --set controls=A,B. Its signals are: "
                f"{listed([signal.name for signal in rows.signals.values()])}."
            )
        rows.notes += [f"{remark}: {listed(names)}." for remark, names in self._remarks.items()]

    def _find(self, names: list[str], setting: str, optional: bool) -> dict[str, str]:
        known = [signal.name for signal in self._rows.signals.values()]
        for name in names:
            if name_key(name) not in self._rows.signals and not optional:
                raise InputError(
                    f"The log has no signal '{name}', which the setting {setting} names."
                    f"{suggestion(name, known)} Its signals are: {listed(known)}."
                )
        return {name_key(name): name for name in names}

    def _misspelt(self) -> set[str]:
        """Tags that resemble a frequent one, and have one row, which is no opening value."""
        signals, starts = self._rows.signals, self._batches.bounds[:, 0]
        tags = {
            key: [self._times[p.piece][p.rows[:2]] for p in signal.parts if p.rows is not None]
            for key, signal in signals.items()
        }
        counts = {key: sum(map(len, times)) for key, times in tags.items()}
        frequent = [signals[key].name for key, count in counts.items() if count > 1]
        found = set()
        for key, count in counts.items():
            if count != 1 or key in self._named or key in self._asked or signals[key].journal:
                continue
            name, (time,) = signals[key].name, np.concatenate(tags[key])
            batch = np.searchsorted(starts, time, side="right") - 1
            if time - starts[batch] > OPENING and (hint := suggestion(name, frequent)):
                found.add(key)
                (when,) = self._clock.written(time + self._batches.offsets[[batch]])
                remark = "Tags with a single row may be misspelt, and are left out"
                self._remarks[remark].append(f"{name} at {when} ({hint.strip()})")
        return found

    def _add(self, key: str, signal: Signal) -> None:
        parts, sampling = self._values(signal), self._sampling(signal)
        long = signal.parts[0].rows is not None
        signal.parts = []
        parts = self._without_doubtful_words(parts, key in self._alarms)
        positions = self._positions(key, signal, parts)
        values = np.concatenate(parts)
        if positions is None:
            values = self._numbers(key, signal.name, values)
        else:
            values = self._numbered(signal.name, values, positions)
            if key in self._alarms and not long and self._is_blank_when_clear(values, sampling):
                values = np.where(np.isnan(values), 0.0, values)
                self._remarks["Guessed that an empty cell is no alarm"].append(signal.name)
        if values.dtype.kind == "f" and (values == BAD).any() and (values > BAD).any():
            self._remarks["Bad values are read as holes"].append(signal.name)
        values, conflicts, settled = sampling.merged(values)
        if signal.journal:
            series, sampled = Series(sampling.times, np.where(values == BAD, np.nan, values)), False
        else:
            series, sampled = self._series(sampling, values, positions is not None, long)
            if long:
                self.schedules.append((len(sampling.times), sampling.step if sampled else None))
        if len(conflicts):
            on_change = not sampled and (long or settled.all())
            self._conflicts(signal.name, conflicts, settled, np.inf if on_change else len(values))

        name = self._asked.get(key) or self._named.get(key, signal.name)
        if signal.unit:
            self.units[name] = signal.unit
        if positions is None:
            self._add_numbers(key, name, series, sampled)
        elif key in self._asked:
            raise InputError(
                f"'{signal.name}' is both a switch and a state's signal. Keep it in one; alarms "
                "makes events of a switch's changes."
            )
        else:
            self._add_switch(key, name, signal, series, positions)

    def _is_blank_when_clear(self, values: np.ndarray, sampling: Sampling) -> bool:
        """Whether a sampled table writes an alarm again and again, and never its clearing."""
        if not sampling.regular or self._settings.change_only or (values == 0).any():
            return False
        return bool(np.isnan(values).any() and (values == 1).sum() > 1)

    def _add_switch(
        self, key: str, name: str, signal: Signal, series: Series, positions: dict[float, str]
    ) -> None:
        order, alarm = _ordered(positions), signal.alarm and key not in self._controls
        spellings = {self._rows.words.word(code): own for code, own in positions.items()}
        if signal.journal:
            self.journalled[name] = alarm
        else:
            series = changes(series, self._batches.bounds)
        self.switches[name] = Switch(series, order, spellings)
        if key not in self._named and not alarm:
            self._remarks["Guessed the controls (name them with --set controls=A,B)"].append(name)
        # Whether these are numbered positions or a set-point's values is decided by the mining.
        if key in self._controls and order != ["0", "1"] and max(positions, default=WORD) < WORD:
            numbers = np.append(np.array(order, float), np.nan)
            places = np.nan_to_num(series.values, nan=-1).astype(int)
            self.setpoints[name] = Series(series.times, numbers[places])

    def _add_numbers(self, key: str, name: str, series: Series, sampled: bool) -> None:
        series = Series(series.times, series.values.astype(float, copy=False))
        settings, named = self._settings, key in self._named
        guessing = settings.controls is None and settings.setpoints is None
        if named or (guessing and key not in self._asked and is_held(series, sampled)):
            self.setpoints[name] = changes(series, self._batches.bounds)
            if not named:
                remark = "Guessed the set-points (name them with --set setpoints=A,B)"
                self._remarks[remark].append(name)
        # A guess may be wrong: what moves in steps can be a measurement, and so have events.
        unasked = self._rows.analogs is None and not named and np.isfinite(series.values).any()
        if key in self._asked or unasked:
            self.analogs[name] = series

    def _without_doubtful_words(self, parts: list[np.ndarray], alarm: bool) -> list[np.ndarray]:
        words = self._rows.words
        if not words.any_two_faced():
            return parts
        holes = words.holes(pd.unique(np.concatenate(parts)) if alarm else np.empty(0), alarm)
        return [np.where(np.isin(p, holes), BAD, p) if p.dtype.kind == "f" else p for p in parts]

    def _values(self, signal: Signal) -> list[np.ndarray]:
        parts = []
        for part in signal.parts:
            values = part.cells.values()
            if part.quality is not None:
                grades = part.quality.values()
                bad = ~np.isin(grades, self._good) & ~np.isnan(grades)
                self._graded += len(bad)
                self._bad_graded += int(bad.sum())
                values = np.where(bad, BAD, values)
            parts.append(values)
        return parts

    def _sampling(self, signal: Signal) -> Sampling:
        key = tuple(part.piece for part in signal.parts)
        wide = all(part.rows is None for part in signal.parts)
        if wide and key in self._shared:
            return self._shared[key]
        times = [
            self._times[p.piece][slice(None) if p.rows is None else p.rows] for p in signal.parts
        ]
        sampling = Sampling(np.concatenate(times), self._batches.bounds)
        if wide:
            self._shared[key] = sampling
            self.schedules.append(
                (len(sampling.times), sampling.step if sampling.regular else None)
            )
        return sampling

    def _positions(
        self, key: str, signal: Signal, parts: list[np.ndarray]
    ) -> dict[float, str] | None:
        """A switch's positions by their values, or None for another signal."""
        name, named = signal.name, key in self._named or signal.alarm
        if key in self._stepped:
            return None
        if not named and (key in self._asked or self._settings.controls is not None):
            return None
        distinct = []
        for values in parts:
            if values.dtype == np.int8:
                low, high = int(values.min()), int(values.max())
                values = values if high - low > 1 else np.array([low, high])
            # The first rows are enough to tell most analog signals.
            first = pd.unique(values[: 10 * MAX_POSITIONS])
            found = first if len(first) > MAX_POSITIONS else pd.unique(values)
            distinct.append(found.astype(float))
            if len(distinct[-1]) > MAX_POSITIONS:
                if key not in self._alarms:
                    return None
                raise InputError(
                    f"The alarm '{name}' has over {MAX_POSITIONS} values, so it is an analog "
                    "signal. Take it out of alarms, and give it a state."
                )
        positions = self._rows.words.positions(distinct)
        if key in self._alarms:
            positions = self._rows.words.alarm_positions(positions)
        names = set(positions.values())
        binary = bool(names) and names <= {"0", "1"}
        worded = min(positions, default=0) >= WORD and 1 < len(names) <= MAX_GUESSED_POSITIONS
        if not (named or binary or worded):
            return None
        self._rows.words.refuse_unread_numbers(name, np.array([p for p in positions if p >= WORD]))
        return positions

    def _numbered(self, name: str, values: np.ndarray, positions: dict[float, str]) -> np.ndarray:
        """A switch's values as indexes of its positions."""
        order = _ordered(positions)
        if values.dtype == np.int8 and all(order.index(positions[p]) == p for p in positions):
            return values
        codes, distinct = pd.factorize(values)
        if strange := [code for code in distinct if code >= WORD and code not in positions]:
            self._note_words(name, np.array(strange))
        numbers = [order.index(positions[code]) if code in positions else BAD for code in distinct]
        return np.array([*numbers, np.nan])[codes]

    def _numbers(self, key: str, name: str, values: np.ndarray) -> np.ndarray:
        """An analog signal's values, where words are bad values."""
        values = values.astype(float, copy=False)
        if (worded := values >= WORD).any():
            words = pd.unique(values[worded])
            if key in self._asked or self._rows.analogs is None:
                self._rows.words.refuse_unread_numbers(name, words)
                if (np.abs(values) < WORD).any():
                    self._note_words(name, words)
                elif key in self._asked:
                    raise InputError(
                        f"The signal '{name}' holds words ({self._rows.words.word(words[0])}), "
                        "and a state needs numbers. For events of a switch, name it in alarms."
                    )
                else:
                    self._remarks["Text that is neither a switch nor a number is left out"].append(
                        name
                    )
            values[worded] = BAD
        return values

    def _note_words(self, name: str, words: np.ndarray) -> None:
        self._rows.words.refuse_unread_numbers(name, words)
        examples = listed(sorted(map(self._rows.words.word, words)), 3)
        self._remarks["Words among numbers are read as holes"].append(f"{name} ({examples})")

    def _series(
        self, sampling: Sampling, values: np.ndarray, switch: bool, long: bool
    ) -> tuple[Series, bool]:
        """A signal with its holes, and whether it is sampled, not written on change."""
        told = self._settings.change_only
        if values.dtype.kind == "f" and (blank := np.isnan(values)).any():
            filled = 1 - blank.mean()
            # In a table that is otherwise full, an empty cell is a hole; in a sparse one, silence.
            full = filled > 0.5 if sampling.regular else filled > 0.9 and mostly_repeats(values)
            if filled and (not full if told is None else told):
                values, long = values[~blank], True
                sampling = Sampling(sampling.times[~blank], sampling.bounds)
        # A switch that is written only when it moves may still move like clockwork.
        sampled = sampling.regular and not (long and switch and not mostly_repeats(values))
        sampled = sampled if told is None else not told
        if values.dtype.kind == "f" and (bad := values == BAD).any():
            values = np.where(bad, np.nan, values)
        return sampling.with_holes(values) if sampled else Series(sampling.times, values), sampled

    def _conflicts(self, name: str, times: np.ndarray, settled: np.ndarray, samples: float) -> None:
        batch = np.searchsorted(self._batches.bounds[:, 0], times, side="right") - 1
        times = times + self._batches.offsets[batch]
        local = bool(self._clock.date_format) and not self._clock.timezone
        if local and (twice := times[may_repeat(times)]).size > 1:
            raise repeated_hour(f"The signal '{name}'", twice[0])
        first = self._clock.written(times[:1])[0]
        if len(times) > max(samples / 10, 5):
            raise InputError(
                f"The signal '{name}' has different values at the same time, {len(times)} times "
                f"from {first} on. If time restarts in each run, name a column that tells the runs "
                "apart with --set batch=COLUMN. Otherwise export the times with more digits."
            )
        remark = "Of different values at one time, the later row's stands"
        if not settled.all():
            remark = "Different values at one time, in rows far apart, are read as a hole"
        self._remarks[remark].append(f"{name} ({len(times)} times, first at {first})")


def _ordered(positions: dict[float, str]) -> list[str]:
    names = set(positions.values())
    if names <= {"0", "1"}:
        return ["0", "1"]
    numbers = {name: code for code, name in positions.items() if code < WORD}
    return sorted(names, key=lambda name: (numbers.get(name, np.inf), name))
