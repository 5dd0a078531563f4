"""Limits on the outputs, and how far a sample lies beyond them if the model's error is unkind."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from reactorml.errors import InputError
from reactorml.names import suggestion
from reactorml.settings import Settings
from reactorml.units import heading_unit
from reactorml.uq.model.forward import ForwardModel
from reactorml.uq.model.inputs import own_name, to_model_unit
from reactorml.uq.propagation.outcomes import Outcomes

Z95 = 1.96


class Limit(Settings):
    """The range that an output should stay in."""

    lower: float | None = Field(None, description="Values below it exceed the limit.")
    upper: float | None = Field(None, description="Values above it exceed the limit.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.lower is None and self.upper is None:
            raise ValueError("give upper, lower or both")
        if self.lower is not None and self.upper is not None and self.lower >= self.upper:
            raise ValueError(f"lower ({self.lower:g}) must be below upper ({self.upper:g})")
        return self


class Error(Enum):
    """What is assumed of the model's error."""

    NONE = auto()
    AVERAGE = auto()
    KIND = auto()
    UNKIND = auto()


class Limits:
    """The limits of the settings, under the model's names and in its units.

    Attributes
    ----------
    rows : `(output, side, value)` for each.
    columns : the column of `Outcomes` that each applies to.
    shared : for each, the most of the error's variance that all samples near it may share.
    scales : for each, the spread of its margin, which makes the margins comparable.
    """

    def __init__(self, model: ForwardModel, limits: Mapping[str, float | Limit]) -> None:
        self.rows: list[tuple[str, str, float]] = []
        for typed, given in limits.items():
            if (name := own_name(typed, model.outputs)) is None:
                raise InputError(
                    f"limits: the model has no output '{typed}'.{suggestion(typed, model.outputs)} "
                    f"Its outputs are {', '.join(model.outputs)}."
                )
            factor, offset = to_model_unit(model, name, heading_unit(typed), "limits")
            limit = given if isinstance(given, Limit) else Limit(lower=None, upper=given)
            self.rows += [(name, side, v * factor + offset) for side, v in limit if v is not None]
        if len({row[:2] for row in self.rows}) < len(self.rows):
            raise InputError("limits: an output is named twice, in two spellings. Keep one.")
        self.columns = [model.outputs.index(name) for name, _, _ in self.rows]
        self.shared, self.scales = np.ones((2, len(self.rows)))
        self._signs = np.array([1 if side == "upper" else -1 for _, side, _ in self.rows])
        self._values = np.array([value for _, _, value in self.rows])

    def learn_from(self, y: np.ndarray, held_out: np.ndarray, stds: np.ndarray) -> None:
        """Lower `shared` by runs that are a sample of the priors; each array is (n, n_outputs).

        Those near a limit have measured the error that the samples there have in common.
        """
        with np.errstate(all="ignore"):
            errors = ((y - held_out) / stds)[:, self.columns]
            distances = (held_out[:, self.columns] - self._values) / stds[:, self.columns]
            near = np.nansum(weights := np.exp(-(distances**2) / 2), axis=0)
            common = np.abs(np.nansum(weights * errors, axis=0)) / near / Z95 + near**-0.5
        self.shared = np.fmin(common**2, 1)

    def with_any(self, margins: np.ndarray) -> np.ndarray:
        """`margins` and, if there are several limits, a column that is positive if any is."""
        several = margins.shape[1] > 1
        return np.c_[margins, np.max(margins / self.scales, axis=1)] if several else margins

    def margins(self, outcomes: Outcomes, scores: np.ndarray, error: Error) -> np.ndarray:
        """How far beyond each limit, shape (n, n_limits), for standard normal `scores` by output.

        The error is one unknown function of the inputs. A share of its variance is common to all
        samples near a limit, and the rest is too rough to be told from noise. The kind and the
        unkind error put the common part at its 95% bounds, with whichever share moves them most.
        """
        if error is Error.NONE:
            return (outcomes.means[:, self.columns] - self._values) * self._signs
        scores = scores[:, self.columns]
        if error is not Error.AVERAGE:
            toward = self._signs if error is Error.UNKIND else -self._signs
            rough = scores * toward
            share = np.minimum(Z95**2 / (Z95**2 + np.maximum(rough, 0) ** 2), self.shared)
            scores = toward * (np.sqrt(share) * Z95 + np.sqrt(1 - share) * rough)
        # Not cut to the possible range, which is only what the runs showed: a margin that was
        # always positive is just what a limit of zero asks about.
        values = outcomes.centres[:, self.columns] + outcomes.stds[:, self.columns] * scores
        return (values - self._values) * self._signs
