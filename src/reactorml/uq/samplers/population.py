"""A population that moves from the prior to the posterior by tempering, without gradients.

Points g are independent standard normals under the prior, and the likelihood is
exp(-|residuals(g)|^2 / 2). It can lose a mode that lies far out in the prior.
"""

from collections.abc import Callable

import numpy as np

from reactorml.errors import InputError
from reactorml.networks.forward import Array
from reactorml.uq.samplers.transport import Margins, fit_transport

Residuals = Callable[..., Array]
"""(g, xp=np, cdf=ndtr, inverse_cdf=ndtri) -> shape (n, m); NaN means a likelihood of zero."""

MIN_SIZE, SIZE_PER_DIMENSION = 512, 24
KEPT_SHARE = 0.4
"""The effective share of the population that survives a rise of the likelihood's power."""
MAX_STAGES, MAX_STEPS_A_STAGE = 100, 30
MIN_TRAVEL = 1.0
"""Mean squared standardised distance that a stage moves; fresh draws would move 2."""

# A Crank-Nicolson step of 1 is an independent draw.
CRANK_NICOLSON_STEPS = np.array([1.0, 0.7, 0.4, 0.15, 0.04])
# A whole difference between two points jumps between their modes.
DIFFERENCE_STEPS = np.array([1.0, 0.4, 0.1, 0.02])
N_MOVES = len(CRANK_NICOLSON_STEPS) + len(DIFFERENCE_STEPS)
EXPLORATION = 0.12
"""The share of moves that are chosen evenly, whatever their record."""


