"""A study's commands at three sizes, through every way in, as a section of the page."""

import json
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import Usage, run_command, table
from benchmarks.interfaces import bookkeeping, ways
from benchmarks.interfaces.job import COMMAND_LINE, REGISTRY, REST, SIZE_FILE, Job, Size

OTHER_WAYS = {
    "Python": ways.python,
    "`mlflow run`": ways.mlflow_run,
    "`dvc repro`": ways.dvc_repro,
    REGISTRY: ways.registry,
    REST: ways.rest,
}
LONG_SECONDS = 25
"""A longer job skips the other ways, unless BENCH_FULL is set: they add a constant."""

Timings = dict[str, Usage | None]


def measure_study(title: str, jobs: Sequence[Job], sizes: Sequence[Size], parent: Path) -> str:
    """`sizes` are a tiny one, the paper's, and ten times that. Jobs use earlier jobs' outputs."""
    timings: dict[str, list[Timings]] = {job.name: [] for job in jobs}
    tracking = []
    for number, size in enumerate(sizes):
        folder = _workspace(parent / str(number), size)
        for job in jobs:
            found = _time(job, size, folder)
            timings[job.name].append(found)
            if job.trains and number < len(sizes) - 1:
                tracking.append(json.loads((folder / bookkeeping.RESULT).read_bytes()))
        shutil.rmtree(folder)

    rows = [
        [
            job.name if size is sizes[0] else "",
            job.size.format(**size),
            f"{found[COMMAND_LINE].megabytes:,.0f}",
            *(_cell(found, way) for way in (COMMAND_LINE, *OTHER_WAYS)),
        ]
        for job in jobs
        for size, found in zip(sizes, timings[job.name], strict=True)
    ]
    return f"""## {title}

{table(["Command", "Size", "MB", COMMAND_LINE, *OTHER_WAYS], rows)}

Up to the middle size, a training spends {min(tracking):.1f} to {max(tracking):.1f} s on tracking
and reports. From there to ten times that size, time grows at most {_growth(timings, "seconds")},
and memory {_growth(timings, "megabytes")}.
"""


def _workspace(folder: Path, size: Size) -> Path:
    folder.mkdir()
    (folder / SIZE_FILE).write_text(json.dumps(size))
    run_command([ways.DVC, "init", "--no-scm"], folder)
    run_command([ways.DVC, "config", "core.site_cache_dir", folder / ".dvc/site"], folder)
    return folder


def _time(job: Job, size: Size, folder: Path) -> Timings:
    if job.prepare:
        job.prepare(folder, size)
    usage = ways.command_line(job, folder)
    found: Timings = {COMMAND_LINE: usage}
    if usage.seconds < LONG_SECONDS or os.environ.get("BENCH_FULL"):
        found |= {name: way(job, folder) for name, way in OTHER_WAYS.items()}
    cells = ", ".join(f"{way} {_cell(found, way)}" for way in found)
    print(f"{job.name}, {job.size.format(**size)}: {cells}", file=sys.stderr)
    return found


def _cell(found: Timings, way: str) -> str:
    if way not in found:
        return ""
    usage = found[way]
    return "-" if usage is None else f"{usage.seconds:.3g}"


def _growth(timings: dict[str, list[Timings]], quantity: str) -> str:
    """The largest growth from the paper's size to ten times it, and its command."""
    ratio, name = max(
        (getattr(large[COMMAND_LINE], quantity) / getattr(usual[COMMAND_LINE], quantity), name)
        for name, (_, usual, large) in timings.items()
    )
    return f"{ratio:.1f} times ({name})"
