"""Wilks' 95/95 tolerance limits, and whether a code's runs are the random sample that they need."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from reactorml.uq.propagation.sources import InputSources

CONTENT = CONFIDENCE = 0.95
FEWEST_RUNS = 59
REFERENCE_SAMPLES = 2**14
UNLIKELY = 0.01


@dataclass(frozen=True)
class CodeRuns:
    """Runs of the code itself.

    Attributes
    ----------
    x, y : a column an input and an output, in the model's units; NaN in y is a failed run.
    failed : further failed runs, which are not among the rows.
    """

    x: pd.DataFrame
    y: pd.DataFrame
    failed: int = 0


def wilks_order(count: int) -> int:
    """The largest k for which the k-th highest of `count` runs is a 95/95 limit; 0 if none is."""
    beyond = np.arange(count + 1)
    return int(np.sum(stats.binom.sf(beyond, count, 1 - CONTENT) >= CONFIDENCE))


def tolerance_limits(y: pd.DataFrame, failed: int = 0) -> pd.DataFrame:
    """`output, runs, order, lower, upper`, each limit one-sided. A failed run counts as beyond."""
    count = len(y) + failed
    order, rows = wilks_order(count), []
    for name, column in y.items():
        values = np.sort(column.dropna())
        rank = order - (count - len(values))
        bounds = (values[rank - 1], values[-rank]) if rank > 0 else (np.nan, np.nan)
        rows.append((name, count, order, *bounds))
    return pd.DataFrame(rows, columns=["output", "runs", "order", "lower", "upper"])


class Resemblance:
    """How the inputs `x` of some runs compare with a sample of the priors.

    Attributes
    ----------
    unlike : why they do not follow the priors, or None.
    too_even : whether they are spread more evenly than chance would, as in a Latin hypercube.
    """

    def __init__(self, x: pd.DataFrame, sources: InputSources) -> None:
        self.too_even = False
        self.unlike = self._compare(x, sources)

    def _compare(self, x: pd.DataFrame, sources: InputSources) -> str | None:
        if sources.posterior or sources.curves or not sources.uncertain:
            return "they apply to scalar outputs under uncertain priors, with no posterior"
        rng = np.random.default_rng(0)
        unit = stats.qmc.Sobol(len(sources.uncertain), rng=rng).random(REFERENCE_SAMPLES)
        reference = pd.DataFrame(sources.from_unit(unit), columns=sources.model.inputs)
        for name in x.columns.difference(sources.uncertain):
            if not np.allclose(x[name], reference[name][0], rtol=1e-4, atol=0):
                return f"{name} does not have this case's value in all the runs"
        p_values = []
        for name in sources.uncertain:
            if (
                name not in x
                or x[name].nunique() < min(reference[name][: len(x)].nunique(), 100) / 2
            ):
                return f"{name} takes too few values in the runs"
            ordered = np.sort(reference[name])
            below, up_to = (ordered.searchsorted(x[name], side) for side in ("left", "right"))
            shares = rng.uniform(below, up_to + 1) / (len(ordered) + 1)  # ties at random
            p_values.append(stats.kstest(shares, "uniform").pvalue)
            if p_values[-1] < UNLIKELY / len(sources.uncertain):
                return f"the runs' values of {name} do not follow its prior"
        ranks = (table[sources.uncertain].corr("spearman") for table in (x, reference))
        if (next(ranks) - next(ranks)).abs().max(axis=None) > 4.5 / np.sqrt(len(x)):
            return "the runs' inputs are not correlated as the priors are"
        evenness = stats.combine_pvalues(np.maximum(1 - np.array(p_values), 1e-300)).pvalue
        self.too_even = bool(evenness < UNLIKELY / 10)
        return None

    def refusal(self, count: int) -> str | None:
        """Why `count` such runs give no tolerance limits, or None if they do."""
        if self.unlike:
            return self.unlike
        if self.too_even:
            return "the runs are an even design, such as a Latin hypercube, and no random sample"
        return (
            f"they need {FEWEST_RUNS} runs, and there are {count}" if count < FEWEST_RUNS else None
        )
