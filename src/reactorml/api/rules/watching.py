"""Warnings from a growing log.

Each round adds the new rows to the recent ones, and reads and matches those as `match` would.
Rows on which no warning can depend any more are then dropped.
"""

import logging
import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from reactorml.api.rules.calls import reading, rule_set
from reactorml.errors import InputError
from reactorml.files.outputs.writing import output_file
from reactorml.files.rules.following import Follower, Following, Source, Stream
from reactorml.files.rules.logs import batch_file, read_rows
from reactorml.rules.ledger import SKEW_SAMPLES, Ledger, Line, look_back
from reactorml.rules.log.building import finish_log
from reactorml.rules.log.rows import Piece, Rows
from reactorml.rules.log.series import Log
from reactorml.rules.log.settings import LogSettings
from reactorml.rules.model import RuleSet

logger = logging.getLogger(__name__)

POLL = 0.1  # seconds
KEPT_VALUES = 12
"""Of each signal, however old: its last value holds, and the others show how it is written."""
PATIENCE = 5000
"""Rows within which every signal of the rules must have come."""


@dataclass
class Progress:
    """All that a restart needs. `started` says whether the rows could be matched once."""

    following: Following = field(default_factory=Following)
    ledger: Ledger = field(default_factory=Ledger)
    started: bool = False


def watch_rules(
    model: Any,
    path: str | PathLike[str],
    *,
    state: str | PathLike[str] | None = None,
    once: bool = False,
    stop: threading.Event | None = None,
    **keywords: Any,
) -> Iterator[Line]:
    """Follow a file or folder, and yield a dict for each warning and one for its outcome.

    With the file `state`, a later call goes on where this one ended. It ends when `stop` is set
    or, with `once`, when all is read. `model` and the keywords are as for `match_rules`.
    """
    rules, path, stop = rule_set(model), Path(path), stop or threading.Event()
    settings = reading(rules, keywords)
    if batch_file(settings):
        raise InputError("A growing log has no table of batches. Name a column in batch, or none.")
    if not path.exists() and (once or not path.parent.is_dir()):
        raise InputError(f"{path} does not exist. Check the path.")
    if not any(rule.significant for rule in rules.rules):
        logger.warning("The model has no significant rule, so it will give no warning.")
    if not path.exists():
        logger.warning("%s does not exist yet. Waiting for it.", path)
    adapter = TypeAdapter(Progress)
    progress = _resume(adapter, state)
    with tempfile.TemporaryDirectory(prefix="reactorml-") as scratch:
        follower = Follower(path, settings, progress.following, Path(scratch))
        rounds = _Rounds(rules, settings, follower, progress, path)
        while not stop.is_set():
            lines = rounds.next()
            if lines is None and once:
                return rounds.finish()
            if lines is None:
                stop.wait(POLL)
                continue
            # Written before the lines and put in place after them, to leave a kill the least time.
            with output_file(Path(state), None) if state else nullcontext() as temporary:
                if temporary:
                    temporary.write_bytes(adapter.dump_json(progress))
                yield from lines
    return None


def _resume(adapter: TypeAdapter[Progress], state: str | PathLike[str] | None) -> Progress:
    if not state or not Path(state).is_file():
        return Progress()
    data = Path(state).read_bytes()
    try:
        if data.startswith(b'{"following":'):
            return adapter.validate_json(data)
    except ValidationError:
        pass
    raise InputError(f"{state} is not the state of a watch. Name another file, or delete it.")


