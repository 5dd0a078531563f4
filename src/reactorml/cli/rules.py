"""`reactorml rules`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from reactorml.cli.options import Assignments, Jobs, Model, Name, OutFolder, Params, Seed
from reactorml.cli.patterns import patterns

app = Typer(help="Find the operator actions that precede plant events.", no_args_is_help=True)

Logs = Annotated[
    list[Path],
    Argument(metavar="LOG...", help="Historian exports, wide or long, sampled or change-only."),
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


app.command()(patterns)
