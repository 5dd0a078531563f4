"""A table's runs as the cases on which surrogates are compared."""

import numpy as np
import pandas as pd

from reactorml.cases import Cases
from reactorml.stored import Scorecard
from reactorml.surrogate.evaluation import across_outputs, normal_crps
from reactorml.surrogate.model import Surrogate
from reactorml.surrogate.runs.table import Runs
from reactorml.surrogate.study import Study


class SurrogateCases(Cases[Surrogate]):
    """A case is a run, and its loss is its CRPS over all outputs."""

    noun = "row"
    limit = 2000

    def __init__(self, runs: Runs) -> None:
        self.runs, self.ids = runs, np.asarray(runs.ids)
        self.names = (np.arange(len(self.ids)) + 2).astype(str)

    def suit(self, card: Scorecard) -> bool:
        has_inputs = set(card.inputs) <= set(self.runs.inputs)
        return (
            card.kind == "surrogate" and has_inputs and set(card.outputs) == set(self.runs.outputs)
        )

    def score(self, model: Surrogate, chosen: np.ndarray) -> pd.DataFrame:
        mean, std, lower, upper = self._predicted(model, chosen)
        actual = self.runs.y[chosen]
        scores = {
            "loss": across_outputs(normal_crps(mean, std, actual)),
            "weight": 1.0,
            "coverage": ((lower <= actual) & (actual <= upper)).mean(axis=1),
            "width": across_outputs(upper - lower),
        }
        if actual.shape[1] == 1:
            scores["mae"] = np.abs(mean - actual)[:, 0]
        return pd.DataFrame(scores, self.ids[chosen])

    def sizes(self) -> pd.DataFrame:
        return pd.DataFrame(self.runs.x, columns=self.runs.inputs)

    def readings(self, model: Surrogate, chosen: np.ndarray) -> dict[str, np.ndarray]:
        both = np.stack([self.runs.y[chosen], self._predicted(model, chosen)[0]])
        return {name: both[..., column] for column, name in enumerate(self.runs.outputs)}

    def scorecard(self, study: Study) -> Scorecard:
        """The card of a model that was trained on these runs."""
        runs, evaluation = self.runs, study.evaluation
        held_out = pd.DataFrame({"loss": evaluation.case_scores, "weight": 1.0})
        width = across_outputs(evaluation.upper - evaluation.lower).mean()
        counts = {"runs": len(runs.x), "failed_runs": len(runs.failed_x)}
        return Scorecard(
            kind="surrogate",
            inputs=runs.inputs,
            outputs=runs.outputs,
            metrics=evaluation.metrics | {"width": width} | counts,
            **self.card_fields(study.model, held_out),
        )

    def _predicted(self, model: Surrogate, chosen: np.ndarray) -> list[np.ndarray]:
        """The mean, std, lower and upper bound, each (n_chosen, n_outputs)."""
        table = model.predict(pd.DataFrame(self.runs.x[chosen], columns=self.runs.inputs))
        return [
            table[[name + suffix for name in self.runs.outputs]].to_numpy()
            for suffix in ("", "_std", "_lower", "_upper")
        ]
