"""`assimilate`: calibrate a model's parameters against measurements."""

import os
from collections.abc import Mapping
from typing import Any

import pandas as pd

from reactorml.api.origin import stated_origin
from reactorml.api.results import METRICS, Result
from reactorml.api.uq.measurements import Covariance, measurements_table, read_measurements, roles
from reactorml.api.uq.models import open_analysed
from reactorml.api.uq.settings import AssimilateSettings, amended
from reactorml.files.priors import read_priors
from reactorml.priors import Priors
from reactorml.reports.uq.assimilation import assimilation_report
from reactorml.reports.uq.assimilation_findings import findings
from reactorml.stored import Origin
from reactorml.uq.assimilation import calibration
from reactorml.uq.assimilation.experiments import Experiments
from reactorml.uq.assimilation.posterior import Posterior

SAMPLES, INFORMED = "samples.csv", "informed.csv"


class AssimilationResult(Result):
    """What `assimilate` found. `propagate` takes it as its `posterior`.

    Attributes
    ----------
    summary, samples, informed, correlations : the tables of the command's files.
    diagnostics : the figures of `metrics.json`.
    """

    def __init__(
        self,
        posterior: Posterior,
        experiments: Experiments,
        origin: Origin,
        training_runs: int | None = None,
    ) -> None:
        self.posterior, self.experiments, self.origin = posterior, experiments, origin
        self.method, self.summary = posterior.method, posterior.summary
        self.samples, self.informed = posterior.samples, posterior.informed
        self.correlations = posterior.correlations
        self.diagnostics = posterior.diagnostics | (
            {"training_runs": training_runs} if training_runs else {}
        )
        self.findings = findings(posterior, experiments)

    @property
    def metrics(self) -> dict[str, float]:
        """The diagnostics, then `mean.NAME` and `std.NAME`."""
        moments = self._moments.stack().items()
        return self.diagnostics | {f"{kind}.{name}": value for (name, kind), value in moments}

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "posterior.csv": self.summary,
            SAMPLES: self.samples,
            INFORMED: self.informed,
            "correlations.csv": self.correlations.rename_axis("parameter").reset_index(),
            "plots/convergence.csv": self.posterior.convergence,
        }

    @property
    def _moments(self) -> pd.DataFrame:
        return self.summary.set_index("name")[["mean", "std"]]

    def _documents(self) -> dict[str, Any]:
        described = {"method": self.method, "origin": self.origin}
        moments = {"posterior": self._moments.to_dict("index")}
        return {METRICS: self.diagnostics | described | moments}

    def _page(self) -> str:
        return assimilation_report(self.posterior, self.experiments, self.origin)


def assimilate(
    model: Any,
    priors: Priors | Mapping[str, Any] | str | os.PathLike[str],
    measurements: pd.DataFrame | str | os.PathLike[str],
    *,
    covariance: Covariance | None = None,
    settings: AssimilateSettings | None = None,
    random_state: int | None = None,
    n_jobs: int | None = None,
    **keywords: Any,
) -> AssimilationResult:
    """Calibrate the parameters that have a distribution in `priors`, as the command does.

    Parameters
    ----------
    model : a fitted estimator, a loaded model, a folder, `models:/NAME@champion`, `fuel-rod`, or
        a function whose arguments are named as the inputs.
    measurements : a row an experiment: its known inputs, then NAME and NAME_std for each output.
    covariance : of the measured values, in place of their standard deviations.
    n_jobs : threads. By default, or at -1, one a core.
    keywords : the command's settings, such as `method="bmc"`. They amend `settings`.
    """
    jobs = None if n_jobs == -1 else n_jobs
    settings = amended(AssimilateSettings, settings, keywords, seed=random_state, jobs=jobs)
    prior, table = read_priors(priors), measurements_table(measurements)
    analysed = open_analysed(model, settings, prior, *roles(table))
    table, experiments = read_measurements(table, covariance, analysed.model)
    posterior = calibration.assimilate(
        analysed.model, prior, experiments, settings, settings.seed, settings.jobs
    )
    origin = settings.origin or stated_origin(table, "measured")
    return AssimilationResult(posterior, experiments, origin, analysed.training_runs)
