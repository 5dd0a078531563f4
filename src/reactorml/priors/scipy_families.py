"""Distributions whose quantiles come from SciPy.

SciPy's quantile functions have no gradient, and some take microseconds a value. So each is
tabulated once against the normal score, on a scale where its support has no ends.
"""

import math
from abc import abstractmethod
from functools import cached_property
from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import ndtr

from reactorml.priors.distributions import Bounded, Distribution, Functions, one_form

REACH, CELLS = 9.0, 4096
"""The table covers normal scores within REACH of 0, beyond which lies 1e-19 on each side."""
_TINY = 1e-300


class _FromScipy(Distribution):
    @abstractmethod
    def frozen(self) -> Any:
        """The same distribution in `scipy.stats`."""

    def moments(self) -> tuple[float, float]:
        return float(self.frozen().mean()), float(self.frozen().std())

    def quantile(self, u: Any, functions: Functions) -> Any:
        return self.from_normal(functions.inverse_cdf(u), functions)

    def from_normal(self, g: Any, functions: Functions) -> Any:
        xp, (low, high, cubics) = functions.xp, self._table
        place = xp.minimum(xp.maximum(g, np.float64(-REACH)), np.float64(REACH)) + REACH
        cell = xp.minimum(xp.floor(place * (CELLS / (2 * REACH))), np.float64(CELLS - 1))
        step, index = place - cell * (2 * REACH / CELLS), xp.asarray(cell, dtype=np.int64)
        free = xp.take(cubics[0], index, axis=0, mode="clip")
        for coefficients in cubics[1:]:
            free = free * step + xp.take(coefficients, index, axis=0, mode="clip")
        if math.isfinite(low) and math.isfinite(high):
            return low + (high - low) / (1 + xp.exp(-free))
        if math.isfinite(low):
            return low + xp.exp(free)
        return high - xp.exp(-free) if math.isfinite(high) else free

    @cached_property
    def _table(self) -> tuple[float, float, np.ndarray]:
        """The support's ends, and a rising cubic in each cell, shape (4, CELLS)."""
        from scipy.interpolate import PchipInterpolator

        frozen, g = self.frozen(), np.linspace(-REACH, REACH, CELLS + 1)
        low, high = map(float, frozen.support())
        with np.errstate(all="ignore"):
            x = np.append(frozen.ppf(ndtr(g[g < 0])), frozen.isf(ndtr(-g[g >= 0])))
        known = np.isfinite(x)
        x = np.interp(g, g[known], x[known])
        free = x
        if math.isfinite(low) or math.isfinite(high):
            above, below = (
                np.log(np.maximum(room, _TINY)) if math.isfinite(end) else 0.0
                for end, room in ((low, x - low), (high, high - x))
            )
            free = np.clip(above - below, -700, 700)
        return low, high, PchipInterpolator(g, free).c


def _stats() -> Any:
    from scipy import stats  # which takes half a second

    return stats


class Beta(_FromScipy, Bounded):
    """A hump, a slope or a U between two bounds, by its shapes or by its moments."""

    low: float = Field(0.0, description="The smallest value.")
    high: float = Field(1.0, description="The largest value.")
    alpha: float | None = Field(None, gt=0, le=1e8, description="Shape at the low end.")
    beta: float | None = Field(None, gt=0, le=1e8, description="Shape at the high end.")
    mean: float | None = Field(None, description="The mean.")
    std: float | None = Field(None, gt=0, description="The standard deviation.")

    @model_validator(mode="after")
    def _possible(self) -> Self:
        one_form(self, ("alpha", "beta"), ("mean", "std"))
        if self.mean is not None and self.std is not None:
            room = (self.mean - self.low) * (self.high - self.mean)
            if room <= self.std**2:
                raise ValueError(
                    f"no distribution between {self.low:g} and {self.high:g} has the mean "
                    f"{self.mean:g} and the std {self.std:g}"
                )
        return self

    def frozen(self) -> Any:
        alpha, beta, width = self.alpha, self.beta, self.high - self.low
        if self.mean is not None and self.std is not None:
            share = (self.mean - self.low) / width
            total = share * (1 - share) * (width / self.std) ** 2 - 1
            alpha, beta = share * total, (1 - share) * total
        return _stats().beta(alpha, beta, self.low, width)


class _Shaped(_FromScipy):
    """A distribution above `location`, by its shape and scale or by its moments."""

    shape: float | None = Field(None, ge=0.02, le=1e8, description="The shape, k.")
    scale: float | None = Field(None, gt=0, description="In the parameter's unit.")
    location: float = Field(0.0, description="The smallest value.")
    mean: float | None = Field(None, description="The mean.")
    std: float | None = Field(None, gt=0, description="The standard deviation.")

    @model_validator(mode="after")
    def _possible(self) -> Self:
        one_form(self, ("shape", "scale"), ("mean", "std"))
        if self.mean is not None and self.std is not None:
            if self.mean <= self.location:
                raise ValueError(f"mean ({self.mean:g}) must be above location ({self.location:g})")
            if not 1e-4 <= self.std / (self.mean - self.location) <= 7:
                raise ValueError("std must be from 0.0001 to 7 times the mean less the location")
        return self

    @abstractmethod
    def _family(self) -> Any: ...

    @abstractmethod
    def _shape_for(self, variation: float) -> float:
        """The shape at which the standard deviation is this share of the mean."""

    def frozen(self) -> Any:
        shape, scale = self.shape, self.scale
        if self.mean is not None and self.std is not None:
            shape = self._shape_for(self.std / (self.mean - self.location))
            scale = (self.mean - self.location) / self._family().mean(shape)
        return self._family()(shape, self.location, scale)


class Gamma(_Shaped):
    """Positive and skewed, with a lighter upper tail than a lognormal."""

    def _family(self) -> Any:
        return _stats().gamma

    def _shape_for(self, variation: float) -> float:
        return variation**-2


class Weibull(_Shaped):
    """The strength of the weakest of many parts, or the time until it fails."""

    def _family(self) -> Any:
        return _stats().weibull_min

    def _shape_for(self, variation: float) -> float:
        from scipy.optimize import brentq

        def excess(k: float) -> float:
            return math.lgamma(1 + 2 / k) - 2 * math.lgamma(1 + 1 / k) - math.log1p(variation**2)

        return brentq(excess, 0.1, 1e5)


class Gumbel(_FromScipy):
    """The largest of many values, such as a peak load."""

    location: float | None = Field(None, description="The most likely value.")
    scale: float | None = Field(None, gt=0, description="In the parameter's unit.")
    mean: float | None = Field(None, description="The mean.")
    std: float | None = Field(None, gt=0, description="The standard deviation.")

    @model_validator(mode="after")
    def _possible(self) -> Self:
        one_form(self, ("location", "scale"), ("mean", "std"))
        return self

    def frozen(self) -> Any:
        location, scale = self.location, self.scale
        if self.mean is not None and self.std is not None:
            scale = self.std * math.sqrt(6) / math.pi
            location = self.mean - np.euler_gamma * scale
        return _stats().gumbel_r(location, scale)


class LogUniform(_FromScipy, Bounded):
    """Every factor of ten between two bounds is equally likely."""

    low: float = Field(gt=0, description="The smallest value, not its logarithm.")

    def frozen(self) -> Any:
        return _stats().loguniform(self.low, self.high)


class Frozen(_FromScipy):
    """A continuous distribution that the user made with `scipy.stats`."""

    given: Any

    def frozen(self) -> Any:
        return self.given
