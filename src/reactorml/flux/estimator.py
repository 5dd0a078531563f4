"""The Python interface to flux models."""

from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from reactorml.estimators import SettingsEstimator
from reactorml.files.flux.positions import read_layout
from reactorml.files.flux.scans import ScanLayout, Table, Tables, read_scans, read_states
from reactorml.flux.cases import FluxCases
from reactorml.flux.evaluation import score
from reactorml.flux.model import FluxModel
from reactorml.flux.scans.preprocessing import prepare_profiles
from reactorml.flux.settings import FluxSettings
from reactorml.flux.training import train
from reactorml.frames import in_units
from reactorml.stored import Scorecard


class RegressorSettings(FluxSettings, ScanLayout):
    """How scans are read, and what is learnt from them."""


class FluxRegressor(SettingsEstimator[RegressorSettings]):
    """Learns the flux from scans. Its keyword arguments are the settings of `flux train`.

    Attributes
    ----------
    model_ : FluxModel
    clusters_ : dict of AssemblyClusters, by assembly
    learnt_ : the ids of the cycles that it was given.
    """

    settings_class = RegressorSettings
    model_: FluxModel

    def fit(
        self, X: Tables, y: None = None, states: Table | None = None, layout: Table | None = None
    ) -> Self:
        """Train on all the scans in X: a table, a file, a folder, or several.

        `states` holds each cycle's state if the scans do not, and `layout` each position's x and y.
        """
        settings, seed = self.resolved_settings(), self.resolved_seed()
        profiles = prepare_profiles(_read(X, states, settings), settings)
        positions = None if layout is None else read_layout(layout)
        training = train(profiles, settings, seed, self.resolved_jobs(), layout=positions)
        self.settings_, self.seed_, self._training = settings, seed, training
        self.model_, self.clusters_ = training.model, training.clusters
        self._cases = FluxCases(profiles)
        self.learnt_ = self._cases.ids.tolist()
        return self

    def predict(
        self, X: Table, return_std: bool = False
    ) -> pd.DataFrame | tuple[np.ndarray, np.ndarray]:
        """The table of `FluxModel.predict` or, with `return_std`, only its `mean` and `std`."""
        states = self._states(X)
        table = self.model_.predict(states)
        return (table["mean"].to_numpy(), table["std"].to_numpy()) if return_std else table

    def predict_peaking(self, X: Table) -> pd.DataFrame:
        """Each cluster's peaking, with 95% intervals; see `FluxModel.predict_peaking`."""
        states = self._states(X)
        return self.model_.predict_peaking(states)

    def predict_core(self, X: Table) -> pd.DataFrame:
        """The core's radial and three-dimensional peaking; see `FluxModel.predict_core`."""
        states = self._states(X)
        return self.model_.predict_core(states)

    def score(self, X: Tables, y: None = None, states: Table | None = None) -> float:
        """Minus the mean CRPS of later scans, each cycle forecast in turn. Higher is better."""
        check_is_fitted(self)
        model = self.model_
        scans = in_units(_read(X, states, self.settings_), ["z", *model.state_columns], model.units)
        settings = self.settings_.model_copy(update={"state": model.state_columns})
        return -float(score(self._training, prepare_profiles(scans, settings))[0]["crps"].mean())

    def scorecard(self) -> Scorecard:
        return self._cases.scorecard(self.model_, None, self._training.shapes.cycles)

    def _states(self, X: Table) -> pd.DataFrame:
        check_is_fitted(self)
        return read_states(X if isinstance(X, pd.DataFrame) else Path(X), self.settings_)


def _read(scans: Tables, states: Table | None, settings: RegressorSettings) -> pd.DataFrame:
    given = settings.model_fields_set & set(ScanLayout.model_fields)
    return read_scans(scans, states=states, **settings.model_dump(include=given))
