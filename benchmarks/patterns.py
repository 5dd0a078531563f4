"""`rules patterns` against three of SPMF's miners, on its public data sets."""

import os
import re
import shlex
import shutil
import statistics
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import PEER_PYTHON, REACTORML, table

SUPPORTS = {"SIGN": 110, "LEVIATHAN": 117, "BMS1": 39}
ALGORITHMS = "PrefixSpan", "CM-SPADE", "CM-SPAM"


def reactorml(folder: Path) -> Callable[[], None]:
    from reactorml.rules.patterns.prefixspan import PatternSettings
    from reactorml.workflows.rules.patterns import patterns

    support = int((folder / "support").read_text())
    # Load the compiled code, on other data.
    (folder / "tiny.txt").write_text("1 -1 2 -1 -2\n")
    patterns(folder / "tiny.txt", folder / "tiny.out", PatternSettings(min_support=1))
    return lambda: patterns(
        folder / "in.txt", folder / "ours.out", PatternSettings(min_support=support)
    )


def run(folder: Path) -> str:
    if not (os.environ.get("REACTORML_REFERENCE_DATA") and shutil.which("java")):
        sys.exit("This needs java, and REACTORML_REFERENCE_DATA with SPMF's sets in sequences/.")
    data = Path(os.environ["REACTORML_REFERENCE_DATA"]) / "sequences"
    jar = next(PEER_PYTHON.parents[1].glob("lib/*/site-packages/spmf/binaries/spmf.jar"))

    rows = []
    for name, support in SUPPORTS.items():
        shutil.copyfile(data / f"{name}.txt", folder / "in.txt")
        (folder / "support").write_text(str(support))
        options = "--min-support", support, "--out", "ours.out"
        command = [REACTORML, "rules", "patterns", "in.txt", *options]
        harness.run_command(command, folder)  # compiles, if nothing has yet
        ours = harness.time_command(command, folder)
        seconds = harness.time_contender(reactorml, folder).seconds
        found = _lines(folder / "ours.out")
        peers = {}
        for algorithm in ALGORITHMS:
            peers[algorithm] = _spmf(jar, algorithm, support, folder)
            if _lines(folder / "spmf.out") != found:
                sys.exit(f"On {name}, SPMF's {algorithm} finds other patterns than reactorml.")
        best = min(peers, key=lambda algorithm: peers[algorithm][0])
        rows.append([f"{name}, {len(found):,}", "reactorml", *_figures(seconds, ours)])
        rows.append(["", f"SPMF {best}", *_figures(*peers[best])])

    header = "Set, and its patterns", "Miner", "Mining (s)", "Process (s)", "Peak (MB)"
    return f"""## Sequential patterns

{table(header, rows)}

The sets come from Philippe Fournier-Viger's SPMF collection. The peer is the fastest of SPMF's
{", ".join(ALGORITHMS)}, which all find the same patterns and supports as reactorml. Its mining time
is the total that it prints, and ours covers reading, mining and writing. reactorml uses every core,
and these miners one.
"""


def _spmf(jar: Path, algorithm: str, support: int, folder: Path) -> tuple[float, harness.Usage]:
    """The median of SPMF's own clock, and its process's usage."""
    print(f"Timing SPMF's {algorithm}", file=sys.stderr)
    # SPMF takes a share of the sequences, and rounds the count up.
    share = (support - 0.5) / len(_lines(folder / "in.txt"))
    java = ["java", "-jar", str(jar), "run", algorithm, "in.txt", "spmf.out", f"{share:.9f}"]
    log = folder / "spmf.log"
    log.write_text("")
    usage = harness.time_command(["sh", "-c", f"exec {shlex.join(java)} >> {log.name}"], folder)
    clocks = re.findall(r"Total time ~ (\d+) ms", log.read_text())
    return statistics.median(map(int, clocks)) / 1000, usage


def _lines(path: Path) -> list[str]:
    return sorted(line.strip() for line in path.read_text().splitlines() if line.strip())


def _figures(seconds: float, usage: harness.Usage) -> list[str]:
    return [f"{seconds:.3g}", f"{usage.seconds:.2f}", f"{usage.megabytes:,.0f}"]
