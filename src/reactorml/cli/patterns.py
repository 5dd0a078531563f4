"""`reactorml rules patterns`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reactorml.cli.options import Assignments, Jobs, Params


def patterns(
    file: Annotated[Path, Argument(metavar="FILE", help="Sequences in SPMF's format.")],
    out: Annotated[Path, Option("--out", metavar="FILE", help="Patterns to write.")],
    min_support: Annotated[
        int | None,
        Option("--min-support", metavar="N", help="Fewest sequences with a pattern: a count."),
    ] = None,
    max_length: Annotated[
        int | None, Option("--max-length", metavar="N", help="Most items in a pattern.")
    ] = None,
    max_gap: Annotated[
        int | None,
        Option("--max-gap", metavar="N", help="Most itemsets between matches; 1 is the next."),
    ] = None,
    closed: Annotated[
        bool, Option("--closed", help="Leave out patterns that a longer one accounts for.")
    ] = False,
    params: Params = None,
    assignments: Assignments = None,
    jobs: Jobs = None,
) -> None:
    """List the frequent patterns of a sequence database."""
    from reactorml.files.outputs.writing import refuse_overwriting
    from reactorml.files.settings import load_settings
    from reactorml.rules.patterns.prefixspan import PatternSettings
    from reactorml.workflows.rules.patterns import patterns

    settings = load_settings(
        PatternSettings,
        params,
        assignments or (),
        min_support=min_support,
        max_length=max_length,
        max_gap=max_gap,
        closed=closed or None,
        jobs=jobs,
    )
    refuse_overwriting([params], out)
    patterns(file, out, settings)
