"""Completing a checked cycle with a model's levels and its unmeasured positions."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from reactorml.flux.bands.domain import FAR_OUTSIDE
from reactorml.flux.check.result import Finding
from reactorml.flux.check.settings import CheckSettings
from reactorml.flux.check.whole_core import among, borrowed, from_state, with_level
from reactorml.flux.layout.symmetry import quadrant_ratios
from reactorml.flux.levels.model import Belief, Levels
from reactorml.flux.levels.partial import MIN_WIRES, reconstruct
from reactorml.flux.scans.profiles import Profiles

if TYPE_CHECKING:
    from reactorml.flux.model import FluxModel


def with_unmeasured(
    model: FluxModel, scans: Profiles, state: np.ndarray, found: list[Finding], positions: list[int]
) -> tuple[list[Finding], list[int]]:
    """The findings and their positions, followed by those of the rest of the layout."""
    found, by_position = list(found), dict(zip(positions, found, strict=True))
    labels = {
        "cycle": scans.cycle[0],
        "in_domain": all(f.row["in_domain"] for f in found if "cluster" in f.row),
    }
    added = []
    for position in range(len(model.assemblies), len(model.positions)):
        name = model.positions[position]
        if position in by_position:
            # The model cannot judge a scan here, but its level and its peak still count.
            row = positions.index(position)
            mean = np.nansum(scans.values[row]) / np.nansum(found[row].points["measured"] + 1e-30)
            found[row] = replace(found[row], mean=mean)
            continue
        borrowing = model.borrowings[name]
        sources = [
            one
            if np.isfinite((one := by_position[source]).points["expected"]).any()
            else from_state(model.grid, model.mixture(source, state[None], model.grid[None]))
            for source in borrowing.sources
        ]
        found.append(borrowed(labels | {"assembly": name}, model.grid, borrowing, sources))
        added.append(position)
    return found, positions + added


def with_levels(
    model: FluxModel,
    levels: Levels,
    state: np.ndarray,
    found: list[Finding],
    positions: list[int],
    carried: bool,
    settings: CheckSettings,
    summary: dict[str, Any],
) -> tuple[list[Finding], Belief]:
    """The findings with their levels, and the belief about those. Adds to the cycle's `summary`."""
    measured = np.full(len(model.positions), np.nan)
    for one, position in zip(found, positions, strict=True):
        if carried and position >= 0 and one.mean > 0:
            measured[position] = np.log(one.mean)
    far = model.domain.beyond(state[None])[0] > FAR_OUTSIDE
    # A change of the whole core's shape moves each wire's mean by a different amount.
    moved = summary["core_nrmse"] / 100 if summary["core_state_changed"] else 0.0
    least = np.inf if far else settings.min_level + moved
    result = reconstruct(levels.belief(state), measured, levels.noise, len(model.assemblies), least)
    notes = [
        f"{model.positions[first]} and {model.positions[second]} have each other's levels: the "
        "wires may have been swapped."
        for first, second in result.swapped()
    ]
    if not carried and sum(one.row["measured"] for one in found) >= MIN_WIRES:
        notes.append("Each trace was normalised alone, so the levels come from the state only.")
    summary["note"] = " ".join([summary["note"], *notes]).strip()
    if model.layout and model.layout.moves != "none":
        ratios = quadrant_ratios(model.layout, np.where(result.wrong, np.nan, measured))
        summary["quadrant_tilt"] = ratios.max()
    pairs = zip(found, positions, strict=True)
    found = [with_level(one, result, at) if at >= 0 else one for one, at in pairs]
    return found, among(result.belief, [at for at in positions if at >= 0])
