"""The distribution of one parameter.

Each has its true `moments`, and two monotone maps onto it: `quantile` from probabilities, in
NumPy, and `from_normal` from standard normal values, differentiable in any array namespace.
"""

import math
from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import gammainc, ndtr, ndtri

from reactorml.settings import Settings


class Functions(NamedTuple):
    """An array namespace, with the standard normal cdf and its inverse for its arrays."""

    xp: Any = np
    cdf: Callable[[Any], Any] = ndtr
    inverse_cdf: Callable[[Any], Any] = ndtri


class Distribution(Settings):
    """The distribution of one parameter."""

    @property
    def continuous(self) -> bool:
        """Whether `quantile` has no jumps."""
        return True

    @abstractmethod
    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation."""

    @abstractmethod
    def quantile(self, u: Any, functions: Functions) -> Any:
        """The values below which the shares `u` of the distribution lie."""

    def from_normal(self, g: Any, functions: Functions) -> Any:
        """The values at the same quantiles as the standard normal values `g`."""
        return self.quantile(functions.cdf(g), functions)


def one_form(distribution: Distribution, *forms: tuple[str, str]) -> None:
    """Refuse all but exactly one of the pairs of fields that can define a distribution."""
    given = {name for form in forms for name in form if getattr(distribution, name) is not None}
    if given not in map(set, forms):
        raise ValueError(f"give either {', or '.join(' and '.join(form) for form in forms)}")


class Normal(Distribution):
    """A normal distribution, optionally cut on both sides."""

    mean: float = Field(description="The centre.")
    std: float = Field(gt=0, description="Standard deviation before any cut.")
    truncate: float | None = Field(None, gt=0, description="The cut, in standard deviations.")

    def moments(self) -> tuple[float, float]:
        if self.truncate is None:
            return self.mean, self.std
        # The variance as a ratio of chi-squared cdfs, which does not cancel for a narrow cut.
        half_square = self.truncate**2 / 2
        variance = gammainc(1.5, half_square) / gammainc(0.5, half_square)
        return self.mean, self.std * math.sqrt(variance)

    def quantile(self, u: Any, functions: Functions) -> Any:
        if self.truncate is not None:
            tail = float(ndtr(-self.truncate))
            u = tail + (1 - 2 * tail) * u
        return self.mean + self.std * functions.inverse_cdf(u)

    def from_normal(self, g: Any, functions: Functions) -> Any:
        if self.truncate is None:
            return self.mean + self.std * g
        return super().from_normal(g, functions)


class Lognormal(Distribution):
    """Given by the moments of the parameter itself, or by those of its natural logarithm."""

    mean: float | None = Field(None, gt=0, description="Mean of the parameter itself.")
    std: float | None = Field(None, gt=0, description="Its standard deviation.")
    log_mean: float | None = Field(None, gt=-300, lt=300, description="Mean of its logarithm.")
    log_std: float | None = Field(None, gt=0, lt=15, description="Its standard deviation.")

    @model_validator(mode="after")
    def _one_pair(self) -> Self:
        given = {name for name, value in self if value is not None}
        if given not in ({"mean", "std"}, {"log_mean", "log_std"}):
            raise ValueError(
                "give either mean and std, of the parameter itself, or log_mean and log_std, "
                "of its natural logarithm"
            )
        return self

    def _log_moments(self) -> tuple[float, float]:
        if self.mean is None or self.std is None:
            assert self.log_mean is not None and self.log_std is not None
            return self.log_mean, self.log_std
        variance = math.log1p((self.std / self.mean) ** 2)
        return math.log(self.mean) - variance / 2, math.sqrt(variance)

    def moments(self) -> tuple[float, float]:
        log_mean, log_std = self._log_moments()
        mean = math.exp(log_mean + log_std**2 / 2)
        return mean, mean * math.sqrt(math.expm1(log_std**2))

    def quantile(self, u: Any, functions: Functions) -> Any:
        return self.from_normal(functions.inverse_cdf(u), functions)

    def from_normal(self, g: Any, functions: Functions) -> Any:
        log_mean, log_std = self._log_moments()
        return functions.xp.exp(log_mean + log_std * g)


class Bounded(Distribution):
    """A distribution between two bounds."""

    low: float = Field(description="The smallest value.")
    high: float = Field(description="The largest value.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        return self


class Uniform(Bounded):
    """Every value between two bounds is equally likely."""

    def moments(self) -> tuple[float, float]:
        return (self.low + self.high) / 2, (self.high - self.low) / math.sqrt(12)

    def quantile(self, u: Any, functions: Functions) -> Any:
        return self.low + (self.high - self.low) * u


class Triangular(Bounded):
    """A density that rises linearly to its mode and falls linearly after it."""

    mode: float = Field(description="The most likely value.")

    @model_validator(mode="after")
    def _mode_inside(self) -> Self:
        if not self.low <= self.mode <= self.high:
            raise ValueError(f"mode ({self.mode:g}) must lie between low and high")
        return self

    def moments(self) -> tuple[float, float]:
        rise, fall = self.mode - self.low, self.high - self.mode
        mean = (self.low + self.mode + self.high) / 3
        return mean, math.sqrt((rise**2 + rise * fall + fall**2) / 18)

    def quantile(self, u: Any, functions: Functions) -> Any:
        xp, width = functions.xp, self.high - self.low
        peak = (self.mode - self.low) / width
        # The floor keeps the gradient finite where the cdf has rounded to 0 or 1.
        below, above = (xp.sqrt(xp.maximum(share, np.float64(1e-300))) for share in (u, 1 - u))
        return xp.where(
            u < peak,
            self.low + width * math.sqrt(peak) * below,
            self.high - width * math.sqrt(1 - peak) * above,
        )
