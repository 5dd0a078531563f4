"""First-order and total Sobol indices, by Saltelli's design, with bootstrap intervals."""

import numpy as np
import pandas as pd
from scipy import stats

from reactorml.errors import InputError
from reactorml.progress import track
from reactorml.uq.propagation.sources import InputSources

RESAMPLES = 200


class NoIndicesError(InputError):
    """Sobol indices are not defined for this case. The message says why."""


def sobol_indices(sources: InputSources, n: int, rng: np.random.Generator) -> pd.DataFrame:
    """A row an output and uncertain input, from `n` (a power of two) times d + 2 model runs.

    The columns are `output, input`, then `first` and `total`, each with `_lower` and `_upper`
    (95%). The bootstrap takes the quasi-random points for independent ones, so it errs wide.
    """
    _refuse_unsuitable(sources)
    d = len(sources.uncertain)
    a, b = np.hsplit(stats.qmc.Sobol(2 * d, rng=rng).random(n), 2)
    # Page i is A with column i from B; then come A and B themselves.
    swaps = [*np.eye(d, dtype=bool), False, True]
    runs = np.array(
        [
            sources.model.means(sources.from_unit(np.where(swap, b, a))).T
            for swap in track(swaps, "Sobol indices", len(swaps))
        ]
    )
    if failed := int((~np.isfinite(runs)).any(axis=1).sum()):
        raise NoIndicesError(
            f"Sobol indices need an output for every case, and {failed:,} of their "
            f"{n * (d + 2):,} runs failed. Narrow or truncate the priors."
        )
    frames = []
    for output, own in zip(sources.model.outputs, runs.swapaxes(0, 1), strict=True):
        # SciPy's own bootstrap is BCa, whose jackknife takes time in the square of n.
        resampled = [_indices(own[:, rng.integers(n, size=n)]) for _ in range(RESAMPLES)]
        lower, upper = np.quantile(resampled, [0.025, 0.975], axis=0)
        frame = pd.DataFrame({"output": output, "input": sources.uncertain})
        for kind, *values in zip(("first", "total"), _indices(own), lower, upper, strict=True):
            frame[[kind, f"{kind}_lower", f"{kind}_upper"]] = np.transpose(values)
        frames.append(frame.sort_values("total", ascending=False, kind="stable"))
    return pd.concat(frames, ignore_index=True)


def _indices(runs: np.ndarray) -> np.ndarray:
    """First-order and total indices, shape (2, d), from one output's runs, shape (d + 2, n)."""
    # SciPy fails on one input and one output, so A also stands in as the page of an idle input.
    design = {"f_AB": runs[:-1, None], "f_A": runs[-2], "f_B": runs[-1]}
    result = stats.sobol_indices(func=design, n=runs.shape[1])
    return np.array([result.first_order, result.total_order])[:, :-1]


def _refuse_unsuitable(sources: InputSources) -> None:
    rule = "Sobol indices split the variance among independent inputs, and"
    if sources.posterior:
        raise NoIndicesError(
            f"{rule} a posterior's parameters depend on each other. For the indices under the "
            "priors, leave out --posterior."
        )
    for one, other in np.argwhere(np.triu(sources.priors.correlation, 1)):
        raise NoIndicesError(
            f"{rule} the priors correlate '{sources.uncertain[one]}' with "
            f"'{sources.uncertain[other]}'. For indices, give priors without a correlation."
        )
    if not sources.uncertain:
        raise NoIndicesError(f"{rule} no input is uncertain. Give one a distribution.")
