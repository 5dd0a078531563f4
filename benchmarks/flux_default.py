"""The default flux GP beside the Gaussian processes that a user would write with scikit-learn."""

import os
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from threadpoolctl import threadpool_limits

from benchmarks.flux_faults import BEAVRS_TEST
from benchmarks.harness import table
from reactorml.flux.evaluation import nrmse
from reactorml.flux.scans.preprocessing import prepare_profiles
from reactorml.flux.scans.profiles import Profiles
from reactorml.flux.settings import FluxSettings
from reactorml.flux.training import train

type Forecaster = Callable[[Profiles, Profiles], np.ndarray]
"""Learns from the first profiles, and gives the second's shapes and standard deviations."""


def default(known: Profiles, asked: Profiles) -> np.ndarray:
    model = train(known, FluxSettings(), 0, 1).model
    found = model.predict(asked.state.assign(assembly=asked.assembly))
    return found[["mean", "std"]].to_numpy().T.reshape(2, len(asked), -1)


def by_position(known: Profiles, asked: Profiles, values: np.ndarray | None = None) -> np.ndarray:
    values = _shapes(known) if values is None else values
    found = np.empty((2, *asked.values.shape))
    for name in asked.assemblies:
        seen, wanted = known.assembly == name, asked.assembly == name
        found[:, wanted] = _gp(known.state[seen], values[seen], asked.state[wanted])
    return found


def core_and_ratios(known: Profiles, asked: Profiles) -> np.ndarray:
    core = pd.DataFrame(_shapes(known)).groupby(known.cycle).mean()
    states = known.state.groupby(known.cycle).mean()
    mean, std = _gp(states, core.to_numpy(), asked.state)
    ratio, ratio_std = by_position(known, asked, _shapes(known) / core.loc[known.cycle].to_numpy())
    return np.stack([mean * ratio, np.hypot(std * ratio, mean * ratio_std)])


CONTENDERS: dict[str, Forecaster] = {
    "reactorml": default,
    "A GP for each position": by_position,
    "A GP for the core, times one for each position": core_and_ratios,
}


def run(folder: Path) -> str:
    if not (reference := os.environ.get("REACTORML_REFERENCE_DATA")):
        sys.exit("Set REACTORML_REFERENCE_DATA to the folder that holds beavrs/flux.csv.")
    maps = prepare_profiles(pd.read_csv(Path(reference, "beavrs", "flux.csv")), FluxSettings())
    held = np.isin(maps.cycle, BEAVRS_TEST)
    ages = pd.factorize(maps.cycle)[0]
    following = [(ages < age, ages == age) for age in np.unique(ages[held])]
    rows = []
    for name, forecast in CONTENDERS.items():
        between, seconds = _scores(forecast, maps, [(~held, held)])
        rows.append([name, seconds, *between, *_scores(forecast, maps, following)[0]])
        print(*rows[-1], sep=" | ", file=sys.stderr)
    scores = "NRMSE", "Coverage", "Width"
    header = "Model", "Time (s)", *scores, *(f"Next map: {word}" for word in scores)
    return f"""## The default flux GP

Six BEAVRS maps are predicted from all the others, and then each from only the maps before it. The
time is that of one fit and prediction, on one core. The peers are scikit-learn's, with a fitted
length scale for each state column. Ours also screens its scans, and learns clusters, levels and
the check.

{table(header, rows)}
"""


def _scores(
    forecast: Forecaster, maps: Profiles, splits: list[tuple[np.ndarray, np.ndarray]]
) -> tuple[list[str], str]:
    """The cells of the scores, and the time of the last split."""
    found, actual = [], []
    for known, held in splits:
        seen = maps.select(known)
        asked = maps.select(held & np.isin(maps.assembly, seen.assemblies))
        start = time.perf_counter()
        with threadpool_limits(1):  # threads only slow such small matrices down
            found.append(forecast(seen, asked))
        seconds = time.perf_counter() - start
        actual.append(_shapes(asked))
    (mean, std), actual = np.concatenate(found, axis=1), np.vstack(actual)
    covered = np.mean(np.abs(actual - mean) <= 1.96 * std)
    cells = [f"{nrmse(mean, actual).mean():.2f}%", f"{covered:.1%}", f"{3.92 * std.mean():.3f}"]
    return cells, f"{seconds:.1f}"


def _shapes(profiles: Profiles) -> np.ndarray:
    return profiles.values / profiles.values.mean(axis=1, keepdims=True)


def _gp(states: pd.DataFrame, values: np.ndarray, asked: pd.DataFrame) -> np.ndarray:
    kernel = ConstantKernel() * RBF(np.full(states.shape[1], 2.0)) + WhiteKernel(0.1)
    seen, new = ((own - states.mean()) / states.std().replace(0, 1) for own in (states, asked))
    # One scale for all heights does better than `normalize_y`, which gives each its own.
    centre = values.mean(axis=0)
    scale = np.std(values - centre) or 1.0
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        gp = GaussianProcessRegressor(kernel).fit(seen.fillna(0), (values - centre) / scale)
    mean, std = np.reshape(gp.predict(new.fillna(0), return_std=True), (2, len(new), -1))
    return np.stack([centre + scale * mean, scale * std])
