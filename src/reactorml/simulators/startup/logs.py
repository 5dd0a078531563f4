"""Synthetic logs of cold start-ups, one row a second, with the paper's four cases in the signals.

1. The start-up rate peaks after the source range's shut-down signal is closed, if rods were
   withdrawn often in the minutes before.
2. It jumps when a rod group leaves its lower limit straight after another's withdrawal.
3. Both show mainly on detector 2.
4. No action moves pressure, temperature or flow quickly.
"""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from reactorml.settings import Settings
from reactorml.simulators.startup import physics
from reactorml.simulators.startup.operators import OPERATORS, Procedure, operate

PAPER_BATCHES, PAPER_ROWS = 20, 357_595
MIN_LENGTH = 1200
MAX_VALUES = 2_000_000_000
FIRST_START = np.datetime64("2015-01-12T07:00:00", "s")
DAYS_APART = 28
EQUIPMENT = ("valve", "pump", "fan", "breaker", "damper")

STARTUP_STATES: list[dict[str, Any]] = [
    *(
        {"name": f"SR{detector}_{name}", "signal": f"source_range_{detector}_rate"} | state
        for detector in (1, 2)
        for name, state in {
            "high": {"method": "threshold", "percent": 0.2},
            "jump": {"method": "differential", "percent": 0.07},
            "peak": {"method": "moving_average", "percent": 0.2, "window": 60},
        }.items()
    ),
    *(
        {"name": f"{name}_jump", "signal": signal, "method": "differential", "percent": 0.05}
        for name, signal in {
            "Pressure": "pressurizer_pressure",
            "Temperature": "loop_temperature",
            "Flow": "loop_flow",
        }.items()
    ),
]
"""A `states` setting for these logs, in the spirit of the paper's Table 1."""


class StartupSettings(Settings):
    """The size of a synthetic log of start-ups."""

    batches: int = Field(PAPER_BATCHES, ge=1, le=2000, description="Number of start-ups.")
    rows: int | None = Field(
        None, ge=1, le=20_000_000, description="Rows in all. By default, 357,595 per 20 start-ups."
    )
    signals: int = Field(272, ge=18, le=5000, description="Signals; all but 18 are irrelevant.")
    seed: int = Field(0, ge=0, description="Seed of all random draws.")

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        if self.total_rows < MIN_LENGTH * self.batches:
            raise ValueError(
                f"A start-up takes at least {MIN_LENGTH} rows. Set rows to "
                f"{MIN_LENGTH * self.batches} or more, or lower batches"
            )
        if self.total_rows * self.signals > MAX_VALUES:
            raise ValueError(f"That is over {MAX_VALUES:,} values. Lower rows, batches or signals")
        return self

    @property
    def total_rows(self) -> int:
        """`rows`, or its default."""
        return self.rows or PAPER_ROWS * self.batches // PAPER_BATCHES


def simulate_startups(settings: StartupSettings) -> Iterator[pd.DataFrame]:
    """A wide table for each start-up: `batch`, `time`, the signals and `origin`."""
    rng = np.random.default_rng(settings.seed)
    spare = np.cumsum(rng.uniform(0.85, 1.15, settings.batches))
    spare *= (settings.total_rows - MIN_LENGTH * settings.batches) / spare[-1]
    lengths = MIN_LENGTH + np.diff(spare.round(), prepend=0).astype(int)
    procedures = [
        operate(OPERATORS[number % len(OPERATORS)], length, rng)
        for number, length in enumerate(lengths)
    ]
    rods = [physics.rod_reactivity(procedure) for procedure in procedures]
    power, temperature = physics.point_kinetics(
        np.column_stack([np.pad(r, (0, lengths.max() - len(r)), mode="edge") for r in rods])
    )
    start = FIRST_START
    for number, (procedure, length) in enumerate(zip(procedures, lengths, strict=True)):
        # A stream each, so that the number of irrelevant signals does not change the plant's.
        plant_rng, other_rng = rng.spawn(2)
        plant = _plant(procedure, power[:length, number], temperature[:length, number], plant_rng)
        others = _irrelevant(settings.signals - len(plant), length, other_rng)
        name = f"startup-{number + 1:0{max(2, len(str(settings.batches)))}}"
        times = start + np.arange(length)
        yield pd.DataFrame({"batch": name, "time": times, **plant, **others, "origin": "synthetic"})
        start += np.timedelta64(DAYS_APART + length // 86_400, "D")


def _plant(
    procedure: Procedure, power: np.ndarray, temperature: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    def read(values: np.ndarray, noise: float, digits: int) -> np.ndarray:
        return (values + rng.normal(0, noise, len(values))).round(digits)

    signals = {}
    disturbance = physics.local_disturbance(procedure, rng)
    for detector in range(2):
        counts, rate = physics.source_range(power, disturbance, detector, rng)
        signals[f"source_range_{detector + 1}_counts"] = counts
        signals[f"source_range_{detector + 1}_rate"] = rate.round(4)  # decades per minute
    heat = temperature - physics.COLD
    signals["reactor_power"] = read(100 * power, 0.005, 3)  # percent
    # The pressure controller follows the temperature, to keep the coolant subcooled.
    signals["pressurizer_pressure"] = read(2.5 + 0.06 * physics.lagged(heat, 300), 0.01, 4)  # MPa
    signals["loop_temperature"] = read(temperature, 0.15, 2)  # degrees Celsius
    signals["loop_flow"] = read(5200 * (1 - 8e-4 * heat), 12, 1)  # kg/s
    for group, moving in enumerate(procedure.withdrawing, start=1):
        travel = np.cumsum(moving) - moving
        signals[f"rod_{group}_position"] = 2.5 * travel  # mm
        signals[f"rod_{group}_withdraw"] = moving.astype(np.int8)
        signals[f"rod_{group}_lower_limit"] = (travel == 0).astype(np.int8)
    signals["source_range_shutdown"] = (np.arange(len(power)) < procedure.closing).astype(np.int8)
    return signals


def _irrelevant(count: int, length: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Drifting gauges, and switches: idle, worked at random, tied to a twin, or chattering."""
    signals: dict[str, np.ndarray] = {}
    switch = np.zeros(length, np.int8)
    for number in range(1, count + 1):
        if number % 16 == 0:
            drift = np.cumsum(rng.normal(0, 0.02, length)) + rng.normal(0, 0.1, length)
            signals[f"gauge_{number:03}"] = (50 + drift).round(2)
            continue
        if number == 50:
            switch = rng.integers(2, size=length, dtype=np.int8)
        elif number % 15 == 5:
            switch = switch ^ np.int8(number % 2)
        else:
            flips = np.zeros(length, np.int8)
            if number % 3:
                flips[rng.integers(1, length, rng.poisson(length / 15_000))] = 1
            flips[0] = number % 2
            switch = np.bitwise_xor.accumulate(flips)
        signals[f"{EQUIPMENT[number % len(EQUIPMENT)]}_{number:03}"] = switch
    return signals
