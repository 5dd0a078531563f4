"""The code's error against reality, in the form in which it is carried to a new case."""

import numpy as np
from pydantic import BaseModel
from scipy.spatial.distance import cdist

from reactorml.normal import matern_of_distance
from reactorml.uq.model.forward import ForwardModel

_BLOCK = 8192


def smooth_correlation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Matern's 3/2 kernel between rows that are in units of its length."""
    return matern_of_distance(cdist(first, second))


def error_scale(predicted: np.ndarray, noise: np.ndarray | float, power: float) -> np.ndarray:
    """In the output's unit: the measurements' `noise` at power 0, and the prediction at 1."""
    return np.hypot(predicted, noise) ** power * noise ** (1 - power)


class Trend(BaseModel):
    """What the measurements tell of the error near them, as a Gaussian process given parameters.

    Attributes
    ----------
    lengths : the correlation length of each condition, by the input's name.
    anchors : shape (n, n_conditions), the measurements' conditions over those lengths.
    weights : shape (1 + n_parameters, n), of each anchor's kernel: a constant, then a slope for
        each parameter. The error depends on those, as it makes up for what they leave.
    explained : shape (n, n), the quadratic form of the kernels that lowers the variance.
    """

    lengths: dict[str, float]
    parameters: list[str]
    anchors: list[list[float]]
    weights: list[list[float]]
    explained: list[list[float]]

    def __call__(self, inputs: list[str], x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The error's mean, and the fall in its variance, in `error_scale`s."""
        where = x[:, [inputs.index(name) for name in self.lengths]] / [*self.lengths.values()]
        terms = np.c_[np.ones(len(x)), x[:, [inputs.index(name) for name in self.parameters]]]
        anchors, weights, explained = map(np.array, (self.anchors, self.weights, self.explained))
        mean, fall = np.empty((2, len(x)))
        for start in range(0, len(x), _BLOCK):
            rows = slice(start, start + _BLOCK)
            kernels = smooth_correlation(where[rows], anchors)
            mean[rows] = np.vecdot(kernels @ weights.T, terms[rows])
            fall[rows] = np.vecdot(kernels @ explained, kernels)
        return mean, fall


class OutputDiscrepancy(BaseModel):
    """Far from the measurements the error has mean 0, and `size` times `error_scale` as spread."""

    size: float
    noise: float
    power: float
    trend: Trend | None = None


class Discrepancy(BaseModel):
    """By output, for those that were measured."""

    outputs: dict[str, OutputDiscrepancy]

    @property
    def names(self) -> list[str]:
        """The outputs and the inputs that it refers to."""
        trends = [own.trend for own in self.outputs.values() if own.trend]
        return [
            *self.outputs,
            *(n for trend in trends for n in (*trend.lengths, *trend.parameters)),
        ]

    def __call__(
        self, model: ForwardModel, x: np.ndarray, means: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of reality less the code, in the shape of `means`."""
        shift, spread = np.zeros((2, *means.shape))
        for column, name in enumerate(model.outputs):
            if own := self.outputs.get(name):
                mean, fall = own.trend(model.inputs, x) if own.trend else (0.0, 0.0)
                scale = error_scale(means[:, column], own.noise, own.power)
                shift[:, column] = scale * mean
                spread[:, column] = scale * np.sqrt(np.maximum(own.size**2 - fall, 0))
        return shift, spread
