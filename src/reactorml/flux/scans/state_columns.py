"""Which columns of a table of scans describe the reactor, and their value for each wire."""

import logging
import re

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.flux.scans.table import REQUIRED_COLUMNS, ScanTable
from reactorml.names import match_heading

logger = logging.getLogger(__name__)

MEASUREMENT_COLUMNS = (*REQUIRED_COLUMNS, "uncertainty", "date", "time")
DATE_WORDS = {"date", "datetime", "timestamp", "year", "month"}
SERIAL_WORDS = {"id", "index", "no", "nr", "num", "number", "run", "seq", "sequence", "serial"}
CLOCK_WORDS = re.compile(r"burn.?up|exposure|depletion|efp[dh]", re.IGNORECASE)
FUEL_CYCLE = re.compile(r"(fuel|core|operating).?cycle|reload|campaign", re.IGNORECASE)


def read_state(table: ScanTable, names: list[str] | None) -> pd.DataFrame:
    """The state of each wire: the named columns, or for None those that look like states."""
    if names is None:
        columns = {name: name for name in _default_columns(table)}
    else:
        columns = {name: _find_column(table, name) for name in names}
    state = {name: _wire_values(table, column) for name, column in columns.items()}
    return pd.DataFrame(state, index=pd.RangeIndex(len(table.starts)))


def numbers_fuel(name: str, values: np.ndarray) -> bool:
    """Whether a column with these values, one a cycle, gives the number of the fuel cycle."""
    counts_up = np.array_equal(values, np.round(values)) and np.all(np.diff(values) >= 0)
    return bool(FUEL_CYCLE.search(name) and counts_up)


def _other_columns(table: ScanTable) -> list[str]:
    return [name for name in table.frame.columns if name not in MEASUREMENT_COLUMNS]


def _find_column(table: ScanTable, name: str) -> str:
    offered = _other_columns(table)
    if (found := match_heading(name, offered)) is None:
        raise InputError(
            f"The scans have no state column '{name}'. "
            f"Add it, or choose from: {', '.join(map(str, offered)) or '(none)'}."
        )
    return found


def _cycle_values(table: ScanTable, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each cycle's value (NaN if all blank), and whether the cycle holds differing ones."""
    least = np.fmin.reduceat(values, table.cycle_starts)
    return least, np.fmax.reduceat(values, table.cycle_starts) > least


def _default_columns(table: ScanTable) -> list[str]:
    chosen, left_out = [], []
    for name in _other_columns(table):
        if not pd.api.types.is_numeric_dtype(table.frame[name]):
            if FUEL_CYCLE.search(str(name)):
                left_out.append(f"{name} (text; give the fuel cycle as a number)")
            continue
        values, varies = _cycle_values(table, table.in_order(table.frame[name]))
        if varies.any():
            left_out.append(f"{name} (varies within cycle {table.cycle_names[varies.argmax()]})")
        elif reason := _why_no_state(str(name), values[~np.isnan(values)]):
            left_out.append(f"{name} ({reason})")
        else:
            chosen.append(name)
    logger.info("State columns: %s.", ", ".join(map(str, chosen)) or "none")
    if left_out:
        logger.info("Not taken as state: %s.", ", ".join(left_out))
    if not chosen:
        logger.warning("No state columns: shapes cannot follow the reactor. Name any with --state.")
    return chosen


def _why_no_state(name: str, values: np.ndarray) -> str | None:
    """Why a column with these values, one a cycle, says nothing of the reactor; else None."""
    if len(np.unique(values)) < 2:
        # Only the fuel cycle's number can tell a model that the core has since been reloaded.
        return None if len(values) and numbers_fuel(name, values) else "constant"
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}
    whole = np.array_equal(values, np.round(values))
    if words & DATE_WORDS or (whole and np.all((values > 1950_00_00) & (values < 2100_00_00))):
        return "a date"
    if whole and len(np.unique(values)) == len(values) and not CLOCK_WORDS.search(name):
        steps = np.diff(values)
        # A counter may skip the cycles that were not measured.
        counts_up = len(steps) >= 2 and np.all(steps > 0) and np.mean(steps == 1) >= 0.7
        if counts_up or words & SERIAL_WORDS:
            return "a serial number"
    return None


def _wire_values(table: ScanTable, name: str) -> np.ndarray:
    values = table.numbers(name, "A state must be numeric.")
    least, greatest = table.range_by_wire(values)
    table.refuse(
        (greatest > least)[table.wire],
        f"the state {name} changes along the wire",
        "Give each wire one value, such as its mean.",
    )
    # A state is often written once for a whole cycle.
    of_cycle, varies = _cycle_values(table, values)
    of_cycle = np.where(varies, np.nan, of_cycle)[table.cycle[table.starts]]
    of_wire = np.where(np.isnan(least), of_cycle, least)
    table.refuse(
        np.isnan(of_wire)[table.wire],
        f"the state {name} is blank",
        "Fill it in, or name the state columns without it.",
    )
    return of_wire
