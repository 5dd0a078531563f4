"""What a family is given to learn, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reactorml.surrogate.families.kernel import Kernel
from reactorml.surrogate.families.part import Member, Part
from reactorml.surrogate.scaling.jumps import Jumps
from reactorml.surrogate.scaling.limits import Limits
from reactorml.surrogate.scaling.warp import Warp


@dataclass(frozen=True)
class Scalings:
    """What is learnt from some rows before any family sees them. `kernel` includes the jumps."""

    jumps: Jumps
    kernel: Kernel
    limits: Limits


@dataclass(frozen=True)
class Problem:
    """Rows of one output.

    Attributes
    ----------
    x, y : (n_rows, n_inputs) and (n_rows,). A family learns from `features`.
    run : (n_rows,), a number that the rows of one run share.
    axis : for curves, the column of x that they run along.
    design : the hyperparameters that a search chose.
    """

    x: np.ndarray
    y: np.ndarray
    run: np.ndarray
    scalings: Scalings
    axis: int | None = None
    seed: int = 0
    design: dict[str, Any] = field(default_factory=dict)

    @property
    def features(self) -> np.ndarray:
        """x, and a 0/1 column for each jump."""
        return self.scalings.jumps(self.x)

    @property
    def kernel(self) -> Kernel:
        return self.scalings.kernel

    def emphasis(self) -> np.ndarray:
        """Weights (n_rows,) on errors. Halfway to relative ones, they ignore no decade of y.

        A curve that starts from nothing is judged by its absolute errors.
        """
        if self.axis is not None:
            return np.ones(len(self.y))
        weights = np.sqrt(self.kernel.output_warp.slope(self.y))
        return weights / weights.mean()

    def only(self, rows: np.ndarray) -> Problem:
        return replace(self, x=self.x[rows], y=self.y[rows], run=self.run[rows])

    def part(self, member: Member, input_warp: Warp, output_warp: Warp) -> Part:
        """The model of a member that maps the warped `features` to the warped output."""
        return Part(
            jumps=self.scalings.jumps,
            input_warp=input_warp,
            output_warp=output_warp,
            member=member,
            limits=self.scalings.limits,
        )

    def fitted_by(
        self, fit: Callable[[np.ndarray, np.ndarray], Member], input_warp: Warp | None = None
    ) -> Trained:
        """Train a member on the warped data, by default on the kernel's scalings."""
        inputs, output = input_warp or self.kernel.input_warp, self.kernel.output_warp
        return Trained(self.part(fit(inputs(self.features), output(self.y)), inputs, output))


@dataclass(frozen=True)
class Trained:
    """A model, and any `state` from which its family can go on training it."""

    part: Part
    state: Any = None
