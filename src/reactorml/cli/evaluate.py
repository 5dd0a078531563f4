"""`reactorml surrogate evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from reactorml.cli.options import Assignments, Jobs, OutFile, Params

Command = Annotated[
    str | None,
    Option("--command", metavar="TEMPLATE", help="Runs one case: 'python sim.py {power}'."),
]
Templates = Annotated[
    list[Path] | None,
    Option("--template", metavar="PATH", help="Input file or case folder to fill. Repeatable."),
]
Results = Annotated[
    Path | None,
    Option("--results", metavar="FILE", help="The case's file of outputs. By default, stdout."),
]
Outputs = Annotated[
    list[str] | None,
    Option("--outputs", metavar="COLS", help="Outputs to keep. By default, all found."),
]
Timeout = Annotated[
    float | None, Option("--timeout", metavar="SECONDS", help="Kill a case after this long.")
]
Cases = Annotated[
    Path | None,
    Option("--cases", metavar="DIR", help="Keeps the cases. By default, reactorml-cases."),
]
RetryFailed = Annotated[bool, Option("--retry-failed", help="Run failed cases again.")]


def evaluate(
    table: Annotated[Path, Argument(metavar="TABLE", help="A row a case: the code's inputs.")],
    out: OutFile,
    command: Command = None,
    templates: Templates = None,
    results: Results = None,
    outputs: Outputs = None,
    timeout: Timeout = None,
    cases: Cases = None,
    retry_failed: RetryFailed = False,
    prepare: Annotated[
        bool, Option("--prepare", help="Only write the case folders and a SLURM job array.")
    ] = False,
    collect: Annotated[bool, Option("--collect", help="Only read the cases that ended.")] = False,
    params: Params = None,
    assignments: Assignments = None,
    jobs: Jobs = None,
) -> None:
    """Run your own code on each row, without repeating finished cases."""
    from reactorml.errors import InputError
    from reactorml.files.settings import load_settings
    from reactorml.runner.settings import EvaluateSettings
    from reactorml.workflows.surrogate.evaluate import evaluate

    if collect and (prepare or retry_failed):
        raise InputError("--collect only reads. Leave out --prepare and --retry-failed.")
    settings = load_settings(
        EvaluateSettings,
        params,
        assignments or (),
        command=command,
        templates=templates or None,
        results=results,
        outputs=",".join(outputs or ()) or None,
        timeout=timeout,
        cases=cases,
        retry_failed=retry_failed or None,
        jobs=jobs,
    )
    evaluate(table, out, settings, prepare, collect)
