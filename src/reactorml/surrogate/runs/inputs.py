"""Which columns of a table of runs are inputs, and what is said of those that are not."""

import logging
from dataclasses import dataclass, field

import numpy as np

from reactorml.errors import InputError
from reactorml.names import listed
from reactorml.surrogate.runs.choices import (
    MAX_LABELS,
    codes_of,
    distinct_labels,
    is_bookkeeping,
    is_text,
)
from reactorml.surrogate.runs.columns import Columns, response_like
from reactorml.surrogate.runs.layout import Layout, is_counter

logger = logging.getLogger(__name__)


class Notes(list[str]):
    """What was left out or looks wrong: logged, and kept for the report."""

    def say(self, message: str, level: int = logging.INFO) -> None:
        logger.log(level, "%s", message)
        self.append(message)


@dataclass
class Inputs:
    """Each input's values (n_rows,), with the axis last; a choice's are positions in its labels."""

    values: dict[str, np.ndarray] = field(default_factory=dict)
    choices: dict[str, list[str]] = field(default_factory=dict)
    constants: dict[str, float | str] = field(default_factory=dict)
    axis: str | None = None


def choose_inputs(
    table: Columns,
    asked: list[str] | None,
    others: list[str],
    ids: list[str],
    layout: Layout,
    finished: np.ndarray,
    notes: Notes,
) -> Inputs:
    """The inputs that were `asked` for, or else those of the `others` that describe a case."""
    usable = [name for name in others if name not in ids and _describes_a_case(table, name)]
    inputs = Inputs(constants=_constants(table, usable + (asked or []), finished))
    if asked is None:
        if named := [name for name in others if name in ids]:
            notes.say(f"Left out, as ids of the runs: {listed(named)}.")
        if idle := [name for name in others if name not in usable + ids]:
            notes.say(f"Left out, as empty or as remarks on the runs: {listed(idle)}.")
    names = _without_responses(table, usable, layout, notes) if asked is None else asked
    if constant := [name for name in names if name in inputs.constants]:
        notes.say(
            f"The same in every finished run, so that any other value is out of the model's "
            f"domain: {listed(constant)}."
        )
    names = [name for name in names if name not in constant]
    if layout.axis:
        names = [*(name for name in names if name != layout.axis), layout.axis]
        if histories := [name for name in names if name in layout.changing]:
            notes.say(
                f"As {listed(histories)} changes along {layout.axis}, each row is predicted from "
                "its own inputs, and not as part of a curve."
            )
        elif len(names) > 1:
            inputs.axis = layout.axis

    cure = "If it is no input, name the inputs with --inputs."
    cure = cure if asked is None else "Or leave the column out of --inputs."
    most_labels = min(MAX_LABELS, len(np.unique(layout.run[finished])) // 2)
    for name in names:
        if not is_text(table, name):
            inputs.values[name] = values = table.checked(name, f"Correct it. {cure}")
            # A run that failed may have left no steps.
            empty = ~np.isfinite(values) & (
                finished | (name not in [layout.axis, *layout.changing])
            )
            table.refuse(
                name,
                empty,
                f"is no usable input. Give it a finite number, or delete the row. {cure}",
            )
        elif len(labels := distinct_labels(table.frame[name][finished])) <= most_labels:
            inputs.values[name], inputs.choices[name] = codes_of(table.frame[name], labels), labels
        elif asked is None:
            notes.say(
                f"Left out, as text with too many values to be a choice: {name}.", logging.WARNING
            )
        else:
            raise InputError(
                f"{table.source}: the text column '{name}' has {len(labels)} values, and a choice "
                f"can have {most_labels} in this table. Give it as numbers. {cure}"
            )
    return inputs


def _describes_a_case(table: Columns, name: str) -> bool:
    return not is_bookkeeping(table, name) if is_text(table, name) else name in table.numbers


def _constants(table: Columns, names: list[str], finished: np.ndarray) -> dict[str, float | str]:
    constants: dict[str, float | str] = {}
    for name in names:
        if is_text(table, name):
            if len(labels := distinct_labels(table.frame[name][finished])) == 1:
                constants[name] = labels[0]
        elif name in table.numbers and np.ptp(table.numbers[name][finished]) == 0:
            constants[name] = float(table.numbers[name][finished][0])
    return constants


def _without_responses(table: Columns, names: list[str], layout: Layout, notes: Notes) -> list[str]:
    """A long table gives a run's inputs, then its axis, then what the code computed along it."""
    if layout.axis is None:
        return names
    after = table.names[table.names.index(layout.axis) :]
    steps = table.frame.groupby(layout.axis)
    along = [
        name
        for name in layout.changing
        if name in names and (name in after or is_counter(name) or steps[name].nunique().max() == 1)
    ]
    if along:
        notes.say(
            f"Left out, as changing along {layout.axis} like an output: {listed(along)}. Add them "
            "to --outputs or, if they are known before a run, name them with --inputs.",
            logging.WARNING,
        )
    return [name for name in names if name not in along]


def note_responses(
    table: Columns, inputs: list[str], outputs: list[str], x: np.ndarray, notes: Notes
) -> None:
    """Warn of the numeric `inputs`, with a row a run in x, that look like results of the code."""
    suspect = response_like(x)
    # Where the table starts with its variables, what follows the first output is a response too.
    places = np.array([table.names.index(name) for name in inputs])
    after = places > min(map(table.names.index, outputs))
    suspect |= after & ~after[0]
    if suspect.any():
        notes.say(
            "These inputs look like responses, as they follow from earlier columns or stand after "
            f"an output: {listed([inputs[i] for i in np.flatnonzero(suspect)])}. If they are not "
            "known before a run, add them to --outputs or name the inputs with --inputs.",
            logging.WARNING,
        )
