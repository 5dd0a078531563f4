"""A user's table in a model's own terms: its names, its units and the codes of its labels."""

import logging

import pandas as pd

from reactorml.errors import InputError
from reactorml.frames import as_numbers, find_column, in_units, refuse_rows, source_of, units_of
from reactorml.names import match_heading, match_name, name_key, split_heading
from reactorml.units import conversion
from reactorml.uq.assimilation.experiments import spread_name
from reactorml.uq.model.forward import ForwardModel, known_units
from reactorml.uq.model.inputs import is_constant, own_name

logger = logging.getLogger(__name__)


def in_model_terms(table: pd.DataFrame, model: ForwardModel) -> pd.DataFrame:
    """With numbers in the model's units, labels as codes, and no column of its constants."""
    choices, names = getattr(model, "choices", {}), [*model.inputs, *model.outputs]
    spreads = {spread_name(name, model): name for name in names}
    numeric = [name for name in names if name not in choices]
    table = in_units(table, numeric, known_units(model), spreads).copy(deep=False)
    for name in [*numeric, *spreads]:
        if column := find_column(table, name, required=False):
            table[column] = as_numbers(table, column)
    for name, labels in choices.items():
        if column := find_column(table, name, required=False):
            words = table[column].convert_dtypes().astype(str).str.strip()
            found = words.map({word: match_name(word, labels) for word in words.dropna().unique()})
            refuse_rows(table, found.isna().to_numpy(), column, f"one of {', '.join(labels)}")
            table[column] = found.map(labels.index)
    constant = [
        column
        for column in table
        if match_heading(column, getattr(model, "constants", {}))
        and all(is_constant(model, column, value) for value in table[column].unique())
    ]
    return table.drop(columns=constant)


def with_spreads_apart(table: pd.DataFrame, model: ForwardModel) -> pd.DataFrame:
    """Beside a measured `keff`, `keff_std` is its uncertainty, though the model has that output."""
    renamed = {}
    for name in model.outputs:
        spread = match_heading(f"{name}_std", [other for other in model.outputs if other != name])
        present = {name_key(split_heading(column)[0]): column for column in table}
        value, std, own, further = (
            present.get(name_key(split_heading(name)[0] + ending))
            for ending in ("", "_std", "_measurement_std", "_std_std")
        )
        if not (spread and value and std) or own:
            continue
        if further:
            raise InputError(
                f"{source_of(table)}: {std} could be the uncertainty of the measured {value}, or a "
                f"measurement of the output {spread}. Call the former {spread_name(name, model)}."
            )
        logger.info("%s is the uncertainty of the measured %s, not the model's output.", std, value)
        renamed[std] = spread_name(name, model)
    units = {renamed.get(column, column): unit for column, unit in units_of(table).items()}
    table = table.rename(columns=renamed)
    table.attrs = table.attrs | {"units": units}
    return table


def spread_factors(table: pd.DataFrame, model: ForwardModel) -> list[float]:
    """For each output, what takes a difference from the table's unit to the model's."""
    stated = {own_name(name, model.outputs): unit for name, unit in units_of(table).items()}
    wanted = known_units(model)
    changes = (
        conversion(stated[name], wanted[name], True) if name in stated and name in wanted else None
        for name in model.outputs
    )
    return [change[0] if change else 1.0 for change in changes]
