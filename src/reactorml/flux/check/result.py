"""The outcome of a check, as tables."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from reactorml.flux.check.diagnosis import SHAPE_FAULTS, SPIKES, Diagnosis
from reactorml.flux.check.gross import gross_points
from reactorml.flux.check.repair import TrueShape, repair
from reactorml.flux.check.spread import Expectation
from reactorml.flux.check.wire import Wire
from reactorml.flux.levels.model import COLUMNS as LEVEL_COLUMNS
from reactorml.flux.levels.model import Belief
from reactorml.flux.scans.grid import height_mean
from reactorml.flux.scans.profiles import Profiles

POINT_COLUMNS = (
    "z",
    "measured",
    "expected",
    "lower",
    "upper",
    "repaired",
    "repaired_lower",
    "repaired_upper",
)


@dataclass(frozen=True)
class Check:
    """Verdicts, repairs and estimates. Every curve is a shape, of mean 1.

    Attributes
    ----------
    profiles : DataFrame, a row a wire
        `cycle, assembly, ok, faults, cluster, shift, nrmse, measured, in_domain`. `ok` is missing
        where nothing can be said. `shift` is in the unit of z, positive if the profile lies too
        high; `nrmse` is in percent; `measured` is False for a wire that was only estimated.
        Then `fault_z`, the levels, and `measured_level`.
    points : DataFrame, a row a point: `cycle, assembly`, `POINT_COLUMNS` and `fault`.
    cycles : DataFrame: `cycle, core_state_changed, core_nrmse, in_domain, note`.
    notes : sentences for the user.
    levels : by cycle, the belief about those of its rows of `profiles` that have a level.
    instrumented : the positions that the model saw measured.
    units, limits : of z, if known; and of the core's peaking, as the user set them.
    """

    profiles: pd.DataFrame
    points: pd.DataFrame
    cycles: pd.DataFrame
    notes: list[str]
    true_shapes: list[TrueShape]
    levels: dict[str, Belief] = field(default_factory=dict)
    instrumented: list[str] = field(default_factory=list)
    units: dict[str, str] = field(default_factory=dict)
    limits: dict[str, float] = field(default_factory=dict)

    def draws(self, row: int, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """z (m,) and plausible true shapes (count, m) of a row of `profiles`; NaN if unchecked."""
        shape = self.true_shapes[row]
        return shape.z, shape.draws(count, seed)


@dataclass(frozen=True)
class Finding:
    """One wire's part of a `Check`, and its repaired mean in the scan's unit."""

    row: dict[str, Any]
    points: dict[str, np.ndarray]
    true_shape: TrueShape
    mean: float = np.nan


def finding(
    labels: dict[str, Any],
    wire: Wire,
    expectation: Expectation,
    diagnosis: Diagnosis | None,
    band: float,
    undecided: bool = False,
) -> Finding:
    """A wire's verdict, or the estimate of one that was not measured.

    If its shape is `undecided`, only gross points, dropouts and gaps are reported.
    """
    points, true_shape = repair(wire, expectation, diagnosis, band)
    row = labels | {"measured": diagnosis is not None, "faults": ""}
    if diagnosis is None:
        return Finding(row, points, true_shape)
    faults, marks, measured = diagnosis.faults, diagnosis.marks, points["measured"]
    if undecided:
        gross = gross_points(wire, points["expected"]) & np.isin(marks, ["", SPIKES])
        marks = np.where(gross, SPIKES, np.where(marks == SPIKES, "", marks))
        others = [name for name in faults if name not in {*SHAPE_FAULTS, SPIKES}]
        faults = [SPIKES] * bool(gross.any()) + others
    if undecided and (faults != diagnosis.faults or SPIKES in faults):
        sound, unknown = np.isfinite(measured) & (marks == ""), np.full(len(wire.z), np.nan)
        filled = np.interp(wire.z, wire.z[sound], measured[sound])
        points |= {"repaired": np.where(np.isnan(measured), np.nan, filled)}
        points |= {"repaired_lower": unknown, "repaired_upper": unknown}
        true_shape = _no_shape(wire.z)
    error = np.sqrt(np.nanmean((measured - points["expected"]) ** 2))
    row |= {
        "ok": False if faults else None if undecided else True,
        "faults": "; ".join(faults),
        "cluster": diagnosis.fit.cluster,
        "shift": np.nan if undecided else diagnosis.shift,
        "nrmse": 100 * error / np.nanmean(measured),
        "fault_z": _places(wire.z, marks),
    }
    mean = np.nansum(wire.values) / np.nansum(measured)
    return Finding(row, points | {"fault": marks}, true_shape, mean)


def _places(z: np.ndarray, marks: np.ndarray) -> str:
    """The z of each marked point, or the ends of a run of them, joined by `; `."""
    runs = np.split(np.arange(len(z)), np.flatnonzero(marks[1:] != marks[:-1]) + 1)
    ends = (dict.fromkeys(z[run[[0, -1]]]) for run in runs if marks[run[0]])
    return "; ".join(" to ".join(f"{end:.6g}" for end in own) for own in ends)


def unchecked(profiles: Profiles, row: int) -> Finding:
    """A wire about which nothing can be said: it passes through as a shape."""
    measured = np.isfinite(profiles.values[row])
    z, values = profiles.z[row, measured], profiles.values[row, measured]
    mean = height_mean(z, values) if len(z) else 0.0
    values = values / mean if mean > 0 else values
    points = dict.fromkeys(POINT_COLUMNS, np.full(len(z), np.nan))
    points |= {"z": z, "measured": values, "repaired": values}
    labels = {"cycle": profiles.cycle[row], "assembly": profiles.assembly[row]}
    return Finding(
        labels | {"faults": "", "measured": True, "in_domain": False}, points, _no_shape(z)
    )


def above_zero(found: Check) -> Check:
    """With no band reaching below zero, as no flux can."""
    ends = {name: found.points[name].clip(lower=0) for name in ("lower", "repaired_lower")}
    return replace(found, points=found.points.assign(**ends))


def assemble(findings: list[Finding], cycles: list[dict[str, Any]], notes: list[str]) -> Check:
    """Join the wires' findings."""
    columns = [
        "cycle",
        "assembly",
        "ok",
        "faults",
        "cluster",
        "shift",
        "nrmse",
        "measured",
        "in_domain",
        "fault_z",
        *LEVEL_COLUMNS,
        "measured_level",
    ]
    profiles = pd.DataFrame([each.row for each in findings], columns=columns)
    profiles = profiles.astype(
        {"ok": "boolean", "cluster": "Int64", "shift": float, "nrmse": float}
        | dict.fromkeys(columns[-4:], float)
    )
    profiles["fault_z"] = [each.row.get("fault_z", "") for each in findings]
    sizes = [len(each.points["z"]) for each in findings]
    labels = {name: np.repeat(profiles[name].to_numpy(), sizes) for name in ("cycle", "assembly")}
    curves = {
        name: np.concatenate([each.points[name] for each in findings]) for name in POINT_COLUMNS
    }
    marks = [
        each.points.get("fault", np.full(size, ""))
        for each, size in zip(findings, sizes, strict=True)
    ]
    curves["fault"] = np.concatenate(marks)
    notes = notes + [
        f"Cycle {cycle['cycle']}: {cycle['note']}" for cycle in cycles if cycle["note"]
    ]
    shapes = [each.true_shape for each in findings]
    return Check(profiles, pd.DataFrame(labels | curves), pd.DataFrame(cycles), notes, shapes)


def _no_shape(z: np.ndarray) -> TrueShape:
    return TrueShape(z, np.ones(1), np.full((1, len(z)), np.nan), np.zeros((1, len(z), 1)))
