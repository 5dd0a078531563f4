"""Monotone scalings of inputs and outputs, from linear to logarithmic."""

from types import ModuleType

import numpy as np

from reactorml.networks.forward import Array
from reactorml.stored import Fitted

MAX_EXPONENT = 50.0
MIN_SKEWNESS = 0.5


class Warp(Fitted):
    """Maps the training range onto 0-1 by u = log(1 + (e^bend - 1) v) / bend, v = (x - low) / span.

    A bend of 0 is linear, log(max / min) is the logarithm, and the values between and beyond are
    shifted logarithms. The attributes are scalars for an output, or have an entry an input.
    """

    low: np.ndarray
    span: np.ndarray
    bend: np.ndarray

    @classmethod
    def spanning(cls, values: np.ndarray) -> Warp:
        """The linear scaling of each column."""
        low, span = np.asarray(values.min(axis=0)), np.asarray(np.ptp(values, axis=0))
        return cls(low=low, span=np.where(span > 0, span, 1.0), bend=np.zeros(low.shape))

    @classmethod
    def none(cls) -> Warp:
        """Leaves values as they are."""
        return cls(low=np.zeros(()), span=np.ones(()), bend=np.zeros(()))

    def covering(self, values: np.ndarray) -> Warp:
        """An output's warp over a range that also holds `values`, where `inverse` undoes it."""
        low, high = min(self.low, values.min()), max(self.low + self.span, values.max())
        if (low, high) == (self.low, self.low + self.span):
            return self
        # The logarithm's pole stays where it is, unless the new range comes too near to it.
        to_pole = self.span / np.expm1(np.abs(self._bend))
        nearer = self.low - low if self.bend > 0 else high - self.low - self.span
        bend = np.sign(self.bend) * np.log1p((high - low) / max(to_pole - nearer, 0.1 * to_pole))
        return Warp(low=np.asarray(low), span=np.asarray(high - low), bend=np.asarray(bend))

    def bent(self, bend: np.ndarray | float) -> Warp:
        return Warp(low=self.low, span=self.span, bend=np.asarray(bend, dtype=float))

    @property
    def logarithmic_bend(self) -> np.ndarray:
        """The bend that takes the logarithm; 0 where values are not all positive."""
        return np.log1p(self.span / np.where(self.low > 0, self.low, np.inf))

    def __call__(self, values: Array, xp: ModuleType = np) -> Array:
        """Warp values. Past the training range it goes on straight, so it is defined everywhere."""
        linear = (values - self.low) / self.span
        if not self.bend.any():
            return linear
        bend, inside = self._bend, xp.clip(linear, 0.0, 1.0)
        growth = np.expm1(bend)
        stretched = growth * inside
        straight = (linear - inside) * growth / (1 + stretched)
        return (xp.log1p(stretched) + straight) / bend

    def slope(self, values: np.ndarray) -> np.ndarray:
        """The derivative of u by v."""
        inside = np.clip((values - self.low) / self.span, 0.0, 1.0)
        return np.expm1(self._bend) / (self._bend * (1 + np.expm1(self._bend) * inside))

    def inverse(self, warped: Array, xp: ModuleType = np) -> Array:
        """Undo the warp. Here the curve goes on, so that a logarithm never turns negative."""
        bend = self._bend
        exponent = xp.clip(bend * warped, -MAX_EXPONENT, MAX_EXPONENT)
        return self.low + xp.expm1(exponent) * (self.span / np.expm1(bend))

    @property
    def _bend(self) -> np.ndarray:
        return np.where(np.abs(self.bend) < 1e-12, 1e-12, self.bend)


def skewed_columns(x: np.ndarray) -> list[int]:
    """The positive columns of x (n_rows, n_columns) that are far more even as logarithms."""

    def skewness(values: np.ndarray) -> float:
        return float(np.mean((values - values.mean()) ** 3) / values.std() ** 3)

    return [
        column
        for column, values in enumerate(x.T)
        if values.max() > 3 * values.min() > 0
        and skewness(values) > max(MIN_SKEWNESS, 2.5 * abs(skewness(np.log(values))))
    ]


def straightened(x: Array, columns: list[int], xp: ModuleType = np) -> Array:
    """x with the logarithm of some columns. What is not positive there lies very far below."""
    if not columns:
        return x
    logged = np.isin(np.arange(x.shape[1]), columns)
    return xp.where(logged, xp.log(xp.maximum(x, np.float64(1e-300))), x)


def even_as_logarithms(levels: np.ndarray) -> bool:
    """Whether ascending levels are spaced by a factor rather than by a step."""
    if levels[0] <= 0:
        return False
    plain, logged = (np.diff(own).max() / np.ptp(own) for own in (levels, np.log(levels)))
    return bool(logged < plain)
