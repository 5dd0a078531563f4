"""`reactorml surrogate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from reactorml.cli.assimilate import assimilate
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
    table: Annotated[Path, Argument(metavar="TABLE", help="A row a run: inputs and outputs.")],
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
            help="Comma-separated input columns. By default, the other numbers that vary.",
        ),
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
    from reactorml.workflows.surrogate.train import train

    train(
        table=table,
        out=out,
        outputs=",".join(outputs or ()) or None,
        inputs=",".join(inputs or ()) or None,
        test=test,
        name=name,
        params=params,
        assignments=assignments or (),
        seed=seed,
        jobs=jobs,
    )


@app.command()
def predict(
    model: Model,
    table: Annotated[Path, Argument(metavar="TABLE", help="A row a case: the model's inputs.")],
    out: OutFile,
    params: Params = None,
    assignments: Assignments = None,
) -> None:
    """Predict each output with its 95% interval."""
    from reactorml.workflows.surrogate.predict import predict

    predict(model=model, table=table, out=out, params=params, assignments=assignments or ())


app.command()(evaluate)
app.command()(propagate)
app.command()(assimilate)
