"""Small synthetic plants in which the cause of one event is known, and hard to single out.

Each has controls that come with the cause and do nothing, and idle ones. Every size, delay and
share is drawn anew for each plant.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

Columns = dict[str, np.ndarray]
ALARM = {"alarms": ["Event"]}


@dataclass(frozen=True)
class Plant:
    """A wide log, the settings that name its event `Event:0->1`, and the actions that cause it."""

    table: pd.DataFrame
    settings: dict[str, Any]
    causes: list[str]


def simulate_plant(kind: str, seed: int) -> Plant:
    """A plant of one of the `KINDS`."""
    rng = np.random.default_rng([seed, list(KINDS).index(kind)])
    step, columns, settings, causes = KINDS[kind](rng)
    length = len(next(iter(columns.values())))
    for number in range(1, 5):
        flips = rng.random(length) < rng.integers(30, 120) / length
        columns[f"Idle_{number}"] = flips.cumsum() % 2
    times = pd.Timestamp("2024-01-08") + pd.to_timedelta(step * np.arange(length), "s")
    return Plant(pd.DataFrame({"Time": times, **columns}), settings, causes)


Parts = tuple[float, Columns, dict[str, Any], list[str]]


def _moments(rng: np.random.Generator, count: int) -> np.ndarray:
    return np.cumsum(rng.integers(400, 900, count))


def _pulses(rng: np.random.Generator, starts: np.ndarray, length: int) -> np.ndarray:
    edges = np.zeros(length + 1, int)
    np.add.at(edges, np.clip(starts, 0, length), 1)
    np.add.at(edges, np.clip(starts + rng.integers(90, 250, len(starts)), 0, length), -1)
    return (edges.cumsum()[:-1] > 0).astype(int)


def _some(rng: np.random.Generator, times: np.ndarray, share: float) -> np.ndarray:
    return np.sort(rng.choice(times, round(share * len(times)), replace=False))


def _bystanders(
    rng: np.random.Generator, causes: np.ndarray, spare: np.ndarray, length: int
) -> Columns:
    """Controls worked just before or after most of the `causes`, and at some `spare` times."""
    columns = {}
    for number in (1, 2, 3):
        along = _some(rng, causes, rng.uniform(0.6, 1)) + rng.integers(-15, 10)
        starts = np.append(along + rng.integers(4, size=len(along)), _some(rng, spare, 0.5))
        columns[f"Bystander_{number}"] = _pulses(rng, starts, length)
    return columns


def _delays(rng: np.random.Generator, count: int) -> np.ndarray:
    shortest = rng.integers(14, 40)
    return rng.integers(shortest, 2 * shortest, count)


def _switch(rng: np.random.Generator, count: int, share: float, background: int) -> Parts:
    times = rng.permutation(_moments(rng, count + 20))
    starts, length = times[:count], times.max() + 500
    events = _some(rng, starts, share)
    events = np.append(events + _delays(rng, len(events)), rng.integers(length, size=background))
    columns = {"Pump": _pulses(rng, starts, length), "Event": _pulses(rng, events, length)}
    return 1, columns | _bystanders(rng, starts, times[count:], length), ALARM, ["Pump:0->1"]


def _with_bystanders(rng: np.random.Generator) -> Parts:
    return _switch(rng, int(rng.integers(25, 50)), rng.uniform(0.7, 1), int(rng.integers(8)))


def _rare_trip(rng: np.random.Generator) -> Parts:
    return _switch(rng, int(rng.integers(60, 100)), rng.uniform(0.18, 0.33), 0)


def _two_causes(rng: np.random.Generator) -> Parts:
    times = rng.permutation(_moments(rng, 75))
    length, events = times.max() + 500, _some(rng, times[:55], 0.9)
    columns = {
        "Pump": _pulses(rng, times[:35], length),
        "Valve": _pulses(rng, times[35:55], length),
        "Event": _pulses(rng, events + _delays(rng, len(events)), length),
    }
    columns |= _bystanders(rng, times[:55], times[55:], length)
    return 1, columns, ALARM, ["Pump:0->1", "Valve:0->1"]


def _set_point(rng: np.random.Generator) -> Parts:
    """A rise of the demand by more than some size brings the event."""
    times = rng.permutation(_moments(rng, 140))
    moves, length = np.sort(times[:120]), times.max() + 500
    levels = rng.uniform(20, 100, len(moves) + 1).round(1)
    events = moves[np.diff(levels) > rng.uniform(0, 30)]
    columns = {
        "Demand": levels[np.searchsorted(moves, np.arange(length), "right")],
        "Event": _pulses(rng, events + _delays(rng, len(events)), length),
    }
    columns |= _bystanders(rng, moves[np.diff(levels) > 0], times[120:], length)
    return 1, columns, ALARM, ["Demand:up"]


def _feedback(rng: np.random.Generator) -> Parts:
    """A heater warms a vessel. A thermostat starts a fan, too weak to help, on the way up."""
    times = rng.permutation(_moments(rng, 70))
    starts, length = times[:50], times.max() + 500
    power = np.zeros(length)
    for start in starts:
        power[start : start + rng.integers(100, 160)] = rng.uniform(25, 75)
    lag, noise, fan_at = rng.uniform(30, 60), rng.normal(0, 0.2, length), rng.uniform(68, 76)
    heat, running, reading, fan = 0.0, 0, np.empty(length), np.empty(length, int)
    for now in range(length):
        reading[now] = 50 + heat + noise[now]
        fan[now] = running = int(reading[now] > (60 if running else fan_at))
        heat += (power[now] - heat - 3 * running) / lag
    columns = {"Heater": (power > 0).astype(int), "Fan": fan, "Temperature": reading.round(2)}
    columns |= _bystanders(rng, starts, times[50:], length)
    state = {"name": "Event", "signal": "Temperature", "method": "threshold", "limit": 80}
    return 1, columns, {"states": [state | {"debounce": 5}]}, ["Heater:0->1"]


def _daily_cycle(rng: np.random.Generator) -> Parts:
    """Pumps hold the levels of separate tanks against one daily demand, beside some timers."""
    days, count = rng.integers(60, 100), 5
    hour = np.arange(days * 96) / 4 % 24
    swing = rng.uniform(0.4, 0.8) * np.sin((hour - rng.uniform(0, 24)) * np.pi / 12)
    demand = rng.normal(1, 0.15, days).repeat(96) * (1 + swing)
    draw = rng.uniform(0.035, 0.065, count)
    fill = draw * rng.uniform(1.7, 3, count)
    drawn = draw * demand[:, None] * rng.normal(1, 0.1, (len(hour), count))
    level, running = np.full(count, 3.0), np.zeros(count, bool)
    levels, pumps = np.empty(len(hour)), np.empty((len(hour), count), int)
    for now in range(len(hour)):
        pumps[now] = running = (level < 1.5) | (running & (level < 3.5))
        levels[now] = level[0]
        level = level + fill * running - drawn[now]
    columns = {f"Pump_{number + 1}": pumps[:, number] for number in range(count)}
    for number in (1, 2, 3):
        on = (hour - rng.integers(24)) % 24 < rng.integers(4, 13)
        columns[f"Timer_{number}"] = on.astype(int)
    state = {"name": "Event", "signal": "Tank_1", "method": "threshold", "direction": "low"}
    settings = {"max_gap": "24 h", "states": [state | {"limit": rng.uniform(1.55, 1.9)}]}
    return 900, columns | {"Tank_1": levels.round(2)}, settings, ["Pump_1:1->0"]


def _sequence(rng: np.random.Generator) -> Parts:
    """A recipe repeats six steps, each now and then left out. One of them brings the event."""
    cycles, cause = rng.integers(40, 80), rng.integers(1, 6)
    waits = rng.uniform(8, 30, 6) * rng.uniform(0.8, 1.2, (cycles, 6))
    steps = (np.cumsum(rng.integers(380, 420, cycles))[:, None] + waits.cumsum(axis=1)).astype(int)
    done, length = rng.random(steps.shape) > rng.uniform(0.03, 0.15), steps.max() + 500
    columns = {f"Step_{n}": _pulses(rng, steps[done[:, n], n], length) for n in range(6)}
    events = _some(rng, steps[done[:, cause], cause], rng.uniform(0.7, 1))
    columns["Event"] = _pulses(rng, events + _delays(rng, len(events)), length)
    return 1, columns, ALARM, [f"Step_{cause}:0->1"]


KINDS: dict[str, Callable[[np.random.Generator], Parts]] = {
    "bystanders": _with_bystanders,
    "rare trip": _rare_trip,
    "two causes": _two_causes,
    "set-point": _set_point,
    "feedback": _feedback,
    "daily cycle": _daily_cycle,
    "sequence": _sequence,
}
