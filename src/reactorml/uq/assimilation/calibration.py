"""Adjusting a model's parameters to measurements, with whichever sampler the data need."""

import logging
from typing import Literal

import numpy as np
from pydantic import Field

from reactorml.errors import InputError
from reactorml.priors import Priors
from reactorml.settings import Settings
from reactorml.uq.assimilation.bmc import chunks, weigh_prior
from reactorml.uq.assimilation.experiments import Experiments
from reactorml.uq.assimilation.likelihood import Likelihood, Problem
from reactorml.uq.assimilation.posterior import Posterior, summarise
from reactorml.uq.model.forward import ForwardModel
from reactorml.uq.samplers.ensemble import sample_ensemble
from reactorml.uq.samplers.nuts import sample_nuts
from reactorml.uq.samplers.weighted import WeightedStream

logger = logging.getLogger(__name__)

PRIOR_RUNS = 20_000
MIN_PRIOR_SAMPLES = 500
MIN_EFFECTIVE_SAMPLES = 200
"""Below this, weighted samples cannot place the ends of a 95% interval."""


class AssimilationSettings(Settings):
    """The sampler, and the errors that the likelihood allows for."""

    method: Literal["bmc", "nuts", "ensemble"] | None = Field(
        None, description="By default Bayesian Monte Carlo, and chains if its weights collapse."
    )
    samples: int = Field(100_000, ge=100, le=10**9, description="Prior samples for bmc.")
    effective_samples: int = Field(
        2000,
        ge=MIN_EFFECTIVE_SAMPLES,
        le=10**6,
        description="Chains run until they have this many, and take over if bmc has fewer.",
    )
    surrogate_error: bool = Field(True, description="Allow for the surrogate's own error.")
    discrepancy: float = Field(
        0.0,
        ge=0,
        le=1,
        description="Standard deviation of the code's error against reality, as a share of each "
        "measured value.",
    )


def assimilate(
    model: ForwardModel,
    priors: Priors,
    experiments: Experiments,
    settings: AssimilationSettings,
    seed: int = 0,
    jobs: int | None = None,
) -> Posterior:
    """The posterior of the priors' parameters. Raises `InputError` rather than not converge."""
    problem = Problem(model, priors, experiments)
    likelihood, prior_rows = _explore_prior(problem, settings, seed)
    centre, method = prior_rows.mean(axis=0), settings.method
    notes: list[str] = []
    runs_a_point, spent = len(experiments.names), 0

    if method in (None, "bmc"):
        needed = MIN_EFFECTIVE_SAMPLES if method else settings.effective_samples
        stream = WeightedStream(centre, seed)
        weigh_prior(likelihood, stream, settings.samples, seed, jobs, 0 if method else needed / 2)
        spent = stream.count
        if stream.effective_samples >= needed:
            diagnostics = {
                "effective_samples": stream.effective_samples,
                "model_runs": spent * runs_a_point,
                "failed_runs": stream.failed,
            }
            return summarise("bmc", problem, stream, prior_rows, diagnostics, notes)
        collapse = (
            f"The weights of Bayesian Monte Carlo collapsed: {stream.count:,} samples count for "
            f"{stream.effective_samples:.3g}, and {needed:,} are needed."
        )
        if method:
            raise InputError(f"{collapse} Leave out --method, or raise the setting samples.")
        method = "ensemble"
        notes.append(f"{collapse} Markov chains took over.")
    elif method == "nuts" and not model.differentiable:
        method = "ensemble"
        notes.append("The model has no gradients, so the gradient-free sampler ran, not NUTS.")
    for note in notes:
        logger.info(note)

    sampler = sample_nuts if method == "nuts" else sample_ensemble
    chains = sampler(likelihood.residuals, problem.dimension, settings.effective_samples, seed)
    if chains.problem:
        raise InputError(
            f"The chains did not converge, so there is no posterior. {chains.problem} Check that "
            "the priors can explain the measurements, or allow for a model discrepancy."
        )
    stream, draws = WeightedStream(centre, seed), chains.draws.reshape(-1, problem.dimension)
    for part in chunks(len(draws), likelihood):
        log_likelihood, rows = likelihood.describe(draws[part])
        stream.add(np.where(np.isfinite(log_likelihood), 0.0, -np.inf), rows)
    diagnostics = {
        "effective_samples": float(chains.effective_samples.min()),
        "r_hat": float(chains.r_hat.max()),
        "model_runs": (spent + chains.evaluations) * runs_a_point,
        "failed_runs": stream.failed,
    }
    return summarise(str(method), problem, stream, prior_rows, diagnostics, notes)


def _explore_prior(
    problem: Problem, settings: AssimilationSettings, seed: int
) -> tuple[Likelihood, np.ndarray]:
    """The likelihood, with the model's error set from prior samples, and those samples' rows."""
    experiments = problem.experiments
    count = max(PRIOR_RUNS // len(experiments.names), MIN_PRIOR_SAMPLES)
    g = np.random.default_rng(seed).spawn(1)[0].standard_normal((count, problem.dimension))
    cases = problem.evaluate(g)
    if not np.isfinite(cases.means).reshape(count, -1).all(axis=1).any():
        raise InputError(
            f"The model has no solution at any of {count:,} samples of the priors. "
            "Check the units of the priors and of the experiments' inputs."
        )
    surrogate_std = problem.surrogate_std(cases) if settings.surrogate_error else 0.0
    model_std = np.hypot(surrogate_std, settings.discrepancy * experiments.measured)
    likelihood = Likelihood(problem, model_std)
    log_likelihood, rows = likelihood.describe(g)
    return likelihood, rows[np.isfinite(log_likelihood)]
