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

SAMPLES, INFORMED, DISCREPANCY = "samples.csv", "informed.csv", "discrepancy.json"


class AssimilationResult(Result):
    """What `assimilate` found. `propagate` takes it as its `posterior`.

    Attributes
    ----------
    summary, samples, informed, correlations, validation, misfits : the tables of the command's
        files, of which the first is `posterior.csv`.
    modes, discrepancy : likewise, or None if there is one mode, or no discrepancy was learned.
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
        self.correlations, self.validation = posterior.correlations, posterior.validation
        self.misfits, self.modes = posterior.misfits, posterior.modes
        self.discrepancy = posterior.discrepancies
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
        tables = {
            "posterior.csv": self.summary,
            SAMPLES: self.samples,
            INFORMED: self.informed,
            "correlations.csv": self.correlations.rename_axis("parameter").reset_index(),
            "plots/convergence.csv": self.posterior.convergence,
            "validation.csv": self.validation,
            "misfits.csv": self.misfits,
            "modes.csv": self.modes,
            "discrepancy.csv": self.discrepancy,
        }
        return {name: table for name, table in tables.items() if table is not None}

    @property
    def _moments(self) -> pd.DataFrame:
        return self.summary.set_index("name")[["mean", "std"]]

    def _documents(self) -> dict[str, Any]:
        described = {"method": self.method, "origin": self.origin}
        moments = {"posterior": self._moments.to_dict("index")}
        metrics: dict[str, Any] = self.diagnostics | described | moments
        if self.experiments.units:
            metrics["units"] = self.experiments.units
        if (discrepancy := self.posterior.discrepancy) is None:
            return {METRICS: metrics}
        metrics["discrepancy"] = "set" if self.discrepancy is None else "learned"
        return {METRICS: metrics, DISCREPANCY: discrepancy.model_dump()}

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
    table, experiments = read_measurements(
        table, covariance, analysed.model, settings.curve_correlation
    )
    posterior = calibration.assimilate(
        analysed.model, prior, experiments, settings, settings.seed, settings.jobs
    )
    origin = settings.origin or stated_origin(table, "measured")
    return AssimilationResult(posterior, experiments, origin, analysed.training_runs)
