"""What some measured levels of a cycle say of the rest, and which of them are wrong."""

from dataclasses import dataclass

import numpy as np

from reactorml.flux.levels.model import Belief, normalised

FREE = 1.0
"""The variance of a cycle's common factor, beside which all else is small."""
MIN_WIRES = 4
LIMIT = 5.0
MAX_WRONG_SHARE = 0.25
PRIOR_WIRES = 4


@dataclass(frozen=True)
class Reconstruction:
    """One cycle's levels, with a mean of 1 over the instrumented positions.

    Attributes
    ----------
    belief : a wire of sound level has its measurement, and any other what those suggest.
    measured : ndarray, shape (n_positions,), the logarithms as read, NaN where there is none.
    wrong : ndarray of bool, shape (n_positions,)
    """

    belief: Belief
    measured: np.ndarray
    wrong: np.ndarray

    def swapped(self) -> list[tuple[int, int]]:
        """The pairs of wrong levels that are nearly right if they change places."""
        wrong, expected = np.flatnonzero(self.wrong), self.belief.mean
        own = np.abs(self.measured - expected)[wrong]
        crossed = np.abs(self.measured[wrong, None] - expected[wrong]) < own[:, None] / 3
        return [(wrong[a], wrong[b]) for a, b in np.argwhere(np.triu(crossed & crossed.T, 1))]


def reconstruct(
    prior: Belief, measured: np.ndarray, noise: float, count: int, least: float
) -> Reconstruction:
    """Condition on the logarithms of wires' means, in any unit, of which some may be wrong.

    Parameters
    ----------
    noise : the variance of a measurement.
    count : how many of the first positions are instrumented.
    least : the smallest relative error to call wrong; infinite to call none.
    """
    seen = np.isfinite(measured)
    if not seen.any():
        return Reconstruction(prior, measured, seen)
    measured = measured - np.nanmedian(measured - prior.mean)
    errors, covariance = measured - prior.mean, prior.covariance + FREE
    wrong = _wrong(errors, covariance, np.log1p(least))
    used = np.flatnonzero(seen & ~wrong)
    weights = np.linalg.solve(covariance[np.ix_(used, used)], covariance[used]).T
    mean = prior.mean + weights @ errors[used]
    left = covariance - weights @ covariance[used]
    # A cycle that departs more than usual where it was measured does so elsewhere too.
    distance = errors[used] @ np.linalg.solve(covariance[np.ix_(used, used)], errors[used])
    left *= max((PRIOR_WIRES + distance) / (PRIOR_WIRES + len(used) - 1), 1.0)
    left[used, used] += noise
    shares = np.append(np.exp(normalised(mean[:count], count)) / count, np.zeros(len(mean) - count))
    relative = np.eye(len(mean)) - shares
    levels = normalised(mean, count)
    return Reconstruction(
        Belief(levels, relative @ left @ relative.T), measured + (levels - mean)[0], wrong
    )


def _wrong(errors: np.ndarray, covariance: np.ndarray, least: float) -> np.ndarray:
    """The levels that the others contradict, found one by one. Too many mean a changed core."""
    used = np.flatnonzero(np.isfinite(errors))
    wrong, most = np.zeros(len(errors), dtype=bool), max(MAX_WRONG_SHARE * len(used), 2)
    while len(used) >= MIN_WIRES:
        precision = np.linalg.inv(covariance[np.ix_(used, used)])
        apart = precision @ errors[used] / precision.diagonal()
        scores = np.abs(apart) * np.sqrt(precision.diagonal())
        # Gross errors lift the others' scores too, so the worst goes before the rest are judged.
        rest = np.delete(used, scores.argmax())
        others = np.linalg.inv(covariance[np.ix_(rest, rest)])
        usual = np.median(np.abs(others @ errors[rest]) / np.sqrt(others.diagonal())) / 0.6745
        direct = (
            np.median(np.abs(errors[rest]) / np.sqrt(covariance.diagonal()[rest] - FREE)) / 0.6745
        )
        scores *= np.abs(apart) >= least
        if scores.max() <= LIMIT * max(min(usual, direct), 1.0):
            break
        wrong[used[scores.argmax()]] = True
        used = np.delete(used, scores.argmax())
    return wrong & (wrong.sum() <= most)
