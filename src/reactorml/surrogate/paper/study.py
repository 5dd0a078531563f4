"""The paper's study: eight topologies (its Table 2), and the chosen one on fewer runs (Table 3).

Here, as in the paper, "test" rows choose the topology. The final score needs other rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from pydantic import Field, field_validator

from reactorml.parallel import run_all
from reactorml.settings import Settings
from reactorml.surrogate.families.part import Part
from reactorml.surrogate.paper.network import MAX_EPOCHS, TOPOLOGIES, fit_topology

PAPER_CHOICE = "elu-sigmoid"
SCORES = ("train_mae", "test_mae", "test_max")
PUBLISHED_BY_RUNS = {100: (7.13, 30.3, 73.7), 1000: (2.22, 3.14, 13.3), 10_000: (1.42, 1.43, 8.22)}
"""The paper's Table 3: `SCORES` [K] by the size of the data set."""
SUBSETS = {100: 70, 1000: 700}
"""The paper's smaller data sets, and the 70% of each that trains."""


class PaperSettings(Settings):
    """How `method=paper` trains."""

    steps: int = Field(
        150_000,
        ge=1,
        le=10**8,
        description="Adam updates for each of the paper's networks. "
        f"A small table stops sooner, after {MAX_EPOCHS} epochs.",
    )
    topology: str | None = Field(
        None,
        description=f"The paper's network to keep: {', '.join(TOPOLOGIES)}. "
        "By default, the best of those compared.",
    )
    compare: bool = Field(
        True,
        description="Train all eight of the paper's topologies. "
        f"Otherwise only `topology`, or {PAPER_CHOICE} if that is not set.",
    )

    @field_validator("topology")
    @classmethod
    def _known_topology(cls, name: str | None) -> str | None:
        if name is not None and name.lower() not in TOPOLOGIES:
            raise ValueError(f"must be one of {', '.join(TOPOLOGIES)}")
        return name and name.lower()


@dataclass(frozen=True)
class PaperFit:
    """The chosen network, and the paper's tables on the user's runs.

    Both tables have the columns `SCORES`, in the output's unit, and the same prefixed with
    `paper_`: the published figures [K], which are for the paper's own simulations.

    Attributes
    ----------
    table2 : a row for each `topology` trained, with its number of `parameters`.
    table3 : a row for each number of `training_runs`, beside the paper's row for `paper_runs`.
        The last is for all training rows. Every row is scored on all test rows.
    errors : the paper's Figure 4. For each training and test row, `actual`, `error` (predicted
        minus actual) and `trained`, from the network that learned from at most 700 rows.
    """

    part: Part
    topology: str
    table2: pd.DataFrame
    table3: pd.DataFrame
    errors: pd.DataFrame
    steps: int
    seed: int

    def refit(self, x: np.ndarray, y: np.ndarray) -> Part:
        """Train the chosen topology afresh on other rows."""
        return fit_topology(self.topology, x, y, self.steps, self.seed)


def fit_paper(
    x: np.ndarray,
    y: np.ndarray,
    x_test: np.ndarray,
    y_test: np.ndarray,
    seed: int,
    settings: PaperSettings,
    jobs: int | None = None,
) -> PaperFit:
    """Run the study for one output. Shapes: x (n_rows, n_inputs), y (n_rows,)."""

    def fit_each(task: str, cases: Sequence[tuple[str, np.ndarray]]) -> list[Part]:
        # Threads share one import of TensorFlow, and its programs release the interpreter's lock.
        tasks = [
            partial(fit_topology, name, x[rows], y[rows], settings.steps, seed)
            for name, rows in cases
        ]
        return run_all(tasks, jobs, task, threads=True)

    def scores(part: Part, rows: np.ndarray, published: Sequence[float]) -> dict[str, float]:
        train, test = np.abs(part(x[rows]) - y[rows]), np.abs(part(x_test) - y_test)
        columns = [*SCORES, *(f"paper_{name}" for name in SCORES)]
        return dict(zip(columns, (train.mean(), test.mean(), test.max(), *published), strict=True))

    every = np.arange(len(x))
    names = list(TOPOLOGIES) if settings.compare else [settings.topology or PAPER_CHOICE]
    parts = fit_each("Training the paper's networks", [(name, every) for name in names])
    table2 = pd.DataFrame(
        {"topology": name, "parameters": TOPOLOGIES[name].n_parameters(x.shape[1])}
        | scores(part, every, TOPOLOGIES[name].published)
        for name, part in zip(names, parts, strict=True)
    )
    topology = settings.topology or names[table2["test_mae"].argmin()]
    chosen = parts[names.index(topology)]

    # Drawn at random, since a table may be sorted.
    order = np.random.default_rng(seed).permutation(len(x))
    subsets = {runs: order[:size] for runs, size in SUBSETS.items() if size < len(x)}
    smaller = fit_each("Training on fewer runs", [(topology, rows) for rows in subsets.values()])
    by_runs = dict(zip(subsets, zip(smaller, subsets.values(), strict=True), strict=True))
    # All rows stand beside the paper's next larger data set.
    by_runs[min(PUBLISHED_BY_RUNS.keys() - subsets.keys())] = (chosen, every)
    table3 = pd.DataFrame(
        {"training_runs": len(rows), "paper_runs": runs}
        | scores(part, rows, PUBLISHED_BY_RUNS[runs])
        for runs, (part, rows) in by_runs.items()
    )

    part, rows = by_runs.get(1000, (chosen, every))
    actual = np.concatenate([y, y_test])
    errors = pd.DataFrame(
        {
            "actual": actual,
            "error": part(np.concatenate([x, x_test])) - actual,
            "trained": np.isin(np.arange(len(actual)), rows),
        }
    )
    return PaperFit(chosen, topology, table2, table3, errors, settings.steps, seed)
