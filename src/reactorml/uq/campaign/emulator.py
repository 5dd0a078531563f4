"""What a campaign knows of the code so far: its outputs, their doubt, and where it fails."""

from collections.abc import Mapping
from copy import copy
from types import ModuleType
from typing import Self

import numpy as np
from scipy.special import ndtr

from reactorml.networks.forward import Array
from reactorml.uq.campaign.kriging import Kriging

MIN_RUNS = 4
"""Fewer finished runs than this say too little to choose by."""


class Emulator:
    """A `ForwardModel` that learns. Until it has, every output is 0.

    Attributes
    ----------
    x, y : shapes (n_runs, n_inputs) and (n_runs, n_outputs). A failed run has NaN outputs.
    krigings : a `Kriging` for each output that varies, by its position.
    """

    differentiable = False

    def __init__(
        self, inputs: list[str], outputs: list[str], units: Mapping[str, str] | None = None
    ) -> None:
        self.inputs, self.outputs, self.units = inputs, outputs, dict(units or {})
        self.defaults: dict[str, float] = {}
        self.constants: dict[str, float | str] = {}
        self.learn(np.empty((0, len(inputs))), np.empty((0, len(outputs))))

    def learn(self, x: np.ndarray, y: np.ndarray) -> None:
        """Forget all runs but these."""
        self.x, self.y, self.finished = x, y, np.isfinite(y).all(axis=1)
        self.spans = np.ptp(x, axis=0) if len(x) else np.zeros(len(self.inputs))
        self.fitted = bool(self.finished.sum() >= MIN_RUNS and self.spans.any())
        self.krigings: dict[int, Kriging] = {}
        self._success: Kriging | None = None
        self._levels = y[self.finished][0] if self.fitted else np.zeros(len(self.outputs))
        if not self.fitted:
            return
        for output, values in enumerate(y[self.finished].T):
            if np.ptp(values) > 0:
                self.krigings[output] = Kriging(self.varying(x[self.finished]), values)
        if not self.finished.all():
            self._success = Kriging(self.varying(x), self.finished.astype(float), exact=False)

    def blank(self) -> Self:
        """The same inputs and outputs, without any runs."""
        other = copy(self)
        other.learn(self.x[:0], self.y[:0])
        return other

    def varying(self, x: np.ndarray) -> np.ndarray:
        """The columns that the `krigings` know."""
        return x[:, self.spans > 0]

    def success(self, x: np.ndarray) -> np.ndarray:
        """The chance that the code gives a result, shape (n,)."""
        if (kriging := self._success) is None:
            return np.ones(len(x))
        mean, variance = kriging.moments(kriging.place(self.varying(x)))
        return ndtr((mean - 0.5) / np.sqrt(variance))  # any warp leaves 0 and 1 where they are

    def moments(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`means`, and the standard deviations of their errors."""
        means, stds = np.tile(self._levels, (len(x), 1)), np.zeros((len(x), len(self.outputs)))
        for output, kriging in self.krigings.items():
            mean, variance = kriging.moments(kriging.place(self.varying(x)))
            low, means[:, output], high = (
                kriging.unwarp(mean + side * np.sqrt(variance)) for side in (-1, 0, 1)
            )
            stds[:, output] = (high - low) / 2
        return means, stds

    def means(self, x: Array, xp: ModuleType = np) -> np.ndarray:
        means = np.tile(self._levels, (len(x), 1))
        for output, kriging in self.krigings.items():
            means[:, output] = kriging.unwarp(kriging.mean(kriging.place(self.varying(x))))
        return means

    def stds(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        return self.moments(x)[1]

    def in_domain(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Where the code is likely to give a result. Distance from the runs shows in `stds`."""
        return self.success(x) > 0.5
