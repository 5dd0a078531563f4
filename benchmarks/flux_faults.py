"""How well `flux check` finds faults of known size, on measured and on synthetic scans."""

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import repeats, table
from reactorml.flux.check.settings import CheckSettings
from reactorml.flux.checking import check_scans
from reactorml.flux.model import FluxModel
from reactorml.flux.scans.preprocessing import prepare_profiles
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.settings import FluxSettings
from reactorml.flux.training import train
from reactorml.simulators.wires.scans import WireSettings, simulate_wires

BEAVRS_TEST = ["C1-M09", "C1-M13", "C1-M18", "C1-M22", "C2-M06", "C2-M10"]
FAULTS = [
    *(("displaced", size) for size in (0.015, 0.025, 0.05, 0.1)),
    *(("spikes", size) for size in (0.03, 0.1, 0.25, 0.5)),
    *(("wrong level", size) for size in (0.05, 0.1)),
    ("dropouts", 1.0),
    ("reversed", 1.0),
]
SHARE, ROUNDS = 0.1, 20
LOPSIDED = 0.1
"""The RMS difference from its mirror image, as a share of its mean, that makes a trace lopsided."""


def spoil(
    values: np.ndarray, z: np.ndarray, fault: str, size: float, random: np.random.Generator
) -> tuple[np.ndarray, float]:
    """A trace with the fault, and its shift."""
    values, sign = values.copy(), random.choice([-1, 1])
    measured = np.flatnonzero(np.isfinite(values))
    if fault == "displaced":
        shift = sign * size * np.ptp(z)
        moved = np.interp(z - shift, z[measured], values[measured])
        return np.where(np.isnan(values), np.nan, moved), shift
    if fault == "wrong level":
        return values * (1 + sign * size), 0.0
    if fault == "reversed":
        return values[::-1], 0.0
    values[random.choice(measured)] *= 1 + sign * size if fault == "spikes" else 0.0
    return values, 0.0


def trials(model: FluxModel, test: Profiles, sound: np.ndarray, rounds: int) -> pd.DataFrame:
    """A row a trace and round, with a tenth of the `sound` traces spoilt in each round."""
    random = np.random.default_rng(0)
    shapes = test.values / np.nanmean(test.values, axis=1, keepdims=True)
    lopsided = np.sqrt(np.nanmean((shapes - shapes[:, ::-1]) ** 2, axis=1)) >= LOPSIDED
    results = []
    for _ in range(rounds):
        values, injected = test.values.copy(), np.full(len(test), -1)
        shifts, pool = np.zeros(len(test)), list(random.permutation(np.flatnonzero(sound)))
        for number in np.resize(random.permutation(len(FAULTS)), round(SHARE * len(test))):
            row = next(row for row in pool if lopsided[row] or FAULTS[number][0] != "reversed")
            pool.remove(row)
            injected[row] = number
            values[row], shifts[row] = spoil(values[row], test.z[row], *FAULTS[number], random)
        found = check_scans(model, replace(test, values=values), CheckSettings()).profiles
        found = found[found["measured"]].reset_index(drop=True)
        error = (found["shift"] - shifts).abs() / np.median(np.diff(model.grid))
        results.append(found.assign(injected=injected, error=error)[sound])
    result = pd.concat(results)
    return result.assign(flagged=~result["faults"].isin(["", "missing stretch"]))


def data_sets() -> Iterator[tuple[str, Profiles, np.ndarray, np.ndarray]]:
    """Name, profiles, which are held out, and which have no known fault."""
    if not (reference := os.environ.get("REACTORML_REFERENCE_DATA")):
        sys.exit("Set REACTORML_REFERENCE_DATA to the folder that holds beavrs/flux.csv.")
    beavrs = prepare_profiles(pd.read_csv(Path(reference, "beavrs", "flux.csv")), FluxSettings())
    yield "BEAVRS", beavrs, np.isin(beavrs.cycle, BEAVRS_TEST), np.ones(len(beavrs), dtype=bool)
    scans, truth = simulate_wires(WireSettings())
    wires = prepare_profiles(scans, FluxSettings())
    sound = ((truth["shift"] == 0) & ~truth["outlier"]).to_numpy()
    yield "Synthetic", wires, np.isin(wires.cycle, wires.cycles[-10:]), sound


def measure(model: FluxModel, test: Profiles, sound: np.ndarray, rounds: int) -> dict[str, str]:
    """One data set's column of the table."""
    check = check_scans(model, test, CheckSettings())
    points = check.points.dropna(subset="measured")
    result = trials(model, test, sound, rounds)
    column = {
        "Mean NRMSE of `expected`": f"{check.profiles['nrmse'].mean():.2f}%",
        "Points inside its 95% band": (
            f"{points['measured'].between(points['lower'], points['upper']).mean():.1%}"
        ),
        "Untouched traces flagged": f"{result['flagged'][result['injected'] < 0].mean():.1%}",
    }
    for number, (fault, size) in enumerate(FAULTS):
        own = result[result["injected"] == number]
        named = own["faults"].str.contains(fault)
        label = {
            "displaced": f"Shift of {100 * size:g}% of the height",
            "spikes": f"Spike of {size:.0%}",
            "wrong level": f"Gain error of {size:.0%}",
            "dropouts": "Dropout to zero",
            "reversed": "Lopsided trace reversed",
        }[fault]
        column[label] = f"{own['flagged'].mean():.0%} ({named.mean():.0%}) of {len(own)}"
    error = result["error"][
        (result["injected"] >= 0) & (result["faults"].str.contains("displaced"))
    ]
    column["Median error of a reported shift"] = f"{error.median():.2f} points"
    column["Reported shifts right within one point"] = f"{(error <= 1).mean():.0%}"
    return column


def run(folder: Path) -> str:
    columns = {}
    for name, profiles, held, sound in data_sets():
        model = train(profiles.select(~held), FluxSettings(), 0, 1).model
        columns[name] = measure(model, profiles.select(held), sound[held], repeats(ROUNDS))
    results = pd.DataFrame(columns).reset_index(names="Measure")
    return f"""## Flux check

Faults caught, and in brackets also named rightly:

{table(list(results), results.to_numpy().tolist())}

The default GP is trained without six BEAVRS maps, or without the last 10 of 86 synthetic cycles. In
each of {repeats(ROUNDS)} rounds, a tenth of the held-out traces get one fault each. A spike changes
one point by a share of its value, and a lopsided trace differs from its mirror image by
{LOPSIDED:.0%}. BEAVRS' untouched traces may hold real faults. Most of their NRMSE is a misalignment
of each trace by about a third of a point, and most of the synthetic wires' is counting noise.
"""
