"""The process's own cycles: the time of day, and any other period that an event keeps.

A brief state has a clock of its own too: the time for which it usually lasts.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.stats import iqr

from reactorml.rules.attribution.trials import Trials
from reactorml.rules.events.timeline import Target, Timeline
from reactorml.rules.log.batches import DAY
from reactorml.rules.log.durations import in_words
from reactorml.rules.mining.outcomes import HIT, MISS, outcomes

TIME_OF_DAY = "the time of day"
USUAL_DURATION = "its usual duration"
MIN_CYCLES = 5
BINS, SMOOTHING = 96, 5
MOMENTS = 20_000
MIN_COHERENCE = 0.6
SHARP = 600.0
"""Seconds. Nothing that merely follows the day keeps its time this well."""


@dataclass(frozen=True)
class Cycle:
    """A period [s], and what to call it."""

    name: str
    period: float


class Cycles:
    """What the clock alone tells about one target."""

    def __init__(self, timeline: Timeline, target: Target) -> None:
        self._timeline, self._target = timeline, target
        self._profile = cache(self._find_profile)
        daily = np.diff(target.observed).sum() >= MIN_CYCLES * DAY
        self._cycles = [Cycle(TIME_OF_DAY, DAY)] * bool(daily)
        period = own_period(self._clock(target.times))
        # The day's profile holds its fractions too, such as the shifts.
        if period and not (daily and period < 1.01 * DAY and _divides(period, DAY)):
            self._cycles.append(Cycle(f"a cycle of {in_words(period)}", period))

    def rivals(self, trials: Trials) -> list[tuple[Cycle, np.ndarray]]:
        """The cycles that account for half of the hits or more, with each occurrence's chance."""
        found = []
        for cycle in self._cycles:
            if trials.rule.window >= cycle.period / BINS:
                chance = self._profile(cycle, trials.rule.window)[self._bins(trials.times, cycle)]
                if 2 * chance.sum() >= trials.hit.sum():
                    found.append((cycle, chance))
        return found

    def keeps_better_time(self, cycle: Cycle, trials: Trials) -> bool:
        """Whether the event's time follows from the cycle, rather than from the action.

        It does if the action tells that time no better than the same action a cycle or two away.
        With an action on a timer, both tell the same. The day drives so much that it then gets
        the credit, unless the event comes sharply. Another cycle does not.
        """
        if cycle.period == DAY and iqr(trials.lags[trials.hit]) < SHARP:
            return False
        events, lag = self._target.times, trials.rule.median_lag or 0
        expected = trials.times[:, None] + lag + cycle.period * np.array([0, -2, -1, 1, 2])
        nearest = events[np.searchsorted((events[1:] + events[:-1]) / 2, expected)]
        errors = np.minimum(np.abs(nearest - expected), cycle.period / 4)
        # A time outside the action's own batch tells nothing.
        batch, bounds = self._timeline.batch_of(trials.times), self._timeline.bounds
        inside = (expected >= bounds[batch, :1]) & (expected <= bounds[batch, 1:])
        if (
            not inside[:, 1:].any()
            or errors[:, 0].mean() < 0.8 * errors[:, 1:][inside[:, 1:]].mean()
        ):
            return False
        return cycle.period == DAY or self._scatter(trials, cycle.period) > errors[:, 0].mean()

    def is_on_a_timer(self, trials: Trials) -> bool:
        """Whether nearly all occurrences come at one time of day."""
        days = np.ptp(self._clock(trials.times)) / DAY
        return days >= MIN_CYCLES and self._scatter(trials, DAY) <= min(trials.rule.window, SHARP)

    def _scatter(self, trials: Trials, period: float) -> float:
        """The seconds from their usual phase within which nine in ten occurrences lie."""
        turns = np.exp(2j * np.pi * self._clock(trials.times) / period)
        apart = np.abs(np.angle(turns * turns.mean().conjugate())) * period / (2 * np.pi)
        return float(np.quantile(apart, 0.9))

    def _clock(self, times: np.ndarray) -> np.ndarray:
        offsets = self._timeline.offsets
        return times if offsets is None else times + offsets[self._timeline.batch_of(times)]

    def _bins(self, times: np.ndarray, cycle: Cycle) -> np.ndarray:
        return (self._clock(times) / cycle.period * BINS).astype(np.int64) % BINS

    def _find_profile(self, cycle: Cycle, window: float) -> np.ndarray:
        """The chance that the event follows within the window, at each phase."""
        # Multiples of the golden ratio spread evenly, and fall in step with no period.
        shares = np.arange(MOMENTS) * (np.sqrt(5) - 1) / 2 % 1
        moments = np.sort(shares) * self._timeline.bounds[-1, 1]
        moments = moments[moments >= self._timeline.bounds[0, 0]]
        outcome, bins = outcomes(self._target, moments, window)[0], self._bins(moments, cycle)
        hits, counted = (
            uniform_filter1d(np.bincount(bins, chosen, BINS), SMOOTHING, mode="wrap")
            for chosen in (outcome == HIT, outcome <= MISS)
        )
        return np.clip(hits / np.maximum(counted, 1e-9), 0, 1)


def ends_by_itself(trials: Trials, bar: float, step: float) -> bool:
    """Whether a brief state's age tells its end as well as the rule does, or better.

    The rule holds if its strength against the spells of the same age passes `bar`. Times are
    known to a `step`.
    """
    starts, ends = trials.target.possible.T
    durations = np.sort((ends - starts)[np.isin(ends, trials.target.times)])
    age = trials.times - starts[np.searchsorted(ends, trials.times)]
    if np.median(age[trials.hit]) <= 0:  # the action brings the spell about, or precedes it
        return True
    over = np.searchsorted(durations, age)
    soon = np.searchsorted(durations, age + trials.rule.window, "right")
    chance = (soon - over) / np.maximum(len(durations) - over, 1)
    # Where all spells last alike, or the action times their end far better, it keeps the credit.
    loose = 0 < iqr(durations) < 2 * (iqr(trials.lags) + step)
    return loose and trials.strength_without([], chance) < bar


def own_period(times: np.ndarray) -> float | None:
    """The period near their usual interval with which `times` keep step, by Rayleigh's test."""
    times = np.unique(times)
    if len(times) < 2 * MIN_CYCLES:
        return None
    span = np.ptp(times)
    turns = span / np.median(np.diff(times))
    # Eight to a turn over the whole log, so that no peak falls between them.
    tried = np.arange(0.8 * turns, 1.25 * turns, 1 / 8) / span
    if not 0 < len(tried) <= MOMENTS:
        return None
    some = times[np.unique(np.linspace(0, len(times) - 1, 200).astype(int))] - times[0]
    coherence = np.abs(np.exp(2j * np.pi * np.outer(tried, some)).mean(axis=1))
    best = coherence.argmax()
    beyond_chance = len(some) * coherence[best] ** 2 > np.log(len(tried) / 0.01)
    return float(1 / tried[best]) if beyond_chance and coherence[best] > MIN_COHERENCE else None


def _divides(part: float, whole: float) -> bool:
    return abs(whole / part - round(whole / part)) < 0.02 and whole / part < BINS / 8
