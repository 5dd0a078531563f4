"""`surrogate train` with its defaults on pyMAISE's tables, against their published scores."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

import numpy as np

from benchmarks import harness
from benchmarks.harness import REACTORML, table

SPLITS, TRAINING_SHARE = 5, 0.7


@dataclass(frozen=True)
class Dataset:
    """A table whose outputs are its last columns, with pyMAISE's best R2."""

    file: str
    n_outputs: int
    published_r2: float
    fixed_training_rows: int | None = None


DATASETS = {
    "BISON": Dataset("bison_fuel_performance.csv", 4, 0.989715),
    "Rod ejection": Dataset("rod_ejection.csv", 4, 0.997077),
    "MITR": Dataset("mitr.csv", 22, 0.998321),
    "Heat conduction": Dataset("heat_conduction.csv", 1, 0.994233),
    "CHF": Dataset("chf_synthetic.csv", 1, 0.984016, fixed_training_rows=2000),
}


def write_split(dataset: Dataset, seed: int, parent: Path) -> Path:
    """A new folder with `train.csv`, `test.csv` and the `outputs`."""
    if not (reference := os.environ.get("REACTORML_REFERENCE_DATA")):
        sys.exit("Set REACTORML_REFERENCE_DATA to the folder that holds pymaise/.")
    header, *lines = Path(reference, "pymaise", dataset.file).read_text("utf-8-sig").splitlines()
    size = dataset.fixed_training_rows
    if size is None:
        size = round(TRAINING_SHARE * len(lines))
        lines = np.random.default_rng(seed).permutation(lines).tolist()
    folder = Path(mkdtemp(dir=parent))
    (folder / "train.csv").write_text("\n".join([header, *lines[:size], ""]))
    (folder / "test.csv").write_text("\n".join([header, *lines[size:], ""]))
    (folder / "outputs").write_text(",".join(header.split(",")[-dataset.n_outputs :]))
    return folder


def load(folder: Path, part: str) -> tuple[np.ndarray, np.ndarray]:
    """The inputs and the outputs of a split's `train` or `test` part."""
    n_outputs = len((folder / "outputs").read_text().split(","))
    values = np.loadtxt(folder / f"{part}.csv", delimiter=",", skiprows=1)
    return values[:, :-n_outputs], values[:, -n_outputs:]


def mean_r2(actual: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.mean(1 - np.mean((predicted - actual) ** 2, axis=0) / actual.var(axis=0)))


def score_default(folder: Path) -> tuple[float, float, float]:
    """R2 and coverage on a split's test part, and the seconds of the whole training process."""
    import pandas as pd  # the peers import this module too, and have no pandas

    outputs = (folder / "outputs").read_text()
    train = ["train", "train.csv", "--outputs", outputs, "--test", 0, "--out", "trained"]
    usage = harness.run_command([REACTORML, "surrogate", *train], folder)
    predict = ["predict", "trained/model", "test.csv", "--out", "predicted.parquet"]
    harness.run_command([REACTORML, "surrogate", *predict], folder)
    predicted, (_, actual) = pd.read_parquet(folder / "predicted.parquet"), load(folder, "test")
    mean, lower, upper = (
        predicted[[name + suffix for name in outputs.split(",")]].to_numpy()
        for suffix in ("", "_lower", "_upper")
    )
    coverage = np.mean((lower <= actual) & (actual <= upper))
    return mean_r2(actual, mean), float(coverage), usage.seconds


def run(folder: Path) -> str:
    rows = []
    for name, dataset in DATASETS.items():
        splits = 1 if dataset.fixed_training_rows else harness.repeats(SPLITS)
        scores = [score_default(write_split(dataset, seed, folder)) for seed in range(splits)]
        r2, coverage, seconds = np.mean(scores, axis=0)
        rows.append(
            [
                name,
                str(splits),
                f"{r2:.6f}",
                f"{dataset.published_r2:.6f}",
                f"{(1 - r2) / (1 - dataset.published_r2):.2g}",
                f"{coverage:.1%}",
                f"{seconds:.0f}",
            ]
        )
        print(*rows[-1], sep=" | ", file=sys.stderr)
    header = "Table", "Splits", "R2", "Published best", "Ratio of 1 - R2", "Coverage", "Time (s)"
    return f"""## Surrogates of published tables

{table(header, rows)}

The tables and their scores come from [pyMAISE](https://github.com/aims-umich/pyMAISE). Its score
is the best of several tuned models on one unseeded 70/30 split. Ours is the mean over seeded 70/30
splits, or CHF's fixed one, of R2 averaged over the outputs. The time is that of the whole command
`surrogate train --test 0`, with default settings.
"""
