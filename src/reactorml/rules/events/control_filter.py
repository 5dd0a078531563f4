"""Which controls become actions.

The filter sees the controls alone. One that looked at the states would pick, among many idle
switches, those that coincide with them by chance, and the significance test would not know.
"""

from collections.abc import Sequence

import numpy as np

from reactorml.errors import InputError
from reactorml.names import listed, match_heading
from reactorml.rules.events.measures import known_steps
from reactorml.rules.log.series import Log, Series
from reactorml.stored import Fitted

# Fewer changes than this are no chatter, however short the log.
MIN_CHATTER = 100
# In median changes: 6 of them are 4 standard deviations of normal noise.
NOISE_WIDTHS = 6

Move = tuple[str, str]
"""The positions before and after."""


class Change(Fitted):
    """A switch going from one position to another, or a set-point going `up` or `down`.

    A set-point has no position `before`, and must move by more than its `dead_band`.
    """

    switch: str
    before: str | None
    after: str
    dead_band: float = 0.0

    @property
    def name(self) -> str:
        """Such as `Pump_2:0->1` or `Demand:up`."""
        start = "" if self.before is None else f"{self.before}->"
        return f"{self.switch}:{start}{self.after}"

    def describe(self) -> str:
        """In plain words."""
        if self.before is None:
            return f"{self.switch} is {'raised' if self.after == 'up' else 'lowered'}"
        return f"{self.switch} goes from {self.before} to {self.after}"

    def name_in(self, log: Log) -> str | None:
        """What a log calls this control, if it has it."""
        return match_heading(self.switch, log.setpoints if self.before is None else log.switches)

    def occurrences(self, log: Log, name: str) -> tuple[np.ndarray, np.ndarray]:
        """Its times, and the sizes of a set-point's moves. None lies across a hole or batches."""
        if self.before is None:
            times, before, after = _steps(log.setpoints[name], log)
            sizes = (after - before) * (1 if self.after == "up" else -1)
            return times[sizes > self.dead_band], sizes[sizes > self.dead_band]
        switch = log.switches[name]
        times, before, after = _steps(switch.series, log)
        times = times[(before == switch.number(self.before)) & (after == switch.number(self.after))]
        return times, np.zeros(len(times))


def moves(log: Log, name: str) -> dict[Move, np.ndarray]:
    """The times of each move of a switch. One across a hole or between batches has no time."""
    switch = log.switches[name]
    times, before, after = _steps(switch.series, log)
    count = len(switch.positions)
    codes = (before * count + after).astype(int)
    return {
        (switch.positions[code // count], switch.positions[code % count]): times[codes == code]
        for code in np.unique(codes)
    }


def refuse_other_positions(changes: Sequence[Change], log: Log) -> None:
    """Refuse a switch that moves between other positions than it had, and so could fire nothing."""
    known: dict[str, set[str]] = {}
    for change in changes:
        if change.before is not None and (name := change.name_in(log)):
            known.setdefault(name, set()).update((change.before, change.after))
    for name, positions in known.items():
        switch = log.switches[name]
        found = sum(switch.number(position) >= 0 for position in positions)
        if len(switch.positions) > 1 and found < (2 if positions == {"0", "1"} else 1):
            raise InputError(
                f"'{name}' had the positions {' and '.join(sorted(positions))} when the rules were "
                f"mined, and now has {' and '.join(switch.positions)}. Export it with the same "
                "words, or mine the rules again."
            )


def _steps(series: Series, log: Log) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The time of each change, and the values before and after."""
    runs = known_steps(series, log, held=True).changes()
    moved = np.flatnonzero(~runs.first)
    return runs.times[moved], runs.values[moved - 1], runs.values[moved]


def _changes(
    log: Log, control: str, setpoint: bool, most: float
) -> list[tuple[Change, np.ndarray]]:
    """Each change that a control makes, with its times."""
    if not setpoint:
        return [
            (Change(switch=control, before=before, after=after), times)
            for (before, after), times in moves(log, control).items()
        ]
    _, before, after = _steps(log.setpoints[control], log)
    # A value that is read back from the plant changes all the time. Its steps stand out from that.
    noise = float(np.median(np.abs(after - before))) if len(after) > most else 0.0
    changes = (
        Change(switch=control, before=None, after=way, dead_band=NOISE_WIDTHS * noise)
        for way in ("up", "down")
    )
    found = [(change, change.occurrences(log, control)[0]) for change in changes]
    return [(change, times) for change, times in found if len(times)]


def filter_controls(
    log: Log,
    switches: Sequence[str],
    setpoints: Sequence[str],
    min_support: int,
    max_switching: float,
) -> tuple[list[list[Change]], list[str]]:
    """The actions, each the changes of switches that always move together, and notes."""
    step = max(log.step, 1.0) if log.change_only else log.step
    most = max(MIN_CHATTER, max_switching * (np.diff(log.bounds).sum() / step + len(log.bounds)))
    constant, rare, chattering = [], [], []
    groups: dict[tuple[bytes, ...], list[list[Change]]] = {}
    for control in sorted([*switches, *setpoints]):
        setpoint = control in setpoints
        found = sorted(_changes(log, control, setpoint, most), key=lambda item: item[1][0])
        counts = [len(times) for _, times in found]
        if not counts:
            constant.append(control)
        elif max(counts) < min_support:
            rare.append(control)
        elif sum(counts) > most:
            chattering.append(control)
        else:
            # Keyed by the times alone, so a valve that closes whenever another opens joins it.
            # A set-point stays apart, as its moves have sizes.
            key = (control.encode(),) if setpoint else tuple(t.tobytes() for _, t in found)
            group = groups.setdefault(key, [[] for _ in found])
            for action, (change, _) in zip(group, found, strict=True):
                action.append(change)

    reasons = {
        "never switching": constant,
        f"making no move {min_support} times (min_support)": rare,
        f"chatter, a change in over {max_switching:.0%} of the samples (max_switching)": chattering,
    }
    notes = [f"Dropped for {why}: {listed(names)}." for why, names in reasons.items() if names]
    notes += [
        f"Merged, as they always switch together: {listed([c.switch for c in group[0]])}."
        for group in groups.values()
        if len(group[0]) > 1
    ]
    return [action for group in groups.values() for action in group], notes