class Population:
    """Points `g`, shape (n, d), and Metropolis moves that keep prior x likelihood^power."""

    def __init__(
        self,
        residuals: Residuals,
        d: int,
        rng: np.random.Generator,
        start: np.ndarray | None = None,
    ) -> None:
        """Begin with samples of the prior, or at the full power from the points `start`."""
        self.residuals, self.rng = residuals, rng
        self.evaluations = 0
        self.power = 0.0 if start is None else 1.0
        size = max(MIN_SIZE, SIZE_PER_DIMENSION * d)
        self.g = rng.standard_normal((size, d)) if start is None else start
        self._misfit = self._misfit_of(self.g)
        if not np.isfinite(self._misfit).any():
            raise InputError(
                f"The model has no result for any of {len(self.g):,} samples of the priors. "
                "Check the units of the priors and of the experiments' inputs."
            )
        self._tried, self._travelled = np.ones(N_MOVES), np.full(N_MOVES, 0.1)
        self.adapt(self.g)

    def temper(self) -> None:
        """Raise the power to 1 by sequential Monte Carlo (Del Moral, Doucet and Jasra 2006)."""
        size = len(self.g)
        for stage in range(1, MAX_STAGES + 1):
            excess = self._misfit - self._misfit.min()
            rest = 1 - self.power
            rise = rest if stage == MAX_STAGES else _next_rise(excess, rest)
            self.power = 1.0 if rise == rest else self.power + rise
            cumulative = np.cumsum(np.exp(-rise * excess))
            marks = (np.arange(size) + self.rng.random()) / size * cumulative[-1]
            self._keep(np.searchsorted(cumulative, marks))
            self.adapt(self.g)
            start = self._scores()
            for _ in range(MAX_STEPS_A_STAGE):
                self.step()
                if np.mean((self._z - start) ** 2) > MIN_TRAVEL:
                    break
            if self.power == 1:
                break
        self.adapt(self.g)

    def keep_dispersed(self, count: int) -> None:
        """Keep points far from each other, so that a small mode gets a chain and R-hat sees it."""
        white = np.linalg.svd(self.g - self.g.mean(axis=0), full_matrices=False)[0]
        chosen, distance = [0], np.full(len(white), np.inf)
        while len(chosen) < count:
            distance = np.minimum(distance, np.sum((white - white[chosen[-1]]) ** 2, axis=1))
            chosen.append(int(distance.argmax()))
        self._keep(np.array(chosen))

    def adapt(self, samples: np.ndarray) -> None:
        """Fit the moves to samples, and favour those that went far. Until next time they stay."""
        self.transport = fit_transport(samples)
        self._margins = Margins(self.transport.standardise(samples))
        self._archive = samples.copy()
        self._z = self._scores()
        merit = (self._travelled / self._tried) ** 3 + 1e-300
        self._shares = (1 - EXPLORATION) * merit / merit.sum() + EXPLORATION / N_MOVES
        self._travelled, self._tried = self._travelled / self._tried, np.ones(N_MOVES)

    def step(self) -> None:
        """One Metropolis step of every point, each with a move drawn at random."""
        size = len(self.g)
        move = self.rng.choice(N_MOVES, size, p=self._shares)
        fitted = move < len(CRANK_NICOLSON_STEPS)
        length = np.r_[CRANK_NICOLSON_STEPS, DIFFERENCE_STEPS][move, None]

        z, log_ratio = self._crank_nicolson(length)
        # Differential evolution from a fixed archive (ter Braak and Vrugt 2008) is symmetric.
        first, second = self._archive[self.rng.integers(len(self._archive), size=(2, size))]
        log_ratio += self._margins.log_volume(z) - self._margins.log_volume(self._z)
        proposed = self.transport.restore(self._margins.from_scores(z))
        g = np.where(fitted[:, None], proposed, self.g + length * (first - second))
        misfit = self._misfit_of(g)
        log_ratio = fitted * log_ratio + self.power * (self._misfit - misfit)
        log_ratio += np.sum(self.g**2 - g**2, axis=1) / 2

        accepted = -self.rng.standard_exponential(size) < log_ratio
        self.g = np.where(accepted[:, None], g, self.g)
        self._misfit = np.where(accepted, misfit, self._misfit)
        before, self._z = self._z, self._scores()
        travel = np.minimum((self._z - before) ** 2, 10).mean(axis=1)
        self._tried += np.bincount(move, minlength=N_MOVES)
        self._travelled += np.bincount(move, travel, N_MOVES)

    def _crank_nicolson(self, length: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Proposals that are reversible under Student's t, and their log Hastings ratios.

        The heavy tails free a point that lies where the transport fits badly.
        """
        size, d = self._z.shape
        freedom = 4 + d
        before = freedom + np.sum(self._z**2, axis=1)
        scale = np.sqrt(before / self.rng.chisquare(freedom + d, size))[:, None]
        z = np.sqrt(1 - length**2) * self._z + length * scale * self.rng.standard_normal((size, d))
        return z, (freedom + d) / 2 * np.log((freedom + np.sum(z**2, axis=1)) / before)

    def _scores(self) -> np.ndarray:
        return self._margins.to_scores(self.transport.standardise(self.g))

    def _misfit_of(self, g: np.ndarray) -> np.ndarray:
        self.evaluations += len(g)
        return misfits_at(self.residuals, g)

    def _keep(self, rows: np.ndarray) -> None:
        self.g, self._z, self._misfit = self.g[rows], self._z[rows], self._misfit[rows]


def misfits_at(residuals: Residuals, g: np.ndarray) -> np.ndarray:
    """The negative log likelihood, shape (n,)."""
    # Far in the tails a model may overflow, which is a rejection like any other.
    with np.errstate(all="ignore"):
        misfit = np.sum(residuals(g) ** 2, axis=1) / 2
    return np.where(np.isnan(misfit), np.inf, misfit)


def tempered_population(residuals: Residuals, d: int, rng: np.random.Generator) -> Population:
    """A population that has come all the way from the prior to the posterior."""
    population = Population(residuals, d, rng)
    population.temper()
    return population


def _next_rise(excess: np.ndarray, rest: float) -> float:
    """The largest rise of the power, up to `rest`, that keeps KEPT_SHARE of the possible points."""
    possible = excess[np.isfinite(excess)]
    rise = rest
    while True:
        weights = np.exp(-rise * possible)
        if weights.sum() ** 2 >= KEPT_SHARE * len(possible) * (weights @ weights):
            return rise
        rise *= 0.9
