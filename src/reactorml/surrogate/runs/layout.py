"""Tables with several rows to a run: which rows belong together, and along which axis they run."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.surrogate.runs.columns import Columns, bare_name, names_runs

NONE = "none"
"""The value of the settings `group` and `axis` that says that there is no such column."""

MIN_UNNAMED = 8
"""Runs, or steps to a run, before a pattern in the numbers alone is believed."""
MIN_STEPS = 3

_AXIS_NAME = re.compile(
    r"(sim(ulation)?|elapsed|irradiation)?time(s|h|d|sec|min|hr?s?|hours?|days?)?|hours?|days?|"
    r"efp[dh]|burnup|bu|exposure|height|elevation|axial(position)?|position|depth|[tz]"
)
_COUNTER_NAME = re.compile(r"(time)?step(no|number|index)?|node|point")


@dataclass(frozen=True)
class Layout:
    """How the rows make up runs.

    Attributes
    ----------
    run : (n_rows,), a number for each row's run.
    labels : the columns that name the runs, which are no inputs.
    changing : the columns, other than the axis, that change within a run.
    """

    run: np.ndarray
    labels: list[str]
    axis: str | None
    changing: list[str]


def find_layout(table: Columns, names: list[str], group: str | None, axis: str | None) -> Layout:
    """The layout that the columns `names` show, unless `group` and `axis` say what it is."""
    every = np.arange(len(table.frame))
    told = axis if axis in (None, NONE) else table.find(axis)
    named = group if group in (None, NONE) else table.find(group)
    if named == NONE and told in (None, NONE):
        return Layout(every, [], None, [])
    extra = [name for name in (told, named) if name and name in table.names and name not in names]
    codes = {name: _codes(table.frame[name]) for name in [*names, *extra]}
    varying = {name: own for name, own in codes.items() if own.any()}
    labels: list[str] = []
    run: np.ndarray | None
    if named is not None and named != NONE:
        table.refuse(named, table.frame[named].isna().to_numpy(), "names no run. Fill it in.")
        run, labels = codes[named], [named]
    elif named is None and (found := _run_column(table, varying)):
        run, labels = codes[found], [found]
    else:
        run = _shared_inputs(table, varying, told)
    if run is None or run.max() + 1 == len(run):
        run = every
    else:
        labels += [n for n in varying if n not in labels and _counts(table, n, varying[n], run)]
    changing = [name for name in varying if not _constant_within(varying[name], run)]
    along = told or _guess_axis(table, changing, varying, run)
    if along != NONE and along not in changing:
        raise InputError(
            f"{table.source}: the axis '{along}' does not change within a run. Name the column "
            "that tells the runs apart with the setting group."
        )
    if along == NONE:
        return Layout(run, labels, None, changing)
    return Layout(run, labels, along, [name for name in changing if name != along])


def _codes(column: pd.Series) -> np.ndarray:
    return pd.factorize(column, use_na_sentinel=False)[0]


def _combined(columns: list[np.ndarray]) -> np.ndarray:
    """A number for each distinct combination of codes."""
    combined = np.zeros(len(columns[0]), int)
    for codes in columns:
        combined = pd.factorize(combined * (codes.max() + 1) + codes)[0]
    return combined


def _constant_within(codes: np.ndarray, run: np.ndarray) -> bool:
    one = np.empty(run.max() + 1, int)
    one[run] = codes
    return bool((one[run] == codes).all())


def _in_blocks(codes: np.ndarray) -> bool:
    """Whether equal values stand together."""
    return bool((np.diff(codes) >= 0).all())


def _is_label(table: Columns, name: str) -> bool:
    return name not in table.numbers or not (np.nan_to_num(table.numbers[name]) % 1).any()


def _run_column(table: Columns, varying: dict[str, np.ndarray]) -> str | None:
    """A column such as `run`, if its repeated values mark rows that belong together."""
    others = [codes for name, codes in varying.items() if not names_runs(name)]
    for name, codes in varying.items():
        count = codes.max() + 1
        if not (names_runs(name) and count < len(codes) and _is_label(table, name)):
            continue
        blocks = _in_blocks(codes) and MIN_UNNAMED <= count <= len(codes) / MIN_STEPS
        shared = [own.max() + 1 for own in others if _constant_within(own, codes)]
        if blocks or (shared and count >= MIN_STEPS):
            return name
    return None


def _shared_inputs(
    table: Columns, varying: dict[str, np.ndarray], axis: str | None
) -> np.ndarray | None:
    """Runs that no column names: the rows that share their inputs, while some other one steps."""
    inputs = {name: codes for name, codes in varying.items() if not table.is_id(name)}
    n_rows = len(table.frame)
    repeated = {n: c for n, c in inputs.items() if c.max() < n_rows / 2 and n != axis}
    axes = [axis] if axis in inputs else [name for name in inputs if _sounds_like_axis(name)]
    # Inputs drawn at random keep company: each value of one has a single value of another.
    for name in sorted(repeated, key=lambda n: (n in axes, -repeated[n].max()))[:MIN_UNNAMED]:
        codes = repeated[name]
        company = [n for n in repeated if n != name and _constant_within(repeated[n], codes)]
        # A time in two units keeps company too, but does not stand in blocks.
        is_case = name not in axes and (not set(company) & set(axes) or _in_blocks(codes))
        if is_case and company and codes.max() + 1 >= MIN_UNNAMED:
            return codes
    for name in axes:
        if others := [codes for other, codes in inputs.items() if other != name]:
            run = _combined(others)
            sizes = np.bincount(run)
            if (
                name == axis
                or min(np.median(sizes), len(sizes), inputs[name].max() + 1) >= MIN_UNNAMED
            ):
                return run
    return None


def _counts(table: Columns, name: str, codes: np.ndarray, run: np.ndarray) -> bool:
    """Whether a column gives each run its own name, or numbers the runs beside their inputs."""
    if codes.max() != run.max() or not _constant_within(codes, run):
        return False
    if name not in table.numbers or names_runs(name):
        return _is_label(table, name)
    counted = np.unique(table.numbers[name])
    others = [n for n in table.numbers if n != name and table.frame[n].nunique() == len(counted)]
    return any(
        np.array_equal(counted, first + np.arange(len(counted))) for first in (0, 1)
    ) and any(_constant_within(_codes(table.frame[other]), run) for other in others)


def _sounds_like_axis(name: str) -> bool:
    # A capital T is a temperature.
    temperature = bare_name(name) == "t" and name.lstrip().startswith("T")
    return bool(_AXIS_NAME.fullmatch(bare_name(name))) and not temperature


def is_counter(name: str) -> bool:
    """Whether a heading is one such as `step`."""
    return bool(_COUNTER_NAME.fullmatch(bare_name(name)))


def _guess_axis(
    table: Columns, changing: list[str], varying: dict[str, np.ndarray], run: np.ndarray
) -> str:
    """A column with a value of its own in each row of a run: by its name, else by its order."""
    size, order = np.median(np.bincount(run)), np.argsort(run, kind="stable")
    fitting: list[tuple[bool, bool, bool, int, str]] = []
    for name in changing:
        if name not in table.numbers or table.is_id(name):
            continue
        pairs = _combined([run, varying[name]])
        steps = np.median(np.bincount(run[np.unique(pairs, return_index=True)[1]]))
        named = _sounds_like_axis(name)
        moves = np.diff(table.numbers[name][order])[np.diff(run[order]) == 0]
        ordered = max(np.mean(moves >= 0), np.mean(moves <= 0)) == 1
        if steps >= 0.8 * size and (
            steps >= MIN_STEPS if named or is_counter(name) else ordered and steps >= MIN_UNNAMED
        ):
            fitting.append((not named, not ordered, is_counter(name), len(fitting), name))
    return min(fitting)[-1] if fitting else NONE
