"""Bayesian Monte Carlo: samples of the prior, weighted by their likelihood."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from reactorml.parallel import on_threads, one_blas_thread
from reactorml.progress import track
from reactorml.uq.assimilation.likelihood import Likelihood
from reactorml.uq.samplers.weighted import WeightedStream

RUNS_PER_CHUNK = 32_768
FIRST_CHUNK = 100


def chunks(count: int, likelihood: Likelihood) -> list[slice]:
    """Slices of `count` points. They start small, so that convergence is seen from the start."""
    largest = max(RUNS_PER_CHUNK // len(likelihood.problem.experiments.names), 1)
    edges = [0]
    while edges[-1] < count:
        edges.append(min(count, edges[-1] + min(max(edges[-1] // 3, FIRST_CHUNK), largest)))
    return [slice(*pair) for pair in pairwise(edges)]


def weigh_prior(
    likelihood: Likelihood,
    stream: WeightedStream,
    samples: int,
    seed: int,
    jobs: int | None,
    give_up_below: float = 0.0,
) -> None:
    """Feed `samples` draws to `stream`. A seed gives the same draws for any model and workers.

    After a tenth of them it stops, if they point to an effective size below `give_up_below`.
    """
    parts = chunks(samples, likelihood)

    def run(part: slice) -> tuple[np.ndarray, np.ndarray]:
        shape = part.stop - part.start, likelihood.problem.dimension
        return likelihood.describe(np.random.default_rng([seed, part.start]).standard_normal(shape))

    def results(chosen: list[slice]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        # Threads, because NumPy releases the interpreter and chunks are too large to send.
        tasks = [partial(run, part) for part in chosen]
        return track(on_threads(tasks, jobs), "Weighing", len(tasks))

    early = sum(part.start < samples / 10 for part in parts)
    with one_blas_thread():
        for stage in (parts[:early], parts[early:]):
            for chunk in results(stage):
                stream.add(*chunk)
            if stream.effective_samples * samples / stream.count < give_up_below:
                break
