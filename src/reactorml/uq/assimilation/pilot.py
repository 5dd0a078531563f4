"""A rough posterior, from which the errors to allow for are settled before the real sampling.

All of it runs on one fixed seed, so that every user's seed samples the very same posterior.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc, logsumexp, ndtr, softmax

from reactorml.errors import InputError
from reactorml.uq.assimilation.discrepancy import DiscrepancyLearner, Form
from reactorml.uq.assimilation.errors import DiscrepantErrors, Errors
from reactorml.uq.assimilation.likelihood import Cases, Likelihood, Problem
from reactorml.uq.samplers.modes import Mode, find_modes, overlooked
from reactorml.uq.samplers.population import tempered_population
from reactorml.uq.samplers.regions import populate
from reactorml.uq.samplers.weighted import effective_size, resample

PRIOR_RUNS = 20_000
MIN_PRIOR_SAMPLES = 500
POINTS, MIN_EFFECTIVE = 1000, 300
BEST_FITTING_SHARE, KEPT_SHARE = 0.05, 0.5
SETTLED, MAX_ROUNDS = 0.05, 3
"""The surrogate's error is settled when a round changes no total error by this share."""
BEYOND_CHANCE = 0.01


@dataclass(frozen=True)
class Learned:
    """A discrepancy's form, and the errors that include it."""

    learner: DiscrepancyLearner
    form: Form
    errors: DiscrepantErrors


