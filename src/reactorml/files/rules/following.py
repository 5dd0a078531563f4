"""Following text logs as they grow: whole rows only, each once, through rotation and restarts.

A file is known by its heading and first row, not by its name, so renaming, copying or rewriting
it changes nothing. Bytes are held as Latin-1 text, which keeps each one and fits into JSON.
"""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from math import inf
from pathlib import Path

from reactorml.errors import InputError
from reactorml.files.rules.logs import read_rows
from reactorml.files.tables.io import SEPARATORS
from reactorml.files.tables.pieces import read_pieces
from reactorml.rules.log.columns import find_columns
from reactorml.rules.log.journals import find_journal
from reactorml.rules.log.layouts import with_one_time
from reactorml.rules.log.settings import LogSettings

ROUND_BYTES, ROUND_ROWS = 4_000_000, 20_000
MAX_ROW_BYTES = 1_000_000
MAX_HEADING_ROWS = 50
MAX_VANISHED = 1000
_OPEN_QUOTE = re.compile(r'(^|[,;\t|])"([^"]|"")*$')
_ROTATED = r"([-_.]\d[-\d_.T]*)"


@dataclass
class Source:
    """One file, whatever it is called by now.

    Attributes
    ----------
    stream : the key of its stream.
    offset : the bytes that are read.
    followed : whether any row is.
    first, reached : the times [s] of its first row and of the latest one read, as the rows tell
        them before zones and the order of dates are settled.
    """

    stream: str
    offset: int
    first: float
    reached: float
    followed: bool = False


@dataclass
class Stream:
    """The recent `rows` of the files that have the same columns, under one's `heading`."""

    name: str
    heading: list[str]
    rows: list[str] = field(default_factory=list)


@dataclass
class Following:
    """How far each file is read, and the rows that are still needed."""

    sources: dict[str, Source] = field(default_factory=dict)
    streams: dict[str, Stream] = field(default_factory=dict)


