"""`reactorml models`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer, echo

from reactorml.cli.display import print_listings

app = Typer(help="Inspect the registry and choose champions.", no_args_is_help=True)

Name = Annotated[str, Argument(metavar="NAME", help="A name in the registry.")]
Version = Annotated[str | None, Argument(metavar="[VERSION]", help="A number or an alias.")]


@app.command("list")
def list_models() -> None:
    """List the registered models and their champions."""
    from reactorml.workspace.models import list_models

    print_listings(list_models())


@app.command()
def show(
    name: Name,
    version: Version = None,
    commands: Annotated[
        bool, Option("--commands", help="Print only the commands that rebuild it, to pipe to sh.")
    ] = False,
) -> None:
    """Show a model's versions, what made one of them, and the commands that rebuild it.

    That is VERSION, else the champion, else the latest.
    """
    from reactorml.workspace.models import show_model

    listings, script = show_model(name, version)
    if not commands:
        print_listings(listings)
    if script is None:
        raise Exit(2)
    echo(script if commands else f"To rebuild it\n{script}")


@app.command()
def promote(
    name: Name,
    version: Version = None,
    reason: Annotated[
        str, Option("--reason", metavar="TEXT", help="Why, for the model's history.")
    ] = "no reason given",
) -> None:
    """Make a version the champion, and pin it.

    That is VERSION, else the challenger. An older version rolls the model back.
    """
    from reactorml.workspace.models import promote_model

    promote_model(name, version, reason)


@app.command()
def unpin(name: Name) -> None:
    """Let better trainings replace a champion chosen by hand."""
    from reactorml.workspace.models import unpin_model

    unpin_model(name)


@app.command()
def register(
    folders: Annotated[
        list[Path], Argument(metavar="FOLDER...", help="Model folders, each DIR/model.")
    ],
    names: Annotated[
        list[str],
        Option(
            "--name", metavar="NAME", help="Name in the registry: one for each folder, in order."
        ),
    ],
) -> None:
    """Register each model folder, unless it has a version, and judge it."""
    from reactorml.workflows.registering import register_models

    register_models(folders, names)
