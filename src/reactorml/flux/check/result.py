"""The outcome of a check, as tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reactorml.flux.check.diagnosis import SHAPE_FAULTS, SPIKES, Diagnosis
from reactorml.flux.check.repair import TrueShape, repair
from reactorml.flux.check.spread import Expectation
from reactorml.flux.check.wire import Wire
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
    points : DataFrame, a row a point: `cycle, assembly` and `POINT_COLUMNS`.
    cycles : DataFrame: `cycle, core_state_changed, core_nrmse, in_domain, note`.
    notes : sentences for the user.
    """

    profiles: pd.DataFrame
    points: pd.DataFrame
    cycles: pd.DataFrame
    notes: list[str]
    true_shapes: list[TrueShape]

    def draws(self, row: int, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """z (m,) and plausible true shapes (count, m) of a row of `profiles`; NaN if unchecked."""
        shape = self.true_shapes[row]
        return shape.z, shape.draws(count, seed)


@dataclass(frozen=True)
class Finding:
    """One wire's part of a `Check`."""

    row: dict[str, Any]
    points: dict[str, np.ndarray]
    true_shape: TrueShape


def finding(
    labels: dict[str, Any],
    wire: Wire,
    expectation: Expectation,
    diagnosis: Diagnosis | None,
    band: float,
    undecided: bool = False,
) -> Finding:
    """A wire's verdict, or the estimate of one that was not measured.

    If its shape is `undecided`, only dropouts and gaps are reported.
    """
    points, true_shape = repair(wire, expectation, diagnosis, band)
    row = labels | {"measured": diagnosis is not None, "faults": ""}
    if diagnosis:
        faults = [
            name for name in diagnosis.faults if not (undecided and name in {*SHAPE_FAULTS, SPIKES})
        ]
        error = np.sqrt(np.nanmean((points["measured"] - points["expected"]) ** 2))
        row |= {
            "ok": False if faults else None if undecided else True,
            "faults": "; ".join(faults),
            "cluster": diagnosis.fit.cluster,
            "shift": np.nan if undecided else diagnosis.shift,
            "nrmse": 100 * error / np.nanmean(points["measured"]),
        }
        if undecided and faults != diagnosis.faults:
            unknown = np.full(len(wire.z), np.nan)
            points |= {"repaired": points["measured"]}
            points |= {"repaired_lower": unknown, "repaired_upper": unknown}
            true_shape = _no_shape(wire.z)
    return Finding(row, points, true_shape)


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
    ]
    profiles = pd.DataFrame([each.row for each in findings], columns=columns)
    profiles = profiles.astype(
        {"ok": "boolean", "cluster": "Int64", "shift": float, "nrmse": float}
    )
    sizes = [len(each.points["z"]) for each in findings]
    labels = {name: np.repeat(profiles[name].to_numpy(), sizes) for name in ("cycle", "assembly")}
    curves = {
        name: np.concatenate([each.points[name] for each in findings]) for name in POINT_COLUMNS
    }
    notes = notes + [
        f"Cycle {cycle['cycle']}: {cycle['note']}" for cycle in cycles if cycle["note"]
    ]
    shapes = [each.true_shape for each in findings]
    return Check(profiles, pd.DataFrame(labels | curves), pd.DataFrame(cycles), notes, shapes)


def _no_shape(z: np.ndarray) -> TrueShape:
    return TrueShape(z, np.ones(1), np.full((1, len(z)), np.nan), np.zeros((1, len(z), 1)))
