"""The warnings of a growing log, each given once, and each closed once by its outcome."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from reactorml.rules.events.timeline import written
from reactorml.rules.matches import Matches
from reactorml.rules.model import RuleSet

Line = dict[str, Any]

LATE_SAMPLES, LATE_SECONDS = 10, 60.0
"""How long after their time rows may still come."""
SKEW_SAMPLES = 3
"""By how much one file may run behind another."""


@dataclass
class Ledger:
    """What has been said about the recent rows of a log. Times are the log's own [s].

    Attributes
    ----------
    given : by its id, each recent warning's line, its time, and whether its outcome is out.
    since : for the batch that is running, the time up to which all is said and forgotten.
    """

    given: dict[str, tuple[Line, float, bool]] = field(default_factory=dict)
    since: dict[str, float] = field(default_factory=dict)

    def update(self, matches: Matches, batch: str, now: float, skew: float) -> list[Line]:
        """The new lines, in order of time, for a log that is whole up to `now` in this `batch`.

        Any other batch has ended. An outcome other than a hit waits `skew` seconds for late rows.
        """
        log, events = matches.log, matches.events
        grace = skew + max((state.debounce for state in events.states), default=0)
        found: list[tuple[float, Line]] = []
        for line, time, window, outcome, lag in self._firings(matches):
            running = (line["batch"] or "") == batch
            if running and time > now:
                continue
            if line["id"] not in self.given:
                self.given[line["id"]] = line, time, False
                found.append((time, line))
            # A signal that is written less often than the rest is unknown only for the time being.
            wait = window * (2 if outcome in ("unobserved", "pending") else 1) + grace
            if outcome == "hit" or not running or time + wait <= now:
                closing = self._close(line["id"], outcome, lag)
                found += [(time + (window if lag is None else lag), last) for last in closing]
        longest = max((rule.window for rule in matches.rules), default=0)
        since = now - 2 * longest - grace - max(LATE_SAMPLES * log.step, LATE_SECONDS)
        self.since = {batch: max(since, self.since.get(batch, since))}
        for key, (line, time, _) in list(self.given.items()):
            if (line["batch"] or "") != batch or time < self.since[batch]:
                found += [(now, last) for last in self._close(key, "unobserved", None)]
                del self.given[key]
        return [line for _, line in sorted(found, key=lambda pair: pair[0])]

    def _firings(self, matches: Matches) -> Iterator[tuple[Line, float, float, str, float | None]]:
        """Each warning that is not forgotten, with its time, window, outcome and lag."""
        log = matches.log
        since = np.array([self.since.get(name, -np.inf) for name in log.batches])
        for number, (rule, fired) in enumerate(zip(matches.rules, matches.fired, strict=True), 1):
            if not rule.significant:
                continue
            fired = fired[log.own_times(fired["time"]).round(6) >= since[fired["batch"]]]
            if fired.empty:
                continue
            times = fired["time"].to_numpy()
            stamps = log.stamp(fired["start"]), log.stamp(times), matches.due(times, rule.window)
            columns = log.own_times(times).round(6).tolist(), fired["batch"], *stamps
            for time, batch, start, stamp, due, outcome, lag in zip(
                *columns, fired["outcome"], fired["lag"], strict=True
            ):
                about = written(rule.itemsets), rule.event, log.batches[batch]
                line = {
                    "type": "warning",
                    "id": hashlib.sha256(repr((*about, time)).encode()).hexdigest()[:16],
                    "rule": number,
                    "antecedent": about[0],
                    "event": rule.event,
                    "batch": about[2] or None,
                    "start": start,
                    "time": stamp,
                    "due": due,
                    "confidence": round(rule.confidence, 4),
                    "outcome": "pending",
                }
                yield line, time, rule.window, outcome, None if np.isnan(lag) else round(lag, 6)

    def _close(self, key: str, outcome: str, lag: float | None) -> list[Line]:
        line, time, closed = self.given[key]
        self.given[key] = line, time, True
        outcome = "unobserved" if outcome == "pending" else outcome
        return [] if closed else [line | {"type": "outcome", "outcome": outcome, "lag": lag}]


def look_back(model: RuleSet) -> float:
    """The seconds before a firing on which it, or the state of its event, may depend."""
    rules = [rule for rule in model.rules if rule.significant]
    run = model.mining.max_length * model.events.alarm_lag
    states = [state.window + 2 * state.debounce for state in model.events.states]
    return max([run * any(len(rule.antecedent) > 1 for rule in rules), *states])
