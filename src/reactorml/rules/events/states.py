"""States: an analog signal reduced to 1 where it is extreme, and 0 elsewhere."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from reactorml.rules.events.measures import TIME_TOLERANCE, Method, Steps, measure
from reactorml.rules.log.durations import Duration, in_words
from reactorml.rules.log.series import Log
from reactorml.settings import Settings
from reactorml.stored import Fitted

DEFAULT_PERCENT = 1.0
DEFAULT_WINDOW = 60.0


class StateSettings(Settings):
    """One entry of `states`."""

    name: str | None = Field(None, min_length=1, description="By default, SIGNAL_METHOD_DIRECTION.")
    signal: str = Field(description="The analog signal.")
    method: Method = Field(
        "differential",
        description="threshold (the value), differential (its change per second) or "
        "moving_average (the value minus its mean over the preceding window).",
    )
    direction: Literal["high", "low"] = Field("high", description="Which extreme is state 1.")
    percent: float | None = Field(
        None, gt=0, lt=100, description="Percent of the time in state 1. By default, 1."
    )
    limit: float | None = Field(
        None, description="A fixed cut-off instead of percent. A fall's limit is negative."
    )
    window: Duration = Field(DEFAULT_WINDOW, gt=0, description="Length of the moving average.")
    debounce: Duration = Field(0.0, ge=0, description="A shorter flip of the state is ignored.")
    max_lag: Duration | None = Field(
        None, gt=0, description="Longest delay from action to event. By default, max_gap."
    )

    @model_validator(mode="after")
    def _one_cut_off(self) -> Self:
        if self.percent is not None and self.limit is not None:
            raise ValueError("Give a state either percent or limit, not both")
        return self

    @property
    def label(self) -> str:
        """The name, given or made."""
        return self.name or f"{self.signal}_{self.method}_{self.direction}"


class State(Fitted):
    """A state with its cut-off, which the measure must pass strictly.

    Attributes
    ----------
    share : of the training time for which the measure was past the cut-off, 0 to 1.
    window, debounce, max_lag : seconds.
    """

    name: str
    signal: str
    method: Method
    direction: Literal["high", "low"]
    cut_off: float
    share: float
    window: float
    debounce: float
    max_lag: float

    def runs(self, log: Log, signal: str) -> Steps:
        """The state's value, 0 or 1, at the start of each stretch and at each change."""
        steps = measure(log.analogs[signal], log, self.method, self.window)
        past = np.greater if self.direction == "high" else np.less
        flags = past(steps.values, self.cut_off).astype(np.int8)
        runs = Steps(steps.times, flags, steps.until).changes()
        lasting = runs.ends - runs.times >= self.debounce - TIME_TOLERANCE
        return runs[runs.first | lasting].changes()

    def describe(self, entering: bool, unit: str = "") -> str:
        """The change to 1, or back to 0, in plain words and the signal's `unit`."""
        side = "above" if (self.direction == "high") == entering else "below"
        verb = f"goes {side}" if entering else f"comes back {side}"
        if self.method == "threshold":
            return f"{self.signal} {verb} {amount(self.cut_off, unit, 6)}"
        mean = f"its {in_words(self.window)} mean"
        if (self.cut_off > 0) != (self.direction == "high"):
            if self.method == "differential":
                return f"{self.signal}'s change per second {verb} {amount(self.cut_off, unit)}"
            return f"{self.signal} minus {mean} {verb} {amount(self.cut_off, unit)}"
        size = amount(abs(self.cut_off), unit)
        if self.method == "differential":
            motion = "rising" if self.direction == "high" else "falling"
            return (
                f"{self.signal} {'starts' if entering else 'stops'} {motion} "
                f"faster than {size} per second"
            )
        return (
            f"{self.signal} {'goes' if entering else 'is no longer'} more than {size} "
            f"{'above' if self.direction == 'high' else 'below'} {mean}"
        )


def fit_state(log: Log, settings: StateSettings, signal: str, max_gap: float) -> State | None:
    """Find the cut-off on `log.analogs[signal]`. None if the measure is known for no time."""
    series = log.analogs[signal]
    steps = measure(series, log, settings.method, settings.window)
    weights = steps.ends - steps.times
    if not weights.any():
        return None
    sign = 1 if settings.direction == "high" else -1
    values = sign * steps.values
    if settings.limit is not None:
        cut_off = sign * settings.limit
    else:
        size = 0.0 if settings.method == "threshold" else float(np.nanmax(np.abs(series.values)))
        share = (settings.percent or DEFAULT_PERCENT) / 100
        cut_off = _cut_off(values[weights > 0], weights[weights > 0], share, size)
    return State(
        name=settings.label,
        signal=signal,
        method=settings.method,
        direction=settings.direction,
        cut_off=sign * cut_off,
        share=float(weights[values > cut_off].sum() / weights.sum()),
        window=settings.window,
        debounce=settings.debounce,
        max_lag=settings.max_lag or max_gap,
    )


def state_notes(state: State, settings: StateSettings) -> list[str]:
    """What the user should know where a state is not what its settings suggest."""
    notes = []
    percent, wanted = 100 * state.share, settings.percent or DEFAULT_PERCENT
    if settings.limit is not None:
        if percent == 0 or percent > 50:
            notes.append(
                f"The state {state.name} is 1 for {percent:.3g}% of the time. Check its "
                "direction, and its limit's unit and sign."
            )
    elif percent == 0:
        notes.append(
            f"The state {state.name} is never 1: {state.signal} has no {state.direction} "
            f"extreme by the {state.method} method."
        )
    elif not 2 / 3 <= percent / wanted <= 3 / 2:
        notes.append(
            f"The state {state.name} is 1 for {percent:.3g}% of the time, not {wanted:g}%, "
            "because equal values cannot be parted."
        )
    if settings.method != "moving_average" and settings.window != DEFAULT_WINDOW:
        notes.append(
            f"The state {state.name} ignores its window, which is the length of a moving "
            "average. The delay from action to event is max_lag."
        )
    return notes


def amount(number: float, unit: str = "", digits: int = 3) -> str:
    """Rounded, with an exponent only for the very large and the very small."""
    return f"{float(f'{number:.{digits}g}') + 0.0:,.9g} {unit}".strip()


def _cut_off(values: np.ndarray, weights: np.ndarray, share: float, size: float) -> float:
    """The cut-off between two levels above which the weight is nearest to `share`, and not nil.

    For values that are differences, `size` is that of the signal: rounding parts no tie, and
    being at rest for most of the time is no extreme. Else it is 0.
    """
    order = np.argsort(-values)
    values, above = values[order], np.cumsum(weights[order]) / weights.sum()
    rounding = 1e-11 * size + (1e-6 * np.abs(values) if size else np.zeros(len(values)))
    gaps = np.flatnonzero(values[:-1] - values[1:] > rounding[:-1])
    if size and share < 0.5:
        gaps = gaps[(values[gaps] > rounding[gaps]) | (above[gaps] <= 0.5)]
    if not len(gaps):
        return float(values[0] + rounding[0])
    best = gaps[np.argmin(np.abs(above[gaps] - share))]
    return float((values[best] + values[best + 1]) / 2)
