"""The Python interface to flux models."""

from typing import Self

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from reactorml.errors import InputError
from reactorml.flux.scans.preprocessing import prepare_profiles
from reactorml.flux.scans.state_columns import MEASUREMENT_COLUMNS
from reactorml.flux.settings import FluxSettings
from reactorml.flux.training import train
from reactorml.names import match_heading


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
        """Train on a table as `read_scans` gives it; see `prepare_profiles` for the columns."""
        for name in MEASUREMENT_COLUMNS:
            # Passing over a `Time` column would leave the counts without their decay correction.
            if (heading := match_heading(name, scans.columns)) not in (None, name):
                raise InputError(
                    f"Rename the column '{heading}' to '{name}', or read the file with "
                    "reactorml.files.flux.scans.read_scans."
                )
        settings = self.settings or FluxSettings()
        training = train(prepare_profiles(scans, settings), settings, self.seed, self.jobs)
        self.model_, self.clusters_ = training.model, training.clusters
        return self

    def predict(self, states: pd.DataFrame) -> pd.DataFrame:
        """Shapes with 95% bands; see `FluxModel.predict`."""
        check_is_fitted(self)
        return self.model_.predict(states)

    def predict_peaking(self, states: pd.DataFrame) -> pd.DataFrame:
        """Each cluster's peaking, with 95% intervals; see `FluxModel.predict_peaking`."""
        check_is_fitted(self)
        return self.model_.predict_peaking(states)
