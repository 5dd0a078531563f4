"""First-order and total Sobol indices, by Saltelli's design, with bootstrap intervals."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

from reactorml.errors import InputError
from reactorml.progress import track
from reactorml.uq.model.effects import Effects
from reactorml.uq.propagation.outcomes import Outcomes
from reactorml.uq.propagation.sources import InputSources

RESAMPLES = 200


class NoIndicesError(InputError):
    """Sobol indices are not defined for this case. The message says why."""


def sobol_indices(
    sources: InputSources,
    run: Callable[[np.ndarray], Outcomes],
    labels: pd.DataFrame,
    effects: Effects,
    n: int,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """A row a column of `run` and uncertain input, from `n` (a power of two) times d + 2 runs.

    The columns are `labels`, `input`, then `first` and `total`, each with `_lower` and `_upper`
    (95%), and `significant`. An output that the surrogate cannot predict has no rows. The
    bootstrap takes the quasi-random points for independent ones, so it errs wide.
    """
    _refuse_unsuitable(sources)
    d = len(sources.uncertain)
    a, b = np.hsplit(stats.qmc.Sobol(2 * d, rng=rng).random(n), 2)
    # Page i is A with column i from B; then come A and B themselves.
    swaps, pages = [*np.eye(d, dtype=bool), False, True], []
    for swap in track(swaps, "Sobol indices", len(swaps)):
        outcomes = run(sources.from_unit(np.where(swap, b, a)))
        pages.append(outcomes.means.T)
    runs = np.array(pages)
    if failed := int((~np.isfinite(runs)).any(axis=1).sum()):
        raise NoIndicesError(
            f"Sobol indices need an output for every case, and {failed:,} of their "
            f"{n * (d + 2):,} runs failed. Narrow or truncate the priors."
        )
    # SciPy's own bootstrap is BCa, whose jackknife takes time in the square of n.
    resampled = [_indices(runs[..., rng.integers(n, size=n)]) for _ in range(RESAMPLES)]
    lower, upper = np.quantile(resampled, [0.025, 0.975], axis=0)
    lower, upper = _widened(lower, upper, outcomes, effects)
    found, inputs = _indices(runs), [sources.model.inputs.index(name) for name in sources.uncertain]

    frames = []
    for column, label in enumerate(labels.to_dict("records")):
        output = sources.model_output(label["output"])
        real = effects.real[inputs, output]
        frame = pd.DataFrame(label | {"input": sources.uncertain})
        for k, kind in enumerate(("first", "total")):
            least = np.where(real, lower[k, column], np.minimum(lower[k, column], 0))
            frame[kind], frame[f"{kind}_lower"] = found[k, column], least
            frame[f"{kind}_upper"] = upper[k, column]
        frame["significant"] = frame["total_lower"] > 0
        frame = frame.sort_values("total", ascending=False, kind="stable")
        frames.append(frame if effects.skilful[output] else frame[:0])
    return pd.concat(frames, ignore_index=True)


def _indices(runs: np.ndarray) -> np.ndarray:
    """First-order and total indices, shape (2, s, d), from s outputs' runs, shape (d + 2, s, n)."""
    # SciPy fails on one input and one output, so A also stands in as the page of an idle input.
    design = {"f_AB": runs[:-1], "f_A": runs[-2], "f_B": runs[-1]}
    result = stats.sobol_indices(func=design, n=runs.shape[2])
    return np.reshape([result.first_order, result.total_order], (2, runs.shape[1], -1))[..., :-1]


def _widened(
    lower: np.ndarray, upper: np.ndarray, outcomes: Outcomes, effects: Effects
) -> tuple[np.ndarray, np.ndarray]:
    """Bounds (2, s, d) that allow for the surrogate's error.

    What it misses of the variance may belong to any input, and what it shows may be chance.
    """
    # By the median, or a few cases outside the domain would count for all.
    error = np.median(outcomes.stds, axis=0) ** 2
    missed = (error / np.maximum(outcomes.means.var(axis=0) + error, 1e-300))[:, None]
    chance = np.sqrt(effects.chance * missed) / 2
    least = np.maximum(np.sqrt(lower.clip(min=0) * (1 - missed)) - chance, 0) ** 2
    most = (np.sqrt(upper.clip(min=0)) + chance) ** 2 + missed
    return np.minimum(lower, least), np.minimum(most, np.maximum(upper, 1))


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
