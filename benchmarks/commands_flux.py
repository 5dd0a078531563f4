"""Each flux command through every way in."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.interfaces.job import SEED, Job, size_of
from benchmarks.interfaces.section import measure_study
from reactorml.api.models import load_model
from reactorml.files.flux.scans import ScanLayout, read_scans
from reactorml.flux.check.settings import CheckSettings
from reactorml.flux.checking import check_scans
from reactorml.flux.clustering.groups import cluster_core
from reactorml.flux.estimator import FluxRegressor
from reactorml.flux.scans.preprocessing import prepare_profiles
from reactorml.flux.scans.shapes import to_shapes
from reactorml.flux.settings import FluxSettings
from reactorml.simulators.wires.scans import WireSettings, simulate_wires

CORE = WireSettings().positions
SIZES = [
    {"cycles": 12, "positions": "B3,B5,D4,C5", "wires": 48, "states": 1, "new": 1},
    {"cycles": 86, "positions": ",".join(CORE), "wires": 86 * len(CORE), "states": 32, "new": 1},
    {
        "cycles": 860,
        "positions": ",".join(CORE),
        "wires": 860 * len(CORE),
        "states": 320,
        "new": 10,
    },
]


def run(folder: Path) -> str:
    return measure_study("Flux commands", JOBS, SIZES, folder)


def _simulated(size, cycles, seed=SEED):
    settings = WireSettings(cycles=cycles, positions=size["positions"].split(","), seed=seed)
    return simulate_wires(settings)[0]


def _scans(path):
    return read_scans([path], ScanLayout())


def _write_states(folder, size):
    assemblies = np.resize(size["positions"].split(","), size["states"])
    banks = np.random.default_rng(SEED).uniform(50, 60, size["states"]).round(2)
    states = pd.DataFrame({"assembly": assemblies, "bank_position": banks})
    states.to_csv(folder / "states.csv", index=False)


def _write_new_cycles(folder, size):
    """The same simulated core, some cycles on."""
    scans = _simulated(size, size["cycles"] + size["new"])
    latest = scans["cycle"].isin(scans["cycle"].unique()[-size["new"] :])
    scans[latest].to_csv(folder / "new.csv", index=False)


def simulate(folder):
    size = size_of(folder)
    return lambda: len(_simulated(size, size["cycles"]))


def cluster(folder):
    scans, settings = _scans(folder / "scans.csv"), FluxSettings()
    return lambda: len(cluster_core(to_shapes(prepare_profiles(scans, settings)), settings, 0))


def _fit(folder, model):
    scans, settings = _scans(folder / "scans.csv"), FluxSettings(model=model)
    return lambda: len(FluxRegressor(settings, n_jobs=os.cpu_count()).fit(scans).clusters_)


def fit_dropout(folder):
    return _fit(folder, "dropout")


def fit_gp(folder):
    return _fit(folder, "gp")


def predict(folder):
    model, states = load_model(folder / "trained/model"), pd.read_csv(folder / "states.csv")
    return lambda: len(model.predict(states))


def check(folder):
    model, scans = load_model(folder / "trained/model"), _scans(folder / "new.csv")
    settings = FluxSettings(state=model.state_columns)
    profiles = prepare_profiles(scans, settings, keep_dead=True)
    return lambda: len(check_scans(model, profiles, CheckSettings()).profiles)


WIRES = "{wires:,} wires"
TRAIN = "flux train scans.csv --name bench --model %s --out trained"
JOBS = [
    Job(
        "`simulate wires`",
        WIRES,
        "simulate wires --set cycles={cycles} --set positions={positions} --seed {seed} "
        "--out scans.csv",
        simulate,
    ),
    Job("`init flux`", WIRES, "init flux workspace --data scans.csv"),
    Job("`cluster`", WIRES, "flux cluster scans.csv --out clusters", cluster),
    Job("`train --model dropout`", WIRES, TRAIN % "dropout", fit_dropout, trains=True),
    Job("`train`", WIRES, TRAIN % "gp", fit_gp, trains=True),
    Job(
        "`predict`",
        "{states} profiles",
        "flux predict trained/model states.csv --out shapes.csv",
        predict,
        _write_states,
        posted="states.csv",
    ),
    Job(
        "`check`",
        "{new} after {cycles} cycles",
        "flux check trained/model new.csv --out checked",
        check,
        _write_new_cycles,
    ),
]
