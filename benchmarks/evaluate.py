"""`surrogate evaluate` on a code that takes no time, beside `xargs` making the same folders."""

import os
from pathlib import Path

from benchmarks import harness

RUNS = 2000


def run(folder: Path) -> str:
    jobs = os.process_cpu_count()
    (folder / "design.csv").write_text("x\n" + "".join(f"{x}\n" for x in range(RUNS)))
    ours = [harness.REACTORML, "surrogate", "evaluate", "design.csv", "--out", "runs.csv"]
    seconds = harness.run_command([*ours, "--command", "echo y = {x}.5"], folder).seconds
    case = "mkdir $0 && cd $0 && exec echo y = $0.5 > stdout 2> stderr"
    plain = f"tail -n +2 design.csv | xargs -P {jobs} -n 1 sh -c '{case}'"
    least = harness.run_command(["sh", "-c", plain], folder).seconds
    return f"""## The cost of running a case

`surrogate evaluate` takes {seconds:.1f} s for {RUNS:,} runs of `echo`, start-up included. That is
{seconds / least:.1f} times as long as `xargs -P {jobs}`, which makes the same folders and neither
records nor reads them.
"""