class Follower:
    """Reads what is new under `path` into the streams of `state`. `scratch` is its own folder."""

    def __init__(self, path: Path, settings: LogSettings, state: Following, scratch: Path) -> None:
        self._path, self._settings, self._scratch, self.state = path, settings, scratch, state
        self._keys: dict[Path, tuple[str, str]] = {}
        self._finished: dict[Path, tuple[int, ...]] = {}
        self.behind: list[Source] = []

    def read(self) -> list[tuple[Source, int]]:
        """Take in a round's worth of rows, earliest files first.

        Returns each source that gave some, with the place of its last in its stream's rows. Those
        that have more are left in `behind`.
        """
        files, taken, budget, self.behind = self._files(), [], (ROUND_BYTES, ROUND_ROWS), []
        latest = {source.stream: source for _, source in sorted(files, key=lambda f: f[1].first)}
        for path, source in sorted(files, key=lambda file: file[1].reached):
            ended = source.first < latest[source.stream].first
            signature = (*_signature(path), ended)
            if self._finished.get(path) == signature:
                continue
            stream, start, count = self.state.streams[source.stream], source.offset, 0
            for row, end in _rows(path, start, ended):
                if end - start > budget[0] or count >= budget[1]:
                    self.behind.append(source)
                    break
                # A logger that is started again may write its heading again.
                if row not in stream.heading:
                    stream.rows.append(row)
                    count += 1
                source.offset, source.followed = end, True
            else:
                self._finished[path] = signature
            budget = budget[0] - (source.offset - start), budget[1] - count
            taken += [(source, len(stream.rows) - 1)] * bool(count)
        return taken

    def write(self) -> dict[Path, Stream]:
        """The streams that have rows, each as a file."""
        files = {}
        for number, stream in enumerate(self.state.streams.values()):
            if stream.rows:
                path = self._scratch / str(number) / stream.name
                _write(path, [*stream.heading, *stream.rows])
                files[path] = stream
        return files

    def _files(self) -> list[tuple[Path, Source]]:
        found: dict[Path, Source] = {}
        path = self._path
        if path.is_dir():
            paths = [
                file
                for file in sorted(path.rglob("*"))
                if _table_name(file)
                and not re.search(r"(^|/)[.~]", file.relative_to(path).as_posix())
            ]
        else:
            # What was written to a file just before it was rotated is under another name by now.
            stem, suffix = re.escape(path.stem), re.escape(path.suffix)
            rotated = re.compile(f"{stem}({_ROTATED}{suffix}|{suffix}{_ROTATED})")
            paths = [path, *filter(lambda f: rotated.fullmatch(f.name), path.parent.glob("*"))]
            paths = paths if self.state.sources else paths[:1]
        for file in paths:
            if source := self._source(file):
                found[file] = source
        if not path.is_dir():
            found = self._own_rotations(found)
        self._forget(found)
        return list(found.items())

    def _own_rotations(self, found: dict[Path, Source]) -> dict[Path, Source]:
        """A single file, and those beside it that were followed or came between one and it."""
        oldest = min((s.first for s in self.state.sources.values() if s.followed), default=inf)
        newest = found[self._path].first if self._path in found else inf
        return {
            path: source
            for path, source in found.items()
            if path == self._path or source.followed or oldest < source.first < newest
        }

    def _forget(self, found: dict[Path, Source]) -> None:
        self._finished = {path: own for path, own in self._finished.items() if path in found}
        present = {key for key, _ in self._keys.values()}
        vanished = [key for key in self.state.sources if key not in present]
        for key in vanished[:-MAX_VANISHED]:
            del self.state.sources[key]

    def _source(self, path: Path) -> Source | None:
        """What is known of a file, unless it has no whole row of data yet."""
        key, opening = self._keys.get(path, ("", ""))
        unchanged = self._finished.get(path, ())[:-1] == _signature(path)
        if key and (unchanged or _start(path, len(opening)) == opening):
            return self.state.sources[key]
        self._keys.pop(path, None)
        start = _start(path, 1000)
        if "\0" in start or start.startswith("PAR1"):
            raise InputError(
                f"{path} is not plain text, so it cannot be followed. Export CSV in UTF-8."
            )
        head = list(islice(_rows(path, 0, False), MAX_HEADING_ROWS))
        sample = self._scratch / (_table_name(path) or path.name)
        _write(sample, [row for row, _ in head])
        try:
            pieces = read_rows([sample], self._settings, None).pieces
            piece = pieces[0]
            frame = with_one_time(next(read_pieces(sample)), self._settings)
            journal = find_journal(frame, self._settings)
            alone = not journal and find_columns(frame, str(path), self._settings).one_value
        except (InputError, IndexError) as error:
            if len(head) < MAX_HEADING_ROWS:
                return None
            raise InputError(str(error).replace(str(sample), str(path))) from None
        finally:
            sample.unlink()
        if len(pieces) > 1:
            raise InputError(
                f"{path} has a column of times for each signal, so its rows are not in order of "
                "time and cannot be followed. Export one column of times."
            )
        count = int(piece.lines[0]) - 1
        stream = repr([sample.stem] * alone + list(frame.columns))
        key = hashlib.sha256(f"{stream} {head[count][0]}".encode()).hexdigest()[:16]
        heading, first = [row for row, _ in head[:count]], float(piece.times.seconds[0])
        self.state.streams.setdefault(stream, Stream(sample.name, heading))
        self._keys[path] = key, _start(path, head[count][1])
        return self.state.sources.setdefault(key, Source(stream, head[count - 1][1], first, first))


def _table_name(path: Path) -> str | None:
    """A text table's name without what rotation adds after its suffix."""
    found = re.fullmatch(rf"(.+(\.[a-z]+)){_ROTATED}?", path.name, re.IGNORECASE)
    return found[1] if found and found[2].lower() in SEPARATORS else None


def _rows(path: Path, offset: int, ended: bool) -> Iterator[tuple[str, int]]:
    """The whole rows from an offset on, each as one line, with the offset of its end.

    The last needs no line break if the file has `ended`.
    """
    row = ""
    try:
        with path.open("rb") as file:
            file.seek(offset)
            while line := file.readline(MAX_ROW_BYTES).decode("latin-1"):
                row += line.rstrip("\r\n")
                if len(row) >= MAX_ROW_BYTES:
                    raise InputError(f"{path} has a row of over {MAX_ROW_BYTES:,} bytes.")
                if not (line.endswith("\n") or ended):
                    return
                if '"' in row and row.count('"') % 2 and _OPEN_QUOTE.search(row):
                    row += " "
                    continue
                if row.strip():
                    yield row, file.tell()
                row = ""
    except FileNotFoundError, IsADirectoryError:  # it is being rotated
        return


def _start(path: Path, size: int) -> str:
    try:
        with path.open("rb") as file:
            return file.read(size).decode("latin-1")
    except FileNotFoundError, IsADirectoryError:
        return ""


def _signature(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except FileNotFoundError:
        return (-1,)
    return status.st_ino, status.st_size, status.st_mtime_ns


def _write(path: Path, rows: list[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes("".join(f"{row}\n" for row in rows).encode("latin-1"))
