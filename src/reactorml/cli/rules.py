"""`reactorml rules`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from reactorml.cli.options import Assignments, Jobs, Model, Name, OutFolder, Params, Seed
from reactorml.cli.patterns import patterns

app = Typer(help="Find the operator actions that precede plant events.", no_args_is_help=True)

Logs = Annotated[
    list[Path],
    Argument(metavar="LOG...", help="Historian exports, wide or long, or journals of alarms."),
]


@app.command()
def mine(
    logs: Logs,
    out: OutFolder,
    name: Name = None,
    params: Params = None,
    assignments: Assignments = None,
    seed: Seed = None,
    jobs: Jobs = None,
) -> None:
    """Find rules, score them on held-out batches and register them."""
    from reactorml.files.settings import load_settings
    from reactorml.workflows.rules.mine import mine
    from reactorml.workflows.rules.mine_settings import MineSettings

    given = {"name": name, "seed": seed, "jobs": jobs}
    mine(logs, out, load_settings(MineSettings, params, assignments or (), **given))


@app.command()
def match(
    model: Model,
    logs: Logs,
    out: OutFolder,
    params: Params = None,
    assignments: Assignments = None,
) -> None:
    """Show where each rule fires in new logs, and whether its event follows."""
    from reactorml.files.settings import load_settings
    from reactorml.workflows.rules.match import MatchSettings, match

    match(model, logs, out, load_settings(MatchSettings, params, assignments or ()))


@app.command()
def watch(
    model: Model,
    path: Annotated[
        Path, Argument(metavar="PATH", help="A growing text log, or a folder of them.")
    ],
    state: Annotated[
        Path | None,
        Option("--state", metavar="FILE", help="Where to note how far it has come."),
    ] = None,
    once: Annotated[bool, Option("--once", help="Stop when all that is there is read.")] = False,
    params: Params = None,
    assignments: Assignments = None,
) -> None:
    """Follow a growing log, and print a JSON line for each warning and for its outcome."""
    from reactorml.files.settings import load_settings
    from reactorml.rules.log.settings import LogSettings
    from reactorml.workflows.rules.watch import watch

    watch(model, path, state, once, load_settings(LogSettings, params, assignments or ()))


app.command()(patterns)
