"""The model `fuel-rod`: the centre temperature of a fresh fuel rod, with a surrogate's methods."""

import difflib
import logging
from typing import Any

import numpy as np
import pandas as pd

from reactorml.errors import InputError
from reactorml.frames import in_units, numbers_in, refuse_rows, source_of
from reactorml.names import name_key
from reactorml.simulators.fuel import materials
from reactorml.simulators.fuel.inputs import (
    ASSIMILATION_PRIORS,
    DEFAULTS,
    TRAINING_PRIORS,
    UNITS,
    Rods,
    broken_rules,
)
from reactorml.simulators.fuel.settings import RodSettings
from reactorml.simulators.fuel.solver import Solution, solve

__all__ = ["ASSIMILATION_PRIORS", "OUTPUT", "TRAINING_PRIORS", "FuelRod", "RodSettings"]

logger = logging.getLogger(__name__)

OUTPUT = "centre_temperature"
_BLOCK = 4096  # cases solved together: their arrays stay in the cache
_LEAST_POWER = 1e4  # W/m3; far below decay heat, and above any power typed in MW/m3


class FuelRod:
    """A steady, radial, thermo-mechanical model of a rod at the beginning of its life."""

    def __init__(self, settings: RodSettings | None = None) -> None:
        self.settings = settings or RodSettings()
        self.inputs = list(Rods._fields)
        self.outputs = [OUTPUT]
        self.defaults = dict(DEFAULTS)
        self.units = UNITS | {OUTPUT: "K"}
        self.spans = np.abs([DEFAULTS[name] for name in self.inputs])
        self.differentiable = False

    def solve(self, x: np.ndarray) -> Solution:
        """The state of the cases `x`, shape (n, 16): NaN where impossible or not converged."""
        return Solution(*self._fields(x, len(Solution._fields)))

    def means(self, x: Any, xp: Any = np) -> Any:
        """Centre temperatures, K, shape (n, 1), as in `solve`. They carry no gradient."""
        return xp.asarray(self._fields(x, 1).T)

    def stds(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Zeros: the full model is what a surrogate's error is measured against."""
        return np.zeros_like(means)

    def in_domain(self, x: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Which cases converged without melting."""
        return means[:, 0] <= materials.FUEL_MELTING

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The rows of `frame` with a surrogate's columns; the physics has no error band.

        A row is out of domain if it does not converge, which leaves its temperature blank, or if
        it is hotter than the correlations allow.
        """
        frame = in_units(frame, self.inputs, self.units, owner="the rod")
        solution = self.solve(self.cases(frame))
        centre = solution.centre_temperature
        failed = np.isnan(centre)
        too_hot = (centre > materials.FUEL_MELTING) | (
            solution.clad_inner_temperature > materials.CLAD_LIMIT
        )
        _warn(
            frame,
            failed,
            f"did not converge below {materials.HOTTEST:,.0f} K",
            "Their temperatures are blank. Check volume_power and the factors.",
        )
        _warn(
            frame,
            too_hot,
            f"melt the fuel or heat the clad past {materials.CLAD_LIMIT:.0f} K",
            "The correlations do not hold there.",
        )
        columns = {
            OUTPUT: centre,
            f"{OUTPUT}_std": np.where(failed, np.nan, 0.0),
            f"{OUTPUT}_lower": centre,
            f"{OUTPUT}_upper": centre,
            "in_domain": ~(failed | too_hot),
        }
        return frame.assign(**columns)

    def cases(self, frame: pd.DataFrame) -> np.ndarray:
        """The checked inputs in `frame`, shape (n, 16), with defaults for those that it lacks."""
        frame = in_units(frame, self.inputs, self.units, owner="the rod")
        given = self._columns(frame)
        frame = frame.assign(**{name: DEFAULTS[name] for name in self.inputs if name not in given})
        x = numbers_in(frame, self.inputs)
        rods = Rods(*x.T)
        tiny = (rods.volume_power > 0) & (rods.volume_power < _LEAST_POWER)
        unit_rule = ("volume_power", "in W/m3: multiply MW/m3 by 1e6", tiny)
        for name, rule, broken in [*broken_rules(rods), unit_rule]:
            refuse_rows(frame, broken, name, rule)
        return x

    def _columns(self, frame: pd.DataFrame) -> dict[str, Any]:
        """The column of `frame` that holds each input that it has."""
        names = {name_key(name): name for name in self.inputs}
        found: dict[str, Any] = {}
        for column in frame.columns:
            if (name := names.get(name_key(column))) in found:
                raise InputError(f"{source_of(frame)} has two columns for {name}. Keep one.")
            if name is not None:
                found[name] = column
        others = [column for column in frame.columns if name_key(column) not in names]
        missing = [name for name in self.inputs if name not in found]
        for column in others:
            # A misspelt input would otherwise take its default. `gap_width_std` is no misspelling.
            qualifies = name_key(column).startswith(tuple(map(name_key, found)))
            if not qualifies and (meant := _resembled(name_key(column), missing)):
                raise InputError(
                    f"{source_of(frame)} has the column '{column}', which is not an input of the "
                    f"rod. Did you mean '{meant}'? Rename it, and give it in SI units."
                )
        if others and not found:
            raise InputError(
                f"{source_of(frame)} has none of the rod's inputs: {', '.join(self.inputs)}."
            )
        if missing:
            unused = f" Not inputs: {', '.join(map(str, others))}." if others else ""
            logger.info("The rod takes its defaults for %s.%s", ", ".join(missing), unused)
        return found

    def _fields(self, x: Any, count: int) -> np.ndarray:
        """The first `count` fields of the solution, shape (count, n)."""
        x = np.asarray(x, dtype=float)
        fields = np.full((count, len(x)), np.nan)
        for start in range(0, len(x), _BLOCK):
            block = np.ascontiguousarray(x[start : start + _BLOCK].T)
            broken = np.any([cases for *_, cases in broken_rules(Rods(*block))], axis=0)
            if (possible := np.flatnonzero(~broken)).size:
                # A case that overflows fails to converge, and is reported as that.
                with np.errstate(all="ignore"):
                    solution = solve(Rods(*block[:, possible]), self.settings.relocation)
                fields[:, start + possible] = solution[:count]
        return fields


def _resembled(key: str, names: list[str]) -> str | None:
    """The input that `key` misspells, shortens (`gap`) or shares a quantity with (`power_kw`)."""
    likeness = {name: difflib.SequenceMatcher(None, key, name_key(name)).ratio() for name in names}
    close = [
        name
        for name in names
        if likeness[name] >= 0.8
        or name.rpartition("_")[2] in key
        or (len(key) > 2 and name_key(name).startswith(key))
    ]
    return max(close, key=likeness.__getitem__, default=None)


def _warn(frame: pd.DataFrame, cases: np.ndarray, problem: str, consequence: str) -> None:
    if cases.any():
        logger.warning(
            "%s: %d of %d cases %s, first in row %s. %s",
            source_of(frame),
            cases.sum(),
            len(cases),
            problem,
            frame.index[cases.argmax()],
            consequence,
        )
