"""Adjusting a model's parameters to measurements, with whichever sampler the data need."""

import logging
from typing import Literal

import numpy as np
from pydantic import Field

from reactorml.errors import InputError
from reactorml.priors import Priors
from reactorml.settings import Settings
from reactorml.uq.assimilation.bmc import chunks, weigh_prior
from reactorml.uq.assimilation.experiments import CURVE_CORRELATION, Experiments
from reactorml.uq.assimilation.likelihood import Problem
from reactorml.uq.assimilation.pilot import Pilot
from reactorml.uq.assimilation.posterior import Posterior
from reactorml.uq.assimilation.summary import Drawn, summarise
from reactorml.uq.model.forward import ForwardModel
from reactorml.uq.samplers.ensemble import run_chains
from reactorml.uq.samplers.modes import overlooked
from reactorml.uq.samplers.nuts import sample_nuts
from reactorml.uq.samplers.population import tempered_population
from reactorml.uq.samplers.regions import MAX_REGIONS, WeighedChains, populate, sample_regions
from reactorml.uq.samplers.weighted import WeightedStream

logger = logging.getLogger(__name__)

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
    discrepancy: float | None = Field(
        None,
        ge=0,
        le=1,
        description="Standard deviation of the code's error against reality, as a share of each "
        "measured value. By default it is learned, if the misfit is beyond chance.",
    )
    curve_correlation: float = Field(
        CURVE_CORRELATION,
        gt=0,
        le=100,
        description="The length over which a measured curve's errors are correlated, as a share "
        "of its span.",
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
    pilot = Pilot(
        Problem(model, priors, experiments), settings.surrogate_error, settings.discrepancy
    )
    log_likelihood, prior_rows = pilot.likelihood.describe(pilot.prior_g, pilot.prior)
    prior_rows = prior_rows[np.isfinite(log_likelihood)]
    centre = np.median(prior_rows, axis=0)  # a wild prior sample would swamp the sums
    notes: list[str] = []
    stream = WeightedStream(centre, seed)
    drawn, spent = None, 0
    if settings.method in (None, "bmc"):
        if (failure := _weigh(pilot, stream, settings, seed, jobs)) is None:
            figures = {"effective_samples": stream.effective_samples, "model_runs": stream.count}
            drawn = Drawn("bmc", stream, figures)
        elif settings.method:
            raise InputError(f"{failure} Leave out --method, or raise the setting samples.")
        else:
            notes.append(f"{failure} Markov chains took over.")
            stream, spent = WeightedStream(centre, seed), stream.count
    drawn = drawn or _run_chains(pilot, stream, settings, seed, notes)
    drawn.diagnostics["model_runs"] = (drawn.diagnostics["model_runs"] + spent) * len(
        experiments.names
    )
    for note in notes:
        logger.info(note)
    return summarise(pilot, drawn, prior_rows, settings.discrepancy, notes)


def _weigh(
    pilot: Pilot,
    stream: WeightedStream,
    settings: AssimilationSettings,
    seed: int,
    jobs: int | None,
) -> str | None:
    """Bayesian Monte Carlo. Returns why its samples will not do, if they will not."""
    needed = MIN_EFFECTIVE_SAMPLES if settings.method else settings.effective_samples
    give_up_below = 0 if settings.method else needed / 2
    weigh_prior(pilot.likelihood, stream, settings.samples, seed, jobs, give_up_below)
    if stream.effective_samples < needed:
        return (
            f"The weights of Bayesian Monte Carlo collapsed: {stream.count:,} samples count for "
            f"{stream.effective_samples:,.0f}, and {needed:,} are needed."
        )
    if overlooked(pilot.modes, pilot.likelihood.residuals, stream.log_total, stream.count):
        return (
            f"The posterior has a mode that too few of Bayesian Monte Carlo's {stream.count:,} "
            "samples reached."
        )
    return None


def _run_chains(
    pilot: Pilot,
    stream: WeightedStream,
    settings: AssimilationSettings,
    seed: int,
    notes: list[str],
) -> Drawn:
    likelihood, rng = pilot.likelihood, np.random.default_rng(seed)
    problem, residuals, wanted = (
        likelihood.problem,
        likelihood.residuals,
        settings.effective_samples,
    )
    population = tempered_population(residuals, problem.dimension, rng)
    regions = populate(residuals, pilot.modes, population, rng)
    method = settings.method or "ensemble"
    if method == "nuts" and not (problem.model.differentiable and problem.priors.differentiable):
        method = "ensemble"
        notes.append(
            "There are no gradients to follow, so the gradient-free sampler ran, not NUTS."
        )
    elif method == "nuts" and regions != []:
        method = "ensemble"
        notes.append("NUTS cannot weigh separate modes, so the gradient-free sampler ran.")

    found = sample_regions(residuals, regions, wanted, rng) if regions else None
    if found is None or found.chains[0].problem:
        # One set of chains will do only if it starts in every mode.
        if regions == [] or all(mode.is_among(population.g, residuals) for mode in pilot.modes):
            chains = (sample_nuts if method == "nuts" else run_chains)(population, wanted)
            found = WeighedChains([chains], np.ones(1), float(chains.effective_samples.min()))
        elif found is None:
            raise InputError(
                f"The posterior has over {MAX_REGIONS} separate modes, too many to weigh. Narrow "
                "the priors, or add measurements that tell the parameters apart."
            )
    if found.chains[0].problem:
        raise InputError(
            f"The chains did not converge, so there is no posterior. {found.chains[0].problem} "
            "Check that the priors can explain the measurements, or set discrepancy."
        )

    parts = [own.draws.reshape(-1, problem.dimension) for own in found.chains]
    counts = np.array([len(part) for part in parts])
    # Mixed, so that the first samples are already a fair picture of the whole.
    order = rng.permutation(counts.sum()) if len(parts) > 1 else slice(None)
    draws = np.concatenate(parts)[order]
    with np.errstate(divide="ignore"):
        log_weights = np.repeat(np.log(found.weights / counts), counts)[order]
    for part in chunks(len(draws), likelihood):
        log_likelihood, rows = likelihood.describe(draws[part])
        stream.add(np.where(np.isfinite(log_likelihood), log_weights[part], -np.inf), rows)
    diagnostics = {
        "effective_samples": found.effective_samples,
        "r_hat": max(float(own.r_hat.max()) for own in found.chains),
        "model_runs": sum(own.evaluations for own in found.chains),
    }
    return Drawn(method, stream, diagnostics, found.modes() if len(parts) > 1 else None)
