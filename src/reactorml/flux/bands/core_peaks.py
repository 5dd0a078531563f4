"""The hottest assembly and the hottest point of a whole core, from joint draws of its positions."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from reactorml.flux.bands.mixture import LEVEL, TAILS
from reactorml.flux.bands.peaking import peaking

FACTORS = ("radial_peaking", "peaking_3d")
ENDS = ("", "_lower", "_upper", "_bound")
COLUMNS = [
    *(f"radial_peaking{end}" for end in ENDS),
    "radial_assembly",
    *(f"peaking_3d{end}" for end in ENDS),
    "peak_assembly",
    "peak_position",
]
WHOLE_CORE = "whole_core_"
MAX_ADVICE = 5
MIN_GAIN = 0.03
"""The least share of the peak's variance that a wire must remove to be worth measuring."""


def limited(name: str, columns: Collection[str]) -> str:
    """The factor that a limit on `name` applies to: the whole core's, where that is known."""
    return WHOLE_CORE + name if WHOLE_CORE + name in columns else name


def axial_peaks(z: np.ndarray, shapes: np.ndarray, mixed: bool = False) -> tuple[np.ndarray, float]:
    """Each draw's peaking factor, from draws (count, m) of a shape, and where it usually lies.

    Each wiggle of a draw can only raise its maximum, so the factors centre on the mean draw's;
    unless the draws are `mixed` from several clusters.
    """
    factors, heights, _ = peaking(z, shapes)
    if not mixed:
        factors -= max(np.median(factors) - peaking(z, shapes.mean(axis=0))[0], 0)
    return factors, float(np.median(heights))


@dataclass(frozen=True)
class CoreDraws:
    """Plausible versions of one cycle.

    Attributes
    ----------
    levels, axial : ndarray, shape (count, n_positions), each position's level and peaking factor.
    heights : where each position's peak lies.
    instrumented : ndarray of bool, shape (n_positions,)
    """

    names: list[str]
    levels: np.ndarray
    axial: np.ndarray
    heights: list[float]
    instrumented: np.ndarray

    def summary(self) -> dict[str, object]:
        """The `COLUMNS` of the instrumented positions and, if there are others, of the whole core.

        They are medians, 95% intervals, one-sided 95% bounds, and the likeliest places.
        """
        found = self._summary(np.flatnonzero(self.instrumented))
        if not self.instrumented.all():
            whole = self._summary(np.arange(len(self.names)))
            found |= {WHOLE_CORE + name: value for name, value in whole.items()}
        return found

    def _summary(self, positions: np.ndarray) -> dict[str, object]:
        radial = self.levels[:, positions] / self.levels[:, positions].mean(axis=1, keepdims=True)
        found: list[object] = []
        for values in (radial, radial * self.axial[:, positions]):
            hottest = positions[np.bincount(values.argmax(axis=1)).argmax()]
            found += [*np.quantile(values.max(axis=1), [0.5, *TAILS, LEVEL]), self.names[hottest]]
        return dict(zip(COLUMNS, [*found, self.heights[hottest]], strict=True))

    def worth_measuring(self, candidates: list[int]) -> list[str]:
        """The candidates that tell most of the three-dimensional peak, each given those before it.

        A wire would show its level and its own peak. The gain is the variance that they explain.
        """
        local = self.levels * self.axial
        peak = local[:, self.instrumented].max(axis=1)
        peak -= peak.mean()
        shown = np.stack([self.levels.T, local.T], axis=2)[candidates]
        shown -= shown.mean(axis=1, keepdims=True)
        chosen: list[str] = []
        left, total = list(candidates), peak @ peak
        while left and len(chosen) < MAX_ADVICE:
            bases = np.linalg.qr(shown)[0]
            gains = np.sum((peak @ bases) ** 2, axis=1)
            if gains[best := int(gains.argmax())] < MIN_GAIN * total:
                break
            chosen.append(self.names[left.pop(best)])
            basis, shown = bases[best], np.delete(shown, best, axis=0)
            peak, shown = peak - basis @ (peak @ basis), shown - basis @ (basis.T @ shown)
        return chosen
