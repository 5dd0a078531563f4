"""From a measurements table and its covariance file to experiments."""

import logging
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from reactorml.api.uq.columns import in_model_terms, spread_factors, with_spreads_apart
from reactorml.errors import InputError
from reactorml.files.tables.io import read_table
from reactorml.files.tables.matrix import Matrix, is_count, read_matrix
from reactorml.frames import find_column, source_of
from reactorml.names import match_name, split_heading
from reactorml.reports.page.wording import listing
from reactorml.uq.assimilation.experiments import (
    CURVE_CORRELATION,
    MAX_MEASUREMENTS,
    Experiments,
    read_experiments,
    spread_name,
    stated_stds,
)
from reactorml.uq.model.forward import ForwardModel

logger = logging.getLogger(__name__)

MAX_ROWS = 1_000_000

type Covariance = pd.DataFrame | np.ndarray | str | os.PathLike[str]


def measurements_table(given: pd.DataFrame | str | os.PathLike[str]) -> pd.DataFrame:
    """The table in a file, or a copy of the one given."""
    if not isinstance(given, pd.DataFrame):
        return read_table(Path(given), text=["experiment"], max_rows=MAX_ROWS)
    if len(given) > MAX_ROWS:
        raise InputError(f"There are {len(given):,} measurements, and the limit is {MAX_ROWS:,}.")
    table = given.rename(columns=str)
    if table.index.name is not None and table.index.name not in table:
        table = table.reset_index()
    table.attrs = {"source": "The measurements"} | given.attrs
    return table


def roles(table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Before the model is known: the columns that may be inputs, and the names of the outputs."""
    numeric = table.select_dtypes("number")
    names = [name for name in numeric if not split_heading(name)[0].endswith("_std")]
    spread = [name for name in names if find_column(table, f"{name}_std", required=False)]
    return numeric[names], spread or names


def read_measurements(
    given: pd.DataFrame | str | os.PathLike[str],
    covariance: Covariance | None,
    model: ForwardModel,
    curve_correlation: float = CURVE_CORRELATION,
) -> tuple[pd.DataFrame, Experiments]:
    """The table of measurements in the model's units, and the experiments that it describes."""
    table = with_spreads_apart(measurements_table(given), model)
    if column := find_column(table, "experiment", required=False):
        table[column] = table[column].astype("str").str.replace("\N{NO-BREAK SPACE}", " ")
    factors = spread_factors(table, model)
    table = in_model_terms(table, model)
    _warn_of_lost_values(table, model)
    if covariance is None:
        return table, read_experiments(table, model, None, curve_correlation)

    # A stand-in matrix first: the table's own faults show, and its labels put the file's in order.
    columns = filter(None, (find_column(table, name, required=False) for name in model.outputs))
    count = sum(table[column].count() for column in columns)
    labelled = read_experiments(table, model, np.eye(min(count, MAX_MEASUREMENTS)))
    matrix, path = _matrix(covariance), source_of(table)
    if not isinstance(covariance, str | os.PathLike):
        covariance = "The matrix given as covariance"
    try:
        experiments = read_experiments(table, model, _in_order(matrix, labelled))
    except InputError as error:
        raise InputError(f"{covariance}: {error}") from error
    std = None
    with suppress(InputError):  # the table need not have standard deviations
        std = stated_stds(table, model, labelled.is_measured)[labelled.is_measured]
    if np.allclose(experiments.std, 1):
        if std is None:
            raise InputError(
                f"{covariance} has ones on its diagonal, as correlations do. Give the standard "
                f"deviations in {path}, in a column NAME_std for each output, even if they are 1."
            )
        logger.info("%s holds correlations, which join the standard deviations.", covariance)
        return table, replace(experiments, covariance=experiments.covariance * np.outer(std, std))
    # The matrix is in the units of the measured values.
    scale = np.array(factors)[np.nonzero(labelled.is_measured)[1]]
    experiments = replace(experiments, covariance=experiments.covariance * np.outer(scale, scale))
    if std is not None and not np.allclose(std, experiments.std, rtol=0.01, atol=0):
        logger.warning(
            "%s replaces the standard deviations in %s, and differs from them.", covariance, path
        )
    return table, experiments


def _matrix(given: Covariance) -> Matrix:
    if isinstance(given, str | os.PathLike):
        return read_matrix(Path(given))
    if not isinstance(given, pd.DataFrame) or isinstance(given.columns, pd.RangeIndex):
        return Matrix(np.atleast_2d(np.asarray(given, dtype=float)), None)
    if set(given.index) == set(given.columns):
        given = given.loc[given.columns]
    return Matrix(given.to_numpy(dtype=float), list(map(str, given.columns)))


def _warn_of_lost_values(table: pd.DataFrame, model: ForwardModel) -> None:
    """A spreadsheet's error reads as a blank, which only its standard deviation gives away."""
    for name in model.outputs:
        value, std = (
            find_column(table, n, required=False) for n in (name, spread_name(name, model))
        )
        if value and std and len(rows := table.index[table[value].isna() & table[std].notna()]):
            logger.warning(
                "%s has %s but no %s in row %s, so it counts as not measured there.",
                source_of(table),
                std,
                value,
                listing(rows),
            )


def _in_order(matrix: Matrix, experiments: Experiments) -> np.ndarray:
    """The matrix in the order of the measured values, by its names if they are theirs."""
    labels = experiments.labels
    if matrix.names is None or len(matrix.values) != len(labels):
        if len(labels) > 1:
            logger.info("The covariance is read in the order %s.", listing(labels))
        return matrix.values
    rows, columns = np.nonzero(experiments.is_measured)
    by_experiment = [experiments.names[row] for row in rows]
    by_output = [experiments.outputs[column] for column in columns]
    for known in (labels, by_experiment, by_output):
        found = [match_name(name, matrix.names) for name in known]
        if None not in found and len(set(found)) == len(labels):
            order = [matrix.names.index(str(name)) for name in found]
            return matrix.values[np.ix_(order, order)]
    if is_count(matrix.names):
        return _in_order(Matrix(matrix.values, None), experiments)
    raise InputError(
        f"Its rows are named {listing(matrix.names)}, but the measured values are "
        f"{listing(labels)}. Use those names, or leave the names out and keep that order."
    )
