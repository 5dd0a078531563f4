"""A study's commands at three sizes, through every way in, as a section of the page."""

import json
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.harness import Target, Usage, run_command, table, target_table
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
TRAINING_SECONDS, BOOKKEEPING_PERCENT, GROWTH = 20, 15, 12

Timings = dict[str, Usage | None]


def measure_study(title: str, jobs: Sequence[Job], sizes: Sequence[Size], parent: Path) -> str:
    """`sizes` are a tiny one, the paper's, and ten times that. Jobs use earlier jobs' outputs."""
    timings: dict[str, list[Timings]] = {job.name: [] for job in jobs}
    targets = []
    for number, size in enumerate(sizes):
        folder = _workspace(parent / str(number), size)
        for job in jobs:
            found = _time(job, size, folder)
            timings[job.name].append(found)
            targets += _budget(job, number, size, found[COMMAND_LINE])
            targets += _bookkeeping(job, size, found[COMMAND_LINE].seconds, folder)
        shutil.rmtree(folder)

    rows = [
        [
            job.name if size is sizes[0] else "",
            job.size.format(**size),
            *(_cell(found, way) for way in (COMMAND_LINE, *OTHER_WAYS)),
        ]
        for job in jobs
        for size, found in zip(sizes, timings[job.name], strict=True)
    ]
    for job in jobs:
        targets += _latencies(job, sizes[0], timings[job.name][0])
    return f"""## {title}

{table(["Command", "Size", COMMAND_LINE, *OTHER_WAYS], rows)}

{target_table([*targets, *_growth(timings)])}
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
    return "-" if usage is None else f"{usage.seconds:.3g} ({usage.megabytes:,.0f})"


def _budget(job: Job, number: int, size: Size, usage: Usage) -> list[Target]:
    seconds, megabytes = job.budgets.get(number, (None, None))
    name = f"{job.name}, {job.size.format(**size)}"
    both = (name, usage.seconds, seconds, "s"), (name, usage.megabytes, megabytes, "MB")
    return [target for target in both if target[2]]


def _bookkeeping(job: Job, size: Size, seconds: float, folder: Path) -> list[Target]:
    if not job.trains or seconds < TRAINING_SECONDS:
        return []
    percent = 100 * json.loads((folder / bookkeeping.RESULT).read_bytes()) / seconds
    measure = f"Tracking and reports in {job.name}, {job.size.format(**size)}"
    return [(measure, percent, BOOKKEEPING_PERCENT, "%")]


def _latencies(job: Job, size: Size, found: Timings) -> list[Target]:
    return [
        (f"{way}: {job.name}, {job.size.format(**size)}", found[way].seconds, limit, "s")
        for way, limit in job.limits.items()
    ]


def _growth(timings: dict[str, list[Timings]]) -> list[Target]:
    """The commands that grow most from the paper's size to ten times it, and any over the limit."""
    targets = []
    for quantity, word in (("seconds", "time"), ("megabytes", "memory")):
        ratios = {
            name: getattr(large[COMMAND_LINE], quantity) / getattr(usual[COMMAND_LINE], quantity)
            for name, (_, usual, large) in timings.items()
        }
        targets += [
            (f"Largest growth in {word} at ten times the size: {name}", ratio, GROWTH, "times")
            for name, ratio in ratios.items()
            if ratio > GROWTH or ratio == max(ratios.values())
        ]
    return targets
