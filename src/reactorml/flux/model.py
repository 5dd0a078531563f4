"""A trained flux model, whatever its method, and the table that it predicts."""

from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field, SerializeAsAny

from reactorml.errors import InputError
from reactorml.flux.bands.calibration import Calibration
from reactorml.flux.bands.correlation import ErrorCorrelation
from reactorml.flux.bands.domain import Domain
from reactorml.flux.bands.mixture import Mixture
from reactorml.flux.bands.peaking import COLUMNS, peaking_of_clusters
from reactorml.flux.check.inspector import Inspector
from reactorml.flux.families import restore_regressor
from reactorml.flux.regression.regressor import Regressor
from reactorml.flux.scans.request import BLIND, MAX_PREDICTED_ROWS, Request
from reactorml.flux.trend.core import CoreShape
from reactorml.frames import in_units
from reactorml.stored import Fitted

OUTPUTS = ("mean", "std", "lower", "upper", "model_std", "noise_std")
STATES_PER_BLOCK = 1024


class FluxModel(Fitted):
    """Axial shapes as a function of assembly and reactor state.

    Attributes
    ----------
    grid : ndarray, shape (n_points,), the heights predicted when none are asked for.
    heights : the lowest and highest z at which each assembly was measured.
    inspector : what a check of new scans needs.
    core : the shape that all wires share, to which `regressor` adds each one's departure.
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
    floor: float | None = None
    units: dict[str, str] = Field(default_factory=dict)
    preprocessing: dict[str, Any] = Field(default_factory=dict)

    def mixture(self, assembly: int, states: np.ndarray, z: np.ndarray) -> Mixture:
        """The calibrated prediction at states (k, n_columns) and heights (k, m)."""
        outside = self.domain.overshoot(states, z, *self.heights[assembly])
        mixture = self.regressor.mixture(assembly, states, z)
        if self.core:
            mixture = mixture.plus(*self.core.predict(states, z))
        return mixture.widened(self.calibration.factor(outside)).above(self.floor)

    def in_domain(self, assembly: int, states: np.ndarray, z: np.ndarray) -> np.ndarray:
        """Whether training saw states and heights like these; shape (k, m)."""
        return self.domain.contains(states, z, *self.heights[assembly])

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
        """
        request = self._request(frame)
        if request.z is None and len(frame) * len(self.grid) > MAX_PREDICTED_ROWS:
            raise InputError(
                f"{len(frame):,} states at {len(self.grid):,} heights each are above the limit of "
                f"{MAX_PREDICTED_ROWS:,} predicted rows. Split the table, or give a column z."
            )
        z = np.tile(self.grid, (len(frame), 1)) if request.z is None else request.z[:, None]
        outputs, in_domain = np.empty((len(OUTPUTS), *z.shape)), np.empty(z.shape, dtype=bool)
        for assembly, cluster, rows in request.batches():
            # A row of `rows` is one state, so that a state is solved once for all its heights.
            states, heights = request.states[rows[:, 0]], z[rows].reshape(len(rows), -1)
            mixture = self.mixture(assembly, states, heights)
            if cluster != BLIND:
                mixture = mixture.given(np.full(len(rows), cluster))
            std, noise = mixture.std, np.tensordot(mixture.probability, mixture.noise_variance, 1)
            parts = np.sqrt([np.maximum(std**2 - noise, 0), noise])
            found = np.stack([mixture.mean, std, *mixture.interval(), *parts])
            outputs[:, rows] = found.reshape(len(OUTPUTS), *rows.shape, -1)
            in_domain[rows] = self.in_domain(assembly, states, heights).reshape(*rows.shape, -1)

        repeated = np.repeat(np.arange(len(frame)), z.shape[1])
        table = request.frame.iloc[repeated].reset_index(drop=True)
        columns = dict(zip(OUTPUTS, outputs.reshape(len(OUTPUTS), -1), strict=True))
        spreads = {name: columns.pop(name) for name in OUTPUTS[-2:]}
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
            bottom, top = self.heights[assembly]
            inside = (self.grid >= bottom) & (self.grid <= top)
            grid, errors = self.grid[inside], self.correlation.draws[:, inside]
            for start in range(0, len(own), STATES_PER_BLOCK):
                block = own[start : start + STATES_PER_BLOCK]
                states, z = block.to_numpy()[:, 1:], np.tile(grid, (len(block), 1))
                mixture = self.mixture(assembly, states, z)
                known = self.in_domain(assembly, states, z).all(axis=1)
                for cluster, found in enumerate(peaking_of_clusters(grid, mixture, errors)):
                    labels = self.assemblies[assembly], *states.T, cluster
                    values = *labels, mixture.probability[cluster], *found.T, known
                    tables.append(pd.DataFrame(dict(zip(names, values, strict=True)), block.index))
        if not tables:
            return pd.DataFrame(columns=names)
        return pd.concat(tables).sort_index(kind="stable", ignore_index=True)

    def _request(self, frame: pd.DataFrame) -> Request:
        frame = in_units(frame, ["z", *self.state_columns], self.units)
        return Request(frame, self.assemblies, self.state_columns, self.regressor.n_clusters)
