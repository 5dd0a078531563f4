"""Which controls become actions.

The filter sees the controls alone. One that looked at the states would pick, among many idle
switches, those that coincide with them by chance, and the significance test would not know.
"""

from collections.abc import Sequence

import numpy as np

from reactorml.names import listed
from reactorml.rules.events.measures import known_steps
from reactorml.rules.log.series import Log
from reactorml.stored import Fitted

# Fewer changes than this are no chatter, however short the log.
MIN_CHATTER = 100

Move = tuple[str, str]
"""The positions before and after."""


class Change(Fitted):
    """A switch going from one position to another."""

    switch: str
    before: str
    after: str

    @property
    def name(self) -> str:
        """Such as `Pump_2:0->1`."""
        return f"{self.switch}:{self.before}->{self.after}"

    def describe(self) -> str:
        """In plain words."""
        return f"{self.switch} goes from {self.before} to {self.after}"


def moves(log: Log, name: str) -> dict[Move, np.ndarray]:
    """The times of each move of a switch. One across a hole or between batches has no time."""
    switch = log.switches[name]
    runs = known_steps(switch.series, log, held=True).changes()
    moved = np.flatnonzero(~runs.first)
    count = len(switch.positions)
    codes = (runs.values[moved - 1] * count + runs.values[moved]).astype(int)
    times = runs.times[moved]
    return {
        (switch.positions[code // count], switch.positions[code % count]): times[codes == code]
        for code in np.unique(codes)
    }


def filter_controls(
    log: Log, controls: Sequence[str], min_support: int, max_switching: float
) -> tuple[list[list[Change]], list[str]]:
    """The actions, each the changes of controls that always switch together, and notes."""
    step = max(log.step, 1.0) if log.change_only else log.step
    samples = np.diff(log.bounds).sum() / step + len(log.bounds)
    constant, rare, chattering = [], [], []
    groups: dict[tuple[bytes, ...], list[list[Change]]] = {}
    for control in sorted(controls):
        found = sorted(moves(log, control).items(), key=lambda item: item[1][0])
        counts = [len(times) for _, times in found]
        if not counts:
            constant.append(control)
        elif max(counts) < min_support:
            rare.append(control)
        elif sum(counts) > max(MIN_CHATTER, max_switching * samples):
            chattering.append(control)
        else:
            # Keyed by the times alone, so a valve that closes whenever another opens joins it.
            group = groups.setdefault(tuple(t.tobytes() for _, t in found), [[] for _ in found])
            for action, ((before, after), _) in zip(group, found, strict=True):
                action.append(Change(switch=control, before=before, after=after))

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
