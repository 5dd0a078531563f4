"""The peaks of a check's wires, and of each cycle's whole core."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reactorml.flux.bands.core_peaks import CoreDraws, axial_peaks, limited
from reactorml.flux.bands.peaking import COLUMNS, summarise
from reactorml.flux.check.result import Check
from reactorml.flux.check.settings import CheckSettings
from reactorml.progress import track

DRAWS = 1000


def with_peaking(found: Check, settings: CheckSettings, seed: int) -> Check:
    """A check with each wire's peaking and, where there are levels, each cycle's."""
    shapes = found.true_shapes
    rows = {
        row: summarise(*found.draws(row, DRAWS, seed), mixed=len(shape.probability) > 1)
        for row, shape in track(enumerate(shapes), "Peaking factors", len(shapes))
        if len(shape.z)
    }
    peaking = pd.DataFrame.from_dict(rows, orient="index", columns=COLUMNS)
    cycles, limits = found.cycles, {str(name): top for name, top in settings.limits.items()}
    if found.levels:
        cores = {cycle: _core(found, cycle, seed) for cycle in found.levels}
        cycles = cycles.join(pd.DataFrame.from_dict(cores, orient="index"), on="cycle")
    if limits:
        # A cycle that has no peak is not known to be within them.
        bounds = cycles.reindex(
            columns=[f"{limited(name, cycles.columns)}_bound" for name in limits]
        )
        cycles = cycles.assign(within_limits=(bounds <= list(limits.values())).all(axis=1))
    return replace(found, profiles=found.profiles.join(peaking), cycles=cycles, limits=limits)


def _core(found: Check, cycle: str, seed: int) -> dict[str, object]:
    """A cycle's peaking, and the wires that would narrow it most."""
    wires = found.profiles[(found.profiles["cycle"] == cycle) & found.profiles["level"].notna()]
    random, shapes = np.random.default_rng([seed, 1]), found.true_shapes
    # What n wires leave unknown of the core's shape is about 1/n of what each has of its own.
    shared = 1 / (1 + wires["measured"].sum())
    points = found.points[found.points["cycle"] == cycle]
    peaks: dict[int, tuple[np.ndarray, float] | None] = {}
    for row, wire in wires.iterrows():
        if np.isfinite(shapes[row].means).all() and len(shapes[row].z) > 2:
            draws = shapes[row].draws(DRAWS, seed, random, 0.0 if wire["measured"] else shared)
            peaks[row] = axial_peaks(shapes[row].z, draws, len(shapes[row].probability) > 1)
            continue
        # A wire without a verdict may well be right, so its own reading counts.
        own = points[points["assembly"] == wire["assembly"]].dropna(subset="repaired")
        z, values = own["z"].to_numpy(), own["repaired"].to_numpy()
        usable = np.sum(values > 0) > 2
        peaks[row] = axial_peaks(z, np.tile(values, (DRAWS, 1))) if usable else None
    usual = next((peak for peak in peaks.values() if peak), None)
    if usual is None:
        return {}
    axial, heights = zip(*(peak or usual for peak in peaks.values()), strict=True)
    levels = found.levels[cycle].draws(DRAWS, random)
    instrumented = (wires["measured"] | wires["assembly"].isin(found.instrumented)).to_numpy()
    core = CoreDraws(
        wires["assembly"].tolist(), levels, np.transpose(axial), list(heights), instrumented
    )
    open_ = ~wires["ok"].fillna(False) & instrumented
    advice = core.worth_measuring(np.flatnonzero(open_).tolist())
    return core.summary() | {"measure_next": "; ".join(advice)}
