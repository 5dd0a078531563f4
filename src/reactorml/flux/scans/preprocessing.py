"""From a long table of scans to decay-corrected profiles with their noise and reactor state."""

import logging
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from reactorml.errors import InputError
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.scans.state_columns import read_state
from reactorml.flux.scans.table import ScanTable
from reactorml.frames import units_of
from reactorml.settings import Settings

logger = logging.getLogger(__name__)

Signal = Literal["raw", "rate", "corrected"]

# Decay along one wire that is too small to be worth asking the user about.
NEGLIGIBLE_DECAY = 0.01
# After this many half-lives a billionth of the activity is left: the times must be wrong.
MAX_HALF_LIVES = 30
# No counter reads so much at one point, but a flux such as 3.2e13 is a whole number too.
MAX_RAW_COUNT = 1e8


class PreprocessingSettings(Settings):
    """What the measured values are, and which columns describe the reactor."""

    signal: Signal | None = Field(
        None,
        description="raw counts, an uncorrected rate, or values already corrected for decay. "
        "By default whole numbers are raw counts and other values are used as they are.",
    )
    half_life: float = Field(12.70, gt=0, description="Half-life in hours; the default is Cu-64's.")
    state: list[str] | None = Field(
        None,
        description="State columns. By default, every numeric column that is constant within each "
        "cycle and differs between cycles, dates and serial numbers aside.",
    )

    @field_validator("state", mode="before")
    @classmethod
    def _split_names(cls, value: object) -> object:
        if isinstance(value, str):
            return [name.strip() for name in value.split(",") if name.strip()]
        return value


def prepare_profiles(
    scans: pd.DataFrame, settings: PreprocessingSettings, keep_dead: bool = False
) -> Profiles:
    """Check a table of scans, correct it for decay and arrange it a row a wire.

    Parameters
    ----------
    scans : DataFrame
        A row a point, in cycle order: `cycle`, `assembly`, `z`, `counts` (blank or absent where
        not measured), state columns and, optionally, `uncertainty` (a standard deviation in the
        unit of `counts`) and `time` (of the scan: a timestamp, or hours).
    keep_dead : whether a wire without any signal is kept, for a check to report, or refused.

    Returns
    -------
    Profiles
        Values as at the start of each cycle's first scan, in the unit of `counts`.
    """
    table = ScanTable(scans)
    hours = _hours_since_first_scan(table) if settings.signal != "corrected" else None
    signal = settings.signal or _infer_signal(table, hours, settings.half_life)
    if signal == "raw":
        table.refuse(
            table.counts < 0,
            "counts is negative, which a raw count cannot be",
            "Leave a missing point blank; if a background was subtracted, set signal=rate.",
        )
    highest = np.fmax.reduceat(table.counts, table.cycle_starts)[table.cycle]
    table.refuse(
        (table.counts < -highest) & (highest > 0),
        "counts is further below zero than any reading of its cycle is above it",
        "If a code such as -999 marks a missing point, leave that cell blank.",
    )
    table.refuse(
        (np.bincount(table.wire, np.nan_to_num(table.counts)) <= 0)[table.wire] & (not keep_dead),
        "the wire has no signal: its counts are all blank or zero, or negative on average",
        "Remove that wire's rows.",
    )
    growth: np.ndarray | float = 1.0
    if signal != "corrected" and hours is not None:
        table.refuse(
            hours > MAX_HALF_LIVES * settings.half_life,
            f"time is over {MAX_HALF_LIVES} half-lives after the cycle's first scan",
            "Check the times and half_life, both in hours, or set signal=corrected.",
        )
        growth = np.exp2(hours / settings.half_life)
        logger.info("Correcting for decay with a half-life of %g h.", settings.half_life)
    noise = _noise(table, signal)
    state = read_state(table, settings.state)
    return Profiles(
        cycle=table.cycle_names[table.cycle[table.starts]],
        assembly=table.assembly_names[table.assembly[table.starts]],
        state=state,
        z=table.grid,
        values=table.spread(table.counts * growth),
        noise=None if noise is None else table.spread(noise * growth),
        ids=_wire_ids(table),
        units=units_of(scans, ["z", *state.columns]),
    )


