"""Whether posteriors and probabilities are right: on exact problems, and on two real codes."""

import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.exact.limit_states import LIMIT_STATES, LimitState
from benchmarks.exact.modes import NORMAL, TwoModes
from benchmarks.harness import repeats, table
from reactorml import Priors, SurrogateRegressor, assimilate, propagate

PROBLEMS, SEEDS, TRAINING_RUNS = 16, 3, 60
FAMILIES = ["gp", "linear"]
MULTIPLIER = {"distribution": "lognormal", "log_mean": 0, "log_std": 1}
CODES = {
    "transuranus": {
        "diff": {"distribution": "uniform", "low": 0.15, "high": 39.9},
        "crack": {"distribution": "uniform", "low": 0.005, "high": 0.998},
    },
    "joint": dict.fromkeys(["res", "trap", "nuc", "diff"], MULTIPLIER),
}


def run(folder: Path) -> str:
    if not (reference := os.environ.get("REACTORML_REFERENCE_DATA")):
        sys.exit("Set REACTORML_REFERENCE_DATA to the folder that holds fission-gas.")
    codes = [row for name in CODES for row in _real_code(Path(reference, "fission-gas"), name)]
    states = [_limit_state(name, state) for name, state in LIMIT_STATES.items()]
    problems = [TwoModes.seeded(seed) for seed in range(repeats(PROBLEMS))]
    misses = [abs(one.found_weight() - one.exact_weight()) for one in problems]
    return f"""## Modes, rare events and real codes

**Two modes.** Over {len(problems)} seeded problems of two to eight parameters, with modes that are
bent, unequally wide and up to 4.5 prior standard deviations out, a mode's weight differs from its
value by quadrature by {np.mean(misses):.3f} on average, and by {max(misses):.3f} at most.

**Probabilities.** Each limit state is propagated with {repeats(SEEDS)} seeds, through its formula
and through a surrogate of {TRAINING_RUNS} random runs. The cells give how many 95% intervals held
the exact value, and their median ends as multiples of it.

{table(("Limit state", "Exact", "Formula", "Surrogate"), states)}

**Real codes.** TRANSURANUS has 31 measured gas releases, and the joint SCIANTIX case 15 values in
three units. The surrogates are blends of a GP and a linear model. Each measurement is predicted
without itself. The width is the intervals' mean, and as a multiple of the measurements' own.

{table(("Code", "`discrepancy`", "Covered", "Width", "Worst misfit"), codes)}
"""


def _limit_state(name: str, state: LimitState) -> list[str]:
    names = [f"x{number}" for number in range(state.inputs)]
    priors, ends = Priors(dict.fromkeys(names, NORMAL)), []
    for seed in range(repeats(SEEDS)):
        x = priors.sample(TRAINING_RUNS, seed=seed)
        surrogate = SurrogateRegressor(candidates=FAMILIES).fit(x, state.output(x.to_numpy()))
        for model in (lambda cases: state.output(cases.to_numpy()), surrogate):
            found = propagate(
                model, priors, limits={"y": state.limit}, sobol=False, random_state=seed
            )
            ends.append(found.exceedance.loc[0, ["lower", "upper"]].to_numpy(float) / state.exact)
    cells = []
    for own in (np.array(ends[0::2]), np.array(ends[1::2])):
        held = np.sum((own[:, 0] <= 1) & (own[:, 1] >= 1))
        cells.append("{} of {}, {:.3g} to {:.3g}".format(held, len(own), *np.median(own, axis=0)))
    print(name, cells, file=sys.stderr)
    return [name, f"{state.exact:.1e}", *cells]


def _real_code(folder: Path, name: str) -> list[list[str]]:
    runs, priors, rows = pd.read_csv(folder / f"{name}_runs.csv"), CODES[name], []
    model = SurrogateRegressor(candidates=FAMILIES).fit(
        runs[[*priors]], runs.drop(columns=[*priors])
    )
    for discrepancy in (None, 0):
        result = assimilate(model, priors, folder / f"{name}_measured.csv", discrepancy=discrepancy)
        found, worst = result.validation, result.misfits.iloc[0]
        covered = found["measured"].between(found["lower"], found["upper"])
        widths = found["upper"] - found["lower"]
        width = f"{np.mean(widths / result.experiments.std) / 3.92:.1f} times"
        learned = "default: none" if result.discrepancy is None else "default: learned"
        rows.append(
            [
                "TRANSURANUS" if name == "transuranus" else "SCIANTIX",
                learned if discrepancy is None else "0",
                f"{covered.sum()} of {len(found)}",
                f"{widths.mean():.3f}, {width}" if name == "transuranus" else width,
                f"`{worst['name']}`, {abs(worst['misfit']):.1f}",
            ]
        )
        print(rows[-1], file=sys.stderr)
    return rows
