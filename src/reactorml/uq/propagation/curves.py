"""A model of curves, for a case whose priors leave its axis free."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reactorml.uq.model.discrepancy import Discrepancy
from reactorml.uq.model.forward import ForwardModel
from reactorml.uq.propagation.outcomes import Outcomes, run_cases

ROWS_AT_ONCE = 2**18
MINIMUM = "{} minimum"


@dataclass(frozen=True)
class Curves:
    """A model whose last input is its `axis`, run over `steps`."""

    model: ForwardModel
    axis: str
    steps: np.ndarray
    discrepancy: Discrepancy | None

    def extremes(self, x: np.ndarray, lowest: list[int]) -> Outcomes:
        """Each output at its curve's maximum, then the outputs `lowest` at their minimum."""
        columns = [*range(len(self.model.outputs)), *lowest]
        signs = np.where(np.arange(len(columns)) < len(self.model.outputs), 1, -1)
        parts = []
        for block in self._blocks(x):
            *arrays, inside, bounds = self.along(block, self.steps)
            arrays = [a.reshape(len(block), len(self.steps), -1)[..., columns] for a in arrays]
            # Of steps that are level, as on a plateau, the least certain decides.
            step = np.argmax(arrays[1] * signs + arrays[2], axis=1)[:, None]
            centres, stds = (np.take_along_axis(a, step, axis=1)[:, 0] for a in arrays[1:])
            means = np.max(arrays[0] * signs, axis=1) * signs
            parts.append((means, centres, stds, inside))
        means, centres, stds, inside = map(np.concatenate, zip(*parts, strict=True))
        return Outcomes(means, centres, stds, inside, bounds[:, columns])

    def along(self, x: np.ndarray, steps: np.ndarray) -> Outcomes:
        """With a column for each output of each step. The axis' own column of x is not read."""
        parts = []
        for block in self._blocks(x):
            rows = np.repeat(block, len(steps), axis=0)
            rows[:, -1] = np.tile(steps, len(block))
            *arrays, bounds = run_cases(self.model, rows, self.discrepancy)
            parts.append([array.reshape(len(block), -1) for array in arrays])
        means, centres, stds, inside = map(np.concatenate, zip(*parts, strict=True))
        return Outcomes(means, centres, stds, inside.all(axis=1), np.tile(bounds, len(steps)))

    def bands(self, x: np.ndarray, shares: list[float], rng: np.random.Generator) -> pd.DataFrame:
        """`output`, the axis, `mean`, `std` and the quantiles, with every error."""
        outcomes = self.along(x, self.steps)
        outcomes = outcomes.rows(outcomes.solved)
        values = outcomes.at(rng.standard_normal((len(outcomes.means), 1)))
        columns: dict[str, Any] = {"mean": values.mean(axis=0), "std": values.std(axis=0)}
        for share, row in zip(shares, np.quantile(values, shares, axis=0), strict=True):
            columns[quantile_name(share)] = row
        table = pd.concat([self.labels(self.steps), pd.DataFrame(columns)], axis=1)
        return table.sort_values("output", key=self.position, kind="stable", ignore_index=True)

    def labels(self, steps: np.ndarray) -> pd.DataFrame:
        """The output and the step of each column of `along`."""
        outputs = self.model.outputs
        return pd.DataFrame({"output": outputs * len(steps), self.axis: steps.repeat(len(outputs))})

    def position(self, outputs: pd.Series) -> pd.Series:
        return outputs.map(self.model.outputs.index)

    def _blocks(self, x: np.ndarray) -> list[np.ndarray]:
        return np.array_split(x, -(-len(x) * len(self.steps) // ROWS_AT_ONCE))


def quantile_name(share: float) -> str:
    return f"q{100 * share:g}"
