"""The `reactorml` command. Commands import their workflow when run, to keep `--help` quick."""

import atexit
import gc
import sys
from typing import Annotated, NoReturn

import typer

from reactorml import __version__
from reactorml.cli import flux, init, models, rules, simulate, surrogate, workspace
from reactorml.cli.display import showing_messages
from reactorml.errors import InputError

app = typer.Typer(
    help="Validated, registered models from a reactor team's own files.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    # Rich's tracebacks can print local variables, which hold plant data.
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"reactorml {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


app.add_typer(init.app, name="init")
app.command()(init.pin)
app.add_typer(workspace.app)
app.add_typer(flux.app, name="flux")
app.add_typer(surrogate.app, name="surrogate")
app.add_typer(rules.app, name="rules")
app.add_typer(simulate.app, name="simulate")
app.add_typer(models.app, name="models")


def main() -> None:
    """Run a command. A user's mistake exits with 2; a refusal by the system, with 1."""
    # Imports make no garbage, and looking for some, then and at exit, took a third of a prediction.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    try:
        with showing_messages():
            app(prog_name="reactorml")
    except InputError as error:
        _fail(error, status=2)
    except OSError as error:
        _fail(error, status=1)
    except MemoryError:
        _fail("Out of memory. Lower --jobs, give less data, or use a larger machine.", status=1)


def _fail(error: Exception | str, status: int) -> NoReturn:
    typer.echo(typer.style("Error: ", fg="red", bold=True) + str(error), err=True)
    sys.exit(status)
