"""Input past each documented size limit is refused, in a process that could not hold much of it."""

import io
import json
import os
import re
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_AS")

MEMORY_CAP = 4 << 30
TIMEOUT_SECONDS = 120
MB = 1_000_000
FORMATS = Path(__file__).parents[2] / "docs" / "formats.md"
# One process runs command after command, as the imports take longer than any refusal.
RUNNER = f"""
import contextlib, io, json, os, resource, signal, sys, traceback
resource.setrlimit(resource.RLIMIT_AS, ({MEMORY_CAP}, {MEMORY_CAP}))
from reactorml.cli.app import main
for line in sys.stdin:
    folder, *sys.argv[1:] = json.loads(line)
    os.chdir(folder)
    signal.alarm({TIMEOUT_SECONDS})
    with contextlib.redirect_stderr(io.StringIO()) as said, contextlib.redirect_stdout(said):
        try:
            main()
        except SystemExit as end:
            status = end.code
        except Exception:
            status = 1
            traceback.print_exc()
    signal.alarm(0)
    print(json.dumps([status, said.getvalue()]), flush=True)
"""


class CappedCommands:
    """Runs commands under the cap. One that kills the process fails only its own test."""

    def __init__(self):
        self._process = None

    def run(self, command):
        if self._process is None:
            # Every thread reserves address space, which would tie the cap to the number of cores.
            threads = dict.fromkeys(("OMP_NUM_THREADS", "MALLOC_ARENA_MAX"), "1")
            self._process = subprocess.Popen(
                [sys.executable, "-c", RUNNER],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env=os.environ | threads,
                text=True,
            )
        request = [str(Path.cwd()), *command.split(), "--out", "out.csv"]
        print(json.dumps(request), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            pytest.fail(f"The process ended with status {self.close()}.")
        return json.loads(answer)

    def close(self):
        process, self._process = self._process, None
        if process:
            process.communicate()
            return process.returncode
        return None


@pytest.fixture(scope="module")
def capped():
    commands = CappedCommands()
    yield commands
    commands.close()


@pytest.fixture
def refused(capped):
    """Check that a command is refused for a `limit` that its message and the manual both give."""
    manual = FORMATS.read_text().partition("## Size limits")[2]
    documented = set(re.findall(r"\| ([\d,]+)[ a-zA-Z]* \|$", manual, re.MULTILINE))

    def check(command, limit, words="limit"):
        status, said = capped.run(command)
        assert status == 2, said
        message = said.partition("Error: ")[2]
        assert words in message
        assert str(limit) in re.findall(r"\d+", message.replace(",", ""))
        assert f"{limit:,}" in documented
        assert not Path("out.csv").exists()

    Path("priors.yaml").write_text("gap_width: {distribution: uniform, low: 1e-4, high: 2e-4}")
    Path("rod.csv").write_text("volume_power,centre_temperature\n3e8,1400\n")
    return check


def text(content):
    return lambda path: path.write_text(content())


def rows(header, row, count):
    """A table whose rows may hold their number, as `{0}`."""
    return text(lambda: "\n".join([header, *map(row.format, range(count))]))


def columns(count, length):
    values = np.random.default_rng(0).random((length, count)).round(4)
    return lambda path: pd.DataFrame(values).add_prefix("x").to_csv(path, index=False)


def sparse(size, start=b""):
    """A file of `size` bytes that takes no room on the disk."""

    def write(path):
        path.write_bytes(start)
        os.truncate(path, size)

    return write


def parquet_footer(length, width):
    """A Parquet file that states over `length` rows and holds none, so that reading it fails."""

    def write(path):
        group = io.BytesIO()
        parquet.write_table(pa.table({f"x{n}": pa.nulls(MB) for n in range(width)}), group)
        footer = parquet.read_metadata(group)
        while footer.num_rows <= length:
            footer.append_row_groups(parquet.read_metadata(group))
        footer.write_metadata_file(str(path))

    return write


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("xl/sharedStrings.xml", "w") as part:
            part.write(b" " * MB)
        # Entries that share one packed part make a bomb without gigabytes being compressed.
        archive.filelist *= 2001


def far_cell(path, stated):
    """A small table, and one value in the last cell of its sheet."""
    clean = io.BytesIO()
    pd.DataFrame({"x": [1, 2]}).to_excel(clean, index=False)
    stray = b'<row r="1048576"><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    with zipfile.ZipFile(clean) as source, zipfile.ZipFile(path, "w") as archive:
        for name in source.namelist():
            content = source.read(name).replace(b"</sheetData>", stray)
            archive.writestr(name, content.replace(b'ref="A1:A3"', b'ref="%b"' % stated))


def aliases(first, levels):
    lines = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(levels)]
    return text(lambda: "\n".join([f"a0: &a0 {first}", *lines]))


