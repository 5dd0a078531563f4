"""Whether a surrogate's scores and intervals hold on fresh cases, for each kind of table."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import qmc
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from benchmarks import harness
from benchmarks.harness import table
from reactorml import SurrogateRegressor

FUNCTIONS, FRESH = 8, 1000
NAMES = ["a", "b", "c"]
CLADDINGS = {"Zr4": 0.0, "M5": 0.3, "FeCrAl": 1.0}

type Tables = tuple[pd.DataFrame, pd.DataFrame]
"""The runs, and fresh cases with their true `y`."""


@dataclass
class Code:
    """A made-up fuel code with a wave, a saturation, a sharp bend and an interaction."""

    random: np.random.Generator

    def __post_init__(self) -> None:
        self.k = self.random.uniform(0.5, 1.5, 7)

    def __call__(self, cases: pd.DataFrame) -> pd.Series:
        a, b, c, k = cases["a"], cases["b"], cases["c"], self.k
        bend = np.logaddexp(0, 12 * (c - 0.5 * k[2])) / 12
        wave = np.sin(3 * k[0] * a + 6 * k[3]) * (1 + 0.5 * k[5] * b)
        return 1000 + 100 * wave + 150 * k[4] * (1 - np.exp(-3 * k[1] * b)) + 200 * k[6] * bend

    def uniform(self, count: int) -> pd.DataFrame:
        return frame(self.random.random((count, 3)))

    def on(self, runs: pd.DataFrame, fresh: pd.DataFrame | None = None, y: Any = None) -> Tables:
        fresh = self.uniform(FRESH) if fresh is None else fresh
        return runs.assign(y=y or self), fresh.assign(y=y or self)


def frame(values: Any) -> pd.DataFrame:
    return pd.DataFrame(values, columns=NAMES)


def grid(code: Code) -> Tables:
    return code.on(frame(product(*(np.linspace(0, 1, code.random.integers(4, 7)) for _ in NAMES))))


def sweep(code: Code) -> Tables:
    def moved(columns: np.ndarray, values: np.ndarray) -> pd.DataFrame:
        return frame(np.where(np.arange(3) == columns[:, None], values[:, None], 0.5))

    runs = moved(np.repeat(range(3), 7), np.tile(np.linspace(0, 1, 7), 3)).drop_duplicates()
    return code.on(runs, moved(code.random.integers(3, size=FRESH), code.random.random(FRESH)))


def some_levels(code: Code) -> Tables:
    return code.on(code.uniform(120).assign(c=np.tile(np.linspace(0, 1, 4), 30)))


def many_clusters(code: Code) -> Tables:
    centres = np.repeat(code.random.random((40, 3)), 5, axis=0)
    return code.on(frame(centres + code.random.normal(0, 0.003, centres.shape)))


def few_clusters(code: Code) -> Tables:
    def draw(count: int) -> pd.DataFrame:
        corners = np.array([[0, 0, 0], [0.75, 0.75, 0], [0, 0.75, 0.75]])
        return code.uniform(count) / 4 + corners[np.arange(count) % 3]

    return code.on(draw(120), draw(FRESH))


def repeated(code: Code) -> Tables:
    def noisy(cases: pd.DataFrame) -> pd.Series:
        return code(cases) + code.random.normal(0, 3, len(cases))

    return code.on(pd.concat([code.uniform(50)] * 4, ignore_index=True), y=noisy)


def long(code: Code) -> Tables:
    def steps(count: int) -> pd.DataFrame:
        runs = code.uniform(count).assign(run=range(count)).loc[np.repeat(range(count), 15)]
        times = np.sort(code.random.random((count, 15)), axis=1)
        return runs.assign(time=times.ravel()).reset_index(drop=True)

    def history(rows: pd.DataFrame) -> pd.Series:
        return code(rows) + 100 * (1 - np.exp(-(2 + 3 * rows["a"]) * rows["time"]))

    return code.on(steps(60), steps(FRESH // 5), history)


def jump(code: Code) -> Tables:
    return code.on(code.uniform(120), y=lambda t: code(t) + 300 * (t["b"] > 0.5 * code.k[0]))


def categorical(code: Code) -> Tables:
    def draw(count: int) -> pd.DataFrame:
        return code.uniform(count).assign(cladding=code.random.choice(list(CLADDINGS), count))

    def clad(cases: pd.DataFrame) -> pd.Series:
        return code(cases) + cases["cladding"].map(CLADDINGS) * (100 + 80 * cases["a"])

    return code.on(draw(120), draw(FRESH), clad)


def lognormal(code: Code) -> Tables:
    def rate(t: pd.DataFrame) -> pd.Series:
        return t["b"] * t["c"] ** (0.5 * code.k[0]) / (t["a"] + code.k[1] * t["b"] ** 0.5)

    return code.on(*(frame(code.random.lognormal(size=(n, 3))) for n in (120, FRESH)), rate)


KINDS: dict[str, Callable[[Code], Tables]] = {
    "Random, 120 runs": lambda code: code.on(code.uniform(120)),
    "Sobol, 128 runs": lambda code: code.on(frame(qmc.Sobol(3, rng=code.random).random(128))),
    "Grid of 4 to 6 levels": grid,
    "One input on 4 levels": some_levels,
    "Sweep of 7 levels": sweep,
    "40 tight clusters": many_clusters,
    "3 clusters, cases within them": few_clusters,
    "50 noisy runs, 4 times each": repeated,
    "60 curves, uneven steps": long,
    "Jump": jump,
    "Categorical input": categorical,
    "Lognormal inputs": lognormal,
}


def score(kind: str, seed: int, **settings: Any) -> dict[str, float]:
    """Train on one function's runs, and score on its fresh cases that are in the domain."""
    runs, fresh = KINDS[kind](Code(np.random.default_rng(seed)))
    model = SurrogateRegressor(**settings).fit(runs, "y")
    predicted = model.predict_table(fresh)
    inside = predicted["in_domain"]
    predicted, actual = predicted[inside], fresh["y"][inside]
    x, new = (pd.get_dummies(own[model.model_.inputs]) for own in (runs, fresh))
    surface = make_pipeline(PolynomialFeatures(2), LinearRegression()).fit(x, runs["y"])
    error = np.abs(predicted["y"] - actual).mean()
    return {
        "in_domain": inside.mean(),
        "coverage": actual.between(predicted["y_lower"], predicted["y_upper"]).mean(),
        "width": (predicted["y_upper"] - predicted["y_lower"]).mean() / actual.std(),
        "error": error / actual.std(),
        "surface": np.abs(surface.predict(new[inside]) - actual).mean() / actual.std(),
        "ratio": model.study_.evaluation.metrics["mae"] / error,
    }


