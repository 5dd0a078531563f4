"""`reactorml init` and `reactorml pin`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, echo, prompt

from reactorml.cli.flux import State, States
from reactorml.cli.options import Assignments, Jobs, Name, Params, Seed

app = Typer(help="Make a workspace, with git and DVC, around your data.", no_args_is_help=True)

Folder = Annotated[Path, Argument(metavar="DIR", help="The workspace, new or existing.")]
Data = Annotated[
    list[Path],
    Option("--data", metavar="FILE", help="A file of data, or a folder of them. Repeatable."),
]


@app.command()
def flux(
    folder: Folder,
    data: Data,
    states: States = None,
    state: State = None,
    name: Name = None,
    params: Params = None,
    assignments: Assignments = None,
    seed: Seed = None,
    jobs: Jobs = None,
) -> None:
    """For axial flux scans."""
    from reactorml.files.settings import load_settings
    from reactorml.workflows.flux.train_settings import TrainSettings
    from reactorml.workspace.init.init import init

    options = {"state": state, "name": name, "seed": seed, "jobs": jobs}
    init(folder, data, load_settings(TrainSettings, params, assignments or (), **options), states)


@app.command()
def surrogate(
    folder: Folder,
    data: Annotated[Path, Option("--data", metavar="FILE", help="A row a run.")],
    outputs: Annotated[
        list[str] | None,
        Option("--outputs", metavar="COLS", help="Comma-separated columns to predict."),
    ] = None,
    inputs: Annotated[
        list[str] | None,
        Option("--inputs", metavar="COLS", help="By default, the other numbers that vary."),
    ] = None,
    name: Name = None,
    params: Params = None,
    assignments: Assignments = None,
    seed: Seed = None,
    jobs: Jobs = None,
) -> None:
    """For a table of a code's runs."""
    from reactorml.files.settings import load_settings
    from reactorml.workflows.surrogate.train_settings import TrainSettings, column_lists
    from reactorml.workspace.init.init import init

    options = column_lists(",".join(outputs or ()), ",".join(inputs or ()))
    options |= {"name": name, "seed": seed, "jobs": jobs}
    settings = load_settings(TrainSettings, params, assignments or (), **options)
    is_terminal = sys.stdin.isatty() and sys.stderr.isatty()
    init(folder, [data], settings, ask=_ask_outputs if is_terminal else None)


@app.command()
def rules(
    folder: Folder,
    data: Data,
    name: Name = None,
    params: Params = None,
    assignments: Assignments = None,
    seed: Seed = None,
    jobs: Jobs = None,
) -> None:
    """For plant historian exports."""
    from reactorml.files.settings import load_settings
    from reactorml.workflows.rules.mine_settings import MineSettings
    from reactorml.workspace.init.init import init

    options = {"name": name, "seed": seed, "jobs": jobs}
    init(folder, data, load_settings(MineSettings, params, assignments or (), **options))


def pin(
    check: Annotated[
        bool, Option("--check", help="Change nothing, and warn if another one is recorded.")
    ] = False,
) -> None:
    """Record this reactorml in the workspace, after an upgrade."""
    from reactorml.workspace.init.environment import pin

    pin(Path(), check)


def _ask_outputs(columns: list[str]) -> str:
    echo(f"The table's columns are: {', '.join(columns)}.", err=True)
    return prompt("Which are the code's outputs? Name them all, with commas", err=True)