def _wire_ids(table: ScanTable) -> np.ndarray:
    """A hash of each wire's counts, in the order of z, that blank rows do not change."""
    wire, counts = table.wire[table.measured], table.counts[table.measured].astype(np.float32)
    place = np.arange(len(wire)) - np.searchsorted(wire, wire)
    ids = np.zeros(len(table.starts), dtype=np.uint64)
    np.add.at(ids, wire, pd.util.hash_array(counts) * (2 * place + 1).astype(np.uint64))
    return ids


def signal_of(scans: pd.DataFrame, settings: PreprocessingSettings) -> Signal:
    """What `prepare_profiles` takes the values of these scans to be."""
    if settings.signal:
        return settings.signal
    table = ScanTable(scans)
    return _infer_signal(table, _hours_since_first_scan(table), settings.half_life)


def _hours_since_first_scan(table: ScanTable) -> np.ndarray | None:
    """Hours from the cycle's first scan to each point, or None without scan times."""
    if "time" not in table.frame or table.frame["time"].isna().all():
        return None
    time = table.frame["time"]
    if pd.api.types.is_datetime64_any_dtype(time):
        hours = table.in_order((time - time.min()) / pd.Timedelta(hours=1))
    else:
        hours = table.numbers("time", "Give timestamps (pandas.to_datetime) or hours.")
        hours += _midnights_passed(table, hours) * 24
    # A time is often written once for a whole wire.
    earliest, latest = table.range_by_wire(hours)
    hours = np.where((earliest == latest)[table.wire], earliest[table.wire], hours)
    table.refuse(
        np.isnan(hours) & table.measured,
        "time is blank",
        "Fill it in, or set signal=corrected if the values need no decay correction.",
    )
    return hours - np.fmin.reduceat(hours, table.cycle_starts)[table.cycle]


def _midnights_passed(table: ScanTable, hours: np.ndarray) -> np.ndarray | float:
    """Days into the cycle's scans if `hours` restart with the date, as clock times do; else 0."""
    date = table.frame.get("date")
    if date is None or not pd.api.types.is_datetime64_any_dtype(date):
        return 0.0
    days = table.in_order((date - date.min().normalize()).dt.days)
    days -= np.fmin.reduceat(days, table.cycle_starts)[table.cycle]
    first_day_ends = np.fmax.reduceat(np.where(days == 0, hours, np.nan), table.cycle_starts)
    restarts = np.any((days > 0) & (hours < first_day_ends[table.cycle]))
    return np.nan_to_num(days) if restarts else 0.0


def _infer_signal(table: ScanTable, hours: np.ndarray | None, half_life: float) -> Signal:
    counts = table.counts[table.measured]
    if (
        np.array_equal(counts, np.round(counts))
        and np.sum(counts > MAX_RAW_COUNT) <= len(counts) / 2
    ):
        logger.info("The counts are whole numbers: taking them as raw counts (signal=raw).")
        return "raw"
    if hours is not None:
        earliest, latest = table.range_by_wire(hours)
        if np.any((latest - earliest) / half_life > np.log2(1 + NEGLIGIBLE_DECAY)):
            raise InputError(
                "The values are not raw counts, and the wires decay noticeably while they are "
                "scanned. Set signal=rate to correct for that, or signal=corrected if it is done."
            )
    logger.info("The values are not raw counts: using them as they are (signal=corrected).")
    return "corrected"


def _noise(table: ScanTable, signal: Signal) -> np.ndarray | None:
    """Standard deviation of each uncorrected value, or None where the data do not tell it."""
    # A count of zero is not exact: it gets the variance of one count.
    counting = np.sqrt(np.maximum(table.counts, 1)) if signal == "raw" else None
    if "uncertainty" not in table.frame:
        return counting
    given = table.numbers("uncertainty")
    unusable = table.measured & ~(given > 0)
    if not unusable.any():
        return np.where(table.measured, given, np.nan)
    logger.warning(
        "uncertainty is blank, zero or negative at %d points, first at %s: %s.",
        unusable.sum(),
        table.locate(unusable),
        "the column is not used" if counting is None else "counting noise is used there",
    )
    return None if counting is None else np.where(table.measured & ~unusable, given, counting)
