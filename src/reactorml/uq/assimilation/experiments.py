"""A table of experiments, checked against a model."""

import logging
import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from reactorml.errors import InputError
from reactorml.frames import column_in, find_column, numbers_in, refuse_rows
from reactorml.names import match_heading, match_name, name_key, suggestion
from reactorml.uq.assimilation.curves import POINTS_A_CURVE, summarise_curve
from reactorml.uq.model.forward import ForwardModel, known_units

logger = logging.getLogger(__name__)

MAX_MEASUREMENTS, MAX_EXPERIMENTS = 2000, 10_000
CURVE_CORRELATION = 0.25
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
    curves : ndarray of int, shape (n_experiments,). Each point of a measured curve counts as an
        experiment here, and shares this number with the curve's other points.
    axis : the input along which the curves run, if the model gives curves.
    units : of the model's inputs and outputs that have one.
    """

    names: list[str]
    outputs: list[str]
    known: dict[str, np.ndarray]
    known_std: dict[str, np.ndarray]
    is_measured: np.ndarray
    measured: np.ndarray
    covariance: np.ndarray
    curves: np.ndarray
    units: dict[str, str]
    axis: str | None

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


def spread_name(name: str, model: ForwardModel) -> str:
    """The column of a value's standard deviation, which must not be one of the model's own."""
    taken = match_heading(f"{name}_std", [n for n in (*model.inputs, *model.outputs) if n != name])
    return f"{name}_measurement_std" if taken else f"{name}_std"


def read_experiments(
    frame: pd.DataFrame,
    model: ForwardModel,
    covariance: np.ndarray | None = None,
    curve_correlation: float = CURVE_CORRELATION,
) -> Experiments:
    """Read a row an experiment: inputs, `INPUT_std`, outputs, `OUTPUT_std` and `experiment`.

    The table is in the model's units, and a blank output was not measured. For a model of curves
    a row is one point. `covariance`, over the measured values row by row, replaces the outputs'
    standard deviations.
    """
    source = frame.attrs.get("source", "The measurements")
    labels = _label_columns(frame, model, source)

    filled, numbers = partial(_filled, frame), partial(_numbers, frame)
    known = {name: numbers(name) for name in model.inputs if match_heading(name, frame.columns)}
    known_std = {}
    for name in model.inputs:
        if (given := filled(spread := spread_name(name, model))).any():
            if name not in known:
                raise InputError(f"{source} has {spread} but not {name}. Add that column.")
            known_std[name] = np.where(given, numbers(spread, given), 0.0)
            refuse_rows(frame, known_std[name] < 0, spread, "zero or more")

    is_measured = np.column_stack([filled(name) for name in model.outputs])
    outputs = list(zip(model.outputs, is_measured.T, strict=True))
    values = np.column_stack([numbers(name, rows) for name, rows in outputs])
    stds = stated_stds(frame, model, is_measured) if covariance is None else values

    if axis := getattr(model, "axis", None):
        if axis not in known or axis in known_std:
            raise InputError(f"{source} needs the column {axis}, exact, as the model gives curves.")
        names, curves = _points_of_curves(frame, labels, known, axis)
    else:
        names, curves = _names(frame, labels), np.arange(len(frame))
    found = Experiments(
        names,
        model.outputs,
        known,
        known_std,
        is_measured,
        values[is_measured],
        np.empty(0),
        curves,
        known_units(model),
        axis,
    )
    if axis and covariance is None and is_measured.any():
        return _thinned(found, axis, stds[is_measured], curve_correlation, source)
    _check_size(found, source)
    if covariance is not None:
        _check_covariance(covariance, len(found.measured))
    return replace(
        found, covariance=np.diag(stds[is_measured] ** 2) if covariance is None else covariance
    )


def stated_stds(frame: pd.DataFrame, model: ForwardModel, is_measured: np.ndarray) -> np.ndarray:
    """The standard deviations of the measured values, in the shape of `is_measured`."""
    columns = []
    for name, rows in zip(model.outputs, is_measured.T, strict=True):
        spread = spread_name(name, model)
        if rows.any() and not _filled(frame, spread).any():
            raise InputError(
                f"{frame.attrs.get('source', 'The measurements')} gives no uncertainty for {name}. "
                f"Add the column {spread}, or give a covariance file."
            )
        columns.append(_numbers(frame, spread, rows))
        refuse_rows(frame, rows & (columns[-1] <= 0), spread, "above zero: no measurement is exact")
    return np.column_stack(columns)


def _filled(frame: pd.DataFrame, name: str) -> np.ndarray:
    if find_column(frame, name, required=False) is None:
        return np.zeros(len(frame), dtype=bool)
    return column_in(frame, name).notna().to_numpy()


def _numbers(frame: pd.DataFrame, name: str, needed: np.ndarray | bool = True) -> np.ndarray:
    return numbers_in(frame, [name], needed)[:, 0] if np.any(needed) else np.zeros(len(frame))


def _check_size(experiments: Experiments, source: str) -> None:
    if len(experiments.names) > MAX_EXPERIMENTS:
        raise InputError(f"{source} has more experiments than the limit of {MAX_EXPERIMENTS:,}.")
    if not 0 < (count := len(experiments.measured)) <= MAX_MEASUREMENTS:
        raise InputError(
            f"{source} holds {count} values of {', '.join(experiments.outputs)}. "
            f"Give from 1 to {MAX_MEASUREMENTS:,}, in columns named as the model's outputs."
        )


def _points_of_curves(
    frame: pd.DataFrame, labels: list[str], known: dict[str, np.ndarray], axis: str
) -> tuple[list[str], np.ndarray]:
    """Each row's name, and its curve: by the rows' label, or else by their other inputs."""
    if label := match_name("experiment", frame.columns) or next(iter(labels), None):
        refuse_rows(frame, frame[label].isna().to_numpy(), label, "the name of its curve")
        titles = frame[label].convert_dtypes().astype(str).str.strip()
    if not label or (label in labels and titles.is_unique):  # a row's number names no curve
        others = pd.DataFrame({name: values for name, values in known.items() if name != axis})
        number = others.groupby(list(others), sort=False).ngroup() + 1 if others.size else 1
        titles = "curve " + pd.Series(number, range(len(frame))).astype(str)
    curves = pd.factorize(titles)[0]
    names = pd.Series([f"{t} at {step:.6g}" for t, step in zip(titles, known[axis], strict=True)])
    repeat = names.groupby(names).cumcount()
    return names.where(repeat == 0, names + " #" + (repeat + 1).astype(str)).tolist(), curves


def _thinned(
    every: Experiments, axis: str, stds: np.ndarray, correlation: float, source: str
) -> Experiments:
    """With a few points in place of each curve, and errors that are correlated along it."""
    rows, outputs = np.nonzero(every.is_measured)
    series = pd.DataFrame({"curve": every.curves[rows], "output": outputs})
    members = list(series.groupby(["curve", "output"]).indices.values())
    most = int(np.clip(MAX_MEASUREMENTS // len(members), 2, POINTS_A_CURVE))
    parts = [
        summarise_curve(
            every.known[axis][rows[own]], every.measured[own], stds[own], correlation, most
        )
        for own in members
    ]
    kept = np.concatenate([own[part.kept] for own, part in zip(members, parts, strict=True)])
    is_measured = np.zeros_like(every.is_measured)
    is_measured[rows[kept], outputs[kept]] = True
    used = np.flatnonzero(is_measured.any(axis=1))
    used = used[np.lexsort((every.known[axis][used], every.curves[used]))]
    place = np.zeros(len(is_measured), dtype=int)
    place[used] = np.arange(len(used))
    order = np.lexsort((outputs[kept], place[rows[kept]]))
    found = replace(
        every,
        names=[every.names[row] for row in used],
        known={name: values[used] for name, values in every.known.items()},
        known_std={name: values[used] for name, values in every.known_std.items()},
        is_measured=is_measured[used],
        measured=np.concatenate([part.values for part in parts])[order],
        curves=every.curves[used],
    )
    _check_size(found, source)
    if len(kept) < len(rows):
        logger.info(
            "%s: %d local means stand for the curves' %d points.", source, len(kept), len(rows)
        )
    covariance = block_diag(*(part.covariance for part in parts))
    return replace(found, covariance=covariance[np.ix_(order, order)])


def _label_columns(frame: pd.DataFrame, model: ForwardModel, source: str) -> list[str]:
    """Columns such as `rod` or `id`, unless they hold fractions: that ID is an inner diameter.

    A misspelt input would silently take its prior or its default, so other numbers must be known.
    """
    names = [*model.inputs, *model.outputs]
    expected = [*names, *(spread_name(name, model) for name in names), "experiment"]
    labels = []
    for column in frame.columns:
        if match_heading(column, expected) is not None:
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
