"""Synthetic copper-wire scans of a core like SAFARI-1's, with the truth behind them.

The control positions and their groups' proportions are the published ones. The fuel positions,
and everything else, are illustrative.
"""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, field_validator, model_validator

from reactorml.settings import Settings
from reactorml.simulators.wires import physics

# Per hundred cycles: wires in the smaller group, which shows the coupling's peak, and outliers.
CONTROLS = {
    "C5": (38, 0),
    "C7": (37, 1),
    "E5": (31, 1),
    "E7": (31, 0),
    "G5": (38, 1),
    "G7": (27, 1),
}
POSITIONS = [f"{row}{column}" for row in "BCDEFGH" for column in range(4 if row in "CEG" else 3, 8)]
HALF_LIFE = 12.70  # hours, Cu-64
SECONDS_PER_WIRE = 480
SECONDS_SCANNING = 360  # of those; the rest is spent changing wires
CORE_DEVIATION = 0.045  # relative, shared by a cycle's wires and unrelated to the bank
WIRE_DEVIATION = 0.015
MAX_POINTS = 20_000_000


class WireSettings(Settings):
    """The size and the flaws of a synthetic campaign of wire scans."""

    cycles: int = Field(86, ge=1, le=2000, description="Operating cycles, each scanned once.")
    points: int = Field(180, ge=10, le=2000, description="Points along each wire.")
    positions: list[str] = Field(
        POSITIONS,
        min_length=1,
        description=f"Core positions, A1 to H9; {', '.join(CONTROLS)} hold control assemblies.",
    )
    counts: float = Field(
        520, ge=1, le=1e9, description="Mean count of a point at the core's centre, before decay."
    )
    missing: float = Field(0.02, ge=0, le=0.3, description="Share of points lost, roughly.")
    displaced: float = Field(0.01, ge=0, le=1, description="Share of wires displaced by 1-2 cm.")
    seed: int = Field(0, ge=0, description="Seed of all random draws.")

    @field_validator("positions", mode="before")
    @classmethod
    def _split_names(cls, value: object) -> object:
        return value.replace(",", " ").split() if isinstance(value, str) else value

    @field_validator("positions")
    @classmethod
    def _on_the_grid(cls, names: list[str]) -> list[str]:
        for name in names:
            if not re.fullmatch("[A-H][1-9]", name.upper()):
                raise ValueError(f"'{name}' is not on the core grid, which runs from A1 to H9")
        return sorted({name.upper() for name in names})

    @model_validator(mode="after")
    def _feasible(self) -> Self:
        if self.cycles * len(self.positions) * self.points > MAX_POINTS:
            raise ValueError(f"That is over {MAX_POINTS:,} points. Lower cycles or points")
        return self


@dataclass(frozen=True)
class WireCampaign:
    """Scans and what they hide.

    Attributes
    ----------
    scans : DataFrame
        cycle, date, time, assembly, bank_position (% withdrawn), z (cm), counts and origin.
        A missing point has no row.
    truth : DataFrame
        A row a wire: cycle, assembly, kind (fuel or control), group (1 with the coupling's peak,
        else 0), outlier (scanned upside down) and shift (cm; positive moves the profile up).
    z : ndarray, shape (n_points,)
    shapes : ndarray, shape (n_wires, n_points)
        What each wire of `truth` would show without noise, decay or gaps, with a mean of 1.
    """

    scans: pd.DataFrame
    truth: pd.DataFrame
    z: np.ndarray
    shapes: np.ndarray


