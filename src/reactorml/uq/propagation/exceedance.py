"""How often outputs pass their limits, and how far that can be believed."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from reactorml.progress import track
from reactorml.uq.propagation.limits import Error, Limits
from reactorml.uq.propagation.outcomes import Outcomes
from reactorml.uq.propagation.sources import InputSources
from reactorml.uq.samplers.subset import subset_simulation

ANY = "any"
TAIL = 0.025
FEW = 100
"""With fewer samples beyond a limit, subset simulation takes over."""


def share_interval(share: np.ndarray, n: float) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's 95% interval for shares of `n` independent samples."""
    hits, misses = share * n, (1 - share) * n
    lower = np.where(hits > 0, betaincinv(hits, misses + 1, TAIL), 0.0)
    return lower, np.where(misses > 0, betaincinv(hits + 1, misses, 1 - TAIL), 1.0)


class Exceedances:
    """Counts of the samples beyond each limit and, if there are several, beyond any of them."""

    def __init__(self, sources: InputSources, limits: Limits) -> None:
        self._sources, self._limits = sources, limits
        several = len(limits.rows) > 1
        self._rows = [*limits.rows, (ANY, ANY, np.nan)] if several else limits.rows
        self._counts = {error: np.zeros(len(self._rows), dtype=int) for error in Error}
        self._or_doubtful = np.zeros(len(self._rows), dtype=int)
        self._finished = self._doubtful = 0
        self._exact, self._met_doubt = True, False
        self._scales = np.ones(len(limits.rows))

    def add(self, outcomes: Outcomes, scores: np.ndarray) -> None:
        """Count finished samples, whose errors are so many standard deviations on average."""
        self._finished += len(scores)
        self._doubtful += int(np.sum(~outcomes.inside))
        self._exact &= not outcomes.stds.any()
        for error in Error:
            margins = self._limits.margins(outcomes, scores, error)
            if error is Error.AVERAGE:
                self._scales = np.where(margins.std(axis=0) > 0, margins.std(axis=0), 1.0)
            beyond = self._with_any(margins) > 0
            self._counts[error] += beyond.sum(axis=0)
            if error is Error.UNKIND:
                self._or_doubtful += np.sum(beyond | ~outcomes.inside[:, None], axis=0)

    def to_frame(self, failed: int, rare_size: int, rng: np.random.Generator) -> pd.DataFrame:
        """A row a limit. A probability that no sample supports is NaN, and has only its bounds.

        Rare events are followed up with `rare_size` samples a level, unless that is 0.
        """
        posterior = self._sources.posterior

        def estimates(count: np.ndarray, n: int) -> np.ndarray:
            # Samples that are redrawn from a posterior carry its sampling error too.
            worth = 1 / (1 / n + 1 / (posterior.effective if posterior else np.inf))
            return np.array([count / n, *share_interval(count / n, worth)])

        found = {error: estimates(count, self._finished) for error, count in self._counts.items()}
        bound = estimates(self._or_doubtful + failed, self._finished + failed)[2]
        rare = (self._counts[Error.AVERAGE] < FEW) & bool(rare_size and not posterior)
        for row in track(np.flatnonzero(rare).tolist(), "Rare events", int(rare.sum())):
            self._follow_up(row, found, bound, failed, rare_size, rng)
        if len(self._rows) > 1 and rare[-1]:
            # Following several limits at once can lose one of them.
            for values in (*found.values(), bound):
                values[..., -1] = values.max(axis=-1)
            bound[-1] = bound[:-1].sum()
            found[Error.UNKIND][2, -1] = found[Error.UNKIND][2, :-1].sum()

        probability, bare = found[Error.AVERAGE][0], found[Error.NONE][0]
        upper = np.maximum(found[Error.UNKIND][2], probability)
        return pd.DataFrame(self._rows, columns=["output", "side", "limit"]).assign(
            exceeding=self._counts[Error.AVERAGE],
            probability=np.where(probability > 0, probability, np.nan),
            lower=np.minimum(found[Error.KIND][1], probability),
            upper=upper,
            upper_bound=np.maximum(bound, upper),
            probability_without_error=np.where(bare > 0, bare, np.nan),
            method=np.where(rare, "subset", "direct"),
        )

    def _follow_up(
        self,
        row: int,
        found: dict[Error, np.ndarray],
        bound: np.ndarray,
        failed: int,
        size: int,
        rng: np.random.Generator,
    ) -> None:
        """Replace one row's estimates that rest on few samples."""
        dimension = len(self._sources.uncertain) + len(set(self._limits.columns))

        def simulate(error: Error, or_doubtful: bool = False) -> np.ndarray:
            margin = partial(self._margin, row, error, or_doubtful)
            event = subset_simulation(margin, dimension, size, rng)
            finished_share = self._finished / (self._finished + failed)
            return np.array([event.probability, event.lower, event.upper]) / finished_share

        self._met_doubt, last = False, None
        # From the likeliest event down: once one is out of reach, so are the rest.
        for error in (Error.UNKIND, Error.AVERAGE, Error.NONE, Error.KIND):
            if self._counts[error][row] >= FEW:
                continue
            if last is None or (last[0] and not self._exact):
                last = simulate(error)
            if last[0] or not self._counts[error][row]:
                ceiling = 1.0 if last[0] else found[error][2, row]
                found[error][:, row] = np.minimum(last, ceiling)
        if not (failed or self._doubtful or self._or_doubtful[row] >= FEW):
            bound[row] = simulate(Error.UNKIND, True)[2] if self._met_doubt else 0.0

    def _margin(self, row: int, error: Error, or_doubtful: bool, g: np.ndarray) -> np.ndarray:
        """How far beyond one row's limit, at standard normals of the inputs, then the errors."""
        inputs = len(self._sources.uncertain)
        with np.errstate(all="ignore"):
            outcomes = self._sources.run(self._sources.from_normal(g[:, :inputs]))
        scores = np.zeros_like(outcomes.means)
        scores[:, sorted(set(self._limits.columns))] = g[:, inputs:]
        margin = self._with_any(self._limits.margins(outcomes, scores, error))[:, row]
        self._met_doubt |= not outcomes.inside.all()
        return np.where(outcomes.inside, margin, np.inf) if or_doubtful else margin

    def _with_any(self, margins: np.ndarray) -> np.ndarray:
        several = margins.shape[1] > 1
        return np.c_[margins, np.max(margins / self._scales, axis=1)] if several else margins
