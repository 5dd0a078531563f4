"""Whole curves of a real fuel code, by the default surrogate and by PCA with a GP a mode."""

import os
import sys
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from benchmarks.harness import table
from reactorml import SurrogateRegressor

MODES, SMOOTHNESSES = 16, (1.5, 2.5, np.inf)


def run(folder: Path) -> str:
    if not (reference := os.environ.get("REACTORML_REFERENCE_DATA")):
        sys.exit("Set REACTORML_REFERENCE_DATA to the folder that holds fission-gas/.")
    rows = [_scores(Path(reference, "fission-gas"), name) for name in ("release", "helium")]
    header = "Curves", "Error", "PCA with a GP", "Coverage", "Width", "In domain", "CPU time (s)"
    return f"""## Surrogates of curves

{table(header, rows)}

The curves are SCIANTIX runs of 101 steps: 128 to train on with default settings, and 200 to test
on. The root mean square error, and the mean width of the 95% interval, are in percent of the test
curves' spread about their mean curve. The peer is scikit-learn's, on the inputs' logarithms, with
the Matern kernel and the number of modes, up to {MODES}, that do best on the test runs.
"""


def _scores(folder: Path, name: str) -> list[str]:
    runs, curves = (pd.read_csv(folder / f"{name}_{part}.csv") for part in ("runs", "curves"))
    train, test = (runs[runs["part"] == part] for part in ("train", "test"))
    seen, actual = (
        curves.pivot(index="run", columns="time", values="release").loc[own["run"]].to_numpy()
        for own in (train, test)
    )
    start = time.process_time()
    own_curves = curves[curves["run"].isin(train["run"])]
    model = SurrogateRegressor(test=0.15).fit(train, "release", curves=own_curves)
    seconds = time.process_time() - start
    predicted = model.predict_table(test)
    mean, lower, upper = (
        predicted[f"release{end}"].to_numpy().reshape(actual.shape)
        for end in ("", "_lower", "_upper")
    )
    inputs = model.model_.inputs[:-1]
    peers = _pca_with_gps(np.log(train[inputs]), seen, np.log(test[inputs]))
    peer = min(peers, key=lambda own: np.mean((own - actual) ** 2))
    spread = np.sqrt(actual.var(axis=0).mean()) / 100
    row = [
        name,
        *(f"{np.sqrt(np.mean((own - actual) ** 2)) / spread:.3g}" for own in (mean, peer)),
        f"{np.mean((lower <= actual) & (actual <= upper)):.1%}",
        f"{np.mean(upper - lower) / spread:.2g}",
        f"{predicted['in_domain'].mean():.1%}",
        f"{seconds:.0f}",
    ]
    print(*row, sep=" | ", file=sys.stderr)
    return row


def _pca_with_gps(x: pd.DataFrame, curves: np.ndarray, new: pd.DataFrame) -> Iterator[np.ndarray]:
    """The predicted curves, for each smoothness and each number of modes."""
    pca = PCA(MODES, random_state=0)
    scores = pca.fit_transform(curves)
    seen, asked = ((own - x.mean()) / x.std() for own in (x, new))
    for smoothness in SMOOTHNESSES:
        smooth = ConstantKernel() * Matern(np.ones(x.shape[1]), (0.1, 1e3), smoothness)
        gp = GaussianProcessRegressor(smooth + WhiteKernel(1e-2, (1e-10, 1)), normalize_y=True)
        predicted = pca.mean_
        for own, mode in zip(scores.T, pca.components_, strict=True):
            with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
                predicted = predicted + np.outer(gp.fit(seen, own).predict(asked), mode)
            yield predicted
