"""From tables as historians write them to a `Log`."""

import logging
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.rules.log import batches as log_batches
from reactorml.rules.log.batches import Batches
from reactorml.rules.log.journals import with_silent_changes
from reactorml.rules.log.rows import Piece, Rows
from reactorml.rules.log.runs import batches_of_files
from reactorml.rules.log.sampling import changes, resolution
from reactorml.rules.log.series import Clock, Log, cutter
from reactorml.rules.log.settings import LogSettings
from reactorml.rules.log.signals import Signals
from reactorml.rules.log.times import Times, read_times, settle_dates
from reactorml.times.local import refuse_repeated_hour, to_utc

__all__ = ["LogSettings", "build_log", "finish_log"]

logger = logging.getLogger(__name__)

MAX_BATCHES = 20_000


def build_log(
    frames: Mapping[str, pd.DataFrame],
    settings: LogSettings,
    batch_table: pd.DataFrame | None = None,
    analogs: Collection[str] | None = None,
) -> Log:
    """A log from wide or long tables, by name, whose times are numbers, datetimes or ISO dates.

    `batch_table` has the columns `start`, `end` and, optionally, `batch`. `analogs` names the
    only analog signals needed. Signals that are named keep the spelling that they are given.
    """
    if batch_table is not None:
        settings = settings.model_copy(update={"batch": None})
    rows = Rows(settings, analogs, partial(read_times, settings=settings))
    for source, frame in frames.items():
        if len(frame):
            indexed = isinstance(frame.index, pd.DatetimeIndex) or frame.index.name is not None
            indexed &= frame.index.name not in frame
            rows.add(source, (frame.reset_index() if indexed else frame).rename(columns=str))
    return finish_log(rows, batch_table)


def finish_log(rows: Rows, batch_table: pd.DataFrame | None, one_run: bool = False) -> Log:
    """The log of all the rows, which are used up. Its notes are logged.

    With `one_run`, files are not batches, though a column may still name some.
    """
    if not rows.pieces:
        raise InputError("The log has no rows with a time. Check the files and the setting time.")
    edges: list[Times] = []
    if batch_table is not None:
        labels, *columns = log_batches.table_columns(batch_table)
        edges = [rows.read_times(batch_table, column, None) for column in columns]
    clock = settle_dates([piece.times for piece in rows.pieces] + edges, rows.settings.timezone)
    if clock.date_format:
        _leave_local_time(rows.pieces, clock.timezone)

    batches, times = _place(rows, whole=batch_table is not None, one_run=one_run)
    all_times = np.unique(np.concatenate(times))
    if batch_table is None:
        log_batches.refuse_wrong_years(batches, all_times, clock)
    signals = Signals(rows, times, batches, clock)
    regular = [(count, step) for count, step in signals.schedules if step]
    change_only = rows.settings.change_only
    if not signals.schedules:  # nothing but journals
        change_only = True
    elif change_only is None:
        change_only = 2 * sum(n for n, _ in regular) < sum(n for n, _ in signals.schedules)
        rows.notes.append(
            "Guessed that the log holds changes only, so silence is no hole "
            "(--set change_only=false if it is)."
            if change_only
            else "Guessed that the log is sampled, so missing stretches are holes "
            "(--set change_only=true if they are not)."
        )
    if change_only:
        step = resolution(all_times)
    else:
        step = max(regular)[1] if regular else float(np.median(np.diff(all_times, prepend=-1)))

    analogs, cut = signals.analogs, cutter(batches.bounds, floors=batches.bounds[:, 0])
    if batch_table is not None:
        origin = batches.offsets[0]
        starts, ends = (_edge_times(edge, clock) - origin for edge in edges)
        spans = dict(zip(labels, zip(starts.round(6), ends.round(6), strict=True), strict=True))
        inner = log_batches.from_table(spans, all_times, change_only, rows.notes)
        own = (inner.bounds + inner.offsets[:, None]).round(6)
        cut = cutter(own, floors=np.zeros(len(own)), shifts=-inner.offsets)
        batches = Batches(inner.names, inner.bounds, inner.offsets + origin)
        analogs = {name: cut(analogs.pop(name), change_only) for name in list(analogs)}
    elif (
        change_only
        and all(piece.batches is None for piece in rows.pieces)
        and (follows := log_batches.continuing(batches, all_times)).any()
    ):
        # Without the values of the file before, each signal's first change in a file is lost.
        bounds = (batches.bounds - np.outer(follows, [step, 0])).round(6)
        cut = cutter(bounds, floors=np.maximum.accumulate(np.where(follows, 0, bounds[:, 0])))
        batches = Batches(batches.names, bounds, batches.offsets)
        analogs = {name: cut(analogs.pop(name), True) for name in list(analogs)}
    switches = {
        name: replace(switch, series=cut(switch.series, True))
        for name, switch in signals.switches.items()
    }
    for name, alarm in signals.journalled.items():
        series = switches[name].series
        if len(switches[name].positions) == 2:
            series = with_silent_changes(series, batches.bounds, alarm, fleeting=not rows.clears)
        switches[name] = replace(switches[name], series=changes(series, batches.bounds))
    notes = list(dict.fromkeys(rows.notes))
    for note in notes:
        routine = note.startswith(("Guessed", "Converted"))
        logger.log(logging.INFO if routine else logging.WARNING, "%s", note)
    return Log(
        batches.names,
        batches.bounds,
        round(step, 6),
        change_only,
        analogs,
        switches,
        notes,
        batches.offsets,
        clock,
        setpoints={name: cut(series, True) for name, series in signals.setpoints.items()},
        alarms=[name for name, alarm in signals.journalled.items() if alarm],
        journal=any(piece.journal for piece in rows.pieces),
        units=signals.units,
    )


