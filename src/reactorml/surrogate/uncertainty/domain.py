"""Where a surrogate has seen enough finished runs to be believed."""

import numpy as np
from pydantic import Field

from reactorml.stored import Fitted
from reactorml.surrogate.families.linear import Linear
from reactorml.surrogate.families.trees import Trees
from reactorml.surrogate.scaling.blocks import in_blocks
from reactorml.surrogate.scaling.warp import straightened


class Relations(Fitted):
    """Combinations of the standardised inputs that the training rows hold within limits.

    `weights` is (2 * n_inputs, n_relations), on the inputs and then their squares.
    """

    weights: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def hold(self, z: np.ndarray) -> np.ndarray:
        """Which rows of `z` (n_rows, n_inputs) keep every relation."""
        linear, quadratic = np.split(self.weights, 2)
        return _within(z @ linear + (z * z) @ quadratic, self.low, self.high)


class Failures(Fitted):
    """The region of failed runs: where any of `scores` is positive.

    A score sees the standardised inputs, then the predicted outputs, standardised here.
    """

    centre: np.ndarray
    gain: np.ndarray
    scores: list[Linear | Trees]

    def features(self, z: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """What the scores see, (n_rows, n_inputs + n_outputs)."""
        return np.hstack([z, (predicted - self.centre) * self.gain])

    def expected(self, z: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Which rows lie among the failed runs."""
        features = self.features(z, predicted)
        return np.any([score(features) > 0 for score in self.scores], axis=0)


class Sweeps(Fitted):
    """Pairs of inputs that never left their base values together.

    An input is at its base between `low` and `high`, (n_inputs,). `apart` is (n_inputs, n_inputs).
    """

    low: np.ndarray
    high: np.ndarray
    apart: np.ndarray

    def hold(self, x: np.ndarray) -> np.ndarray:
        moved = ((x < self.low) | (x > self.high)).astype(float)
        return ~np.any((moved @ self.apart) * moved, axis=1)


class Boxes(Fitted):
    """Separate groups of runs, each between a row of `low` and of `high`, (n_boxes, n_columns)."""

    columns: list[int]
    low: np.ndarray
    high: np.ndarray

    def hold(self, x: np.ndarray) -> np.ndarray:
        boxes = zip(self.low, self.high, strict=True)
        return np.any([_within(x[:, self.columns], low, high) for low, high in boxes], axis=0)


class Domain(Fitted):
    """A box around the training inputs, less what breaks their relations or is likely to fail.

    `low` and `high` are the box, with its margin; `(x - centre) * gain` standardises the inputs,
    after taking the logarithm of those that are `logged`. A case must also lie in one box of each
    of `islands`, and keep to the `sweeps`.
    """

    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    gain: np.ndarray
    relations: Relations | None = None
    failures: Failures | None = None
    logged: list[int] = Field(default_factory=list)
    islands: list[Boxes] = Field(default_factory=list)
    sweeps: Sweeps | None = None

    def contains(self, x: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """Which rows of `x` (n_rows, n_inputs), predicted as (n_rows, n_outputs), are inside."""
        # Rows that overflow are far outside the box.
        with np.errstate(over="ignore", invalid="ignore"):
            return in_blocks(self._contains, x.shape[1], x, predicted)

    def _contains(self, x: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        inside = _within(x, self.low, self.high)
        for boxes in self.islands:
            inside &= boxes.hold(x)
        if self.sweeps is not None:
            inside &= self.sweeps.hold(x)
        if self.relations is None and self.failures is None:
            return inside
        z = (straightened(x, self.logged) - self.centre) * self.gain
        if self.relations is not None:
            inside &= self.relations.hold(z)
        if self.failures is not None:
            inside &= ~self.failures.expected(z, predicted)
        return inside


def _within(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    return np.all((values >= low) & (values <= high), axis=1)
