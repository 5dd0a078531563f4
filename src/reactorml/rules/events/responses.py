"""What the analog signals show about an action: whether it answers one, and whether it moves one.

Timing alone cannot tell a cause from a controller's answer to the same disturbance, nor from a
control that keeps the same hours. The course of the signal around the action often can.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from reactorml.rules.events.extraction import EventDefinitions
from reactorml.rules.events.states import amount
from reactorml.rules.events.timeline import Timeline
from reactorml.rules.log.series import Log, Series

MIN_OCCURRENCES = 5
MAX_OCCURRENCES = 40
MOST = 0.75
# An automatic system answers within this many samples.
PROMPT = 3
# Shares of the way that the signal comes before each switching.
SCATTER, NEAR, JUMP = 0.08, 0.05, 0.34
MIN_T = 4.0


@dataclass(frozen=True)
class Trigger:
    """A signal reaching a level from below (`direction` 1) or above (-1)."""

    signal: str
    direction: int
    level: float
    scatter: float


class Responses:
    """The signals of a log around the actions and events of its timeline."""

    def __init__(self, log: Log, events: EventDefinitions, timeline: Timeline) -> None:
        self._log, self._events, self._timeline = log, events, timeline
        self._targets = {target.name: target for target in timeline.targets}
        self._trigger, self._heading = cache(self._find_trigger), cache(self._find_heading)
        self._known = cache(lambda name: _without_holes(log.analogs[name]))

    def _is_alarm(self, action: str) -> bool:
        """Whether it is a journal's alarm, which may foretell others but is no one's doing."""
        return self._events.changes(action)[0].switch in self._log.alarms

    def follows_trouble(self, action: str) -> bool:
        """Whether it is an alarm, or is worked in answer to one."""
        return self._is_alarm(action) or bool(self._answered_alarm(action))

    def is_setpoint(self, action: str) -> bool:
        """Whether it is a move of a set-point."""
        return self._events.changes(action)[0].before is None

    def answers(self, action: str) -> str | None:
        """In plain words, what an automatic system seems to work this action in answer to."""
        if self._is_alarm(action):
            return None
        if trigger := self._trigger(action):
            level = amount(trigger.level, self._log.units.get(trigger.signal, ""))
            return f"{trigger.signal} {'rising' if trigger.direction > 0 else 'falling'} to {level}"
        return self._answered_alarm(action)

    def is_reaction(self, action: str, event: str) -> bool:
        """Whether it is worked by the event's own signal, on that signal's way to the event."""
        trigger = None if self._is_alarm(action) else self._trigger(action)
        return trigger is not None and (trigger.signal, trigger.direction) == self._heading(event)

    def push(self, times: np.ndarray, event: str, span: float) -> float:
        """By how much the event's signal turns towards it within `span` seconds after `times`.

        The turn is a second difference. It must exceed those on either side, so that a smooth
        cycle gives none. It is 0 unless it is beyond doubt.
        """
        # A rate's event is a turn itself, and owes nothing to an earlier one.
        rates = {state.name for state in self._events.states if state.method != "threshold"}
        if event.rpartition(":")[0] in rates or not (heading := self._heading(event)):
            return 0.0
        # From the sample before, as an effect may show in the action's own.
        points = times[:, None] - self._log.step + span * np.arange(-2, 3)
        inside = np.ptp(self._timeline.batch_of(points), axis=1) == 0
        if inside.sum() < MIN_OCCURRENCES:
            return 0.0
        series = self._known(heading[0])
        values = np.interp(points[inside], series.times, series.values)
        turns = np.diff(heading[1] * values, 2)
        # An opposite turn on one side would pass the second test alone.
        tests = np.array([turns[:, 1], turns[:, 1] - (turns[:, 0] + turns[:, 2]) / 2])
        means, errors = tests.mean(axis=1), tests.std(axis=1, ddof=1) / np.sqrt(len(turns))
        return float(means.min()) if (means > MIN_T * errors).all() else 0.0

    def _find_heading(self, event: str) -> tuple[str, int] | None:
        """The analog signal that brings an event about, and which way it must move."""
        for state in self._events.states:
            if event in (f"{state.name}:0->1", f"{state.name}:1->0"):
                rising = (state.direction == "high") == event.endswith("0->1")
                return state.signal, 1 if rising else -1
        target = self._targets[event]
        since = target.possible[np.searchsorted(target.possible[:, 1], target.times), 0]
        trigger = self._best_trigger(since, target.times, set())
        return (trigger.signal, trigger.direction) if trigger else None

    def _times(self, action: str) -> np.ndarray:
        timeline = self._timeline
        return timeline.action_times[timeline.action_codes == timeline.actions.index(action)]

    def _find_trigger(self, action: str) -> Trigger | None:
        change, times = self._events.changes(action)[0], self._times(action)
        log = self._log
        own = (
            log.setpoints[change.switch]
            if change.before is None
            else log.switches[change.switch].series
        )
        since = own.times[np.searchsorted(own.times, times) - 1]
        return self._best_trigger(since, times, {change.switch})

    def _best_trigger(self, since: np.ndarray, times: np.ndarray, own: set[str]) -> Trigger | None:
        if len(times) < MIN_OCCURRENCES:
            return None
        # A switch without hysteresis chatters about its level, where no approach is to be seen.
        waits = times - since
        fresh = waits >= np.quantile(waits, 0.5, weights=waits + 1e-9, method="inverted_cdf") / 10
        since, times = since[fresh], times[fresh]
        chosen = np.unique(np.linspace(0, len(times) - 1, MAX_OCCURRENCES).astype(int))
        found = [
            find_trigger(name, self._known(name), since[chosen], times[chosen])
            for name in self._log.analogs
            if name not in own
        ]
        return min(filter(None, found), key=lambda trigger: trigger.scatter, default=None)

    def _answered_alarm(self, action: str) -> str | None:
        """An alarm that the action follows at once, nearly whenever either comes."""
        times, reach = self._times(action), PROMPT * self._log.step
        for alarm in self._events.alarms:
            raised = self._targets[alarm.name].times
            latest = np.append(-np.inf, raised)[np.searchsorted(raised, times)]
            answered = np.sum(times - latest <= reach)
            if answered >= max(MIN_OCCURRENCES, 0.9 * len(times), 0.9 * len(raised)):
                return f"the alarm {alarm.name}"
        return None


def find_trigger(name: str, series: Series, since: np.ndarray, times: np.ndarray) -> Trigger | None:
    """The level at which something switches at `times`, if it does so as soon as it is reached.

    `since` are the times from which it could have switched. The signal must come gradually: a
    jump in the same sample may as well be the effect.
    """
    first = np.searchsorted(series.times, since)
    last = np.searchsorted(series.times, times, "right") - 1
    first, last = (index[last - first >= PROMPT] for index in (first, last))
    if len(last) < max(MIN_OCCURRENCES, len(times) / 2):
        return None
    moved = series.values[last] - series.values[(first + last) // 2]
    direction = 1 if np.median(moved) > 0 else -1
    if np.mean(direction * moved > 0) < MOST:
        return None
    courses = [direction * series.values[a : b + 1] for a, b in zip(first, last, strict=True)]
    # It may have started near the level, and gone away first.
    courses = [course[min(course.argmin(), len(course) - 2) :] for course in courses]
    ends = np.array([course[-1] for course in courses])
    way = np.median([course[-1] - course.min() for course in courses])
    stride = abs(np.median([course[-1] - course[-2] for course in courses]))
    low, level, high = np.quantile(ends, [0.25, 0.5, 0.75])
    if stride > JUMP * way or high - low > SCATTER * way + stride:
        return None
    prompt = 0
    for course in courses:
        there = np.flatnonzero(course >= level - NEAR * way - stride)
        rise = len(course) - np.flatnonzero(course <= course.min() + 2 * NEAR * way)[-1]
        prompt += len(there) > 0 and len(course) - 1 - there[0] <= max(PROMPT, rise / 4)
    if prompt < MOST * len(courses):
        return None
    return Trigger(name, direction, float(direction * level), float((high - low) / way))


def _without_holes(series: Series) -> Series:
    known = ~np.isnan(series.values)
    return series if known.all() else Series(series.times[known], series.values[known])
