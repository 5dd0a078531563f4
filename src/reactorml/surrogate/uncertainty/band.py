"""The uncertainty of one output's predictions."""

from typing import Any

import numpy as np
from pydantic import Field

from reactorml.stored import Fitted
from reactorml.surrogate.scaling.blocks import in_blocks
from reactorml.surrogate.scaling.warp import straightened

LEVEL = 0.95
# Nothing measures the error outside the training box, so this growth is a convention: 1.8 times
# at a tenth of an input's range beyond it, and 21 times at half of the range.
OUTSIDE_GROWTH = 20.0


class Crowding(Fitted):
    """The place around which most runs crowd, and how the error grows away from it.

    `centre` (n_inputs,) and `radius` are in the band's z. The error follows the distance to the
    power `exponent`.
    """

    centre: np.ndarray
    radius: float
    exponent: float = 0.0

    def log_distance(self, z: Any, xp: Any = np) -> Any:
        """Of the rows z (n_rows, n_inputs). It levels off within the `radius`."""
        squares = xp.dot(xp.square(z - self.centre), np.ones(len(self.centre)))
        return 0.5 * xp.log(squares + self.radius**2)


class Band(Fitted):
    """A scale of the error that follows the inputs and the prediction, and multiples of it.

    With z the inputs scaled to -1..1 and clipped, the log of the scale is `intercept +
    z @ slopes + z**2 @ curvatures`, plus a piecewise linear function of the prediction's log size.

    Attributes
    ----------
    centre, gain : (n_inputs,), z = (x - centre) * gain, with the logarithm of the `logged` inputs.
    smallest : the prediction's log size is asinh(prediction / smallest).
    knots, knot_slopes : (n_pieces + 1,) log sizes, and (n_pieces,) slopes between them.
    log_limits : (2,), the range of the log scale over the training rows.
    half_width, deviation : the 95% interval's half width and the standard deviation, in scales.
    sign : 1 or -1 keeps the bounds of a prediction of that sign from passing zero.
    crowding : a further term of the log scale, where the runs are spread very unevenly.
    """

    centre: np.ndarray
    gain: np.ndarray
    intercept: float
    slopes: np.ndarray
    curvatures: np.ndarray
    smallest: float
    knots: np.ndarray
    knot_slopes: np.ndarray
    log_limits: np.ndarray
    half_width: float
    deviation: float
    sign: int = 0
    logged: list[int] = Field(default_factory=list)
    crowding: Crowding | None = None

    def std(self, x: Any, predicted: Any, xp: Any = np) -> Any:
        """The error's standard deviation (n_rows,), for inputs (n_rows, n_inputs)."""
        if xp is np:
            return self.deviation * in_blocks(self._scale, x.shape[1], x, predicted)
        return self.deviation * self._scale(x, predicted, xp)

    def scaled(self, factor: float) -> Band:
        sizes = {"half_width": factor * self.half_width, "deviation": factor * self.deviation}
        return self.model_copy(update=sizes)

    def interval(self, x: np.ndarray, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lower and upper 95% bounds, each (n_rows,)."""
        return self.bounds(predicted, self.std(x, predicted))

    def bounds(self, predicted: np.ndarray, std: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`interval`, from a standard deviation that is already known."""
        half = std * (self.half_width / self.deviation)
        lower, upper = predicted - half, predicted + half
        # A prediction of the wrong sign is the model's own claim, and stays inside its interval.
        if self.sign > 0:
            lower = np.where(predicted >= 0, np.maximum(lower, 0), lower)
        elif self.sign < 0:
            upper = np.where(predicted <= 0, np.minimum(upper, 0), upper)
        return lower, upper

    def _scale(self, x: Any, predicted: Any, xp: Any = np) -> Any:
        scaled = (straightened(x, self.logged, xp) - self.centre) * self.gain
        z = xp.clip(scaled, -1.0, 1.0)
        outside = xp.dot(xp.square(scaled - z), np.ones(len(self.gain)))
        log_scale = self.intercept + xp.dot(z, self.slopes) + xp.dot(z * z, self.curvatures)
        if self.crowding:
            log_scale = log_scale + self.crowding.exponent * self.crowding.log_distance(z, xp)
        size = xp.arcsinh(predicted / self.smallest)
        for low, high, slope in zip(self.knots, self.knots[1:], self.knot_slopes, strict=False):
            log_scale = log_scale + slope * xp.clip(size, low, high)
        return xp.exp(xp.clip(log_scale, *self.log_limits)) * (1 + OUTSIDE_GROWTH * outside)
