"""A user's table of simulation runs, checked and reduced to inputs, outputs and failures."""

import logging
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from reactorml.errors import InputError
from reactorml.names import listed
from reactorml.settings import Settings
from reactorml.surrogate.runs.columns import Columns, response_like
from reactorml.surrogate.runs.split import row_ids

logger = logging.getLogger(__name__)

MIN_RUNS = 10
MAX_RUNS = 1_000_000
MAX_INPUTS = 200
MAX_OUTPUTS = 500
_CHOOSE = "If it is no input, name the inputs with --inputs."


class TableSettings(Settings):
    """Which columns of a table of runs are what."""

    outputs: list[str] = Field([], description="Columns to predict.")
    inputs: list[str] | None = Field(
        None, description="Columns to predict from. By default, the other varying numbers but ids."
    )

    @field_validator("inputs", "outputs", mode="before")
    @classmethod
    def _split_names(cls, names: Any) -> Any:
        if isinstance(names, str):
            # A comma inside brackets, as in "T(1,2)", belongs to the name.
            names = re.split(r",(?![^(\[]*[)\]])", names)
        if isinstance(names, list | tuple):
            return [str(name).strip() for name in names if str(name).strip()]
        return names


@dataclass(frozen=True)
class Runs:
    """The distinct finished runs, in the table's order, and the inputs of the failed ones.

    Attributes
    ----------
    x, y : (n_runs, n_inputs) and (n_runs, n_outputs), all finite.
    ids : (n_runs,) of str, a hash of all the row's numbers but its ids, used or not.
    failed_x : (n_failed, n_inputs)
    notes : what was left out or looks wrong, as logged.
    """

    inputs: list[str]
    outputs: list[str]
    x: np.ndarray
    y: np.ndarray
    ids: np.ndarray
    failed_x: np.ndarray
    notes: list[str] = field(default_factory=list)


def prepare_runs(frame: pd.DataFrame, settings: TableSettings) -> Runs:
    """Check a table with a row a run. A run has failed if any output is empty or not finite."""
    source = frame.attrs.get("source", "The table")
    _check_size(source, len(frame), MAX_RUNS, "rows", "Train on a random sample of them.")
    table = Columns(frame.dropna(how="all"))
    notes: list[str] = []
    outputs, y = _read_outputs(table, settings.outputs)
    finished = np.isfinite(y).all(axis=1)
    _check_enough(table, int(finished.sum()), MIN_RUNS)
    for name, values in zip(outputs, y[finished].T, strict=True):
        if not np.ptp(values):
            raise InputError(
                f"{source}: the output '{name}' is {values[0]:g} in every finished run, so there "
                "is nothing to learn. Leave it out of --outputs."
            )

    id_names = table.ids(outputs)
    inputs = _choose_inputs(table, settings.inputs, outputs, id_names, finished, notes)
    x = np.column_stack([table.numbers[name] for name in inputs])
    logger.info("Inputs (%d): %s.", len(inputs), ", ".join(inputs))
    _note_failures(table, y, finished, notes)

    used = {name: table.numbers[name] for name in inputs + outputs}
    ids = row_ids({name: v for name, v in table.numbers.items() if name not in id_names} | used)
    # Copies of a run would be scored on each other. The least id stands for them, in any order.
    by_id = np.flatnonzero(finished)[np.argsort(ids[finished], kind="stable")]
    kept = np.sort(by_id[np.unique(row_ids(used)[by_id], return_index=True)[1]])
    if repeats := len(by_id) - len(kept):
        _note(notes, f"Left out, as repeating another run's inputs and outputs: {_rows(repeats)}.")
    _check_enough(table, len(kept), max(MIN_RUNS, len(inputs) + 2))
    if settings.inputs is None:
        _note_responses(table, inputs, outputs, x[kept], notes)
    return Runs(inputs, outputs, x[kept], y[kept], ids[kept], x[~finished], notes)


def _read_outputs(table: Columns, names: list[str]) -> tuple[list[str], np.ndarray]:
    if not names:
        raise InputError(
            f"Name the columns to predict with --outputs. {table.source} has: "
            f"{listed(table.names)}."
        )
    outputs = table.find_all(names)
    _check_size(table.source, len(outputs), MAX_OUTPUTS, "outputs", "Train them in groups.")
    cure = "Correct it, or leave the cell empty if the run failed."
    y = np.column_stack([table.checked(name, cure) for name in outputs])
    for name, values in zip(outputs, y.T, strict=True):
        if not np.isfinite(values).any():
            raise InputError(f"{table.source}: the output '{name}' has no values. Fill it in.")
    return outputs, y


