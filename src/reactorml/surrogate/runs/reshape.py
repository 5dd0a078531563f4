"""Curves that come as a second table, or as a column a step, made into a row a step."""

import logging
import re

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.frames import find_column, refuse_cells, source_of, units_of
from reactorml.names import listed, match_heading, matching_headings, name_key, split_heading
from reactorml.surrogate.runs.choices import codes_of, labels_of
from reactorml.surrogate.runs.columns import names_runs
from reactorml.surrogate.runs.layout import MIN_STEPS, NONE

logger = logging.getLogger(__name__)

_STEP = re.compile(
    r"(?P<stem>.*?)[\s_@(\[]*?(?:(?<![^\W_])(?P<axis>time|t|z|step|bu|burnup)[\s_=]*)?"
    r"(?P<value>(?:(?<![^\W_])-)?\d+\.?\d*(?:e[-+]?\d+)?)\s*(?P<unit>s|min|h|d|mm|cm|m)?[)\]]?",
    re.IGNORECASE,
)


def join_curves(runs: pd.DataFrame, curves: pd.DataFrame, group: str | None) -> pd.DataFrame:
    """Each row of `curves` beside its row of `runs`. A run with no curve has failed."""
    shared = [name for name in map(str, runs) if match_heading(name, map(str, curves))]
    keys = [group] if group and group != NONE else [n for n in shared if names_runs(n)] or shared
    if len(keys) != 1:
        raise InputError(
            f"Name the column that joins {source_of(curves)} to {source_of(runs)} with the "
            f"setting group. They share: {listed(shared) or 'no column'}."
        )
    key, own_key = find_column(runs, keys[0]), find_column(curves, keys[0])
    runs, curves = runs.dropna(how="all"), curves.dropna(how="all")
    names = labels_of(runs[key]).tolist()
    again = codes_of(names, names) != np.arange(len(names))
    refuse_cells(runs, key, again, "names more than one row. Give each run its own name.")
    row = codes_of(curves[own_key], names).astype(int)
    if (row < 0).all():
        raise InputError(
            f"No {key} of {source_of(curves)} is in {source_of(runs)}. Spell them alike."
        )
    if (row < 0).any():
        logger.warning(
            "Left out the curves of %d runs that are not in %s, first in row %s of %s.",
            curves[own_key][row < 0].nunique(),
            *(source_of(runs), curves.index[row.argmin()], source_of(curves)),
        )
    if twice := [name for name in shared if name != key]:
        raise InputError(
            f"Both {source_of(runs)} and {source_of(curves)} have a column '{twice[0]}'. "
            "Keep it in one."
        )
    without = np.setdiff1d(np.arange(len(runs)), row)
    steps = curves[row >= 0].drop(columns=own_key)
    joined = pd.concat(
        [
            runs.iloc[np.append(row[row >= 0], without)].reset_index(drop=True),
            steps.reset_index(drop=True),
        ],
        axis="columns",
    )
    joined.index = steps.index.append(runs.index[without])
    joined.attrs = {
        "source": f"{source_of(curves)} (joined to {source_of(runs)})",
        "units": units_of(runs) | units_of(curves),
    }
    return joined


def stack_steps(frame: pd.DataFrame, outputs: list[str], axis: str | None) -> pd.DataFrame:
    """A row a step, if an output is no column but the stem of several, as in `release_55`.

    Headings that are numbers alone are the steps of the one output that has no column.
    """
    headings = list(map(str, frame.columns))
    wanted = [name for name in outputs if not matching_headings(name, headings)]
    stems: dict[str, dict[str, re.Match[str]]] = {}
    for heading in headings if wanted else ():
        if found := _STEP.fullmatch(heading) or _STEP.fullmatch(split_heading(heading)[0]):
            stems.setdefault(name_key(found["stem"]), {})[heading] = found
    stems = {stem: own for stem, own in stems.items() if len(own) >= MIN_STEPS}
    if len(wanted) == 1:
        stems.setdefault(name_key(wanted[0]), stems.pop("", {}))
    curves = {name: own for name in wanted if (own := stems.get(name_key(name)))}
    if not curves:
        return frame

    frame, units = frame.rename(columns=str).dropna(how="all"), units_of(frame)
    first = next(iter(next(iter(curves.values())).values()))
    axis = axis if axis and axis != NONE else first["axis"] or "step"
    if axis in frame:
        raise InputError(
            f"{source_of(frame)} has a column '{axis}' beside its steps. Give the steps another "
            "name with the setting axis."
        )
    at = {stem: {float(m["value"]): h for h, m in own.items()} for stem, own in stems.items()}
    steps = sorted({step for name in curves for step in at[name_key(name)]})
    # Other quantities at the same steps are curves too, and no inputs.
    stacked = {name_key(name): name for name in curves}
    for stem, own in stems.items():
        if own and sorted(at[stem]) == steps:
            stacked.setdefault(stem, next(iter(own.values()))["stem"] or "value")
    rest = frame.drop(columns=[heading for stem in stacked for heading in stems[stem]])
    long = rest.iloc[np.repeat(np.arange(len(rest)), len(steps))].copy()
    long[axis] = np.tile(steps, len(rest))
    for stem, name in stacked.items():
        if len(at[stem]) < len(stems[stem]):
            raise InputError(f"{source_of(frame)} has a step of '{name}' twice. Keep one.")
        stated = {units[heading] for heading in stems[stem] if heading in units}
        if len(stated) > 1:
            raise InputError(f"{source_of(frame)} gives '{name}' in several units. Use one.")
        units |= {name: stated.pop()} if stated else {}
        long[name] = frame.reindex(columns=[at[stem].get(s) for s in steps]).to_numpy().ravel()
    if len(of_axis := {m["unit"] for name in curves for m in curves[name].values()}) > 1:
        raise InputError(f"{source_of(frame)} gives its steps in several units. Use one.")
    units |= {axis: unit} if (unit := of_axis.pop()) else {}
    long.attrs = frame.attrs | {"units": units, "axis": axis}
    return long