def uneven_wires():
    short = [f"c{n // 200},a{n % 200},0,5" for n in range(20_001)]
    return "\n".join([SCANS, *short, *(f"long,a0,{z},5" for z in range(2500))])


SCANS = "cycle,assembly,z,counts"
PREDICT = "surrogate predict fuel-rod input"
TRAIN = "surrogate train input --outputs x0"
SAMPLE = "surrogate sample input --size 5"
PROPAGATE = "surrogate propagate fuel-rod --priors priors.yaml"
ASSIMILATE = "surrogate assimilate fuel-rod --priors priors.yaml --measurements"
COVARIANCE = f"{ASSIMILATE} rod.csv --covariance input"
CLUSTER = "flux cluster input"
MINE = "rules mine input"
PATTERNS = "rules patterns input --min-support 1"

FILES = {
    "table bytes": (PREDICT, sparse(4000 * MB + 1), 4000),
    "line": (PREDICT, sparse(3000 * MB), 4),
    "columns": (PREDICT, columns(20_001, 2), 20_000),
    "empty rows": (PREDICT, text(lambda: "x," * 9999 + "x" + "\n" * MB), 500_000_000),
    "one long row": (PREDICT, text(lambda: "x,y\n" + "1,2\n" * 99_999 + "1," * 9999), 500_000_000),
    "Parquet cells": (PREDICT, parquet_footer(25 * MB, 20), 500_000_000),
    "workbook bytes": (PREDICT, sparse(200 * MB + 1, b"PK\x03\x04"), 200),
    "zip bomb": (PREDICT, zip_bomb, 2000),
    "far cell": (PREDICT, partial(far_cell, stated=b"A1:XFD1048576"), 50_000_000),
    "far cell, unstated": (PREDICT, partial(far_cell, stated=b"A1"), 50_000_000),
    "YAML bytes": (SAMPLE, sparse(MB + 1), 1),
    "aliases": (SAMPLE, aliases("1", 12), 1_000_000),
    "aliases of long text": (SAMPLE, aliases("x" * 100_000, 5), 1_000_000),
    "alias of itself": ("simulate fuel --params input", text(lambda: "a: &a [*a]"), 50),
    "nesting": (SAMPLE, text(lambda: "- " * 100_000 + "1"), 50),
    "priors": (SAMPLE, rows("", "p{0}: 1", 2001), 2000),
    "cycles": (CLUSTER, rows(SCANS, "c{0},B3,0,5", 5001), 5000),
    "assemblies": (CLUSTER, rows(SCANS, "c1,a{0},0,5", 5001), 5000),
    "points on a wire": (CLUSTER, rows(SCANS, "c1,B3,{0},5", 2501), 2500),
    "points of uneven wires": (CLUSTER, text(uneven_wires), 50_000_000),
    "rows of scans": (CLUSTER, parquet_footer(50 * MB, 4), 50_000_000),
    "states": ("flux predict model input", parquet_footer(20 * MB, 2), 20_000_000),
    # Read whole, this file would not fit under the cap.
    "runs": (TRAIN, sparse(3000 * MB, b"x0,x1\n" + b"1,2\n" * 2 * MB), 1_000_000),
    "one run too many": (TRAIN, text(lambda: "x0,x1\n" + "1,2\n" * (MB + 1)), 1_000_000),
    "inputs": (TRAIN, columns(202, 40), 200),
    "outputs": (TRAIN + "".join(f",x{n}" for n in range(1, 501)), columns(502, 40), 500),
    "cases": ("surrogate evaluate input --command {x0}", parquet_footer(MB, 1), 1_000_000),
    "predictions": (PREDICT, parquet_footer(50 * MB, 1), 50_000_000),
    "experiments": (f"{ASSIMILATE} input", rows("volume_power", "3e8", 10_001), 10_000),
    "covariance bytes": (COVARIANCE, sparse(200 * MB + 1), 200),
    "covariance rows": (COVARIANCE, rows("", "1,0", 2002), 2000),
    "covariance, unread": (COVARIANCE, sparse(199 * MB, b"1,0\n" * 10_000), 2000),
    "log bytes": (MINE, sparse(40_000 * MB + 1), 40_000),
    "log cells": (MINE, parquet_footer(250 * MB, 20), 5_000_000_000),
    "signals": (MINE, rows("Time,TagName,Value", "{0},tag{0},1", 20_001), 20_000),
    "batches": (MINE, rows("Time,batch,Pump", "{0},b{0},1", 20_001), 20_000),
    "SPMF bytes": (PATTERNS, sparse(500 * MB + 1), 500),
}
WORDED_OTHERWISE = {
    "measured values": (
        f"{ASSIMILATE} input",
        rows("centre_temperature,centre_temperature_std", "9,1", 2001),
        2000,
        "Give",
    ),
    "positions": (f"{MINE} --set alarms=Rod", rows("Time,Rod", "{0},{0}", 101), 100, "analog"),
    "digits": (PATTERNS, text(lambda: "1" * 19 + " -1 -2"), 18, "digits"),
    "patterns": (PATTERNS, text(lambda: " -1 ".join(map(str, range(60)))), 2_000_000, "patterns"),
}
SETTINGS = [
    (CLUSTER, "jobs", 4096),
    (PATTERNS, "jobs", 4096),
    ("surrogate evaluate input --command {x}", "jobs", 4096),
    (CLUSTER, "max_clusters", 20),
    ("flux train input", "trials", 10_000),
    ("flux train input", "passes", 100_000),
    (TRAIN, "trials", 10_000),
    (TRAIN, "folds", 50),
    (TRAIN, "steps", 100_000_000),
    (PROPAGATE, "samples", 1_000_000_000),
    (PROPAGATE, "sobol_samples", 262_144),
    (f"{ASSIMILATE} rod.csv", "samples", 1_000_000_000),
    (f"{ASSIMILATE} rod.csv", "effective_samples", 1_000_000),
    (MINE, "max_length", 200),
    (MINE, "permutations", 99_999),
    (MINE, "max_rules", 10_000_000),
    ("surrogate sample priors.yaml", "size", 50_000_000),
    ("simulate fuel", "size", 3_000_000),
    ("simulate wires", "cycles", 2000),
    ("simulate wires", "points", 2000),
    ("simulate startup", "batches", 2000),
    ("simulate startup", "rows", 20_000_000),
    ("simulate startup", "signals", 5000),
]