def simulate_wires(settings: WireSettings) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The scans and the truth of `simulate_campaign`."""
    campaign = simulate_campaign(settings)
    return campaign.scans, campaign.truth


def simulate_campaign(settings: WireSettings) -> WireCampaign:
    """Irradiate and scan a wire in each position at the start of each cycle."""
    random = np.random.default_rng(settings.seed)
    z = np.round((np.arange(settings.points) + 0.5) * physics.ACTIVE_HEIGHT / settings.points, 3)
    cycles = np.array([f"C{number:03d}" for number in range(1, settings.cycles + 1)])
    days = np.cumsum(random.integers(33, 43, settings.cycles))
    dates = np.datetime64("2010-01-01", "s") + days * np.timedelta64(1, "D")
    bank = np.round(55 + 25 * random.beta(2, 2, settings.cycles), 1)
    tip = bank / 100 * physics.ACTIVE_HEIGHT
    fast = physics.fast_flux(tip) * _deviation(random, settings.cycles, CORE_DEVIATION)
    exposure = settings.counts * random.lognormal(0, 0.08, settings.cycles)

    truths, shapes, counts = [], [], []
    along_wire = np.arange(settings.points) * SECONDS_SCANNING // settings.points
    seconds = SECONDS_PER_WIRE * np.arange(len(settings.positions))[:, None] + along_wire
    for name, elapsed in zip(settings.positions, seconds, strict=True):
        # Its own stream keeps a position's shapes the same whichever others are simulated.
        random = np.random.default_rng([settings.seed, *name.encode()])
        truth = _draw_truth(random, name, cycles, settings.displaced)
        shape = _wire_shapes(random, name, truth, fast, tip, z)
        decay = np.exp2(-elapsed / 3600 / HALF_LIFE)
        counted = random.poisson(exposure[:, None] * _level(name) * shape * decay)
        counts.append(np.where(_lost_points(random, shape.shape, settings.missing), -1, counted))
        truths.append(truth)
        shapes.append(shape)

    all_counts = np.stack(counts, axis=1)
    cycle, position, point = np.nonzero(all_counts >= 0)
    scans = pd.DataFrame(
        {
            "cycle": pd.Index(cycles).take(cycle),
            "date": dates[cycle],
            "time": dates[cycle] + np.timedelta64(9, "h") + seconds[position, point],
            "assembly": pd.Index(settings.positions).take(position),
            "bank_position": bank[cycle],
            "z": z[point],
            "counts": all_counts[cycle, position, point],
            "origin": "synthetic",
        }
    )
    truth = pd.concat(truths).sort_index(kind="stable").reset_index(drop=True)
    return WireCampaign(scans, truth, z, np.stack(shapes, axis=1).reshape(len(truth), -1))


def _distance(first: str, second: str) -> float:
    """Distance between two positions, in lattice pitches."""
    return float(np.hypot(ord(first[0]) - ord(second[0]), int(first[1]) - int(second[1])))


def _level(name: str) -> float:
    """A wire's mean activity, relative to a fuel assembly's at the centre of the core."""
    return (0.55 + 0.45 * np.exp(-(_distance(name, "E5") ** 2) / 10)) * (
        0.8 if name in CONTROLS else 1
    )


def _deviation(random: np.random.Generator, count: int, size: float) -> np.ndarray:
    """Smooth random factors on the mesh, of relative size `size`: mostly a tilt."""
    harmonics = np.arange(1, 5)
    amplitudes = size * np.sqrt(2) * harmonics**-1.5 / np.linalg.norm(harmonics**-1.5)
    height = np.clip(physics.MESH / physics.ACTIVE_HEIGHT, 0, 1)
    modes = np.cos(np.pi * harmonics[:, None] * height)
    return np.exp(random.normal(0, amplitudes, (count, len(harmonics))) @ modes)


def _draw_truth(
    random: np.random.Generator, name: str, cycles: np.ndarray, displaced: float
) -> pd.DataFrame:
    count = len(cycles)
    n_peaked, n_outliers = (round(count * share / 100) for share in CONTROLS.get(name, (0, 0)))
    rank = random.permutation(count)
    outlier = rank >= count - n_outliers
    shift = np.round(random.uniform(1, 2, count) * random.choice([-1, 1], count), 2)
    return pd.DataFrame(
        {
            "cycle": cycles,
            "assembly": name,
            "kind": "control" if name in CONTROLS else "fuel",
            "group": (rank < n_peaked).astype(int),
            "outlier": outlier,
            "shift": np.where((random.random(count) < displaced) & ~outlier, shift, 0.0),
        }
    )


def _wire_shapes(
    random: np.random.Generator,
    name: str,
    truth: pd.DataFrame,
    fast: np.ndarray,
    tip: np.ndarray,
    z: np.ndarray,
) -> np.ndarray:
    """One position's noise-free shapes, (n_cycles, n_points)."""
    fast = fast * _deviation(random, len(tip), WIRE_DEVIATION)
    heights = z - truth["shift"].to_numpy()[:, None]
    if name in CONTROLS:
        flux = physics.follower_flux(fast, tip, truth["group"].to_numpy() == 1)
        # The wire rides in the follower, so its lower end hangs below the core.
        heights = heights + (tip - physics.ACTIVE_HEIGHT)[:, None]
    else:
        shadow = 0.35 * sum(np.exp(-_distance(name, control)) for control in CONTROLS)
        flux = physics.fuel_flux(fast, tip, shadow)
    shapes = physics.sample(flux, heights)
    shapes = np.where(truth["outlier"].to_numpy()[:, None], shapes[:, ::-1], shapes)
    return shapes / shapes.mean(axis=1, keepdims=True)


def _lost_points(random: np.random.Generator, size: tuple[int, ...], share: float) -> np.ndarray:
    """Half of the loss is single points; half is stretches of up to a fifth of a wire."""
    n_wires, n_points = size
    length = random.uniform(0, 0.2, (n_wires, 1)) * (random.random((n_wires, 1)) < 5 * share)
    from_centre = np.abs(np.linspace(0, 1, n_points) - random.random((n_wires, 1)))
    return (from_centre < length / 2) | (random.random(size) < share / 2)