def summary(kind: str, functions: int, **settings: Any) -> pd.Series:
    """Mean shares, and geometric means of the rest, with the range of the ratio."""
    scores = pd.DataFrame([score(kind, seed, **settings) for seed in range(functions)])
    means = np.exp(np.log(scores.drop(columns=["in_domain", "coverage"])).mean())
    ends = pd.Series({"least": scores["ratio"].min(), "greatest": scores["ratio"].max()})
    return pd.concat([scores[["in_domain", "coverage"]].mean(), means, ends])


def run(folder: Path) -> str:
    rows, functions = [], harness.repeats(FUNCTIONS)
    for kind in KINDS:
        s = summary(kind, functions, test=0.15, trials=4)
        shares = (f"{s[name]:.1%}" for name in ("in_domain", "coverage"))
        sizes = (f"{100 * s[name]:.2g}" for name in ("width", "error", "surface"))
        rows.append([kind, *shares, *sizes, f"{s.ratio:.2f} ({s.least:.2g} to {s.greatest:.2g})"])
        print(*rows[-1], sep=" | ", file=sys.stderr)
    header = "Table", "In domain", "Coverage", "Width", "Error", "Quadratic", "Reported over true"
    return f"""## Surrogates of each kind of table

{table(header, rows)}

Each row is the average of {functions} synthetic functions of three inputs, trained as
`surrogate train --set trials=4` does, and scored on fresh cases that are in the domain. The width
of the 95% interval and the mean absolute error are in percent of the output's standard deviation.
"Quadratic" is the error of a least-squares quadratic surface. The last column divides the reported
`mae` by the true one: its geometric mean, and its range over the functions.
"""
