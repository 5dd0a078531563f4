"""The solver of the paper's flux GP against dense Gaussian-process libraries."""

import csv
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks import harness
from benchmarks.harness import PEER_PYTHON, PYTHON, REACTORML, table

CYCLES, NEW_CYCLES, POINTS, POSITION = 76, 10, 180, "D6"
LENGTH_SCALE, AMPLITUDE = 0.5, 1.0  # in z-scores; where the product's own search starts

Solver = Callable[[], list[list[float]]]
"""Fits, then returns the mean and the standard deviation at every new point."""


def reactorml(folder: Path) -> Solver:
    from reactorml.flux.gp.paper import IsotropicGP

    x, y, noise, new = _load(folder)
    x, new = x.reshape(CYCLES, POINTS, 2), new.reshape(NEW_CYCLES, POINTS, 2)
    y, noise = y.reshape(CYCLES, POINTS), noise.reshape(CYCLES, POINTS)

    def solve() -> list[list[float]]:
        gp = IsotropicGP(x[:, 0, :1], x[..., 1], y, noise, LENGTH_SCALE, AMPLITUDE)
        mean, variance = gp.predict(new[:, 0, :1], new[..., 1])
        return _answer(mean, np.sqrt(variance))

    return solve


def scikit_learn(folder: Path) -> Solver:
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF

    x, y, noise, new = _load(folder)

    def solve() -> list[list[float]]:
        # Scaling the data spares it a constant kernel, which would be a second full matrix.
        gp = GaussianProcessRegressor(RBF(LENGTH_SCALE), alpha=noise / AMPLITUDE**2, optimizer=None)
        mean, std = gp.fit(x, y / AMPLITUDE).predict(new, return_std=True)
        return _answer(AMPLITUDE * mean, AMPLITUDE * std)

    return solve


def gpflow(folder: Path) -> Solver:
    import gpflow
    import tensorflow as tf

    class LastColumn(gpflow.functions.Function):
        def __call__(self, inputs: tf.Tensor) -> tf.Tensor:
            return inputs[..., -1:]

    # GPflow takes known noise as a function of the inputs, so it rides in a third column.
    x, y, noise, new = _load(folder)
    data = np.column_stack([x, noise]), y[:, None]
    kernel = gpflow.kernels.SquaredExponential(AMPLITUDE**2, LENGTH_SCALE, active_dims=[0, 1])
    model = gpflow.models.GPR(data, kernel, likelihood=gpflow.likelihoods.Gaussian(LastColumn()))
    predict = tf.function(model.predict_f)  # each call factorises anew
    new = tf.constant(np.column_stack([new, np.ones(len(new))]))
    compiled = predict.get_concrete_function(new)

    def solve() -> list[list[float]]:
        mean, variance = compiled(new)
        return _answer(mean.numpy(), np.sqrt(variance.numpy()))

    return solve


def gpytorch_cholesky(folder: Path) -> Solver:
    return _gpytorch(folder, iterative=False)


def gpytorch_iterative(folder: Path) -> Solver:
    return _gpytorch(folder, iterative=True)


def _gpytorch(folder: Path, iterative: bool) -> Solver:
    import gpytorch
    import torch
    from gpytorch import settings

    torch.set_default_dtype(torch.float64)
    x, y, noise, new = map(torch.from_numpy, _load(folder))

    class Model(gpytorch.models.ExactGP):
        def __init__(self) -> None:
            likelihood = gpytorch.likelihoods.FixedNoiseGaussianLikelihood(noise / AMPLITUDE**2)
            super().__init__(x, y / AMPLITUDE, likelihood)
            self.kernel = gpytorch.kernels.RBFKernel()
            self.kernel.lengthscale = LENGTH_SCALE

        def forward(self, inputs: torch.Tensor) -> gpytorch.distributions.MultivariateNormal:
            mean = torch.zeros(len(inputs))
            return gpytorch.distributions.MultivariateNormal(mean, self.kernel(inputs))

    def solve() -> list[list[float]]:
        torch.manual_seed(0)
        with (
            torch.no_grad(),
            settings.fast_computations(iterative, iterative, iterative),
            settings.fast_pred_var(iterative),
            settings.max_preconditioner_size(100),
        ):
            posterior = Model().eval()(new)
            mean, std = posterior.mean.numpy(), posterior.stddev.numpy()
        return _answer(AMPLITUDE * mean, AMPLITUDE * std)

    return solve


CONTENDERS = [
    ("reactorml {}", "reactorml", reactorml, PYTHON),
    ("scikit-learn {}", "scikit-learn", scikit_learn, PYTHON),
    ("GPflow {}", "gpflow", gpflow, harness.GPFLOW_PYTHON),
    ("GPyTorch {}, Cholesky", "gpytorch", gpytorch_cholesky, PEER_PYTHON),
    ("GPyTorch {}, iterative", "gpytorch", gpytorch_iterative, PEER_PYTHON),
]


def run(folder: Path) -> str:
    size = "--set", f"cycles={CYCLES + NEW_CYCLES}", "--set", f"points={POINTS}"
    simulate = [REACTORML, "simulate", "wires", *size]
    one_position = "--set", f"positions={POSITION}", "--set", "missing=0"
    harness.run_command([*simulate, *one_position, "--out", "position.csv"], folder)

    results = [harness.time_contender(entry, folder, python) for *_, entry, python in CONTENDERS]
    ours, dense = results[:2]
    fits = []
    for (label, package, _, python), result in zip(CONTENDERS, results, strict=True):
        gaps = np.abs(np.subtract(result.answer, dense.answer)).max(axis=1)
        fits.append(
            [
                label.format(harness.release(package, python)),
                f"{result.seconds:.3g}",
                f"{result.seconds / ours.seconds:,.0f}",
                f"{result.megabytes:,.0f}",
                *("reference" if result is dense else f"{gap:.0e}" for gap in gaps),
            ]
        )

    header = "Library", "Time (s)", "Time ratio", "Peak (MB)", "Mean differs by", "Std differs by"
    return f"""## The solver of the paper's flux GP

This is the solver of `method=paper`, not the default model. It fits {CYCLES * POINTS:,} simulated
points of one position and predicts {NEW_CYCLES} profiles. Every library gets the same kernel and
noise, and searches for no hyperparameters. The differences are the largest, in z-scores.

{table(header, fits)}
"""


def _load(folder: Path) -> tuple[np.ndarray, ...]:
    """Inputs (n, 2), values (n,), noise variances (n,) and new inputs, cycle after cycle."""
    with (folder / "position.csv").open(encoding="utf-8-sig") as file:
        rows = [(row["bank_position"], row["z"], row["counts"]) for row in csv.DictReader(file)]
    scans = np.array(rows, dtype=float)
    n = CYCLES * POINTS
    x = (scans[:, :2] - scans[:n, :2].mean(axis=0)) / scans[:n, :2].std(axis=0)
    counts = scans[:n, 2].reshape(CYCLES, POINTS)
    spread = counts.std(axis=1, keepdims=True)
    values = (counts - counts.mean(axis=1, keepdims=True)) / spread
    return x[:n], values.ravel(), (counts / spread**2).ravel(), x[n:]


def _answer(mean: np.ndarray, std: np.ndarray) -> list[list[float]]:
    return [mean.ravel().tolist(), std.ravel().tolist()]