class _Rounds:
    """Turns what the follower has read into lines."""

    def __init__(
        self,
        rules: RuleSet,
        settings: LogSettings,
        follower: Follower,
        progress: Progress,
        path: Path,
    ) -> None:
        self._rules, self._settings, self._follower = rules, settings, follower
        self._progress, self._path = progress, path
        self._said: set[str] = set()
        self._waiting: InputError | None = None

    def next(self) -> list[Line] | None:
        """The lines of one round, or None if there are no new rows."""
        with self._quietly():
            taken = self._follower.read()
            if not taken:
                return None
            files = self._follower.write()
            try:
                return self._match(files, taken)
            except InputError as error:
                refusal = self._about_own_file(error, files)
        rows = sum(len(stream.rows) for stream in files.values())
        if self._progress.started or rows > PATIENCE:
            raise refusal
        if str(refusal) != str(self._waiting):
            logger.warning("Waiting for more rows. %s", refusal)
        self._waiting = refusal
        return []

    def finish(self) -> None:
        """Refuse a log that has been read to its end, and never could be matched."""
        if self._waiting and not self._progress.started:
            raise self._waiting

    def _match(self, files: dict[Path, Stream], taken: list[tuple[Source, int]]) -> list[Line]:
        table: _Table

        def reader(settings: LogSettings) -> Log:
            nonlocal table
            rows = read_rows(list(files), settings, self._rules.events.signals)
            read = _Table(rows, files)
            log = finish_log(rows, None, one_run=True)
            table = read
            # Only the recent rows are here, so a control that stood still may have none.
            return replace(log, journal=log.journal or log.change_only)

        log = self._rules.read(reader, self._settings)
        streams = self._progress.following.streams
        for source, last in taken:
            source.reached = max(source.reached, table.unsettled(streams[source.stream], last))
        limit = min((source.reached for source in self._follower.behind), default=np.inf)
        batch, now = table.present(limit)
        # In a long log, the rows of one moment come one by one.
        whole = len(files) == 1 and not table.long
        skew = 0 if whole else SKEW_SAMPLES * log.step if len(files) > 1 else 1e-5
        ledger = self._progress.ledger
        lines = ledger.update(self._rules.match(log), batch, now, skew)
        table.keep(batch, ledger.since[batch] - look_back(self._rules))
        self._progress.started = True
        return lines

    def _about_own_file(self, error: InputError, files: dict[Path, Stream]) -> InputError:
        """The error with the user's path, and a row's text in place of its number."""
        text = str(error)
        for path, stream in files.items():
            found = re.search(rf"{re.escape(str(path))},? row (\d+)", text)
            if found:
                row = [*stream.heading, *stream.rows][int(found[1]) - 1]
                text = text.replace(found[0], f"{self._path}, the row '{row[:80]}'")
            text = text.replace(str(path), str(self._path))
        return InputError(text)

    @contextmanager
    def _quietly(self) -> Iterator[None]:
        """Let through only the first warning of each kind, as the same rows are read again."""

        def is_news(record: logging.LogRecord) -> bool:
            kind = re.sub(r"[\d\W]+", "", record.getMessage())[:40]
            news = record.levelno >= logging.WARNING and kind not in self._said
            self._said.add(kind)
            return news

        loggers = [logging.getLogger(f"reactorml.{name}") for name in _REPEATING]
        for each in loggers:
            each.addFilter(is_news)
        try:
            yield
        finally:
            for each in loggers:
                each.removeFilter(is_news)


_REPEATING = ("progress", "rules.log.building", "rules.log.times", "rules.events.extraction")


class _Table:
    """Which line of which stream each row that was read came from. Made before `finish_log`."""

    def __init__(self, rows: Rows, files: dict[Path, Stream]) -> None:
        self._pieces, self._streams = rows.pieces, {str(path): own for path, own in files.items()}
        self._unsettled = [piece.times.seconds.copy() for piece in rows.pieces]
        self._known: list[list[np.ndarray]] = [[] for _ in rows.pieces]
        self.long = False
        for part in (part for signal in rows.signals.values() for part in signal.parts):
            self.long |= part.rows is not None
            blank = np.isnan(part.cells.values())
            if part.rows is not None or blank.any():
                self._known[part.piece].append(
                    np.flatnonzero(~blank) if part.rows is None else part.rows
                )

    def unsettled(self, stream: Stream, place: int) -> float:
        """The time of the last row up to a place in a stream, as `Source` holds times."""
        found = [
            times[self._places(piece) <= place][-1:]
            for piece, times in zip(self._pieces, self._unsettled, strict=True)
            if self._streams[piece.source] is stream
        ]
        return float(np.concatenate([[-np.inf], *found])[-1])

    def present(self, limit: float) -> tuple[str, float]:
        """The batch that is running, and its latest time among the rows before `limit`."""
        last = max(self._pieces[::-1], key=lambda piece: piece.times.seconds[-1])
        batch = "" if last.batches is None else str(last.batches[-1])
        times = [
            piece.times.seconds[self._in(piece, batch) & (unsettled < limit)]
            for piece, unsettled in zip(self._pieces, self._unsettled, strict=True)
        ]
        earliest = min(piece.times.seconds.min() for piece in self._pieces)
        return batch, round(float(np.concatenate(times).max(initial=earliest - 1)), 6)

    def keep(self, batch: str, start: float) -> None:
        """Drop the streams' rows but for the batch's from `start`, and each signal's last few."""
        kept: dict[str, list[str]] = {source: [] for source in self._streams}
        for piece, known in zip(self._pieces, self._known, strict=True):
            own = self._in(piece, batch)
            old = own & (piece.times.seconds < start)
            needed = own & ~old
            for rows in [np.arange(len(old)), *known]:
                needed[rows[old[rows]][-KEPT_VALUES:]] = True
            lines = self._streams[piece.source].rows
            kept[piece.source] += [lines[place] for place in self._places(piece)[needed]]
        for source, stream in self._streams.items():
            stream.rows = kept[source]

    def _places(self, piece: Piece) -> np.ndarray:
        return piece.lines.to_numpy() - len(self._streams[piece.source].heading) - 1

    def _in(self, piece: Piece, batch: str) -> np.ndarray:
        everywhere = np.ones(len(piece.lines), bool)
        return everywhere if piece.batches is None else np.asarray(piece.batches == batch)
