"""A trained flux model, whatever its method, and the table that it predicts."""

from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, SerializeAsAny

from reactorml.errors import InputError
from reactorml.flux.bands import core_peaks
from reactorml.flux.bands.calibration import Calibration
from reactorml.flux.bands.core_peaks import CoreDraws, axial_peaks
from reactorml.flux.bands.correlation import ErrorCorrelation
from reactorml.flux.bands.domain import Domain
from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.bands.peaking import COLUMNS, peaking_of_clusters
from reactorml.flux.check.inspector import Inspector
from reactorml.flux.families import restore_regressor
from reactorml.flux.layout.neighbours import Borrowing, combined
from reactorml.flux.layout.positions import CoreLayout
from reactorml.flux.levels.model import COLUMNS as LEVEL_COLUMNS
from reactorml.flux.levels.model import Levels
from reactorml.flux.regression.regressor import Regressor
from reactorml.flux.scans.grid import off_grid
from reactorml.flux.scans.request import BLIND, MAX_PREDICTED_ROWS, Request
from reactorml.flux.trend.core import CoreShape
from reactorml.frames import in_units, numbers_in
from reactorml.stored import Fitted

OUTPUTS = ("mean", "std", "lower", "upper", "model_std", "noise_std")
STATES_PER_BLOCK = 1024
MAX_CORE_STATES = 1000


