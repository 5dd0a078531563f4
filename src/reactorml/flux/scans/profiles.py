"""Axial profiles as arrays: the form in which every flux method takes its data."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Profiles:
    """One row a profile (a wire in a cycle), in cycle order.

    Attributes
    ----------
    cycle, assembly : ndarray of str, shape (n_profiles,)
    state : DataFrame, shape (n_profiles, n_state_columns)
        The reactor state of each profile, with a default index.
    z : ndarray, shape (n_profiles, n_points)
        Ascending axial positions, finite everywhere. Where all wires share a grid, every row is
        that grid; otherwise a short row is padded with its last position.
    values : ndarray, shape (n_profiles, n_points)
        Decay-corrected signal, or shape. NaN where nothing was measured, and in the padding.
    noise : ndarray, shape (n_profiles, n_points), or None
        Standard deviation of `values`, in its unit. None where the data do not tell it.
    means : ndarray, shape (n_profiles,), or None
        For shapes, the mean over the height by which each profile was divided.
    ids : ndarray of uint64, shape (n_profiles,), or None
        A hash of each wire's counts as they were given, by which it is known under any name.
    units : of z and the state columns, where the table stated them.
    """

    cycle: np.ndarray
    assembly: np.ndarray
    state: pd.DataFrame
    z: np.ndarray
    values: np.ndarray
    noise: np.ndarray | None
    means: np.ndarray | None = None
    ids: np.ndarray | None = None
    units: dict[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.cycle)

    @property
    def cycles(self) -> list[str]:
        """The distinct cycles, oldest first."""
        return list(dict.fromkeys(self.cycle.tolist()))

    @property
    def assemblies(self) -> list[str]:
        """The distinct assemblies, sorted by name."""
        return sorted(set(self.assembly.tolist()))

    def select(self, rows: np.ndarray) -> Profiles:
        """The profiles picked by a boolean mask or an array of row numbers."""
        noise, means, ids = (
            None if part is None else part[rows] for part in (self.noise, self.means, self.ids)
        )
        return Profiles(
            self.cycle[rows],
            self.assembly[rows],
            self.state.iloc[rows].reset_index(drop=True),
            self.z[rows],
            self.values[rows],
            noise,
            means,
            ids,
            self.units,
        )
