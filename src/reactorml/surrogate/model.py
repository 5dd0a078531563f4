"""A trained surrogate, and the table that it predicts."""

import logging
from collections.abc import Iterable
from functools import partial
from types import ModuleType

import numpy as np
import pandas as pd
from pydantic import Field

from reactorml.errors import InputError
from reactorml.frames import column_in, find_column, in_units, numbers_in, source_of
from reactorml.frames.numbers import read_numbers
from reactorml.names import listed
from reactorml.networks.forward import Array
from reactorml.stored import Fitted
from reactorml.surrogate.families import table  # noqa: F401 (defines every stored member)
from reactorml.surrogate.families.part import Part, blend
from reactorml.surrogate.runs.choices import codes_of, labels_of, one_hot
from reactorml.surrogate.uncertainty.band import Band
from reactorml.surrogate.uncertainty.domain import Domain
from reactorml.surrogate.uncertainty.gaps import Gaps
from reactorml.surrogate.uncertainty.spread import spread

logger = logging.getLogger(__name__)

MAX_PREDICTIONS = 50_000_000
ROWS_A_TASK = 32_768
SAME_CONSTANT = 1e-4
"""Relative. A constant that is typed again in another unit keeps about this many digits."""


class Response(Fitted):
    """The model of one output, on inputs whose choices are 0/1 columns.

    `error_length` is how far along a curve's axis its errors stay alike.
    """

    name: str
    parts: list[Part]
    band: Band
    gaps: Gaps | None = None
    error_length: float | None = None

    def mean(self, x: Array, xp: ModuleType = np) -> Array:
        return self.parts[0].limits(blend(self.parts, x, xp), xp)

    def spread(self, x: np.ndarray, mean: np.ndarray) -> np.ndarray:
        """The standard deviation, and the lower and upper 95% bound: shape (3, n_rows)."""
        first = self.parts[0]
        outlook = np.vstack([mean, first.jumps.sides(self.mean, x, mean)])
        gap_std = None if self.gaps is None else self.gaps.std(x, mean)
        return spread(self.band, x, outlook, gap_std, first.limits)


class TrainingRuns(Fitted):
    """The first of the rows that a surrogate learnt from, in the table's order.

    Attributes
    ----------
    x, failed_x : (n_rows, n_inputs) of finished rows, and (n_failed_rows, n_inputs).
    y, held_out : (n_rows, n_outputs), as given, and as predicted without the row (or NaN).
    count, failed : how many independent runs finished and failed, kept here or not.
    for_limits : whether a campaign chose the runs to find the chance of passing limits.
    """

    x: np.ndarray
    y: np.ndarray
    held_out: np.ndarray
    failed_x: np.ndarray
    count: int
    failed: int
    for_limits: bool = False


