"""The Python interface to flux models."""

from typing import Self

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from reactorml.flux.preprocessing import prepare_profiles
from reactorml.flux.settings import FluxSettings
from reactorml.flux.training import train


class FluxRegressor(BaseEstimator):
    """Learns axial shapes from a long table of scans.

    Attributes
    ----------
    model_ : FluxModel
    clusters_ : dict of AssemblyClusters, by assembly
    """

    def __init__(self, settings: FluxSettings | None = None, seed: int = 0, jobs: int = 1) -> None:
        self.settings = settings
        self.seed = seed
        self.jobs = jobs

    def fit(self, scans: pd.DataFrame, y: None = None) -> Self:
        """Train on `cycle, assembly, z, counts` and state columns; see `prepare_profiles`."""
        settings = self.settings or FluxSettings()
        training = train(prepare_profiles(scans, settings), settings, self.seed, self.jobs)
        self.model_, self.clusters_ = training.model, training.clusters
        return self

    def predict(self, states: pd.DataFrame) -> pd.DataFrame:
        """Shapes with 95% bands; see `FluxModel.predict`."""
        check_is_fitted(self)
        return self.model_.predict(states)
