"""Held-out scores of a surrogate: by output, by run and overall."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reactorml.normal import normal_crps

TINY = np.finfo(float).tiny


def across_outputs(scores: np.ndarray) -> np.ndarray:
    """Each run's geometric mean of `scores`, shape (n_runs, n_outputs).

    An output counts the same whatever its unit. Dividing by each output's spread would do that
    too, but the spread moves as a table grows, and two trainings could not be compared run by run.
    """
    return np.exp(np.log(np.maximum(scores, TINY)).mean(axis=1))


@dataclass(frozen=True)
class Evaluation:
    """Predictions of runs that the model had not seen. Arrays have shape (n_rows, n_outputs).

    Attributes
    ----------
    ids, in_domain : shape (n_rows,). The rows of one run share their id.
    lower, upper : the 95% interval.
    training_mean, training_std : shape (n_outputs,); the trivial baseline's normal forecast.
    steps : shape (n_rows,), for curves the value of their axis.
    expected_rmse : shape (n_outputs,), if levels were left out. That doubles the gaps between
        them, so this is the estimate for the model that has all levels.
    jump_risks : shape (2, n_outputs), the share of cases in the gap around a jump, and its size.
    """

    outputs: list[str]
    ids: np.ndarray
    actual: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    in_domain: np.ndarray
    training_mean: np.ndarray
    training_std: np.ndarray
    cross_validated: bool
    steps: np.ndarray | None = None
    expected_rmse: np.ndarray | None = None
    jump_risks: np.ndarray | None = None

    @cached_property
    def errors(self) -> np.ndarray:
        """Predicted minus actual."""
        return self.mean - self.actual

    @cached_property
    def covered(self) -> np.ndarray:
        return (self.lower <= self.actual) & (self.actual <= self.upper)

    @cached_property
    def crps(self) -> np.ndarray:
        return normal_crps(self.mean, self.std, self.actual)

    @cached_property
    def by_output(self) -> pd.DataFrame:
        """`mae, max_error, rmse, r2, coverage, crps`, indexed by output.

        If levels were left out, the first four are scaled to `expected_rmse`, and the error that
        was measured is `left_out_rmse`. A held-out run seldom falls in the gap around a jump, so
        such cases count by their expected share, a quarter of them on the wrong side.
        """
        errors, measured = np.abs(self.errors), np.sqrt((self.errors**2).mean(axis=0))
        if self.expected_rmse is not None:
            errors = errors * self.expected_rmse / np.maximum(measured, TINY)
        share, size = np.zeros((2, 1)) if self.jump_risks is None else self.jump_risks
        wide = self.upper - self.lower > size / 2
        clear = ~(wide & (np.abs(errors - size) < size / 2))
        mean, square = (
            np.sum(errors**power * clear, axis=0) / np.maximum(clear.sum(axis=0), 1)
            + share / 4 * size**power
            for power in (1, 2)
        )
        variance = self.actual.var(axis=0)
        scores = {
            "mae": mean,
            "max_error": np.maximum(errors.max(axis=0), size),
            "rmse": np.sqrt(square),
            "r2": 1 - square / np.where(variance > 0, variance, np.nan),
            "coverage": self.covered.mean(axis=0),
            "crps": self.crps.mean(axis=0),
        }
        if self.expected_rmse is not None:
            scores["left_out_rmse"] = measured
        return pd.DataFrame(scores, pd.Index(self.outputs, name="output"))

    @property
    def case_scores(self) -> dict[str, float]:
        """Each run's CRPS over all outputs, by the run's id."""
        return self._by_run(across_outputs(self.crps)).to_dict()

    @property
    def metrics(self) -> dict[str, float]:
        """The overall scores. Errors with a unit are among them only for a single output."""
        baseline = normal_crps(self.training_mean, self.training_std, self.actual)
        overall = {
            "r2": self.by_output["r2"].mean(),
            "coverage": self.covered.mean(),
            "crps": np.mean(list(self.case_scores.values())),
            "baseline_crps": self._by_run(across_outputs(baseline)).mean(),
            "held_out_runs": len(np.unique(self.ids)),
        }
        if len(self.outputs) == 1:
            overall |= self.by_output.iloc[0].drop(["r2", "coverage", "crps"]).to_dict()
        return overall

    def to_frame(self) -> pd.DataFrame:
        """A row for each held-out row and output."""
        n_runs, n_outputs = self.actual.shape
        values = ("actual", "mean", "std", "lower", "upper", "crps")
        return pd.DataFrame(
            {
                "run": np.repeat(self.ids, n_outputs),
                **({} if self.steps is None else {"step": np.repeat(self.steps, n_outputs)}),
                "output": np.tile(self.outputs, n_runs),
                **{name: getattr(self, name).ravel() for name in values},
                "in_domain": np.repeat(self.in_domain, n_outputs),
            }
        )

    def _by_run(self, scores: np.ndarray) -> pd.Series:
        return pd.Series(scores).groupby(self.ids).mean()
