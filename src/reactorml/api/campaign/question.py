"""From what a user asks to the aim of a campaign, and between tables and the emulator's arrays."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from reactorml.api.uq.measurements import Covariance, read_measurements
from reactorml.errors import InputError
from reactorml.files.tables.io import read_table
from reactorml.frames import as_numbers, find_column, in_units, numbers_in, source_of
from reactorml.priors import Priors
from reactorml.surrogate.runs.fills import fill_values
from reactorml.uq.campaign.aims import Accuracy, Aim, Calibration, Exceedance
from reactorml.uq.campaign.course import MAX_INPUTS, MAX_RUNS
from reactorml.uq.campaign.emulator import Emulator
from reactorml.uq.propagation.limits import Limit

type Table = pd.DataFrame | str | os.PathLike[str]


@dataclass(frozen=True)
class Question:
    """What the runs are for."""

    priors: Priors
    limits: Mapping[str, float | Limit]
    measurements: pd.DataFrame | None
    covariance: Covariance | None

    def __post_init__(self) -> None:
        if not 1 <= len(self.priors.names) <= MAX_INPUTS:
            raise InputError(
                f"Runs are chosen for 1 to {MAX_INPUTS} parameters with a distribution, and the "
                f"priors have {len(self.priors.names)}. A plain number fixes a parameter."
            )
        if self.limits and self.measurements is not None:
            raise InputError(
                "Runs are chosen for limits or for measurements, not both. Calibrate first, and "
                "then give the limits to `surrogate propagate --posterior`."
            )
        if self.covariance is not None and self.measurements is None:
            raise InputError("A covariance needs its measurements. Give them too.")

    def aim(self, emulator: Emulator) -> Aim:
        """The aim, checked against the emulator's names and in its units."""
        if self.measurements is not None:
            _, experiments = read_measurements(self.measurements, self.covariance, emulator)
            return Calibration(emulator, self.priors, experiments)
        if self.limits:
            return Exceedance(emulator, self.priors, self.limits)
        return Accuracy(emulator, self.priors)


def runs_table(given: Table) -> pd.DataFrame:
    """A table of earlier runs."""
    table = given if isinstance(given, pd.DataFrame) else read_table(Path(given))
    if len(table) > MAX_RUNS:
        raise InputError(
            f"{source_of(table)} has {len(table):,} runs, and runs are chosen from at most "
            f"{MAX_RUNS:,}. With so many, `surrogate sample` serves as well."
        )
    return table


def as_arrays(
    table: pd.DataFrame, emulator: Emulator, fills: Sequence[float] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """A table's inputs and outputs in the emulator's units. A failed run has NaN outputs.

    `fills` are what the code writes for no value: by default the usual ones.
    """
    columns = [find_column(table, name, required=False) for name in emulator.outputs]
    filled = np.zeros(len(table), bool)
    for column in filter(None, columns):
        filled |= fill_values(np.asarray(as_numbers(table, column), float), fills)
    table = in_units(table, [*emulator.inputs, *emulator.outputs], emulator.units)
    outputs = [as_numbers(table, find_column(table, name)) for name in emulator.outputs]
    y = np.column_stack([np.asarray(column, float) for column in outputs])
    y[filled | ~np.isfinite(y).all(axis=1)] = np.nan
    return numbers_in(table, emulator.inputs), y
