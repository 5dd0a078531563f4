"""`reactorml surrogate evaluate`: a table of cases in, the same table with their outputs out."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from reactorml.errors import InputError
from reactorml.files.outputs.writing import refuse_overwriting
from reactorml.files.settings import load_settings
from reactorml.files.tables.io import SEPARATORS, write_table
from reactorml.names import match_name
from reactorml.progress import track
from reactorml.runner.batch import write_job_array
from reactorml.runner.cases import Case, create_store, run_cases
from reactorml.runner.design import read_design
from reactorml.runner.results import UnreadableError, number, read_outputs
from reactorml.runner.scheduler import on_scheduler
from reactorml.runner.settings import EvaluateSettings

logger = logging.getLogger(__name__)

# By a case's folder: its outputs, or why it has none. A case that has not ended is absent.
Results = dict[Path, dict[str, float] | str]

_NOTHING_FOUND = (
    "no outputs found: print a JSON object, `name = value` lines or a one-row table, or say "
    "where they are with --results or the setting `read`"
)


def evaluate(
    table: Path,
    out: Path,
    prepare: bool = False,
    collect: bool = False,
    params: str | None = None,
    assignments: Sequence[str] = (),
    **options: Any,
) -> None:
    """Run, prepare or collect the cases of `table`. `options` override `EvaluateSettings`."""
    settings = load_settings(EvaluateSettings, params, assignments, **options)
    if collect and (prepare or options.get("retry_failed")):
        raise InputError("--collect only reads. Leave out --prepare and --retry-failed.")
    if out.suffix.lower() not in (*SEPARATORS, ".parquet") or out.is_dir():
        raise InputError(f"--out {out} must be a file whose name ends in .csv, .tsv or .parquet.")
    refuse_overwriting([table], _failures_file(out))
    frame, rows = read_design(table, settings, out)
    cases = list({case.folder: case for case in rows}.values())

    if not collect:
        create_store(settings.cases)
        waiting = _waiting(cases, frame, settings)
        if prepare:
            _prepare(waiting, settings, out.with_suffix(".slurm.sh"))
            return
        if waiting:
            with on_scheduler(settings.scheduler, settings.jobs):
                run_cases(waiting, settings.jobs)
    _write(frame, rows, _read(cases, frame, settings), settings, out)


def _failures_file(out: Path) -> Path:
    return out.with_suffix(".failures.csv")


def _waiting(cases: list[Case], frame: pd.DataFrame, settings: EvaluateSettings) -> list[Case]:
    results = _read(cases, frame, settings) if settings.retry_failed else {}
    for case in cases:
        allowed = (case.outcome or {}).get("timeout", math.inf)
        if isinstance(results.get(case.folder), str) or allowed < (settings.timeout or math.inf):
            case.forget()
    waiting = [case for case in cases if case.outcome is None]
    done = len(cases) - len(waiting)
    logger.info("Cases in %s: %d to run, %d already ended.", settings.cases, len(waiting), done)
    return waiting


def _prepare(waiting: list[Case], settings: EvaluateSettings, script: Path) -> None:
    ready = [case for case in track(waiting, "Writing cases", len(waiting)) if case.prepare()]
    if len(ready) < len(waiting):
        logger.info("Left alone, as they are running: %d cases.", len(waiting) - len(ready))
    if not ready:
        logger.info("There is nothing to submit. Read the results with --collect.")
        return
    write_job_array(ready, settings.array_size, script)
    logger.info("Submit them with `sbatch %s`, then repeat this command with --collect.", script)


def _read(cases: list[Case], frame: pd.DataFrame, settings: EvaluateSettings) -> Results:
    results: Results = {}
    for case in cases:
        if (outcome := case.outcome) is not None:
            try:
                results[case.folder] = outcome["failure"] or read_outputs(
                    case.folder, settings, list(frame)
                )
            except UnreadableError as error:
                results[case.folder] = str(error)
    read = {folder: values for folder, values in results.items() if isinstance(values, dict)}
    found = {n: None for values in read.values() for n, v in values.items() if not math.isnan(v)}
    finished = [(case, read[case.folder]) for case in cases if case.folder in read]
    names = [name for name in found if name not in frame and not _echoed(name, finished)]
    # A remark that one case prints must not make failures of all the others.
    mentions = {name: sum(name in values for values in read.values()) for name in names}
    if rare := [name for name in names if 2 * mentions[name] < max(mentions.values())]:
        logger.warning("Left out, as few cases give them: %s. See --outputs.", ", ".join(rare))
        names = [name for name in names if name not in rare]
    for folder, values in read.items():
        if missing := [name for name in names if math.isnan(values.get(name, math.nan))]:
            results[folder] = (
                f"no finite number for '{missing[0]}', which other cases give "
                "(if it is no output, name the outputs with --outputs)"
            )
        else:
            results[folder] = {name: values[name] for name in names} or _NOTHING_FOUND
    return results


def _echoed(name: str, finished: list[tuple[Case, dict[str, float]]]) -> bool:
    """Whether `name` is an input in another spelling. The output T is not the input t."""
    column = match_name(name, finished[0][0].values)
    return column is not None and all(
        math.isclose(number(case.values[column]), values[name], rel_tol=1e-2)
        for case, values in finished
        if name in values
    )


def _write(
    frame: pd.DataFrame, rows: list[Case], results: Results, settings: EvaluateSettings, out: Path
) -> None:
    ended = {
        row: case for row, case in zip(frame.index, rows, strict=True) if case.folder in results
    }
    if not ended:
        raise InputError(
            f"None of these cases has ended in {settings.cases}. Wait for the jobs, and give "
            "--collect the same command, templates and files as --prepare."
        )
    outputs, failures = {}, []
    for row, case in ended.items():
        if isinstance(result := results[case.folder], str):
            failures.append((row, result, str(settings.cases / case.folder.name / case.log.name)))
        else:
            outputs[row] = result
    listing = _failures_file(out)
    write_table(pd.DataFrame(failures, columns=["row", "reason", "log"]), listing)
    if not outputs:
        row, reason, log = failures[0]
        lines = (
            ended[row].log.read_text(errors="replace").splitlines() if Path(log).exists() else []
        )
        ending = "".join(f"\n  {line[:300]}" for line in lines[-8:])
        raise InputError(
            f"All {len(failures)} cases that ended failed; {listing} lists them. Row {row}: "
            f"{reason}. Its log is {log}{ending}\nCorrect the cause and run again, with "
            "--retry-failed if it lay outside the command, its files and how outputs are read."
        )
    values = pd.DataFrame.from_dict(outputs, orient="index")
    # A pending case with empty outputs would be taken for a failed run, so it has no row.
    write_table(frame.loc[list(ended)].join(values), out)
    logger.info("Wrote %d runs to %s. Outputs: %s.", len(ended), out, ", ".join(values.columns))
    if failures:
        logger.warning(
            "%d of them failed and have empty outputs; %s says why (row %d: %s). "
            "--retry-failed runs them again.",
            len(failures),
            listing,
            *failures[0][:2],
        )
    if pending := len(rows) - len(ended):
        logger.warning("%d cases have not ended, and are left out of %s for now.", pending, out)
