"""Commands about the workspace as a whole."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from reactorml.cli.display import print_listings

app = Typer()


@app.command()
def ui(
    port: Annotated[int, Option(min=1, max=65535, metavar="N", help="Port on 127.0.0.1.")] = 5000,
) -> None:
    """Browse runs and models in MLflow's web page."""
    from reactorml.workflows.ui import serve_ui

    serve_ui(port)


@app.command()
def summary(
    projects: Annotated[
        list[Path], Argument(metavar="PROJECT...", help="Folders that hold results/*/.")
    ],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="An HTML page to write, linking all reports.")
    ] = None,
) -> None:
    """Print projects' scores, and where their reports are."""
    from reactorml.workflows.summary.scores import summarise

    print_listings(summarise(projects, out))