class Pilot:
    """Settles the `likelihood` for a problem, and finds its posterior's `modes`.

    `discrepancy` is a share of each measured value, or None to learn one if the misfit calls for
    it. In that case `learned` is set. `checks` are the p-values of the fit without it.
    """

    likelihood: Likelihood
    modes: list[Mode]
    _g: np.ndarray
    _cases: Cases

    def __init__(self, problem: Problem, surrogate_error: bool, discrepancy: float | None) -> None:
        self._problem, self._uses_error = problem, surrogate_error
        self._stated = (discrepancy or 0.0) * problem.experiments.measured
        self._rng = np.random.default_rng(0).spawn(1)[0]
        self._sample_prior()
        self.learned: Learned | None = None

        # Outside its domain a surrogate's error is huge by convention. A misfit pushes the
        # posterior out there, so to take that error at once would hide the misfit.
        self._error = self._error_at(self._best_fitting(), inside=True)
        self._visit(Errors(self._covariance()))
        self._settle(inside=True)
        self.checks = _checks(self.likelihood.errors, self._differences(), self._g)
        if fitting := self._fitting_mode():
            self.checks["misfit_p_value"] = max(self.checks["misfit_p_value"], fitting)
        if discrepancy is None and not fitting and self._cannot_fit():
            self._learn()
        elif min(self.checks.values()) >= BEYOND_CHANCE:
            self._settle(inside=False)

    def _sample_prior(self) -> None:
        problem = self._problem
        count = max(PRIOR_RUNS // len(problem.experiments.names), MIN_PRIOR_SAMPLES)
        self.prior_g = self._rng.standard_normal((count, problem.dimension))
        self.prior = problem.evaluate(self.prior_g)
        solved = np.isfinite(self.prior.means).reshape(count, -1).all(axis=1)
        if not solved.any():
            raise InputError(
                f"The model has no solution at any of {count:,} samples of the priors. "
                "Check the units of the priors and of the experiments' inputs."
            )
        differences = problem.at_measurements(self.prior.means) - problem.experiments.measured
        self._solved_g, self._prior_differences = self.prior_g[solved], differences[solved]

    def _best_fitting(self) -> Cases:
        cost = np.sum((self._prior_differences / self._problem.experiments.std) ** 2, axis=1)
        return self._problem.evaluate(self._solved_g[cost <= np.quantile(cost, BEST_FITTING_SHARE)])

    def _error_at(self, cases: Cases, inside: bool) -> np.ndarray:
        """The surrogate's error at each measurement, shape (m,), which no few cases can inflate."""
        problem = self._problem
        if not self._uses_error:
            return np.zeros(len(problem.experiments.measured))
        stds = problem.at_measurements(problem.model.stds(cases.x, cases.means))
        if inside and stds.any():
            believed = problem.model.in_domain(cases.x, cases.means).reshape(len(stds), -1)
            if believed.all(axis=1).any():
                stds = stds[believed.all(axis=1)]
            else:
                x, means = self.prior.x, self.prior.means
                usual = np.nanmedian(problem.at_measurements(problem.model.stds(x, means)), axis=0)
                stds = np.minimum(stds, 3 * usual)
        return np.sqrt(np.mean(np.minimum(stds, 3 * np.median(stds, axis=0)) ** 2, axis=0))

    def _covariance(self) -> np.ndarray:
        model_std = np.hypot(self._error, self._stated)
        shared = np.outer(model_std, model_std) * self._problem.model_error_correlation
        return self._problem.experiments.covariance + shared

    def _settle(self, inside: bool) -> None:
        """Take the surrogate's error where the posterior lies, which that error moves in turn."""
        noise = np.hypot(self._problem.experiments.std, self._stated)
        for _ in range(MAX_ROUNDS):
            error = self._error_at(self._cases, inside)
            if np.allclose(np.hypot(noise, error), np.hypot(noise, self._error), SETTLED, 0):
                return
            self._error = error
            self._revisit(Errors(self._covariance()))

    def _fitting_mode(self) -> float | None:
        """The misfit's p-value in one of several modes that fits, however light it is."""
        problem = self._problem
        for mode in self.modes if len(self.modes) > 1 else []:
            cases = problem.evaluate(mode.g[None])
            differences = problem.at_measurements(cases.means) - problem.experiments.measured
            p_value = _checks(self.likelihood.errors, differences, mode.g[None])["misfit_p_value"]
            missed = beyond_chance(differences[0] / problem.experiments.std).any()
            if (
                p_value >= BEYOND_CHANCE
                and not missed
                and problem.model.in_domain(cases.x, cases.means).all()
            ):
                return p_value
        return None

    def _cannot_fit(self) -> bool:
        """Whether the misfit is beyond chance. A fit that merely surprises the priors is not."""
        if self.checks["misfit_p_value"] < BEYOND_CHANCE:
            return True
        if self.checks["conflict_p_value"] >= BEYOND_CHANCE:
            return False
        # Straining the priors explains nothing if a misfit stays, or only extrapolation ends it.
        misfits = np.median(self._differences(), axis=0) / self._problem.experiments.std
        inside = self._problem.model.in_domain(self._cases.x, self._cases.means)
        return bool(beyond_chance(misfits).any() or inside.mean() < 0.5)

    def _learn(self) -> None:
        learner = self._learner()
        self._visit(learner.errors(learner.forms[0]), search=False)
        self._error = self._error_at(self._cases, inside=False)
        learner = self._learner()
        self._revisit(learner.errors(learner.forms[0]), search=False)
        form = learner.best_form(self._problem.at_measurements(self._cases.means))
        errors = learner.errors(form)
        self.likelihood = Likelihood(self._problem, errors)
        # The search needs least squares, so it holds the discrepancy at its likely size.
        guide = Likelihood(self._problem, errors.at_sizes(errors.block_sizes(self._differences())))
        self.modes = find_modes(guide.residuals, self._problem.dimension, self._rng)
        self.learned = Learned(learner, form, errors)

    def _learner(self) -> DiscrepancyLearner:
        predicted = self._problem.at_measurements(self._cases.means)
        return DiscrepancyLearner(self._problem, self._covariance(), predicted)

    def _differences(self) -> np.ndarray:
        return self._problem.at_measurements(self._cases.means) - self._problem.experiments.measured

    def _revisit(self, errors: Errors, search: bool = True) -> None:
        """`_visit`, or for errors that have changed little, only reweigh the points."""
        differences = self._differences()
        old, new = (
            np.sum(own.residuals(differences) ** 2, axis=1)
            for own in (self.likelihood.errors, errors)
        )
        if len(self.modes) > 1 or effective_size((old - new) / 2) < KEPT_SHARE * len(old):
            self._visit(errors, search)
            return
        self.likelihood = Likelihood(self._problem, errors)
        self._g = self._g[resample(softmax((old - new) / 2), len(old))]
        self._cases = self._problem.evaluate(self._g)

    def _visit(self, errors: Errors, search: bool = True) -> None:
        """Draw a rough posterior under `errors`."""
        self.likelihood = Likelihood(self._problem, errors)
        residuals, d = self.likelihood.residuals, self._problem.dimension
        self.modes = find_modes(residuals, d, self._rng) if search else []
        log_weights = -0.5 * np.sum(errors.residuals(self._prior_differences) ** 2, axis=1)
        g, total = self._solved_g, logsumexp(log_weights)
        if effective_size(log_weights) < MIN_EFFECTIVE or overlooked(
            self.modes, residuals, total, len(self.prior_g)
        ):
            population = tempered_population(residuals, d, self._rng)
            g, log_weights = population.g, np.zeros(len(population.g))
            if regions := populate(residuals, self.modes, population, self._rng):
                g = np.concatenate([region.population.g for region in regions])
                log_weights = np.repeat([r.log_evidence for r in regions], len(g) // len(regions))
        self._g = g[resample(softmax(log_weights), min(POINTS, len(g)))]
        self._cases = self._problem.evaluate(self._g)


def _checks(errors: Errors, differences: np.ndarray, g: np.ndarray) -> dict[str, float]:
    """Two p-values, from equally weighted draws of the posterior.

    The misfit's is the lower of chi-squared's and the worst single measurement's. The conflict's
    counts the distance from the prior's centre too.
    """
    m = differences.shape[1]
    squares = np.sum(errors.residuals(differences) ** 2, axis=1)
    worst = np.max(np.abs(np.median(differences, axis=0)) / np.sqrt(errors.covariance.diagonal()))
    misfit = min(chdtrc(m, squares).mean(), 2 * m * ndtr(-worst))
    strain = np.mean(squares + np.sum(g * g, axis=1))
    return {
        "misfit_p_value": float(misfit),
        "conflict_p_value": conflict_p_value(strain, m, g.shape[1]),
    }


def beyond_chance(scores: np.ndarray) -> np.ndarray:
    """Which of these standard normal scores are too large, allowing for how many there are."""
    return 2 * len(scores) * ndtr(-np.abs(scores)) < BEYOND_CHANCE


def conflict_p_value(strain: float, measurements: int, dimension: int) -> float:
    """From the posterior's mean squared distance from both the prior's centre and the data."""
    # In a linear problem the least strain is chi-squared with a degree of freedom a measurement,
    # and the posterior's mean strain exceeds it by the dimension.
    return float(chdtrc(measurements, max(strain - dimension, 0.0)))
