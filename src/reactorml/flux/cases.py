"""A history's cycles as the cases on which flux models are compared."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from reactorml.cases import Cases, content_id
from reactorml.errors import InputError
from reactorml.flux.evaluation import Evaluation, nrmse
from reactorml.flux.model import FluxModel
from reactorml.flux.scans.grid import common_grid, onto_grid
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.scans.shapes import stray_cycles, to_shapes
from reactorml.flux.trend.core_fit import cycle_timeline
from reactorml.frames import in_units, numbers_in
from reactorml.names import match_name
from reactorml.stored import Scorecard
from reactorml.units import convert

SCORES = ["loss", "nrmse_blind", "coverage", "width"]
RELOAD_JUMP = 3.0
"""How many usual changes from cycle to cycle a reload must bring."""


class FluxCases(Cases[FluxModel]):
    """A case is a cycle, since its wires err together. Its loss is the sum of their CRPS."""

    noun = "cycle"
    limit = 24
    one_by_one = True

    def __init__(self, profiles: Profiles) -> None:
        self.profiles, self.names = profiles, np.array(profiles.cycles)
        wires = np.asarray(profiles.ids)
        self.ids = np.array([content_id(np.sort(wires[profiles.cycle == c])) for c in self.names])

    def suit(self, card: Scorecard) -> bool:
        return card.kind == "flux" and self._in_units(card.inputs[1:], card.units) is not None

    def score(self, model: FluxModel, chosen: np.ndarray) -> pd.DataFrame:
        shapes, tables = self._in_units(model.state_columns, model.units), []
        if shapes is None:
            return self._by_cycle(pd.DataFrame(columns=SCORES))
        wanted = np.isin(shapes.cycle, self.names[chosen])
        for assembly in shapes.assemblies:
            own = shapes.select(wanted & (shapes.assembly == assembly))
            if not len(own) or (known := match_name(assembly, model.assemblies)) is None:
                continue
            number = model.assemblies.index(known)
            states = own.state[model.state_columns].to_numpy(dtype=float)
            mixture, present = model.mixture(number, states, own.z), np.isfinite(own.values)
            lower, upper = mixture.interval()
            scores = (
                np.nanmean(mixture.crps(own.values), axis=1),
                nrmse(mixture.mean, own.values),
                mixture.covers(own.values).mean(axis=1, where=present),
                (upper - lower).mean(axis=1, where=present),
            )
            tables.append(pd.DataFrame(np.column_stack(scores), own.cycle, SCORES))
        return self._by_cycle(pd.concat(tables) if tables else pd.DataFrame(columns=SCORES))

    def sizes(self) -> pd.DataFrame:
        profiles = self.profiles
        sizes = profiles.state.assign(z=np.abs(profiles.z).max(axis=1))
        return sizes.groupby(profiles.cycle, sort=False).max().reset_index(drop=True)

    def superseded(self) -> np.ndarray:
        """The cycles before the latest reload, at which burnup fell and the shapes jumped."""
        shapes, earlier = self._shapes, np.zeros(len(self.names), dtype=bool)
        starts = np.flatnonzero(np.diff(cycle_timeline(shapes)[1].fuel_cycles))
        if not len(starts):
            return earlier
        gridded = pd.DataFrame(onto_grid(shapes.z, shapes.values, common_grid(shapes.z)))
        changes = (gridded.groupby(shapes.assembly).diff() ** 2).mean(axis=1) ** 0.5
        steps = changes.groupby(shapes.cycle, sort=False).median().to_numpy()[1:]
        reloads = starts[steps[starts] > RELOAD_JUMP * np.nanmedian(steps)]
        return np.isin(self.names, shapes.cycles[: reloads[-1] + 1]) if len(reloads) else earlier

    def scorecard(
        self, model: FluxModel, evaluation: Evaluation | None, learnt: list[str]
    ) -> Scorecard:
        """The card of a model that has `learnt` some cycles, and may have been scored."""
        metrics, held_out = {}, None
        if evaluation:
            metrics = evaluation.metrics
            held_out = self._by_cycle(evaluation.scores.set_index("cycle")["crps"].to_frame("loss"))
        return Scorecard(
            kind="flux",
            inputs=["assembly", *model.state_columns],
            outputs=["shape", "level"] if model.levels else ["shape"],
            units=model.units,
            metrics=metrics,
            **self.card_fields(model, held_out, np.isin(self.names, learnt)),
        )

    @cached_property
    def _shapes(self) -> Profiles:
        live = self.profiles.select(np.nansum(self.profiles.values, axis=1) > 0)
        strays = np.isin(live.cycle, stray_cycles(live))
        if not strays.any():
            return to_shapes(live)
        # On one grid with the rest, a cycle with z in another unit would spoil them all.
        values = np.empty(live.values.shape)
        for rows in (~strays, *(live.cycle == name for name in set(live.cycle[strays]))):
            values[rows] = to_shapes(live.select(rows)).values
        return replace(live, values=values, noise=None)

    def _in_units(self, columns: list[str], units: dict[str, str]) -> Profiles | None:
        """The shapes with a model's state columns and units; None if they cannot have them."""
        shapes = self._shapes
        table = shapes.state.copy()
        table.attrs["units"] = shapes.units
        try:
            states = numbers_in(in_units(table, columns, units), columns)
            z = shapes.z
            if "z" in units and "z" in shapes.units:
                z = convert(z, shapes.units["z"], units["z"], "z")
        except InputError:
            return None
        return replace(shapes, state=pd.DataFrame(states, columns=columns), z=z)

    def _by_cycle(self, wires: pd.DataFrame) -> pd.DataFrame:
        """Scores of wires, indexed by their cycle's name, as scores of cases."""
        cycles = wires.groupby(level=0)
        table = cycles.mean().assign(loss=cycles["loss"].sum(), weight=cycles.size())
        scored = np.isin(self.names, table.index)
        return table.loc[self.names[scored]].set_axis(self.ids[scored])
