"""What a campaign is for. An aim lays out the first runs, and says where doubt is left.

Points g are independent standard normals, which the priors turn into cases x.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from scipy.linalg import solve_triangular
from scipy.special import ndtr, ndtri, stdtr, stdtrit
from scipy.stats import qmc

from reactorml.priors import Priors
from reactorml.uq.assimilation.experiments import Experiments
from reactorml.uq.assimilation.likelihood import Problem
from reactorml.uq.campaign.choice import Doubt
from reactorml.uq.campaign.emulator import Emulator
from reactorml.uq.model.inputs import ModelPriors, assemble_inputs
from reactorml.uq.propagation.limits import Z95, Limit, Limits
from reactorml.uq.samplers.importance import importance_sample
from reactorml.uq.samplers.population import tempered_population
from reactorml.uq.samplers.subset import subset_simulation

POINTS, WEIGHED = 2000, 20_000


@dataclass(frozen=True)
class Survey:
    """The state of a campaign's question.

    Attributes
    ----------
    answer : by quantity, its value and its 95% interval, which may be NaN.
    unsettled : the doubt that is left, in the terms of the aim's tolerance.
    """

    answer: dict[str, tuple[float, float, float]]
    unsettled: float
    doubt: Doubt


class Aim(ABC):
    """A question about the code, which `emulator` stands for. It has `dimension` unknowns."""

    name: ClassVar[Literal["accuracy", "limit", "posterior"]]
    tolerance: ClassVar[float]

    def __init__(self, emulator: Emulator, priors: Priors) -> None:
        self.emulator, self.priors = emulator, ModelPriors(emulator, priors)
        self.dimension = len(priors.names)

    def design(self, size: int, rng: np.random.Generator, reach: float = 1.0) -> np.ndarray:
        """An even design that needs no emulator. A `reach` below 1 draws it to the middle."""
        evened = "random-cd" if self.dimension > 1 and 2 < size <= 100 else None
        u = qmc.LatinHypercube(self.dimension, optimization=evened, rng=rng).random(size)
        g = reach * self._spread(u)
        # If the code runs anywhere, it runs on its nominal case.
        g[np.linalg.norm(g, axis=1).argmin()] *= reach < 1
        return self._cases(g)

    @abstractmethod
    def survey(self, rng: np.random.Generator, tolerance: float) -> Survey:
        """The answer on the emulator as it is now. It seems settled below `tolerance`."""

    def _spread(self, u: np.ndarray) -> np.ndarray:
        return ndtri(u)

    def _cases(self, g: np.ndarray) -> np.ndarray:
        drawn = dict(zip(self.priors.names, self.priors.from_normal(g).T, strict=True))
        return assemble_inputs(self.emulator, {**self.priors.fixed, **drawn}, len(g))


class Accuracy(Aim):
    """The least mean squared error over the priors, as a share of each output's variance."""

    name, tolerance = "accuracy", 0.005

    def survey(self, rng: np.random.Generator, tolerance: float) -> Survey:
        x = self._cases(rng.standard_normal((POINTS, self.dimension)))
        weights = self.emulator.success(x) + 1e-12
        means, stds = self.emulator.moments(x)
        variances = np.average((means - np.average(means, 0, weights)) ** 2, 0, weights)
        squares = np.average(stds**2, 0, weights)
        scales = variances + squares + 1e-300
        answer = {
            name: (float(error), np.nan, np.nan)
            for name, error in zip(self.emulator.outputs, np.sqrt(squares), strict=True)
        }
        unsettled = np.sqrt(squares / scales).max() if self.emulator.krigings else np.inf
        return Survey(answer, float(unsettled), Doubt(x, stds**2 / scales))