class FluxModel(Fitted):
    """Axial shapes as a function of assembly and reactor state.

    Attributes
    ----------
    assemblies : the positions that were measured.
    grid : ndarray, shape (n_points,), the heights predicted when none are asked for.
    heights : the lowest and highest z at which each assembly was measured.
    inspector : what a check of new scans needs.
    core : the shape that all wires share, to which `regressor` adds each one's departure.
    layout : all positions, `assemblies` first, if their places were given.
    borrowings : for each position that was seldom or never measured, where its shape comes from.
    levels : None where each trace was normalised alone.
    floor : what no shape or bound falls below.
    units : of z and the state columns, where the training's table stated them.
    preprocessing : the settings by which the scans were corrected for decay.
    """

    assemblies: list[str]
    state_columns: list[str]
    grid: np.ndarray
    domain: Domain
    heights: list[list[float]]
    calibration: Calibration
    correlation: ErrorCorrelation
    regressor: Annotated[SerializeAsAny[Regressor], BeforeValidator(restore_regressor)]
    inspector: Inspector | None = None
    core: CoreShape | None = None
    layout: CoreLayout | None = None
    borrowings: dict[str, Borrowing] = Field(default_factory=dict)
    levels: Levels | None = None
    floor: float | None = None
    units: dict[str, str] = Field(default_factory=dict)
    preprocessing: dict[str, Any] = Field(default_factory=dict)

    @property
    def positions(self) -> list[str]:
        """All that can be predicted: `assemblies`, and then the rest of the layout."""
        return self.layout.names if self.layout else self.assemblies

    def span(self, position: int) -> list[float]:
        """The lowest and highest z of a position."""
        measured = position < len(self.heights)
        return self.heights[position] if measured else np.median(self.heights, axis=0).tolist()

    def mixture(self, position: int, states: np.ndarray, z: np.ndarray) -> Mixture:
        """The calibrated prediction at states (k, n_columns) and heights (k, m)."""
        outside = self.domain.overshoot(states, z, *self.span(position))
        mixture = self.departure(position, states, z)
        if self.core:
            mixture = mixture.plus(*self.core.predict(states, z))
        return mixture.widened(self.calibration.factor(outside)).above(self.floor)

    def departure(self, position: int, states: np.ndarray, z: np.ndarray) -> Mixture:
        """What a position adds to the core's shape."""
        if (borrowing := self.borrowings.get(self.positions[position])) is None:
            return self.regressor.mixture(position, states, z)
        parts = [self._source(source, states, z) for source in borrowing.sources]
        borrowed = borrowing.mixture(parts, off_grid(self.grid, borrowing.variance[None], z))
        if position >= len(self.assemblies):
            return borrowed
        return combined(self.regressor.mixture(position, states, z), borrowed)

    def in_domain(self, position: int, states: np.ndarray, z: np.ndarray) -> np.ndarray:
        """Whether training saw states and heights like these; shape (k, m)."""
        return self.domain.contains(states, z, *self.span(position))

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Predict shapes, with the 95% band of a new measurement.

        Parameters
        ----------
        frame : DataFrame
            `assembly` and the state columns; optionally `z` (else each row is repeated along the
            training grid) and `cluster` (else, or where blank, the mixture of all clusters).

        Returns
        -------
        DataFrame
            The rows and columns given, plus `z, mean, std, lower, upper, in_domain`, and the two
            parts of `std`: `model_std`, of the true shape, and `noise_std`, of its measurement.
            A model with levels adds `level`, `level_lower` and `level_upper`.
        """
        request = self._request(frame)
        if request.z is None and len(frame) * len(self.grid) > MAX_PREDICTED_ROWS:
            raise InputError(
                f"{len(frame):,} states at {len(self.grid):,} heights each are above the limit of "
                f"{MAX_PREDICTED_ROWS:,} predicted rows. Split the table, or give a column z."
            )
        z = np.tile(self.grid, (len(frame), 1)) if request.z is None else request.z[:, None]
        outputs, in_domain = np.empty((len(OUTPUTS), *z.shape)), np.empty(z.shape, dtype=bool)
        levels = np.empty((len(frame), len(LEVEL_COLUMNS)))
        for assembly, cluster, rows in request.batches():
            # A row of `rows` is one state, so that a state is solved once for all its heights.
            states, heights = request.states[rows[:, 0]], z[rows].reshape(len(rows), -1)
            mixture = self.mixture(assembly, states, heights)
            if cluster != BLIND:
                mixture = mixture.given(np.full(len(rows), cluster))
            std, noise = mixture.std, mixture.noise
            parts = np.sqrt([np.maximum(std**2 - noise, 0), noise])
            found = np.stack([mixture.mean, std, *mixture.interval(), *parts])
            outputs[:, rows] = found.reshape(len(OUTPUTS), *rows.shape, -1)
            in_domain[rows] = self.in_domain(assembly, states, heights).reshape(*rows.shape, -1)
            if self.levels:
                levels[rows] = self.levels.predict(states, assembly)[:, None]

        repeated = np.repeat(np.arange(len(frame)), z.shape[1])
        table = request.frame.iloc[repeated].reset_index(drop=True)
        columns = dict(zip(OUTPUTS, outputs.reshape(len(OUTPUTS), -1), strict=True))
        spreads = {name: columns.pop(name) for name in OUTPUTS[-2:]}
        if self.levels:
            spreads |= dict(zip(LEVEL_COLUMNS, levels[repeated].T, strict=True))
        return table.assign(z=z.ravel(), **columns, in_domain=in_domain.ravel(), **spreads)

    def predict_peaking(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Each cluster's peaking, for each distinct assembly and state of a table for `predict`.

        A mixture's mean is a shape that never occurs, so clusters are not averaged.

        Returns
        -------
        DataFrame
            `assembly`, the state columns, `cluster, probability`, then `peaking_factor`,
            `peak_position` and `axial_offset`, each with `_lower` and `_upper`, and `in_domain`.
        """
        request = self._request(frame)
        asked = pd.DataFrame(np.column_stack([request.assembly, request.states])).drop_duplicates()
        names = ["assembly", *self.state_columns, "cluster", "probability", *COLUMNS, "in_domain"]
        tables = []
        for assembly, own in asked.groupby(asked[0].astype(int)):
            bottom, top = self.span(assembly)
            inside = (self.grid >= bottom) & (self.grid <= top)
            grid, errors = self.grid[inside], self.correlation.draws[:, inside]
            for start in range(0, len(own), STATES_PER_BLOCK):
                block = own[start : start + STATES_PER_BLOCK]
                states, z = block.to_numpy()[:, 1:], np.tile(grid, (len(block), 1))
                mixture = self.mixture(assembly, states, z)
                known = self.in_domain(assembly, states, z).all(axis=1)
                for cluster, found in enumerate(peaking_of_clusters(grid, mixture, errors)):
                    labels = self.positions[assembly], *states.T, cluster
                    values = *labels, mixture.probability[cluster], *found.T, known
                    tables.append(pd.DataFrame(dict(zip(names, values, strict=True)), block.index))
        if not tables:
            return pd.DataFrame(columns=names)
        return pd.concat(tables).sort_index(kind="stable", ignore_index=True)

    def predict_core(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The whole core's peaking, for each distinct state of a table.

        Returns
        -------
        DataFrame
            The state columns; `radial_peaking` and `peaking_3d`, each with `_lower`, `_upper` and a
            one-sided `_bound`; where they lie; with a layout, the same as `whole_core_...`; and
            `in_domain`.
        """
        if self.levels is None:
            raise InputError(
                "This model has no levels, so it cannot give the core's peaking. Train it on "
                "scans that were not each normalised alone."
            )
        frame = in_units(frame, self.state_columns, self.units)
        states = numbers_in(frame, self.state_columns)
        states = states[np.sort(np.unique(states, axis=0, return_index=True)[1])]
        if len(states) > MAX_CORE_STATES:
            raise InputError(
                f"{len(states):,} states are above the limit of {MAX_CORE_STATES:,} for the core's "
                "peaking. Split the table."
            )
        rows = [self._core_draws(self.levels, state[None]).summary() for state in states]
        table = pd.DataFrame(states, columns=self.state_columns)
        table = table.join(pd.DataFrame(rows, columns=None if rows else core_peaks.COLUMNS))
        z = np.full((len(states), 1), self.span(0)[0])
        return table.assign(in_domain=self.in_domain(0, states, z)[:, 0])

    def _core_draws(self, levels: Levels, state: np.ndarray) -> CoreDraws:
        """All positions err alike with the core's shape, and each on its own besides."""
        random, errors = np.random.default_rng(0), self.correlation.draws
        peaks = []
        for position in range(len(self.positions)):
            bottom, top = self.span(position)
            inside = (self.grid >= bottom) & (self.grid <= top)
            z, shared = self.grid[None, inside], errors[:, inside]
            mixture = self.mixture(position, state, z)
            cluster = random.choice(len(mixture.probability), len(errors), p=mixture.probability)
            variance = mixture.model_variance[cluster, 0]
            core = self.core.predict(state, z)[1] * self.calibration.inside**2 if self.core else 0
            core = np.minimum(core, variance)
            shapes = mixture.means[cluster, 0] + np.sqrt(core) * shared
            shapes += np.sqrt(variance - core) * random.permutation(shared)
            peaks.append(axial_peaks(z[0], shapes, mixed=len(mixture.probability) > 1))
        axial, heights = zip(*peaks, strict=True)
        drawn = levels.belief(state[0]).draws(len(errors), random)
        instrumented = np.arange(len(peaks)) < len(self.assemblies)
        return CoreDraws(self.positions, drawn, np.transpose(axial), list(heights), instrumented)

    def _source(self, position: int, states: np.ndarray, z: np.ndarray) -> Mixture:
        """The regressor's answer, remembered because many positions borrow from each source."""
        key = states.tobytes(), z.tobytes()
        asked, answer = self._answers.get(position, (None, None))
        if answer is None or asked != key:
            answer = self.regressor.mixture(position, states, z)
            self._answers[position] = key, answer
        return answer

    @cached_property
    def _answers(self) -> dict[int, tuple[tuple[bytes, bytes], Mixture]]:
        return {}

    def _request(self, frame: pd.DataFrame) -> Request:
        frame = in_units(frame, ["z", *self.state_columns], self.units)
        n_clusters = self.regressor.n_clusters + [1] * (len(self.positions) - len(self.assemblies))
        return Request(frame, self.positions, self.state_columns, n_clusters)
