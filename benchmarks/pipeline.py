"""`make run` in a new clone, and again with nothing changed."""

from pathlib import Path

from benchmarks.harness import REACTORML, ROOT, run_command, target_table, time_command

SECONDS, MEGABYTES, UNCHANGED_SECONDS, HELP_SECONDS = 360, 4000, 5, 0.3


def run(folder: Path) -> str:
    run_command(["git", "clone", ROOT, "clone"], folder)
    clone = folder / "clone"
    run_command(["make", "install"], clone)
    first = run_command(["make", "run"], clone)
    unchanged = time_command(["make", "run"], clone)
    targets = [
        ("`make run`", first.seconds, SECONDS, "s"),
        ("`make run`, memory", first.megabytes, MEGABYTES, "MB"),
        ("`make run` with nothing changed", unchanged.seconds, UNCHANGED_SECONDS, "s"),
        (
            "`reactorml --help`",
            time_command([REACTORML, "--help"], clone).seconds,
            HELP_SECONDS,
            "s",
        ),
    ]
    return f"""## The bundled studies

A new clone of the last commit, after `make install`. All three studies run at the papers' sizes,
with tuning, the papers' own methods, Numba's first compilation and a new MLflow store.

{target_table(targets)}
"""