class Surrogate(Fitted):
    """A stand-in for a simulation code.

    Attributes
    ----------
    choices : the labels of the inputs that are text. An array of inputs holds a label's position.
    constants : the columns that had one value in every run. They are not among the inputs.
    steps : for a model of curves, whose last input is their axis, the steps that it learnt from.
    """

    inputs: list[str]
    responses: list[Response]
    domain: Domain
    units: dict[str, str] = Field(default_factory=dict)
    choices: dict[str, list[str]] = Field(default_factory=dict)
    constants: dict[str, float | str] = Field(default_factory=dict)
    steps: np.ndarray | None = None
    runs: TrainingRuns | None = None

    @property
    def outputs(self) -> list[str]:
        return [response.name for response in self.responses]

    @property
    def axis(self) -> str | None:
        return None if self.steps is None else self.inputs[-1]

    @property
    def defaults(self) -> dict[str, float]:
        """A surrogate needs all its inputs."""
        return {}

    @property
    def spans(self) -> np.ndarray:
        return (self.domain.high - self.domain.low)[: len(self.inputs)]

    @property
    def differentiable(self) -> bool:
        parts = (part for response in self.responses for part in response.parts)
        return all(part.member.differentiable and not part.jumps.columns for part in parts)

    def means(self, x: Array, xp: ModuleType = np) -> Array:
        """Shape (n_rows, n_outputs), for x of shape (n_rows, n_inputs)."""
        features = self._features(x, xp)
        return xp.stack([response.mean(features, xp) for response in self.responses], axis=1)

    def spreads(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        """The standard deviation, lower and upper 95% bound: shape (3, n_rows, n_outputs)."""
        features, pairs = self._features(x), zip(self.responses, means.T, strict=True)
        return np.stack([response.spread(features, mean) for response, mean in pairs], axis=-1)

    def stds(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        """The standard deviation of the error of `means`."""
        return self.spreads(x, means)[0]

    def in_domain(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        return self.domain.contains(self._features(x), means)

    def error_correlation(self, output: int, steps: np.ndarray) -> np.ndarray:
        """Of the model's errors along one curve, shape (n_steps, n_steps)."""
        length = self.responses[output].error_length or np.inf
        return np.exp(-np.abs(np.subtract.outer(steps, steps)) / length)

    def codes(self, name: str, labels: Iterable[object]) -> np.ndarray:
        """The positions of `labels` among those of the input `name`; -1 for an unknown one."""
        return codes_of(labels, self.choices[name])

    def column(self, output: str, kind: str) -> str:
        """The heading in `predict`'s table of an output's `std`, `lower` or `upper`."""
        while f"{output}_{kind}" in [*self.inputs, *self.outputs]:
            output += "_prediction"
        return f"{output}_{kind}"

    def inputs_of(self, frame: pd.DataFrame) -> np.ndarray:
        """x, shape (n_rows, n_inputs), from a table in any units."""
        frame = in_units(frame, self.inputs, self.units)
        if not self.choices:
            return numbers_in(frame, self.inputs)
        x = np.empty((len(frame), len(self.inputs)))
        numeric = [name not in self.choices for name in self.inputs]
        x[:, numeric] = numbers_in(
            frame, [name for name in self.inputs if name not in self.choices]
        )
        for name, labels in self.choices.items():
            cells = column_in(frame, name)
            x[:, self.inputs.index(name)] = codes = self.codes(name, cells)
            if (codes < 0).any():
                logger.warning(
                    "%s: the model has seen no %s but %s, so %s is outside its domain.",
                    *(source_of(frame), name, listed(labels)),
                    listed(sorted(set(labels_of(cells[codes < 0]))), 5),
                )
        return x

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The rows given, plus `NAME, NAME_std, NAME_lower, NAME_upper` (95%) and `in_domain`.

        For curves, a table without their axis gets a row for each of `steps`.
        """
        frame = self._along_axis(in_units(frame, [*self.inputs, *self.constants], self.units))
        means, spreads, inside = self._on_all_cores(self.inputs_of(frame))
        columns = {}
        for name, mean, own in zip(self.outputs, means.T, spreads.T, strict=True):
            columns[name] = mean
            for kind, values in zip(("std", "lower", "upper"), own.T, strict=True):
                columns[self.column(name, kind)] = values
        columns["in_domain"] = inside & self._as_trained(frame)
        kept = frame.drop(columns=[name for name in columns if name in frame])
        return pd.concat([kept, pd.DataFrame(columns, index=frame.index)], axis=1)

    def _answers(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        means = self.means(x)
        return means, self.spreads(x, means), self.in_domain(x, means)

    def _on_all_cores(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """`means`, `spreads` and `in_domain`."""
        if len(x) <= ROWS_A_TASK:
            return self._answers(x)
        from reactorml.parallel import run_all  # only now, as a short prediction is mostly imports

        shares = np.split(x, range(ROWS_A_TASK, len(x), ROWS_A_TASK))
        done = run_all([partial(self._answers, rows) for rows in shares], None, threads=True)
        means, spreads, inside = zip(*done, strict=True)
        return np.concatenate(means), np.concatenate(spreads, axis=1), np.concatenate(inside)

    def _features(self, x: Array, xp: ModuleType = np) -> Array:
        return one_hot(x, {self.inputs.index(n): len(own) for n, own in self.choices.items()}, xp)

    def _along_axis(self, frame: pd.DataFrame) -> pd.DataFrame:
        if self.steps is None or find_column(frame, self.inputs[-1], required=False):
            return frame
        if len(frame) * len(self.steps) * len(self.responses) > MAX_PREDICTIONS:
            raise InputError(
                f"{source_of(frame)} asks for {len(frame):,} curves of {len(self.steps)} steps, "
                f"and the limit is {MAX_PREDICTIONS:,} values. Split it, or give fewer steps in a "
                f"column '{self.axis}'."
            )
        long = frame.iloc[np.repeat(np.arange(len(frame)), len(self.steps))]
        return long.assign(**{self.inputs[-1]: np.tile(self.steps, len(frame))})

    def _as_trained(self, frame: pd.DataFrame) -> np.ndarray:
        """Which rows give no constant another value than it had in the runs."""
        same = np.ones(len(frame), bool)
        for name, value in self.constants.items():
            if (column := find_column(frame, name, required=False)) is None:
                continue
            if isinstance(value, str):
                kept = codes_of(frame[column], [value]) == 0
            else:
                kept = np.isclose(read_numbers(frame[column]), value, SAME_CONSTANT, 0)
            if not (kept := kept | frame[column].isna().to_numpy()).all():
                logger.warning(
                    "%s, row %s: %s is %s, but it was %s in every run. The model cannot know its "
                    "effect, so such rows are outside the domain.",
                    *(source_of(frame), frame.index[kept.argmin()], name),
                    *(frame[column].iloc[kept.argmin()], value),
                )
            same &= kept
        return same
