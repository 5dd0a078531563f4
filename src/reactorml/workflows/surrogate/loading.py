"""From a MODEL argument to something that predicts, and from a file to its cases."""

from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from reactorml.api.models import open_model
from reactorml.errors import InputError
from reactorml.files.tables.io import read_table
from reactorml.frames import as_numbers, find_column
from reactorml.names import match_name
from reactorml.simulators.fuel.settings import RodSettings
from reactorml.surrogate.model import Surrogate

if TYPE_CHECKING:
    from reactorml.simulators.fuel_rod import FuelRod

FUEL_ROD = "fuel-rod"
# Columns that name the cases, and so go to the predictions as written: 1E3 is not 1000.
LABELS = ("case", "experiment", "id", "label", "name", "rod", "run", "sample")


def load_surrogate(
    reference: str, settings: RodSettings
) -> tuple[Path | None, Surrogate | FuelRod]:
    """The built-in rod, which has no folder, or a folder or registered version and its surrogate.

    Both have `inputs`, `outputs`, `means` and `predict`.
    """
    if reference == FUEL_ROD:
        from reactorml.simulators.fuel_rod import FuelRod

        return None, FuelRod(settings)
    if given := settings.model_fields_set & RodSettings.model_fields.keys():
        raise InputError(f"'{min(given)}' is a setting of {FUEL_ROD} only. Leave it out.")
    return open_model(reference, Surrogate, "surrogate")


def read_cases(path: Path, numeric: list[str], max_rows: int) -> pd.DataFrame:
    """A table in which those of the `numeric` columns that it has are numbers."""
    labels = [name for name in LABELS if not match_name(name, numeric)]
    table = read_table(path, labels, max_rows)
    for name in numeric:
        if column := find_column(table, name, required=False):
            table[column] = as_numbers(table, column)
    return table
