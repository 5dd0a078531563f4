"""`reactorml surrogate evaluate`: a table of cases in, the same table with their outputs out."""

import logging
from pathlib import Path

from reactorml.errors import InputError
from reactorml.files.outputs.writing import refuse_overwriting
from reactorml.files.tables.io import SEPARATORS, write_table
from reactorml.frames import units_of
from reactorml.names import listed
from reactorml.progress import track
from reactorml.runner.batch import write_job_array
from reactorml.runner.cases import Case, create_store, run_cases
from reactorml.runner.collection import first_failure, tabulate, waiting_cases
from reactorml.runner.design import Design, make_design, read_design
from reactorml.runner.scheduler import on_scheduler
from reactorml.runner.settings import EvaluateSettings

logger = logging.getLogger(__name__)


def evaluate(
    table: Path,
    out: Path,
    settings: EvaluateSettings,
    prepare: bool = False,
    collect: bool = False,
) -> None:
    """Run, prepare or collect the cases of `table`."""
    if out.suffix.lower() not in (*SEPARATORS, ".parquet") or out.is_dir():
        raise InputError(f"--out {out} must be a file whose name ends in .csv, .tsv or .parquet.")
    refuse_overwriting([table], _failures_file(out))
    given = read_design(table)
    design = make_design(given, settings, settings.carry)
    refuse_overwriting([table, *design.files], out)
    if rounded := [name for name in given if not given[name].equals(design.frame[name])]:
        logger.info("Formats round %s. %s holds what the code receives.", listed(rounded), out)

    if not collect:
        create_store(settings.cases)
        waiting = waiting_cases(design.cases, list(given), settings)
        done = len(design.cases) - len(waiting)
        logger.info("Cases in %s: %d to run, %d already ended.", settings.cases, len(waiting), done)
        if prepare:
            _prepare(waiting, settings, out.with_suffix(".slurm.sh"))
            return
        if waiting:
            with on_scheduler(settings.scheduler, settings.jobs):
                run_cases(waiting, settings.jobs)
    _write(design, settings, out)


def _failures_file(out: Path) -> Path:
    return out.with_suffix(".failures.csv")


def _prepare(waiting: list[Case], settings: EvaluateSettings, script: Path) -> None:
    ready = [case for case in track(waiting, "Writing cases", len(waiting)) if case.prepare()]
    if len(ready) < len(waiting):
        logger.info("Left alone, as they are running: %d cases.", len(waiting) - len(ready))
    if not ready:
        logger.info("There is nothing to submit. Read the results with --collect.")
        return
    write_job_array(ready, settings.array_size, script)
    logger.info("Submit them with `sbatch %s`, then repeat this command with --collect.", script)


def _write(design: Design, settings: EvaluateSettings, out: Path) -> None:
    runs, failures = tabulate(design, settings)
    if not len(runs):
        raise InputError(
            f"None of these cases has ended in {settings.cases}. Wait for the jobs, and give "
            "--collect the same command, templates and files as --prepare."
        )
    listing = _failures_file(out)
    write_table(failures, listing)
    if len(failures) == len(runs):
        raise InputError(
            f"All {len(failures)} cases that ended failed; {listing} lists them. "
            f"{first_failure(failures)}"
        )
    # A table without units keeps plain headings.
    write_table(runs, out, units_of(runs) if units_of(design.frame) else None)
    outputs = runs.columns[design.frame.shape[1] :]
    logger.info("Wrote %d runs to %s. Outputs: %s.", len(runs), out, ", ".join(outputs))
    if len(failures):
        logger.warning(
            "%d of them failed and have empty outputs; %s says why (row %d: %s). "
            "--retry-failed runs them again.",
            len(failures),
            listing,
            *failures.iloc[0, :2],
        )
    if pending := len(design.rows) - len(runs):
        logger.warning("%d cases have not ended, and are left out of %s for now.", pending, out)
