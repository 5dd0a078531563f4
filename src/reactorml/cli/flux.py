"""`reactorml flux`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from reactorml.cli.options import Assignments, Jobs, Model, Name, OutFile, OutFolder, Params, Seed

app = Typer(help="Cluster, learn, predict and check axial flux profiles.", no_args_is_help=True)

Data = Annotated[
    list[Path],
    Argument(
        metavar="DATA...", help="Files or folders of scans: cycle, assembly, z, counts, states."
    ),
]
States = Annotated[
    Path | None,
    Option("--states", metavar="FILE", help="The state of each cycle, if DATA does not hold it."),
]
State = Annotated[
    list[str] | None,
    Option(
        "--state",
        metavar="COLS",
        help="Comma-separated state columns. By default, the numbers constant within each cycle.",
    ),
]


@app.command()
def cluster(
    data: Data,
    out: OutFolder,
    states: States = None,
    state: State = None,
    params: Params = None,
    assignments: Assignments = None,
    seed: Seed = None,
    jobs: Jobs = None,
) -> None:
    """Find groups of shapes in each assembly."""
    from reactorml.files.settings import load_settings
    from reactorml.workflows.flux.cluster import FluxClusterSettings, cluster

    options = {"state": ",".join(state or ()) or None, "seed": seed, "jobs": jobs}
    cluster(
        data, out, load_settings(FluxClusterSettings, params, assignments or (), **options), states
    )


@app.command()
def train(
    data: Data,
    out: OutFolder,
    states: States = None,
    state: State = None,
    layout: Annotated[
        Path | None,
        Option("--layout", metavar="FILE", help="assembly, x and y of all positions of the core."),
    ] = None,
    model: Annotated[
        str | None, Option("--model", metavar="KIND", help="gp (the default), dropout or all.")
    ] = None,
    test: Annotated[
        str | None,
        Option(
            "--test",
            metavar="N|CYCLES",
            help="Hold out the N latest cycles, or these comma-separated ones. 0 cross-validates.",
        ),
    ] = None,
    name: Name = None,
    params: Params = None,
    assignments: Assignments = None,
    seed: Seed = None,
    jobs: Jobs = None,
) -> None:
    """Train a model, score it on held-out cycles and register it."""
    from reactorml.files.settings import load_settings
    from reactorml.workflows.flux.train import train
    from reactorml.workflows.flux.train_settings import TrainSettings

    settings = load_settings(
        TrainSettings,
        params,
        assignments or (),
        model=model,
        state=",".join(state or ()) or None,
        test=test,
        name=name,
        seed=seed,
        jobs=jobs,
    )
    train(data, out, settings, states, layout)


@app.command()
def predict(
    model: Model,
    states: Annotated[
        Path,
        Argument(metavar="STATES", help="assembly, the state columns, optionally z and cluster."),
    ],
    out: OutFile,
    params: Params = None,
    assignments: Assignments = None,
) -> None:
    """Predict shapes and levels with 95% bands, and their peaking in files beside FILE."""
    from reactorml.files.settings import load_settings
    from reactorml.workflows.flux.predict import PredictSettings, predict

    predict(model, states, out, load_settings(PredictSettings, params, assignments or ()))


@app.command()
def check(
    model: Annotated[
        str,
        Argument(
            metavar="MODEL",
            help="A model folder, models:/NAME@champion, or peers for the file's other traces.",
        ),
    ],
    data: Data,
    out: OutFolder,
    states: States = None,
    cycles: Annotated[
        str | None,
        Option(
            "--cycles",
            metavar="N|CYCLES",
            help="Check only the N latest cycles, or these comma-separated ones.",
        ),
    ] = None,
    strict: Annotated[
        bool,
        Option(
            "--strict",
            help="Exit with 1 if any wire is faulty or unjudged, or a limit may be passed.",
        ),
    ] = False,
    params: Params = None,
    assignments: Assignments = None,
    seed: Seed = None,
) -> None:
    """Find, name and repair faulty scans."""
    from reactorml.api.flux import ScanCheckSettings
    from reactorml.files.settings import load_settings
    from reactorml.workflows.flux.check import check

    settings = load_settings(ScanCheckSettings, params, assignments or (), cycles=cycles, seed=seed)
    not_passed = check(model, data, out, settings, states)
    if strict and not_passed:
        raise Exit(1)


@app.command()
def convert_beavrs(
    checkout: Annotated[
        Path, Argument(metavar="CHECKOUT", help="A copy of github.com/mit-crpg/BEAVRS.")
    ],
    out: OutFile,
) -> None:
    """Turn the BEAVRS flux maps into one table."""
    from reactorml.workflows.flux.beavrs import convert_beavrs

    convert_beavrs(checkout=checkout, out=out)
