"""Forecasting BEAVRS' next map, and reconstructing its core from the state or a few wires."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.flux_faults import BEAVRS_TEST
from benchmarks.harness import repeats, table
from reactorml.files.flux.positions import read_layout
from reactorml.flux.check.settings import CheckSettings
from reactorml.flux.checking import check_scans
from reactorml.flux.evaluation import Evaluation, nrmse, score
from reactorml.flux.layout.positions import CoreLayout
from reactorml.flux.model import FluxModel
from reactorml.flux.scans.preprocessing import prepare_profiles
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.settings import FluxSettings
from reactorml.flux.training import train

FIRST_FORECAST = 5
NEW_FUEL = ["C2-M01", "C2-M02"]
SPLITS = [BEAVRS_TEST, ["C1-M05", "C1-M12", "C1-M17", "C1-M21", "C2-M03", "C2-M09", "C2-M13"]]
OCTANT = FluxSettings(symmetry="octant")
WIRES, DRAWS = 4, 5


def rolling(maps: Profiles) -> pd.DataFrame:
    """Each later map's scores, by a whole training on the maps before it."""
    rows = {}
    for number, cycle in list(enumerate(maps.cycles))[FIRST_FORECAST:]:
        training = train(
            maps.select(np.isin(maps.cycle, maps.cycles[:number])), FluxSettings(), 0, 1
        )
        scores, points = score(training, maps.select(maps.cycle == cycle))
        rows[cycle] = Evaluation(scores, points, False, [], {}, {}).metrics
        rows[cycle] |= {"in_domain": scores["in_domain"].all(), "lowest": points["lower"].min()}
    return pd.DataFrame(rows).T.astype(float)


def errors(
    scans: Profiles, shapes: np.ndarray, levels: np.ndarray, rows: np.ndarray
) -> dict[str, float]:
    """The errors, in percent, of some `rows` of one map. Levels are relative to the whole map's."""
    means = scans.values.mean(axis=1)
    ratios = levels / levels.mean() / (means / means.mean())
    return {
        "shape": nrmse(shapes, scans.values / means[:, None])[rows].mean(),
        "level": 100 * np.sqrt(np.mean((ratios[rows] - 1) ** 2)),
    }


def predicted(model: FluxModel, scans: Profiles) -> tuple[np.ndarray, np.ndarray]:
    found = model.predict(scans.state.assign(assembly=scans.assembly))
    return found["mean"].to_numpy().reshape(len(scans), -1), found["level"].to_numpy()[
        :: len(model.grid)
    ]


def checked(model: FluxModel, scans: Profiles, given: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    found = check_scans(model, scans.select(given), CheckSettings())
    points = found.points.pivot(index="assembly", columns="z", values="expected")
    levels = found.profiles.set_index("assembly")["level"]
    return points.loc[scans.assembly].to_numpy(), levels[scans.assembly].to_numpy()


def left_out(maps: Profiles, layout: CoreLayout, held: list[str]) -> list[dict[str, object]]:
    """A row for each left-out map and each way of predicting it."""
    random, known = np.random.default_rng(0), ~np.isin(maps.cycle, held)
    model = train(maps.select(known), OCTANT, 0, 1, layout=layout).model
    # Every other class of partners loses one of its positions from all maps.
    classes = pd.Series(model.layout.classes[: len(model.assemblies)], model.assemblies)
    hidden = classes[classes.duplicated()].drop_duplicates().index[::2]
    without = train(
        maps.select(known & ~np.isin(maps.assembly, hidden)), OCTANT, 0, 1, layout=layout
    ).model
    rows = []
    for cycle in held:
        scans = maps.select(maps.cycle == cycle)
        everything, unseen = np.ones(len(scans), dtype=bool), np.isin(scans.assembly, hidden)
        shapes, levels = predicted(model, scans)
        rows.append({"way": "state"} | errors(scans, shapes, levels, everything))
        # The bound is relative to all instrumented positions, of which a map lacks a few.
        peak = scans.values.max() / scans.values.mean() * levels.mean()
        core = model.predict_core(scans.state[:1]).iloc[0]
        rows[-1] |= {"bound": core["peaking_3d_bound"] / peak}
        rows[-1] |= {"whole_core": core["whole_core_peaking_3d_bound"] / peak}
        for _ in range(repeats(DRAWS)):
            given = random.permutation(len(scans)) < WIRES
            rows.append({"way": "few"} | errors(scans, *checked(model, scans, given), ~given))
        rows.append({"way": "never"} | errors(scans, *checked(without, scans, ~unseen), unseen))
    return rows


def run(folder: Path) -> str:
    if not (reference := os.environ.get("REACTORML_REFERENCE_DATA")):
        sys.exit("Set REACTORML_REFERENCE_DATA to the folder that holds beavrs/flux.csv.")
    maps = prepare_profiles(pd.read_csv(Path(reference, "beavrs", "flux.csv")), FluxSettings())
    layout = read_layout(Path(reference, "beavrs", "positions.csv"))
    found = pd.DataFrame([row for held in SPLITS for row in left_out(maps, layout, held)])
    return section(rolling(maps), found)


def section(forecasts: pd.DataFrame, found: pd.DataFrame) -> str:
    usual = forecasts.drop(NEW_FUEL).mean()
    groups = {"All but the two below": usual} | {name: forecasts.loc[name] for name in NEW_FUEL}
    by_map = [
        [
            name,
            f"{row['nrmse_blind']:.2f}%",
            f"{row['nrmse_last']:.2f}%",
            f"{row['coverage']:.1%}",
            f"{row['width']:.3f}",
            f"{row['in_domain']:.0%}",
        ]
        for name, row in groups.items()
    ]
    ways, bounds = found.groupby("way").mean(), found["bound"].dropna()
    cases = {
        "state": "From the state alone",
        "few": f"From {WIRES} random wires of the map",
        "never": "A position never measured, from the rest of the map",
    }
    by_way = [
        [name, *(f"{ways.loc[way, what]:.2f}%" for what in ("shape", "level"))]
        for way, name in cases.items()
    ]
    header = "Maps", "NRMSE", "Last map's", "Coverage", "Band width", "In domain"
    return f"""## Flux forecasts and the whole core

BEAVRS' maps from the sixth on, each forecast by a default training on the maps before it. The first
two of the second fuel cycle are listed apart.

{table(header, by_map)}

The next figures are means over {len(bounds)} maps that were left out of two trainings with the
layout and `symmetry=octant`. A position that was never measured has a symmetric partner that was.

{table(("Prediction", "Shapes, NRMSE", "Levels, RMS error"), by_way)}

From the state alone, the one-sided bound on the peak is above the measured peak in
{(bounds >= 1).mean():.0%} of those maps, by {bounds.mean() - 1:.1%} on average. The bound that
includes the positions with no measured partner lies {found["whole_core"].mean() - 1:.0%} above it.
The priors of the core's trend were chosen on these same maps, so other plants may do less well.
"""
