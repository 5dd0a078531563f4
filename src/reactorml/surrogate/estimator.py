"""The Python interface to surrogates."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from reactorml.errors import InputError
from reactorml.surrogate.runs.table import prepare_runs
from reactorml.surrogate.study import StudySettings, run_study


class SurrogateRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Learns one or more outputs from a table of runs, as `surrogate train` does.

    Unless `settings` give `test`, the default method holds nothing out and cross-validates.

    Attributes
    ----------
    model_ : Surrogate
    study_ : Study, with the held-out scores in `evaluation` and the search in `fit`.
    """

    def __init__(self, settings: StudySettings | None = None, seed: int = 0, jobs: int = 1) -> None:
        self.settings = settings
        self.seed = seed
        self.jobs = jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Train on inputs (n, n_inputs) and outputs (n,) or (n, n_outputs); NaN is a failed run."""
        inputs = self._inputs(X, reset=True)
        outputs = pd.DataFrame(y).reset_index(drop=True)
        self._flat = np.ndim(y) == 1
        if not all(isinstance(name, str) for name in outputs):
            outputs.columns = ["y"] if self._flat else [f"y{i}" for i in range(outputs.shape[1])]
        if len(outputs) != len(inputs):
            raise InputError(f"X has {len(inputs)} rows and y has {len(outputs)}. Give as many.")
        if shared := set(inputs) & set(outputs):
            raise InputError(f"'{min(shared)}' is in both X and y. Drop it from X.")

        given = self.settings.model_dump(exclude_unset=True) if self.settings else {}
        defaults = {} if given.get("method") == "paper" else {"test": 0}
        settings = StudySettings.model_validate(defaults | given | {"outputs": list(outputs)})
        runs = prepare_runs(pd.concat([inputs, outputs], axis="columns"), settings)
        self.study_ = run_study(runs, settings, self.seed, self.jobs)
        self.model_ = self.study_.model
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The mean of each output, shaped as `y` was."""
        check_is_fitted(self)
        means = self.model_.means(self._inputs(X)[self.model_.inputs].to_numpy())
        return means[:, 0] if self._flat else means

    def predict_table(self, X: Any) -> pd.DataFrame:
        """The inputs, each output with its 95% interval, and `in_domain`."""
        check_is_fitted(self)
        return self.model_.predict(self._inputs(X))

    def _inputs(self, X: Any, reset: bool = False) -> pd.DataFrame:
        values = validate_data(self, X, reset=reset, dtype=float)
        names = getattr(self, "feature_names_in_", [f"x{i}" for i in range(values.shape[1])])
        index = X.index if isinstance(X, pd.DataFrame) and not reset else None
        return pd.DataFrame(values, index, list(names))
