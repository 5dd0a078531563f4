"""A table of experiments, checked against a model."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.frames import column_in, numbers_in, refuse_rows
from reactorml.names import match_name, name_key, suggestion
from reactorml.uq.model.forward import ForwardModel

MAX_MEASUREMENTS = 2000
_LABEL = re.compile(
    r"(rod|pin|test|exp(eriment)?|case|run|sample|specimen|eval)(id|no|nr|num|number)?|id|no|nr|index"
)


@dataclass(frozen=True)
class Experiments:
    """What was set and what was measured.

    Attributes
    ----------
    known, known_std : by input, arrays of shape (n_experiments,). A std of 0 is an exact input.
    is_measured : ndarray of bool, shape (n_experiments, n_outputs)
    measured : ndarray, shape (m,), experiment by experiment
    covariance : ndarray, shape (m, m), of the measurements' errors.
    """

    names: list[str]
    outputs: list[str]
    known: dict[str, np.ndarray]
    known_std: dict[str, np.ndarray]
    is_measured: np.ndarray
    measured: np.ndarray
    covariance: np.ndarray

    @property
    def predicted_labels(self) -> list[str]:
        """`OUTPUT[experiment]` for every output of every experiment."""
        return [f"{output}[{name}]" for name in self.names for output in self.outputs]

    @property
    def labels(self) -> list[str]:
        """Those of `predicted_labels` that were measured."""
        return np.array(self.predicted_labels)[self.is_measured.ravel()].tolist()

    @property
    def std(self) -> np.ndarray:
        return np.sqrt(self.covariance.diagonal())


def read_experiments(
    frame: pd.DataFrame, model: ForwardModel, covariance: np.ndarray | None = None
) -> Experiments:
    """Read a row an experiment: inputs, `INPUT_std`, outputs, `OUTPUT_std` and `experiment`.

    A blank output was not measured. `covariance`, over the measured values experiment by
    experiment, replaces the outputs' standard deviations.
    """
    source = frame.attrs.get("source", "The measurements")
    labels = _label_columns(frame, model, source)

    def filled(name: str) -> np.ndarray:
        if match_name(name, frame.columns) is None:
            return np.zeros(len(frame), dtype=bool)
        return column_in(frame, name).notna().to_numpy()

    def numbers(name: str, needed: np.ndarray | bool = True) -> np.ndarray:
        return numbers_in(frame, [name], needed)[:, 0] if np.any(needed) else np.zeros(len(frame))

    known = {name: numbers(name) for name in model.inputs if match_name(name, frame.columns)}
    known_std = {}
    for name in model.inputs:
        if (given := filled(f"{name}_std")).any():
            if name not in known:
                raise InputError(f"{source} has {name}_std but not {name}. Add that column.")
            known_std[name] = np.where(given, numbers(f"{name}_std", given), 0.0)
            refuse_rows(frame, known_std[name] < 0, f"{name}_std", "zero or more")

    is_measured = np.column_stack([filled(name) for name in model.outputs])
    if not 0 < is_measured.sum() <= MAX_MEASUREMENTS:
        raise InputError(
            f"{source} holds {is_measured.sum()} values of {', '.join(model.outputs)}. "
            f"Give from 1 to {MAX_MEASUREMENTS:,}, in columns named as the model's outputs."
        )
    outputs = list(zip(model.outputs, is_measured.T, strict=True))
    measured = np.column_stack([numbers(name, rows) for name, rows in outputs])[is_measured]
    if covariance is None:
        for name, rows in outputs:
            if rows.any() and not filled(f"{name}_std").any():
                raise InputError(
                    f"{source} gives no uncertainty for {name}. Add the column {name}_std, "
                    "or give a covariance file."
                )
            wrong = rows & (numbers(f"{name}_std", rows) <= 0)
            refuse_rows(frame, wrong, f"{name}_std", "above zero: no measurement is exact")
        stds = np.column_stack([numbers(f"{name}_std", rows) for name, rows in outputs])
        covariance = np.diag(stds[is_measured] ** 2)
    else:
        _check_covariance(covariance, len(measured))
    names = _names(frame, labels)
    return Experiments(names, model.outputs, known, known_std, is_measured, measured, covariance)


def _label_columns(frame: pd.DataFrame, model: ForwardModel, source: str) -> list[str]:
    """Columns such as `rod` or `id`, unless they hold fractions: that ID is an inner diameter.

    A misspelt input would silently take its prior or its default, so other numbers must be known.
    """
    names = [*model.inputs, *model.outputs]
    expected = [*names, *(f"{name}_std" for name in names), "experiment"]
    labels = []
    for column in frame.columns:
        if match_name(column, expected) is not None:
            continue
        whole = not (pd.to_numeric(frame[column], errors="coerce").astype(float) % 1).any()
        if whole and _LABEL.fullmatch(name_key(column).strip("%#.")):
            labels.append(column)
        elif _holds_numbers(frame[column]):
            raise InputError(
                f"{source} has the column '{column}', which is no input or output of the model."
                f"{suggestion(column, expected)} Rename or remove it; a column that names the "
                "rows is called experiment."
            )
    return labels


def _holds_numbers(column: pd.Series) -> bool:
    if column.dtype.kind in "bM":
        return False
    return bool(pd.to_numeric(column, errors="coerce").notna().any())


def _names(frame: pd.DataFrame, labels: list[str]) -> list[str]:
    if match_name("experiment", frame.columns) is None:
        for label in labels:
            if frame[label].nunique() == len(frame):
                return [str(name).strip() for name in frame[label].convert_dtypes()]
        return [str(number) for number in range(1, len(frame) + 1)]
    names = column_in(frame, "experiment")
    wrong = (names.isna() | names.duplicated()).to_numpy()
    refuse_rows(frame, wrong, "experiment", "a name that no other row has")
    return [str(name).strip() for name in names]


def _check_covariance(matrix: np.ndarray, size: int) -> None:
    if matrix.shape != (size, size) or not np.isfinite(matrix).all():
        raise InputError(
            f"The covariance must be {size} by {size} numbers, a row and a column for each "
            f"measured value, without blanks. It is {' by '.join(map(str, matrix.shape))}."
        )
    if (matrix.diagonal() <= 0).any():
        raise InputError(
            f"Variance {matrix.diagonal().argmin() + 1} of the covariance is "
            f"{matrix.diagonal().min():g}. It must be above zero: no measurement is exact."
        )
    correlation = matrix / np.sqrt(np.outer(matrix.diagonal(), matrix.diagonal()))
    if not np.allclose(correlation, correlation.T, atol=1e-6):
        raise InputError("The covariance is not symmetric. Give the whole matrix, not a triangle.")
    if (lowest := np.linalg.eigvalsh(correlation)[0]) <= 1e-10:
        raise InputError(
            f"The covariance is not positive definite: its correlations have the eigenvalue "
            f"{lowest:.3g}. Check that they lie between -1 and 1, and agree with each other."
        )
