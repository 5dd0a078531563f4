"""How often outputs pass their limits, and how far that can be believed."""

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from reactorml.progress import track
from reactorml.uq.propagation.limits import Error, Limits
from reactorml.uq.propagation.outcomes import Outcomes
from reactorml.uq.propagation.rare import RareEvents
from reactorml.uq.propagation.sources import InputSources

ANY = "any"
TAIL = 0.025
RARE_SHARE, FEW = 0.01, (100, 1000)


def few_of(samples: int) -> float:
    """The count of exceeding samples under which a limit is followed up as a rare event."""
    return float(np.clip(RARE_SHARE * samples, *FEW))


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
        self._exact = True

    def add(self, outcomes: Outcomes, scores: np.ndarray) -> None:
        """Count finished samples, whose errors are so many standard deviations on average."""
        self._finished += len(scores)
        self._doubtful += int(np.sum(~outcomes.inside))
        self._exact &= not outcomes.stds.any()
        for error in Error:
            margins = self._limits.margins(outcomes, scores, error)
            if error is Error.AVERAGE:
                self._limits.scales = np.where(margins.std(axis=0) > 0, margins.std(axis=0), 1.0)
            beyond = self._limits.with_any(margins) > 0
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
        rare = (self._counts[Error.AVERAGE] < self._few) & bool(rare_size and not posterior)
        events = RareEvents(self._sources, self._limits, rare_size, rng)
        for row in track(np.flatnonzero(rare).tolist(), "Rare events", int(rare.sum())):
            self._follow_up(events, row, found, self._finished / (self._finished + failed))
            if not (failed or self._doubtful):
                bound[row] = min(bound[row], events.bound(row)) if events.met_doubt else 0.0
        if len(self._rows) > 1:
            for values in (*found.values(), bound):
                values[..., -1] = values.max(axis=-1)

        probability, bare = found[Error.AVERAGE][0], found[Error.NONE][0]
        upper = np.maximum(found[Error.UNKIND][2], probability)
        return pd.DataFrame(self._rows, columns=["output", "side", "limit"]).assign(
            exceeding=self._counts[Error.AVERAGE],
            probability=np.where(probability > 0, probability, np.nan),
            lower=np.minimum(found[Error.KIND][1], probability),
            upper=upper,
            upper_bound=np.maximum(bound, upper),
            probability_without_error=np.where(bare > 0, bare, np.nan),
            method=np.where(rare, "rare", "direct"),
        )

    @property
    def _few(self) -> float:
        return few_of(self._finished)

    def _follow_up(
        self, events: RareEvents, row: int, found: dict[Error, np.ndarray], finished_share: float
    ) -> None:
        """Replace one row's estimates that rest on few samples, where the new ones are closer."""
        last = None
        # From the likeliest event down: once one is out of reach, so are the rest.
        for error in (Error.UNKIND, Error.AVERAGE, Error.NONE, Error.KIND):
            if self._counts[error][row] >= self._few:
                continue
            if last is None or (last[0] and not self._exact):
                last = np.minimum(events.estimate(row, error) / finished_share, 1)
            count, (_, lower, upper) = self._counts[error][row], found[error][:, row]
            if (last[0] or not count) and last[2] - last[1] < upper - lower:
                found[error][:, row] = last