def _choose_inputs(
    table: Columns,
    asked: list[str] | None,
    outputs: list[str],
    id_names: list[str],
    finished: np.ndarray,
    notes: list[str],
) -> list[str]:
    if asked is None:
        names = _default_inputs(table, outputs, id_names, finished, notes)
    else:
        names = table.find_all(asked)
    if both := [name for name in names if name in outputs]:
        raise InputError(f"'{both[0]}' is in both --inputs and --outputs. Keep it in one.")
    choose = _CHOOSE if asked is None else "Or leave the column out of --inputs."
    inputs = []
    for name in names:
        values = table.checked(name, f"Correct it. {choose}")
        why = f"is no usable input. Give it a finite number, or delete the row. {choose}"
        table.refuse(name, ~np.isfinite(values), why)
        if np.ptp(values[finished]):
            inputs.append(name)
    if constant := [name for name in names if name not in inputs]:
        _note(notes, f"Left out, as the same in every finished run: {listed(constant)}.")
    if not inputs:
        raise InputError(
            f"{table.source} has no input that varies from run to run. Name the inputs with "
            f"--inputs. Its columns are: {listed(table.names)}."
        )
    _check_size(table.source, len(inputs), MAX_INPUTS, "inputs", "Choose some with --inputs.")
    return inputs


def _default_inputs(
    table: Columns, outputs: list[str], id_names: list[str], finished: np.ndarray, notes: list[str]
) -> list[str]:
    others = [name for name in table.names if name not in outputs]
    if ids := [name for name in others if name in id_names]:
        _note(notes, f"Left out, as ids of the runs: {listed(ids)}.")
    others = [name for name in others if name not in id_names]
    if text := [name for name in others if name not in table.numbers]:
        _note(notes, f"Left out, as text or empty: {listed(text)}.")
    for name in text:
        if 1 < table.frame[name][finished].astype("str").nunique() <= finished.sum() / 4:
            message = f"The text column '{name}' looks like a choice, and the model is blind to it."
            _note(notes, f"{message} If it matters, write it as numbers.", logging.WARNING)
    return [name for name in others if name in table.numbers]


def _note_failures(table: Columns, y: np.ndarray, finished: np.ndarray, notes: list[str]) -> None:
    if finished.all():
        return
    message = (
        f"{(~finished).sum()} of {len(y)} runs failed (an output is empty or not finite), first in "
        f"row {table.frame.index[finished.argmin()]}. They only mark where not to trust the model."
    )
    if partly := int(np.isfinite(y[~finished]).any(axis=1).sum()):
        message += (
            f" That includes {_rows(partly)} with some outputs, which a run that stopped early may "
            "have got wrong. To use those values, train their outputs separately."
        )
    _note(notes, message, logging.WARNING)


def _note_responses(
    table: Columns, inputs: list[str], outputs: list[str], x: np.ndarray, notes: list[str]
) -> None:
    suspect = response_like(x)
    # Where the table starts with its variables, what follows the first output is a response too.
    places = np.array([table.names.index(name) for name in inputs])
    after = places > min(map(table.names.index, outputs))
    suspect |= after & ~after[0]
    if suspect.any():
        message = (
            "These inputs look like responses, as they follow from earlier columns or stand after "
            f"an output: {listed([inputs[i] for i in np.flatnonzero(suspect)])}. If they are not "
            "known before a run, add them to --outputs or name the inputs with --inputs."
        )
        _note(notes, message, logging.WARNING)


def _check_size(source: str, count: int, most: int, what: str, cure: str) -> None:
    if count > most:
        raise InputError(f"{source} has {count:,} {what}, and the limit is {most:,}. {cure}")


def _check_enough(table: Columns, count: int, least: int) -> None:
    if count < least:
        raise InputError(
            f"{table.source} has too few runs: {count} distinct, finished in "
            f"{_rows(len(table.frame))}. At least {least} are needed, and ten for each input is "
            "a good start. Add runs."
        )


def _note(notes: list[str], message: str, level: int = logging.INFO) -> None:
    logger.log(level, "%s", message)
    notes.append(message)


def _rows(count: int) -> str:
    return f"{count} row" + "s" * (count != 1)
