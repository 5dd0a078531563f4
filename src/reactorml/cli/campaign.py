"""`reactorml surrogate campaign` and `suggest`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reactorml.cli.evaluate import Cases, Command, Results, RetryFailed, Templates, Timeout
from reactorml.cli.options import Assignments, Jobs, Model, Name, OutFile, OutFolder, Params, Seed

PRIORS_HELP = "YAML: a distribution or number an input."
Measurements = Annotated[
    Path | None,
    Option("--measurements", metavar="TABLE", help="Aim at the posterior that these give."),
]
Covariance = Annotated[
    Path | None,
    Option("--covariance", metavar="FILE", help="The measured values' covariance matrix."),
]


def campaign(
    priors: Annotated[Path, Argument(metavar="PRIORS", help=PRIORS_HELP)],
    out: OutFolder,
    runs: Annotated[
        int | None, Option("--runs", metavar="N", help="The most runs to make.")
    ] = None,
    command: Command = None,
    outputs: Annotated[
        list[str] | None, Option("--outputs", metavar="COLS", help="Comma-separated outputs.")
    ] = None,
    measurements: Measurements = None,
    covariance: Covariance = None,
    start: Annotated[
        Path | None, Option("--start", metavar="TABLE", help="Runs that were made before.")
    ] = None,
    templates: Templates = None,
    results: Results = None,
    timeout: Timeout = None,
    cases: Cases = None,
    retry_failed: RetryFailed = False,
    name: Name = None,
    params: Params = None,
    assignments: Assignments = None,
    seed: Seed = None,
    jobs: Jobs = None,
) -> None:
    """Run your code where its runs are worth most, and register their surrogate.

    The runs aim at accuracy, at a limit with --set limits.OUTPUT.upper=VALUE, or at a calibration.
    """
    from reactorml.files.settings import load_settings
    from reactorml.workflows.uq.campaign import RecordedCampaignSettings, campaign

    settings = load_settings(
        RecordedCampaignSettings,
        params,
        assignments or (),
        runs=runs,
        command=command,
        outputs=",".join(outputs or ()) or None,
        templates=templates or None,
        results=results,
        timeout=timeout,
        cases=cases,
        retry_failed=retry_failed or None,
        name=name,
        seed=seed,
        jobs=jobs,
    )
    campaign(priors, out, settings, measurements, covariance, start)


def suggest(
    model: Model,
    priors: Annotated[Path, Option("--priors", metavar="PRIORS", help=PRIORS_HELP)],
    out: OutFile,
    size: Annotated[int | None, Option("--size", metavar="K", help="Number of cases.")] = None,
    runs: Annotated[
        Path | None,
        Option("--runs", metavar="TABLE", help="All runs so far. By default, the model's own."),
    ] = None,
    measurements: Measurements = None,
    covariance: Covariance = None,
    params: Params = None,
    assignments: Assignments = None,
    seed: Seed = None,
) -> None:
    """Choose the next cases for a code that you run by hand or on a queue.

    They aim at accuracy, at a limit with --set limits.OUTPUT.upper=VALUE, or at a calibration.
    """
    from reactorml.api.campaign.settings import SuggestSettings
    from reactorml.files.settings import load_settings
    from reactorml.workflows.uq.suggest import suggest

    settings = load_settings(SuggestSettings, params, assignments or (), size=size, seed=seed)
    suggest(model, priors, out, settings, runs, measurements, covariance)
