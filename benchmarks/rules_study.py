"""`rules mine` from files to report, at the paper's size and on ten times the rows."""

import json
import shutil
from pathlib import Path

from benchmarks.harness import REACTORML, Usage, run_command, table, verdict
from reactorml.simulators.startup import PAPER_BATCHES, PAPER_ROWS, STARTUP_STATES

SCALE = 10
SECONDS, MEGABYTES, SLOWDOWN, LARGE_MEGABYTES = 30, 1500, 12, 4000


def run(folder: Path, batches: int = PAPER_BATCHES, rows: int = PAPER_ROWS) -> str:
    settings = {"time": "time", "batch": "batch", "states": STARTUP_STATES, "origin": "synthetic"}
    (folder / "settings.yaml").write_text(json.dumps(settings))
    _measure(folder, 5, 10_000)  # fills Numba's cache, and creates the MLflow store
    (usual, found), (large, large_found) = (
        _measure(folder, factor * batches, factor * rows) for factor in (1, SCALE)
    )
    sizes = [
        [f"{size:,}", f"{usage.seconds:.1f}", f"{usage.megabytes:,.0f}", str(rules)]
        for size, usage, rules in ((rows, usual, found), (SCALE * rows, large, large_found))
    ]
    targets = [
        [name, f"{value:,.1f}", f"{limit:,}", verdict(value <= limit)]
        for name, value, limit in (
            ("The paper's size, seconds", usual.seconds, SECONDS),
            ("The paper's size, MB", usual.megabytes, MEGABYTES),
            ("Ten times the rows, times as long", large.seconds / usual.seconds, SLOWDOWN),
            ("Ten times the rows, MB", large.megabytes, LARGE_MEGABYTES),
        )
    ]
    return f"""## Operator rules

`make bench ONLY=rules_study`. One whole `rules mine` process on synthetic start-ups of 272
signals, a CSV file each, with nine states: reading, the held-out trial, the full mining with
significance, the report and registration. The larger log has ten times as many start-ups. Numba's
cache is warm.

{table(["Rows", "Seconds", "Peak MB", "Significant rules"], sizes)}

{table(["Measure", "Result", "At most", "Target"], targets)}
"""


def _measure(folder: Path, batches: int, rows: int) -> tuple[Usage, int]:
    size = ["--set", f"batches={batches}", "--set", f"rows={rows}"]
    run_command([REACTORML, "simulate", "startup", *size, "--out", "logs"], folder)
    logs = sorted((folder / "logs").glob("*.csv"))
    options = ["--params", "settings.yaml", "--name", f"rules-{rows}", "--out", "mined"]
    usage = run_command([REACTORML, "rules", "mine", *logs, *options], folder)
    shutil.rmtree(folder / "logs")
    return usage, json.loads((folder / "mined/metrics.json").read_bytes())["significant_rules"]
