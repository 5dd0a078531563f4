"""Monotone scalings of inputs and outputs, from linear to logarithmic."""

from types import ModuleType

import numpy as np

from reactorml.networks.forward import Array
from reactorml.stored import Fitted

MAX_EXPONENT = 50.0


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
        inside = xp.clip(linear, 0.0, 1.0)
        stretched = np.expm1(self._bend) * inside
        straight = (linear - inside) * np.expm1(self._bend) / (1 + stretched)
        return (xp.log1p(stretched) + straight) / self._bend

    def slope(self, values: np.ndarray) -> np.ndarray:
        """The derivative of u by v."""
        inside = np.clip((values - self.low) / self.span, 0.0, 1.0)
        return np.expm1(self._bend) / (self._bend * (1 + np.expm1(self._bend) * inside))

    def inverse(self, warped: Array, xp: ModuleType = np) -> Array:
        """Undo the warp. Here the curve goes on, so that a logarithm never turns negative."""
        exponent = xp.clip(self._bend * warped, -MAX_EXPONENT, MAX_EXPONENT)
        return self.low + xp.expm1(exponent) * (self.span / np.expm1(self._bend))

    @property
    def _bend(self) -> np.ndarray:
        return np.where(np.abs(self.bend) < 1e-12, 1e-12, self.bend)
