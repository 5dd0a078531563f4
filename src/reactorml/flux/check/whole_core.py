"""Findings beyond a wire's own shape: its level, and positions that were never measured."""

from dataclasses import replace
from typing import Any

import numpy as np

from reactorml.flux.bands.mixture import NORMAL_QUANTILE, Mixture
from reactorml.flux.check.diagnosis import WRONG_LEVEL
from reactorml.flux.check.repair import TrueShape
from reactorml.flux.check.result import Finding
from reactorml.flux.layout.neighbours import Borrowing
from reactorml.flux.levels.model import COLUMNS, Belief, with_interval
from reactorml.flux.levels.partial import Reconstruction
from reactorml.flux.scans.grid import height_mean

WAVES = 8


def with_level(found: Finding, levels: Reconstruction, position: int) -> Finding:
    """A wire's finding with its level and, if that is wrong, with the fault."""
    belief = levels.belief
    interval = with_interval(belief.mean[position], belief.covariance[position, position])
    row = found.row | dict(zip(COLUMNS, interval, strict=True))
    row["measured_level"] = np.exp(levels.measured[position])
    if levels.wrong[position]:
        row |= {"ok": False, "faults": "; ".join(filter(None, [row["faults"], WRONG_LEVEL]))}
    return replace(found, row=row)


def among(belief: Belief, positions: list[int]) -> Belief:
    """The belief about some positions, in the given order."""
    return Belief(belief.mean[positions], belief.covariance[np.ix_(positions, positions)])


def from_state(grid: np.ndarray, mixture: Mixture) -> Finding:
    """A stand-in, as a source for other positions, for a wire whose scan was of no use."""
    mean, (_, upper) = mixture.mean[0], mixture.interval()
    points = {"z": grid, "expected": mean, "repaired": mean, "upper": upper[0]}
    modes = np.sqrt(mixture.model_variance[0, 0]) * np.cos(np.linspace(0, np.pi, len(grid)))
    return Finding({}, points, TrueShape(grid, np.ones(1), mean[None], modes[None, :, None]))


def borrowed(
    labels: dict[str, Any], grid: np.ndarray, borrowing: Borrowing, sources: list[Finding]
) -> Finding:
    """The estimate of a position that was never measured, from the findings of its sources."""

    def curve(source: Finding, name: str) -> np.ndarray:
        known = np.isfinite(source.points[name])
        return np.interp(grid, source.points["z"][known], source.points[name][known])

    # Half of a source's own departure in this cycle is real, and half an error of its scan.
    shapes = [(curve(one, "expected") + curve(one, "repaired")) / 2 for one in sources]
    mean = borrowing.weights @ shapes
    mean = np.maximum(mean / height_mean(grid, mean), 0)
    shares = np.abs(borrowing.weights) / np.abs(borrowing.weights).sum()
    reaches = [curve(one, "upper") - curve(one, "expected") for one in sources]
    std = np.sqrt(shares @ np.square(reaches) / NORMAL_QUANTILE**2 + borrowing.variance)
    lower, upper = np.maximum(mean - NORMAL_QUANTILE * std, 0), mean + NORMAL_QUANTILE * std
    points = {"z": grid, "measured": np.full(len(grid), np.nan), "expected": mean, "repaired": mean}
    points |= {"lower": lower, "upper": upper, "repaired_lower": lower, "repaired_upper": upper}

    # Its true shape is as uncertain as that of its main source, and by smooth waves besides.
    main = sources[int(shares.argmax())].true_shape
    numbers = np.arange(1, WAVES + 1)
    waves = np.cos(np.pi * np.outer(np.linspace(0, 1, len(grid)), numbers)) / numbers
    waves *= np.sqrt(borrowing.variance / np.sum(waves**2, axis=1))[:, None]
    inherited = np.column_stack([np.interp(grid, main.z, mode) for mode in main.modes[0].T])
    modes = np.hstack([np.nan_to_num(inherited), waves])
    true_shape = TrueShape(grid, np.ones(1), mean[None], modes[None])
    return Finding(labels | {"measured": False, "faults": ""}, points, true_shape)
