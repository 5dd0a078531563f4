"""A linear or quadratic response surface."""

from typing import Any, Literal

import numpy as np

from reactorml.stored import Fitted


class Linear(Fitted):
    """`intercept + v @ slopes + v @ curvature @ v`, where v is the inputs minus `centre`."""

    family: Literal["linear"] = "linear"
    centre: np.ndarray
    intercept: float
    slopes: np.ndarray
    curvature: np.ndarray | None = None

    def __call__(self, u: Any, xp: Any = np) -> Any:
        """Predict (n_rows,) from the inputs `u`, (n_rows, n_inputs)."""
        v = u - self.centre
        value = xp.dot(v, self.slopes) + self.intercept
        if self.curvature is None:
            return value
        return value + xp.sum(xp.dot(v, self.curvature) * v, axis=1)
