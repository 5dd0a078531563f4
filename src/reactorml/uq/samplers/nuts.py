"""TensorFlow Probability's No-U-Turn sampler, compiled once, on a standardised posterior."""

import math
from collections.abc import Callable

import numpy as np

from reactorml.networks.forward import Array
from reactorml.networks.training_import import import_tensorflow
from reactorml.uq.samplers.chains import Chains, draw_until_converged
from reactorml.uq.samplers.population import Population, Residuals
from reactorml.uq.samplers.transport import Transport

N_CHAINS = 32
BLOCK = 5
"""Steps in a call of the compiled program. Warm-up and sampling share it, to compile only once."""
WARM_UP_BLOCKS = 24
ACCEPTANCE = 0.92
STEP_FACTORS = (1.0, 1.0, 0.8, 0.3)
"""Blocks take turns with these: short steps reach, and leave, corners that long ones cannot."""
MAX_TREE_DEPTH = 7
MIN_BUDGET, BUDGET_PER_SAMPLE = 64_000, 20
"""Draws allowed after warm-up: at least, and for each effective sample wanted."""


def sample_nuts(population: Population, effective_samples: int) -> Chains:
    """Sample the posterior that `population` has reached.

    The population gives the metric and dispersed starts. The chains do not cross between
    separate modes, so those show in R-hat.
    """
    residuals, rng, d = population.residuals, population.rng, population.g.shape[1]
    population.keep_dispersed(N_CHAINS)
    transport = population.transport
    program = _compile(residuals, transport)
    z, step_size = transport.standardise(population.g), 0.5 * d**-0.25
    evaluations, divergences = population.evaluations, 0

    def run_block(length: float) -> tuple[np.ndarray, float]:
        nonlocal z, evaluations, divergences
        key = rng.integers(2**31, size=2, dtype=np.int32)
        states, log_acceptance, leapfrogs, diverged = (
            part.numpy() for part in program(z, np.array(length), key)
        )
        z = states[-1]
        evaluations += int(leapfrogs.sum()) + N_CHAINS
        divergences += int(diverged.sum())
        by_chain = np.nan_to_num(np.exp(np.minimum(log_acceptance, 0))).mean(axis=0)
        # The harmonic mean lets one chain that is stuck in a tight corner shorten the step.
        acceptance = 1 / np.mean(1 / (by_chain + 0.01))
        return transport.restore(states.reshape(-1, d)).reshape(states.shape), acceptance

    for block in range(WARM_UP_BLOCKS):
        # Robbins and Monro's search. The mean over many chains is steady enough for large gains.
        step_size *= math.exp(2 * (run_block(step_size)[1] - ACCEPTANCE) / math.sqrt(1 + block / 4))
    divergences = 0

    def advance(count: int) -> tuple[np.ndarray, int, int]:
        lengths = step_size * np.resize(STEP_FACTORS, math.ceil(count / BLOCK))
        draws = np.concatenate([run_block(length)[0] for length in lengths])
        return draws, evaluations, divergences

    budget = max(MIN_BUDGET, BUDGET_PER_SAMPLE * effective_samples)
    return draw_until_converged(advance, effective_samples, budget // N_CHAINS)


def _compile(residuals: Residuals, transport: Transport) -> Callable[..., tuple[Array, ...]]:
    """(z, step size, key) -> states, log acceptance, leapfrogs and divergences of BLOCK steps."""
    tf = import_tensorflow()
    import tensorflow_probability as tfp

    def cdf(g: Array) -> Array:
        return 0.5 * tf.math.erfc(-g / math.sqrt(2))

    def log_density(z: Array) -> Array:
        g = transport.restore(z, tf.experimental.numpy)
        misfits = residuals(g, tf.experimental.numpy, cdf, tf.math.ndtri)
        value = -0.5 * (tf.reduce_sum(g * g, axis=1) + tf.reduce_sum(misfits * misfits, axis=1))
        return tf.ensure_shape(
            tf.where(tf.math.is_nan(value), np.float64(-np.inf), value), N_CHAINS
        )

    @tf.function(jit_compile=True, autograph=False)
    def program(z: Array, step_size: Array, key: Array) -> tuple[Array, ...]:
        states, trace = tfp.mcmc.sample_chain(
            BLOCK,
            z,
            kernel=tfp.mcmc.NoUTurnSampler(log_density, step_size, max_tree_depth=MAX_TREE_DEPTH),
            trace_fn=lambda _, r: (r.log_accept_ratio, r.leapfrogs_taken, r.has_divergence),
            seed=key,
        )
        return states, *trace

    return program