def _by_source(pieces: list[Piece]) -> dict[str, list[Piece]]:
    sources = defaultdict(list)
    for piece in pieces:
        sources[piece.source].append(piece)
    return sources


def _leave_local_time(pieces: list[Piece], zone: str | None) -> None:
    """Turn local times into UTC, a whole file at a time, as its order tells a repeated hour."""
    for source, own in _by_source([p for p in pieces if not p.times.zoned]).items():
        local = np.concatenate([piece.times.seconds for piece in own])
        streams = np.concatenate([piece.streams for piece in own])
        if zone is None:
            refuse_repeated_hour(local, streams, source)
            continue
        cuts = np.cumsum([len(piece.streams) for piece in own])[:-1]
        for piece, utc in zip(
            own, np.split(to_utc(local, streams, zone, source), cuts), strict=True
        ):
            piece.times.seconds = utc


def _edge_times(edge: Times, clock: Clock) -> np.ndarray:
    if np.isnan(edge.seconds).any():
        raise InputError("The table of batches has an empty start or end. Fill it in.")
    if clock.timezone and not edge.zoned:
        each = np.arange(len(edge.seconds))
        return to_utc(edge.seconds, each, clock.timezone, "The table of batches")
    return edge.seconds * clock.unit


def _opens_with_values(piece: Piece) -> bool:
    """Whether a journal's first moment has a row for most of its tags, as a list of positions."""
    opening = np.unique(piece.streams[piece.times.seconds == piece.times.seconds.min()])
    return 2 * len(opening) > max(len(np.unique(piece.streams)), 2)


def _place(rows: Rows, whole: bool, one_run: bool) -> tuple[Batches, list[np.ndarray]]:
    """The batches, or one that is the `whole` log, and each piece's times on their axis."""
    pieces = rows.pieces
    files = {
        source: (min(p.times.seconds.min() for p in own), max(p.times.seconds.max() for p in own))
        for source, own in _by_source(pieces).items()
    }
    unnamed = {p.source: files[p.source] for p in pieces if p.batches is None}
    batch_of = dict.fromkeys(files, "") if whole or one_run else batches_of_files(rows, unnamed)
    labels = [
        pd.Categorical.from_codes(np.zeros(len(piece.streams), np.int8), [batch_of[piece.source]])
        if whole or piece.batches is None
        else piece.batches
        for piece in pieces
    ]
    spans: dict[str, tuple[float, float]] = {}
    for piece, own in zip(pieces, labels, strict=True):
        ranges = pd.Series(piece.times.seconds).groupby(own, observed=True).agg(["min", "max"])
        for name, start, end in ranges.itertuples():
            start -= log_batches.LEAD * (piece.journal and not _opens_with_values(piece))
            low, high = spans.get(name, (start, end))
            spans[name] = min(low, start), max(high, end)
        if len(spans) > MAX_BATCHES:
            raise InputError(
                f"{piece.source} takes the log above the limit of {MAX_BATCHES:,} batches. Check "
                "that the setting batch names the right column."
            )
    batches = log_batches.lay_out(spans)
    offsets = pd.Series(batches.offsets, batches.names)
    return batches, [
        (piece.times.seconds - offsets[own.categories].to_numpy()[own.codes]).round(6)
        for piece, own in zip(pieces, labels, strict=True)
    ]
