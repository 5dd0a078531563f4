"""`reactorml surrogate evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reactorml.cli.options import Assignments, Jobs, OutFile, Params


def evaluate(
    table: Annotated[Path, Argument(metavar="TABLE", help="A row a case: the code's inputs.")],
    out: OutFile,
    command: Annotated[
        str | None,
        Option("--command", metavar="TEMPLATE", help="Runs one case: 'python sim.py {power}'."),
    ] = None,
    templates: Annotated[
        list[Path] | None,
        Option("--template", metavar="PATH", help="Input file or case folder to fill. Repeatable."),
    ] = None,
    results: Annotated[
        Path | None,
        Option("--results", metavar="FILE", help="The case's file of outputs. By default, stdout."),
    ] = None,
    outputs: Annotated[
        list[str] | None,
        Option("--outputs", metavar="COLS", help="Outputs to keep. By default, all found."),
    ] = None,
    timeout: Annotated[
        float | None, Option("--timeout", metavar="SECONDS", help="Kill a case after this long.")
    ] = None,
    cases: Annotated[
        Path | None,
        Option("--cases", metavar="DIR", help="Keeps the cases. By default, reactorml-cases."),
    ] = None,
    retry_failed: Annotated[bool, Option("--retry-failed", help="Run failed cases again.")] = False,
    prepare: Annotated[
        bool, Option("--prepare", help="Only write the case folders and a SLURM job array.")
    ] = False,
    collect: Annotated[bool, Option("--collect", help="Only read the cases that ended.")] = False,
    params: Params = None,
    assignments: Assignments = None,
    jobs: Jobs = None,
) -> None:
    """Run your own code on each row, without repeating finished cases."""
    from reactorml.workflows.surrogate.evaluate import evaluate

    evaluate(
        table=table,
        out=out,
        prepare=prepare,
        collect=collect,
        params=params,
        assignments=assignments or (),
        command=command,
        templates=templates or None,
        results=results,
        outputs=",".join(outputs or ()) or None,
        timeout=timeout,
        cases=cases,
        retry_failed=retry_failed or None,
        jobs=jobs,
    )
