"""Sampling without gradients: many Metropolis chains, with moves fitted to the posterior."""

import math

import numpy as np

from reactorml.uq.samplers.chains import Chains, diagnose, draw_until_converged
from reactorml.uq.samplers.population import Population

N_CHAINS = 64
WARM_UP_STEPS = (30, 60, 120, 240, 480, 960)
SETTLED_R_HAT = 1.15
"""Warm-up ends with the first round, after the opening one, whose chains agree this well."""
HASTY_ATTEMPTS, PATIENT_ATTEMPTS = 6, 2
"""Refitting the moves frees a stuck chain sooner than waiting does, so that is tried first."""
MAX_FITTED_POINTS = 16_000
MIN_BUDGET, BUDGET_PER_SAMPLE = 1_000_000, 300
"""Evaluations allowed an attempt: at least, and for each effective sample wanted."""
MAX_BUDGETS = 2.5


def run_chains(population: Population, effective_samples: int) -> Chains:
    """Sample the posterior that `population` has reached, starting from its points.

    After warm-up the moves are fixed, so the chains are independent and R-hat is a real check.
    """
    population.keep_dispersed(N_CHAINS)
    thinning = _warm_up(population)

    def advance(count: int) -> tuple[np.ndarray, int, int]:
        return _walk(population, count, thinning), population.evaluations, 0

    budget = max(MIN_BUDGET, BUDGET_PER_SAMPLE * effective_samples)
    max_draws = budget // (N_CHAINS * thinning)
    for patient in [False] * HASTY_ATTEMPTS + [True] * PATIENT_ATTEMPTS:
        chains = draw_until_converged(advance, effective_samples, max_draws, patient)
        if not chains.problem or population.evaluations > MAX_BUDGETS * budget:
            break
        # A chain sticks where the moves fit badly. The failed run has shown where that is, and
        # becomes more warm-up; the chains go on from where they are, so no mode is lost.
        _adapt(population, chains.draws)
    return chains


def _adapt(population: Population, draws: np.ndarray) -> None:
    points = draws[:: math.ceil(len(draws) * N_CHAINS / MAX_FITTED_POINTS)]
    population.adapt(points.reshape(-1, draws.shape[2]))


def _warm_up(population: Population) -> int:
    """Refit the moves to ever longer runs. Returns how many steps to take for each draw kept."""
    for steps in WARM_UP_STEPS:
        draws = _walk(population, steps, 1)[steps // 4 :]
        r_hat, effective = diagnose(draws)
        # A first round is too short to improve on the tempered population's fit.
        if steps > WARM_UP_STEPS[0]:
            _adapt(population, draws)
            if r_hat.max() < SETTLED_R_HAT:
                break
    return int(np.clip(len(draws) * N_CHAINS / effective.min() / 6, 1, 20))


def _walk(population: Population, count: int, thinning: int) -> np.ndarray:
    draws = np.empty((count, *population.g.shape))
    for draw in draws:
        for _ in range(thinning):
            population.step()
        draw[:] = population.g
    return draws