class Exceedance(Aim):
    """The probability that any output passes its limit. Doubt is the chance of the wrong side."""

    name, tolerance = "limit", 0.05
    # The emulator's error is taken as Student's t. Its narrow core keeps most runs on the limit,
    # and its long tails send some to regions that only seem safe.
    FREEDOM, CORE = 4.0, 0.45
    WARY_CORE, WARY_EVERY = 4.0, 4
    """Every few batches, and once the answer seems settled, runs look for other ways to fail."""

    def __init__(
        self, emulator: Emulator, priors: Priors, limits: Mapping[str, float | Limit]
    ) -> None:
        super().__init__(emulator, priors)
        self.limits = Limits(emulator, limits).rows
        self._surveys = 0

    def survey(self, rng: np.random.Generator, tolerance: float) -> Survey:
        outputs = self.emulator.outputs
        if not any(outputs.index(name) in self.emulator.krigings for name, *_ in self.limits):
            # An output that has not moved yet may do so further out.
            x = self._cases(self._spread(rng.random((POINTS, self.dimension))))
            return Survey({}, np.inf, Doubt(x, np.ones((POINTS, len(outputs)))))

        (value, lower, upper), worst = self._probability(rng)
        answer = {"probability": (value, lower, upper)}
        if not value:
            # That the limit is out of reach is believed only after runs in the worst cases.
            costs = np.isin(outputs, [name for name, *_ in self.limits]) * np.ones((len(worst), 1))
            return Survey(answer, np.inf if upper else 0.0, Doubt(self._cases(worst), costs))
        unsettled = (upper - lower) / (2 * value)
        self._surveys += 1
        wary = unsettled <= tolerance or self._surveys % self.WARY_EVERY == 0
        core = self.WARY_CORE if wary else self.CORE

        def plausible(g: np.ndarray) -> np.ndarray:
            margins, stds = self._margins(self._cases(g[:, 1:]))
            return (margins + core * stdtrit(self.FREEDOM, ndtr(g[:, :1])) * stds).max(axis=1)

        # Subset simulation over the inputs and the error finds where the limit may be passed.
        points = subset_simulation(plausible, self.dimension + 1, POINTS, rng).points
        x, level = self._cases(points[:, 1:]), min(plausible(points).min(), 0.0)
        margins, stds = self._margins(x)
        drawn = stdtr(self.FREEDOM, ((margins - level) / (core * stds)).max(axis=1))
        wrong = stdtr(self.FREEDOM, -np.abs(margins) / (core * stds))
        # Where one limit is surely passed, the others do not matter.
        passed = stdtr(self.FREEDOM, margins / (core * stds)).max(axis=1)
        costs = np.zeros((len(x), len(outputs)))
        for column, (name, *_) in enumerate(self.limits):
            own = np.minimum(wrong[:, column], 1 - passed)
            costs[:, outputs.index(name)] += own * (1 - own) / (drawn + 1e-300)
        return Survey(answer, unsettled, Doubt(x, costs, 0.5))

    def _probability(self, rng: np.random.Generator) -> tuple[list[float], np.ndarray]:
        """By the emulator's mean, then with all of it at either end of its 95% band.

        With those come the points g that may pass the limit, or else come nearest to it.
        """

        def moved(g: np.ndarray) -> np.ndarray:
            margins, stds = self._margins(self._cases(g))
            return (margins + Z95 * stds).max(axis=1)

        widest = subset_simulation(moved, self.dimension, POINTS, rng)
        if not widest.probability:
            return [0.0] * 3, widest.points
        g, weights = importance_sample(widest.points[moved(widest.points) > 0], WEIGHED, rng)
        margins, stds = self._margins(self._cases(g))
        beyond = [(margins + by * stds).max(axis=1) > 0 for by in (0, -Z95, Z95)]
        return np.minimum(beyond @ weights / WEIGHED, 1).tolist(), widest.points

    def _margins(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How far beyond each limit the cases are, and the doubt of that: shapes (n, n_limits)."""
        margins = np.full((len(x), len(self.limits)), -1e6)
        stds = np.full_like(margins, 1e-6)
        for column, (name, side, value) in enumerate(self.limits):
            if kriging := self.emulator.krigings.get(self.emulator.outputs.index(name)):
                mean, variance = kriging.moments(kriging.place(self.emulator.varying(x)))
                sign = 1 if side == "upper" else -1
                margins[:, column] = sign * (mean - kriging.warp(np.array(value)))
                stds[:, column] = np.sqrt(variance)
        return margins, stds

    def _spread(self, u: np.ndarray) -> np.ndarray:
        # Limits lie some three standard deviations out, and with many inputs any case does.
        return max(3.5 * np.sqrt(2 / max(self.dimension, 2)), np.sqrt(3)) * (2 * u - 1)


class Calibration(Aim):
    """The posterior. Doubt is the emulator's variance there, against the measurements' own."""

    name, tolerance = "posterior", 0.03
    FREEDOM = 10.0
    """Misfits are taken as Student's t, so a code that cannot fit is explored more widely."""

    def __init__(self, emulator: Emulator, priors: Priors, experiments: Experiments) -> None:
        super().__init__(emulator, priors)
        # It only puts cases together, for which an emulator that knows nothing is quickest.
        self.problem = Problem(emulator.blank(), priors, experiments)
        self.dimension = self.problem.dimension
        factor = np.linalg.cholesky(experiments.covariance)
        self._whitening = solve_triangular(factor, np.eye(len(factor)), lower=True).T

    def survey(self, rng: np.random.Generator, tolerance: float) -> Survey:
        problem, experiments = self.problem, self.problem.experiments
        g = tempered_population(self._residuals, self.dimension, rng).g
        # Runs a little beyond the posterior hold its tails.
        cases = problem.evaluate(np.vstack([g, 1.3 * g - 0.3 * g[rng.permutation(len(g))]]))
        stds = problem.at_measurements(self.emulator.moments(cases.x)[1]) / experiments.std
        costs = np.zeros((len(stds), experiments.is_measured.size))
        costs[:, experiments.is_measured.ravel()] = stds**2
        costs[len(g) :] /= 4
        spreads = np.quantile(cases.unknowns[: len(g)], [0.025, 0.975], axis=0)
        summary = np.vstack([cases.unknowns[: len(g)].mean(axis=0), spreads]).T.tolist()
        answer = {name: tuple(summary[k]) for k, name in enumerate(problem.parameters)}
        unsettled = np.sqrt(np.mean(stds[: len(g)] ** 2, axis=0)).max()
        doubt = Doubt(cases.x, costs.reshape(len(cases.x), -1))
        return Survey(answer, float(unsettled) if self.emulator.krigings else np.inf, doubt)

    def _residuals(self, g: np.ndarray) -> np.ndarray:
        """Half their sum of squares is minus the log likelihood, which counts the doubt too."""
        problem, experiments = self.problem, self.problem.experiments
        means, stds = map(problem.at_measurements, self.emulator.moments(problem.evaluate(g).x))
        widening = 1 + (stds / experiments.std) ** 2
        misfits = ((means - experiments.measured) / np.sqrt(widening)) @ self._whitening
        heavy = (self.FREEDOM + 1) * np.log1p(misfits**2 / self.FREEDOM)
        return np.sqrt(heavy + np.log(widening))

    def _cases(self, g: np.ndarray) -> np.ndarray:
        """The experiments take turns."""
        x = self.problem.evaluate(g).x.reshape(len(g), -1, len(self.emulator.inputs))
        return x[np.arange(len(g)), np.arange(len(g)) % x.shape[1]]
