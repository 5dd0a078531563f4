"""`reactorml surrogate assimilate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reactorml.cli.options import Assignments, Jobs, OutFolder, Params, Seed


def assimilate(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A model folder, models:/NAME@champion, or fuel-rod.")
    ],
    priors: Annotated[
        Path, Option("--priors", metavar="PRIORS", help="YAML: a distribution a parameter.")
    ],
    measurements: Annotated[
        Path,
        Option(
            "--measurements",
            metavar="TABLE",
            help="A row an experiment: its known inputs, then NAME and NAME_std for each output.",
        ),
    ],
    out: OutFolder,
    method: Annotated[
        str | None,
        Option(
            "--method",
            metavar="NAME",
            help="bmc, nuts or ensemble. By default bmc, and chains if its weights collapse.",
        ),
    ] = None,
    covariance: Annotated[
        Path | None,
        Option("--covariance", metavar="FILE", help="The measured values' covariance matrix."),
    ] = None,
    params: Params = None,
    assignments: Assignments = None,
    seed: Seed = None,
    jobs: Jobs = None,
) -> None:
    """Calibrate a model's parameters against measurements."""
    from reactorml.api.uq.settings import AssimilateSettings
    from reactorml.files.settings import load_settings
    from reactorml.workflows.uq.assimilate import assimilate

    settings = load_settings(
        AssimilateSettings, params, assignments or (), method=method, seed=seed, jobs=jobs
    )
    assimilate(model, priors, measurements, out, covariance, settings)
