"""`reactorml surrogate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from reactorml.cli.assimilate import assimilate
from reactorml.cli.campaign import campaign, suggest
from reactorml.cli.evaluate import evaluate
from reactorml.cli.options import Assignments, Jobs, Name, OutFile, OutFolder, Params, Seed
from reactorml.cli.propagate import propagate

app = Typer(help="Build and use a fast stand-in for a slow code.", no_args_is_help=True)

Model = Annotated[
    str,
    Argument(metavar="MODEL", help="A model folder, models:/NAME@champion, or fuel-rod."),
]


@app.command()
def sample(
    priors: Annotated[Path, Argument(metavar="PRIORS", help="YAML: a distribution a parameter.")],
    out: OutFile,
    size: Annotated[int | None, Option("--size", metavar="N", help="Number of cases.")] = None,
    method: Annotated[
        str | None, Option("--method", metavar="NAME", help="random, lhs or sobol.")
    ] = None,
    params: Params = None,
    assignments: Assignments = None,
    seed: Seed = None,
) -> None:
    """Draw the cases for your code to run."""
    from reactorml.files.settings import load_settings
    from reactorml.workflows.surrogate.sample import SampleSettings, sample

    options = {"size": size, "method": method, "seed": seed}
    sample(priors, out, load_settings(SampleSettings, params, assignments or (), **options))


@app.command()
def train(
    table: Annotated[
        Path, Argument(metavar="TABLE", help="A row a run, or a row a step of each run.")
    ],
    out: OutFolder,
    outputs: Annotated[
        list[str] | None,
        Option("--outputs", metavar="COLS", help="Comma-separated columns to predict."),
    ] = None,
    inputs: Annotated[
        list[str] | None,
        Option(
            "--inputs",
            metavar="COLS",
            help="Comma-separated input columns. By default, the others that vary.",
        ),
    ] = None,
    curves: Annotated[
        Path | None,
        Option("--curves", metavar="FILE", help="Each run's curves, a row a step, joined on run."),
    ] = None,
    test: Annotated[
        float | None,
        Option("--test", metavar="FRACTION", help="Share of runs to hold out. 0 cross-validates."),
    ] = None,
    name: Name = None,
    params: Params = None,
    assignments: Assignments = None,
    seed: Seed = None,
    jobs: Jobs = None,
) -> None:
    """Train a surrogate, score it on held-out runs and register it."""
    from reactorml.files.settings import load_settings
    from reactorml.workflows.surrogate.train import train
    from reactorml.workflows.surrogate.train_settings import TrainSettings, column_lists

    options = column_lists(",".join(outputs or ()), ",".join(inputs or ()))
    options |= {"test": test, "name": name, "seed": seed, "jobs": jobs}
    train(table, out, load_settings(TrainSettings, params, assignments or (), **options), curves)


@app.command()
def predict(
    model: Model,
    table: Annotated[Path, Argument(metavar="TABLE", help="A row a case: the model's inputs.")],
    out: OutFile,
    params: Params = None,
    assignments: Assignments = None,
) -> None:
    """Predict each output with its 95% interval."""
    from reactorml.files.settings import load_settings
    from reactorml.simulators.fuel.settings import RodSettings
    from reactorml.workflows.surrogate.predict import predict

    predict(model, table, out, load_settings(RodSettings, params, assignments or ()))


app.command()(evaluate)
app.command()(propagate)
app.command()(assimilate)
app.command()(campaign)
app.command()(suggest)
