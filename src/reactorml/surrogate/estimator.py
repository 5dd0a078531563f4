"""The Python interface to surrogates."""

from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from reactorml.errors import InputError
from reactorml.estimators import SettingsEstimator
from reactorml.files.tables.io import read_table
from reactorml.frames import units_of
from reactorml.settings import validated
from reactorml.stored import Scorecard
from reactorml.surrogate.cases import SurrogateCases
from reactorml.surrogate.model import Surrogate
from reactorml.surrogate.runs.reshape import join_curves
from reactorml.surrogate.runs.table import MAX_RUNS, MIN_RUNS, prepare_runs
from reactorml.surrogate.study import StudySettings, run_study


class _Keywords(StudySettings):
    """As the command's, except that `test` has no default that could be mistaken for a choice."""

    test: float | None = None  # type: ignore[assignment]


class SurrogateRegressor(MultiOutputMixin, RegressorMixin, SettingsEstimator[StudySettings]):
    """Learns one or more outputs from a table of runs, as `surrogate train` does.

    Every setting of that command that shapes the model is a keyword argument. Unless `test` is
    given, the default method holds nothing out and cross-validates.

    Attributes
    ----------
    model_ : Surrogate
    runs_ : Runs, the table as it was understood.
    study_ : Study, with the held-out scores in `evaluation` and the search in `fit`.
    """

    settings_class = _Keywords
    model_: Surrogate

    def fit(self, X: Any, y: Any = None, curves: Any = None) -> Self:
        """Train on inputs X (n, n_inputs) and outputs y, (n,) or (n, n_outputs).

        X may also be a DataFrame or a file that holds the outputs too. Then y, or else the setting
        `outputs`, names them, and `curves` may be a second table with each run's curves. NaN in an
        output is a failed run.
        """
        stated = self.resolved_settings().model_dump(exclude_unset=True)
        if stated.get("test") is None:
            stated.pop("test", None)
            stated |= {} if stated.get("method") == "paper" else {"test": 0}
        named = isinstance(y, str | list) and len(y) > 0 and all(isinstance(n, str) for n in y)
        self._flat: bool | None = None
        if named or (y is None and stated.get("outputs")):
            table = _table(X)
            stated["outputs"] = y or stated["outputs"]
            if curves is not None:
                table = join_curves(table, _table(curves), stated.get("group"))
        else:
            table, stated["outputs"] = self._joined(X, y)
        self.settings_, self.seed_ = validated(StudySettings, stated), self.resolved_seed()
        self.runs_ = prepare_runs(table, self.settings_)
        self.study_ = run_study(self.runs_, self.settings_, self.seed_, self.resolved_jobs())
        self.model_ = self.study_.model
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The mean of each output, shaped as `y` was, and if asked its standard deviation."""
        check_is_fitted(self)
        x = self.model_.inputs_of(self._cases(X))
        means = self.model_.means(x)
        flat = means.shape[1] == 1 if self._flat is None else self._flat
        shape = len(x) if flat else means.shape
        if return_std:
            return means.reshape(shape), self.model_.stds(x, means).reshape(shape)
        return means.reshape(shape)

    def predict_table(self, X: Any) -> pd.DataFrame:
        """The inputs, each output with its 95% interval, and `in_domain`."""
        check_is_fitted(self)
        return self.model_.predict(self._cases(X))

    def scorecard(self) -> Scorecard:
        return SurrogateCases(self.runs_).scorecard(self.study_)

    def _joined(self, X: Any, y: Any) -> tuple[pd.DataFrame, list[str]]:
        """One table of the inputs and the outputs, and the outputs' names."""
        if y is None:
            raise InputError(
                "SurrogateRegressor requires y to be passed, but the target y is None. Give the "
                "outputs, or their names in X."
            )
        if _has_names(X):
            inputs = _table(X)
            validate_data(self, inputs, skip_check_array=True)
        else:
            inputs = _numbered(
                validate_data(self, X, dtype=float, ensure_min_samples=MIN_RUNS), "x"
            )
        if isinstance(y, pd.Series) and isinstance(y.name, str):
            outputs, self._flat = y.to_frame(), True
        elif _has_names(y):
            outputs, self._flat = _table(y), False
        else:
            values = check_array(y, dtype=float, ensure_2d=False, ensure_all_finite=False)
            self._flat = values.ndim == 1
            outputs = pd.DataFrame({"y": values}) if self._flat else _numbered(values, "y")
        if len(outputs) != len(inputs):
            raise InputError(f"X has {len(inputs)} rows and y has {len(outputs)}. Give as many.")
        if shared := set(inputs) & set(outputs):
            raise InputError(f"'{min(shared)}' is in both X and y. Drop it from X.")
        table = pd.concat([own.reset_index(drop=True) for own in (inputs, outputs)], axis="columns")
        table.attrs = {"units": units_of(inputs) | units_of(outputs)}
        return table.set_axis(inputs.index), list(outputs)

    def _cases(self, X: Any) -> pd.DataFrame:
        """A table's columns are found by name, and an array's by their place in training."""
        if _has_names(X) and (self._flat is None or hasattr(self, "feature_names_in_")):
            return _table(X)
        if self._flat is None:
            return pd.DataFrame(check_array(X, dtype=float), columns=self.model_.inputs)
        values = validate_data(self, X, reset=False, dtype=float)
        names = getattr(self, "feature_names_in_", None)
        return _numbered(values, "x") if names is None else pd.DataFrame(values, columns=names)


def _has_names(table: Any) -> bool:
    if isinstance(table, pd.DataFrame):
        return all(isinstance(name, str) for name in table)
    return isinstance(table, str | PathLike)


def _table(table: Any) -> pd.DataFrame:
    if isinstance(table, str | PathLike):
        return read_table(Path(table), max_rows=MAX_RUNS)
    return pd.DataFrame(table) if not isinstance(table, pd.DataFrame) else table


def _numbered(values: np.ndarray, stem: str) -> pd.DataFrame:
    return pd.DataFrame(values, columns=[f"{stem}{i}" for i in range(values.shape[1])])
