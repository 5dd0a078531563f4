"""`make run` in a new clone, and again with nothing changed."""

from pathlib import Path

from benchmarks.harness import REACTORML, ROOT, run_command, time_command


def run(folder: Path) -> str:
    run_command(["git", "clone", ROOT, "clone"], folder)
    clone = folder / "clone"
    run_command(["make", "install"], clone)
    first = run_command(["make", "run"], clone)
    unchanged = time_command(["make", "run"], clone)
    helping = time_command([REACTORML, "--help"], clone)
    return f"""## The bundled studies

In a new clone, after `make install`, `make run` takes {first.seconds:.0f} s and
{first.megabytes:,.0f} MB. It runs all three studies at the papers' sizes, with tuning and the
papers' own methods. With nothing changed it takes {unchanged.seconds:.1f} s, which is mostly DVC
checking its stages. `reactorml --help` takes {helping.seconds:.2f} s.
"""
