"""A user's table of simulation runs, checked and reduced to inputs, outputs and failures."""

import logging
import re
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from reactorml.errors import InputError
from reactorml.frames import source_of, units_of
from reactorml.names import listed
from reactorml.settings import Settings
from reactorml.surrogate.runs.choices import one_hot
from reactorml.surrogate.runs.columns import Columns
from reactorml.surrogate.runs.design import Design, find_design
from reactorml.surrogate.runs.fills import fill_values, lone_flags
from reactorml.surrogate.runs.inputs import Inputs, Notes, choose_inputs, note_responses
from reactorml.surrogate.runs.layout import Layout, find_layout
from reactorml.surrogate.runs.reshape import stack_steps
from reactorml.surrogate.runs.split import row_ids
from reactorml.units import conversion

logger = logging.getLogger(__name__)

MIN_RUNS = 10
MIN_LONG_RUNS = 5
"""Where a run has several rows."""
MAX_RUNS = 1_000_000
MAX_INPUTS = 200
MAX_OUTPUTS = 500


class TableSettings(Settings):
    """Which columns of a table of runs are what."""

    outputs: list[str] = Field([], description="Columns to predict.")
    inputs: list[str] | None = Field(
        None, description="Columns to predict from. By default, the other varying ones but ids."
    )
    group: str | None = Field(
        None, description="The column that names each row's run, or none. By default, it is found."
    )
    axis: str | None = Field(
        None, description="The column that curves run along, or none. By default, it is found."
    )
    units: dict[str, str] = Field({}, description="The units of columns that state none.")
    fill_values: list[float] | None = Field(
        None, description="What the code writes for no value. By default, such as -9999 and 1e30."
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
    """The distinct finished rows, in the table's order, and the inputs of the failed ones.

    Attributes
    ----------
    x, y : (n_rows, n_inputs) and (n_rows, n_outputs), all finite.
    ids : (n_rows,) of str, a hash of all the row's numbers but its ids, used or not.
    groups : (n_rows,) of str, the id of the row's run: its own, unless it has several rows or
        was repeated, and then a hash of its inputs.
    rows : (n_rows,), the rows' numbers in the file.
    failed_x : (n_failed, n_inputs)
    choices : the labels of the inputs that are text. x holds a label's position.
    constants : the columns that had one value throughout, which are not among the inputs.
    axis : for curves, the last of the inputs.
    notes : what was left out or looks wrong, as logged.
    """

    inputs: list[str]
    outputs: list[str]
    x: np.ndarray
    y: np.ndarray
    ids: np.ndarray
    groups: np.ndarray
    rows: np.ndarray
    failed_x: np.ndarray
    choices: dict[str, list[str]] = field(default_factory=dict)
    constants: dict[str, float | str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    axis: str | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def run(self) -> np.ndarray:
        """`groups` as numbers from 0."""
        return np.unique(self.groups, return_inverse=True)[1]

    @property
    def count(self) -> int:
        """How many independent runs there are."""
        return int(self.run.max()) + 1

    @property
    def cases(self) -> np.ndarray:
        """x without its axis."""
        return self.x[:, :-1] if self.axis else self.x

    @property
    def failed_count(self) -> int:
        """How many runs failed, in all their steps or in some."""
        return len(np.unique(self.failed_x[:, :-1], axis=0) if self.axis else self.failed_x)

    @cached_property
    def design(self) -> Design:
        names = self.inputs[: self.cases.shape[1]]
        return find_design(self.cases, [j for j, n in enumerate(names) if n not in self.choices])

    def features(self, x: np.ndarray) -> np.ndarray:
        """Inputs as models see them, with 0/1 columns for the choices."""
        return one_hot(x, {self.inputs.index(n): len(own) for n, own in self.choices.items()})

    def frame(self, rows: np.ndarray | slice = slice(None)) -> pd.DataFrame:
        """The inputs, with labels for the choices, and then the outputs."""
        frame = pd.DataFrame(
            np.hstack([self.x[rows], self.y[rows]]), columns=self.inputs + self.outputs
        )
        for name, labels in self.choices.items():
            frame[name] = np.array(labels)[frame[name].to_numpy(int)]
        frame.attrs["units"] = self.units
        return frame


def prepare_runs(frame: pd.DataFrame, settings: TableSettings) -> Runs:
    """Check a table of runs. A row has failed if an output is empty, infinite or a fill value."""
    frame = stack_steps(frame, settings.outputs, settings.axis)
    _check_size(source_of(frame), len(frame), MAX_RUNS, "rows", "Train on a random sample of them.")
    table, notes = Columns(frame.dropna(how="all")), Notes()
    outputs, y = _read_outputs(table, settings, notes)
    finished = np.isfinite(y).all(axis=1)
    _check_enough(table, int(finished.sum()), MIN_RUNS)
    for name, values in zip(outputs, y[finished].T, strict=True):
        if not np.ptp(values):
            raise InputError(
                f"{table.source}: the output '{name}' is {values[0]:g} in every finished run, so "
                "there is nothing to learn. Leave it out of --outputs."
            )

    inputs, layout, id_names = _read_inputs(table, settings, outputs, finished, notes)
    names, x = list(inputs.values), np.column_stack(list(inputs.values.values()))
    _note_failures(table, y, finished, "steps" if inputs.axis else "runs", notes)
    unknown = _unknown_inputs(table, inputs, settings.fill_values, notes)
    finished &= ~unknown

    used = inputs.values | dict(zip(outputs, y.T, strict=True))
    content = {name: v for name, v in table.numbers.items() if name not in id_names} | used
    ids = row_ids({name: v for name, v in content.items() if name not in inputs.choices})
    # Copies of a run would be scored on each other. The least id stands for them, in any order.
    by_id = np.flatnonzero(finished)[np.argsort(ids[finished], kind="stable")]
    kept = np.sort(by_id[np.unique(row_ids(used)[by_id], return_index=True)[1]])
    if repeats := len(by_id) - len(kept):
        notes.say(f"Left out, as repeating another run's inputs and outputs: {_rows(repeats)}.")
    _check_enough(table, len(kept), max(MIN_RUNS, len(names) + 1))
    # A curve that is missing altogether counts as having failed halfway along.
    failed_x = np.where(np.isnan(x), np.median(x[kept], axis=0), x)[~finished & ~unknown]
    runs = Runs(
        inputs=names,
        outputs=outputs,
        x=x[kept],
        y=y[kept],
        ids=ids[kept],
        groups=_groups(inputs, layout, ids, kept),
        rows=np.asarray(table.frame.index)[kept],
        failed_x=failed_x,
        choices=inputs.choices,
        constants=inputs.constants,
        units=_units(table, settings.units, [*names, *outputs, *inputs.constants]),
        axis=inputs.axis,
        notes=notes,
    )
    if runs.count < MIN_LONG_RUNS:
        raise InputError(
            f"{table.source} has too few runs: its {_rows(len(kept))} belong to {runs.count}. At "
            f"least {MIN_LONG_RUNS} are needed. If each row is a run of its own, set group=none."
        )
    numeric = [j for j in range(runs.cases.shape[1]) if names[j] not in inputs.choices]
    if settings.inputs is None and numeric and runs.design.kind != "sweep":
        one_each = runs.x[np.sort(np.unique(runs.run, return_index=True)[1])]
        note_responses(table, [names[j] for j in numeric], outputs, one_each[:, numeric], notes)
    return runs


def _units(table: Columns, declared: dict[str, str], used: list[str]) -> dict[str, str]:
    """The units of the `used` columns, as the table states them or the settings declare them."""
    units = units_of(table.frame)
    for name, unit in declared.items():
        stated = units.setdefault(table.find(name), unit)
        if conversion(stated, unit) != (1, 0):
            raise InputError(
                f"{table.source} gives '{name}' in {stated}, but the setting units says {unit}. "
                "Correct one of them."
            )
    return {name: units[name] for name in used if name in units}


def _read_outputs(
    table: Columns, settings: TableSettings, notes: Notes
) -> tuple[list[str], np.ndarray]:
    if not settings.outputs:
        raise InputError(
            f"Name the columns to predict with --outputs. {table.source} has: "
            f"{listed(table.names)}."
        )
    outputs = table.find_all(settings.outputs)
    _check_size(table.source, len(outputs), MAX_OUTPUTS, "outputs", "Train them in groups.")
    cure = "Correct it, or leave the cell empty if the run failed."
    y = np.column_stack([table.checked(name, cure) for name in outputs])
    for name, values in zip(outputs, y.T, strict=True):
        filled = fill_values(values, settings.fill_values)
        if settings.fill_values is None:
            filled |= lone_flags(np.where(filled, np.nan, values))
        _note_fills(table, name, filled, "Those runs count as failed.", notes)
        values[filled] = np.nan
        if not np.isfinite(values).any():
            raise InputError(f"{table.source}: the output '{name}' has no values. Fill it in.")
    return outputs, y


def _read_inputs(
    table: Columns, settings: TableSettings, outputs: list[str], finished: np.ndarray, notes: Notes
) -> tuple[Inputs, Layout, list[str]]:
    """The inputs, how the rows make up runs, and the columns that only name the runs."""
    asked = None if settings.inputs is None else table.find_all(settings.inputs)
    if both := [name for name in asked or () if name in outputs]:
        raise InputError(f"'{both[0]}' is in both --inputs and --outputs. Keep it in one.")
    if "in_domain" in [*outputs, *(asked or ())]:
        raise InputError(f"{table.source}: 'in_domain' is a column that predict writes. Rename it.")
    # A table of predictions can be trained on. Its own flags say nothing of the cases.
    own = ["in_domain", *(f"{name}_std" for name in outputs if _is_zero(table, f"{name}_std"))]
    others = [name for name in table.names if name not in outputs + own]
    layout = find_layout(
        table, others, settings.group, table.frame.attrs.get("axis", settings.axis)
    )
    guessed = settings.axis is None and "axis" not in table.frame.attrs
    if guessed and layout.axis and asked is not None and layout.axis not in asked:
        notes.say(
            f"The outputs change along {layout.axis}, which is not in --inputs. To learn them as "
            "curves, add it.",
            logging.WARNING,
        )
        layout = Layout(layout.run, layout.labels, None, [layout.axis, *layout.changing])
    ids = [name for name in [*table.ids(outputs), *layout.labels] if name != layout.axis]
    inputs = choose_inputs(table, asked, others, ids, layout, finished, notes)
    if not inputs.values:
        raise InputError(
            f"{table.source} has no input that varies from run to run. Name the inputs with "
            f"--inputs. Its columns are: {listed(table.names)}."
        )
    count = len(inputs.values)
    _check_size(table.source, count, MAX_INPUTS, "inputs", "Choose some with --inputs.")
    shown = [
        f"{name} ({listed(inputs.choices[name], 5)})" if name in inputs.choices else name
        for name in inputs.values
    ]
    logger.info("Inputs (%d): %s.", count, ", ".join(shown))
    return inputs, layout, ids


def _is_zero(table: Columns, name: str) -> bool:
    return name in table.numbers and not np.nan_to_num(table.numbers[name]).any()


def _groups(inputs: Inputs, layout: Layout, ids: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The id of each kept row's run. Runs with the same inputs are one."""
    cases = {name: v[kept] for name, v in inputs.values.items() if name != inputs.axis}
    for name, labels in inputs.choices.items():
        stable = np.array([zlib.crc32(label.casefold().encode()) for label in labels])
        cases[name] = stable[cases[name].astype(int)]
    distinct, case = np.unique(row_ids(cases), return_inverse=True)
    least = pd.Series(case).groupby(layout.run[kept]).transform("min").to_numpy()
    return np.where(np.bincount(least)[least] > 1, distinct[least], ids[kept])


def _unknown_inputs(
    table: Columns, inputs: Inputs, listed_fills: list[float] | None, notes: Notes
) -> np.ndarray:
    """The rows with a fill value for an input. Where they were run, nobody can tell."""
    unknown = np.zeros(len(table.frame), bool)
    for name in (name for name in inputs.values if name not in inputs.choices):
        filled = fill_values(inputs.values[name], None)
        if listed_fills is not None:
            filled &= np.isin(inputs.values[name], listed_fills)
        _note_fills(table, name, filled, "Those rows are left out.", notes)
        unknown |= filled
    return unknown


def _note_fills(table: Columns, name: str, filled: np.ndarray, fate: str, notes: Notes) -> None:
    if filled.any():
        values = listed([f"{value:g}" for value in np.unique(table.numbers[name][filled])])
        rows = listed(list(map(str, table.frame.index[filled].unique())), 10)
        notes.say(
            f"'{name}' is {values}, which codes write for no value, in row{'s' * (',' in rows)} "
            f"{rows}. {fate} If it is a true value, set fill_values to your code's own.",
            logging.WARNING,
        )


def _note_failures(
    table: Columns, y: np.ndarray, finished: np.ndarray, what: str, notes: Notes
) -> None:
    if finished.all():
        return
    message = (
        f"{(~finished).sum()} of {len(y)} {what} failed (an output has no value), first in "
        f"row {table.frame.index[finished.argmin()]}. They only mark where not to trust the model."
    )
    if partly := int(np.isfinite(y[~finished]).any(axis=1).sum()):
        message += (
            f" That includes {_rows(partly)} with some outputs, which a run that stopped early may "
            "have got wrong. To use those values, train their outputs separately."
        )
    notes.say(message, logging.WARNING)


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


def _rows(count: int) -> str:
    return f"{count} row" + "s" * (count != 1)
