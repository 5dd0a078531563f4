"""Measure processes, and publish the figures."""

import os
import pickle
import platform
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs" / "performance.md"
PYTHON = Path(sys.executable)
PEER_PYTHON = ROOT / ".venv-peers" / "bin" / "python"
GPFLOW_PYTHON = ROOT / ".venv-gpflow" / "bin" / "python"
REACTORML = PYTHON.with_name("reactorml")

REPEATS = 5
ENOUGH_SECONDS = 5.0
"""Repetition stops early once the runs add up to this."""


@dataclass(frozen=True)
class Usage:
    """A process's wall time and peak memory, its workers included."""

    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Result:
    """A contender's answer, its median time without imports, and its process's peak memory."""

    answer: Any
    seconds: float
    megabytes: float


def repeats(full: int) -> int:
    """How many campaigns or splits to run: `full`, or fewer if BENCH_REPEATS says so."""
    return min(full, int(os.environ.get("BENCH_REPEATS", full)))


def environment() -> dict[str, str]:
    """Of a timed process: this checkout's code and programs, and no store but its folder's."""
    elsewhere = {"MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "DVC_ROOT"}
    return {name: value for name, value in os.environ.items() if name not in elsewhere} | {
        "PATH": f"{PYTHON.parent}{os.pathsep}{os.environ['PATH']}",
        "PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'src'}",
        "MLFLOW_DISABLE_TELEMETRY": "true",
        "DVC_NO_ANALYTICS": "1",
    }


def resident_bytes(process: psutil.Process) -> int:
    """The memory that a process and its descendants hold now."""
    return sum(member.memory_info().rss for member in [process, *process.children(recursive=True)])


def run_command(command: Sequence[object], folder: Path) -> Usage:
    """Run a command once in `folder`, which also holds any MLflow store that it makes."""
    words = [str(word) for word in command]
    with tempfile.TemporaryFile("w+") as log, ThreadPoolExecutor(1) as waiter:
        start = time.perf_counter()
        process = psutil.Popen(words, cwd=folder, env=environment(), stdout=log, stderr=log)
        ended = waiter.submit(os.wait4, process.pid, 0)
        peak = 0
        while not wait([ended], timeout=0.1).done:
            with suppress(psutil.Error):  # a worker may end between the listing and the reading
                peak = max(peak, resident_bytes(process))
        seconds = time.perf_counter() - start
        _, status, resources = ended.result()
        if status:
            log.seek(0)
            code = os.waitstatus_to_exitcode(status)
            sys.exit(f"{' '.join(words)} failed with code {code}:\n{log.read()}")
    # Sampling adds up the workers; the kernel's mark catches a peak between two samples.
    # A child's mark starts at its parent's, so one no higher than that says nothing.
    inherited = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    own = resources.ru_maxrss if resources.ru_maxrss > inherited else 0
    mark = own * (1 if sys.platform == "darwin" else 1024)
    return Usage(seconds, max(peak, mark) / 1e6)


def time_command(command: Sequence[object], folder: Path) -> Usage:
    """The median time and the highest peak of a command that can be repeated."""
    usages: list[Usage] = []
    seconds = median_seconds(lambda: usages.append(run_command(command, folder)))
    return Usage(seconds, max(usage.megabytes for usage in usages))


def time_contender(
    contender: Callable[[Path], Callable[[], Any]], folder: Path, python: Path = PYTHON
) -> Result:
    """Time a contender in a process of its own.

    `contender(folder)` imports its library, loads its input and returns the function to time.
    That function's answer is built of plain values, because the two environments' NumPy differ.
    """
    print(f"Timing {contender.__name__}", file=sys.stderr)
    exchange = folder / "contender.pickle"
    exchange.write_bytes(pickle.dumps(contender))
    usage = run_command([python, "-m", "benchmarks.harness", exchange], folder)
    answer, seconds = pickle.loads(exchange.read_bytes())
    return Result(answer, seconds, usage.megabytes)


def release(package: str, python: Path = PYTHON) -> str:
    """The version of a package in an environment."""
    code = "import importlib.metadata, sys; print(importlib.metadata.version(sys.argv[1]))"
    return subprocess.check_output([python, "-c", code, package], text=True).strip()


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def publish(name: str, section: str) -> None:
    """Replace the benchmark's marked section of the page, or add it at the end."""
    begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
    marked = f"{begin}\n{section.strip()}\n{end}"
    page = PAGE.read_text(encoding="utf-8")
    page, found = re.subn(f"{begin}.*?{end}", lambda _: marked, page, flags=re.DOTALL)
    PAGE.write_text(page if found else f"{page}\n{marked}\n", encoding="utf-8")


def hardware() -> str:
    """This machine, in a few words."""
    processor = platform.machine()
    if sys.platform == "linux":
        names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        processor = names[0] if names else processor
    return ", ".join(
        [
            processor,
            f"{os.cpu_count()} cores",
            f"{psutil.virtual_memory().total / 1e9:.0f} GB",
            platform.system(),
            f"Python {platform.python_version()}",
        ]
    )


def median_seconds(work: Callable[[], object]) -> float:
    """Of `REPEATS` calls, or of fewer once they add up to `ENOUGH_SECONDS`."""
    times: list[float] = []
    while len(times) < REPEATS and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def _contend(exchange: Path) -> None:
    """The other process's half of `time_contender`."""
    solve = pickle.loads(exchange.read_bytes())(exchange.parent)
    answers = []
    seconds = median_seconds(lambda: answers.append(solve()))
    exchange.write_bytes(pickle.dumps((answers[0], seconds)))


if __name__ == "__main__":
    _contend(Path(sys.argv[1]))
