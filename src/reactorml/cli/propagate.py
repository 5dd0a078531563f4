"""`reactorml surrogate propagate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reactorml.cli.options import Assignments, OutFolder, Params, Seed


def propagate(
    model: Annotated[
        str, Argument(metavar="MODEL", help="A model folder, models:/NAME@champion, or fuel-rod.")
    ],
    priors: Annotated[
        Path, Option("--priors", metavar="PRIORS", help="YAML: a distribution or number an input.")
    ],
    out: OutFolder,
    posterior: Annotated[
        Path | None,
        Option("--posterior", metavar="DIR", help="Draw the parameters that were assimilated."),
    ] = None,
    runs: Annotated[
        Path | None,
        Option("--runs", metavar="TABLE", help="Random runs of the code, for Wilks' 95/95 limits."),
    ] = None,
    params: Params = None,
    assignments: Assignments = None,
    seed: Seed = None,
) -> None:
    """Find the outputs' distributions, their Sobol indices and the chance of passing a limit.

    Give a limit as --set limits.OUTPUT.upper=VALUE, or with lower.
    """
    from reactorml.api.uq.settings import PropagateSettings
    from reactorml.files.settings import load_settings
    from reactorml.workflows.uq.propagate import propagate

    settings = load_settings(PropagateSettings, params, assignments or (), seed=seed)
    propagate(model, priors, out, posterior, runs, settings)
