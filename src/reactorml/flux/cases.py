"""A history's cycles as the cases on which flux models are compared."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from reactorml.cases import Cases, content_id
from reactorml.flux.evaluation import Evaluation, nrmse
from reactorml.flux.model import FluxModel
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.scans.shapes import stray_cycles, to_shapes
from reactorml.stored import Scorecard

SCORES = ["loss", "nrmse_blind", "coverage", "width"]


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
        return card.kind == "flux" and set(card.inputs) <= {"assembly", *self.profiles.state}

    def score(self, model: FluxModel, chosen: np.ndarray) -> pd.DataFrame:
        shapes, tables = self._shapes, []
        wanted = np.isin(shapes.cycle, self.names[chosen])
        for number, assembly in enumerate(model.assemblies):
            own = shapes.select(wanted & (shapes.assembly == assembly))
            if not len(own):
                continue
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
            outputs=["shape"],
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

    def _by_cycle(self, wires: pd.DataFrame) -> pd.DataFrame:
        """Scores of wires, indexed by their cycle's name, as scores of cases."""
        cycles = wires.groupby(level=0)
        table = cycles.mean().assign(loss=cycles["loss"].sum(), weight=cycles.size())
        scored = np.isin(self.names, table.index)
        return table.loc[self.names[scored]].set_axis(self.ids[scored])