@pytest.mark.parametrize("name", FILES | WORDED_OTHERWISE)
def test_a_file_past_a_limit(refused, name):
    command, write, *expected = (FILES | WORDED_OTHERWISE)[name]
    write(Path("input"))
    refused(command, *expected)
    Path("input").unlink()


@pytest.mark.parametrize(("command", "setting", "limit"), SETTINGS)
def test_a_setting_past_its_limit(refused, command, setting, limit):
    refused(f"{command} --set {setting}={limit + 1}", limit, setting)


def test_simulations_whose_sizes_multiply_past_a_limit(refused):
    refused("simulate wires --set cycles=2000 --set points=2000", 20_000_000, "points")
    refused("simulate startup --set rows=500000 --set signals=5000", 2_000_000_000, "values")


def test_a_table_of_too_many_batches(refused):
    rows("start,end", "{0},{0}.5", 20_001)(Path("batches.csv"))
    refused(f"{MINE} --set batch=batches.csv", 20_000, "batches.csv")


def test_states_that_multiply_by_the_heights_past_the_limit(capped, refused):
    sizes = "--set cycles=12 --set points=100 --set positions=B3"
    assert capped.run(f"simulate wires {sizes}")[0] == 0
    Path("out.csv").rename("scans.csv")
    status, said = capped.run("flux train scans.csv --model gp --jobs 1 --set register=false")
    assert status == 0, said
    Path("out.csv").rename("trained")
    rows("assembly,bank_position", "B3,60", 200_001)(Path("states.csv"))
    refused("flux predict trained/model states.csv", 20_000_000)


def test_empty_rows_of_a_spreadsheet_do_not_count(capped):
    Path("batches.csv").write_text("start,end\n5,1\n" + ",\n" * 30_000)
    rows("Time,Pump", "{0},1", 10)(Path("input"))
    assert "needs a start, and an end after it" in capped.run(f"{MINE} --set batch=batches.csv")[1]
