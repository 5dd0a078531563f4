"""A table's runs as the cases on which surrogates are compared."""

import numpy as np
import pandas as pd

from reactorml.cases import Cases, content_id
from reactorml.names import match_name
from reactorml.normal import normal_crps
from reactorml.stored import Scorecard
from reactorml.surrogate.evaluation import across_outputs
from reactorml.surrogate.model import Surrogate
from reactorml.surrogate.runs.split import row_ids
from reactorml.surrogate.runs.table import Runs
from reactorml.surrogate.study import Study
from reactorml.units import convert

MAX_SCORED_ROWS = 30_000
ROUGH_DROPPED_BITS = 40
"""This leaves about four digits, which saving with six or more seldom changes."""


class SurrogateCases(Cases[Surrogate]):
    """A case is a run with all its rows, and its loss is their mean CRPS over all outputs."""

    noun = "row"
    limit = 2000

    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self._first = np.sort(np.unique(runs.run, return_index=True)[1])
        self._case = np.argsort(runs.run[self._first])[runs.run]
        self.ids, self.names = runs.ids[self._first], runs.rows[self._first].astype(str)
        order = np.lexsort([runs.ids, self._case])
        ends = np.cumsum(sizes := np.bincount(self._case))
        for case in np.flatnonzero(sizes > 1):
            self.ids[case] = content_id(runs.ids[order[ends[case] - sizes[case] : ends[case]]])

    def suit(self, card: Scorecard) -> bool:
        has_inputs = all(match_name(name, self.runs.inputs) for name in card.inputs)
        return (
            card.kind == "surrogate" and has_inputs and set(card.outputs) == set(self.runs.outputs)
        )

    def score(self, model: Surrogate, chosen: np.ndarray) -> pd.DataFrame:
        rows = self._rows(chosen)
        (mean, std, lower, upper), actual = self._predicted(model, rows), self.runs.y[rows]
        scores = {
            "loss": across_outputs(normal_crps(mean, std, actual)),
            "weight": 1.0,
            "coverage": ((lower <= actual) & (actual <= upper)).mean(axis=1),
            "width": across_outputs(upper - lower),
        }
        if actual.shape[1] == 1:
            scores["mae"] = np.abs(mean - actual)[:, 0]
        by_case = pd.DataFrame(scores).groupby(self._case[rows]).mean()
        return by_case.set_axis(self.ids[by_case.index])

    def sample(self, among: np.ndarray | None = None) -> np.ndarray:
        """Fewer cases where each has many rows."""
        numbers = super().sample(among)
        most = max(MAX_SCORED_ROWS * len(self.ids) // len(self._case), 1)
        return np.sort(numbers[np.argsort(self.ids[numbers], kind="stable")[:most]])

    def sizes(self) -> pd.DataFrame:
        sizes = pd.DataFrame(self.runs.x[self._first], columns=self.runs.inputs)
        return sizes.drop(columns=list(self.runs.choices))

    def rough_ids(self) -> dict[str, str]:
        """From each run's mean inputs and outputs, so that other columns may come and go too."""
        runs = self.runs
        table = pd.DataFrame(np.hstack([runs.x, runs.y]), columns=[*runs.inputs, *runs.outputs])
        means = table.drop(columns=list(runs.choices)).groupby(self._case).mean()
        rough = row_ids({name: means[name].to_numpy() for name in means}, ROUGH_DROPPED_BITS)
        return dict(zip(self.ids.tolist(), rough.tolist(), strict=True))

    def readings(self, model: Surrogate, chosen: np.ndarray) -> dict[str, np.ndarray]:
        rows = self._rows(chosen)
        both = np.stack([self.runs.y[rows], self._predicted(model, rows)[0]])
        return {name: both[..., column] for column, name in enumerate(self.runs.outputs)}

    def scorecard(self, study: Study) -> Scorecard:
        """The card of a model that was trained on these runs."""
        runs, evaluation = self.runs, study.evaluation
        held_out = pd.DataFrame({"loss": evaluation.case_scores, "weight": 1.0})
        held_out = held_out.rename(dict(zip(runs.groups[self._first], self.ids, strict=True)))
        width = across_outputs(evaluation.upper - evaluation.lower).mean()
        counts = {"runs": runs.count, "failed_runs": runs.failed_count}
        return Scorecard(
            kind="surrogate",
            inputs=runs.inputs,
            outputs=runs.outputs,
            units=runs.units,
            metrics=evaluation.metrics | {"width": width} | counts,
            **self.card_fields(study.model, held_out),
        )

    def _rows(self, chosen: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self._case, chosen))

    def _predicted(self, model: Surrogate, rows: np.ndarray) -> np.ndarray:
        """The mean, std, lower and upper bound in the runs' units: (4, n_rows, n_outputs)."""
        runs = self.runs
        x = model.inputs_of(runs.frame(rows))
        means = model.means(x)
        table = np.concatenate([means[None], model.spreads(x, means)])
        table = table[..., [model.outputs.index(name) for name in runs.outputs]]
        for name, own in zip(runs.outputs, table.transpose(2, 0, 1), strict=True):
            if name in model.units and name in runs.units:
                units = model.units[name], runs.units[name]
                for kind, values in enumerate(own):
                    values[:] = convert(values, *units, name=name, difference=kind == 1)
        return table
