"""Each rules command through every way in."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.interfaces.job import SEED, Job, size_of
from benchmarks.interfaces.section import measure_study
from reactorml.api.models import load_model
from reactorml.files.rules.spmf import read_sequences
from reactorml.rules.estimator import RuleMiner
from reactorml.rules.patterns.prefixspan import PatternSettings, frequent_patterns
from reactorml.simulators.startup.logs import (
    PAPER_ROWS,
    STARTUP_STATES,
    StartupSettings,
    simulate_startups,
)

SETTINGS = {"time": "time", "batch": "batch", "states": STARTUP_STATES}
ITEMS, LENGTH = 200, 30
SIZES = [
    {"batches": 5, "rows": 10_000, "new": 1200, "sequences": 100, "support": 10},
    {"batches": 20, "rows": PAPER_ROWS, "new": 18_000, "sequences": 10_000, "support": 200},
    {"batches": 200, "rows": 10 * PAPER_ROWS, "new": 180_000, "sequences": 10**5, "support": 2000},
]


def run(folder: Path) -> str:
    return measure_study("Rules commands", JOBS, SIZES, folder)


def _write_settings(folder, size):
    (folder / "settings.yaml").write_text(json.dumps(SETTINGS))


def _write_new_log(folder, size):
    batches = max(1, size["batches"] // 20)
    settings = StartupSettings(batches=batches, rows=size["new"], seed=SEED + 1)
    pd.concat(simulate_startups(settings)).to_csv(folder / "new.csv", index=False)


def _write_sequences(folder, size):
    """Items whose frequencies follow Zipf's law."""
    weights = 1 / np.arange(1, ITEMS + 1)
    shape = size["sequences"], LENGTH
    items = 1 + np.random.default_rng(SEED).choice(ITEMS, shape, p=weights / weights.sum())
    np.savetxt(folder / "sequences.txt", items, "%d -1", newline=" -2\n")


def simulate(folder):
    size = size_of(folder)
    settings = StartupSettings(batches=size["batches"], rows=size["rows"], seed=SEED)
    return lambda: sum(map(len, simulate_startups(settings)))


def mine(folder):
    log = pd.read_csv(folder / "log.csv")
    return lambda: len(RuleMiner(**SETTINGS, n_jobs=-1).fit(log).rules_)


def match(folder):
    model, log = load_model(folder / "trained/model"), pd.read_csv(folder / "new.csv")
    return lambda: len(model.predict(log))


def patterns(folder):
    sequences = read_sequences(folder / "sequences.txt")
    settings = PatternSettings(min_support=size_of(folder)["support"])
    return lambda: len(frequent_patterns(sequences, settings))


ROWS = "{rows:,} rows"
JOBS = [
    Job(
        "`simulate startup`",
        ROWS,
        "simulate startup --set batches={batches} --set rows={rows} --seed {seed} --out log.csv",
        simulate,
        _write_settings,
    ),
    Job("`init rules`", ROWS, "init rules workspace --data log.csv --params settings.yaml"),
    Job(
        "`mine`",
        ROWS,
        "rules mine log.csv --params settings.yaml --name bench --out trained",
        mine,
        trains=True,
    ),
    Job(
        "`match`",
        "{new:,} rows",
        "rules match trained/model new.csv --out matched",
        match,
        _write_new_log,
        posted="new.csv",
    ),
    Job("`watch --once`", "{new:,} rows", "rules watch trained/model new.csv --once"),
    Job(
        "`patterns`",
        "{sequences:,} sequences",
        "rules patterns sequences.txt --min-support {support} --out patterns.txt",
        patterns,
        _write_sequences,
    ),
]
