"""A long table of scans, checked and indexed by cycle, wire and height."""

import numpy as np
import pandas as pd

from reactorml.errors import InputError

REQUIRED_COLUMNS = ("cycle", "assembly", "z", "counts")
# Wires share a grid if all their positions together are at most this many times the longest's.
SHARED_GRID_EXCESS = 1.5
MAX_CYCLES = 5000
MAX_ASSEMBLIES = 5000
MAX_POINTS = 2500
MAX_VALUES = 50_000_000


class ScanTable:
    """The points of a table, ordered by cycle (as first met), assembly and z.

    Attributes
    ----------
    cycle, assembly, wire : ndarray of int, shape (n_rows,)
        Each point's index into `cycle_names`, `assembly_names` and the wires.
    z, counts, measured : ndarray, shape (n_rows,)
    starts, cycle_starts : ndarray of int
        The first point of each wire and of each cycle.
    grid : ndarray, shape (n_wires, n_points)
        Axial positions as `Profiles` holds them.
    """

    def __init__(self, scans: pd.DataFrame) -> None:
        _check_columns(scans)
        self.frame = scans
        self.cycle, self.cycle_names = _encode(scans["cycle"], sort=False)
        self.assembly, self.assembly_names = _encode(scans["assembly"], sort=True)
        check_size(len(self.cycle_names), MAX_CYCLES, "cycles")
        check_size(len(self.assembly_names), MAX_ASSEMBLIES, "assemblies")
        self._order = np.arange(len(scans))
        z = self.numbers("z")
        self.refuse(np.isnan(z), "z is blank", "Give every point its axial position.")
        level, levels = pd.factorize(z, sort=True)
        wire = self.cycle * len(self.assembly_names) + self.assembly
        self._order = np.argsort(wire * len(levels) + level, kind="stable")
        self.cycle, self.assembly, self.z, level, wire = (
            column[self._order] for column in (self.cycle, self.assembly, z, level, wire)
        )
        opens_wire = np.diff(wire, prepend=-1) != 0
        self.wire = np.cumsum(opens_wire) - 1
        self.starts = np.flatnonzero(opens_wire)
        self.cycle_starts = np.flatnonzero(np.diff(self.cycle, prepend=-1))
        self.refuse(
            ~opens_wire & (np.diff(level, prepend=-1) == 0),
            "the point appears more than once",
            "Remove the duplicates, or give a repeated scan a cycle name of its own.",
        )
        self.counts = self.numbers("counts")
        self.measured = ~np.isnan(self.counts)

        longest = np.bincount(self.wire).max()
        check_size(int(longest), MAX_POINTS, "points on one wire", "Average neighbouring points")
        padded = longest * len(self.starts)
        check_size(int(padded), MAX_VALUES, "points, if every wire counts as the longest")
        if len(levels) <= SHARED_GRID_EXCESS * longest:
            self._column = level
            self.grid = np.tile(levels, (len(self.starts), 1))
        else:
            self._column = np.arange(len(z)) - self.starts[self.wire]
            self.grid = np.repeat(self.range_by_wire(self.z)[1][:, None], longest, axis=1)
            self.grid[self.wire, self._column] = self.z

    def in_order(self, column: pd.Series) -> np.ndarray:
        """A numeric column as floats, in the order of the points."""
        return column.to_numpy(dtype=float, na_value=np.nan)[self._order]

    def numbers(self, name: str, cure: str = "Correct it, or leave it blank.") -> np.ndarray:
        """A column of finite numbers and blanks (NaN); anything else is refused."""
        column = self.frame[name]
        if column.dtype.kind in "mM":
            raise InputError(f"Column '{name}' holds dates or durations, not numbers. {cure}")
        values = self.in_order(pd.to_numeric(column, errors="coerce"))
        bad = ~np.isfinite(values) & column.notna().to_numpy()[self._order]
        if bad.any():
            text = column.iloc[self._order[bad.argmax()]]
            self.refuse(bad, f"{name} is '{text}', not a finite number", cure)
        return values

    def range_by_wire(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each wire's least and greatest value, blanks aside."""
        return np.fmin.reduceat(values, self.starts), np.fmax.reduceat(values, self.starts)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """A value a point as an array shaped like `grid`, NaN where there is no point."""
        spread = np.full(self.grid.shape, np.nan)
        spread[self.wire, self._column] = values
        return spread

    def locate(self, points: np.ndarray) -> str:
        """Where the first of the marked points is, in the user's terms."""
        first = points.argmax()
        return (
            f"cycle {self.cycle_names[self.cycle[first]]}, "
            f"assembly {self.assembly_names[self.assembly[first]]}, "
            f"z = {self.frame['z'].iloc[self._order[first]]}"
        )

    def refuse(self, points: np.ndarray, fault: str, cure: str) -> None:
        """Raise an InputError that names the first of the marked points, if there is one."""
        if points.any():
            others = f" ({points.sum()} rows in all)" if points.sum() > 1 else ""
            raise InputError(f"At {self.locate(points)}, {fault}{others}. {cure}")


def check_size(count: int, limit: int, what: str, cure: str = "Split the data") -> None:
    """Refuse scans that have more than `limit` of something."""
    if count > limit:
        raise InputError(
            f"The scans have {count:,} {what}, above the limit of {limit:,}. {cure}, or check "
            "that cycle, assembly and z are the right columns."
        )


def _check_columns(scans: pd.DataFrame) -> None:
    missing = [name for name in REQUIRED_COLUMNS if name not in scans]
    if missing:
        raise InputError(
            f"The scans have no column {', '.join(missing)}. They need "
            f"{', '.join(REQUIRED_COLUMNS)}, and have {', '.join(map(str, scans.columns))}."
        )
    if scans.columns.has_duplicates:
        repeated = scans.columns[scans.columns.duplicated()][0]
        raise InputError(f"The scans have two columns named '{repeated}'. Rename or remove one.")
    if scans.empty:
        raise InputError("The scans have no rows. Give a row for each measured point.")


def _encode(column: pd.Series, sort: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each row's index into the column's distinct names, and those names."""
    codes, distinct = pd.factorize(column)
    names = np.array([str(name).strip() for name in distinct] + [""])
    blank = (names == "")[codes]
    if blank.any():
        row = column.index[blank.argmax()]
        raise InputError(f"{column.name} is blank in row {row}. Name it in every row.")
    merged, names = pd.factorize(names[:-1], sort=sort)
    return merged[codes], np.asarray(names, dtype=str)
