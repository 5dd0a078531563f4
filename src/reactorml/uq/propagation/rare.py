"""Following up a limit that few samples pass.

Subset simulation finds where it is passed, and importance sampling around those places then
measures the probability closely. Where that fails, the former's rougher estimate stands.
A region that no slope leads to, as behind a rare switch, is sought along each input by itself.
"""

from functools import partial

import numpy as np

from reactorml.uq.propagation.limits import Z95, Error, Limits
from reactorml.uq.propagation.sources import InputSources
from reactorml.uq.samplers.importance import importance_sample, sample_along_axes
from reactorml.uq.samplers.subset import subset_simulation
from reactorml.uq.samplers.weighted import resample

MIN_EFFECTIVE = 300
"""Of the weighted samples beyond a limit. With fewer, their own spread cannot be trusted."""
KEPT_POINTS = 2000


def _mean_with_interval(terms: np.ndarray) -> np.ndarray:
    return terms.mean() + np.array([0, -Z95, Z95]) * terms.std() / np.sqrt(len(terms))


class RareEvents:
    """Estimates `(probability, lower, upper)` for rows of the table of exceedances.

    Points are standard normals of the uncertain inputs, then of the limited outputs' errors.

    Attributes
    ----------
    met_doubt : whether any point so far failed, or lay outside the model's domain.
    """

    def __init__(
        self, sources: InputSources, limits: Limits, size: int, rng: np.random.Generator
    ) -> None:
        self._sources, self._limits, self._size, self._rng = sources, limits, size, rng
        self._outputs = sorted(set(limits.columns))
        self._regions: dict[Error, list[np.ndarray]] = {error: [] for error in Error}
        self.met_doubt = False

    def estimate(self, row: int, error: Error) -> np.ndarray:
        """If the limit is out of reach, the probability is 0 and `upper` bounds it."""
        is_any, margin = row == len(self._limits.rows), partial(self._margin, row, error)
        # Following several limits at once can lose one of them, so `any` goes by their regions.
        regions = self._regions[error] if is_any else []
        if regions and (found := self._weighed(row, error, np.concatenate(regions))) is not None:
            return found
        event = subset_simulation(margin, self._dimension, self._size, self._rng)
        probed, behind = self._probe(row, error)
        rough = np.array([event.probability, event.lower, event.upper])
        rough = probed if probed[1] > event.upper else rough
        if not rough[0]:
            return rough
        reached = event.points[margin(event.points) > 0] if event.probability else behind
        inside = np.concatenate([reached, behind])
        self._regions[error].append(self._rng.choice(inside, KEPT_POINTS))
        found = self._weighed(row, error, inside)
        # Far below the first estimate, the weighted samples have missed a part of the region.
        return rough if found is None or found[0] < rough[1] ** 2 / rough[0] else found

    def bound(self, row: int) -> float:
        """The upper bound if every failed or out-of-domain sample passes the limit too."""
        margin = partial(self._margin, row, Error.UNKIND, or_doubtful=True)
        return subset_simulation(margin, self._dimension, self._size, self._rng).upper

    @property
    def _dimension(self) -> int:
        return len(self._sources.uncertain) + len(self._outputs)

    def _probe(self, row: int, error: Error) -> tuple[np.ndarray, np.ndarray]:
        """An estimate from the inputs' tails, each by itself, and points beyond the limit.

        The probes go so far out that their doubt says nothing of the event.
        """
        g, weights = sample_along_axes(self._dimension, self._size, self._rng.spawn(1)[0])
        met_doubt, terms = self.met_doubt, weights * (self._margin(row, error, g) > 0)
        self.met_doubt = met_doubt
        return _mean_with_interval(terms), g[resample(terms, KEPT_POINTS)] if terms.any() else g[:0]

    def _weighed(self, row: int, error: Error, inside: np.ndarray) -> np.ndarray | None:
        g, weights = importance_sample(inside, 2 * self._size, self._rng)
        terms = weights * (self._margin(row, error, g) > 0)
        if not terms.any() or terms.sum() ** 2 < MIN_EFFECTIVE * (terms @ terms):
            return None
        return _mean_with_interval(terms)

    def _margin(
        self, row: int, error: Error, g: np.ndarray, or_doubtful: bool = False
    ) -> np.ndarray:
        inputs = len(self._sources.uncertain)
        with np.errstate(all="ignore"):
            outcomes = self._sources.run(self._sources.from_normal(g[:, :inputs]))
        scores = np.zeros_like(outcomes.means)
        scores[:, self._outputs] = g[:, inputs:]
        margin = self._limits.with_any(self._limits.margins(outcomes, scores, error))[:, row]
        self.met_doubt |= not outcomes.inside.all()
        return np.where(outcomes.inside, margin, np.inf) if or_doubtful else margin
